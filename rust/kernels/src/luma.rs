//! Luma from interleaved red, green and blue.

use crate::run::CHUNK;
use crate::{Result, Run, vectorized};

/// BT.601 in thousandths, so that the luma of whole numbers is exact before the one division.
pub fn luma<T: Copy + Into<f64> + Sync>(samples: &[T], out: &mut [f64], run: &Run) -> Result<()> {
    let pixels = samples.as_chunks::<3>().0;
    run.fill(out, CHUNK, |start, out| {
        vectorized!(run, {
            for (luma, &[r, g, b]) in out.iter_mut().zip(&pixels[start..]) {
                *luma = (r.into() * 299.0 + g.into() * 587.0 + b.into() * 114.0) / 1000.0;
            }
        })
    })
}
