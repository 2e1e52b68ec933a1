//! Checking a stored image, and finding how its values become levels.

use std::borrow::Cow;

use crate::lattice::Lattice;
use crate::picture::select;
use crate::vector::{bounds, reduce};
use crate::{Error, Image, Pixels, Result, Run, vectorized, with_pixels};

/// The map from an image's stored values to its levels.
#[derive(Clone, Copy, Debug)]
pub struct Levelling {
    /// If there is one, the levels are its whole numbers.
    pub lattice: Option<Lattice>,
    pub step: f64,
    /// The level of a stored zero.
    zero: f64,
    offset: f64,
}

impl Levelling {
    /// Refuses an image that cannot be measured. Only the values inside its mask count.
    pub fn of(image: &Image, run: &Run) -> Result<Self> {
        let (shape, length) = (image.shape(), with_pixels!(image.pixels, pixels => pixels.len()));
        let size = shape.into_iter().try_fold(1, usize::checked_mul);
        if length == 0 || length > i32::MAX as usize || size != Some(length) {
            return Err(Error::Shape(format!("cannot measure an image of shape {shape:?}")));
        }
        if image.mask.is_some_and(|mask| mask.len() != length) {
            return Err(Error::Shape("the mask and the image differ in size".into()));
        }
        if image.mask.is_some_and(|mask| !mask.contains(&true)) {
            return Err(Error::EmptyMask);
        }
        let levelling = match image.pixels {
            Pixels::U8(pixels) => Self::of_integers(&select(pixels, image.mask), run),
            Pixels::U16(pixels) => Self::of_integers(&select(pixels, image.mask), run),
            Pixels::I16(pixels) => Self::of_integers(&select(pixels, image.mask), run),
            Pixels::F32(pixels) => {
                let wide = select(pixels, image.mask).iter().map(|&value| value.into()).collect();
                Self::of_floats(Cow::Owned(wide), run)
            }
            Pixels::F64(pixels) => Self::of_floats(select(pixels, image.mask), run),
        };
        levelling.map(|own| Self { offset: image.offset, ..own }).ok_or_else(|| not_finite(image))
    }

    fn on(lattice: Lattice) -> Self {
        Self { lattice: Some(lattice), step: lattice.step, zero: lattice.zero, offset: 0.0 }
    }

    fn of_integers<T: Copy + Ord + Into<f64>>(values: &[T], run: &Run) -> Option<Self> {
        let (low, high) = vectorized!(
            run,
            values.iter().fold((values[0], values[0]), |(low, high), &v| (low.min(v), high.max(v)))
        );
        Lattice::of_integers(values, low.into(), high.into()).map(Self::on)
    }

    /// `None` if a value is not finite.
    fn of_floats(values: Cow<[f64]>, run: &Run) -> Option<Self> {
        let flawed = |value: f64| u64::from(!value.is_finite());
        if vectorized!(run, reduce(&values, 0, flawed, |a, b| a | b)) != 0 {
            return None;
        }
        Lattice::find(&values, run).map(Self::on).or_else(|| {
            // A power of two rounds nothing, and keeps squares of huge or tiny values in range.
            let (low, high) = vectorized!(run, bounds(&values));
            let step = low.abs().max(high.abs()).log2().floor().clamp(-1e3, 1e3).exp2();
            // Sums would round away a faint picture on a large offset. Taking that off is exact.
            let zero = if high - low < 1e-6 * low.abs() { -low / step } else { 0.0 };
            Some(Self { lattice: None, step, zero, offset: 0.0 })
        })
    }

    #[inline(always)]
    pub fn level(&self, value: impl Into<f64>) -> f64 {
        match self.lattice {
            Some(lattice) => lattice.level(value.into()),
            None => value.into() * self.step.recip() + self.zero,
        }
    }

    /// The level of the value zero, which the image's offset moves.
    pub fn black(&self) -> f64 {
        self.zero - self.offset / self.step
    }
}

/// Names the first pixel inside the mask that is NaN or infinite.
fn not_finite(image: &Image) -> Error {
    let value_at = |place| with_pixels!(image.pixels, pixels => wide(pixels, place));
    let is_flawed =
        |&place: &usize| image.mask.is_none_or(|m| m[place]) && !value_at(place).is_finite();
    let ([_, slices, height, width], [_, front, top, left]) = (image.shape(), image.corner);
    let place = (0..image.shape().iter().product()).find(is_flawed).unwrap_or(0);
    Error::NotFinite {
        slice: image.slices.map(|_| front + place / (height * width) % slices),
        row: top + place / width % height,
        column: left + place % width,
        value: value_at(place),
    }
}

fn wide<T: Copy + Into<f64>>(pixels: &[T], place: usize) -> f64 {
    pixels[place].into()
}
