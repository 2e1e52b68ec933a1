//! The maps of tile context: arrays of single floats whose last two axes are rows and columns.

use entrotex_kernels::context::{self, Edges, RAY_MAPS, RINGS, Sides};
use numpy::{PyArray1, PyArrayDyn, PyArrayMethods, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::errors::ParameterError;
use crate::execute::execute;

type Given<'py> = PyReadonlyArrayDyn<'py, f32>;
type Made<'py> = PyResult<Bound<'py, PyArrayDyn<f32>>>;

fn require(holds: bool, rule: &'static str) -> PyResult<()> {
    if holds { Ok(()) } else { Err(ParameterError::new_err(rule)) }
}

/// The values, the sides of each map, and the axes before those.
fn parts<'a>(maps: &'a Given<'_>) -> PyResult<(&'a [f32], Sides, &'a [usize])> {
    require(maps.ndim() >= 2 && !maps.is_empty(), "maps need rows and columns")?;
    require(maps.is_c_contiguous(), "the maps must be in C order")?;
    let (leading, sides) = maps.shape().split_at(maps.ndim() - 2);
    Ok((maps.as_slice()?, [sides[0], sides[1]], leading))
}

fn made<'py>(py: Python<'py>, values: Vec<f32>, leading: &[usize], sides: Sides) -> Made<'py> {
    PyArray1::from_vec(py, values).reshape([leading, &sides].concat())
}

/// The means of square blocks.
#[pyfunction]
pub fn shrink_maps<'py>(py: Python<'py>, maps: Given<'py>, factor: u16) -> Made<'py> {
    require(factor > 0, "the factor must be positive")?;
    let ((values, sides, leading), factor) = (parts(&maps)?, usize::from(factor));
    let means = execute(py, 1, 0.0, |run| Ok(context::shrink(values, sides, factor, run)))?;
    made(py, means, leading, sides.map(|side| side.div_ceil(factor)))
}

/// The maps smoothed by a symmetric kernel, whose `weights` are given from its middle on.
#[pyfunction]
pub fn blur_maps<'py>(py: Python<'py>, maps: Given<'py>, weights: Vec<f64>) -> Made<'py> {
    require(!weights.is_empty(), "the kernel needs a weight")?;
    let (values, sides, leading) = parts(&maps)?;
    let smooth = execute(py, 1, 0.0, |run| Ok(context::blur(values, sides, &weights, run)))?;
    made(py, smooth, leading, sides)
}

/// `sums` over one map of `weight`, taken from ever coarser maps where the weight is small.
#[pyfunction]
pub fn fill_maps<'py>(py: Python<'py>, sums: Given<'py>, weight: Given<'py>) -> Made<'py> {
    let (values, sides, leading) = parts(&sums)?;
    require(weight.shape() == sides, "the weight must be of the maps' shape")?;
    let weight = parts(&weight)?.0;
    let means = execute(py, 1, 0.0, |run| Ok(context::filled(values, weight, sides, run)))?;
    made(py, means, leading, sides)
}

/// What rays from every second cell meet, given nine maps of derivatives.
#[pyfunction]
pub fn cast_rays<'py>(
    py: Python<'py>,
    derivatives: Given<'py>,
    usual: [f32; 2],
    radii: [u16; RINGS + 1],
) -> Made<'py> {
    let (values, sides, leading) = parts(&derivatives)?;
    require(leading == [9], "rays need nine maps")?;
    let area = values.len() / 9;
    let edges = Edges { sides, maps: std::array::from_fn(|k| &values[k * area..][..area]), usual };
    let maps = execute(py, 1, 100.0 * area as f64, |run| context::cast_rays(&edges, radii, run))?;
    made(py, maps, &[RAY_MAPS], sides.map(|side| side.div_ceil(2)))
}
