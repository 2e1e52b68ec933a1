//! The rings of eight blocks round each of a window's four inner blocks.

use std::f32::consts::FRAC_1_SQRT_2;

use fearless_simd::prelude::*;

use super::lanes::{Lanes, TINY, all, hypot, share_out, when};

/// The first blocks of the four 3×3 neighbourhoods, and from there the ring's, in order.
const CORNERS: [usize; 4] = [0, 1, 4, 5];
const RING: [usize; 8] = [0, 1, 2, 6, 10, 9, 8, 4];
const CENTRE: usize = 5;

pub const RING_KINDS: usize = 30;

/// The kind of each ring of eight bits. Turns and mirror images are of one kind, and kinds are
/// numbered in the order of their least members.
const KINDS: [u8; 256] = {
    let (mut kinds, mut count, mut ring) = ([0; 256], 0, 0);
    while ring < 256 {
        let (mut least, mut turn) = (ring, 0);
        while turn < 16 {
            let face = if turn < 8 { ring as u8 } else { (ring as u8).reverse_bits() };
            let turned = face.rotate_left(turn) as usize;
            least = if turned < least { turned } else { least };
            turn += 1;
        }
        kinds[ring] = if least == ring { count } else { kinds[least] };
        count += (least == ring) as u8;
        ring += 1;
    }
    kinds
};

/// Counts the kinds of ring round the four inner blocks, in the first `windows` lanes.
#[inline(always)]
pub fn count<S: Simd>(
    simd: S,
    blocks: &[Lanes<S>; 16],
    windows: usize,
    counts: &mut [u32; RING_KINDS],
) {
    for corner in CORNERS {
        let mut rings = all(simd, 0.0);
        for place in RING {
            rings = rings * 2.0
                + when(simd, blocks[corner + place].simd_ge(blocks[corner + CENTRE]), 1.0);
        }
        for &ring in &rings.as_slice()[..windows] {
            counts[usize::from(KINDS[usize::from(ring as u8)])] += 1;
        }
    }
}

/// From 0 for no contrast towards 1, and ½ where the deviation is 8% of the brightness.
#[inline(always)]
pub fn boldness<S: Simd>(deviation: Lanes<S>, brightness: Lanes<S>) -> Lanes<S> {
    deviation / (brightness.abs().mul_add(0.08, deviation) + TINY)
}

/// The forms of the neighbourhoods, each weighted by its boldness, and a histogram of their skew.
/// `base` was taken from every block.
#[inline(always)]
pub fn describe<S: Simd>(
    simd: S,
    blocks: &[Lanes<S>; 16],
    base: Lanes<S>,
    out: &mut Vec<Lanes<S>>,
) {
    let zero = all(simd, 0.0);
    let (mut forms, mut skews) = ([zero; 5], [zero; 5]);
    for corner in CORNERS {
        let (centre, mut ring, mut sum) = (blocks[corner + CENTRE], [zero; 8], zero);
        for (step, place) in ring.iter_mut().zip(RING) {
            *step = blocks[corner + place] - centre;
            sum += *step;
        }
        let mean = sum * (1.0 / 9.0);
        let (mut squares, mut cubes) = (mean * mean, -(mean * mean * mean));
        for step in ring {
            let gap = step - mean;
            (squares, cubes) = (gap.mul_add(gap, squares), (gap * gap).mul_add(gap, cubes));
        }
        let gain = (squares + 1e-12).sqrt().recip();
        // The ring's first and second circular harmonics, as shares of the whole variation.
        let [a, b, c, d, e, f, g, h] = ring;
        let (rising, falling) = ((b - f) * FRAC_1_SQRT_2, (d - h) * FRAC_1_SQRT_2);
        let half = gain * 0.5;
        let (x, y) = ((a - e + rising - falling) * half, (c - g + rising + falling) * half);
        let (u, v) = ((a + e - c - g) * half, (b + f - d - h) * half);
        let (edge, skew) = (hypot::<S>(x, y), cubes * gain * gain * gain);
        let spot = mean * gain * -(9.0f32 / 8.0).sqrt();
        let bend = ((x * x - y * y) * u + x * y * v * 2.0) / (edge + 1e-6);
        // Edge and line count from their usual strengths, or they would only repeat the weight.
        let own = [spot, edge - 0.7, hypot::<S>(u, v) - 0.4, bend, skew];
        let weight = boldness::<S>(squares.sqrt() * (1.0 / 3.0), base + centre + mean);
        for (form, own) in forms.iter_mut().zip(own) {
            *form = own.mul_add(weight, *form);
        }
        for (total, share) in skews.iter_mut().zip(share_out::<S, 5>(skew, -0.7, 0.35)) {
            *total += share;
        }
    }
    for total in forms.into_iter().chain(skews) {
        out.push(total * 0.25);
    }
}
