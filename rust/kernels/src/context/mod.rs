//! The small maps from which a tile's context is read.
//!
//! Stored models hold thresholds on these values, so each sum keeps its order and its precision.

mod filters;
mod rays;

pub use filters::{blur, filled, shrink};
pub use rays::{CUES, Edges, RAY_MAPS, RINGS, cast_rays};

/// Rows and columns.
pub type Sides = [usize; 2];
