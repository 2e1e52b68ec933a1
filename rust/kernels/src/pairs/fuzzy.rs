//! Fuzzy entropy, for any number of settings in one walk over the pairs.

use std::sync::OnceLock;

use super::Membership;
use super::displacement::Field;
use super::distance::{AnyTemplates, Distances, Sizes};
use super::estimate::{Drawing, Totals, solve};
use super::population::{Pairs, Population};
use super::spectrum::{Histograms, Survey, Weights};
use super::weights::{Curve, Weight};
use crate::error::require;
use crate::{Estimate, Measure, Normalize, Result, Run, ScaledImage, Template, Window};

#[derive(Clone, Copy, Debug)]
pub struct FuzzySetting {
    pub membership: Membership,
    pub r: f64,
    pub n: f64,
    pub normalize: Normalize,
}

/// Gives one value for each setting.
pub struct Fuzzy {
    template: Template,
    remove_mean: bool,
    settings: Vec<FuzzySetting>,
}

impl Fuzzy {
    pub fn new(template: Template, remove_mean: bool, settings: Vec<FuzzySetting>) -> Result<Self> {
        let valid = |x: f64| x > 0.0 && x.is_finite();
        require(settings.iter().all(|s| valid(s.r) && valid(s.n)), "r and n must be positive")?;
        Ok(Self { template, remove_mean, settings })
    }
}

/// The weights of the pairs at the small size and at the large.
#[derive(Clone, Default)]
struct MembershipSums([Weight; 2]);

impl Totals for MembershipSums {
    fn merge(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| own.merge(other));
    }

    fn value(&self) -> f64 {
        self.0[0].ln_ratio(&self.0[1])
    }
}

impl MembershipSums {
    fn of([small, large]: Weights) -> Vec<Self> {
        small.into_iter().zip(large).map(|(small, large)| Self([small, large])).collect()
    }
}

impl Measure for Fuzzy {
    fn outputs(&self) -> usize {
        self.settings.len()
    }

    fn template(&self) -> Option<&Template> {
        Some(&self.template)
    }

    fn grows(&self) -> bool {
        true
    }

    fn follows_others(&self) -> bool {
        self.template.taps(3) == 1
    }

    fn is_pairwise(&self) -> bool {
        true
    }

    fn measure(&self, scaled: &ScaledImage, run: &Run) -> Result<Vec<Estimate>> {
        if scaled.views.statistics(run)?.constant {
            return Ok(vec![Estimate::exact(0.0); self.outputs()]);
        }
        let window = self.template.on(scaled.first())?;
        let population = Population::new(window.grown(), scaled)?;
        let sizes = if self.remove_mean { Sizes::Centred } else { Sizes::Nested };
        let job = Job {
            fuzzy: self,
            scaled,
            window,
            sizes,
            population: &population,
            units: self
                .settings
                .iter()
                .map(|s| scaled.levels_per_unit(s.normalize, run))
                .collect::<Result<_>>()?,
            narrow: Distances::new(scaled, window, sizes, false, run)?,
            wide: OnceLock::new(),
            trial: OnceLock::new(),
            run,
        };
        solve(scaled, &population, self.outputs(), Drawing::BLOCKS, run, |pairs| job.weigh(pairs))
    }
}

/// One scaled image's distances, and the choice of how to weigh them.
struct Job<'a> {
    fuzzy: &'a Fuzzy,
    scaled: &'a ScaledImage<'a>,
    window: Window,
    sizes: Sizes,
    population: &'a Population,
    /// For each setting, the levels in one unit of r.
    units: Vec<f64>,
    narrow: Distances,
    wide: OnceLock<Distances>,
    trial: OnceLock<MembershipSums>,
    run: &'a Run,
}

