//! Summing memberships over distances, without underflow and without cancellation.

use std::f64::consts::{LN_2, LOG2_E};

use fearless_simd::prelude::*;

use super::Membership;
use super::distance::LANES;
use crate::vector::{Real, Vector, exp2, log2, splat};
use crate::{Run, vectorized};

/// A membership function of a distance in steps.
#[derive(Clone, Copy, Debug)]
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

    /// Writes −log₂ μ of each distance, and returns the least.
    #[inline(always)]
    fn halvings<S: Simd, F: Real>(self, simd: S, distances: &[F], halvings: &mut [F]) -> f64 {
        match self {
            Self::WholePower { scale, power: 2 } => map(
                simd,
                distances,
                halvings,
                #[inline(always)]
                |d| (d * F::of(scale)) * (d * F::of(scale)),
            ),
            Self::WholePower { scale, power } => map(
                simd,
                distances,
                halvings,
                #[inline(always)]
                |d| {
                    let (mut square, mut product) = (d * F::of(scale), splat::<S, F>(simd, 1.0));
                    for bit in 0..=power.ilog2() {
                        if power >> bit & 1 == 1 {
                            product *= square;
                        }
                        square *= square;
                    }
                    product
                },
            ),
            Self::Power { scale, power, offset } => map(
                simd,
                distances,
                halvings,
                #[inline(always)]
                |d| {
                    let logarithm = log2::<S, F>(simd, d * F::of(scale));
                    let value =
                        exp2::<S, F>(simd, logarithm.mul_add(F::of(power), F::of(offset))).0;
                    d.simd_eq(F::default()).select(d, value)
                },
            ),
            Self::Other { scale, membership, r, n } => {
                for (halving, &d) in halvings.iter_mut().zip(distances) {
                    *halving = F::of(membership.halvings(d.into() * scale, r, n));
                }
                halvings.iter().fold(f64::INFINITY, |least, &halving| least.min(halving.into()))
            }
        }
    }
}

/// Writes `function` of each of `inputs`, and returns the least result.
#[inline(always)]
fn map<S: Simd, F: Real>(
    simd: S,
    inputs: &[F],
    outputs: &mut [F],
    function: impl Fn(Vector<S, F>) -> Vector<S, F>,
) -> f64 {
    let length = Vector::<S, F>::LEN;
    let mut least = [splat::<S, F>(simd, f64::INFINITY); 2];
    for (inputs, outputs) in
        inputs.chunks_exact(2 * length).zip(outputs.chunks_exact_mut(2 * length))
    {
        for (half, least) in least.iter_mut().enumerate() {
            let part = half * length..(half + 1) * length;
            let output = function(Vector::<S, F>::from_slice(simd, &inputs[part.clone()]));
            output.store_slice(&mut outputs[part]);
            *least = least.min(output);
        }
    }
    least[0].min(least[1]).reduce_min().into()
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

/// How many distances are weighed at once.
const BATCH: usize = 1024;

#[repr(align(64))]
struct Buffer<F>([F; BATCH + 2 * LANES]);

/// Adds up the [`Weight`]s of distances under several curves.
pub(super) struct Weigher<'a, F> {
    curves: &'a [Curve],
    run: &'a Run,
    weights: Vec<Weight>,
    distances: Box<Buffer<F>>,
    /// How many pairs have each distance; 1 unless set.
    counts: Box<Buffer<F>>,
    halvings: Box<Buffer<F>>,
    length: usize,
}

impl<'a, F: Real> Weigher<'a, F> {
    pub fn new(curves: &'a [Curve], run: &'a Run) -> Self {
        let ones = || Box::new(Buffer([F::of(1.0); BATCH + 2 * LANES]));
        let weights = vec![Weight::default(); curves.len()];
        Self {
            curves,
            run,
            weights,
            distances: ones(),
            counts: ones(),
            halvings: ones(),
            length: 0,
        }
    }

    /// Adds the first `valid` of `distances`, one pair each. Not to be mixed with `add_counted`.
    #[inline(always)]
    pub fn add_lanes<T: Copy>(
        &mut self,
        distances: &[T; LANES],
        valid: usize,
        convert: impl Fn(T) -> F,
    ) {
        let slots = &mut self.distances.0[self.length..][..LANES];
        slots.iter_mut().zip(distances).for_each(|(slot, &distance)| *slot = convert(distance));
        self.length += valid;
        if self.length >= BATCH {
            self.flush();
        }
    }

    /// Adds `count` pairs at one distance.
    #[inline(always)]
    pub fn add_counted(&mut self, distance: f64, count: u64) {
        self.distances.0[self.length] = F::of(distance);
        self.counts.0[self.length] = F::of(count as i64 as f64);
        self.length += usize::from(count > 0);
        if self.length >= BATCH {
            self.flush();
        }
    }

    /// Returns the weights so far, one for each curve, and starts again from zero.
    pub fn take(&mut self) -> Vec<Weight> {
        self.flush();
        std::mem::replace(&mut self.weights, vec![Weight::default(); self.curves.len()])
    }

    #[inline(never)]
    fn flush(&mut self) {
        let length = std::mem::take(&mut self.length);
        // A grid of many curves is slow enough to need its own check for a request to stop.
        if length == 0 || self.run.check().is_err() {
            return;
        }
        let padded = length.next_multiple_of(32);
        let first = self.distances.0[0];
        self.distances.0[length..padded].fill(first);
        self.counts.0[length..padded].fill(F::default());
        let (distances, counts) = (&self.distances.0[..padded], &self.counts.0[..padded]);
        let halvings = &mut self.halvings.0[..padded];
        vectorized!(self.run, simd => {
            for (curve, weight) in self.curves.iter().zip(&mut self.weights) {
                let least = curve.halvings(simd, distances, halvings);
                weight.merge(&weigh(simd, halvings, counts, least));
            }
        });
        self.counts.0[length..padded].fill(F::of(1.0));
    }
}

#[inline(always)]
fn weigh<S: Simd, F: Real>(simd: S, halvings: &[F], counts: &[F], least: f64) -> Weight {
    let pairs = || counts.iter().map(|&count| count.into()).sum::<f64>();
    if least == f64::INFINITY {
        return Weight { unlike: pairs(), ..Weight::default() };
    }
    let shift = if least < 16.0 { 0.0 } else { least };
    let length = Vector::<S, F>::LEN;
    let (mut alike, mut unlike) = (splat::<S, F>(simd, 0.0), splat::<S, F>(simd, 0.0));
    let shifts = splat::<S, F>(simd, shift);
    for (halvings, counts) in halvings.chunks_exact(length).zip(counts.chunks_exact(length)) {
        let counts = Vector::<S, F>::from_slice(simd, counts);
        let (membership, less_one) =
            exp2::<S, F>(simd, shifts - Vector::<S, F>::from_slice(simd, halvings));
        alike = membership.mul_add(counts, alike);
        unlike = less_one.mul_add(counts, unlike);
    }
    let (alike, unlike) = (alike.reduce_sum().into(), -unlike.reduce_sum().into());
    let unlike = if shift == 0.0 { unlike } else { alike + unlike - alike * (-shift).exp2() };
    Weight { alike, shift, unlike }
}
