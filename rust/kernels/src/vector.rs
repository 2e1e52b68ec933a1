//! Elementary functions and sums on vectors of `f32` or `f64`.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use fearless_simd::{SimdFloatElement, prelude::*};

/// The processor's vector of `F`.
pub type Vector<S, F> = <F as SimdFloatElement>::Native<S>;

/// `f32` or `f64`, with the constants that set the accuracy of the series.
pub trait Real: SimdFloatElement + Into<f64> + Send + Sync + 'static {
    const MANTISSA_BITS: u32;
    const BIAS: f64;
    const EXP_TERMS: usize;
    const LOG_TERMS: usize;
    fn of(value: f64) -> Self;
}

impl Real for f32 {
    const MANTISSA_BITS: u32 = 23;
    const BIAS: f64 = 127.0;
    const EXP_TERMS: usize = 6;
    const LOG_TERMS: usize = 4;
    #[inline(always)]
    fn of(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    const MANTISSA_BITS: u32 = 52;
    const BIAS: f64 = 1023.0;
    const EXP_TERMS: usize = 12;
    const LOG_TERMS: usize = 10;
    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }
}

/// The Taylor coefficients of 2^x.
const EXP2_SERIES: [f64; 13] = {
    let mut series = [1.0; 13];
    let mut k = 1;
    while k < series.len() {
        series[k] = series[k - 1] * LN_2 / k as f64;
        k += 1;
    }
    series
};

#[inline(always)]
pub fn splat<S: Simd, F: Real>(simd: S, value: f64) -> Vector<S, F> {
    Vector::<S, F>::splat(simd, F::of(value))
}

/// 2^x and 2^x − 1, each to full relative accuracy.
///
/// The first stops short of overflow and of the subnormal numbers, which are slow.
#[inline(always)]
pub fn exp2<S: Simd, F: Real>(simd: S, x: Vector<S, F>) -> (Vector<S, F>, Vector<S, F>) {
    let x = x.max(F::of(27.0 - F::BIAS)).min(F::of(F::BIAS - 1.0));
    // Adding this rounds x, and leaves the biased exponent in the low bits.
    let shifter = F::of((1u64 << F::MANTISSA_BITS) as f64 + F::BIAS);
    let shifted = x + shifter;
    let fraction = x - (shifted - shifter);
    let whole = Vector::<S, F>::from_bits(shifted.to_bits() << F::MANTISSA_BITS);
    let mut series = splat::<S, F>(simd, EXP2_SERIES[F::EXP_TERMS]);
    for k in (1..F::EXP_TERMS).rev() {
        series = series.mul_add(fraction, F::of(EXP2_SERIES[k]));
    }
    let rest = series * fraction;
    (whole.mul_add(rest, whole), whole.mul_add(rest, whole - F::of(1.0)))
}

/// The base-2 logarithm of `x ≥ 0`, to full relative accuracy. Zero gives a finite `−BIAS`.
#[inline(always)]
pub fn log2<S: Simd, F: Real>(simd: S, x: Vector<S, F>) -> Vector<S, F> {
    let one = splat::<S, F>(simd, 1.0);
    // Split x into 2^exponent times a mantissa between √½ and √2.
    let to_octave = one.to_bits() - splat::<S, F>(simd, FRAC_1_SQRT_2).to_bits();
    let biased = (x.to_bits() + to_octave) >> F::MANTISSA_BITS;
    let mantissa =
        Vector::<S, F>::from_bits(x.to_bits() + one.to_bits() - (biased << F::MANTISSA_BITS));
    let shifter = splat::<S, F>(simd, (1u64 << F::MANTISSA_BITS) as f64);
    let exponent =
        Vector::<S, F>::from_bits(biased | shifter.to_bits()) - (shifter + F::of(F::BIAS));
    // ln(mantissa) = 2 atanh(ratio)
    let ratio = (mantissa - one) / (mantissa + one);
    let square = ratio * ratio;
    let coefficient = |k: usize| 2.0 * LOG2_E / (2 * k + 1) as f64;
    let mut series = splat::<S, F>(simd, coefficient(F::LOG_TERMS - 1));
    for k in (0..F::LOG_TERMS - 1).rev() {
        series = series.mul_add(square, F::of(coefficient(k)));
    }
    series.mul_add(ratio, exponent)
}

/// Folds `term` of each item into 32 independent lanes, which the compiler keeps in vectors,
/// and then folds the lanes. The order is the same on every processor.
#[inline(always)]
pub fn reduce<T: Copy, A: Copy>(
    items: &[T],
    start: A,
    term: impl Fn(T) -> A,
    combine: impl Fn(A, A) -> A,
) -> A {
    let mut lanes = [start; 32];
    let (chunks, tail) = items.as_chunks::<32>();
    for chunk in chunks {
        for lane in 0..32 {
            lanes[lane] = combine(lanes[lane], term(chunk[lane]));
        }
    }
    let mut total = start;
    for lane in lanes {
        total = combine(total, lane);
    }
    for &item in tail {
        total = combine(total, term(item));
    }
    total
}

/// The sum of `term` over `items`.
#[inline(always)]
pub fn sum<T: Copy>(items: &[T], term: impl Fn(T) -> f64) -> f64 {
    reduce(items, 0.0, term, |a, b| a + b)
}

/// The least and the greatest of `values`, which hold no NaN.
#[inline(always)]
pub fn bounds(values: &[f64]) -> (f64, f64) {
    (
        reduce(values, f64::INFINITY, |v| v, |a, b| if b < a { b } else { a }),
        reduce(values, f64::NEG_INFINITY, |v| v, |a, b| if b > a { b } else { a }),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{InstructionSet, Run, vectorized};

    fn worst_errors<F: Real>(run: &Run) -> f64 {
        let relative = |got: F, want: f64| (got.into() / want - 1.0).abs();
        let errors = (1..4000).map(|step| {
            let x: f64 = F::of(90.0 * (step as f64 / 4000.0).powi(6)).into();
            vectorized!(run, simd => {
                let (power, less_one) = exp2::<_, F>(simd, splat::<_, F>(simd, -x));
                let logarithm = log2::<_, F>(simd, splat::<_, F>(simd, x));
                relative(power[0], (-x).exp2())
                    .max(relative(less_one[0], (-x * LN_2).exp_m1()))
                    .max(relative(logarithm[0], x.log2()))
            })
        });
        errors.fold(0.0, f64::max)
    }

    #[test]
    fn series_match_the_standard_library() {
        for instructions in [InstructionSet::Best, InstructionSet::Portable] {
            let run = Run::new(1, instructions);
            assert!(worst_errors::<f32>(&run) < 6e-7);
            assert!(worst_errors::<f64>(&run) < 2e-15);
        }
    }
}
