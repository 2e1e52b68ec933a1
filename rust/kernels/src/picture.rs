//! Images as they are stored, and as the levels that the measures work on.

use std::borrow::Cow;

use crate::levelling::Levelling;
use crate::run::CHUNK;
use crate::{Result, Run, vectorized};

/// A length along each axis, from the slowest: channels, slices, rows and columns.
pub type Shape = [usize; 4];

/// Pixel values in the order of a [`Shape`].
#[derive(Clone, Copy, Debug)]
pub enum Pixels<'a> {
    U8(&'a [u8]),
    U16(&'a [u16]),
    I16(&'a [i16]),
    F32(&'a [f32]),
    F64(&'a [f64]),
}

/// Compiles `$body` for each type of [`Pixels`], with `$slice` for the values.
#[macro_export]
macro_rules! with_pixels {
    ($pixels:expr, $slice:ident => $body:expr) => {
        match $pixels {
            $crate::Pixels::U8($slice) => $body,
            $crate::Pixels::U16($slice) => $body,
            $crate::Pixels::I16($slice) => $body,
            $crate::Pixels::F32($slice) => $body,
            $crate::Pixels::F64($slice) => $body,
        }
    };
}

/// A picture or a volume as the caller stores it.
#[derive(Clone, Copy, Debug)]
pub struct Image<'a> {
    pub pixels: Pixels<'a>,
    /// More than one if they are measured jointly.
    pub channels: usize,
    /// `None` for a picture.
    pub slices: Option<usize>,
    pub height: usize,
    pub width: usize,
    /// True inside the region to measure; the same in each channel.
    pub mask: Option<&'a [bool]>,
    /// The value that `Normalize::Unit` maps to 1.
    pub full_scale: f64,
    /// What to add to each pixel: integers beyond 2⁵³ come as differences from it.
    pub offset: f64,
    /// Where the first pixel lies in the image that this one was cut from, whose blocks it keeps.
    /// The cut must leave a block's width round the region.
    pub corner: Shape,
}

impl<'a> Image<'a> {
    /// A whole grey picture, with 1 for white.
    pub fn grey(pixels: Pixels<'a>, height: usize, width: usize) -> Self {
        let (mask, full_scale, offset, corner) = (None, 1.0, 0.0, [0; 4]);
        Self { pixels, channels: 1, slices: None, height, width, mask, full_scale, offset, corner }
    }

    pub fn shape(&self) -> Shape {
        [self.channels, self.slices.unwrap_or(1), self.height, self.width]
    }
}

/// An image as levels: a pixel's value is `(level - zero) * step / block`.
#[derive(Clone, Debug)]
pub struct Picture {
    /// Zero outside the mask.
    pub levels: Vec<f64>,
    pub shape: Shape,
    pub inside: Option<Vec<bool>>,
    /// Whether windows and blocks lie within slices, as they do in a picture.
    pub planar: bool,
    /// Whether all levels are whole numbers.
    pub whole: bool,
    pub zero: f64,
    pub step: f64,
    /// How many pixels of the original each level sums.
    pub block: f64,
    pub full_scale: f64,
    /// That of the original: see [`Image::corner`].
    pub corner: Shape,
}

impl Picture {
    /// Reduces `image` to whole levels if its values lie on a lattice.
    pub fn new(image: &Image, run: &Run) -> Result<Self> {
        let (levelling, shape) = (Levelling::of(image, run)?, image.shape());
        let inside = image.mask.filter(|mask| mask.contains(&false));
        let mut levels = vec![0.0; shape.iter().product()];
        run.fill(&mut levels, CHUNK, |start, levels| {
            with_pixels!(image.pixels, pixels => {
                let both = levels.iter_mut().zip(&pixels[start..]);
                vectorized!(run, both.for_each(|(level, &value)| *level = levelling.level(value)));
            });
            if let Some(inside) = inside {
                vectorized!(run, clear_outside(levels, &inside[start..]));
            }
        })?;
        Ok(Self {
            levels,
            shape,
            inside: inside.map(<[bool]>::to_vec),
            planar: image.slices.is_none(),
            whole: levelling.lattice.is_some(),
            zero: levelling.black(),
            step: levelling.step,
            block: 1.0,
            full_scale: image.full_scale,
            corner: image.corner,
        })
    }

    /// The pixels' values, NaN outside the mask.
    pub fn values(&self) -> Vec<f64> {
        let value = |(place, level): (usize, &f64)| match &self.inside {
            Some(inside) if !inside[place] => f64::NAN,
            _ => (level - self.zero) / self.block * self.step,
        };
        self.levels.iter().enumerate().map(value).collect()
    }
}

#[inline(always)]
pub(crate) fn clear_outside(levels: &mut [f64], inside: &[bool]) {
    for (level, &inside) in levels.iter_mut().zip(inside) {
        *level = if inside { *level } else { 0.0 };
    }
}

/// Those of the `items` that are `inside`, if there is a mask. It may be longer than they are.
pub(crate) fn select<'a, T: Copy>(items: &'a [T], inside: Option<&[bool]>) -> Cow<'a, [T]> {
    let Some(inside) = inside else { return Cow::Borrowed(items) };
    let mut selected = Vec::with_capacity(items.len());
    for (items, inside) in items.chunks(CHUNK).zip(inside.chunks(CHUNK)) {
        let before = selected.len();
        selected.extend_from_slice(items);
        let kept = retain_inside(&mut selected[before..], inside);
        selected.truncate(before + kept);
    }
    Cow::Owned(selected)
}

/// Moves the items that are `inside` to the front, and counts them.
pub(crate) fn retain_inside<T: Copy>(items: &mut [T], inside: &[bool]) -> usize {
    const SPAN: usize = 16;
    let (inside, mut kept) = (&inside[..items.len().min(inside.len())], 0);
    for (start, span) in (0..).step_by(SPAN).zip(inside.chunks(SPAN)) {
        // Most spans lie wholly on one side of a region's outline.
        if span == [true; SPAN] {
            items.copy_within(start..start + SPAN, kept);
            kept += SPAN;
        } else if span != [false; SPAN] {
            for (place, &inside) in (start..).zip(span) {
                items[kept] = items[place];
                kept += usize::from(inside);
            }
        }
    }
    kept
}
