//! The least and the greatest distance between two templates, without visiting all pairs.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::distance::{Lane, Templates, chebyshev};
use super::walk::{Columns, Source};
use crate::{Result, Run, vectorized};

/// The greatest distance is the widest range of any one tap.
pub(super) fn farthest<T: Lane>(templates: &Templates<T>, origins: &[u32]) -> u64 {
    let range = |&offset: &usize| {
        let pixels =
            origins.iter().map(|&origin| templates.pixels[origin as usize + offset].into());
        let (low, high) = pixels.fold((u64::MAX, 0), |(low, high), v| (low.min(v), high.max(v)));
        high - low
    };
    templates.offsets.iter().map(range).max().unwrap_or(0)
}

/// The least distance, among pixels of at most `top`.
///
/// With the templates sorted, only those whose first taps are closer than the best pair so far can
/// be better. Equal templates, which most images have, end the search at once.
pub(super) fn closest<T: Lane>(
    templates: &Templates<T>,
    origins: &[u32],
    top: u64,
    run: &Run,
) -> Result<u64> {
    let pixel = |origin: u32, offset: usize| templates.pixels[origin as usize + offset].into();
    let bits = top.max(1).ilog2() + 1;
    let leading = &templates.offsets[..templates.offsets.len().min((64 / bits) as usize)];
    let key = |origin| leading.iter().fold(0, |key, &offset| key << bits | pixel(origin, offset));
    let distance = |a, b| {
        templates.offsets.iter().map(|&offset| pixel(a, offset).abs_diff(pixel(b, offset))).max()
    };
    let mut sorted: Vec<(u64, u32)> = Vec::new();
    let mut best = u64::MAX;
    // A part of a large image is quicker to sort, and nearly always holds two equal templates.
    for part in [origins.len() / 64, origins.len()] {
        sorted = origins[..part].iter().map(|&origin| (key(origin), origin)).collect();
        run.sort(&mut sorted)?;
        best = sorted
            .windows(2)
            .filter_map(|pair| distance(pair[0].1, pair[1].1))
            .fold(best, u64::min);
        if best == 0 {
            return Ok(0);
        }
    }
    let (best, width) = (AtomicU64::new(best), Templates::<T>::WIDTH);
    run.map(sorted.len().div_ceil(width), |group| {
        let rest = &sorted[group * width..];
        let group = &rest[..rest.len().min(width)];
        let mut columns = Columns::new(templates);
        let columns = columns.gather(templates, group.iter().map(|&(_, origin)| origin));
        let last = pixel(group[group.len() - 1].1, 0);
        let (mut row, mut least) = (vec![T::default(); templates.planes()], best.load(Relaxed));
        let [mut distances, mut unused] = [0, 1].map(|_| vec![T::default(); width]);
        vectorized!(run, simd => {
            for (earlier, &(_, origin)) in rest.iter().enumerate().skip(1) {
                if least == 0 || pixel(origin, 0) >= last + least {
                    break;
                }
                templates.row(origin as usize, &mut row);
                chebyshev(simd, templates, (&row, columns), [&mut distances, &mut unused]);
                let valid = &distances[..earlier.min(group.len())];
                let nearest = valid.iter().copied().reduce(|a, b| if b < a { b } else { a });
                least = least.min(nearest.map_or(least, Into::into));
            }
        });
        best.fetch_min(least, Relaxed);
        Ok(())
    })?;
    Ok(best.into_inner())
}
