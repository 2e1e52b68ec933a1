//! Rényi entropies of an image taken as a distribution, pᵢ = |Iᵢ| / Σ|I|.
//!
//! Everything is worked out from the ratios of the pixels to their mean, as a departure from the
//! flat image's ln N, so that a nearly flat image keeps its relative accuracy.

use std::f64::consts::LN_2;

use fearless_simd::prelude::*;

use crate::error::require;
use crate::run::CHUNK;
use crate::vector::{Quad, bounds, exp2, load, log2, quad, quad_length, splat, sum};
use crate::{Estimate, Measure, Result, Run, ScaledImage, Template, vectorized};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quantity {
    /// S of this order, which may be infinite.
    Entropy(f64),
    /// S₁ − S₂.
    Structural,
    /// ln q = S₂ − S₀.
    LogFillingFactor,
}

pub struct Renyi {
    quantities: Vec<Quantity>,
}

impl Renyi {
    pub fn new(quantities: Vec<Quantity>) -> Result<Self> {
        let valid = |quantity: &Quantity| match quantity {
            Quantity::Entropy(order) => *order >= 0.0,
            _ => true,
        };
        require(quantities.iter().all(valid), "an order must be at least 0")?;
        Ok(Self { quantities })
    }
}

impl Measure for Renyi {
    fn outputs(&self) -> usize {
        self.quantities.len()
    }

    fn template(&self) -> Option<&Template> {
        None
    }

    fn measure(&self, scaled: &ScaledImage, run: &Run) -> Result<Vec<Estimate>> {
        require(scaled.views.pictures.len() == 1, "Rényi entropies have no counts to pool")?;
        let zero = scaled.first().zero;
        let levels = scaled.views.levels(0);
        let count = levels.len() as f64;
        let chunks: Vec<&[f64]> = levels.chunks(CHUNK).collect();
        let masses = |index: usize| -> Vec<f64> {
            let mut masses = chunks[index].to_vec();
            vectorized!(run, masses.iter_mut().for_each(|mass| *mass = (*mass - zero).abs()));
            masses
        };
        // A large image's masses are made anew, chunk by chunk, which keeps them in cache.
        let only = (chunks.len() == 1).then(|| masses(0));
        let over_chunks = |part: &(dyn Fn(&[f64]) -> f64 + Sync)| match &only {
            Some(masses) => Ok(vec![part(masses)]),
            None => run.map(chunks.len(), |index| Ok(part(&masses(index)))),
        };
        let mean_of = |part: &(dyn Fn(&[f64]) -> f64 + Sync)| -> Result<f64> {
            Ok(over_chunks(part)?.iter().sum::<f64>() / count)
        };
        let heaviest = over_chunks(&|chunk| vectorized!(run, bounds(chunk).1))?
            .into_iter()
            .fold(0.0, f64::max);
        let mean = mean_of(&|chunk| vectorized!(run, sum(chunk, |mass| mass)))?;
        // ln N − S of an order.
        let deficit = |order: f64| -> Result<f64> {
            let excess = order - 1.0;
            let ln_peak = (heaviest / mean).ln();
            Ok(if heaviest <= mean || order == 0.0 {
                0.0
            } else if order == 1.0 {
                mean_of(&|chunk| vectorized!(run, simd => shannon_sum(simd, chunk, mean)))?
            } else if order == 2.0 {
                mean_of(&|chunk| vectorized!(run, square_sum(chunk, mean)))?.ln_1p()
            } else if order == f64::INFINITY {
                ln_peak
            } else {
                // Powers of ratios to the heaviest pixel cannot overflow.
                let (unit, ln_unit) =
                    if excess * ln_peak > 500.0 { (heaviest, ln_peak) } else { (mean, 0.0) };
                let powers = mean_of(
                    &|chunk| vectorized!(run, simd => power_sum(simd, chunk, unit, excess)),
                )?;
                ln_unit + (powers * unit / mean).ln_1p() / excess
            })
        };
        let value = |quantity: &Quantity| {
            Ok(Estimate::exact(match *quantity {
                Quantity::Entropy(order) => (count.ln() - deficit(order)?).clamp(0.0, count.ln()),
                Quantity::Structural => structural(deficit(1.0)?, deficit(2.0)?),
                Quantity::LogFillingFactor => -deficit(2.0)?,
            }))
        };
        self.quantities.iter().map(value).collect()
    }
}

/// S_str and ln q of non-negative `masses`. Both are zero if all masses are.
#[inline(always)]
pub fn structure<S: Simd>(simd: S, masses: &[f64]) -> (f64, f64) {
    let count = masses.len() as f64;
    let mean = sum(masses, |mass| mass) / count;
    if mean == 0.0 {
        return (0.0, 0.0);
    }
    let second = (square_sum(masses, mean) / count).ln_1p();
    (structural(shannon_sum(simd, masses, mean) / count, second), 0.0 - second)
}

/// S₁ − S₂ from ln N − S₁ and ln N − S₂, kept within the bounds that rounding could cross.
fn structural(first: f64, second: f64) -> f64 {
    (second - first.max(0.0)).max(0.0)
}

/// Σ (x − 1)² over the ratios x of `masses` to `mean`.
#[inline(always)]
fn square_sum(masses: &[f64], mean: f64) -> f64 {
    sum(masses, |mass| (mass - mean) * (mass - mean)) / (mean * mean)
}

/// Σ (x ln x − x + 1) over the ratios x of `masses` to `mean`.
#[inline(always)]
fn shannon_sum<S: Simd>(simd: S, masses: &[f64], mean: f64) -> f64 {
    sum_ratios(
        simd,
        masses,
        mean,
        #[inline(always)]
        |x, logarithm| quad!(|k| (x[k] * LN_2).mul_sub(logarithm[k], x[k] - 1.0)),
    )
}

/// Σ x (x^excess − 1) over the ratios x of `masses` to `unit`.
#[inline(always)]
fn power_sum<S: Simd>(simd: S, masses: &[f64], unit: f64, excess: f64) -> f64 {
    sum_ratios(
        simd,
        masses,
        unit,
        #[inline(always)]
        |x, logarithm| {
            let (_, less_one) =
                exp2::<S, f64>(simd, quad!(|k| (logarithm[k] * excess).min(1022.0)));
            quad!(|k| x[k] * less_one[k])
        },
    )
}

/// Sums a `term` of x and log₂ x that is zero at 1, over the ratios x of `masses` to `unit`.
#[inline(always)]
fn sum_ratios<S: Simd>(
    simd: S,
    masses: &[f64],
    unit: f64,
    term: impl Fn(Quad<S, f64>, Quad<S, f64>) -> Quad<S, f64>,
) -> f64 {
    let chunks = masses.chunks_exact(quad_length::<S, f64>());
    let mut last = [unit; 32];
    last[..chunks.remainder().len()].copy_from_slice(chunks.remainder());
    let (per_unit, mut total) = (unit.recip(), splat::<S, f64>(simd, 0.0));
    for chunk in chunks.chain([&last[..]]) {
        let masses = load::<S, f64>(simd, chunk);
        let x = quad!(|k| masses[k] * per_unit);
        let [a, b, c, d] = term(x, log2::<S, f64>(simd, x));
        total += (a + b) + (c + d);
    }
    total.reduce_sum()
}
