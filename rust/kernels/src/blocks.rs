//! Coarse-graining. Sums of blocks, not their means, keep levels whole.

use std::ops::Range;

use crate::picture::{Shape, clear_outside};
use crate::run::CHUNK;
use crate::{Picture, Result, Run, vectorized};

/// Blocks of `scale` pixels a side, at `shifts` places along each axis.
#[derive(Clone, Copy, Debug)]
pub struct Blocks {
    pub scale: usize,
    pub shifts: usize,
}

impl Blocks {
    /// Where the first block starts along `axis`.
    fn start(self, picture: &Picture, axis: usize) -> usize {
        picture.corner[axis].next_multiple_of(self.scale) - picture.corner[axis]
    }

    /// The shape of the coarse pictures: what fits at every shift.
    pub fn shape(self, picture: &Picture) -> Shape {
        let mut shape = picture.shape;
        for axis in picture.axes() {
            let skipped = self.start(picture, axis) + self.shifts - 1;
            shape[axis] = shape[axis].saturating_sub(skipped) / self.scale;
        }
        shape
    }

    /// The coarse pictures of the first `shifts` along each axis; none if no block fits.
    pub fn sum(self, picture: &Picture, shifts: usize, run: &Run) -> Result<Vec<Picture>> {
        if self.shape(picture).contains(&0) {
            return Ok(Vec::new());
        }
        self.sum_from(picture, picture.axes().start, self.shape(picture), shifts, run)
    }

    fn sum_from(
        self,
        picture: &Picture,
        axis: usize,
        shape: Shape,
        shifts: usize,
        run: &Run,
    ) -> Result<Vec<Picture>> {
        let parts = run.map(shifts, |shift| {
            let first = self.start(picture, axis) + shift;
            let summed = picture.sum_along(axis, self.scale, first, shape[axis], run)?;
            if axis == 3 {
                Ok(vec![summed])
            } else {
                self.sum_from(&summed, axis + 1, shape, shifts, run)
            }
        })?;
        Ok(parts.into_iter().flatten().collect())
    }
}

impl Picture {
    /// The axes along which windows grow and blocks extend.
    pub(crate) fn axes(&self) -> Range<usize> {
        1 + usize::from(self.planar)..4
    }

    /// `count` sums of `scale` pixels at a time along `axis`, from `first` on.
    fn sum_along(
        &self,
        axis: usize,
        scale: usize,
        first: usize,
        count: usize,
        run: &Run,
    ) -> Result<Self> {
        let mut shape = self.shape;
        shape[axis] = count;
        // A line of the result is a row of sums, or along a slower axis the sum of `scale` lines.
        let width: usize = if axis == 3 { count } else { shape[axis + 1..].iter().product() };
        let source = |line: usize| {
            let start = match axis {
                3 => line * self.shape[3] + first,
                _ => (line / count * self.shape[axis] + first + line % count * scale) * width,
            };
            start..start + scale * width
        };
        let mut levels = vec![0.0; shape.iter().product()];
        run.fill(&mut levels, (CHUNK / (width * scale)).max(1) * width, |start, band| {
            vectorized!(run, {
                for (line, sums) in (start / width..).zip(band.chunks_mut(width)) {
                    fold_blocks(sums, &self.levels[source(line)], axis, scale, |a, b| a + b);
                }
            })
        })?;
        let inside = self.inside.as_ref().map(|fine| {
            let mut inside = vec![true; levels.len()];
            for (line, flags) in inside.chunks_mut(width).enumerate() {
                fold_blocks(flags, &fine[source(line)], axis, scale, |a, b| a & b);
            }
            clear_outside(&mut levels, &inside);
            inside
        });
        let (zero, block) = (self.zero * scale as f64, self.block * scale as f64);
        Ok(Self { levels, shape, inside, zero, block, ..*self })
    }
}

/// Folds `scale` items into each of `totals`: neighbours on the last axis, else a line apart.
#[inline(always)]
fn fold_blocks<T: Copy>(
    totals: &mut [T],
    items: &[T],
    axis: usize,
    scale: usize,
    fold: impl Fn(T, T) -> T,
) {
    if axis == 3 {
        for (total, block) in totals.iter_mut().zip(items.chunks_exact(scale)) {
            *total = block.iter().fold(*total, |total, &item| fold(total, item));
        }
    } else {
        for line in items.chunks_exact(totals.len()) {
            totals.iter_mut().zip(line).for_each(|(total, &item)| *total = fold(*total, item));
        }
    }
}
