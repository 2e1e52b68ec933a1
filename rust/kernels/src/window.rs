//! The shape of a template, and where it fits in a picture.

use crate::error::require;
use crate::picture::retain_inside;
use crate::{Picture, Result};

/// A grid of `rows`×`columns` pixels, called taps, that lie `delay` pixels apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    rows: usize,
    columns: usize,
    delay: usize,
}

impl Window {
    pub fn new(rows: usize, columns: usize, delay: usize) -> Result<Self> {
        let side = 1..=128;
        require(side.contains(&rows) && side.contains(&columns), "a side must be 1 to 128")?;
        require((1..=1 << 16).contains(&delay), "the delay must be 1 to 65536")?;
        Ok(Self { rows, columns, delay })
    }

    /// A single pixel.
    pub(crate) const PIXEL: Self = Self { rows: 1, columns: 1, delay: 1 };

    /// The window with one more row and one more column.
    pub(crate) fn grown(self) -> Self {
        Self { rows: self.rows + 1, columns: self.columns + 1, ..self }
    }

    pub(crate) fn taps(self) -> usize {
        self.rows * self.columns
    }

    /// The height and width that the window covers.
    pub(crate) fn span(self) -> [usize; 2] {
        [self.rows, self.columns].map(|side| (side - 1) * self.delay + 1)
    }

    /// The taps' distances from the first, row by row, in a picture of this `width`.
    pub(crate) fn offsets(self, width: usize) -> Vec<usize> {
        let offset = |tap| (tap / self.columns * width + tap % self.columns) * self.delay;
        (0..self.taps()).map(offset).collect()
    }

    /// The offsets of the grown window, with those of this one first.
    pub(crate) fn grown_offsets(self, width: usize) -> Vec<usize> {
        let mut offsets = self.offsets(width);
        let right = (0..self.rows).map(|row| row * width + self.columns);
        let bottom = (0..=self.columns).map(|column| self.rows * width + column);
        offsets.extend(right.chain(bottom).map(|offset| offset * self.delay));
        offsets
    }

    /// The taps along a row and down a column, each as a count and a stride.
    pub(crate) fn filters(self, width: usize) -> [(usize, usize); 2] {
        [(self.columns, self.delay), (self.rows, self.delay * width)]
    }

    /// How many rows and columns of windows fit in a picture of this `shape`, whatever its mask.
    pub(crate) fn grid(self, shape: [usize; 2]) -> [usize; 2] {
        let span = self.span();
        [0, 1].map(|axis| (shape[axis] + 1).saturating_sub(span[axis]))
    }

    /// For each pixel, whether the window that starts there has all its taps inside the mask.
    /// `None` if there is no mask.
    pub(crate) fn inside(self, picture: &Picture) -> Option<Vec<bool>> {
        let erode = |flags: &[bool], taps: usize, stride: usize| {
            let mut eroded = flags.to_vec();
            for tap in 1..taps {
                let shifted = flags.get(tap * stride..).unwrap_or_default();
                eroded.iter_mut().zip(shifted).for_each(|(flag, other)| *flag &= other);
            }
            eroded
        };
        let across = erode(picture.inside.as_ref()?, self.columns, self.delay);
        let mut inside = erode(&across, self.rows, self.delay * picture.width);
        let [rows, columns] = self.grid(picture.shape());
        for (row, flags) in inside.chunks_mut(picture.width).enumerate() {
            flags[if row < rows { columns } else { 0 }..].fill(false);
        }
        Some(inside)
    }

    /// How many windows lie in `picture`.
    pub(crate) fn count(self, picture: &Picture) -> usize {
        match self.inside(picture) {
            Some(inside) => inside.iter().filter(|&&inside| inside).count(),
            None => self.grid(picture.shape()).iter().product(),
        }
    }

    /// The place of each window's first tap, counted from `start`.
    pub(crate) fn origins(self, picture: &Picture, start: u32) -> Vec<u32> {
        let [rows, columns] = self.grid(picture.shape());
        let Some(inside) = self.inside(picture) else {
            let mut origins = Vec::with_capacity(rows * columns);
            for first in (0..rows).map(|row| start + (row * picture.width) as u32) {
                origins.extend(first..first + columns as u32);
            }
            return origins;
        };
        let mut origins: Vec<u32> = (start..start + inside.len() as u32).collect();
        let kept = retain_inside(&mut origins, &inside);
        origins.truncate(kept);
        origins
    }
}
