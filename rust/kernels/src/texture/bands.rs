//! Filtered bands in the middle of a window: their strengths, entropies and correlations.

use std::f32::consts::{E, TAU};

use fearless_simd::prelude::*;

use super::lanes::{Lanes, all, centre, hypot, ln, mean_product};

/// Brings the derivatives of each level of smoothing to a like strength on natural pictures.
const GAINS: [f32; 4] = [1.0, 2.0, 3.5, 7.0];
/// A scale has the bands of its own level and of the finer ones, up to this many levels.
const LEVELS: usize = 3;
/// Added to each variance, so that a band which hardly varies correlates with nothing.
const RIDGE: f32 = 1e-3;
/// The least contrast against the brightness that is told apart from none.
pub const LEAST_CONTRAST: f32 = 2e-3;

/// The samples of the brightness, then of four bands for each level, from the finest.
pub struct Bands<S: Simd> {
    scale: usize,
    /// The samples along each side of the middle, which is half as wide as the window.
    across: usize,
    samples: Vec<Lanes<S>>,
}

impl<S: Simd> Bands<S> {
    #[inline(always)]
    pub fn new(simd: S, scale: usize) -> Self {
        let across = (2 * scale).min(8);
        let bands = 1 + 4 * LEVELS.min(scale.ilog2() as usize + 1);
        Self { scale, across, samples: vec![all(simd, 0.0); bands * across * across] }
    }

    /// Takes the bands of standardised `pixels`, which it smooths in place.
    #[inline(always)]
    pub fn fill(&mut self, pixels: &mut [Lanes<S>]) {
        let Self { scale, across, .. } = *self;
        let (side, count, step) = (4 * scale, across * across, 2 * scale / across);
        let (brightness, bands) = self.samples.split_at_mut(count);
        for (row, samples) in brightness.chunks_exact_mut(across).enumerate() {
            for (column, sample) in samples.iter_mut().enumerate() {
                *sample = pixels[(scale + row * step) * side + scale + column * step];
            }
        }
        let levels = scale.ilog2() as usize + 1;
        for (level, &gain) in GAINS[..levels].iter().enumerate() {
            // Each smoothing moves what is left of the window towards its first pixel.
            let lost = (1 << level) - 1;
            if level > 0 {
                smooth::<S>(pixels, side, side - 2 * lost, 1 << (level - 1));
            }
            let Some(kept) = level.checked_sub(levels.saturating_sub(LEVELS)) else { continue };
            let corner = scale - lost - 1;
            for row in 0..across {
                for column in 0..across {
                    let around = &pixels[(corner + row * step) * side + corner + column * step..];
                    for (band, strength) in strengths::<S>(around, side, gain).iter().enumerate() {
                        // The floor keeps the root from magnifying what rounding leaves of a zero.
                        bands[(4 * kept + band) * count + row * across + column] =
                            (*strength + 1e-3).sqrt();
                    }
                }
            }
        }
    }

    /// `contrast` is the window's deviation against its brightness.
    #[inline(always)]
    pub fn describe(&mut self, simd: S, contrast: Lanes<S>, out: &mut Vec<Lanes<S>>) {
        let count = self.across * self.across;
        let mut gains = [all(simd, 0.0); 1 + 4 * LEVELS];
        for (index, band) in self.samples.chunks_exact_mut(count).enumerate() {
            let mean = centre(simd, band);
            let (strength, variance) = (mean * mean, mean_product(simd, band, band));
            gains[index] = (variance + RIDGE).sqrt().recip();
            out.push(ln(simd, (variance + RIDGE) * (TAU * E)) * 0.5);
            if index > 0 {
                out.push(ln(simd, strength / (strength + variance)));
                out.push(ln(simd, strength.mul_add(contrast, LEAST_CONTRAST)));
            }
        }
        for (first, band) in self.samples.chunks_exact(count).enumerate() {
            // The brightness meets every band, and a band those of its own level and of the next.
            let end = if first == 0 { gains.len() } else { first.next_multiple_of(4) + 5 };
            let others = self.samples.chunks_exact(count).zip(gains).take(end).skip(first + 1);
            for (other, gain) in others {
                out.push(mean_product(simd, band, other) * gains[first] * gain);
            }
        }
    }
}

/// The gradient, pit, peak and saddle of the 3×3 pixels that `around` starts with.
#[inline(always)]
fn strengths<S: Simd>(around: &[Lanes<S>], side: usize, gain: f32) -> [Lanes<S>; 4] {
    let (up, middle, down) = (&around[..3], &around[side..][..3], &around[2 * side..][..3]);
    let (sideways, upright) = (middle[0] + middle[2], up[1] + down[1]);
    let laplacian = (sideways + upright - middle[1] * 4.0) * (gain * gain);
    let twist = (up[0] + down[2] - (up[2] + down[0])) * 0.5;
    [
        hypot::<S>(middle[2] - middle[0], down[1] - up[1]) * gain,
        laplacian.max(0.0),
        (-laplacian).max(0.0),
        hypot::<S>(sideways - upright, twist) * (gain * gain),
    ]
}

/// Filters by 1, 2, 1 at `lag` along both axes, and leaves `kept` rows and columns.
#[inline(always)]
fn smooth<S: Simd>(pixels: &mut [Lanes<S>], side: usize, kept: usize, lag: usize) {
    for (rows, gap, gain) in [(kept + 2 * lag, lag, 1.0), (kept, lag * side, 1.0 / 16.0)] {
        for row in 0..rows {
            let line = &mut pixels[row * side..][..kept + 2 * gap];
            for at in 0..kept {
                line[at] = line[at + gap].mul_add(2.0, line[at] + line[at + 2 * gap]) * gain;
            }
        }
    }
}
