//! Images as they are stored, and as the levels that the measures work on.

use std::borrow::Cow;

use crate::lattice::Lattice;
use crate::run::CHUNK;
use crate::vector::{bounds, reduce};
use crate::{Error, Result, Run, vectorized};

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
        let length = match image.pixels {
            Pixels::U8(pixels) => pixels.len(),
            Pixels::U16(pixels) => pixels.len(),
            Pixels::I16(pixels) => pixels.len(),
            Pixels::F32(pixels) => pixels.len(),
            Pixels::F64(pixels) => pixels.len(),
        };
        let (shape, mask) = (image.shape(), image.mask);
        let size = shape.into_iter().try_fold(1, usize::checked_mul);
        if length == 0 || length > i32::MAX as usize || size != Some(length) {
            return Err(Error::Shape(format!("cannot measure an image of shape {shape:?}")));
        }
        if mask.is_some_and(|mask| mask.len() != length) {
            return Err(Error::Shape("the mask and the image differ in size".into()));
        }
        if mask.is_some_and(|mask| !mask.contains(&true)) {
            return Err(Error::EmptyMask);
        }
        let mut picture = Self {
            levels: vec![0.0; length],
            shape,
            inside: mask.filter(|mask| mask.contains(&false)).map(<[bool]>::to_vec),
            planar: image.slices.is_none(),
            whole: false,
            zero: 0.0,
            step: 1.0,
            block: 1.0,
            full_scale: image.full_scale,
            corner: image.corner,
        };
        match image.pixels {
            Pixels::U8(pixels) => picture.load_integers(pixels, run)?,
            Pixels::U16(pixels) => picture.load_integers(pixels, run)?,
            Pixels::I16(pixels) => picture.load_integers(pixels, run)?,
            Pixels::F32(pixels) => picture.load_floats(pixels, run)?,
            Pixels::F64(pixels) => picture.load_floats(pixels, run)?,
        }
        picture.zero -= image.offset / picture.step;
        Ok(picture)
    }

    fn load_integers<T>(&mut self, pixels: &[T], run: &Run) -> Result<()>
    where
        T: Copy + Ord + Into<f64> + Sync,
    {
        let values = self.select(pixels);
        let (low, high) = vectorized!(
            run,
            values.iter().fold((values[0], values[0]), |(low, high), &v| (low.min(v), high.max(v)))
        );
        let lattice = Lattice::of_integers(&values, low.into(), high.into());
        self.load(pixels, lattice, run)
    }

    fn load_floats<T: Copy + Into<f64> + Sync>(&mut self, pixels: &[T], run: &Run) -> Result<()> {
        self.load(pixels, None, run)?;
        let flawed = |level: f64| u64::from(!level.is_finite());
        if vectorized!(run, reduce(&self.levels, 0, flawed, |a, b| a | b)) != 0 {
            let place = self.levels.iter().position(|level| !level.is_finite()).unwrap_or(0);
            let ([_, slices, height, width], [_, front, top, left]) = (self.shape, self.corner);
            return Err(Error::NotFinite {
                slice: (!self.planar).then_some(front + place / (height * width) % slices),
                row: top + place / width % height,
                column: left + place % width,
                value: self.levels[place],
            });
        }
        let values = self.select(&self.levels);
        let lattice = Lattice::find(&values, run);
        if lattice.is_none() {
            // A power of two rounds nothing, and keeps squares of huge or tiny values in range.
            let (low, high) = vectorized!(run, bounds(&values));
            self.step = low.abs().max(high.abs()).log2().floor().clamp(-1e3, 1e3).exp2();
            // Sums would round away a faint picture on a large offset. Taking that off is exact.
            if high - low < 1e-6 * low.abs() {
                self.zero = -low / self.step;
            }
        }
        self.load(pixels, lattice, run)
    }

    fn load<T>(&mut self, pixels: &[T], lattice: Option<Lattice>, run: &Run) -> Result<()>
    where
        T: Copy + Into<f64> + Sync,
    {
        if let Some(lattice) = lattice {
            (self.whole, self.zero, self.step) = (true, lattice.zero, lattice.step);
        }
        let (per_step, zero, inside) = (self.step.recip(), self.zero, &self.inside);
        run.fill(&mut self.levels, CHUNK, |start, levels| {
            let both = levels.iter_mut().zip(&pixels[start..]);
            vectorized!(
                run,
                match lattice {
                    Some(lattice) => both.for_each(|(level, &v)| *level = lattice.level(v.into())),
                    None => both.for_each(|(level, &v)| *level = v.into() * per_step + zero),
                }
            );
            if let Some(inside) = inside {
                clear_outside(levels, &inside[start..]);
            }
        })
    }

    /// Those of the `items` that are inside the mask. There is one a pixel, of one or all channels.
    pub fn select<'a, T: Copy>(&self, items: &'a [T]) -> Cow<'a, [T]> {
        let Some(inside) = &self.inside else { return Cow::Borrowed(items) };
        let mut selected = Vec::with_capacity(items.len());
        for (items, inside) in items.chunks(CHUNK).zip(inside.chunks(CHUNK)) {
            let before = selected.len();
            selected.extend_from_slice(items);
            let kept = retain_inside(&mut selected[before..], inside);
            selected.truncate(before + kept);
        }
        Cow::Owned(selected)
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

pub(crate) fn clear_outside(levels: &mut [f64], inside: &[bool]) {
    for (level, &inside) in levels.iter_mut().zip(inside) {
        *level = if inside { *level } else { 0.0 };
    }
}

/// Moves the items that are `inside` to the front, without a branch, and counts them.
pub(crate) fn retain_inside<T: Copy>(items: &mut [T], inside: &[bool]) -> usize {
    let mut kept = 0;
    for (place, &inside) in inside.iter().enumerate().take(items.len()) {
        items[kept] = items[place];
        kept += usize::from(inside);
    }
    kept
}
