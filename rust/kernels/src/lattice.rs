//! Finding the evenly spaced levels behind stored pixel values.
//!
//! A picture stored as uint8, as 12 bits in 16, or as floats in 0..1 has the same levels. Measuring
//! those, not the stored values, keeps ties exact and gives one result for all of them.

use crate::vector::{bounds, reduce};
use crate::{Run, vectorized};

/// The values `low + step * k` for `k` in `0..=top`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lattice {
    pub low: f64,
    pub step: f64,
    pub top: f64,
    /// The level that the value zero would have. It is whole if zero lies on the lattice.
    pub zero: f64,
}

/// Beyond this many levels, sums of blocks and of squares would no longer be exact.
const MAX_TOP: f64 = (1u64 << 32) as f64;

impl Lattice {
    /// The coarsest lattice that holds the finite `values`, up to the rounding of their storage.
    pub fn find(values: &[f64], run: &Run) -> Option<Self> {
        let (low, high) = vectorized!(run, bounds(values));
        if low == high {
            let step = if low.is_normal() { low.abs() } else { 1.0 };
            return Some(Self { low, step, top: 0.0, zero: -low / step });
        }
        let range = high - low;
        if range < 2f64.powi(53) && all(values, run, |v| v == v.round_ties_even()) {
            return Self::of_integers(values, low, high);
        }
        // Floats that came through float32 carry its rounding, whatever their type is now.
        let single = all(values, run, |v| f64::from(v as f32) == v);
        let rounding = if single { f64::from(f32::EPSILON) } else { 8.0 * f64::EPSILON };
        let noise = low.abs().max(high.abs()) * rounding;
        let top = top_by_fractions(values, low, range, noise / range, run).or_else(|| {
            let depths = (8..=16).map(|bits| (range * f64::from((1 << bits) - 1)).round());
            depths.into_iter().find(|&top| {
                let near = |v| is_near_level((v - low) / range, top, noise / range);
                (1.0..range / noise / 16.0).contains(&top) && all(values, run, near)
            })
        })?;
        let step = range / top;
        let zero = -low / step;
        let slack = noise / step * (1.0 + zero.abs() / top);
        // A least value that is merely small beside an outlier is not zero.
        let on_a_level = (zero - zero.round()).abs() <= slack && zero.round() != 0.0;
        let lattice = Self { low, step, top, zero: if on_a_level { zero.round() } else { zero } };
        (step.is_normal() && !lattice.flattens(values, rounding)).then_some(lattice)
    }

    /// Whether the levels are those of a few outliers, beside which a picture passes for rounding.
    /// Values then share a level though they differ by more than their own `rounding`.
    fn flattens(&self, values: &[f64], rounding: f64) -> bool {
        const CONVINCING_LEVELS: usize = 32;
        let mut latest = [f64::NAN; 1021];
        let (mut levels, mut merges) = (0, false);
        for &value in values {
            let slot = &mut latest[self.level(value) as usize % 1021];
            let gap = (value - *slot).abs();
            merges |= gap < self.step / 2.0 && gap > 2.0 * rounding * value.abs();
            levels += usize::from(slot.is_nan());
            *slot = value;
            if levels == CONVINCING_LEVELS {
                return false;
            }
        }
        merges
    }

    /// The finite `values` as whole multiples of a step, and that step, if there is one.
    pub fn multiples(values: &[f64], run: &Run) -> Option<(Vec<f64>, f64)> {
        // With zero among the values, it lies on their lattice.
        let mut levels = [values, &[0.0]].concat();
        let lattice = Self::find(&levels, run)?;
        let zero = lattice.level(0.0);
        levels.pop();
        vectorized!(run, levels.iter_mut().for_each(|value| *value = lattice.level(*value) - zero));
        Some((levels, lattice.step))
    }

    /// The finite `values` as levels from zero: those of their lattice, or else 2³¹ fine ones.
    pub fn levels(values: &[f64], run: &Run) -> Vec<f64> {
        let lattice = Self::find(values, run).unwrap_or_else(|| {
            let (low, high) = bounds(values);
            Self {
                low,
                step: (high - low) / f64::from(i32::MAX),
                top: i32::MAX.into(),
                zero: f64::NAN,
            }
        });
        vectorized!(run, values.iter().map(|&value| lattice.level(value)).collect())
    }

