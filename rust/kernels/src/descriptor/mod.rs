//! The tile descriptor of paper B: 33 statistics of each colour channel.
//!
//! A channel's values are, for the channel itself and its LL, LH, HL and HH wavelet bands: mean,
//! deviation, edge density, S_str and ln q. Then come the mean and deviation of its gradient's
//! magnitude, direction, x and y.

mod canny;
mod channels;
mod gradient;
mod hsv;
mod region;
mod wavelet;

use std::sync::OnceLock;

use crate::error::require;
use crate::renyi::structure;
use crate::run::CHUNK;
use crate::vector::{bounds, sum};
use crate::{Error, Image, Result, Run, vectorized};
use canny::Canny;
use channels::Channel;
pub use channels::ColourSpace;
pub use hsv::hsv_planes;
use region::Region;
pub use wavelet::FilterBank;

const BANDS: usize = 5;
const PER_BAND: usize = 5;
const EDGE_DENSITY: usize = 2;
const GRADIENT_VALUES: usize = 8;
pub const PER_CHANNEL: usize = BANDS * PER_BAND + GRADIENT_VALUES;

/// Gradients and coefficients up to this share of the channel's peak are rounding residue.
const EPSILON: f64 = 1e-10;

pub struct Descriptor {
    space: ColourSpace,
    filters: FilterBank,
    /// Each is `channel * PER_CHANNEL + value`.
    outputs: Vec<usize>,
    wanted: Vec<[bool; PER_CHANNEL]>,
}

/// A region, and its edge detector once a band has needed it.
struct Stage {
    region: Region,
    canny: OnceLock<Canny>,
}

impl Descriptor {
    pub fn new(space: ColourSpace, filters: FilterBank, outputs: Vec<usize>) -> Result<Self> {
        let mut wanted = vec![[false; PER_CHANNEL]; space.channels()];
        for &output in &outputs {
            require(output < wanted.len() * PER_CHANNEL, "no such value of the descriptor")?;
            wanted[output / PER_CHANNEL][output % PER_CHANNEL] = true;
        }
        Ok(Self { space, filters, outputs, wanted })
    }

    /// Describes an image whose rows hold `samples` interleaved values a pixel, 1 or 3.
    /// Its width and its mask count those values, not pixels.
    pub fn describe(&self, image: &Image, samples: usize, run: &Run) -> Result<Vec<f64>> {
        let (region, channels) = channels::split(image, samples, self.space, run)?;
        let coarse = self.filters.coarse_region(&region, run);
        let core = region.eroded(true);
        if region.height.min(region.width) < 3 || coarse.count == 0 || core.count == 0 {
            return Err(too_small(&region, &self.filters));
        }
        let [fine, coarse] =
            [region, coarse].map(|region| Stage { region, canny: OnceLock::new() });
        let parts = spread(run, &fine.region, channels.len(), |index| {
            self.describe_channel(
                &channels[index],
                &self.wanted[index],
                [&fine, &coarse],
                &core,
                run,
            )
        })?;
        Ok(self
            .outputs
            .iter()
            .map(|&output| parts[output / PER_CHANNEL][output % PER_CHANNEL])
            .collect())
    }

    fn describe_channel(
        &self,
        channel: &Channel,
        wanted: &[bool; PER_CHANNEL],
        [fine, coarse]: [&Stage; 2],
        core: &Region,
        run: &Run,
    ) -> Result<Vec<f64>> {
        let (low, high) = vectorized!(run, bounds(&channel.values));
        let epsilon = EPSILON * low.abs().max(high.abs());
        let (of_bands, of_gradient) = wanted.split_at(BANDS * PER_BAND);
        let bands = of_bands[PER_BAND..].contains(&true).then(|| {
            self.filters.transform(&channel.values, &fine.region, &coarse.region, epsilon, run)
        });
        let parts = spread(run, &fine.region, BANDS + 1, |part| {
            if part == BANDS {
                return Ok(if of_gradient.contains(&true) {
                    gradient::statistics(&channel.values, core, epsilon, channel.gain, run).to_vec()
                } else {
                    vec![0.0; GRADIENT_VALUES]
                });
            }
            let (values, stage) = match &bands {
                Some(bands) if part > 0 => (&bands[part - 1], coarse),
                _ => (&channel.values, fine),
            };
            let wanted = &of_bands[part * PER_BAND..][..PER_BAND];
            Ok(band_statistics(values, stage, wanted, epsilon, channel.gain, run)?.to_vec())
        })?;
        Ok(parts.concat())
    }
}

fn band_statistics(
    values: &[f64],
    stage: &Stage,
    wanted: &[bool],
    epsilon: f64,
    gain: f64,
    run: &Run,
) -> Result<[f64; PER_BAND]> {
    if !wanted.contains(&true) {
        return Ok([0.0; PER_BAND]);
    }
    let mut inside = stage.region.gather(values);
    let (low, high) = vectorized!(run, bounds(&inside));
    if high - low <= epsilon {
        return Ok([low * gain, 0.0, 0.0, 0.0, 0.0]);
    }
    let [mean, deviation] = vectorized!(run, moments(&inside));
    let mut edges = 0.0;
    if wanted[EDGE_DENSITY] {
        let canny = stage.canny.get_or_init(|| Canny::new(&stage.region, run));
        edges = canny.edge_density(values, &stage.region, epsilon, run)?;
    }
    let (mut structural, mut filling) = (0.0, 0.0);
    if wanted[EDGE_DENSITY + 1..].contains(&true) {
        (structural, filling) = vectorized!(run, simd => {
            inside.iter_mut().for_each(|value| *value = value.abs());
            structure(simd, &inside)
        });
    }
    Ok([mean * gain, deviation * gain, edges, structural, filling])
}

/// The mean and the standard deviation.
#[inline(always)]
fn moments(values: &[f64]) -> [f64; 2] {
    let count = values.len() as f64;
    let mean = sum(values, |value| value) / count;
    [mean, (sum(values, |value| (value - mean) * (value - mean)) / count).sqrt()]
}

/// Zero, never negative, in place of a value within `epsilon` of it.
#[inline(always)]
fn snap(value: f64, epsilon: f64) -> f64 {
    if value.abs() <= epsilon { 0.0 } else { value }
}

/// Runs the parts of one image, on several threads only if it is large enough to repay that.
fn spread<T: Send>(
    run: &Run,
    region: &Region,
    count: usize,
    part: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    if region.count < CHUNK / 2 { (0..count).map(part).collect() } else { run.map(count, part) }
}

fn too_small(region: &Region, filters: &FilterBank) -> Error {
    let (height, width) = (region.height, region.width);
    let side = (filters.len() + 1).max(3);
    Error::Shape(if region.count == height * width {
        format!(
            "the {height}×{width} image is too small for the descriptor, which needs 3×3 pixels"
        )
    } else {
        format!(
            "the masked region is too thin for the descriptor, which needs a {side}×{side} block inside it"
        )
    })
}
