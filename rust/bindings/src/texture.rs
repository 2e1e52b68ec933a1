//! The default features.

use entrotex_kernels::texture;
use numpy::{PyArray1, PyReadonlyArray3, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::arrays::{MaskedStack, images};
use crate::execute::execute;

const NANOSECONDS_PER_VALUE: f64 = 100.0;

/// The rows of all images, one after another.
#[pyfunction]
pub fn describe_texture<'py>(
    py: Python<'py>,
    stacks: Vec<MaskedStack<'py>>,
    scales: Vec<usize>,
    colour: bool,
    planar: bool,
    threads: usize,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let images = images(&stacks)?;
    let values: usize = images.iter().map(|image| image.shape().iter().product::<usize>()).sum();
    let rows = execute(py, threads, values as f64 * NANOSECONDS_PER_VALUE, |run| {
        run.map(images.len(), |index| {
            texture::describe(&images[index], &scales, colour, planar, run)
                .map_err(|error| error.in_image(index))
        })
    })?;
    Ok(PyArray1::from_vec(py, rows.concat()))
}

/// The side of the largest square inside a region: in its slices, and in all three planes.
#[pyfunction]
pub fn widest_squares(py: Python<'_>, inside: PyReadonlyArray3<bool>) -> PyResult<(usize, usize)> {
    let (shape, inside) = ([0, 1, 2].map(|axis| inside.shape()[axis]), inside.as_slice()?);
    Ok(py.detach(|| texture::widest_squares(shape, inside)))
}
