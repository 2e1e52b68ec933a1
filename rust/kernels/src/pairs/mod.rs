//! Entropies that compare every pair of an image's windows, here called templates.
//!
//! `walk` visits the pairs, all or a sample, one template against a vector of others. What a
//! visit does is up to the measure. `estimate` decides how many pairs to visit.

mod displacement;
mod distance;
mod distribution;
mod estimate;
mod extremes;
mod fuzzy;
mod look_up;
mod matches;
mod membership;
mod narrow_bins;
mod spectrum;
mod walk;
mod weights;

pub use distribution::{Bins, Distribution};
pub use fuzzy::{Fuzzy, FuzzySetting};
pub use matches::{Matches, Tolerance};
pub use membership::Membership;
