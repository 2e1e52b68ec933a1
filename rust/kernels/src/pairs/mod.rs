//! Entropies that compare every pair of an image's windows, here called templates.
//!
//! A `population` holds the templates, and `estimate` decides how many of their pairs to visit.
//! For fuzzy and distribution entropy, `walk` visits them, one template against a vector of others,
//! and takes their `distance`s. Sample and Espinosa entropy only count `matches`, in a `band`.

mod band;
mod bitsets;
#[cfg(target_arch = "x86_64")]
mod byte_planes;
mod direct;
mod displacement;
mod distance;
mod distribution;
mod estimate;
mod extremes;
mod fuzzy;
#[cfg(target_arch = "x86_64")]
mod gaps;
mod lane;
mod look_up;
mod matches;
mod membership;
mod narrow_bins;
mod population;
mod spectrum;
mod walk;
mod weights;

pub use distribution::{Bins, Distribution};
pub use fuzzy::{Fuzzy, FuzzySetting};
pub use matches::{Matches, Tolerance};
pub use membership::Membership;
