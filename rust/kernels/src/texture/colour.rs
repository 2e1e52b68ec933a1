//! The mean and the covariance of a window's red, green and blue.

use std::f32::consts::{E, TAU};

use fearless_simd::prelude::*;

use super::lanes::{Lanes, TINY, all, centre, hypot, ln, mean_product};

/// Against a brightness of 1: more than rounding leaves in a flat window.
const LEAST_VARIANCE: f32 = 1e-9;
/// Added to each channel's share of the variance, so that a grey window has finite entropies.
const RIDGE: f32 = 2e-4;

/// `samples` holds each channel in turn, as values from black. `boldness` is that of the blocks.
#[inline(always)]
pub fn describe<S: Simd>(
    simd: S,
    samples: &mut [Lanes<S>],
    boldness: Lanes<S>,
    out: &mut Vec<Lanes<S>>,
) {
    let (count, zero) = (samples.len() / 3, all(simd, 0.0));
    let mut brightness = all(simd, TINY);
    for sample in &*samples {
        brightness += sample.abs();
    }
    let gain = all(simd, count as f32) / brightness;
    for sample in &mut *samples {
        *sample *= gain;
    }
    let mut shares = [zero; 3];
    for (share, channel) in shares.iter_mut().zip(samples.chunks_exact_mut(count)) {
        *share = centre(simd, channel);
    }
    let (mut own, mut with_next) = ([zero; 3], [zero; 3]);
    for c in 0..3 {
        let (channel, next) = (&samples[c * count..][..count], &samples[(c + 1) % 3 * count..]);
        own[c] = mean_product(simd, channel, channel);
        with_next[c] = mean_product(simd, channel, next);
    }
    let total = own[0] + own[1] + own[2] + LEAST_VARIANCE;
    let strength = ln(simd, total + 1e-6) * 0.5 + 4.0;
    let calm = -boldness + 1.0;
    let calm = calm * calm * calm;
    let mut contrasts = [zero; 3];
    for c in 0..3 {
        let square = shares[c].mul_add(shares[c], own[c] + LEAST_VARIANCE);
        contrasts[c] = ln(simd, own[c] / square + 1e-5) * 0.5;
        (own[c], with_next[c]) = (own[c] / total + RIDGE, with_next[c] / total);
    }
    for c in 0..3 {
        let (next, last) = ((c + 1) % 3, (c + 2) % 3);
        // What is left of this channel and of the last, once the next is known.
        let slopes = [with_next[c] / own[next], with_next[next] / own[next]];
        let left = (own[c] - slopes[0] * with_next[c]).max(RIDGE);
        let other = (own[last] - slopes[1] * with_next[next]).max(RIDGE);
        let shared = with_next[last] - slopes[0] * with_next[next];
        let alone = (left - shared * shared / other).max(RIDGE);
        let tint = shares[c] - shares[next];
        out.extend([
            shares[c],
            (shares[c] - 1.0 / 3.0) * calm * calm,
            own[c].sqrt(),
            contrasts[c],
            ln(simd, alone * (TAU * E)) * 0.5,
            tint,
            tint * strength,
            contrasts[c] - contrasts[next],
            ln(simd, own[c] / left) * 0.5,
        ]);
    }
    let (x, y) = (shares[0] - (shares[1] + shares[2]) * 0.5, (shares[1] - shares[2]) * 0.866_025_4);
    let saturation = hypot::<S>(x, y);
    out.extend([saturation, x / (saturation + 0.01), y / (saturation + 0.01)]);
}
