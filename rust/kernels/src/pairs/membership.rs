//! How alike two templates are at a given distance.

use std::f64::consts::{FRAC_PI_4, LN_2, LOG2_E};

/// A membership function μ(d) with the parameters r and n, which not all of them use.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Membership {
    /// exp(−dⁿ / r)
    Exponential,
    /// exp(−d² / 2r²)
    Gaussian,
    /// 1 up to r, then a Gaussian that halves by 2r.
    ConstantGaussian,
    /// 1 / (1 + exp((d − n) / r))
    Sigmoid,
    /// 1 / (1 + (d / r)²ⁿ)
    Bell,
    /// atan(tanh(r / d)) / (π / 4)
    Gudermannian,
    /// A line from 1 at 0 down to 0 at r.
    Triangular,
    /// 1 up to r, then a line down to 0 at 2r.
    Trapezoidal,
    /// 1 up to the lesser of r and n, then a line down to 0 at the greater.
    Trapezoidal2,
    /// 1 up to r, then two parabolas down to 0 at 2r.
    ZShaped,
}

impl Membership {
    /// The r and n with which this function is exp(−dⁿ / r), if there are any.
    pub(super) fn as_exponential(self, r: f64, n: f64) -> Option<(f64, f64)> {
        match self {
            Self::Exponential => Some((r, n)),
            Self::Gaussian => Some((2.0 * r * r, 2.0)),
            _ => None,
        }
    }

    /// About the distance over which the function falls by `drop`, which is at most 1.
    pub(super) fn distance_scale(self, r: f64, n: f64, drop: f64) -> f64 {
        match self {
            Self::Exponential => (r * drop).powf(n.recip()),
            Self::Gaussian => r * drop.sqrt(),
            Self::Bell => r * drop.powf(0.5 / n),
            Self::Triangular => r * drop,
            Self::Trapezoidal2 => (r - n).abs(),
            _ => r,
        }
    }

    /// −log₂ μ(d), which unlike μ neither underflows nor rounds to 1.
    pub(super) fn halvings(self, d: f64, r: f64, n: f64) -> f64 {
        let short_of_one = |shortfall: f64| -(-shortfall.clamp(0.0, 1.0)).ln_1p() * LOG2_E;
        let logistic = |z: f64| (z.max(0.0) + (-z.abs()).exp().ln_1p()) * LOG2_E;
        // A distance that is r but for rounding must not leave a membership of 1e-16.
        let ratio = |d: f64, r: f64| if (d / r - 1.0).abs() < 1e-13 { 1.0 } else { d / r };
        match self {
            Self::Exponential => d.powf(n) / r * LOG2_E,
            Self::Gaussian => (d / r).powi(2) / (2.0 * LN_2),
            Self::ConstantGaussian => (d / r - 1.0).max(0.0).powi(2),
            Self::Sigmoid => logistic((d - n) / r),
            Self::Bell => logistic(2.0 * n * (d / r).ln()),
            Self::Gudermannian if d < r => short_of_one((-2.0 * r / d).exp().atan() / FRAC_PI_4),
            Self::Gudermannian => -((r / d).tanh().atan() / FRAC_PI_4).log2(),
            Self::Triangular => short_of_one(ratio(d, r)),
            Self::Trapezoidal => short_of_one(ratio(d - r, r)),
            Self::Trapezoidal2 if d <= r.min(n) => 0.0,
            Self::Trapezoidal2 => short_of_one(ratio(d - r.min(n), (r - n).abs())),
            Self::ZShaped if d <= 1.5 * r => short_of_one(2.0 * (d / r - 1.0).max(0.0).powi(2)),
            Self::ZShaped => -(2.0 * (1.0 - ratio(d - r, r)).max(0.0).powi(2)).log2(),
        }
    }
}
