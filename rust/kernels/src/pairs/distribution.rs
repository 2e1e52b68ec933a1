//! Distribution entropy: the Shannon entropy of a histogram of all distances.

use super::distance::{BATCH, Distances, Sink, Sizes, with_templates};
use super::estimate::{Drawing, Totals, solve};
use super::extremes::{closest, farthest};
use super::lane::Lane;
use super::population::{Pairs, Population};
use crate::error::require;
use crate::tally::Tally;
use crate::vector::Aligned;
use crate::{Estimate, Measure, Result, Run, ScaledImage, Template, vectorized};

/// How many equal bins span the distances from the least to the greatest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bins {
    Count(usize),
    Sturges,
    Rice,
    SquareRoot,
    Doane,
}

const MOST_BINS: usize = 1 << 24;

/// Gives the entropy in nats, or as a share of its maximum.
pub struct Distribution {
    template: Template,
    bins: Bins,
    normalized: bool,
}

impl Distribution {
    pub fn new(template: Template, bins: Bins, normalized: bool) -> Result<Self> {
        if let Bins::Count(count) = bins {
            require((2..=MOST_BINS).contains(&count), "there must be 2 to 2^24 bins")?;
        }
        Ok(Self { template, bins, normalized })
    }

    fn bin_count(&self, histogram: &Histogram, scaled: &ScaledImage) -> Result<f64> {
        let pairs = histogram.population.pairs();
        Ok(match self.bins {
            Bins::Count(count) => count as f64,
            Bins::Sturges => (pairs.log2() + 1.0).ceil(),
            Bins::Rice => (2.0 * pairs.cbrt()).ceil(),
            Bins::SquareRoot => pairs.sqrt().ceil(),
            Bins::Doane => {
                let sample = Pairs::Drawn { seed: scaled.seed, blocks: 1024 };
                let drawn =
                    scaled.precision.is_some() && sample.count(histogram.population) < pairs;
                let counts = histogram.count(1 << 16, if drawn { sample } else { Pairs::All })?;
                let spread = (6.0 * (pairs - 2.0) / ((pairs + 1.0) * (pairs + 3.0))).sqrt();
                (1.0 + pairs.log2() + (1.0 + skewness(&counts).abs() / spread).log2()).ceil()
            }
        })
    }
}

fn skewness(counts: &[u64]) -> f64 {
    let total = counts.iter().sum::<u64>() as f64;
    let moment = |centre: f64, power: i32| {
        let term = |(bin, &count): (usize, &u64)| count as f64 * (bin as f64 - centre).powi(power);
        counts.iter().enumerate().map(term).sum::<f64>() / total
    };
    let mean = moment(0.0, 1);
    let skewness = moment(mean, 3) / moment(mean, 2).powf(1.5);
    if skewness.is_finite() { skewness } else { 0.0 }
}

impl Measure for Distribution {
    fn outputs(&self) -> usize {
        1
    }

    fn template(&self) -> Option<&Template> {
        Some(&self.template)
    }

    fn is_pairwise(&self) -> bool {
        true
    }

    fn measure(&self, scaled: &ScaledImage, run: &Run) -> Result<Vec<Estimate>> {
        if scaled.views.statistics(run)?.constant {
            return Ok(vec![Estimate::exact(0.0)]);
        }
        let window = self.template.on(scaled.first())?;
        let population = &Population::new(window, scaled)?;
        let distances = &Distances::new(scaled, window, Sizes::One, false, run)?;
        let (mut least, mut greatest) = (u64::MAX, 0);
        for origins in &population.origins {
            with_templates!(&distances.templates, templates => {
                least = least.min(closest(templates, origins, run)?);
                greatest = greatest.max(farthest(templates, origins));
            });
        }
        if least == greatest {
            return Ok(vec![Estimate::exact(0.0)]);
        }
        let histogram = Histogram { population, distances, least, range: greatest - least, run };
        let bins = self.bin_count(&histogram, scaled)?;
        require(bins <= MOST_BINS as f64, "this rule gives over 2^24 bins; name their number")?;
        let unit = if self.normalized { bins.ln() } else { 1.0 };
        // The entropy of a sample of n falls short by about bins / 2n.
        let fewest = scaled
            .precision
            .map_or(0.0, |goal| 4.0 * bins.min(histogram.range as f64) / (goal * unit));
        solve(scaled, population, 1, Drawing { fewest, ..Drawing::BLOCKS }, run, |pairs| {
            Ok(vec![Counts { counts: histogram.count(bins as usize, pairs)?, unit }])
        })
    }
}

