//! One scale of a picture, with the statistics that tolerances and classes are taken from.

use std::borrow::Cow;
use std::sync::OnceLock;

use crate::picture::select;
use crate::run::CHUNK;
use crate::vector::{bounds, sum};
use crate::{Picture, Result, Run, Window, vectorized};

/// The scale on which a tolerance is given.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Normalize {
    /// In standard deviations.
    ZScore,
    /// In shares of the storage type's full scale.
    Unit,
    /// In the stored values.
    Raw,
}

/// A summary of the levels inside the mask.
#[derive(Clone, Copy, Debug)]
pub struct Statistics {
    pub count: f64,
    pub total: f64,
    /// The root of the channels' mean variance.
    pub deviation: f64,
    pub low: f64,
    pub high: f64,
    /// Whether each channel has one level.
    pub constant: bool,
}

/// Pictures of one shape whose windows are pooled: several for refined composite scales, else one.
pub struct Views<'a> {
    pub pictures: &'a [Picture],
    statistics: OnceLock<Statistics>,
    /// Left by fuzzy entropy with m=2 for m=1: its small window, and the pairs at each distance.
    pub(crate) distances_of_twos: OnceLock<(Window, Vec<u64>)>,
}

impl<'a> Views<'a> {
    pub(crate) fn new(pictures: &'a [Picture]) -> Self {
        Self { pictures, statistics: OnceLock::new(), distances_of_twos: OnceLock::new() }
    }

    /// The levels of a channel inside the mask.
    pub fn levels(&self, channel: usize) -> Cow<'a, [f64]> {
        let of = |view: &'a Picture| {
            let length = view.levels.len() / view.shape[0];
            select(&view.levels[channel * length..][..length], view.inside.as_deref())
        };
        match self.pictures {
            [only] => of(only),
            all => all.iter().flat_map(|view| of(view).into_owned()).collect(),
        }
    }

    pub fn statistics(&self, run: &Run) -> Result<Statistics> {
        // Not `get_or_init`: a thread that blocks in it could be holding up the one inside.
        if let Some(&known) = self.statistics.get() {
            return Ok(known);
        }
        let mut all = self.of_channel(0, run)?;
        for channel in 1..self.pictures[0].shape[0] {
            let next = self.of_channel(channel, run)?;
            let (before, after) = (all.deviation.powi(2), next.deviation.powi(2));
            all = Statistics {
                count: all.count + next.count,
                total: all.total + next.total,
                deviation: (before + (after - before) / (channel + 1) as f64).sqrt(),
                low: all.low.min(next.low),
                high: all.high.max(next.high),
                constant: all.constant && next.constant,
            };
        }
        Ok(*self.statistics.get_or_init(|| all))
    }

    fn of_channel(&self, channel: usize, run: &Run) -> Result<Statistics> {
        let levels = self.levels(channel);
        let chunks: Vec<&[f64]> = levels.chunks(CHUNK).collect();
        let parts = run.map(chunks.len(), |index| {
            Ok(vectorized!(run, (sum(chunks[index], |v| v), bounds(chunks[index]))))
        })?;
        let count = levels.len() as f64;
        let total: f64 = parts.iter().map(|part| part.0).sum();
        let low = parts.iter().map(|part| part.1.0).fold(f64::INFINITY, f64::min);
        let high = parts.iter().map(|part| part.1.1).fold(f64::NEG_INFINITY, f64::max);
        // Squares about a whole number add up exactly, so in any order to the same result.
        let mean = total / count;
        let whole = self.pictures[0].whole;
        let centre = if whole { mean.round() } else { mean };
        let squares = run.map(chunks.len(), |index| {
            Ok(vectorized!(run, sum(chunks[index], |v| (v - centre) * (v - centre))))
        })?;
        let off_centre = if whole { (total - centre * count) / count } else { 0.0 };
        let variance = squares.iter().sum::<f64>() / count - off_centre * off_centre;
        let deviation = variance.max(0.0).sqrt();
        Ok(Statistics { count, total, deviation, low, high, constant: low == high })
    }
}

/// What a measure is taken of.
pub struct ScaledImage<'a> {
    pub views: &'a Views<'a>,
    /// Where the mean, the deviation and class limits come from: the original, or `views`.
    pub basis: &'a Views<'a>,
    /// The standard error that will do for a pairwise measure; `None` asks for the exact value.
    pub precision: Option<f64>,
    pub seed: u64,
}

impl ScaledImage<'_> {
    /// One of the views, for what they all share.
    pub fn first(&self) -> &Picture {
        &self.views.pictures[0]
    }

    /// How many levels of the views make one level of the basis.
    pub fn gain(&self) -> f64 {
        self.first().block / self.basis.pictures[0].block
    }

    /// How many levels of the views make one unit of a tolerance.
    pub fn levels_per_unit(&self, normalize: Normalize, run: &Run) -> Result<f64> {
        let view = self.first();
        Ok(match normalize {
            Normalize::ZScore => self.basis.statistics(run)?.deviation * self.gain(),
            Normalize::Unit => view.full_scale * view.block / view.step,
            Normalize::Raw => view.block / view.step,
        })
    }
}
