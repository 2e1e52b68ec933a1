//! Entropies of a window's 4×4 blocks.

use std::f32::consts::LOG2_E;

use fearless_simd::prelude::*;

use super::lanes::{Lanes, TINY, all, ln, shannon, standardize, when};
use crate::vector::{exp2, quad};

/// The first blocks of the nine 2×2 patterns, and a pattern's blocks from there.
const CORNERS: [usize; 9] = [0, 1, 2, 4, 5, 6, 8, 9, 10];
const SQUARE: [usize; 4] = [0, 1, 4, 5];
/// The normal distribution's upper tercile.
const TERCILE: f32 = 0.430_727_3;
const FUZZY_TOLERANCE: f32 = 0.5;

/// Gives permutation, dispersion, fuzzy, structural and second-order Rényi entropy to `out`, and
/// returns the blocks' deviation.
#[inline(always)]
pub fn entropies<S: Simd>(
    simd: S,
    mut blocks: [Lanes<S>; 16],
    out: &mut Vec<Lanes<S>>,
) -> Lanes<S> {
    let mut codes = [all(simd, 0.0); 9];
    for (code, corner) in codes.iter_mut().zip(CORNERS) {
        for (a, b) in [(0, 1), (0, 4), (0, 5), (1, 4), (1, 5), (4, 5)] {
            *code = *code * 2.0 + when(simd, blocks[corner + a].simd_gt(blocks[corner + b]), 1.0);
        }
    }
    out.push(pattern_entropy(simd, &codes));

    let (_, deviation) = standardize(simd, &mut blocks);
    let mut classes = blocks;
    for class in &mut classes {
        *class = when(simd, class.simd_ge(TERCILE), 1.0) + when(simd, class.simd_ge(-TERCILE), 1.0);
    }
    for (code, corner) in codes.iter_mut().zip(CORNERS) {
        *code = all(simd, 0.0);
        for place in SQUARE {
            *code = code.mul_add(3.0, classes[corner + place]);
        }
    }
    out.push(pattern_entropy(simd, &codes));
    out.push(fuzzy_entropy(simd, &blocks));

    // Of the blocks' distances from their mean. The floor makes a flat window uniform.
    let mut squares = all(simd, 0.0);
    for block in &mut blocks {
        *block = block.abs() + 1e-6;
        squares = block.mul_add(*block, squares);
    }
    let (first, total) = shannon(simd, &blocks);
    let second = ln(simd, total * total / squares);
    out.extend([first - second, second - 16f32.ln()]);
    deviation
}

#[inline(always)]
fn pattern_entropy<S: Simd>(simd: S, codes: &[Lanes<S>; 9]) -> Lanes<S> {
    // The entropy is the mean, over the patterns, of −ln(the share that equals this one).
    let mut counts = [all(simd, 1.0); 9];
    let mut product = all(simd, 9f32.powi(-9));
    for first in 0..9 {
        for second in first + 1..9 {
            let same = when(simd, codes[first].simd_eq(codes[second]), 1.0);
            counts[first] += same;
            counts[second] += same;
        }
        product *= counts[first];
    }
    ln(simd, product) * (-1.0 / 9.0)
}

/// With m = 1 and n = 2, of standardised blocks.
#[inline(always)]
fn fuzzy_entropy<S: Simd>(simd: S, blocks: &[Lanes<S>; 16]) -> Lanes<S> {
    const PAIRS: [[usize; 2]; 36] = {
        let (mut pairs, mut k) = ([[0; 2]; 36], 0);
        while k < 36 {
            // Each of the nine meets the next four, round a circle.
            pairs[k] = [CORNERS[k / 4], CORNERS[(k / 4 + k % 4 + 1) % 9]];
            k += 1;
        }
        pairs
    };
    let mut sums = [all(simd, TINY); 2];
    for pairs in PAIRS.as_chunks::<4>().0 {
        let near = quad!(|k| (blocks[pairs[k][0]] - blocks[pairs[k][1]]).abs());
        let mut far = near;
        for at in [1, 4, 5] {
            far =
                quad!(|k| far[k].max((blocks[pairs[k][0] + at] - blocks[pairs[k][1] + at]).abs()));
        }
        for (sum, gaps) in sums.iter_mut().zip([near, far]) {
            let exponents = quad!(|k| gaps[k] * gaps[k] * (-LOG2_E / FUZZY_TOLERANCE));
            let [a, b, c, d] = exp2::<S, f32>(simd, exponents).0;
            *sum += a + b + (c + d);
        }
    }
    ln(simd, sums[0] / sums[1])
}