#[derive(Clone, Default)]
struct Counts {
    counts: Vec<u64>,
    unit: f64,
}

impl Totals for Counts {
    fn merge(&mut self, other: &Self) {
        if self.counts.is_empty() {
            return self.clone_from(other);
        }
        self.counts.iter_mut().zip(&other.counts).for_each(|(own, other)| *own += other);
    }

    fn value(&self) -> f64 {
        let total = self.counts.iter().sum::<u64>() as f64;
        let shares =
            self.counts.iter().filter(|&&count| count > 0).map(|&count| count as f64 / total);
        shares.map(|share| -share * share.ln()).sum::<f64>() / self.unit
    }
}

struct Histogram<'a> {
    population: &'a Population,
    distances: &'a Distances,
    least: u64,
    range: u64,
    run: &'a Run,
}

impl Histogram<'_> {
    /// The counts of `bins` bins, less some that must be empty.
    fn count(&self, bins: usize, pairs: Pairs) -> Result<Vec<u64>> {
        // From two bins a step on, every distance has a bin of its own.
        let bins = bins.min(2 * self.range as usize);
        // One more bin partners the odd one out.
        let side = bins + 1;
        let paired = side <= 128;
        let cells = if paired { side * side } else { side };
        let range = self.range as f64;
        let sinks = self.distances.walk(self.population, pairs, self.run, || Binner {
            tally: Tally::new(cells, self.distances.repetitive || cells < 2048),
            least: self.least as f64,
            bins_per_step: bins as f64 / range,
            nudge: 0.5 / range - 0.5,
            bins: bins as u32,
            paired,
            codes: Aligned::new(BATCH),
        })?;
        let mut counts = Tally::counts(sinks.iter().map(|sink| &sink.tally), cells, self.run);
        if paired {
            let both = |bin| {
                (0..side).map(|other| counts[bin * side + other] + counts[other * side + bin]).sum()
            };
            counts = (0..side).map(both).collect();
        }
        counts.truncate(bins);
        Ok(counts)
    }
}

struct Binner {
    tally: Tally,
    least: f64,
    bins_per_step: f64,
    /// Makes rounding to the nearest bin into rounding down, with a distance on an edge above it.
    nudge: f64,
    bins: u32,
    /// Whether two pairs are counted with one store, in a square table.
    paired: bool,
    codes: Aligned<u32>,
}

impl Sink for Binner {
    fn take<T: Lane>(&mut self, distances: &[T], _: &[T], run: &Run) {
        const SHIFTER: f64 = (3u64 << 51) as f64;
        let Self { least, bins_per_step, nudge, bins, paired, .. } = *self;
        let offset = nudge - least * bins_per_step;
        let mut codes =
            &mut self.codes[..distances.len().next_multiple_of(1 + usize::from(paired))];
        codes[distances.len()..].fill(bins);
        vectorized!(run, {
            for (code, distance) in codes.iter_mut().zip(distances) {
                let place = distance.as_f64() * bins_per_step + offset;
                *code = ((place + SHIFTER).to_bits() as u32).min(bins - 1);
            }
        });
        if paired {
            let (firsts, seconds) = codes.split_at_mut(codes.len() / 2);
            let both = firsts.iter_mut().zip(seconds.iter());
            vectorized!(
                run,
                both.for_each(|(first, second)| *first = *first * (bins + 1) + second)
            );
            codes = firsts;
        }
        self.tally.add(codes);
    }
}
