//! The ways from the distances of pairs to their [`Weight`]s, at the small size and the large.

use std::collections::BTreeMap;

use super::distance::{BATCH, Distances, Sink, with_templates};
use super::lane::Lane;
use super::narrow_bins::NarrowBins;
use super::population::{Pairs, Population};
use super::weights::{Curve, Weigher, Weight};
use crate::tally::Tally;
use crate::vector::{Aligned, Real};
use crate::{Result, Run, vectorized};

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

/// For each size, how many pairs have each distance.
pub(super) type Histograms = [Vec<u64>; 2];

impl Survey<'_> {
    pub fn walk<K: Sink>(&self, new_sink: impl Fn() -> K + Sync) -> Result<Vec<K>> {
        self.distances.walk(self.population, self.pairs, self.run, new_sink)
    }

    fn weighers<F: Real>(&self) -> [Weigher<'_, F>; 2] {
        [0, 1].map(|size| Weigher::new(&self.curves[size]))
    }

    /// Weighs each size's histogram, given the distance of a size's bin.
    fn weigh(
        &self,
        counts: [&[u64]; 2],
        distance: impl Fn(usize, usize) -> f64,
    ) -> Result<Weights> {
        let weights = [0, 1].map(|size| {
            let weigher = Weigher::<f64>::new(&self.curves[size]);
            weigher.of_histogram(counts[size], |bin| distance(size, bin), self.run)
        });
        self.run.check().map(|()| weights)
    }

    /// How many pairs have each distance at each size. They must be whole and exact.
    pub fn histograms(&self) -> Result<Histograms> {
        let top = self.distances.top as f64;
        if self.distances.suit_a_joint_table()
            && 8.0 * self.pairs.count(self.population) > top * top
        {
            self.by_joint_table()
        } else {
            self.by_two_tables()
        }
    }

    /// The histograms of templates of one pixel, given the `counts` of their grown templates at
    /// the `inner` origins. `None` if a walk over all pairs would cost little more.
    pub fn of_single_pixels(&self, counts: &[u64], inner: &[u32]) -> Result<Option<Histograms>> {
        let (rim, levels) = (self.population.beyond(inner), self.distances.top as usize + 1);
        if 2.0 * rim.pairs() + (levels as f64).powi(2) / 4.0 > self.population.pairs() {
            return Ok(None);
        }
        let [_, mut large] =
            Survey { population: &rim, curves: Default::default(), ..*self }.histograms()?;
        large.resize(levels, 0);
        large.iter_mut().zip(counts).for_each(|(count, inner)| *count += inner);
        // The distances between single pixels follow from how many have each level.
        let (origins, mut pixels) = (&self.population.origins[0], vec![0u32; levels]);
        with_templates!(&self.distances.templates, templates => {
            for &origin in origins {
                pixels[templates.pixels[origin as usize].as_u32() as usize] += 1;
            }
        });
        let mut small = vec![0; levels];
        for (level, &own) in pixels.iter().enumerate().filter(|(_, own)| **own > 0) {
            self.run.check()?;
            let both = small.iter_mut().zip(&pixels[level..]);
            vectorized!(
                self.run,
                both.for_each(|(count, &other)| *count += u64::from(own) * u64::from(other))
            );
        }
        small[0] = (small[0] - origins.len() as u64) / 2;
        Ok(Some([small, large]))
    }

    pub fn weigh_histograms(&self, [small, large]: &Histograms) -> Result<Weights> {
        self.weigh([small, large], |_, bin| f64::from(bin as i32))
    }

    /// Counts both distances of a pair in one table: one store a pair.
    fn by_joint_table(&self) -> Result<Histograms> {
        let top = self.distances.top as usize;
        // An odd stride spreads the table's rows over the sets of the cache.
        let stride = (top + 1) | 1;
        let repetitive = self.distances.repetitive || top < 32;
        let sinks = self.walk(|| Joint {
            tally: Tally::new(top * stride + 1, repetitive),
            stride: stride as u16,
            codes: Aligned::new(BATCH),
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
        Ok(counts)
    }

    /// Counts the distances of each size in a table of its own.
    fn by_two_tables(&self) -> Result<Histograms> {
        let bins = self.distances.top as usize + 1;
        let repetitive = self.distances.repetitive || bins < 512;
        let sinks = self.walk(|| Separate([0, 1].map(|_| Tally::new(bins, repetitive))))?;
        Ok([0, 1].map(|size| Tally::counts(sinks.iter().map(|sink| &sink.0[size]), bins, self.run)))
    }

    /// Counts distances in bins of a relative width of 2⁻⁹, and weighs each bin at its mean,
    /// which leaves an error of second order. For distances below 2³¹.
    pub fn by_narrow_bins(&self) -> Result<Weights> {
        let sinks = self.walk(|| Binned([0, 1].map(|_| NarrowBins::new())))?;
        let bins: [(Vec<f64>, Vec<u64>); 2] =
            [0, 1].map(|size| NarrowBins::means(sinks.iter().map(|sink| &sink.0[size])).unzip());
        self.weigh([&bins[0].1, &bins[1].1], |size, bin| bins[size].0[bin])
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

struct Joint {
    tally: Tally,
    stride: u16,
    codes: Aligned<u16>,
}

impl Sink for Joint {
    fn take<T: Lane>(&mut self, small: &[T], large: &[T], run: &Run) {
        let (codes, stride) = (&mut self.codes[..small.len()], self.stride);
        vectorized!(run, {
            for ((code, &small), &large) in codes.iter_mut().zip(small).zip(large) {
                *code = (large - small).as_u32() as u16 * stride + small.as_u32() as u16;
            }
        });
        self.tally.add(codes);
    }
}

struct Separate([Tally; 2]);

impl Sink for Separate {
    fn take<T: Lane>(&mut self, small: &[T], large: &[T], _: &Run) {
        self.0[0].add(small);
        self.0[1].add(large);
    }
}

struct Direct<'a, F> {
    weighers: [Weigher<'a, F>; 2],
    shares: Vec<(usize, Weights)>,
}

impl<F: Real> Sink for Direct<'_, F> {
    fn take<T: Lane>(&mut self, small: &[T], large: &[T], run: &Run) {
        self.weighers[0].add(small, run);
        self.weighers[1].add(large, run);
    }

    fn end_share(&mut self, share: usize) {
        self.shares.push((share, self.weighers.each_mut().map(Weigher::take)));
    }
}

struct Binned([NarrowBins; 2]);

impl Sink for Binned {
    fn take<T: Lane>(&mut self, small: &[T], large: &[T], run: &Run) {
        self.0[0].add(small, run);
        self.0[1].add(large, run);
    }
}
