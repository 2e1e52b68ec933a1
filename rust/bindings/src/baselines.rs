//! Local binary patterns and co-occurrence matrices.

use entrotex_kernels::glcm;
use entrotex_kernels::lbp::Ring;
use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray3, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::errors::{ParameterError, to_python};
use crate::execute::execute;

/// For each image of a stack, how many pixels have each kind of ring: (images, neighbours + 2).
/// `counted` says which pixels count, and leaves out a margin of `reach` round each image.
#[pyfunction]
pub fn lbp_counts<'py>(
    py: Python<'py>,
    stack: PyReadonlyArray3<'py, f64>,
    offsets: Vec<(f64, f64)>,
    reach: usize,
    counted: PyReadonlyArray3<'py, bool>,
) -> PyResult<Bound<'py, PyArray2<u64>>> {
    let [images, height, width] = [0, 1, 2].map(|axis| stack.shape()[axis]);
    let [rows, columns] = [height, width].map(|side| side.saturating_sub(reach.saturating_mul(2)));
    if counted.shape() != [images, rows, columns] {
        return Err(ParameterError::new_err("counted must be the stack less its margin"));
    }
    if !(stack.is_c_contiguous() && counted.is_c_contiguous()) {
        return Err(ParameterError::new_err("the arrays must be in C order"));
    }
    let nanoseconds = (counted.len() * offsets.len()) as f64;
    let ring = Ring::new(offsets, reach).map_err(to_python)?;
    if counted.is_empty() {
        return Ok(PyArray2::zeros(py, [images, ring.kinds()], false));
    }
    let (stack, counted) = (stack.as_slice()?, counted.as_slice()?);
    let (area, inner) = (height * width, rows * columns);
    let counts = execute(py, 1, nanoseconds, |run| {
        run.map(images, |i| {
            Ok(ring.count(&stack[i * area..][..area], width, &counted[i * inner..][..inner], run))
        })
    })?;
    PyArray1::from_vec(py, counts.concat()).reshape([images, ring.kinds()])
}

/// Haralick's properties of a pile of slices, as (directions, properties).
#[pyfunction]
pub fn glcm_properties<'py>(
    py: Python<'py>,
    levels: PyReadonlyArray3<'py, f64>,
    inside: Option<PyReadonlyArray3<'py, bool>>,
    distance: usize,
    greys: u8,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    if !levels.is_c_contiguous()
        || inside
            .as_ref()
            .is_some_and(|mask| mask.shape() != levels.shape() || !mask.is_c_contiguous())
    {
        return Err(ParameterError::new_err("the arrays must be of one shape, in C order"));
    }
    let (sides, levels) = ([levels.shape()[1], levels.shape()[2]], levels.as_slice()?);
    let inside = inside.as_ref().map(|mask| mask.as_slice()).transpose()?;
    let rows = execute(py, 1, 4.0 * levels.len() as f64, |run| {
        glcm::properties(levels, inside, sides, distance, greys, run)
    })?;
    PyArray1::from_vec(py, rows.concat()).reshape([4, 6])
}
