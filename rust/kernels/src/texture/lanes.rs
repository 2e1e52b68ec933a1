//! Arithmetic on several windows at once: each lane of a vector belongs to one window.

use std::f32::consts::LN_2;

use fearless_simd::prelude::*;

use crate::vector::{Vector, log2};

pub type Lanes<S> = Vector<S, f32>;

/// Keeps 0 / 0 at 0, and is far below anything that a window's values can give otherwise.
pub const TINY: f32 = 1e-20;

#[inline(always)]
pub fn all<S: Simd>(simd: S, value: f32) -> Lanes<S> {
    Lanes::<S>::splat(simd, value)
}

/// `value` where `mask` holds, and 0 elsewhere.
#[inline(always)]
pub fn when<S: Simd>(simd: S, mask: <Lanes<S> as SimdBase<S>>::Mask, value: f32) -> Lanes<S> {
    mask.select(all(simd, value), all(simd, 0.0))
}

#[inline(always)]
pub fn ln<S: Simd>(simd: S, x: Lanes<S>) -> Lanes<S> {
    log2::<S, f32>(simd, [x; 4])[0] * LN_2
}

#[inline(always)]
pub fn hypot<S: Simd>(x: Lanes<S>, y: Lanes<S>) -> Lanes<S> {
    x.mul_add(x, y * y).sqrt()
}

/// Shares `value` out between the two nearest of `BINS` centres, which start at `first`.
#[inline(always)]
pub fn share_out<S: Simd, const BINS: usize>(
    value: Lanes<S>,
    first: f32,
    gap: f32,
) -> [Lanes<S>; BINS] {
    let place = ((value - first) * gap.recip()).max(0.0).min(BINS as f32 - 1.0);
    let mut shares = [place; BINS];
    for (bin, share) in shares.iter_mut().enumerate() {
        *share = (-(place - bin as f32).abs() + 1.0).max(0.0);
    }
    shares
}

/// The mean of the products of `first` and `second`, whose length is a multiple of four.
#[inline(always)]
pub fn mean_product<S: Simd>(simd: S, first: &[Lanes<S>], second: &[Lanes<S>]) -> Lanes<S> {
    let mut sums = [all(simd, 0.0); 4];
    for (a, b) in first.as_chunks::<4>().0.iter().zip(second.as_chunks::<4>().0) {
        for k in 0..4 {
            sums[k] = a[k].mul_add(b[k], sums[k]);
        }
    }
    (sums[0] + sums[1] + (sums[2] + sums[3])) * (first.len() as f32).recip()
}

/// Subtracts the mean from `values`, whose length is a multiple of four, and returns it.
#[inline(always)]
pub fn centre<S: Simd>(simd: S, values: &mut [Lanes<S>]) -> Lanes<S> {
    let mut sums = [all(simd, 0.0); 4];
    for four in values.as_chunks::<4>().0 {
        for k in 0..4 {
            sums[k] += four[k];
        }
    }
    let mean = (sums[0] + sums[1] + (sums[2] + sums[3])) * (values.len() as f32).recip();
    for value in values {
        *value -= mean;
    }
    mean
}

/// Centres `values` and divides them by their deviation. Returns the mean and the deviation.
#[inline(always)]
pub fn standardize<S: Simd>(simd: S, values: &mut [Lanes<S>]) -> (Lanes<S>, Lanes<S>) {
    let mean = centre(simd, values);
    let deviation = mean_product(simd, values, values).sqrt();
    let gain = (deviation + TINY).recip();
    for value in values {
        *value *= gain;
    }
    (mean, deviation)
}

/// The Shannon entropy of `weights` as shares of their total, and that total.
#[inline(always)]
pub fn shannon<S: Simd>(simd: S, weights: &[Lanes<S>]) -> (Lanes<S>, Lanes<S>) {
    let (mut total, mut sum) = (all(simd, 0.0), all(simd, 0.0));
    for &weight in weights {
        total += weight;
        sum = weight.mul_add(ln(simd, weight), sum);
    }
    (ln(simd, total) - sum / total, total)
}

/// Writes the sums of the `block`×`block` blocks of a square of `side` pixels to `sums`.
#[inline(always)]
pub fn sum_blocks<S: Simd>(
    simd: S,
    pixels: &[Lanes<S>],
    side: usize,
    block: usize,
    sums: &mut [Lanes<S>],
) {
    sums.fill(all(simd, 0.0));
    for (rows, sums) in pixels.chunks_exact(side * block).zip(sums.chunks_exact_mut(side / block)) {
        for row in rows.chunks_exact(side) {
            for (run, sum) in row.chunks_exact(block).zip(&mut *sums) {
                for &pixel in run {
                    *sum += pixel;
                }
            }
        }
    }
}
