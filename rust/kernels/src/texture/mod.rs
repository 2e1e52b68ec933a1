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
mod rings;
mod spectrum;
mod window;

use crate::error::require;
use crate::levelling::Levelling;
use crate::run::CHUNK;
use crate::{Error, Image, Result, Run, vectorized, with_pixels};
use placement::{ORIENTATIONS, Planes};
use window::Source;

/// Each scale; how many of its windows are enough, since they overlap; and the most pixels to a
/// window at which their middles still cover a large region.
const SCALES: [(usize, usize, usize); 4] =
    [(1, 2400, 5), (2, 1024, 13), (4, 256, 55), (8, 64, 233)];
/// Windows in one task. It is fixed, so that sums are taken in one order on any number of threads.
const TASK: usize = 1024;

/// The side, up to 255, of the largest square that a region holds in its slices, and of the
/// largest that it holds in each of the three families of planes.
pub fn widest_squares(shape: [usize; 3], inside: &[bool]) -> (usize, usize) {
    let widest = |orientation| Planes::new(shape, Some(inside), orientation).widest();
    let in_slices = widest(ORIENTATIONS[0]);
    let others = ORIENTATIONS[1..].iter().map(|&o| if shape[0] > 1 { widest(o) } else { 0 });
    (in_slices, others.fold(in_slices, usize::min))
}

/// The columns of each of `scales` in turn, for an image of one or three channels.
/// With `planar`, a volume's windows lie within its slices.
pub fn describe(
    image: &Image,
    scales: &[usize],
    colour: bool,
    planar: bool,
    run: &Run,
) -> Result<Vec<f64>> {
    let known = scales.iter().filter_map(|&scale| SCALES.into_iter().find(|s| s.0 == scale));
    let spacings: Vec<_> = known.collect();
    require(spacings.len() == scales.len(), "the scales of texture are 1, 2, 4 and 8")?;
    let [channels, shape @ ..] = image.shape();
    require(channels == 3 || (channels == 1 && !colour), "colour needs three channels")?;
    let (levelling, size) = (Levelling::of(image, run)?, shape.iter().product());
    let inside = image.mask.map(|mask| &mask[..size]).filter(|mask| mask.contains(&false));
    let orientations = &ORIENTATIONS[..if planar || image.slices.is_none() { 1 } else { 3 }];
    let planes: Vec<_> = orientations.iter().map(|&o| Planes::new(shape, inside, o)).collect();
    check_room(&planes, scales)?;
    let luma = with_pixels!(image.pixels, pixels => luma(pixels, levelling, size, run))?;
    let channels = colour.then_some(image.pixels);
    let rows = run.map(scales.len(), |index| {
        let ((scale, enough, sparsest), mut row) = (spacings[index], Vec::new());
        // Each family of planes counts alike, however many windows the region's shape gives it.
        for family in &planes {
            let [_, strides @ ..] = family.strides;
            let source = Source { luma: &luma, channels, levelling, strides };
            let places = family.windows(4 * scale, enough, sparsest);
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

/// BT.601 luma of the levels. That of a grey pixel is exactly its level.
fn luma<T>(pixels: &[T], levelling: Levelling, size: usize, run: &Run) -> Result<Vec<f64>>
where
    T: Copy + Into<f64> + Sync,
{
    let mut luma = vec![0.0; size];
    run.fill(&mut luma, CHUNK, |start, luma| {
        let channel =
            |index: usize| pixels[index * size + start..].iter().map(|&v| levelling.level(v));
        vectorized!(run, {
            if pixels.len() == size {
                luma.iter_mut().zip(channel(0)).for_each(|(luma, level)| *luma = level);
            } else {
                for (luma, ((r, g), b)) in
                    luma.iter_mut().zip(channel(0).zip(channel(1)).zip(channel(2)))
                {
                    *luma = g + (0.299 * (r - g) + 0.114 * (b - g));
                }
            }
        });
    })?;
    Ok(luma)
}
