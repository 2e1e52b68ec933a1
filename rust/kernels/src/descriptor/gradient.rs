//! Sobel gradients, and their statistics.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI, SQRT_2};

use super::region::Region;
use super::{GRADIENT_VALUES, moments, snap};
use crate::{Run, vectorized};

/// The gradients along x and y of a plane, whose edges are repeated to make them.
#[inline(always)]
pub fn sobel(plane: &mut [f64], region: &Region) -> [Vec<f64>; 2] {
    region.repeat_edges(plane);
    let (mut gx, mut gy) = (region.zeros(), region.zeros());
    let at = |down, right| region.shifted(plane, down, right);
    let (nw, n, ne, w) = (at(-1, -1), at(-1, 0), at(-1, 1), at(0, -1));
    let (e, sw, s, se) = (at(0, 1), at(1, -1), at(1, 0), at(1, 1));
    let (xs, ys) = (&mut gx[region.span()], &mut gy[region.span()]);
    for i in 0..xs.len() {
        xs[i] = 2.0 * (e[i] - w[i]) + ((ne[i] - nw[i]) + (se[i] - sw[i]));
    }
    for i in 0..ys.len() {
        ys[i] = 2.0 * (s[i] - n[i]) + ((sw[i] - nw[i]) + (se[i] - ne[i]));
    }
    [gx, gy]
}

/// The mean and deviation of magnitude, direction, x and y. All but direction scale with `gain`.
pub fn statistics(
    plane: &[f64],
    core: &Region,
    epsilon: f64,
    gain: f64,
    run: &Run,
) -> [f64; GRADIENT_VALUES] {
    vectorized!(run, {
        let [gx, gy] = sobel(&mut plane.to_vec(), core);
        let (mut gx, mut gy) = (core.gather(&gx), core.gather(&gy));
        gx.iter_mut().for_each(|x| *x = snap(*x, epsilon));
        gy.iter_mut().for_each(|y| *y = snap(*y, epsilon));
        let (x, y) = (moments(&gx), moments(&gy));
        for (x, y) in gx.iter_mut().zip(&mut gy) {
            (*x, *y) = ((*x * *x + *y * *y).sqrt(), atan2(*y, *x));
        }
        let (size, angle) = (moments(&gx), moments(&gy));
        [
            size[0] * gain,
            size[1] * gain,
            angle[0],
            angle[1],
            x[0] * gain,
            x[1] * gain,
            y[0] * gain,
            y[1] * gain,
        ]
    })
}

/// The angle of (x, y), to 1e-10, and 0 at the origin. It has no branch, so it vectorises.
#[inline(always)]
fn atan2(y: f64, x: f64) -> f64 {
    let steep = y.abs() > x.abs();
    let (small, large) = if steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
    // Past π/8, measure from π/4: the series then needs only eleven terms.
    let far = small > (SQRT_2 - 1.0) * large;
    let (rise, across) = if far { (small - large, small + large) } else { (small, large) };
    let tangent = rise / if across > 0.0 { across } else { 1.0 };
    let mut series = 0.0;
    for k in (0..11).rev() {
        series = 1.0 / f64::from(2 * k + 1) - series * (tangent * tangent);
    }
    let angle = tangent * series + if far { FRAC_PI_4 } else { 0.0 };
    let angle = if steep { FRAC_PI_2 - angle } else { angle };
    let angle = if x < 0.0 { PI - angle } else { angle };
    if y < 0.0 { -angle } else { angle }
}

#[cfg(test)]
mod tests {
    use super::atan2;

    #[test]
    fn angles_match_the_standard_library() {
        for y in (-40..=40).map(f64::from) {
            for x in (-40..=40).map(f64::from) {
                assert!((atan2(y, x) - y.atan2(x)).abs() < 1e-10, "at ({x}, {y})");
            }
        }
    }
}
