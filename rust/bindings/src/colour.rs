//! Channels that are mixed from interleaved red, green and blue.

use entrotex_kernels::descriptor::hsv_planes;
use entrotex_kernels::with_pixels;
use numpy::{PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;

use crate::arrays::Stack;
use crate::execute::execute;

/// The luma of each pixel.
#[pyfunction]
pub fn luma<'py>(
    py: Python<'py>,
    samples: Stack<'py>,
    threads: usize,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let samples = samples.pixels()?.1;
    let mut out = vec![0.0; with_pixels!(samples, all => all.len()) / 3];
    execute(
        py,
        threads,
        out.len() as f64,
        |run| with_pixels!(samples, all => entrotex_kernels::luma::luma(all, &mut out, run)),
    )?;
    Ok(PyArray1::from_vec(py, out))
}

/// Hue, saturation and value, of shape (3, pixels).
#[pyfunction]
pub fn hsv<'py>(py: Python<'py>, samples: Stack<'py>) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let samples = samples.pixels()?.1;
    let planes = execute(py, 1, 0.0, |run| {
        Ok(with_pixels!(samples, all => hsv_planes(all.as_chunks().0, run)))
    })?;
    let count = planes.len() / 3;
    PyArray1::from_vec(py, planes).reshape([3, count])
}
