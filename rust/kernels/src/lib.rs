//! Two-dimensional entropy measures of image texture.
//!
//! An [`Image`] is reduced once to a [`Picture`] of levels. A [`Plan`] coarse-grains it and hands
//! each scale to its [`Measure`]s, which compare [`pairs`] of templates, count [`patterns`], or
//! take the [`renyi`] quantities. A [`Run`] carries the threads, the instruction set and the
//! request to stop. No result depends on the number of threads.

pub mod descriptor;
mod error;
pub mod lattice;
pub mod lbp;
mod multiscale;
pub mod pairs;
pub mod patterns;
mod picture;
pub mod renyi;
mod run;
mod scene;
mod tally;
pub mod vector;
mod window;

pub use error::{Error, Result};
pub use multiscale::{Estimate, Graining, Measure, Plan};
pub use picture::{Image, Picture, Pixels};
pub use run::{InstructionSet, Run};
pub use scene::{Normalize, Scene};
pub use window::Window;
