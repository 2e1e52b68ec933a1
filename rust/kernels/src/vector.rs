//! Elementary functions and sums on vectors of `f32` or `f64`.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};
use std::ops::{Deref, DerefMut};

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

/// Numbers that start on a cache line, so that no vector of them straddles two.
pub(crate) struct Aligned<T> {
    storage: Vec<T>,
    start: usize,
}

impl<T: Clone + Default> Aligned<T> {
    pub fn new(length: usize) -> Self {
        let mut storage = vec![T::default(); length + 64];
        let start = storage.as_ptr().align_offset(64).min(64);
        storage.truncate(start + length);
        Self { storage, start }
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.storage[self.start..]
    }
}

impl<T> DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.storage[self.start..]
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

/// Four vectors that go through a calculation in step. A series is one long chain of dependent
/// operations, and the processor is kept busy only if it sees several chains at once.
pub type Quad<S, F> = [Vector<S, F>; 4];

/// The array of `$value` for `$k` from 0 to 3.
macro_rules! quad {
    (|$k:ident| $value:expr) => {
        [quad!($k = 0, $value), quad!($k = 1, $value), quad!($k = 2, $value), quad!($k = 3, $value)]
    };
    ($k:ident = $index:literal, $value:expr) => {{
        let $k: usize = $index;
        $value
    }};
}
pub(crate) use quad;

/// The numbers in a [`Quad`].
#[inline(always)]
pub fn quad_length<S: Simd, F: Real>() -> usize {
    4 * Vector::<S, F>::LEN
}

#[inline(always)]
pub fn load<S: Simd, F: Real>(simd: S, numbers: &[F]) -> Quad<S, F> {
    let length = Vector::<S, F>::LEN;
    quad!(|k| Vector::<S, F>::from_slice(simd, &numbers[k * length..(k + 1) * length]))
}

#[inline(always)]
pub fn store<S: Simd, F: Real>(vectors: Quad<S, F>, numbers: &mut [F]) {
    for (vector, numbers) in vectors.iter().zip(numbers.chunks_exact_mut(Vector::<S, F>::LEN)) {
        vector.store_slice(numbers);
    }
}

/// 2^x and 2^x − 1, each to full relative accuracy, for x up to `BIAS − 1`.
///
/// The first stops short of the subnormal numbers, which are slow.
#[inline(always)]
pub fn exp2<S: Simd, F: Real>(simd: S, x: Quad<S, F>) -> (Quad<S, F>, Quad<S, F>) {
    let x = quad!(|k| x[k].max(F::of(27.0 - F::BIAS)));
    // Adding this rounds x, and leaves the biased exponent in the low bits.
    let shifter = F::of((1u64 << F::MANTISSA_BITS) as f64 + F::BIAS);
    let shifted = quad!(|k| x[k] + shifter);
    let fraction = quad!(|k| x[k] - (shifted[k] - shifter));
    let mut series = [splat::<S, F>(simd, EXP2_SERIES[F::EXP_TERMS]); 4];
    for term in (1..F::EXP_TERMS).rev() {
        series = quad!(|k| series[k].mul_add(fraction[k], F::of(EXP2_SERIES[term])));
    }
    let whole = quad!(|k| Vector::<S, F>::from_bits(shifted[k].to_bits() << F::MANTISSA_BITS));
    let fraction = quad!(|k| fraction[k] * whole[k]);
    (
        quad!(|k| series[k].mul_add(fraction[k], whole[k])),
        quad!(|k| series[k].mul_add(fraction[k], whole[k] - F::of(1.0))),
    )
}

/// The base-2 logarithm of `x ≥ 0`, to full relative accuracy. Zero gives a finite `−BIAS`.
#[inline(always)]
pub fn log2<S: Simd, F: Real>(simd: S, x: Quad<S, F>) -> Quad<S, F> {
    let one = splat::<S, F>(simd, 1.0);
    // Split x into 2^exponent times a mantissa between √½ and √2.
    let to_octave = one.to_bits() - splat::<S, F>(simd, FRAC_1_SQRT_2).to_bits();
    let biased = quad!(|k| (x[k].to_bits() + to_octave) >> F::MANTISSA_BITS);
    let mantissa = quad!(|k| Vector::<S, F>::from_bits(
        x[k].to_bits() + one.to_bits() - (biased[k] << F::MANTISSA_BITS)
    ));
    // ln(mantissa) = 2 atanh(ratio)
    let ratio = quad!(|k| (mantissa[k] - one) / (mantissa[k] + one));
    let square = quad!(|k| ratio[k] * ratio[k]);
    let coefficient = |term: usize| 2.0 * LOG2_E / (2 * term + 1) as f64;
    let mut series = [splat::<S, F>(simd, coefficient(F::LOG_TERMS - 1)); 4];
    for term in (0..F::LOG_TERMS - 1).rev() {
        series = quad!(|k| series[k].mul_add(square[k], F::of(coefficient(term))));
    }
    let shifter = splat::<S, F>(simd, (1u64 << F::MANTISSA_BITS) as f64);
    let exponent =
        quad!(|k| Vector::<S, F>::from_bits(biased[k] | shifter.to_bits())
            - (shifter + F::of(F::BIAS)));
    quad!(|k| series[k].mul_add(ratio[k], exponent[k]))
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
                let (power, less_one) = exp2::<_, F>(simd, [splat::<_, F>(simd, -x); 4]);
                let logarithm = log2::<_, F>(simd, [splat::<_, F>(simd, x); 4]);
                relative(power[0][0], (-x).exp2())
                    .max(relative(less_one[0][0], (-x * LN_2).exp_m1()))
                    .max(relative(logarithm[0][0], x.log2()))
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
