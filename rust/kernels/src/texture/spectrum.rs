//! A window's power spectrum, in rings of frequency.

use std::f32::consts::{PI, TAU};
use std::ops::Range;

use fearless_simd::prelude::*;

use super::lanes::{Lanes, all, hypot, ln, shannon};

/// The spectrum is taken of at most this many blocks a side.
pub const MAX_SIDE: usize = 16;
/// The edges of the rings, in cycles a window.
const EDGES: [f32; 6] = [0.5, 1.5, 2.5, 3.7, 5.5, 8.0];
/// The multiples of the direction whose mean over a ring is taken.
const HARMONICS: [f32; 3] = [2.0, 4.0, 6.0];
/// Added to each power, against a mean of about 1, so that a flat window has a white spectrum.
const FLOOR: f32 = 1e-6;

pub struct Spectrum<S: Simd> {
    side: usize,
    taper: Vec<f32>,
    /// The tapered cosine and sine, for each frequency below half the side and each place.
    waves: Vec<[f32; 2]>,
    /// The frequencies of a half plane, ring by ring: where in `powers`, and the harmonics.
    bins: Vec<(usize, [[f32; 2]; 3])>,
    rings: Vec<Range<usize>>,
    rows: Vec<[Lanes<S>; 2]>,
    /// By frequency across, then frequency down, then that one's sign.
    powers: Vec<Lanes<S>>,
    ring: Vec<Lanes<S>>,
}

impl<S: Simd> Spectrum<S> {
    #[inline(always)]
    pub fn new(simd: S, side: usize) -> Self {
        let (half, length, zero) = (side / 2, side as f32, all(simd, 0.0));
        let taper: Vec<_> = (0..side).map(|at| (PI * (at as f32 + 0.5) / length).sin()).collect();
        let wave = |k: usize| {
            let (sine, cosine) = (TAU * (k / side * (k % side) % side) as f32 / length).sin_cos();
            [cosine, sine].map(|value| value * taper[k % side] / length.sqrt())
        };
        let waves = (0..half * side).map(wave).collect();
        let (mut bins, mut rings) = (Vec::new(), Vec::new());
        for edges in EDGES.windows(2).filter(|edges| edges[1] <= half as f32) {
            let start = bins.len();
            for place in 0..2 * half * half {
                let (across, down) = ((place / side) as f32, (place % side / 2) as f32);
                let repeated = place % 2 == 1 && across * down == 0.0;
                if !repeated && (edges[0]..edges[1]).contains(&across.hypot(down)) {
                    let angle = (if place % 2 == 1 { -down } else { down }).atan2(across);
                    bins.push((place, HARMONICS.map(|k| [(k * angle).cos(), (k * angle).sin()])));
                }
            }
            rings.push(start..bins.len());
        }
        let (rows, powers) = (vec![[zero; 2]; half * side], vec![zero; half * side]);
        Self { side, taper, waves, bins, rings, rows, powers, ring: Vec::new() }
    }

    /// `pixels` lose their tapered mean, so that it leaks into no ring.
    #[inline(always)]
    fn transform(&mut self, simd: S, pixels: &mut [Lanes<S>]) {
        let (side, zero) = (self.side, all(simd, 0.0));
        let mut sum = zero;
        for (row, &weight) in pixels.chunks_exact(side).zip(&self.taper) {
            let mut line = zero;
            for (pixel, &weight) in row.iter().zip(&self.taper) {
                line = pixel.mul_add(weight, line);
            }
            sum = line.mul_add(weight, sum);
        }
        let mean = sum * self.taper.iter().sum::<f32>().powi(-2);
        for pixel in &mut *pixels {
            *pixel -= mean;
        }
        for (wave, sums) in self.waves.chunks_exact(side).zip(self.rows.chunks_exact_mut(side)) {
            // Four rows at once, whose sums do not wait for each other.
            for (rows, sums) in pixels.chunks_exact(4 * side).zip(sums.as_chunks_mut::<4>().0) {
                let mut four = [[zero; 2]; 4];
                for (at, &[cosine, sine]) in wave.iter().enumerate() {
                    for (k, [real, imaginary]) in four.iter_mut().enumerate() {
                        *real = rows[k * side + at].mul_add(cosine, *real);
                        *imaginary = rows[k * side + at].mul_add(sine, *imaginary);
                    }
                }
                *sums = four;
            }
        }
        for (sums, powers) in self.rows.chunks_exact(side).zip(self.powers.chunks_exact_mut(side)) {
            for (wave, pair) in self.waves.chunks_exact(side).zip(powers.as_chunks_mut::<2>().0) {
                let [mut a, mut b, mut c, mut d] = [zero; 4];
                for (&[real, imaginary], &[cosine, sine]) in sums.iter().zip(wave) {
                    (a, b) = (real.mul_add(cosine, a), imaginary.mul_add(sine, b));
                    (c, d) = (imaginary.mul_add(cosine, c), real.mul_add(sine, d));
                }
                pair[0] = (a - b) * (a - b) + (c + d) * (c + d) + FLOOR;
                pair[1] = (a + b) * (a + b) + (c - d) * (c - d) + FLOOR;
            }
        }
    }

    #[inline(always)]
    pub fn describe(&mut self, simd: S, pixels: &mut [Lanes<S>], out: &mut Vec<Lanes<S>>) {
        self.transform(simd, pixels);
        let zero = all(simd, 0.0);
        let mut directions = [[[zero; 2]; 3]; EDGES.len() - 1];
        for (ring, harmonics) in self.rings.iter().zip(&mut directions) {
            self.ring.clear();
            for &(place, phases) in &self.bins[ring.clone()] {
                self.ring.push(self.powers[place]);
                for ([real, imaginary], [cosine, sine]) in harmonics.iter_mut().zip(phases) {
                    *real = self.powers[place].mul_add(cosine, *real);
                    *imaginary = self.powers[place].mul_add(sine, *imaginary);
                }
            }
            let (entropy, total) = shannon(simd, &self.ring);
            out.extend([entropy, ln(simd, total * (self.side as f32).powi(-2) + 1e-5)]);
            for [real, imaginary] in &mut *harmonics {
                (*real, *imaginary) = (*real / total, *imaginary / total);
                out.push(hypot::<S>(*real, *imaginary));
            }
            out.extend([harmonics[0][0], harmonics[1][0]]);
        }
        let directions = &directions[..self.rings.len()];
        for (index, inner) in directions.iter().enumerate() {
            for outer in &directions[index + 1..] {
                for (a, b) in inner.iter().zip(outer).take(2) {
                    out.push(a[0].mul_add(b[0], a[1] * b[1]));
                }
            }
        }
    }
}
