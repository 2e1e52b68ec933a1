//! The extension module `entrotex._kernels`: arrays in, the GIL released, errors mapped.

#[cfg(target_os = "linux")]
mod allocator;
mod arrays;
mod baselines;
mod colour;
mod context;
mod descriptor;
mod errors;
mod execute;
mod measures;
mod texture;

use pyo3::prelude::*;

#[pymodule]
mod _kernels {
    #[pymodule_export]
    use crate::arrays::{coarse_grain, levels, whole_levels};
    #[pymodule_export]
    use crate::baselines::{glcm_properties, lbp_counts};
    #[pymodule_export]
    use crate::colour::{hsv, luma};
    #[pymodule_export]
    use crate::context::{blur_maps, cast_rays, fill_maps, shrink_maps};
    #[pymodule_export]
    use crate::descriptor::describe;
    #[pymodule_export]
    use crate::execute::{available_cores, instruction_set, set_instruction_set};
    #[pymodule_export]
    use crate::measures::{Measure, measure};
    #[pymodule_export]
    use crate::texture::{describe_texture, widest_squares};

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
