//! Reading windows into lanes, and summing what each part of the description says of them.

use fearless_simd::prelude::*;

use super::bands::{Bands, LEAST_CONTRAST};
use super::lanes::{Lanes, TINY, all, hypot, ln, share_out, standardize, sum_blocks};
use super::rings::{self, RING_KINDS};
use super::spectrum::{MAX_SIDE, Spectrum};
use super::{blocks, colour};
use crate::levelling::Levelling;
use crate::{Pixels, with_pixels};

/// The levels that windows are read from.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub luma: &'a [f64],
    /// Red, green and blue in turn, if colour is described. As levels they would fill memory.
    pub channels: Option<Pixels<'a>>,
    pub levelling: Levelling,
    /// From one row of a window to the next, and from one column to the next.
    pub strides: [usize; 2],
}

/// The sum of each column over the windows that start at `places`.
#[inline(always)]
pub fn sum<S: Simd>(simd: S, source: Source, scale: usize, places: &[usize]) -> Vec<f64> {
    let (side, zero) = (4 * scale, all(simd, 0.0));
    let (levelling, black) = (source.levelling, source.levelling.black());
    let (coarse_side, colour_side) = (side.min(MAX_SIDE), side.min(8));
    let (mut bands, mut spectrum) = (Bands::new(simd, scale), Spectrum::new(simd, coarse_side));
    let mut pixels = vec![zero; side * side];
    let mut coarse = vec![zero; coarse_side * coarse_side];
    let mut colours = vec![zero; 3 * colour_side * colour_side];
    let mut staged = vec![0.0; Lanes::<S>::LEN * pixels.len().max(colours.len())];
    let (mut values, mut totals, mut kinds) = (Vec::new(), Vec::new(), [0; RING_KINDS]);
    for places in places.chunks(Lanes::<S>::LEN) {
        values.clear();
        // Differences from the first pixel keep ties and small steps, whatever the offset.
        let (mut first, mut used) = (zero, zero);
        for (lane, (&place, square)) in
            places.iter().zip(staged.chunks_mut(side * side)).enumerate()
        {
            let level = source.luma[place];
            (first[lane], used[lane]) = ((level - black) as f32, 1.0);
            read(&source.luma[place..], source.strides, side, square, |own| own - level);
        }
        let gain = transpose(simd, &staged, used, &mut pixels);
        let mut blocks = [zero; 16];
        sum_blocks(simd, &pixels, side, scale, &mut blocks);
        // In a flat window the gain has no bound.
        let (base, area) = ((first * gain).max(-1e15).min(1e15), (scale * scale) as f32);
        rings::count(simd, &blocks, places.len(), &mut kinds);
        rings::describe(simd, &blocks, base * area, &mut values);
        let spread = blocks::entropies(simd, blocks, &mut values);

        let (mean, deviation) = standardize(simd, &mut pixels);
        let brightness = base + mean;
        let contrast = deviation / (hypot::<S>(brightness, deviation) + TINY);
        moments(simd, &pixels, contrast, &mut values);
        sum_blocks(simd, &pixels, side, side / coarse_side, &mut coarse);
        spectrum.describe(simd, &mut coarse, &mut values);
        bands.fill(&mut pixels);
        bands.describe(simd, contrast, &mut values);

        if let Some(channels) = source.channels {
            let strides = source.strides.map(|stride| stride * (side / colour_side));
            with_pixels!(channels, channels => {
                for (&place, own) in places.iter().zip(staged.chunks_mut(colours.len())) {
                    let squares = own.chunks_mut(colour_side * colour_side);
                    for (channel, square) in channels.chunks(source.luma.len()).zip(squares) {
                        let lightness = |value| levelling.level(value) - black;
                        read(&channel[place..], strides, colour_side, square, lightness);
                    }
                }
            });
            transpose(simd, &staged, used, &mut colours);
            let boldness = rings::boldness::<S>(spread, brightness * area);
            colour::describe(simd, &mut colours, boldness, &mut values);
        }
        totals.resize(values.len(), zero);
        for (total, value) in totals.iter_mut().zip(&values) {
            *total = value.mul_add(used, *total);
        }
    }
    let of_lanes = |total: &Lanes<S>| total.as_slice().iter().map(|&lane| f64::from(lane)).sum();
    kinds.iter().map(|&count| f64::from(count) / 4.0).chain(totals.iter().map(of_lanes)).collect()
}

/// Converts the square that `values` starts with.
#[inline(always)]
fn read<T: Copy>(
    values: &[T],
    [down, across]: [usize; 2],
    side: usize,
    square: &mut [f32],
    convert: impl Fn(T) -> f64,
) {
    for (row, line) in square.chunks_exact_mut(side).enumerate() {
        let values = &values[row * down..][..(side - 1) * across + 1];
        if across == 1 {
            for (four, values) in line.as_chunks_mut().0.iter_mut().zip(values.as_chunks::<4>().0) {
                *four = values.map(|value| convert(value) as f32);
            }
        } else {
            for (pixel, values) in line.iter_mut().zip(values.chunks(across)) {
                *pixel = convert(values[0]) as f32;
            }
        }
    }
}

/// Deals the windows that follow each other in `staged` to the lanes of `values`. Each is brought
/// to about 1 by a power of two, which rounds nothing, or to 0 if not `used`. Returns that gain.
#[inline(always)]
fn transpose<S: Simd>(
    simd: S,
    staged: &[f32],
    used: Lanes<S>,
    values: &mut [Lanes<S>],
) -> Lanes<S> {
    let (lanes, length) = (Lanes::<S>::LEN, values.len());
    let mut largest = all(simd, f32::MIN_POSITIVE);
    for (block, values) in values.chunks_exact_mut(lanes).enumerate() {
        let mut rows = [used; 16];
        for (lane, row) in rows[..lanes].iter_mut().enumerate() {
            *row = Lanes::<S>::from_slice(simd, &staged[lane * length + block * lanes..][..lanes]);
        }
        for _ in 0..lanes.ilog2() {
            let before = rows;
            for k in 0..lanes / 2 {
                (rows[2 * k], rows[2 * k + 1]) = before[k].interleave(before[k + lanes / 2]);
            }
        }
        for (value, row) in values.iter_mut().zip(rows) {
            (*value, largest) = (row, largest.max(row.abs()));
        }
    }
    let exponent = all(simd, f32::INFINITY).to_bits();
    let gain = used / Lanes::<S>::from_bits(largest.to_bits() & exponent);
    for value in values {
        *value *= gain;
    }
    gain
}

/// The contrast and its histogram, and the skew and kurtosis of standardised `pixels`.
#[inline(always)]
fn moments<S: Simd>(simd: S, pixels: &[Lanes<S>], contrast: Lanes<S>, out: &mut Vec<Lanes<S>>) {
    let logarithm = ln(simd, contrast + LEAST_CONTRAST);
    out.push(logarithm);
    out.extend(share_out::<S, 6>(logarithm, -5.5, 1.0));
    let (mut cubes, mut fourths) = (all(simd, 0.0), all(simd, 0.0));
    for &pixel in pixels {
        let square = pixel * pixel;
        (cubes, fourths) = (square.mul_add(pixel, cubes), square.mul_add(square, fourths));
    }
    let share = (pixels.len() as f32).recip();
    out.extend([cubes * share, ln(simd, (fourths * share).max(1.0))]);
}
