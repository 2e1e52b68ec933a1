//! Exact values from all pairs, or estimates from as many drawn pairs as a precision needs.

use super::population::{DRAWN_PAIRS, Pairs, Population};
use crate::{Estimate, Result, Run, ScaledImage};

/// What a walk adds up for one value.
pub(super) trait Totals: Clone + Default + Send + Sync {
    fn merge(&mut self, other: &Self);
    fn value(&self) -> f64;
}

/// Independent samples, whose spread gives the standard error.
const SAMPLES: usize = 32;
/// About a minute of drawing. An estimate that is not there by then returns with the error it has.
const MOST_DRAWN: f64 = (1u64 << 38) as f64;

/// How a measure's samples grow.
#[derive(Clone, Copy)]
pub(super) struct Drawing {
    /// The fewest pairs that will do.
    pub fewest: f64,
    /// How many times more a drawn pair costs than one of all, for picking its templates.
    pub cost: f64,
    /// The pairs that a round adds, as a multiple of those so far.
    pub growth: f64,
}

impl Drawing {
    pub const BLOCKS: Self = Self { fewest: 0.0, cost: 2.0, growth: 0.5 };
}

/// The `outputs` values that `add_up` gives totals for, to the scaled image's precision.
///
/// The samples grow on a fixed schedule and each value is kept from the first round that is good
/// enough for it, so a value does not depend on which others are asked for with it.
pub(super) fn solve<T: Totals>(
    scaled: &ScaledImage,
    population: &Population,
    outputs: usize,
    Drawing { fewest, cost, growth }: Drawing,
    run: &Run,
    add_up: impl Fn(Pairs) -> Result<Vec<T>> + Sync,
) -> Result<Vec<Estimate>> {
    let mut found = vec![None; outputs];
    if let Some(precision) = scaled.precision {
        let affordable = population.pairs() / cost;
        let mut seeds = fastrand::Rng::with_seed(scaled.seed);
        let mut samples = vec![vec![T::default(); outputs]; SAMPLES];
        let mut open: Vec<usize> = (0..outputs).collect();
        let pairs_in = |blocks: usize| (blocks * SAMPLES * DRAWN_PAIRS) as f64;
        let (mut drawn, mut blocks) = (0, 4.max((fewest.min(MOST_DRAWN) / pairs_in(1)) as usize));
        while !open.is_empty() && pairs_in(drawn + blocks) < affordable {
            let seeds: Vec<u64> = (0..SAMPLES).map(|_| seeds.u64(..)).collect();
            let parts =
                run.map(SAMPLES, |sample| add_up(Pairs::Drawn { seed: seeds[sample], blocks }))?;
            for (total, part) in samples.iter_mut().flatten().zip(parts.iter().flatten()) {
                total.merge(part);
            }
            drawn += blocks;
            blocks = (drawn as f64 * growth).ceil() as usize;
            open.retain(|&output| {
                let estimate =
                    jackknife(&samples.iter().map(|sample| &sample[output]).collect::<Vec<_>>());
                // A sample with no spread has met nothing yet, unless it is a large one.
                let convincing = estimate.error > 0.0 || pairs_in(drawn) * precision > 1e4;
                if (convincing && estimate.error < precision) || pairs_in(drawn) > MOST_DRAWN {
                    found[output] = Some(estimate);
                }
                let needed = pairs_in(drawn) * (estimate.error / precision).powi(2);
                let hopeless = needed > affordable && affordable < MOST_DRAWN;
                found[output].is_none() && !hopeless
            });
        }
    }
    if found.contains(&None) {
        for (found, totals) in found.iter_mut().zip(add_up(Pairs::All)?) {
            found.get_or_insert(Estimate::exact(totals.value()));
        }
    }
    Ok(found.into_iter().flatten().collect())
}

/// The value of all samples together, with the standard error from leaving out each in turn.
fn jackknife<T: Totals>(samples: &[&T]) -> Estimate {
    // `after[k]` is the total of the samples from k on.
    let mut after = vec![T::default(); samples.len() + 1];
    for (index, sample) in samples.iter().enumerate().rev() {
        after[index] = after[index + 1].clone();
        after[index].merge(sample);
    }
    let mut before = T::default();
    let mut values = Vec::new();
    for (sample, rest) in samples.iter().zip(&mut after[1..]) {
        rest.merge(&before);
        values.push(rest.value());
        before.merge(sample);
    }
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    Estimate { value: before.value() + 0.0, error: (squares * (count - 1.0) / count).sqrt() }
}
