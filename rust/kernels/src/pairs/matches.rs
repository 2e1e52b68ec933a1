//! Sample and Espinosa entropy: counting the pairs that match within a tolerance.
//!
//! Pixels are replaced by their ranks, and the tolerance about a pixel by the run of ranks that it
//! covers. That is exact for floats too, and keeps the lanes narrow.

use super::band::Matcher;
use super::estimate::{Drawing, Totals, solve};
use super::lane::{Lane, quantize};
use super::population::{Pairs, Population, pairs_of};
use crate::error::require;
use crate::{Estimate, Measure, Normalize, Result, Run, ScaledImage, Template};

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
        scaled: &ScaledImage,
        run: &Run,
    ) -> Result<Vec<Estimate>> {
        let mut reach = self.tolerance.r * scaled.levels_per_unit(self.tolerance.normalize, run)?;
        // A tolerance that is a whole number of levels but for rounding is that number.
        if scaled.first().whole && (reach / reach.round() - 1.0).abs() < 1e-12 {
            reach = reach.round();
        }
        let (window, shape) = (self.template.on(scaled.first())?, scaled.first().shape);
        let (largest, offsets, reach) = match self.share {
            None => (window.grown(), window.grown_offsets(shape), reach.next_down().max(0.0)),
            Some(_) => (window, window.offsets(shape), reach),
        };
        let population = Population::new(largest, scaled)?;
        let (taps, share) = (window.taps(), self.share.unwrap_or(1.0));
        let allowed = (0..taps).filter(|&hits| hits as f64 / taps as f64 >= share).count();
        if allowed == taps {
            return Ok(vec![Estimate::exact(0.0)]);
        }
        let matcher =
            Matcher { ranks, runs: runs_within(levels, reach), offsets, small: taps, allowed };
        let share_of = |[small, large]: [u64; 2], pairs: f64| Share {
            part: large as f64,
            whole: self.share.map_or(small as f64, |_| pairs),
        };
        let among = |total: &mut Share, origins: &[u32]| -> Result<()> {
            total.merge(&share_of(matcher.count(origins, run)?, pairs_of(origins)));
            Ok(())
        };
        // All pairs within random subsets, which are far cheaper than as many separate ones.
        let in_subsets = |wanted: f64, seed: u64| -> Result<Share> {
            let (mut random, mut total) = (fastrand::Rng::with_seed(seed), Share::default());
            let subsets = (wanted / MOST_PAIRS_OF_A_SUBSET).ceil();
            let chance = (wanted / subsets / population.pairs()).sqrt();
            for view in (0..subsets as usize).flat_map(|_| &population.origins) {
                among(&mut total, &subset(view, chance, &mut random))?;
            }
            Ok(total)
        };
        // Where matches are common, an estimate needs many templates and few pairs of each.
        let rare = scaled.precision.is_some()
            && population.pairs() > 16.0 * TRIAL_PAIRS
            && in_subsets(TRIAL_PAIRS, !scaled.seed)?.part < 0.01 * TRIAL_PAIRS;
        // The cost of a subset grows more slowly than its pairs, so it can grow quickly.
        let drawing = Drawing { cost: 8.0, growth: if rare { 2.0 } else { 0.5 }, fewest: 0.0 };
        solve(scaled, &population, 1, drawing, run, |pairs| {
            let (mut total, wanted) = (Share::default(), pairs.count(&population));
            match pairs {
                Pairs::All => {
                    population.origins.iter().try_for_each(|view| among(&mut total, view))?
                }
                Pairs::Drawn { seed, .. } if rare => total = in_subsets(wanted, seed)?,
                Pairs::Drawn { seed, blocks } => {
                    total = share_of(matcher.count_blocks(&population, seed, blocks, run)?, wanted);
                }
            }
            Ok(vec![total])
        })
    }
}

const TRIAL_PAIRS: f64 = 1e6;
/// From here on its pairs cost more than its templates, and a larger one would gain little.
const MOST_PAIRS_OF_A_SUBSET: f64 = 2e9;

/// Each of `origins` with the same `chance`, found by drawing the gaps between them.
fn subset(origins: &[u32], chance: f64, random: &mut fastrand::Rng) -> Vec<u32> {
    let (per_step, mut next) = ((-chance).ln_1p().recip(), 0);
    let mut chosen = Vec::with_capacity((1.2 * chance * origins.len() as f64) as usize);
    loop {
        let gap = ((1.0 - random.f64()).ln() * per_step) as usize;
        if gap >= origins.len() - next {
            // Looked up after, so that the misses of the cache overlap.
            chosen.iter_mut().for_each(|place| *place = origins[*place as usize]);
            return chosen;
        }
        chosen.push((next + gap) as u32);
        next += gap + 1;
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

    fn measure(&self, scaled: &ScaledImage, run: &Run) -> Result<Vec<Estimate>> {
        let statistics = scaled.views.statistics(run)?;
        let range = statistics.high - statistics.low;
        if statistics.constant {
            return Ok(vec![Estimate::exact(0.0)]);
        }
        // A lane also counts the taps that miss.
        let window = self.template.on(scaled.first())?;
        let taps = if self.grows() { window.grown() } else { window }.taps();
        let fits = |ranks: usize, bits: u32| ranks <= 1 << bits && 2 * taps + 1 < 1 << bits;
        if scaled.first().whole && range < statistics.count.clamp(256.0, 65536.0) {
            let levels: Vec<f64> = (0..=range as u32).map(f64::from).collect();
            return if fits(levels.len(), 8) {
                self.solve::<u8>(quantize(scaled, statistics.low, 1.0, run)?, &levels, scaled, run)
            } else {
                self.solve::<u16>(quantize(scaled, statistics.low, 1.0, run)?, &levels, scaled, run)
            };
        }
        let (ranks, levels) = rank(scaled, run)?;
        if fits(levels.len(), 16) {
            self.solve(ranks.iter().map(|&rank| rank as u16).collect(), &levels, scaled, run)
        } else {
            self.solve(ranks, &levels, scaled, run)
        }
    }
}

/// The rank of each pixel among the distinct levels, and those levels.
fn rank(scaled: &ScaledImage, run: &Run) -> Result<(Vec<u32>, Vec<f64>)> {
    // Flipping all but the sign of a negative float orders floats as integers, and is its own inverse.
    let flip = |bits: i64| bits ^ ((bits >> 63) as u64 >> 1) as i64;
    let all = scaled.views.pictures.iter().flat_map(|view| &view.levels);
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
