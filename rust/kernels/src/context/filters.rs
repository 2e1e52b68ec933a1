//! Shrinking, blurring and filling stacks of maps, which lie one after another.

use super::Sides;
use crate::{Run, vectorized};

/// The means of square blocks. Those at the far edges may be partial.
pub fn shrink(maps: &[f32], [height, width]: Sides, factor: usize, run: &Run) -> Vec<f32> {
    let mut means = Vec::with_capacity(maps.len() / factor / factor + height + width);
    let mut sums = vec![0.0; width / factor];
    for band in maps.chunks(height * width).flat_map(|map| map.chunks(factor * width)) {
        let whole = if band.len() == factor * width { sums.len() } else { 0 };
        let sums = &mut sums[..whole];
        // With these common factors known, the compiler sums many blocks at once.
        vectorized!(run, {
            match factor {
                2 => sum_blocks(band, width, 2, sums),
                4 => sum_blocks(band, width, 4, sums),
                _ => sum_blocks(band, width, factor, sums),
            }
            let share = ((factor * factor) as f64).recip();
            means.extend(sums.iter().map(|sum| (sum * share) as f32));
        });
        for left in (whole * factor..width).step_by(factor) {
            let columns = left..width.min(left + factor);
            let share = ((band.len() / width * columns.len()) as f64).recip();
            let block = band.chunks(width).flat_map(|row| &row[columns.clone()]);
            means.push((block.map(|&value| f64::from(value)).sum::<f64>() * share) as f32);
        }
    }
    means
}

/// Sums squares of up to two by two in single precision, and those in double.
#[inline(always)]
fn sum_blocks(band: &[f32], width: usize, factor: usize, sums: &mut [f64]) {
    sums.fill(0.0);
    for rows in band.chunks(2 * width) {
        let (upper, lower) = rows.split_at(width);
        if lower.is_empty() {
            for (sum, block) in sums.iter_mut().zip(upper.chunks_exact(factor)) {
                block.chunks(2).for_each(|pair| *sum += f64::from(pair.iter().sum::<f32>()));
            }
        }
        let blocks = upper.chunks_exact(factor).zip(lower.chunks_exact(factor));
        for (sum, (upper, lower)) in sums.iter_mut().zip(blocks) {
            for k in 0..factor / 2 {
                *sum +=
                    f64::from(upper[2 * k] + upper[2 * k + 1] + lower[2 * k] + lower[2 * k + 1]);
            }
            if factor % 2 == 1 {
                *sum += f64::from(upper[factor - 1] + lower[factor - 1]);
            }
        }
    }
}

/// Smooths down and then across. `weights` is a symmetric kernel from its middle on, and beyond
/// the edges the nearest value stands.
pub fn blur(maps: &[f32], [height, width]: Sides, weights: &[f64], run: &Run) -> Vec<f32> {
    let reach = weights.len() - 1;
    let (mut smooth, mut sums) = (vec![0.0; maps.len()], vec![0.0; width]);
    let mut line = vec![0.0; width + 2 * reach];
    vectorized!(run, {
        for (map, out) in maps.chunks(height * width).zip(smooth.chunks_mut(height * width)) {
            for (y, out) in out.chunks_mut(width).enumerate() {
                let row = |y: usize| &map[y.min(height - 1) * width..][..width];
                let (before, rest) = line.split_at_mut(reach);
                let (inner, after) = rest.split_at_mut(width);
                weigh(weights, &mut sums, inner, |k| [row(y.saturating_sub(k)), row(y + k)]);
                before.fill(inner[0]);
                after.fill(inner[width - 1]);
                weigh(weights, &mut sums, out, |k| [&line[reach - k..], &line[reach + k..]]);
            }
        }
    });
    smooth
}

/// `at(k)` gives the two lines that lie k steps from the middle one.
#[inline(always)]
fn weigh<'a>(
    weights: &[f64],
    sums: &mut [f64],
    out: &mut [f32],
    at: impl Fn(usize) -> [&'a [f32]; 2],
) {
    sums.iter_mut().zip(at(0)[0]).for_each(|(sum, &own)| *sum = f64::from(own) * weights[0]);
    for (k, weight) in weights.iter().enumerate().skip(1).rev() {
        let [before, after] = at(k);
        for ((sum, &before), &after) in sums.iter_mut().zip(before).zip(after) {
            *sum += (f64::from(before) + f64::from(after)) * weight;
        }
    }
    out.iter_mut().zip(sums).for_each(|(out, sum)| *out = *sum as f32);
}

/// `sums` over `weight`, taken from ever coarser maps where the weight is small.
pub fn filled(sums: &[f32], weight: &[f32], sides: Sides, run: &Run) -> Vec<f32> {
    let mut means = sums.to_vec();
    for map in means.chunks_mut(weight.len()) {
        map.iter_mut().zip(weight).for_each(|(sum, weight)| *sum /= weight.max(1e-12));
    }
    if weight.len() == 1 || weight.iter().all(|&weight| weight >= 0.5) {
        return means;
    }
    let half = sides.map(|side| side.div_ceil(2));
    let coarse = filled(&shrink(sums, sides, 2, run), &shrink(weight, sides, 2, run), half, run);
    let [down, across] = [0, 1].map(|axis| between(half[axis], sides[axis]));
    let mix = |[a, b]: [f64; 2], first: f32, second: f32| {
        (f64::from(first) * a + f64::from(second) * b) as f32
    };
    for (map, coarse) in means.chunks_mut(weight.len()).zip(coarse.chunks(half[0] * half[1])) {
        let mut wide = Vec::with_capacity(half[0] * sides[1]);
        for row in coarse.chunks(half[1]) {
            wide.extend(across.iter().map(|&([i, j], shares)| mix(shares, row[i], row[j])));
        }
        let rows = map.chunks_mut(sides[1]).zip(weight.chunks(sides[1]));
        for ((row, weights), &(places, shares)) in rows.zip(&down) {
            let [first, second] = places.map(|place| &wide[place * sides[1]..]);
            for (((own, weight), &a), &b) in row.iter_mut().zip(weights).zip(first).zip(second) {
                let trust = (2.0 * weight).min(1.0);
                *own = trust * *own + (1.0 - trust) * mix(shares, a, b);
            }
        }
    }
    means
}

/// For each of `fine` cells along a line, the two nearest of `coarse` ones, and their shares.
fn between(coarse: usize, fine: usize) -> Vec<([usize; 2], [f64; 2])> {
    let near = |cell: usize| {
        let centre = (cell as f64 + 0.5) * (coarse as f64 / fine as f64);
        let first = (centre - 0.5) as usize;
        let weights = [first, first + 1].map(|place| {
            let distance = (place as f64 - centre + 0.5).abs();
            if place < coarse { (1.0 - distance).max(0.0) } else { 0.0 }
        });
        ([first, (first + 1).min(coarse - 1)], weights.map(|own| own / (weights[0] + weights[1])))
    };
    (0..fine).map(near).collect()
}
