//! Images as they are stored, and as the levels that the measures work on.

use std::borrow::Cow;

use crate::lattice::Lattice;
use crate::run::CHUNK;
use crate::vector::{bounds, reduce};
use crate::{Error, Result, Run, vectorized};

/// Pixel values in row-major order.
#[derive(Clone, Copy, Debug)]
pub enum Pixels<'a> {
    U8(&'a [u8]),
    U16(&'a [u16]),
    F32(&'a [f32]),
    F64(&'a [f64]),
}

/// A grey image as the caller stores it.
#[derive(Clone, Copy, Debug)]
pub struct Image<'a> {
    pub pixels: Pixels<'a>,
    pub height: usize,
    pub width: usize,
    /// True inside the region to measure.
    pub mask: Option<&'a [bool]>,
    /// The value that `Normalize::Unit` maps to 1.
    pub full_scale: f64,
    /// What to add to each pixel: integers beyond 2⁵³ come as differences from it.
    pub offset: f64,
}

/// A grey image as levels: a pixel's value is `(level - zero) * step / block`.
#[derive(Clone, Debug)]
pub struct Picture {
    /// Zero outside the mask.
    pub levels: Vec<f64>,
    pub height: usize,
    pub width: usize,
    pub inside: Option<Vec<bool>>,
    /// Whether all levels are whole numbers.
    pub whole: bool,
    pub zero: f64,
    pub step: f64,
    /// How many pixels of the original each level sums.
    pub block: f64,
    pub full_scale: f64,
}

impl Picture {
    /// Reduces `image` to whole levels if its values lie on a lattice.
    pub fn new(image: &Image, run: &Run) -> Result<Self> {
        let length = match image.pixels {
            Pixels::U8(pixels) => pixels.len(),
            Pixels::U16(pixels) => pixels.len(),
            Pixels::F32(pixels) => pixels.len(),
            Pixels::F64(pixels) => pixels.len(),
        };
        let Image { height, width, mask, full_scale, .. } = *image;
        if length == 0 || length > i32::MAX as usize || height.checked_mul(width) != Some(length) {
            return Err(Error::Shape(format!("cannot measure a {height}×{width} image")));
        }
        if mask.is_some_and(|mask| mask.len() != length) {
            return Err(Error::Shape("the mask and the image differ in size".into()));
        }
        if mask.is_some_and(|mask| !mask.contains(&true)) {
            return Err(Error::EmptyMask);
        }
        let inside = mask.filter(|mask| mask.contains(&false)).map(<[bool]>::to_vec);
        let (levels, zero, step, block) = (vec![0.0; length], 0.0, 1.0, 1.0);
        let mut picture =
            Self { levels, height, width, inside, whole: false, zero, step, block, full_scale };
        match image.pixels {
            Pixels::U8(pixels) => picture.load_integers(pixels, run)?,
            Pixels::U16(pixels) => picture.load_integers(pixels, run)?,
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
            let (row, column) = (place / self.width, place % self.width);
            return Err(Error::NotFinite { row, column, value: self.levels[place] });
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

    pub fn shape(&self) -> [usize; 2] {
        [self.height, self.width]
    }

    /// Those of the per-pixel `items` that are inside the mask.
    pub fn select<'a, T: Copy>(&self, items: &'a [T]) -> Cow<'a, [T]> {
        match &self.inside {
            None => Cow::Borrowed(items),
            Some(inside) => {
                let mut selected = items.to_vec();
                let kept = retain_inside(&mut selected, inside);
                selected.truncate(kept);
                Cow::Owned(selected)
            }
        }
    }

    /// The pixels' values, NaN outside the mask.
    pub fn values(&self) -> Vec<f64> {
        let value = |(place, level): (usize, &f64)| match &self.inside {
            Some(inside) if !inside[place] => f64::NAN,
            _ => (level - self.zero) / self.block * self.step,
        };
        self.levels.iter().enumerate().map(value).collect()
    }

    /// The sums of `scale` rows at a time, from `top` on. Sums, not means, keep levels whole.
    pub fn sum_rows(&self, scale: usize, top: usize, height: usize, run: &Run) -> Result<Self> {
        let width = self.width;
        let line = |row: usize, down: usize| {
            let start = (top + row * scale + down) * width;
            start..start + width
        };
        let mut levels = vec![0.0; height * width];
        run.fill(&mut levels, (CHUNK / (width * scale)).max(1) * width, |start, band| {
            vectorized!(run, {
                for (row, sums) in (start / width..).zip(band.chunks_mut(width)) {
                    for down in 0..scale {
                        let below = &self.levels[line(row, down)];
                        sums.iter_mut().zip(below).for_each(|(sum, level)| *sum += level);
                    }
                }
            })
        })?;
        let inside = self.inside.as_ref().map(|fine| {
            let mut inside = vec![true; height * width];
            for (row, flags) in inside.chunks_mut(width).enumerate() {
                for down in 0..scale {
                    flags
                        .iter_mut()
                        .zip(&fine[line(row, down)])
                        .for_each(|(flag, fine)| *flag &= fine);
                }
            }
            inside
        });
        Ok(Self { height, ..self.summed(levels, inside, scale) })
    }

    /// The sums of `scale` columns at a time, from `left` on.
    pub fn sum_columns(&self, scale: usize, left: usize, width: usize, run: &Run) -> Result<Self> {
        let line = |row: usize| row * self.width + left..row * self.width + left + width * scale;
        let mut levels = vec![0.0; self.height * width];
        run.fill(&mut levels, (CHUNK / self.width).max(1) * width, |start, band| {
            for (row, sums) in (start / width..).zip(band.chunks_mut(width)) {
                let blocks = self.levels[line(row)].chunks_exact(scale);
                sums.iter_mut().zip(blocks).for_each(|(sum, block)| *sum = block.iter().sum());
            }
        })?;
        let inside = self.inside.as_ref().map(|fine| {
            let blocks = (0..self.height).flat_map(|row| fine[line(row)].chunks_exact(scale));
            blocks.map(|block| !block.contains(&false)).collect()
        });
        Ok(Self { width, ..self.summed(levels, inside, scale) })
    }

    /// This picture with levels that each sum `count` of its own.
    fn summed(&self, mut levels: Vec<f64>, inside: Option<Vec<bool>>, count: usize) -> Self {
        if let Some(inside) = &inside {
            clear_outside(&mut levels, inside);
        }
        Self {
            levels,
            inside,
            zero: self.zero * count as f64,
            block: self.block * count as f64,
            ..*self
        }
    }
}

fn clear_outside(levels: &mut [f64], inside: &[bool]) {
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
