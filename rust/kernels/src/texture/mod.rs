//! The default features: means, over square windows of fixed size, of what each window shows.
//!
//! Scale s looks through windows of 4s pixels a side that lie wholly inside the region. A window's
//! values depend on its own pixels alone, so the size and the shape of the region change how many
//! windows are averaged, and never what is expected of the average.

mod bands;
mod blocks;
mod colour;
mod lanes;
mod placement;
mod spectrum;
mod window;

use std::borrow::Cow;

use crate::error::require;
use crate::{Error, Result, Run, vectorized};
use placement::{ORIENTATIONS, Planes};
use window::Source;

/// Windows overlap, so more than this many at scale 1 add little, until they no longer cover the
/// region. A scale of s needs s² times fewer.
const ENOUGH: usize = 4096;
/// Windows in one task. It is fixed, so that sums are taken in one order on any number of threads.
const TASK: usize = 1024;

pub struct Picture {
    pub levels: Vec<f64>,
    pub shape: [usize; 4],
    pub inside: Option<Vec<bool>>,
    pub planar: bool,
    pub zero: f64,
}

/// The side of the largest square that the region holds in its slices, or unless `planar` in each
/// of the three families of planes. Sides above 255 count as that.
pub fn widest_window(shape: [usize; 3], inside: Option<&[bool]>, planar: bool) -> usize {
    planes(shape, inside, planar).map(|planes| planes.widest()).min().unwrap_or(0)
}

fn planes(
    shape: [usize; 3],
    inside: Option<&[bool]>,
    planar: bool,
) -> impl Iterator<Item = Planes> {
    let orientations = ORIENTATIONS.into_iter().take(if planar { 1 } else { 3 });
    orientations.map(move |orientation| Planes::new(shape, inside, orientation))
}

/// The columns of each of `scales` in turn, for a picture of one or three channels.
pub fn describe(picture: &Picture, scales: &[usize], colour: bool, run: &Run) -> Result<Vec<f64>> {
    require(scales.iter().all(|s| [1, 2, 4, 8].contains(s)), "scales are 1, 2, 4 or 8")?;
    let [channels, shape @ ..] = picture.shape;
    require(channels == 3 || (channels == 1 && !colour), "colour needs three channels")?;
    let size = picture.levels.len() / channels;
    let inside = picture.inside.as_ref().map(|inside| &inside[..size]);
    let planes: Vec<_> = planes(shape, inside, picture.planar).collect();
    check_room(&planes, scales)?;
    let luma = luma(&picture.levels, size, run);
    let channels = colour.then_some(&picture.levels[..]);
    let rows = run.map(scales.len(), |index| {
        let (scale, mut row) = (scales[index], Vec::new());
        // Each family of planes counts alike, however many windows the region's shape gives it.
        for family in &planes {
            let [_, strides @ ..] = family.strides;
            let source = Source { luma: &luma, channels, zero: picture.zero, strides };
            let area = scale * scale;
            let places = family.windows(4 * scale, ENOUGH / area, 4 * area + 1);
            let tasks: Vec<_> = places.chunks(TASK).collect();
            let sum = |k| Ok(vectorized!(run, simd => window::sum(simd, source, scale, tasks[k])));
            for sums in run.map(tasks.len(), sum)? {
                row.resize(sums.len(), 0.0);
                for (mean, sum) in row.iter_mut().zip(sums) {
                    *mean += sum / (places.len() * planes.len()) as f64;
                }
            }
        }
        Ok(row)
    })?;
    Ok(rows.concat())
}

fn check_room(planes: &[Planes], scales: &[usize]) -> Result<()> {
    let widest = planes.iter().map(Planes::widest).min().unwrap_or(0);
    let Some(scale) = scales.iter().filter(|&scale| 4 * scale > widest).min() else {
        return Ok(());
    };
    let side = 4 * scale;
    let place = if planes.len() > 1 { " in each of the three planes" } else { "" };
    let remedy = if planes[0].widest() >= side {
        "planar=True measures it within slices".into()
    } else if widest >= 4 {
        format!("it holds the scales up to {}", 1 << (widest / 4).ilog2())
    } else {
        "it is too thin to have a texture".to_string()
    };
    Err(Error::Shape(format!(
        "texture needs a square of {side}×{side} pixels{place} at scale {scale}, and the largest \
         inside this image or region is {widest}×{widest}; {remedy}"
    )))
}

/// BT.601 luma. That of a grey pixel is exactly its level.
fn luma<'a>(levels: &'a [f64], size: usize, run: &Run) -> Cow<'a, [f64]> {
    if levels.len() == size {
        return levels.into();
    }
    let (red, green, blue) = (&levels[..size], &levels[size..2 * size], &levels[2 * size..]);
    let pixels = red.iter().zip(green).zip(blue);
    vectorized!(run, pixels.map(|((r, g), b)| g + (0.299 * (r - g) + 0.114 * (b - g))).collect())
}
