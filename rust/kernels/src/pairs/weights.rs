//! Summing memberships over distances, without underflow and without cancellation.

use std::f64::consts::{LN_2, LOG2_E};

use fearless_simd::prelude::*;

use super::Membership;
use super::distance::BATCH;
use super::lane::Lane;
use crate::vector::{
    Aligned, Quad, Real, Vector, exp2, load, log2, quad, quad_length, splat, store,
};
use crate::{Run, vectorized};

/// A membership function of a distance in steps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Curve {
    /// μ = 2^−(d·scale)^power
    WholePower {
        scale: f64,
        power: u32,
    },
    /// μ = 2^−((d·scale)^power · 2^offset)
    Power {
        scale: f64,
        power: f64,
        offset: f64,
    },
    Other {
        scale: f64,
        membership: Membership,
        r: f64,
        n: f64,
    },
}

impl Curve {
    /// `unit` is how many steps make one unit of `r`.
    pub fn new(membership: Membership, r: f64, n: f64, unit: f64) -> Self {
        let Some((r, power)) = membership.as_exponential(r, n) else {
            return Self::Other { scale: unit.recip(), membership, r, n };
        };
        let log_scale = (LOG2_E.log2() - r.log2()) / power - unit.log2();
        let tame = log_scale.clamp(-80.0, 60.0);
        if tame == log_scale && power.fract() == 0.0 && power <= 16.0 {
            return Self::WholePower { scale: log_scale.exp2(), power: power as u32 };
        }
        Self::Power { scale: tame.exp2(), power, offset: (log_scale - tame) * power }
    }

    /// Writes μ, or with `less_one` μ − 1, at whole distances from `first` on: some [`Quad`]s.
    pub fn tabulate(self, first: usize, entries: &mut [f64], less_one: bool, run: &Run) {
        vectorized!(run, simd => {
            for (entry, distance) in entries.iter_mut().zip(first as i32..) {
                *entry = f64::from(distance);
            }
            self.apply(simd, Tabulation { entries, less_one });
        });
    }

    /// Hands this curve to `pairs`, compiled in for speed.
    #[inline(always)]
    pub fn apply<S: Simd, F: Real, W: Weighing<F>>(self, simd: S, pairs: W) -> W::Output {
        match self {
            Self::WholePower { scale, power: 2 } => pairs.weigh(
                simd,
                #[inline(always)]
                |d| {
                    let d = quad!(|k| d[k] * F::of(scale));
                    quad!(|k| d[k] * d[k])
                },
            ),
            Self::WholePower { scale, power } => pairs.weigh(
                simd,
                #[inline(always)]
                |d| {
                    let d = quad!(|k| d[k] * F::of(scale));
                    let mut product = d;
                    for bit in (0..power.ilog2()).rev() {
                        product = quad!(|k| product[k] * product[k]);
                        if power >> bit & 1 == 1 {
                            product = quad!(|k| product[k] * d[k]);
                        }
                    }
                    product
                },
            ),
            Self::Power { scale, power, offset } => pairs.weigh(
                simd,
                #[inline(always)]
                |d| {
                    let logarithm = log2::<S, F>(simd, quad!(|k| d[k] * F::of(scale)));
                    let exponent = quad!(|k| logarithm[k].mul_add(F::of(power), F::of(offset)));
                    let (value, _) =
                        exp2::<S, F>(simd, quad!(|k| exponent[k].min(F::of(F::BIAS - 1.0))));
                    quad!(|k| d[k].simd_eq(F::default()).select(d[k], value[k]))
                },
            ),
            Self::Other { scale, membership, r, n } => pairs.weigh(
                simd,
                #[inline(always)]
                |mut d| {
                    for d in d.iter_mut().flat_map(|vector| vector.as_mut_slice()) {
                        *d = F::of(membership.halvings((*d).into() * scale, r, n));
                    }
                    d
                },
            ),
        }
    }
}

