//! Counting the pairs of templates that match.
//!
//! Templates are sorted by their first tap. If every tap must match, a group of them, the columns,
//! then meets only the short band of rows that lie within the tolerance on that tap.

use std::ops::Range;

use super::bitsets::{BITS, Bitsets};
use super::direct::Direct;
use super::lane::Lane;
use super::population::{Population, sort_by_bucket};
use crate::run::CHUNK;
use crate::{Result, Run};

/// Templates are stored, and taken as rows, in packs of so many.
pub(super) const ROWS: usize = 4;
/// The most bytes of templates that are copied out at once. The test below needs several strips.
const STRIP_BYTES: usize = if cfg!(test) { 1 << 12 } else { 1 << 26 };

/// A scaled image as ranks, and the rule by which its templates match.
pub(super) struct Matcher<T> {
    pub ranks: Vec<T>,
    /// For each rank, the first rank that it matches, and how many more it does.
    pub runs: Vec<[T; 2]>,
    /// The taps of the small window, then those that the large one adds.
    pub offsets: Vec<usize>,
    pub small: usize,
    /// How many taps may miss. Fewer than all.
    pub allowed: usize,
}

/// Some of the sorted templates.
pub(super) struct Strip<T> {
    /// Their places among all the sorted templates.
    places: Range<usize>,
    /// Pack after pack, and in each tap after tap. The last pack is padded.
    packs: Vec<[T; ROWS]>,
}

impl<T: Lane> Matcher<T> {
    /// The matches among the templates at `origins`, over the small window's taps and over all.
    pub fn count(&self, origins: &[u32], run: &Run) -> Result<[u64; 2]> {
        if origins.len() < 2 {
            return Ok([0; 2]);
        }
        let order = Order::new(self, origins);
        let length = (STRIP_BYTES / size_of::<T>() / self.offsets.len()).next_multiple_of(BITS);
        let strip = |start: usize| {
            self.strip(&order.origins, start..origins.len().min(start + length), run)
        };
        let count_strips = match order.usual_band() {
            band if Bitsets::pay(self, band) => Self::count_strips::<Bitsets>,
            8192.. if self.offsets.len() <= 36 => Self::count_strips::<Direct<T, 1024>>,
            _ => Self::count_strips::<Direct<T>>,
        };
        let mut totals = [0; 2];
        for start in (0..origins.len()).step_by(length) {
            let columns = strip(start)?;
            for later in (start..order.band_end(columns.places.end - 1)).step_by(length) {
                let rows = (later > start).then(|| strip(later)).transpose()?;
                let found =
                    count_strips(self, &order, &columns, rows.as_ref().unwrap_or(&columns), run)?;
                totals = [totals[0] + found[0], totals[1] + found[1]];
            }
        }
        // Each template was also compared with itself.
        Ok(totals.map(|twice| (twice - origins.len() as u64) / 2))
    }

    /// The matches in some drawn `blocks` of pairs.
    pub fn count_blocks(
        &self,
        population: &Population,
        seed: u64,
        blocks: usize,
        run: &Run,
    ) -> Result<[u64; 2]> {
        let (mut direct, mut totals) = (Direct::<T>::new(self), [0; 2]);
        population.draw_blocks(seed, blocks, run, |[rows, columns]| {
            let all = 0..rows.len();
            let (rows, columns) =
                (self.strip(rows, all.clone(), run)?, self.strip(columns, all.clone(), run)?);
            for start in all.clone().step_by(Direct::<T>::WIDTH) {
                direct.take_columns(
                    self,
                    &columns,
                    start..all.end.min(start + Direct::<T>::WIDTH),
                    run,
                );
                let found = direct.count(self, &rows, all.clone(), run);
                totals = [totals[0] + found[0], totals[1] + found[1]];
            }
            Ok(())
        })?;
        Ok(totals)
    }

    fn strip(&self, origins: &[u32], places: Range<usize>, run: &Run) -> Result<Strip<T>> {
        let (origins, taps) = (&origins[places.clone()], self.offsets.len());
        let mut packs = vec![[T::default(); ROWS]; origins.len().div_ceil(ROWS) * taps];
        run.fill(&mut packs, (CHUNK / ROWS).next_multiple_of(taps), |start, packs| {
            for (pack, origins) in
                packs.chunks_exact_mut(taps).zip(origins[start / taps * ROWS..].chunks(ROWS))
            {
                let origins: [usize; ROWS] =
                    std::array::from_fn(|k| origins[k.min(origins.len() - 1)] as usize);
                for (ranks, &offset) in pack.iter_mut().zip(&self.offsets) {
                    let all = &self.ranks[offset..];
                    *ranks = origins.map(|origin| all[origin]);
                }
            }
        })?;
        Ok(Strip { places, packs })
    }

