//! Haralick's properties of the symmetric grey-level co-occurrence matrix.

use std::f64::consts::FRAC_PI_4;

use crate::error::require;
use crate::vector::bounds;
use crate::{Error, Result, Run, vectorized};

/// Contrast, dissimilarity, homogeneity, energy, correlation and entropy.
pub type Properties = [f64; 6];

/// The properties at 0°, 45°, 90° and 135°, pooled over slices of `height` × `width`.
///
/// `levels` are whole numbers from zero. They are spread over `greys` tones, and a pair counts if
/// both its pixels are `inside`.
pub fn properties(
    levels: &[f64],
    inside: Option<&[bool]>,
    [height, width]: [usize; 2],
    distance: usize,
    greys: u8,
    run: &Run,
) -> Result<Vec<Properties>> {
    require(greys >= 2 && !levels.is_empty(), "a matrix needs pixels and two grey levels")?;
    let (count, top) = (f64::from(greys), vectorized!(run, bounds(levels)).1.max(1.0));
    let tone = |level: &f64| (level * count / top).min(count - 1.0) as u8;
    let mut tones: Vec<u8> = vectorized!(run, levels.iter().map(tone).collect());
    // Pixels outside take a tone of their own, whose row and column are never read.
    for (tone, &inside) in tones.iter_mut().zip(inside.unwrap_or_default()) {
        *tone = if inside { *tone } else { greys };
    }
    let side = usize::from(greys) + 1;
    run.map(4, |direction| {
        let (sine, cosine) = (direction as f64 * FRAC_PI_4).sin_cos();
        let [down, right, left] =
            [sine, cosine, -cosine].map(|x| (x * distance as f64).round() as usize);
        let mut counts = vec![0u32; side * side];
        for slice in tones.chunks_exact(height * width) {
            run.check()?;
            for (first, second) in slice.chunks(width).zip(slice.chunks(width).skip(down)) {
                for (&a, &b) in first[left.min(width)..].iter().zip(&second[right.min(width)..]) {
                    counts[usize::from(a) * side + usize::from(b)] += 1;
                }
            }
        }
        of_counts(&counts, side).ok_or_else(|| {
            Error::Shape(format!(
                "in some direction no two pixels at distance {distance} are inside"
            ))
        })
    })
}

/// `None` if there is no pair.
fn of_counts(counts: &[u32], side: usize) -> Option<Properties> {
    // The upper triangle, each cell with its pairs in both orders.
    let cells: Vec<[f64; 3]> = (0..side - 1)
        .flat_map(|i| (i..side - 1).map(move |j| (i, j)))
        .map(|(i, j)| (i, j, counts[i * side + j] + if i == j { 0 } else { counts[j * side + i] }))
        .filter(|&(.., pairs)| pairs > 0)
        .map(|(i, j, pairs)| [i as f64, j as f64, pairs.into()])
        .collect();
    let total: f64 = cells.iter().map(|[.., pairs]| pairs).sum();
    let mean_of = |term: &dyn Fn(f64, f64, f64) -> f64| {
        let share = |i, j, pairs: f64| pairs / total * if i == j { 1.0 } else { 0.5 };
        cells.iter().map(|&[i, j, pairs]| pairs * term(i, j, share(i, j, pairs))).sum::<f64>()
            / total
    };
    let middle = mean_of(&|i, j, _| (i + j) / 2.0);
    let variance = mean_of(&|i, j, _| ((i - middle).powi(2) + (j - middle).powi(2)) / 2.0);
    let covariance = mean_of(&|i, j, _| (i - middle) * (j - middle));
    (total > 0.0).then(|| {
        [
            mean_of(&|i, j, _| (i - j).powi(2)),
            mean_of(&|i, j, _| (i - j).abs()),
            mean_of(&|i, j, _| (1.0 + (i - j).powi(2)).recip()),
            mean_of(&|_, _, share| share).sqrt(),
            if variance > 0.0 { covariance / variance } else { 1.0 },
            0.0 - mean_of(&|_, _, share| share.ln()),
        ]
    })
}
