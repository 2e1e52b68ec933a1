//! Sample and Espinosa entropy: counting the pairs that match within a tolerance.
//!
//! Pixels are replaced by their ranks, and the tolerance about a pixel by the run of ranks that it
//! covers. That is exact for floats too, and keeps the lanes narrow.

use fearless_simd::prelude::*;

use super::distance::{Lane, quantize};
use super::estimate::{Totals, solve};
use super::walk::{Block, Pairs, Population, Source, Visitor, walk};
use crate::error::require;
use crate::vector::quad;
use crate::{Estimate, Measure, Normalize, Result, Run, Scene, Template, vectorized};

#[derive(Clone, Copy, Debug)]
pub struct Tolerance {
    pub r: f64,
    pub normalize: Normalize,
}

/// Gives one value, which is NaN if no pair matches.
pub struct Matches {
    template: Template,
    tolerance: Tolerance,
    /// For Espinosa entropy, the share of the taps that must be within the tolerance.
    share: Option<f64>,
}

impl Matches {
    /// Sample entropy: templates match if all taps differ by less than the tolerance.
    pub fn sample(template: Template, tolerance: Tolerance) -> Result<Self> {
        require(tolerance.r > 0.0, "r must be positive")?;
        Ok(Self { template, tolerance, share: None })
    }

    /// Espinosa entropy: they match if at least `share` of the taps differ by at most that.
    pub fn espinosa(template: Template, tolerance: Tolerance, share: f64) -> Result<Self> {
        require((0.0..=1.0).contains(&share), "the share must be 0 to 1")?;
        Ok(Self { share: Some(share), ..Self::sample(template, tolerance)? })
    }

    fn solve<T: Lane>(
        &self,
        ranks: Vec<T>,
        levels: &[f64],
        scene: &Scene,
        run: &Run,
    ) -> Result<Vec<Estimate>> {
        let mut reach = self.tolerance.r * scene.levels_per_unit(self.tolerance.normalize, run)?;
        // A tolerance that is a whole number of levels but for rounding is that number.
        if scene.first().whole && (reach / reach.round() - 1.0).abs() < 1e-12 {
            reach = reach.round();
        }
        let (window, shape) = (self.template.on(scene.first())?, scene.first().shape);
        let (largest, offsets, reach) = match self.share {
            None => (window.grown(), window.grown_offsets(shape), reach.next_down().max(0.0)),
            Some(_) => (window, window.offsets(shape), reach),
        };
        let source =
            Ranked { ranks, runs: runs_within(levels, reach), offsets, small: window.taps() };
        let population = Population::new(largest, scene)?;
        let (taps, share) = (window.taps(), self.share.unwrap_or(1.0));
        let too_few = (0..taps).filter(|&hits| (hits as f64 / taps as f64) < share).count();
        let allowed = T::truncate((taps - too_few) as u64);
        solve(scene, &population, 1, 0.0, run, |pairs: Pairs| {
            let counter = || Counter { allowed, matched: [0; 2] };
            let counters = walk(&source, &population, pairs, run, counter)?;
            let [small, large] =
                [0, 1].map(|size| counters.iter().map(|c| c.matched[size]).sum::<u64>() as f64);
            Ok(vec![Share {
                part: large,
                whole: self.share.map_or(small, |_| pairs.count(&population)),
            }])
        })
    }
}

impl Measure for Matches {
    fn outputs(&self) -> usize {
        1
    }

    fn template(&self) -> Option<&Template> {
        Some(&self.template)
    }

    fn grows(&self) -> bool {
        self.share.is_none()
    }

    fn is_pairwise(&self) -> bool {
        true
    }

    fn measure(&self, scene: &Scene, run: &Run) -> Result<Vec<Estimate>> {
        let statistics = scene.views.statistics(run)?;
        let range = statistics.high - statistics.low;
        if statistics.constant {
            return Ok(vec![Estimate::exact(0.0)]);
        }
        // A lane also counts the taps that miss.
        let window = self.template.on(scene.first())?;
        let taps = if self.grows() { window.grown() } else { window }.taps();
        let fits = |ranks: usize, bits: u32| ranks <= 1 << bits && 2 * taps + 1 < 1 << bits;
        if scene.first().whole && range < statistics.count.clamp(256.0, 65536.0) {
            let levels: Vec<f64> = (0..=range as u32).map(f64::from).collect();
            return if fits(levels.len(), 8) {
                self.solve::<u8>(quantize(scene, statistics.low, 1.0, run)?, &levels, scene, run)
            } else {
                self.solve::<u16>(quantize(scene, statistics.low, 1.0, run)?, &levels, scene, run)
            };
        }
        let (ranks, levels) = rank(scene, run)?;
        if fits(levels.len(), 16) {
            self.solve(ranks.iter().map(|&rank| rank as u16).collect(), &levels, scene, run)
        } else {
            self.solve(ranks, &levels, scene, run)
        }
    }
}

