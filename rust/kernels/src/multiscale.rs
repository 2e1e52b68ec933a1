//! Taking measures of a batch of images, over scales.

use std::slice::from_ref;
use std::sync::Arc;

use crate::error::require;
use crate::scaled_image::Views;
use crate::{Blocks, Error, Image, Picture, Result, Run, ScaledImage, Template, Window};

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

/// One pass over a scaled image that gives one or more values.
pub trait Measure: Send + Sync {
    /// How many values [`Measure::measure`] returns.
    fn outputs(&self) -> usize;
    /// The template, unless single pixels are measured.
    fn template(&self) -> Option<&Template>;
    /// Whether the grown template is measured too, and so must fit.
    fn grows(&self) -> bool {
        false
    }
    /// Whether the measure compares pairs of windows, and so needs two.
    fn is_pairwise(&self) -> bool {
        false
    }
    /// Whether it is quicker once the other measures have been taken. Its values are the same.
    fn follows_others(&self) -> bool {
        false
    }
    fn measure(&self, scaled: &ScaledImage, run: &Run) -> Result<Vec<Estimate>>;
}

/// How a scale `t` is made from the original.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Graining {
    /// Blocks from the first corner.
    Plain,
    /// The mean of the values over all shifts of the blocks.
    Composite,
    /// The value of the counts pooled over those shifts.
    Refined,
}

/// What to compute for each image.
pub struct Plan {
    pub measures: Vec<Arc<dyn Measure>>,
    pub scales: Vec<usize>,
    pub graining: Graining,
    /// Whether windows and blocks lie within the slices of a volume.
    pub planar: bool,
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
        let pixels = image.shape().iter().product::<usize>() as f64;
        let axes = if self.planar || image.slices.is_none() { 2 } else { 3 };
        let mut cost = pixels * self.scales.len() as f64;
        for &scale in &self.scales {
            let area = (scale as f64).powi(axes as i32);
            let views = if self.graining == Graining::Plain { 1.0 } else { area };
            for measure in &self.measures {
                let taps = measure.template().map_or(1, |template| template.taps(axes)) as f64;
                let windows = pixels / area;
                let each = if measure.is_pairwise() {
                    windows * (0.13 + 0.005 * taps)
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
        let mut picture = Picture::new(image, run)?;
        picture.planar |= self.planar;
        let needs: Vec<Need> = self
            .measures
            .iter()
            .map(|measure| Need::of(&**measure, &picture))
            .collect::<Result<_>>()?;
        if !self.lenient {
            // The coarsest scale is the likeliest not to fit: say so before the long work.
            let coarsest = self.scales.iter().copied().max().unwrap_or(1);
            if let Some(&need) =
                needs.iter().find(|&&need| !self.fits(need, &picture, coarsest, run))
            {
                return Err(self.too_small(need, &picture, coarsest, run));
            }
        }
        let original = Views::new(from_ref(&picture));
        let scales = |index: usize| self.apply_at(&original, &needs, self.scales[index], run);
        // Each scale of a huge image keeps the threads busy, and together they would crowd memory.
        let values = match picture.levels.len() > 1 << 23 {
            true => (0..self.scales.len()).map(scales).collect(),
            false => run.map(self.scales.len(), scales),
        };
        Ok(values?.concat())
    }

    fn apply_at(
        &self,
        original: &Views,
        needs: &[Need],
        scale: usize,
        run: &Run,
    ) -> Result<Vec<Estimate>> {
        let picture = &original.pictures[0];
        let grains = if scale == 1 { Vec::new() } else { self.grains(picture, scale, run)? };
        let coarse: Vec<Views> = self.pools(&grains).map(Views::new).collect();
        let pools = if scale == 1 { from_ref(original) } else { &coarse };
        let take = |index: usize| {
            let (measure, need) = (&*self.measures[index], needs[index]);
            if pools.is_empty() || !pools.iter().all(|views| need.is_met(views.pictures)) {
                return match self.lenient {
                    true => Ok(vec![Estimate::MISFIT; measure.outputs()]),
                    false => Err(self.too_small(need, picture, scale, run)),
                };
            }
            let parts = run.map(pools.len(), |shift| {
                let views = &pools[shift];
                let scaled = ScaledImage {
                    views,
                    basis: if self.renormalize { views } else { original },
                    // The errors of the shifts are independent, so they shrink in the mean.
                    precision: self.precision.map(|goal| goal * (pools.len() as f64).sqrt()),
                    seed: self.seed ^ ((scale as u64) << 48) ^ ((shift as u64) << 32),
                };
                measure.measure(&scaled, run)
            })?;
            Ok(mean(&parts))
        };
        let mut measured = vec![Vec::new(); self.measures.len()];
        for late in [false, true] {
            let turn: Vec<usize> = (0..measured.len())
                .filter(|&i| self.measures[i].follows_others() == late)
                .collect();
            for (values, &index) in
                run.map(turn.len(), |next| take(turn[next]))?.into_iter().zip(&turn)
            {
                measured[index] = values;
            }
        }
        Ok(measured.concat())
    }

    fn blocks(&self, scale: usize) -> Blocks {
        Blocks { scale, shifts: if self.graining == Graining::Plain { 1 } else { scale } }
    }

    /// The coarse pictures of a scale, all of one shape; none if no block fits.
    fn grains(&self, picture: &Picture, scale: usize, run: &Run) -> Result<Vec<Picture>> {
        self.blocks(scale).sum(picture, self.blocks(scale).shifts, run)
    }

    /// The sets of coarse pictures that each give one value.
    fn pools<'a>(&self, grains: &'a [Picture]) -> std::slice::Chunks<'a, Picture> {
        grains.chunks(if self.graining == Graining::Refined { grains.len().max(1) } else { 1 })
    }

