//! The shape of a template, and where it fits in a picture.

use std::array::from_fn;

use crate::error::require;
use crate::picture::{Shape, retain_inside};
use crate::{Error, Picture, Result};

const MOST_TAPS: usize = 1024;

/// A template as it is asked for: a square or cube by one side, a rectangle by two, a box by three.
#[derive(Clone, Debug, PartialEq)]
pub struct Template {
    sides: Vec<usize>,
    delay: usize,
}

impl Template {
    pub fn new(sides: &[usize], delay: usize) -> Result<Self> {
        require((1..=3).contains(&sides.len()), "a template has one to three sides")?;
        require(sides.iter().all(|side| (1..=32).contains(side)), "a side must be 1 to 32")?;
        require((1..=1 << 16).contains(&delay), "the delay must be 1 to 65536")?;
        Ok(Self { sides: sides.to_vec(), delay })
    }

    /// Its taps in a channel, if it spans this many axes.
    pub(crate) fn taps(&self, axes: usize) -> usize {
        (0..axes).map(|axis| self.sides[axis % self.sides.len()]).product()
    }

    /// The template through all channels of `picture`.
    pub(crate) fn on(&self, picture: &Picture) -> Result<Window> {
        let [slices, rows, columns] = match (&self.sides[..], picture.planar) {
            (&[side], planar) => [if planar { 1 } else { side }, side, side],
            (&[rows, columns], true) => [1, rows, columns],
            (&[slices, rows, columns], false) => [slices, rows, columns],
            (_, true) => return Err(Error::Shape(THREE_SIDES.into())),
            (_, false) => return Err(Error::Shape(TWO_SIDES.into())),
        };
        if slices * rows * columns > MOST_TAPS {
            let size = format!("{slices}×{rows}×{columns}");
            return Err(Error::Shape(format!(
                "a {size} template is over the limit of 1,024 voxels"
            )));
        }
        let sides = [picture.shape[0], slices, rows, columns];
        Ok(Window { sides, delay: self.delay, planar: picture.planar })
    }
}

const THREE_SIDES: &str = "a shape of three sides needs a volume, without planar=True";
const TWO_SIDES: &str = "in a volume, shape needs three sides, or planar=True for two";

/// A box of pixels, called taps, that lie `delay` apart in space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    sides: Shape,
    delay: usize,
    planar: bool,
}

impl Window {
    /// A single pixel.
    pub(crate) fn pixel(picture: &Picture) -> Self {
        Self { sides: [1; 4], delay: 1, planar: picture.planar }
    }

    /// The window with one more row and column and, unless it is planar, slice.
    pub(crate) fn grown(self) -> Self {
        let growth = [0, usize::from(!self.planar), 1, 1];
        Self { sides: from_fn(|axis| self.sides[axis] + growth[axis]), ..self }
    }

    pub(crate) fn taps(self) -> usize {
        self.sides.iter().product()
    }

    fn steps(self) -> Shape {
        [1, self.delay, self.delay, self.delay]
    }

    /// The pixels that the window covers along each axis.
    pub(crate) fn span(self) -> Shape {
        from_fn(|axis| (self.sides[axis] - 1) * self.steps()[axis] + 1)
    }

    /// The taps along each axis of a picture of this `shape`, as a count and a stride.
    pub(crate) fn filters(self, shape: Shape) -> [(usize, usize); 4] {
        let stride = |axis: usize| shape[axis + 1..].iter().product::<usize>();
        from_fn(|axis| (self.sides[axis], self.steps()[axis] * stride(axis)))
    }

    /// The taps' distances from the first, in reading order.
    pub(crate) fn offsets(self, shape: Shape) -> Vec<usize> {
        let mut offsets = Vec::with_capacity(self.taps());
        offsets.push(0);
        for (taps, stride) in self.filters(shape).into_iter().rev() {
            let inner = offsets.len();
            (inner..inner * taps).for_each(|tap| offsets.push(offsets[tap - inner] + stride));
        }
        offsets
    }

    /// The offsets of the grown window, with those of this one first.
    pub(crate) fn grown_offsets(self, shape: Shape) -> Vec<usize> {
        let (small, mut added) = (self.offsets(shape), self.grown().offsets(shape));
        added.retain(|offset| small.binary_search(offset).is_err());
        [small, added].concat()
    }

    /// How many windows fit along each axis of a picture of this `shape`, whatever its mask.
    pub(crate) fn grid(self, shape: Shape) -> Shape {
        from_fn(|axis| (shape[axis] + 1).saturating_sub(self.span()[axis]))
    }

    /// The rows in which windows start, numbered through all slices.
    pub(crate) fn rows(self, shape: Shape) -> impl Iterator<Item = usize> {
        let [_, slices, rows, _] = self.grid(shape);
        (0..slices).flat_map(move |slice| slice * shape[2]..slice * shape[2] + rows)
    }

    /// For each pixel of a channel, whether the window that starts there has all its taps inside
    /// the mask. `None` if there is no mask.
    pub(crate) fn inside(self, picture: &Picture) -> Option<Vec<bool>> {
        let mask = picture.inside.as_ref()?;
        let mut inside = mask[..mask.len() / picture.shape[0]].to_vec();
        for (taps, stride) in self.filters(picture.shape).into_iter().skip(1) {
            for _ in 1..taps {
                erode(&mut inside, stride);
            }
        }
        let ([.., height, width], [_, slices, rows, columns]) =
            (picture.shape, self.grid(picture.shape));
        for (slice, flags) in inside.chunks_mut(height * width).enumerate() {
            for (row, flags) in flags.chunks_mut(width).enumerate() {
                flags[if slice < slices && row < rows { columns } else { 0 }..].fill(false);
            }
        }
        Some(inside)
    }

    /// How many windows lie in `picture`.
    pub(crate) fn count(self, picture: &Picture) -> usize {
        match self.inside(picture) {
            Some(inside) => inside.iter().filter(|&&inside| inside).count(),
            None => self.grid(picture.shape).iter().product(),
        }
    }

    /// The place of each window's first tap, counted from `start`.
    pub(crate) fn origins(self, picture: &Picture, start: u32) -> Vec<u32> {
        let (inside, columns) = (self.inside(picture), self.grid(picture.shape)[3]);
        let mut origins = Vec::with_capacity(self.grid(picture.shape).iter().product());
        for first in self.rows(picture.shape).map(|row| row * picture.shape[3]) {
            let before = origins.len();
            origins.extend(start + first as u32..start + (first + columns) as u32);
            if let Some(inside) = &inside {
                let kept = retain_inside(&mut origins[before..], &inside[first..]);
                origins.truncate(before + kept);
            }
        }
        origins
    }
}

/// Clears each flag unless the one `stride` further on is set too.
fn erode(flags: &mut [bool], stride: usize) {
    let (mut ahead, end) = ([false; 1024], flags.len().saturating_sub(stride));
    for start in (0..end).step_by(ahead.len()) {
        let length = ahead.len().min(end - start);
        ahead[..length].copy_from_slice(&flags[start + stride..][..length]);
        flags[start..start + length].iter_mut().zip(&ahead).for_each(|(flag, next)| *flag &= next);
    }
}