/// The rank of each pixel among the distinct levels, and those levels.
fn rank(scene: &Scene, run: &Run) -> Result<(Vec<u32>, Vec<f64>)> {
    // Flipping all but the sign of a negative float orders floats as integers, and is its own inverse.
    let flip = |bits: i64| bits ^ ((bits >> 63) as u64 >> 1) as i64;
    let all = scene.views.pictures.iter().flat_map(|view| &view.levels);
    let mut sorted: Vec<(i64, u32)> =
        all.map(|level| flip(level.to_bits() as i64)).zip(0..).collect();
    run.sort(&mut sorted)?;
    let (mut ranks, mut levels) = (vec![0; sorted.len()], Vec::new());
    for (key, place) in sorted {
        let level = f64::from_bits(flip(key) as u64);
        if levels.last() != Some(&level) {
            levels.push(level);
        }
        ranks[place as usize] = levels.len() as u32 - 1;
    }
    Ok((ranks, levels))
}

/// For each of the rising `levels`, the first rank within `reach` of it, and how many more are.
fn runs_within<T: Lane>(levels: &[f64], reach: f64) -> Vec<[T; 2]> {
    let (mut first, mut last) = (0, 0);
    let run = |&level: &f64| {
        while level - levels[first] > reach {
            first += 1;
        }
        while levels.get(last + 1).is_some_and(|next| next - level <= reach) {
            last += 1;
        }
        [first, last - first].map(|rank| T::truncate(rank as u64))
    };
    levels.iter().map(run).collect()
}

#[derive(Clone, Default)]
struct Share {
    part: f64,
    whole: f64,
}

impl Totals for Share {
    fn merge(&mut self, other: &Self) {
        self.part += other.part;
        self.whole += other.whole;
    }

    fn value(&self) -> f64 {
        if self.part == 0.0 { f64::NAN } else { ((self.whole - self.part) / self.part).ln_1p() }
    }
}

/// Columns hold ranks; rows hold the run of ranks that each tap matches.
struct Ranked<T> {
    ranks: Vec<T>,
    runs: Vec<[T; 2]>,
    offsets: Vec<usize>,
    small: usize,
}

impl<T: Lane> Source for Ranked<T> {
    type Lane = T;

    fn planes(&self) -> usize {
        self.offsets.len()
    }

    fn column(&self, origin: usize, planes: &mut [T]) {
        planes
            .iter_mut()
            .zip(&self.offsets)
            .for_each(|(plane, offset)| *plane = self.ranks[origin + offset]);
    }

    fn row_length(&self) -> usize {
        2 * self.offsets.len()
    }

    fn row(&self, origin: usize, row: &mut [T]) {
        for (run, offset) in row.as_chunks_mut::<2>().0.iter_mut().zip(&self.offsets) {
            *run = self.runs[self.ranks[origin + offset].as_u32() as usize];
        }
    }
}

struct Counter<T> {
    allowed: T,
    /// Matches of the small window's taps, and of all.
    matched: [u64; 2],
}

impl<T: Lane> Visitor<Ranked<T>> for Counter<T> {
    fn visit(&mut self, source: &Ranked<T>, block: Block<T>, run: &Run) {
        let allowed = self.allowed;
        let matched = vectorized!(run, simd => {
            let mut totals = [0; 2];
            for (row, valid) in block.rows(source.row_length()) {
                let [small, large] = count_matches(simd, source, (row, block.columns), valid, allowed);
                totals = [totals[0] + u64::from(small), totals[1] + u64::from(large)];
            }
            totals
        });
        self.matched = [self.matched[0] + matched[0], self.matched[1] + matched[1]];
    }
}

/// How many of the first `valid` columns match `row`, with at most `allowed` taps missing: over
/// the small window's taps, and over all.
#[inline(always)]
fn count_matches<S: Simd, T: Lane>(
    simd: S,
    source: &Ranked<T>,
    (row, columns): (&[T], &[T]),
    valid: usize,
    allowed: T,
) -> [u32; 2] {
    let (width, length) = (Ranked::<T>::WIDTH, <T::Native<S>>::LEN);
    let (small_runs, large_runs) = row.as_chunks::<2>().0.split_at(source.small);
    let (small_planes, large_planes) = columns.split_at(source.small * width);
    let mut matched = [0; 2];
    for start in (0..width).step_by(4 * length) {
        let mut misses = [<T::Native<S>>::splat(simd, T::default()); 4];
        if valid < width {
            // A column that is not paired starts with one miss too many.
            let mut handicaps = [allowed + T::from(true); 256];
            handicaps[..valid].fill(T::default());
            misses =
                quad!(|k| SimdBase::from_slice(simd, &handicaps[start + k * length..][..length]));
        }
        macro_rules! compare {
            ($runs:expr, $planes:expr) => {{
                for (&[first, more], plane) in $runs.iter().zip($planes.chunks_exact(width)) {
                    misses = quad!(|k| {
                        let ranks = <T::Native<S>>::from_slice(
                            simd,
                            &plane[start + k * length..][..length],
                        );
                        // Ranks below the first wrap round to the top.
                        (ranks - first).simd_gt(more).select(misses[k] + T::from(true), misses[k])
                    });
                }
                let [a, b, c, d] = quad!(|k| misses[k].simd_le(allowed).to_bitmask().count_ones());
                a + b + c + d
            }};
        }
        let small = compare!(small_runs, small_planes);
        matched[0] += small;
        matched[1] +=
            if large_runs.is_empty() { small } else { compare!(large_runs, large_planes) };
    }
    matched
}
