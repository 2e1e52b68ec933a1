//! Counting matches by comparing each row with each column, where there are too many ranks for
//! tables of bitsets.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::band::{Counter, Matcher, ROWS, Strip};
use super::lane::Lane;
use crate::vector::{Aligned, quad};
use crate::{Run, vectorized};

/// The misses that each column starts with, and then the columns, tap after tap, each `BYTES`
/// long. More of them serve a row's look-ups better, and fewer waste less at the ends of a band.
pub(super) struct Direct<T, const BYTES: usize = 256>(Aligned<T>);

impl<T: Lane, const BYTES: usize> Counter<T> for Direct<T, BYTES> {
    const WIDTH: usize = BYTES / size_of::<T>();

    fn new(matcher: &Matcher<T>) -> Self {
        Self(Aligned::new((matcher.offsets.len() + 1) * Self::WIDTH))
    }

    fn take_columns(
        &mut self,
        matcher: &Matcher<T>,
        strip: &Strip<T>,
        span: Range<usize>,
        _: &Run,
    ) {
        let (handicaps, planes) = self.0.split_at_mut(Self::WIDTH);
        // A lane without a column starts with one miss too many.
        handicaps.fill(T::truncate(matcher.allowed as u64 + 1));
        handicaps[..span.len()].fill(T::default());
        for (index, (pack, _)) in matcher.packs(strip, span).enumerate() {
            for (plane, ranks) in planes.chunks_exact_mut(Self::WIDTH).zip(pack) {
                plane.as_chunks_mut().0[index] = *ranks;
            }
        }
    }

    fn count(
        &self,
        matcher: &Matcher<T>,
        strip: &Strip<T>,
        span: Range<usize>,
        run: &Run,
    ) -> [u64; 2] {
        vectorized!(run, simd => {
            matcher.compare::<_, BYTES>(simd, self.0.split_at(Self::WIDTH), strip, span)
        })
    }
}

impl<T: Lane> Matcher<T> {
    #[inline(always)]
    fn compare<S: Simd, const BYTES: usize>(
        &self,
        simd: S,
        (handicaps, planes): (&[T], &[T]),
        rows: &Strip<T>,
        span: Range<usize>,
    ) -> [u64; 2] {
        let (width, length) = (BYTES / size_of::<T>(), <T::Native<S>>::LEN);
        let (allowed, mut counts) = (T::truncate(self.allowed as u64), [0; 2]);
        let (small_planes, large_planes) = planes.split_at(self.small * width);
        for (pack, count) in self.packs(rows, span) {
            let (small, large) = pack.split_at(self.small);
            for start in (0..width).step_by(4 * length) {
                let part = |k: usize| start + k * length..start + (k + 1) * length;
                for row in 0..count.min(ROWS) {
                    let mut misses =
                        quad!(|k| <T::Native<S>>::from_slice(simd, &handicaps[part(k)]));
                    macro_rules! count_after {
                        ($taps:expr, $planes:expr) => {{
                            for (tap, plane) in $taps.iter().zip($planes.chunks_exact(width)) {
                                let [first, more] = self.runs[tap[row].as_u32() as usize];
                                misses = quad!(|k| {
                                    // Ranks below the first wrap round to the top.
                                    let steps =
                                        <T::Native<S>>::from_slice(simd, &plane[part(k)]) - first;
                                    steps.simd_gt(more).select(misses[k] + T::from(true), misses[k])
                                });
                            }
                            let [a, b, c, d] =
                                quad!(|k| misses[k].simd_le(allowed).to_bitmask().count_ones());
                            u64::from(a + b + c + d)
                        }};
                    }
                    let matched = count_after!(small, small_planes);
                    counts[0] += matched;
                    counts[1] +=
                        if large.is_empty() { matched } else { count_after!(large, large_planes) };
                }
            }
        }
        counts
    }
}
