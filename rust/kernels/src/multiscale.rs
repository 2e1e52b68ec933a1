//! Taking measures of a batch of images, over scales.

use std::slice::from_ref;
use std::sync::Arc;

use crate::error::require;
use crate::scene::Views;
use crate::{Error, Image, Picture, Result, Run, Scene, Window};

/// A value with its standard error, which is zero if the value is exact. NaN means undefined.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    pub value: f64,
    pub error: f64,
}

impl Estimate {
    /// What a lenient plan gives where a scale does not fit. Only its error is negative.
    const MISFIT: Self = Self { value: f64::NAN, error: -1.0 };

    pub(crate) fn exact(value: f64) -> Self {
        // Adding zero turns −0 into 0.
        Self { value: value + 0.0, error: 0.0 }
    }
}

/// One pass over a scene that gives one or more values.
pub trait Measure: Send + Sync {
    /// How many values [`Measure::measure`] returns.
    fn outputs(&self) -> usize;
    /// The window that must fit in a scene.
    fn window(&self) -> Window;
    /// Whether the measure compares pairs of windows, and so needs two.
    fn is_pairwise(&self) -> bool {
        false
    }
    fn measure(&self, scene: &Scene, run: &Run) -> Result<Vec<Estimate>>;
}

/// How a scale `t` is made from the original.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Graining {
    /// Blocks from the top-left corner.
    Plain,
    /// The mean of the values over all `t`×`t` shifts of the blocks.
    Composite,
    /// The value of the counts pooled over those shifts.
    Refined,
}

/// What to compute for each image.
pub struct Plan {
    pub measures: Vec<Arc<dyn Measure>>,
    pub scales: Vec<usize>,
    pub graining: Graining,
    /// Whether the mean and the deviation are taken anew at each scale.
    pub renormalize: bool,
    pub precision: Option<f64>,
    pub seed: u64,
    /// Whether a scale that does not fit gives NaN, not an error.
    pub lenient: bool,
}

impl Plan {
    /// How many values each scale gives.
    pub fn outputs(&self) -> usize {
        self.measures.iter().map(|measure| measure.outputs()).sum()
    }

    /// A rough count of the nanoseconds that one thread needs for the exact values.
    pub fn cost(&self, image: &Image) -> f64 {
        let pixels = (image.height * image.width) as f64;
        let mut cost = pixels * self.scales.len() as f64;
        for &scale in &self.scales {
            let area = (scale as f64).powi(2);
            let views = if self.graining == Graining::Plain { 1.0 } else { area };
            for measure in &self.measures {
                let (windows, taps) = (pixels / area, measure.window().taps() as f64);
                let each = if measure.is_pairwise() {
                    windows * (0.12 + 0.003 * taps)
                } else {
                    1.0 + 0.05 * taps * taps
                };
                cost += views * (500.0 + windows * each);
            }
        }
        cost
    }

    /// The values of all images, ordered by image, then scale, then measure.
    pub fn apply(&self, images: &[Image], run: &Run) -> Result<Vec<Estimate>> {
        require(self.scales.iter().all(|scale| (1..=1 << 15).contains(scale)), "bad scale")?;
        require(self.precision.is_none_or(|precision| precision > 0.0), "bad precision")?;
        let one = |index| self.apply_to(&images[index], run).map_err(|error| error.in_image(index));
        Ok(run.map(images.len(), one)?.concat())
    }

    fn apply_to(&self, image: &Image, run: &Run) -> Result<Vec<Estimate>> {
        let picture = Picture::new(image, run)?;
        if !self.lenient {
            // The coarsest scale is the likeliest not to fit: say so before the long work.
            let coarsest = self.scales.iter().copied().max().unwrap_or(1);
            let misfit =
                |measure: &&Arc<dyn Measure>| !self.fits(&***measure, &picture, coarsest, run);
            if let Some(measure) = self.measures.iter().find(misfit) {
                return Err(self.too_small(&**measure, &picture, coarsest, run));
            }
        }
        let original = Views::new(from_ref(&picture));
        let scales = |index: usize| self.apply_at(&original, self.scales[index], run);
        Ok(run.map(self.scales.len(), scales)?.concat())
    }