    /// The lattice of whole `values` that lie in `low..=high`.
    pub(crate) fn of_integers<T: Copy + Into<f64>>(
        values: &[T],
        low: f64,
        high: f64,
    ) -> Option<Self> {
        let mut step = (high - low) as u64;
        for &value in values {
            if step <= 1 {
                break;
            }
            let mut rest = (value.into() - low) as u64 % step;
            while rest != 0 {
                (step, rest) = (rest, step % rest);
            }
        }
        // A constant image is one step from zero at any depth, as in `find`.
        let step = if step == 0 { low.abs().max(1.0) } else { step as f64 };
        let top = (high - low) / step;
        (top <= MAX_TOP).then_some(Self { low, step, top, zero: -low / step })
    }

    /// The level of a value that lies on the lattice.
    #[inline(always)]
    pub fn level(&self, value: f64) -> f64 {
        // Adding and taking away 2^52 rounds, also where there is no instruction for it.
        const SHIFTER: f64 = (1u64 << 52) as f64;
        ((value - self.low) * self.step.recip() + SHIFTER) - SHIFTER
    }
}

/// Whether `test` holds for all values. It stops soon after the first that fails.
fn all(values: &[f64], run: &Run, test: impl Fn(f64) -> bool + Copy) -> bool {
    let failures =
        |chunk| vectorized!(run, reduce(chunk, 0u64, |v| u64::from(!test(v)), |a, b| a | b));
    values.chunks(512).all(|chunk| failures(chunk) == 0)
}

#[inline(always)]
fn is_near_level(share: f64, top: f64, noise: f64) -> bool {
    let level = share * top;
    (level - (level + 0.5).floor()).abs() <= noise * top
}

/// The least number of steps across the range that puts every value on a level.
fn top_by_fractions(values: &[f64], low: f64, range: f64, noise: f64, run: &Run) -> Option<f64> {
    // Any value is within the noise of some fraction with a larger denominator than this.
    let limit = (0.5 / noise).sqrt();
    let mut top = 1.0;
    let per_range = range.recip();
    for values in values.chunks(512) {
        // The first values settle it for nearly all others, which are then only checked.
        if all(values, run, |value| is_near_level((value - low) * per_range, top, noise)) {
            continue;
        }
        for &value in values {
            let share = (value - low) * per_range;
            if !is_near_level(share, top, noise) {
                top *= denominator((share * top).fract(), noise * top, limit / top)?;
            }
        }
    }
    // With so much noise that all values pass for the ends of the range, nothing was learned.
    (limit >= 16.0).then_some(top)
}

/// The first denominator of the continued fraction of `x` that brings it within `noise`.
fn denominator(x: f64, noise: f64, limit: f64) -> Option<f64> {
    let (mut previous, mut current, mut rest) = (0.0, 1.0, x);
    while current <= limit {
        if is_near_level(x, current, noise) {
            return Some(current);
        }
        let inverse = rest.recip();
        (previous, current) = (current, inverse.floor() * current + previous);
        rest = inverse.fract();
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::InstructionSet;

    fn find(levels: &[u32], store: impl Fn(f64) -> f64) -> Option<Vec<u32>> {
        let values: Vec<f64> = levels.iter().map(|&level| store(level.into())).collect();
        let lattice = Lattice::find(&values, &Run::new(1, InstructionSet::Best))?;
        Some(values.iter().map(|&value| lattice.level(value) as u32).collect())
    }

    #[test]
    fn recovers_levels_from_any_storage() {
        let single = |value: f64| f64::from(value as f32);
        let shallow = [0, 255, 17, 90, 91, 200];
        assert_eq!(find(&shallow, |v| v * 257.0 + 3.0).unwrap(), shallow);
        assert_eq!(find(&shallow, |v| v * 0.37 - 11.1).unwrap(), shallow);
        assert_eq!(find(&shallow, |v| single(v / 255.0)).unwrap(), shallow);
        let deep = [0, 61_234, 17, 40_001, 5, 33_333];
        assert_eq!(find(&deep, |v| v / 65535.0).unwrap(), deep);
        assert_eq!(find(&deep, |v| single((v + 9.0) / 65535.0)).unwrap(), deep);
    }

    #[test]
    fn an_outlier_does_not_make_a_picture_into_noise() {
        let store = |v: f64| f64::from(if v == 9.0 { 1e7 } else { 1e-3 * v.sqrt() as f32 });
        assert_eq!(find(&[1, 2, 9, 3, 5], store), None);
    }

    #[test]
    fn finds_none_in_continuous_values() {
        assert_eq!(find(&[0, 2, 3, 5, 7, 11], f64::sqrt), None);
    }
}
