//! The ways from the distances of pairs to their [`Weight`]s, at the small size and the large.

use std::collections::BTreeMap;

use super::distance::{Distances, LANES, Lane, Sink};
use super::walk::{Pairs, Population};
use super::weights::{Curve, Weigher, Weight};
use crate::tally::Tally;
use crate::vector::Real;
use crate::{Result, Run};

/// One walk to make, and the curves to weigh its distances with.
pub(super) struct Survey<'a> {
    pub population: &'a Population,
    pub pairs: Pairs,
    pub distances: &'a Distances,
    pub curves: [Vec<Curve>; 2],
    pub run: &'a Run,
}

/// For each size, a weight for each curve.
pub(super) type Weights = [Vec<Weight>; 2];

impl Survey<'_> {
    fn walk<K: Sink>(&self, new_sink: impl Fn() -> K + Sync) -> Result<Vec<K>> {
        self.distances.walk(self.population, self.pairs, self.run, new_sink)
    }

    fn weighers<F: Real>(&self) -> [Weigher<'_, F>; 2] {
        [0, 1].map(|size| Weigher::new(&self.curves[size], self.run))
    }

    /// Weighs each size's distances and their counts.
    fn weigh<I: Iterator<Item = (f64, u64)>>(
        &self,
        spectrum: impl Fn(usize) -> I + Sync,
    ) -> Result<Weights> {
        let of_size = |size: usize| {
            let mut weigher = Weigher::<f64>::new(&self.curves[size], self.run);
            spectrum(size).for_each(|(distance, count)| weigher.add_counted(distance, count));
            weigher.take()
        };
        let weights = [of_size(0), of_size(1)];
        self.run.check().map(|()| weights)
    }

    /// Counts both distances of a pair in one table: one store a pair. For nested 8-bit templates.
    pub fn by_joint_table(&self) -> Result<Weights> {
        let top = self.distances.top as usize;
        // An odd stride spreads the table's rows over the sets of the cache.
        let stride = (top + 1) | 1;
        let repetitive = self.distances.repetitive || top < 32;
        let sinks = self.walk(|| Joint {
            tally: Tally::new(top * stride + 1, repetitive),
            stride: stride as u16,
        })?;
        let mut counts = [vec![0; 2 * stride], vec![0; 2 * stride]];
        for sink in &sinks {
            sink.tally.for_each_row(
                stride,
                self.run,
                #[inline(always)]
                |growth, first, row| {
                    let [small, large] = &mut counts;
                    small[first..].iter_mut().zip(row).for_each(|(total, count)| *total += count);
                    large[growth + first..]
                        .iter_mut()
                        .zip(row)
                        .for_each(|(total, count)| *total += count);
                },
            );
        }
        self.weigh(|size| by_distance(&counts[size]))
    }

    /// Counts the distances of each size in a table of its own.
    pub fn by_two_tables(&self) -> Result<Weights> {
        let bins = self.distances.top as usize + 1;
        let repetitive = self.distances.repetitive || bins < 512;
        let sinks = self.walk(|| Separate([0, 1].map(|_| Tally::new(bins, repetitive))))?;
        let counts = [0, 1]
            .map(|size| Tally::counts(sinks.iter().map(|sink| &sink.0[size]), bins, self.run));
        self.weigh(|size| by_distance(&counts[size]))
    }

    /// Counts distances in bins of a relative width of 2⁻¹¹, and weighs each bin at its mean,
    /// which leaves an error of second order. For distances below 2³¹.
    pub fn by_narrow_bins(&self) -> Result<Weights> {
        let sinks = self.walk(|| Binned([0, 1].map(|_| NarrowBins::new())))?;
        self.weigh(|size| NarrowBins::means(sinks.iter().map(move |sink| &sink.0[size])))
    }

    /// Weighs every pair.
    pub fn pair_by_pair<F: Real>(&self) -> Result<Weights> {
        let sinks = self.walk(|| Direct::<F> { weighers: self.weighers(), shares: Vec::new() })?;
        self.run.check()?;
        let shares: BTreeMap<_, _> = sinks.into_iter().flat_map(|sink| sink.shares).collect();
        let mut totals = [0, 1].map(|size| vec![Weight::default(); self.curves[size].len()]);
        for share in shares.values() {
            totals
                .iter_mut()
                .flatten()
                .zip(share.iter().flatten())
                .for_each(|(total, part)| total.merge(part));
        }
        Ok(totals)
    }
}

fn by_distance(counts: &[u64]) -> impl Iterator<Item = (f64, u64)> {
    (0..).map(|distance: i32| f64::from(distance)).zip(counts.iter().copied())
}

struct Joint {
    tally: Tally,
    stride: u16,
}

