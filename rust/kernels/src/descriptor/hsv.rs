//! Hue, saturation and value.
//!
//! Negative light, as a sharp resampling leaves beside an edge, counts as none in hue and
//! saturation, so both stay in 0..=1. Value is the greatest channel whatever its sign, as for grey.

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
pub fn hsv_planes(pixels: &[[f64; 3]]) -> Vec<f64> {
    let mut planes = vec![f64::NAN; 3 * pixels.len()];
    for (place, pixel) in pixels.iter().enumerate() {
        if pixel.iter().all(|value| value.is_finite()) {
            let [mut first, mut second, mut third] = pixel.map(|value| [value]);
            to_hsv(&mut first, &mut second, &mut third, Rounding::Once);
            for (plane, [value]) in [first, second, third].into_iter().enumerate() {
                planes[plane * pixels.len() + place] = value;
            }
        }
    }
    planes
}
