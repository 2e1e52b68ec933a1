//! Permutation entropy and statistical complexity: patterns are the order of a window's pixels.

use std::f64::consts::LN_2;
use std::ops::Range;

use super::pattern_counts::{Alphabet, PatternCounts};
use crate::error::require;
use crate::{Estimate, Measure, Result, Run, ScaledImage, Template, vectorized};

/// Gives the entropy, the entropy as a share of its maximum, and the statistical complexity.
/// Of two equal pixels, the earlier in reading order counts as the lower.
pub struct Permutation {
    template: Template,
}

impl Permutation {
    pub fn new(template: Template) -> Result<Self> {
        require(template.taps(3) > 1, "an order needs at least two pixels")?;
        Ok(Self { template })
    }
}

/// The Lehmer code: a tap's digit is the number of later taps that are lower.
struct Orders {
    taps: usize,
}

impl Alphabet for Orders {
    fn radix(&self, tap: usize) -> u32 {
        (self.taps - tap) as u32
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
        vectorized!(run, {
            for (start, words) in (0..).step_by(STRETCH).zip(words.chunks_mut(STRETCH)) {
                for tap in taps.clone() {
                    let radix = self.radix(tap);
                    words.iter_mut().for_each(|word| *word *= radix);
                    let own = &levels[start + offsets[tap]..];
                    for later in &offsets[tap + 1..] {
                        for ((word, own), other) in
                            words.iter_mut().zip(own).zip(&levels[start + later..])
                        {
                            *word += u32::from(other < own);
                        }
                    }
                }
            }
        })
    }
}

impl Measure for Permutation {
    fn outputs(&self) -> usize {
        3
    }

    fn template(&self) -> Option<&Template> {
        Some(&self.template)
    }

    fn measure(&self, scaled: &ScaledImage, run: &Run) -> Result<Vec<Estimate>> {
        let window = self.template.on(scaled.first())?;
        let pattern_counts =
            PatternCounts::take(&Orders { taps: window.taps() }, window, scaled, run)?;
        let entropy = pattern_counts.entropy();
        // The number of orders overflows from 171 taps on; its logarithm does not.
        let ln_orders: f64 = (2..=window.taps()).map(|k| (k as f64).ln()).sum();
        let uniform = (-ln_orders).exp();
        let unseen = (1.0 - pattern_counts.sum(|_| uniform)) / 2.0 * (ln_orders + LN_2);
        let mixture =
            unseen + pattern_counts.sum(|p| -(p + uniform) / 2.0 * ((p + uniform) / 2.0).ln());
        let divergence = (mixture - (entropy + ln_orders) / 2.0).max(0.0);
        let greatest = LN_2 - (uniform * ln_orders + (1.0 + uniform) * uniform.ln_1p()) / 2.0;
        let share = (entropy / ln_orders).min(1.0);
        Ok([entropy, share, share * divergence / greatest].map(Estimate::exact).into())
    }
}