/// A loop over pairs that needs a [`Curve`].
pub(super) trait Weighing<F: Real> {
    type Output;
    /// `halvings` gives −log₂ μ of distances. It does not fall as they grow.
    fn weigh<S: Simd>(self, simd: S, halvings: impl Fn(Quad<S, F>) -> Quad<S, F>) -> Self::Output;
}

/// Distances to replace by their memberships, a whole number of [`Quad`]s of them.
struct Tabulation<'a> {
    entries: &'a mut [f64],
    less_one: bool,
}

impl Weighing<f64> for Tabulation<'_> {
    type Output = ();

    #[inline(always)]
    fn weigh<S: Simd>(self, simd: S, halvings: impl Fn(Quad<S, f64>) -> Quad<S, f64>) {
        for entries in self.entries.chunks_exact_mut(quad_length::<S, f64>()) {
            let halvings = halvings(load::<S, f64>(simd, entries));
            let (memberships, less_one) = exp2::<S, f64>(simd, quad!(|k| -halvings[k]));
            store::<S, f64>(if self.less_one { less_one } else { memberships }, entries);
        }
    }
}

/// Distances with how many pairs have each, padded to a whole number of [`Quad`]s.
#[derive(Clone, Copy)]
struct Counted<'a, F> {
    distances: &'a [F],
    counts: &'a [F],
    nearest: F,
}

impl<F: Real> Weighing<F> for Counted<'_, F> {
    type Output = Weight;

    #[inline(always)]
    fn weigh<S: Simd>(self, simd: S, halvings: impl Fn(Quad<S, F>) -> Quad<S, F>) -> Weight {
        let least: f64 = halvings([Vector::<S, F>::splat(simd, self.nearest); 4])[0][0].into();
        if least == f64::INFINITY {
            return Weight {
                unlike: self.counts.iter().map(|&count| count.into()).sum(),
                ..Weight::default()
            };
        }
        let shift = if least < 16.0 { 0.0 } else { least };
        let (length, shifts) = (quad_length::<S, F>(), splat::<S, F>(simd, shift));
        let [mut alike, mut unlike] = [splat::<S, F>(simd, 0.0); 2];
        for (distances, counts) in
            self.distances.chunks_exact(length).zip(self.counts.chunks_exact(length))
        {
            let (halvings, counts) =
                (halvings(load::<S, F>(simd, distances)), load::<S, F>(simd, counts));
            let (membership, less_one) = exp2::<S, F>(simd, quad!(|k| shifts - halvings[k]));
            for k in 0..4 {
                alike = membership[k].mul_add(counts[k], alike);
                unlike = less_one[k].mul_add(counts[k], unlike);
            }
        }
        let (alike, unlike): (f64, f64) = (alike.reduce_sum().into(), -unlike.reduce_sum().into());
        let unlike = if shift == 0.0 { unlike } else { alike + unlike - alike * (-shift).exp2() };
        Weight { alike, shift, unlike }
    }
}

/// The memberships of a set of pairs, summed two ways.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Weight {
    /// Σμ · 2^shift
    alike: f64,
    /// Zero unless every μ is small; then it keeps `alike` from underflow.
    pub shift: f64,
    /// Σ(1 − μ), which keeps the digits that Σμ loses when every μ is near 1.
    unlike: f64,
}

impl Weight {
    /// From the sum over so many `pairs` of μ, or with `less_one` of μ − 1.
    pub fn of_sum(sum: f64, pairs: f64, less_one: bool) -> Self {
        let (alike, unlike) = if less_one { (pairs + sum, -sum) } else { (sum, pairs - sum) };
        let shift = if (1e-300..2f64.powi(-16)).contains(&alike) { -alike.log2() } else { 0.0 };
        Self { alike: alike * shift.exp2(), shift, unlike }
    }

    /// The mean membership.
    pub fn mean(&self) -> f64 {
        let alike = self.alike * (-self.shift).exp2();
        alike / (alike + self.unlike)
    }

    pub fn merge(&mut self, other: &Self) {
        self.unlike += other.unlike;
        if self.alike == 0.0 {
            (self.alike, self.shift) = (other.alike, other.shift);
        } else if self.shift == other.shift {
            self.alike += other.alike;
        } else if other.alike > 0.0 {
            let shift = self.shift.min(other.shift);
            let rescaled = |weight: &Self| weight.alike * (shift - weight.shift).exp2();
            (self.alike, self.shift) = (rescaled(self) + rescaled(other), shift);
        }
    }

