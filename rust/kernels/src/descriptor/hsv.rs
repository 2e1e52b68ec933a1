//! Hue, saturation and value.
//!
//! Negative light, as a sharp resampling leaves beside an edge, counts as none in hue and
//! saturation, so both stay in 0..=1. Value is the greatest channel whatever its sign, as for grey.

use crate::{Run, vectorized};

/// How hue is rounded. Ties between pixels hang on its last bit, so each user keeps to one.
#[derive(Clone, Copy)]
pub enum Rounding {
    /// One division, so whole numbers give the nearest float.
    Once,
    /// Step by step as scikit-image does, whose edges the descriptor must find.
    Stepwise,
}

/// Replaces finite red, green and blue by hue, saturation and value.
#[inline(always)]
pub fn to_hsv(red: &mut [f64], green: &mut [f64], blue: &mut [f64], rounding: Rounding) {
    let larger = |a: f64, b: f64| if a > b { a } else { b };
    let smaller = |a: f64, b: f64| if a < b { a } else { b };
    for ((first, second), third) in red.iter_mut().zip(green).zip(blue) {
        let (r, g, b) = (larger(*first, 0.0), larger(*second, 0.0), larger(*third, 0.0));
        let top = larger(larger(r, g), b);
        let chroma = top - smaller(smaller(r, g), b);
        let (sector, offset) = if g == top { (2.0, b - r) } else { (0.0, g - b) };
        let (sector, offset) = if b == top { (4.0, r - g) } else { (sector, offset) };
        let turn = if sector == 0.0 && offset < 0.0 { 1.0 } else { 0.0 };
        let hue = match rounding {
            Rounding::Once => (offset + (sector + 6.0 * turn) * chroma) / (6.0 * chroma),
            Rounding::Stepwise => (sector + offset / chroma) / 6.0 + turn,
        };
        *third = larger(larger(*first, *second), *third);
        (*first, *second) = if chroma > 0.0 { (hue, chroma / top) } else { (0.0, 0.0) };
    }
}

/// The planes of hue, saturation and value, end to end. A pixel that is not finite is NaN in all.
pub fn hsv_planes<T: Copy + Into<f64>>(pixels: &[[T; 3]], run: &Run) -> Vec<f64> {
    const SPAN: usize = 1024;
    let mut planes = vec![0.0; 3 * pixels.len()];
    let (red, others) = planes.split_at_mut(pixels.len());
    let (green, blue) = others.split_at_mut(pixels.len());
    let spans = red.chunks_mut(SPAN).zip(green.chunks_mut(SPAN)).zip(blue.chunks_mut(SPAN));
    for (((red, green), blue), pixels) in spans.zip(pixels.chunks(SPAN)) {
        vectorized!(run, {
            for (place, pixel) in pixels.iter().enumerate() {
                [red[place], green[place], blue[place]] = pixel.map(Into::into);
            }
            to_hsv(red, green, blue, Rounding::Once);
            for (place, pixel) in pixels.iter().enumerate() {
                if !pixel.iter().all(|&value| value.into().is_finite()) {
                    [red[place], green[place], blue[place]] = [f64::NAN; 3];
                }
            }
        });
    }
    planes
}
