//! Entropies of how often each pattern occurs among an image's windows.

mod dispersion;
mod labels;
mod pattern_counts;
mod permutation;

pub use dispersion::{Dispersion, Mapping};
pub use permutation::Permutation;