    /// ln(Σμ of `self` / Σμ of `large`), or NaN if either is zero.
    pub fn ln_ratio(&self, large: &Self) -> f64 {
        if self.alike == 0.0 || large.alike == 0.0 {
            f64::NAN
        } else if large.shift == 0.0 && large.unlike < large.alike {
            ((large.unlike - self.unlike) / large.alike).ln_1p()
        } else {
            (self.alike / large.alike).ln() + (large.shift - self.shift) * LN_2
        }
    }

    /// The size of `ln_ratio` at which the two sums would differ in their first digit.
    pub fn resolution(&self) -> f64 {
        if self.shift == 0.0 { (self.unlike / self.alike).min(1.0) } else { 1.0 }
    }
}

/// Adds up the [`Weight`]s of distances under several curves.
pub(super) struct Weigher<'a, F> {
    curves: &'a [Curve],
    weights: Vec<Weight>,
    distances: Aligned<F>,
    /// How many pairs have each distance.
    counts: Aligned<F>,
}

impl<'a, F: Real> Weigher<'a, F> {
    pub fn new(curves: &'a [Curve]) -> Self {
        let weights = vec![Weight::default(); curves.len()];
        let mut counts = Aligned::new(BATCH);
        counts.fill(F::of(1.0));
        Self { curves, weights, distances: Aligned::new(BATCH), counts }
    }

    /// Adds one pair at each of `distances`.
    pub fn add<T: Lane>(&mut self, distances: &[T], run: &Run) {
        let slots = &mut self.distances[..distances.len()];
        let nearest = vectorized!(run, {
            let mut nearest = distances[0];
            for (slot, &distance) in slots.iter_mut().zip(distances) {
                *slot = F::of(distance.as_f64());
                nearest = nearest.min(distance);
            }
            nearest
        });
        self.weigh(distances.len(), F::of(nearest.as_f64()), run);
    }

    /// Returns the weights so far, one for each curve, and starts again from zero.
    pub fn take(&mut self) -> Vec<Weight> {
        std::mem::replace(&mut self.weights, vec![Weight::default(); self.curves.len()])
    }

    /// The weights of a histogram, whose bins' `distance`s rise.
    pub fn of_histogram(
        mut self,
        counts: &[u64],
        distance: impl Fn(usize) -> f64,
        run: &Run,
    ) -> Vec<Weight> {
        let mut start = 0;
        while let Some(empty) = counts[start..].iter().position(|&count| count > 0) {
            start += empty;
            let counts = &counts[start..counts.len().min(start + BATCH)];
            let slots = self.distances.iter_mut().zip(self.counts.iter_mut());
            vectorized!(run, {
                for (bin, ((slot, weight), &count)) in slots.zip(counts).enumerate() {
                    (*slot, *weight) = (F::of(distance(start + bin)), F::of(count as i64 as f64));
                }
            });
            let length = counts.iter().rposition(|&count| count > 0).map_or(0, |last| last + 1);
            self.weigh(length, self.distances[0], run);
            start += counts.len();
        }
        self.weights
    }

    #[inline(never)]
    fn weigh(&mut self, length: usize, nearest: F, run: &Run) {
        // A grid of many curves is slow enough to need its own check for a request to stop.
        if length == 0 || run.check().is_err() {
            return;
        }
        let padded = length.next_multiple_of(64);
        self.distances[length..padded].fill(nearest);
        self.counts[length..padded].fill(F::default());
        let pairs = Counted {
            distances: &self.distances[..padded],
            counts: &self.counts[..padded],
            nearest,
        };
        vectorized!(run, simd => {
            for (curve, weight) in self.curves.iter().zip(&mut self.weights) {
                weight.merge(&curve.apply(simd, pairs));
            }
        });
        self.counts[length..padded].fill(F::of(1.0));
    }
}