    fn apply_at(&self, original: &Views, scale: usize, run: &Run) -> Result<Vec<Estimate>> {
        let picture = &original.pictures[0];
        let grains = if scale == 1 { Vec::new() } else { self.grains(picture, scale, run)? };
        let coarse: Vec<Views> = self.pools(&grains).map(Views::new).collect();
        let pools = if scale == 1 { from_ref(original) } else { &coarse };
        let measured = run.map(self.measures.len(), |index| {
            let measure = &*self.measures[index];
            if pools.is_empty() || !pools.iter().all(|views| has_windows(measure, views.pictures)) {
                return match self.lenient {
                    true => Ok(vec![Estimate::MISFIT; measure.outputs()]),
                    false => Err(self.too_small(measure, picture, scale, run)),
                };
            }
            let parts = run.map(pools.len(), |shift| {
                let views = &pools[shift];
                let scene = Scene {
                    views,
                    basis: if self.renormalize { views } else { original },
                    // The errors of the shifts are independent, so they shrink in the mean.
                    precision: self.precision.map(|goal| goal * (pools.len() as f64).sqrt()),
                    seed: self.seed ^ ((scale as u64) << 48) ^ ((shift as u64) << 32),
                };
                measure.measure(&scene, run)
            })?;
            Ok(mean(&parts))
        })?;
        Ok(measured.concat())
    }

    /// How many shifts of the blocks there are each way, and the shape that fits in all of them.
    fn layout(&self, picture: &Picture, scale: usize) -> (usize, [usize; 2]) {
        let shifts = if self.graining == Graining::Plain { 1 } else { scale };
        (shifts, picture.shape().map(|side| (side + 1).saturating_sub(shifts) / scale))
    }

    /// The coarse pictures of a scale, all of one shape; none if no block fits.
    fn grains(&self, picture: &Picture, scale: usize, run: &Run) -> Result<Vec<Picture>> {
        let (shifts, shape) = self.layout(picture, scale);
        let rows = run.map(if shape.contains(&0) { 0 } else { shifts }, |top| {
            let tall = picture.sum_rows(scale, top, shape[0], run)?;
            run.map(shifts, |left| tall.sum_columns(scale, left, shape[1], run))
        })?;
        Ok(rows.into_iter().flatten().collect())
    }

    /// The sets of coarse pictures that each give one value.
    fn pools<'a>(&self, grains: &'a [Picture]) -> std::slice::Chunks<'a, Picture> {
        grains.chunks(if self.graining == Graining::Refined { grains.len().max(1) } else { 1 })
    }

    fn fits(&self, measure: &dyn Measure, picture: &Picture, scale: usize, run: &Run) -> bool {
        let (_, shape) = self.layout(picture, scale);
        let windows: usize = measure.window().grid(shape).iter().product();
        if windows <= usize::from(measure.is_pairwise()) || picture.inside.is_none() {
            return windows > usize::from(measure.is_pairwise());
        }
        // The first shift alone rules out most scales, at a small part of the cost.
        let first = picture
            .sum_rows(scale, 0, shape[0], run)
            .and_then(|tall| tall.sum_columns(scale, 0, shape[1], run));
        if !first.is_ok_and(|first| has_windows(measure, &[first])) {
            return false;
        }
        let all_fit =
            |grains: Vec<Picture>| self.pools(&grains).all(|views| has_windows(measure, views));
        self.graining != Graining::Composite || self.grains(picture, scale, run).is_ok_and(all_fit)
    }

    fn too_small(
        &self,
        measure: &dyn Measure,
        picture: &Picture,
        scale: usize,
        run: &Run,
    ) -> Error {
        let span = measure.window().span();
        let ceiling = (picture.height / span[0]).min(picture.width / span[1]).min(scale - 1);
        Error::TooSmall {
            height: picture.height,
            width: picture.width,
            masked: picture.inside.is_some(),
            span,
            windows: 1 + usize::from(measure.is_pairwise()),
            scale,
            fitting_scale: (1..=ceiling).rfind(|&finer| self.fits(measure, picture, finer, run)),
        }
    }
}

fn has_windows(measure: &dyn Measure, views: &[Picture]) -> bool {
    views.iter().any(|view| measure.window().count(view) > usize::from(measure.is_pairwise()))
}

/// The means of independent estimates.
fn mean(parts: &[Vec<Estimate>]) -> Vec<Estimate> {
    let count = parts.len() as f64;
    let of_output = |output: usize| Estimate {
        value: parts.iter().map(|part| part[output].value).sum::<f64>() / count,
        error: parts.iter().map(|part| part[output].error.powi(2)).sum::<f64>().sqrt() / count,
    };
    (0..parts[0].len()).map(of_output).collect()
}
