//! The least and the greatest distance between two templates, without visiting all pairs.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::distance::{Templates, chebyshev};
use super::lane::Lane;
use super::walk::Columns;
use crate::picture::retain_inside;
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

/// The least distance.
pub(super) fn closest<T: Lane>(
    templates: &Templates<T>,
    origins: &[u32],
    run: &Run,
) -> Result<u64> {
    let search = Search { templates, best: AtomicU64::new(u64::MAX / 2), run };
    // A part of a large image nearly always holds two equal templates, which end the search.
    for part in [origins.len() / 64, origins.len()] {
        search.among(&origins[..part], &[], 0)?;
    }
    Ok(search.best.into_inner())
}

/// Halves the templates on one tap after another. A pair across a cut can be the closest only if
/// it is nearer on that tap than the best pair so far.
struct Search<'a, T> {
    templates: &'a Templates<T>,
    best: AtomicU64,
    run: &'a Run,
}

impl<T: Lane> Search<'_, T> {
    /// Searches the pairs within `own`, and those of `own` with `others`.
    fn among(&self, own: &[u32], others: &[u32], depth: usize) -> Result<()> {
        if own.is_empty() || self.best.load(Relaxed) == 0 {
            return Ok(());
        }
        if own.len() <= Templates::<T>::WIDTH {
            self.compare(own, others);
            return self.run.check();
        }
        let Templates { pixels, offsets, .. } = self.templates;
        // Backwards, since the last tap lies farthest from the first, and so is least like it.
        let offset = offsets[(offsets.len() - depth % offsets.len()) % offsets.len()];
        let pixel = |origin: u32| pixels[origin as usize + offset].into();
        let mut keys: Vec<u64> = own.iter().map(|&at| pixel(at) << 32 | u64::from(at)).collect();
        let cut = *keys.select_nth_unstable(own.len() / 2).1 >> 32;
        let parted: Vec<u32> = keys.into_iter().map(|key| key as u32).collect();
        let (lower, upper) = parted.split_at(own.len() / 2);
        let halves = self.run.map(2, |half| {
            let best = self.best.load(Relaxed);
            let (own, mut near, range) = match half {
                0 => (lower, others.to_vec(), 0..cut + best),
                _ => (upper, [others, lower].concat(), (cut + 1).saturating_sub(best)..u64::MAX),
            };
            let passes: Vec<bool> = near.iter().map(|&at| range.contains(&pixel(at))).collect();
            let kept = retain_inside(&mut near, &passes);
            self.among(own, &near[..kept], depth + 1)
        });
        halves.map(drop)
    }

    fn compare(&self, own: &[u32], others: &[u32]) {
        let (templates, width) = (self.templates, Templates::<T>::WIDTH);
        let mut columns = Columns::new(templates);
        let columns = columns.gather(templates, own);
        let (mut row, mut least) =
            (vec![T::default(); templates.planes()], self.best.load(Relaxed));
        let [mut distances, mut unused] = [0, 1].map(|_| vec![T::default(); width]);
        vectorized!(self.run, simd => {
            for (earlier, &origin) in own.iter().chain(others).enumerate().skip(1) {
                templates.copy(origin as usize, &mut row);
                chebyshev(simd, templates, (&row, columns), [&mut distances, &mut unused]);
                let valid = &distances[..earlier.min(own.len())];
                let nearest = valid.iter().copied().reduce(|a, b| if b < a { b } else { a });
                least = least.min(nearest.map_or(least, Into::into));
            }
        });
        self.best.fetch_min(least, Relaxed);
    }
}
