//! The default features.

use entrotex_kernels::lattice::Lattice;
use entrotex_kernels::texture::{Picture, describe};
use numpy::{PyArray1, PyReadonlyArray4, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::execute::execute;

#[pyfunction]
pub fn texture<'py>(
    py: Python<'py>,
    pixels: PyReadonlyArray4<'py, f64>,
    inside: Option<PyReadonlyArray4<'py, bool>>,
    scales: Vec<usize>,
    colour: bool,
    planar: bool,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let shape = pixels.shape().try_into().unwrap();
    let (pixels, inside) = (pixels.as_slice()?, inside.map(|i| i.as_slice().unwrap().to_vec()));
    let row = execute(py, 1, 0.0, |run| {
        let lattice = Lattice::find(pixels, run).unwrap();
        let levels = pixels.iter().map(|&v| lattice.level(v)).collect();
        describe(
            &Picture { levels, shape, inside, planar, zero: lattice.zero },
            &scales,
            colour,
            run,
        )
    })?;
    Ok(PyArray1::from_vec(py, row))
}
