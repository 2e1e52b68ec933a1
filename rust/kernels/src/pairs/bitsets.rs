//! Counting matches a thousand at a time.
//!
//! For each tap, a table gives the set of columns that each rank matches. The columns that match a
//! row are then the intersection of its taps' sets.

use std::ops::Range;

use fearless_simd::{prelude::*, u64x8};

use super::band::{Counter, Matcher, ROWS, Strip};
use super::lane::Lane;
use crate::vector::quad;
use crate::{Run, vectorized};

/// The columns in a set.
pub(super) const BITS: usize = 1024;
const WORDS: usize = BITS / 64;
const MOST_TABLE_BYTES: usize = 1 << 23;

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Set([[u64; 8]; 2]);

impl Set {
    #[inline(always)]
    fn half<S: Simd>(&self, simd: S, half: usize) -> u64x8<S> {
        u64x8::load_array_ref(simd, &self.0[half])
    }
}

pub(super) struct Bitsets {
    /// Tap after tap, with room for a byte as an index of the last.
    tables: Vec<Set>,
    /// For each rank, the columns below it.
    below: Vec<Set>,
}

impl Bitsets {
    /// Whether they cost less than comparing, in cycles a tap, if a group meets a `band` of rows.
    pub fn pay<T>(matcher: &Matcher<T>, band: usize) -> bool {
        let (ranks, allowed) = (matcher.runs.len(), matcher.allowed);
        let fit =
            allowed < 3 && ranks * matcher.offsets.len() * size_of::<Set>() <= MOST_TABLE_BYTES;
        fit && 1500 + 14 * ranks + (band + BITS / 2) * (3 + 2 * allowed)
            < 14 * (band * size_of::<T>() + 256)
    }

    #[inline(always)]
    fn tabulate<S: Simd, T: Lane>(
        &mut self,
        simd: S,
        matcher: &Matcher<T>,
        strip: &Strip<T>,
        span: Range<usize>,
    ) {
        let (tables, below) = (self.tables.chunks_mut(matcher.runs.len()), &mut self.below[..]);
        for (tap, table) in tables.take(matcher.offsets.len()).enumerate() {
            below.fill(Set::default());
            // Neighbours go to different words, so that they need not wait for one another.
            for (first, (pack, count)) in
                (0..).step_by(ROWS).zip(matcher.packs(strip, span.clone()))
            {
                for (next, rank) in pack[tap].iter().enumerate() {
                    let words = below[rank.as_u32() as usize + 1].0.as_flattened_mut();
                    words[first % WORDS + next] |= u64::from(next < count) << (first / WORDS);
                }
            }
            let mut seen = [u64x8::splat(simd, 0); 2];
            for set in below.iter_mut() {
                seen = [seen[0] | set.half(simd, 0), seen[1] | set.half(simd, 1)];
                set.0 = [seen[0].into(), seen[1].into()];
            }
            for (set, run) in table.iter_mut().zip(&matcher.runs) {
                let (first, more) = (run[0].as_u32() as usize, run[1].as_u32() as usize);
                for half in 0..2 {
                    let within =
                        below[first + more + 1].half(simd, half) ^ below[first].half(simd, half);
                    set.0[half] = within.into();
                }
            }
        }
    }

    /// For each row it keeps `K` sets: the columns with at most 0, 1, … misses.
    #[inline(always)]
    fn intersect<'a, S: Simd, T: Lane, const K: usize>(
        &self,
        simd: S,
        ranks: usize,
        [small_taps, taps]: [usize; 2],
        packs: impl Iterator<Item = (&'a [[T; ROWS]], usize)>,
    ) -> [u64; 2] {
        // A byte needs no check as an index of 256 entries.
        let (length, zero) = (if T::BITS == 8 { 256 } else { ranks }, u64x8::splat(simd, 0));
        let (mut small, mut large) = (zero, zero);
        for (pack, count) in packs {
            let mut sets = [[[!zero; K]; 2]; ROWS];
            if count < ROWS {
                sets = quad!(|row| [[if row < count { !zero } else { zero }; K]; 2]);
            }
            let mut tables = &self.tables[..];
            macro_rules! count_after {
                ($taps:expr) => {{
                    for tap in $taps {
                        let table = &tables[..length];
                        for (halves, rank) in sets.iter_mut().zip(T::unpack(tap)) {
                            for (half, sets) in halves.iter_mut().enumerate() {
                                let hits = table[rank].half(simd, half);
                                for k in (1..K).rev() {
                                    sets[k] = sets[k] & hits | sets[k - 1];
                                }
                                sets[0] &= hits;
                            }
                        }
                        tables = &tables[ranks..];
                    }
                    let [a, b, c, d] =
                        quad!(|k| sets[k][0][K - 1].count_ones() + sets[k][1][K - 1].count_ones());
                    (a + b) + (c + d)
                }};
            }
            small += count_after!(&pack[..small_taps]);
            if K == 1 {
                large += count_after!(&pack[small_taps..taps]);
            }
        }
        [small.reduce_sum(), if K == 1 { large } else { small }.reduce_sum()]
    }
}

impl<T: Lane> Counter<T> for Bitsets {
    const WIDTH: usize = BITS;

    fn new(matcher: &Matcher<T>) -> Self {
        let (ranks, taps) = (matcher.runs.len(), matcher.offsets.len());
        Self {
            tables: vec![Set::default(); ranks * (taps - 1) + ranks.max(256)],
            below: vec![Set::default(); ranks + 1],
        }
    }

    fn take_columns(
        &mut self,
        matcher: &Matcher<T>,
        strip: &Strip<T>,
        span: Range<usize>,
        run: &Run,
    ) {
        vectorized!(run, simd => self.tabulate(simd, matcher, strip, span));
    }

    fn count(
        &self,
        matcher: &Matcher<T>,
        strip: &Strip<T>,
        span: Range<usize>,
        run: &Run,
    ) -> [u64; 2] {
        let (ranks, taps) = (matcher.runs.len(), [matcher.small, matcher.offsets.len()]);
        let packs = matcher.packs(strip, span);
        match (matcher.allowed, taps) {
            // The usual template, compiled in for speed.
            (0, [4, 9]) => {
                vectorized!(run, s => self.intersect::<_, T, 1>(s, ranks, [4, 9], packs))
            }
            (0, _) => vectorized!(run, s => self.intersect::<_, T, 1>(s, ranks, taps, packs)),
            (1, _) => vectorized!(run, s => self.intersect::<_, T, 2>(s, ranks, taps, packs)),
            _ => vectorized!(run, s => self.intersect::<_, T, 3>(s, ranks, taps, packs)),
        }
    }
}