    fn fits(&self, need: Need, picture: &Picture, scale: usize, run: &Run) -> bool {
        let blocks = self.blocks(scale);
        let windows: usize = need.window.grid(blocks.shape(picture)).iter().product();
        if windows < need.count || picture.inside.is_none() {
            return windows >= need.count;
        }
        if scale == 1 {
            return need.is_met(from_ref(picture));
        }
        // The first shift alone settles most scales, at a small part of the cost.
        let first = blocks.sum(picture, 1, run).is_ok_and(|first| need.is_met(&first));
        let all = |grains: Vec<Picture>| self.pools(&grains).all(|views| need.is_met(views));
        match (self.graining, first) {
            (Graining::Composite, true) | (Graining::Refined, false) => {
                self.grains(picture, scale, run).is_ok_and(all)
            }
            _ => first,
        }
    }

    fn too_small(&self, need: Need, picture: &Picture, scale: usize, run: &Run) -> Error {
        let sides =
            |shape: &[usize]| shape.iter().map(usize::to_string).collect::<Vec<_>>().join("×");
        let (span, shape) = (need.window.span(), picture.shape);
        let image = match (&picture.inside, picture.planar && shape[1] == 1) {
            (Some(_), _) => "image's masked region".into(),
            (None, true) => format!("{} image", sides(&shape[2..])),
            (None, false) => format!("{} volume", sides(&shape[1..])),
        };
        let ceiling =
            picture.axes().map(|axis| shape[axis] / span[axis]).fold(scale - 1, usize::min);
        let advice = match (1..=ceiling).rfind(|&finer| self.fits(need, picture, finer, run)) {
            Some(scale) => format!("the largest scale that fits is {scale}"),
            None if picture.planar => "no scale fits, so use a larger image or a smaller m".into(),
            None => "no scale fits, so use planar=True or a smaller m".into(),
        };
        let windows = if need.count > 1 { "two windows" } else { "a window" };
        let span = sides(&span[picture.axes()]);
        Error::Shape(format!(
            "the {image} is too small for {windows} of {span} pixels at scale {scale}; {advice}"
        ))
    }
}

/// The windows that a measure needs in a scaled image.
#[derive(Clone, Copy)]
struct Need {
    window: Window,
    count: usize,
}

impl Need {
    fn of(measure: &dyn Measure, picture: &Picture) -> Result<Self> {
        let joint = picture.shape[0] > 1;
        require(!joint || measure.is_pairwise(), "only pairwise measures take joint colour")?;
        let window = measure.template().map_or(Ok(Window::pixel(picture)), |t| t.on(picture))?;
        let window = if measure.grows() { window.grown() } else { window };
        Ok(Self { window, count: 1 + usize::from(measure.is_pairwise()) })
    }

    fn is_met(self, views: &[Picture]) -> bool {
        views.iter().any(|view| self.window.count(view) >= self.count)
    }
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