    /// The packs of the templates in `span`, which starts with one, each with how many it holds.
    #[inline(always)]
    pub fn packs<'a>(
        &self,
        strip: &'a Strip<T>,
        span: Range<usize>,
    ) -> impl Iterator<Item = (&'a [[T; ROWS]], usize)> + use<'a, T> {
        let (taps, end) = (self.offsets.len(), span.end);
        let packs = strip.packs[span.start / ROWS * taps..].chunks_exact(taps);
        packs.zip(span.step_by(ROWS).map(move |first| ROWS.min(end - first)))
    }

    /// Twice the matches of `columns` with the later of `rows`, and once those with themselves.
    fn count_strips<C: Counter<T>>(
        &self,
        order: &Order<T>,
        columns: &Strip<T>,
        rows: &Strip<T>,
        run: &Run,
    ) -> Result<[u64; 2]> {
        let groups = columns.places.len().div_ceil(C::WIDTH);
        let parts = run.share_out(
            groups,
            || (C::new(self), [0; 2]),
            |(counter, totals), group| {
                let own = group * C::WIDTH..columns.places.len().min((group + 1) * C::WIDTH);
                let [start, end] = [own.start, own.end].map(|place| columns.places.start + place);
                let [start, end, last] = [start, end, order.band_end(end - 1)].map(|place| {
                    place.clamp(rows.places.start, rows.places.end) - rows.places.start
                });
                counter.take_columns(self, columns, own, run);
                // Rows in the group itself meet each pair from both sides.
                for (span, times) in [(start..end, 1), (end..last, 2)] {
                    let found = counter.count(self, rows, span, run);
                    *totals = [totals[0] + times * found[0], totals[1] + times * found[1]];
                }
            },
        )?;
        Ok([0, 1].map(|size| parts.iter().map(|(_, totals)| totals[size]).sum()))
    }
}

/// One thread's way to count the matches of rows with a group of columns.
pub(super) trait Counter<T>: Send {
    /// The most columns in a group.
    const WIDTH: usize;
    fn new(matcher: &Matcher<T>) -> Self;
    fn take_columns(
        &mut self,
        matcher: &Matcher<T>,
        strip: &Strip<T>,
        span: Range<usize>,
        run: &Run,
    );
    /// The matches over the small window's taps, and over all.
    fn count(
        &self,
        matcher: &Matcher<T>,
        strip: &Strip<T>,
        span: Range<usize>,
        run: &Run,
    ) -> [u64; 2];
}

/// Templates sorted into buckets by the rank of their first tap.
struct Order<'a, T> {
    matcher: &'a Matcher<T>,
    origins: Vec<u32>,
    /// A bucket holds the ranks that are equal but for so many bits.
    shift: u32,
    ends: Vec<u32>,
}

impl<'a, T: Lane> Order<'a, T> {
    fn new(matcher: &'a Matcher<T>, origins: &[u32]) -> Self {
        if matcher.allowed > 0 {
            return Self {
                matcher,
                origins: origins.to_vec(),
                shift: 31,
                ends: vec![origins.len() as u32],
            };
        }
        let shift = (matcher.runs.len() / 512 + 1).next_power_of_two().ilog2();
        let bucket = |origin: u32| (matcher.ranks[origin as usize].as_u32() >> shift) as usize;
        let (origins, ends) = sort_by_bucket(origins, (matcher.runs.len() >> shift) + 1, bucket);
        Self { matcher, origins, shift, ends }
    }

    /// About how many rows a group of columns meets.
    fn usual_band(&self) -> usize {
        let places = (1..8).map(|eighth| eighth * self.origins.len() / 8);
        places.map(|place| self.band_end(place) - place).sum::<usize>() / 7
    }

    /// The end of the templates that could match any up to the one at `place`.
    fn band_end(&self, place: usize) -> usize {
        let Matcher { ranks, runs, .. } = self.matcher;
        let highest = ranks[self.origins[place] as usize].as_u32() | ((1 << self.shift) - 1);
        let [first, more] = runs[(highest as usize).min(runs.len() - 1)];
        self.ends[((first.as_u32() + more.as_u32()) >> self.shift) as usize] as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::InstructionSet;

    #[test]
    fn counts_across_strips_with_and_without_bitsets() {
        let (mut random, run) = (fastrand::Rng::with_seed(0), Run::new(1, InstructionSet::Best));
        for (levels, reach, allowed) in [(20, 4, 0), (20, 4, 1), (9000, 900, 0), (9000, 900, 2)] {
            let ranks: Vec<u16> = (0..2503).map(|_| random.u16(..levels)).collect();
            let run_of = |rank: u16| {
                let first = rank.saturating_sub(reach);
                [first, (rank + reach).min(levels - 1) - first]
            };
            let small = if allowed == 0 { 2 } else { 4 };
            let expected = [small, 4].map(|taps| {
                let misses = |a: usize, b: usize| {
                    (0..taps).filter(|tap| ranks[a + tap].abs_diff(ranks[b + tap]) > reach).count()
                };
                (0..2500).map(|a| (0..a).filter(|&b| misses(a, b) <= allowed).count() as u64).sum()
            });
            let (runs, offsets) = ((0..levels).map(run_of).collect(), vec![0, 1, 2, 3]);
            let matcher = Matcher { ranks, runs, offsets, small, allowed };
            assert_eq!(matcher.count(&(0..2500).collect::<Vec<_>>(), &run), Ok(expected));
        }
    }
}