impl Sink for Joint {
    #[inline(always)]
    fn take<T: Lane>(&mut self, small: &[T; LANES], large: &[T; LANES], valid: usize) {
        let mut codes = [0; LANES];
        for lane in 0..LANES {
            let growth = (large[lane] - small[lane]).as_u32() as u16;
            codes[lane] = u32::from(
                growth.wrapping_mul(self.stride).wrapping_add(small[lane].as_u32() as u16),
            );
        }
        self.tally.add_first(&mut codes, valid);
    }
}

struct Separate([Tally; 2]);

impl Sink for Separate {
    #[inline(always)]
    fn take<T: Lane>(&mut self, small: &[T; LANES], large: &[T; LANES], valid: usize) {
        for (tally, distances) in self.0.iter_mut().zip([small, large]) {
            let mut codes = [0; LANES];
            codes.iter_mut().zip(distances).for_each(|(code, distance)| *code = distance.as_u32());
            tally.add_first(&mut codes, valid);
        }
    }
}

struct Direct<'a, F> {
    weighers: [Weigher<'a, F>; 2],
    shares: Vec<(usize, Weights)>,
}

impl<F: Real> Sink for Direct<'_, F> {
    #[inline(always)]
    fn take<T: Lane>(&mut self, small: &[T; LANES], large: &[T; LANES], valid: usize) {
        for (weigher, distances) in self.weighers.iter_mut().zip([small, large]) {
            weigher.add_lanes(
                distances,
                valid,
                #[inline(always)]
                |distance| F::of(distance.as_f64()),
            );
        }
    }

    fn end_share(&mut self, share: usize) {
        self.shares.push((share, self.weighers.each_mut().map(Weigher::take)));
    }
}

/// A histogram over the leading bits of `distance + 1` as an `f32`. A cell holds the count in
/// its high bits and the sum of the remaining bits in its low bits, so one addition updates both.
struct NarrowBins {
    cells: Box<[u64; Self::BINS]>,
    /// Counts and sums moved out of cells that were full.
    spilled: BTreeMap<usize, (u64, u128)>,
}

impl NarrowBins {
    const REST_BITS: u32 = 12;
    const COUNT_SHIFT: u32 = 38;
    const BINS: usize = 1 << 16;
    const ONE: u32 = 1f32.to_bits();

    fn new() -> Self {
        let cells = vec![0; Self::BINS].try_into().expect("the length is that of the array");
        Self { cells, spilled: BTreeMap::new() }
    }

    fn split(cell: u64) -> (u64, u128) {
        (cell >> Self::COUNT_SHIFT, u128::from(cell & ((1 << Self::COUNT_SHIFT) - 1)))
    }

    #[inline(always)]
    fn add(&mut self, bits: u32) {
        let bin = usize::from((bits >> Self::REST_BITS) as u16);
        let addend = 1 << Self::COUNT_SHIFT | u64::from(bits & ((1 << Self::REST_BITS) - 1));
        match self.cells[bin].checked_add(addend) {
            Some(cell) => self.cells[bin] = cell,
            None => self.spill(bin, addend),
        }
    }

    #[cold]
    fn spill(&mut self, bin: usize, addend: u64) {
        let (count, rest) = Self::split(std::mem::replace(&mut self.cells[bin], addend));
        let spilled = self.spilled.entry(bin).or_default();
        *spilled = (spilled.0 + count, spilled.1 + rest);
    }

    /// The mean distance and the count of each bin, over all `tables`.
    fn means<'a>(
        tables: impl Iterator<Item = &'a Self> + Clone,
    ) -> impl Iterator<Item = (f64, u64)> {
        (0..Self::BINS).filter_map(move |bin| {
            let parts = tables.clone().flat_map(|table| {
                [
                    Self::split(table.cells[bin]),
                    table.spilled.get(&bin).copied().unwrap_or_default(),
                ]
            });
            let (count, rest) =
                parts.fold((0, 0), |total, part| (total.0 + part.0, total.1 + part.1));
            (count > 0).then(|| {
                let at = |rest: u32| {
                    f64::from(f32::from_bits(Self::ONE + ((bin as u32) << Self::REST_BITS) + rest))
                };
                (at(0) - 1.0 + (at(1) - at(0)) * (rest as f64 / count as f64), count)
            })
        })
    }
}

struct Binned([NarrowBins; 2]);

impl Sink for Binned {
    #[inline(always)]
    fn take<T: Lane>(&mut self, small: &[T; LANES], large: &[T; LANES], valid: usize) {
        for (bins, distances) in self.0.iter_mut().zip([small, large]) {
            let mut bits = [0; LANES];
            for (bits, distance) in bits.iter_mut().zip(distances) {
                *bits = (distance.as_u32() as i32 as f32 + 1.0).to_bits() - NarrowBins::ONE;
            }
            bits[..valid].iter().for_each(|&bits| bins.add(bits));
        }
    }
}
