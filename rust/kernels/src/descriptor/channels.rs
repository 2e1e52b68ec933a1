//! From stored pixels to the planes that are described.

use super::hsv::{Rounding, to_hsv};
use super::region::Region;
use crate::error::require;
use crate::vector::bounds;
use crate::{Error, Image, Picture, Result, Run, vectorized};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ColourSpace {
    Grey,
    Rgb,
    Hsv,
}

impl ColourSpace {
    pub fn channels(self) -> usize {
        if self == Self::Grey { 1 } else { 3 }
    }
}

/// A plane, and the factor that takes its values to the image's own brightness.
pub struct Channel {
    pub values: Vec<f64>,
    pub gain: f64,
}

/// The region and the channels of an image with `samples` values a pixel.
pub fn split(
    image: &Image,
    samples: usize,
    space: ColourSpace,
    run: &Run,
) -> Result<(Region, Vec<Channel>)> {
    require(samples == 1 || samples == 3 && space != ColourSpace::Grey, "not 1 or 3 channels")?;
    require(image.width.is_multiple_of(samples), "a row holds a part of a pixel")?;
    let picture = Picture::new(image, run).map_err(|error| match error {
        Error::NotFinite { slice, row, column, value } => {
            Error::NotFinite { slice, row, column: column / samples, value }
        }
        other => other,
    })?;
    let (height, width) = (image.height, image.width / samples);
    let region = match &picture.inside {
        None => Region::whole(height, width),
        Some(inside) => {
            Region::new(height, width, |row, column| inside[(row * width + column) * samples])
        }
    };
    let (spacing, zero, gain) = eight_bit_scale(&picture, run);
    let plane = |channel: usize| {
        let mut plane = region.zeros();
        vectorized!(run, {
            for (row, levels) in picture.levels.chunks_exact(image.width).enumerate() {
                let plane = &mut plane[region.row(row)];
                if samples == 1 {
                    plane.copy_from_slice(levels);
                } else {
                    let pixels = levels.as_chunks::<3>().0;
                    plane.iter_mut().zip(pixels).for_each(|(value, pixel)| *value = pixel[channel]);
                }
            }
            plane[region.span()]
                .iter_mut()
                .for_each(|value| *value = (*value * spacing - zero) / 255.0);
        });
        region.clear_outside(&mut plane);
        plane
    };
    let mut planes: Vec<_> = (0..space.channels()).map(plane).collect();
    let mut gains = [gain; 3];
    if let (ColourSpace::Hsv, [red, green, blue]) = (space, planes.as_mut_slice()) {
        vectorized!(run, to_hsv(red, green, blue, Rounding::Stepwise));
        gains[..2].fill(1.0);
    }
    let channels = planes.into_iter().zip(gains).map(|(values, gain)| Channel { values, gain });
    Ok((region, channels.collect()))
}

/// The (spacing, zero, gain) for which a pixel is `(level * spacing - zero) / 255 * gain`.
///
/// Rounding decides between two equally strong edge pixels. So however an 8-bit picture is
/// stored, it is taken back to the same numbers, those that scikit-image would be given.
fn eight_bit_scale(picture: &Picture, run: &Run) -> (f64, f64, f64) {
    let brightest = (vectorized!(run, bounds(&picture.levels)).1 - picture.zero) * picture.step;
    let past_white = brightest > 1.001 * picture.full_scale;
    let is_whole = |value: f64| value.abs() < 1e9 && (value - value.round()).abs() < 1e-3;
    for unit in [if past_white { 1.0 } else { picture.full_scale / 255.0 }, 1.0] {
        let spacing = picture.step / unit;
        if picture.whole && spacing > 0.5 && is_whole(spacing) && is_whole(picture.zero * spacing) {
            let gain = 255.0 * unit / picture.full_scale;
            return (spacing.round(), (picture.zero * spacing).round(), gain);
        }
    }
    (1.0, picture.zero, picture.step / picture.full_scale * 255.0)
}
