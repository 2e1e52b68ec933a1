//! Entropy measures of the texture of pictures and volumes.
//!
//! An [`Image`] is reduced once to a [`Picture`] of levels. A [`Plan`] coarse-grains it and hands
//! each scale to its [`Measure`]s, which compare [`pairs`] of templates, count [`patterns`], or
//! take the [`renyi`] quantities. A [`Run`] carries the threads, the instruction set and the
//! request to stop. No result depends on the number of threads.

mod blocks;
pub mod context;
pub mod descriptor;
mod error;
pub mod glcm;
pub mod lattice;
pub mod lbp;
mod levelling;
pub mod luma;
mod multiscale;
pub mod pairs;
pub mod patterns;
mod picture;
pub mod renyi;
mod run;
mod scaled_image;
mod tally;
pub mod texture;
pub mod vector;
mod window;

pub use blocks::Blocks;
pub use error::{Error, Result};
pub use multiscale::{Estimate, Graining, Measure, Plan};
pub use picture::{Image, Picture, Pixels, Shape};
pub use run::{InstructionSet, Run};
pub use scaled_image::{Normalize, ScaledImage};
pub use window::{Template, Window};
