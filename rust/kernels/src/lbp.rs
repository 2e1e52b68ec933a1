//! Rotation-invariant uniform local binary patterns.

use crate::error::require;
use crate::{Result, Run, vectorized};

/// A ring of neighbours, as (down, across) from its centre, in order round it.
pub struct Ring {
    offsets: Vec<(f64, f64)>,
    reach: usize,
}

impl Ring {
    /// No neighbour may lie more than `reach` rows or columns from the centre.
    pub fn new(offsets: Vec<(f64, f64)>, reach: usize) -> Result<Self> {
        require((2..=64).contains(&offsets.len()), "a ring has 2 to 64 neighbours")?;
        let near = |offset: f64| offset.abs() <= reach as f64;
        require(offsets.iter().all(|&(y, x)| near(y) && near(x)), "a neighbour is out of reach")?;
        Ok(Self { offsets, reach })
    }

    /// Kind `k` has one arc of `k` neighbours at least as bright as the centre; the last is the rest.
    pub fn kinds(&self) -> usize {
        self.offsets.len() + 2
    }

    /// Counts each kind. `counted` covers the image less a margin of `reach`, and is not empty.
    pub fn count(&self, image: &[f64], width: usize, counted: &[bool], run: &Run) -> Vec<u64> {
        let (points, inner) = (self.offsets.len(), width - 2 * self.reach);
        let columns: Vec<f64> = (self.reach..width - self.reach).map(|x| x as f64).collect();
        let (mut counts, mut codes) = (vec![0; self.kinds()], vec![0u64; inner]);
        for (row, counted) in (self.reach..).zip(counted.chunks_exact(inner)) {
            if !counted.contains(&true) {
                continue;
            }
            vectorized!(run, {
                codes.fill(0);
                for &offset in &self.offsets {
                    self.compare(&mut codes, image, width, row, &columns, offset);
                }
                for (&code, &counted) in codes.iter().zip(counted) {
                    let changes = ((code ^ (code >> 1)) << (65 - points)).count_ones();
                    let kind = if changes <= 2 { code.count_ones() as usize } else { points + 1 };
                    counts[kind] += u64::from(counted);
                }
            });
        }
        counts
    }

    /// Appends one neighbour's bit to each code of a row.
    #[inline(always)]
    fn compare(
        &self,
        codes: &mut [u64],
        image: &[f64],
        width: usize,
        row: usize,
        columns: &[f64],
        (down, across): (f64, f64),
    ) {
        let length = codes.len();
        let line = |y: f64, x: f64| {
            &image[(row as f64 + y) as usize * width + (self.reach as f64 + x) as usize..][..length]
        };
        let (top, bottom, left, right) = (down.floor(), down.ceil(), across.floor(), across.ceil());
        let (centre, columns) = (line(0.0, 0.0), &columns[..length]);
        let (a, b) = (line(top, left), line(top, right));
        let (c, d) = (line(bottom, left), line(bottom, right));
        if top == bottom && left == right {
            for i in 0..length {
                codes[i] = (codes[i] << 1) | u64::from(a[i] >= centre[i]);
            }
            return;
        }
        // Rounding settles ties, so the weights come from absolute places, as scikit-image's do.
        let y = (row as f64 + down) - (row as f64 + top);
        for i in 0..length {
            let x = (columns[i] + across) - (columns[i] + left);
            let (above, below) = ((1.0 - x) * a[i] + x * b[i], (1.0 - x) * c[i] + x * d[i]);
            codes[i] = (codes[i] << 1) | u64::from((1.0 - y) * above + y * below >= centre[i]);
        }
    }
}
