//! Dispersion entropy: patterns are the classes of a window's pixels.

use std::ops::Range;

use super::pattern_counts::{Alphabet, PatternCounts};
use crate::error::require;
use crate::{Estimate, Measure, Result, Run, ScaledImage, Template, vectorized};

/// Where the limits between classes lie. A pixel on a limit is in the upper class.
#[derive(Clone, Debug, PartialEq)]
pub enum Mapping {
    /// At these rising z-scores.
    Scores(Vec<f64>),
    /// Evenly between the least and the greatest value.
    Linear,
    /// So that classes are as equal in size as they can be with equal pixels kept together.
    Equal,
    /// Where Lloyd's algorithm settles when it starts from the `Equal` classes.
    KMeans,
}

/// Gives the entropy and the reverse entropy, each as it is and as a share of its maximum.
pub struct Dispersion {
    template: Template,
    classes: usize,
    mapping: Mapping,
}

impl Dispersion {
    pub fn new(template: Template, classes: usize, mapping: Mapping) -> Result<Self> {
        require((2..=1 << 16).contains(&classes), "there must be 2 to 65536 classes")?;
        if let Mapping::Scores(scores) = &mapping {
            require(scores.len() == classes - 1, "there must be one limit between two classes")?;
        }
        Ok(Self { template, classes, mapping })
    }

    /// The limits in levels of the scaled image's views. Dividing last keeps a tie with one exact.
    fn limits(&self, scaled: &ScaledImage, run: &Run) -> Result<Vec<f64>> {
        let (gain, classes) = (scaled.gain(), self.classes as f64);
        let basis = scaled.basis.statistics(run)?;
        if let Mapping::Scores(scores) = &self.mapping {
            let mean = basis.total * gain / basis.count;
            return Ok(scores.iter().map(|score| mean + score * basis.deviation * gain).collect());
        }
        let ranks = (1..self.classes).map(|class| class as f64);
        if self.mapping == Mapping::Linear {
            let range = (basis.high - basis.low) * gain;
            return Ok(ranks.map(|rank| basis.low * gain + rank * range / classes).collect());
        }
        let mut sorted = scaled.basis.levels(0).into_owned();
        sorted.sort_unstable_by(f64::total_cmp);
        let place = |rank: f64| (rank * (basis.count / classes)).round_ties_even() as usize;
        let mut limits: Vec<f64> =
            ranks.map(|rank| sorted[place(rank).min(sorted.len() - 1)]).collect();
        if self.mapping == Mapping::KMeans {
            settle_means(&sorted, &mut limits);
        }
        Ok(limits.iter().map(|limit| limit * gain).collect())
    }
}

/// Lloyd's algorithm on sorted values.
fn settle_means(sorted: &[f64], limits: &mut [f64]) {
    let mut running = vec![0.0];
    running.extend(sorted.iter().scan(0.0, |total, value| {
        *total += value;
        Some(*total)
    }));
    for _ in 0..1000 {
        let mut starts = vec![0];
        starts.extend(limits.iter().map(|&limit| sorted.partition_point(|&value| value < limit)));
        starts.push(sorted.len());
        let centre = |class: usize| match (starts[class], starts[class + 1]) {
            (start, end) if start < end => (running[end] - running[start]) / (end - start) as f64,
            // An empty class restarts from the value next to it.
            (start, _) => sorted[start.min(sorted.len() - 1)],
        };
        let mut moved: Vec<f64> =
            (0..limits.len()).map(|class| (centre(class) + centre(class + 1)) / 2.0).collect();
        moved.sort_unstable_by(f64::total_cmp);
        if moved == limits {
            return;
        }
        limits.copy_from_slice(&moved);
    }
}

struct Classes {
    limits: Vec<f64>,
}

impl Alphabet for Classes {
    fn radix(&self, _tap: usize) -> u32 {
        self.limits.len() as u32 + 1
    }

    fn spell(
        &self,
        levels: &[f64],
        offsets: &[usize],
        taps: Range<usize>,
        words: &mut [u32],
        run: &Run,
    ) {
        const STRETCH: usize = 1024;
        let radix = self.radix(0);
        let mut classes = vec![0u32; levels.len()];
        vectorized!(run, {
            for (classes, levels) in classes.chunks_mut(STRETCH).zip(levels.chunks(STRETCH)) {
                for &limit in &self.limits {
                    for (class, &level) in classes.iter_mut().zip(levels) {
                        *class += u32::from(level >= limit);
                    }
                }
            }
            // Two taps a pass halve the stores.
            let (twos, odd) = offsets[taps].as_chunks::<2>();
            for (start, words) in (0..).step_by(STRETCH).zip(words.chunks_mut(STRETCH)) {
                for [first, second] in twos {
                    let digits = classes[start + first..].iter().zip(&classes[start + second..]);
                    for (word, (first, second)) in words.iter_mut().zip(digits) {
                        *word = (*word * radix + first) * radix + second;
                    }
                }
                for offset in odd {
                    for (word, class) in words.iter_mut().zip(&classes[start + offset..]) {
                        *word = *word * radix + class;
                    }
                }
            }
        })
    }
}

impl Measure for Dispersion {
    fn outputs(&self) -> usize {
        4
    }

    fn template(&self) -> Option<&Template> {
        Some(&self.template)
    }

    fn measure(&self, scaled: &ScaledImage, run: &Run) -> Result<Vec<Estimate>> {
        let classes = Classes { limits: self.limits(scaled, run)? };
        let window = self.template.on(scaled.first())?;
        let pattern_counts = PatternCounts::take(&classes, window, scaled, run)?;
        let ln_patterns = window.taps() as f64 * (self.classes as f64).ln();
        let entropy = pattern_counts.entropy().min(ln_patterns);
        let uniform = (-ln_patterns).exp();
        let reverse = (pattern_counts.sum(|p| p * p) - uniform).max(0.0);
        let values = [entropy, entropy / ln_patterns, reverse, reverse / (1.0 - uniform)];
        Ok(values.map(Estimate::exact).into())
    }
}
