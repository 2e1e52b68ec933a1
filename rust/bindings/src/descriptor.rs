//! The tile descriptor.

use entrotex_kernels::descriptor::{ColourSpace, Descriptor, FilterBank};
use numpy::{PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;

use crate::arrays::{MaskedStack, images};
use crate::errors::{ParameterError, to_python};
use crate::execute::execute;

const NANOSECONDS_PER_VALUE: f64 = 20.0;

/// An array of shape (images, outputs). The rows of a colour image hold its samples interleaved;
/// `samples` says for each image how many a pixel has.
#[pyfunction]
pub fn describe<'py>(
    py: Python<'py>,
    stacks: Vec<MaskedStack<'py>>,
    samples: Vec<usize>,
    color: &str,
    filters: (Vec<f64>, Vec<f64>),
    outputs: Vec<usize>,
    threads: usize,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let space = match color {
        "grey" => ColourSpace::Grey,
        "rgb" => ColourSpace::Rgb,
        "hsv" => ColourSpace::Hsv,
        _ => return Err(ParameterError::new_err(format!("unknown colour space {color:?}"))),
    };
    let images = images(&stacks)?;
    if samples.len() != images.len() {
        return Err(ParameterError::new_err("samples needs one number an image"));
    }
    let shape = [images.len(), outputs.len()];
    let filters = FilterBank::new(filters.0, filters.1).map_err(to_python)?;
    let descriptor = Descriptor::new(space, filters, outputs).map_err(to_python)?;
    let values: usize = images.iter().map(|image| image.height * image.width).sum();
    let rows = execute(py, threads, values as f64 * NANOSECONDS_PER_VALUE, |run| {
        run.map(images.len(), |index| {
            descriptor
                .describe(&images[index], samples[index], run)
                .map_err(|error| error.in_image(index))
        })
    })?;
    PyArray1::from_vec(py, rows.concat()).reshape(shape)
}
