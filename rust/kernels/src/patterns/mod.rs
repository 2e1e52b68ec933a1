//! Entropies of how often each pattern occurs among an image's windows.

mod census;
mod dispersion;
mod labels;
mod permutation;

pub use dispersion::{Dispersion, Mapping};
pub use permutation::Permutation;