impl Job<'_> {
    fn weigh(&self, pairs: Pairs) -> Result<Vec<MembershipSums>> {
        let (narrow, count) = (&self.narrow, pairs.count(self.population));
        let survey = self.survey(narrow, pairs);
        if narrow.exact {
            if self.units.len() == 1 && count > 6e4 {
                #[cfg(target_arch = "x86_64")]
                if let Some(found) = self.by_byte_planes(&survey)? {
                    return Ok(vec![found]);
                }
                if !narrow.suit_a_joint_table()
                    && let Some(found) = self.by_look_up(&survey)?
                {
                    return Ok(vec![found]);
                }
            }
            return Ok(MembershipSums::of(if narrow.top as f64 <= count.min(f64::from(1 << 22)) {
                survey.weigh_histograms(&self.histograms(&survey)?)?
            } else {
                survey.pair_by_pair::<f64>()?
            }));
        }
        // Rounded levels are quick, and their errors average out over many pairs.
        if !self.scaled.first().whole
            && count > 2e4
            && let Some(found) = self.weigh_rounded(&survey)?
        {
            return Ok(found);
        }
        // Not computed inside `get_or_init`, where a thread could block the one that it waits for.
        let wide = match self.wide.get() {
            Some(wide) => wide,
            None => {
                let wide = Distances::new(self.scaled, self.window, self.sizes, true, self.run)?;
                self.wide.get_or_init(|| wide)
            }
        };
        Ok(MembershipSums::of(self.survey(wide, pairs).pair_by_pair::<f64>()?))
    }

    /// The histograms. Those of m=1 follow from those of m=2, where a grid has had both.
    fn histograms(&self, survey: &Survey) -> Result<Histograms> {
        let (Pairs::All, Sizes::Nested, [_]) =
            (survey.pairs, self.sizes, self.scaled.views.pictures)
        else {
            return survey.histograms();
        };
        let known = &self.scaled.views.distances_of_twos;
        if let Some((twos, counts)) = known.get()
            && self.window.taps() == 1
            && *twos == self.window.grown()
            && let Some(found) =
                survey.of_single_pixels(counts, &twos.grown().origins(self.scaled.first(), 0))?
        {
            return Ok(found);
        }
        let found = survey.histograms()?;
        let twos = Window::pixel(self.scaled.first()).grown();
        if self.window.taps() == twos.taps() && self.narrow.top < 1 << 14 {
            known.get_or_init(|| (self.window, found[0].clone()));
        }
        Ok(found)
    }

    /// A rough result from a few pairs, to choose a way by.
    fn trial(&self) -> Result<MembershipSums> {
        if let Some(known) = self.trial.get() {
            return Ok(known.clone());
        }
        let survey = self.survey(&self.narrow, Pairs::Drawn { seed: 0, blocks: 1 });
        let found = MembershipSums::of(survey.pair_by_pair::<f32>()?).remove(0);
        Ok(self.trial.get_or_init(|| found).clone())
    }

    /// The result of a single setting from rounded memberships, if eight bytes keep nine digits.
    #[cfg(target_arch = "x86_64")]
    fn by_byte_planes(&self, survey: &Survey) -> Result<Option<MembershipSums>> {
        if self.run.level.as_avx512().is_none() {
            return Ok(None);
        }
        // Each sum is off by at most half a unit a pair, and by the error of the doubles behind it.
        let units_for = |found: &MembershipSums| {
            let per_unit = found.0.iter().map(|weight| 0.5 / weight.mean()).sum::<f64>();
            per_unit / (9e-10 * found.value().abs() - 1e-14).max(0.0)
        };
        // A short walk is mostly overhead, so it can afford another byte.
        let short = !matches!(survey.pairs, Pairs::All) || self.population.pairs() < 4e6;
        let mut units = units_for(&self.trial()?) * if short { 512.0 } else { 2.0 };
        while units < 1e19 {
            let Some((weights, used)) = survey.by_byte_planes(units)? else { break };
            let needed = units_for(&MembershipSums(weights));
            if needed <= used {
                return Ok(Some(MembershipSums(weights)));
            }
            units = 2.0 * needed;
        }
        Ok(None)
    }

    /// The result of a single setting from a table, where that is quick and keeps nine digits.
    fn by_look_up(&self, survey: &Survey) -> Result<Option<MembershipSums>> {
        let (count, top) = (survey.pairs.count(self.population), self.narrow.top as f64);
        if count < 2e5 || top > (count / 16.0).min(16384.0) {
            return Ok(None);
        }
        // Each sum has some thirteen digits. They must differ early, and not have underflowed.
        let is_sound = |found: &MembershipSums, margin: f64| {
            found.value().abs() > margin * 1e-3 * found.0[1].resolution() + 1e-200
                && found.0.iter().all(|weight| weight.mean() > 1e-200)
        };
        let trial = self.trial()?;
        if !is_sound(&trial, 4.0) {
            return Ok(None);
        }
        let near_one = trial.0[1].mean() > 0.5;
        let found = MembershipSums(survey.by_look_up(near_one)?);
        let as_foreseen = if near_one { 0.1..=1.0 } else { 0.0..=0.9 }.contains(&found.0[1].mean());
        Ok((as_foreseen && is_sound(&found, 1.0)).then_some(found))
    }

    /// The result of the first of the quick ways that is accurate for this image, if any is.
    fn weigh_rounded(&self, survey: &Survey) -> Result<Option<Vec<MembershipSums>>> {
        let checked = |found: Vec<MembershipSums>, blur: f64| {
            let is_accurate = |(setting, found)| self.is_accurate(setting, found, blur);
            found.iter().enumerate().all(is_accurate).then_some(found)
        };
        if let Some(found) = self.by_displacement(survey)?.and_then(|found| checked(found, 2e-4)) {
            return Ok(Some(found));
        }
        let cheap = matches!(survey.curves[0][..], [Curve::WholePower { .. }]);
        if !cheap && let Some(found) = checked(MembershipSums::of(survey.by_narrow_bins()?), 4e-3) {
            return Ok(Some(found));
        }
        Ok(checked(MembershipSums::of(survey.pair_by_pair::<f32>()?), 1e-3))
    }

    /// The quickest walk for a single exponential curve, where it applies and can hold the sums.
    fn by_displacement(&self, survey: &Survey) -> Result<Option<Vec<MembershipSums>>> {
        let (Pairs::All, Sizes::Nested, AnyTemplates::U32(templates), &[curve]) =
            (survey.pairs, self.sizes, &self.narrow.templates, &survey.curves[0][..])
        else {
            return Ok(None);
        };
        let field =
            Field::new(&templates.pixels, self.population, self.window, self.scaled.first().shape);
        let Some(field) = field.filter(|_| !matches!(curve, Curve::Other { .. })) else {
            return Ok(None);
        };
        let near_one = self.trial()?.0[1].mean() > 0.5;
        let weights = field.weigh(curve, near_one, self.run)?;
        let sound = if near_one { 0.1..=1.0 } else { 1e-22..=0.9 };
        Ok(sound.contains(&weights[1].mean()).then(|| vec![MembershipSums(weights)]))
    }

    /// Whether the quick result for a setting is good to 1e-5, which it is for ordinary images.
    /// `blur` is the least entropy that the way resolves so well under a gentle curve, as found on
    /// noisy ramps, whose distances cluster so that rounding errors do not average out.
    fn is_accurate(&self, setting: usize, found: &MembershipSums, blur: f64) -> bool {
        let FuzzySetting { membership, r, n, .. } = self.fuzzy.settings[setting];
        let (entropy, large) = (found.value().abs(), &found.0[1]);
        let steps = membership.distance_scale(r, n, large.resolution())
            * self.units[setting]
            * self.narrow.gain;
        let least_gap = blur * n.clamp(2.0, 20.0).powi(2);
        // The distances that matter are long against a step, the two sums differ by much more than
        // they are blurred, and they do not hang on a few pairs far out on the curve.
        steps > 3e4
            && entropy > 1e-20 + least_gap * large.resolution()
            && large.shift <= 6.0 * entropy
    }

    fn survey<'a>(&'a self, distances: &'a Distances, pairs: Pairs) -> Survey<'a> {
        let curves = distances.steps_per_level.map(|steps| {
            let settings = self.fuzzy.settings.iter().zip(&self.units);
            settings.map(|(s, unit)| Curve::new(s.membership, s.r, s.n, unit * steps)).collect()
        });
        Survey { population: self.population, pairs, distances, curves, run: self.run }
    }
}
