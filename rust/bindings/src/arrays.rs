//! NumPy arrays as the kernels' images.

use entrotex_kernels::lattice::Lattice;
use entrotex_kernels::{Image, Picture, Pixels};
use numpy::{
    PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray3, PyUntypedArrayMethods,
};
use pyo3::prelude::*;

use crate::errors::{ImageError, ParameterError};
use crate::execute::execute;

/// A C-contiguous stack of grey images.
#[derive(FromPyObject)]
pub enum Stack<'py> {
    U8(PyReadonlyArray3<'py, u8>),
    F64(PyReadonlyArray3<'py, f64>),
    U16(PyReadonlyArray3<'py, u16>),
    F32(PyReadonlyArray3<'py, f32>),
}

/// A stack with its masks, if it has any, the value that stands for white, and any offsets.
pub type MaskedStack<'py> = (Stack<'py>, Option<PyReadonlyArray3<'py, bool>>, f64, Vec<f64>);

/// The images of all `stacks`, in order.
pub fn images<'a>(stacks: &'a [MaskedStack<'_>]) -> PyResult<Vec<Image<'a>>> {
    let mut images = Vec::new();
    for &(ref stack, ref masks, full_scale, ref offsets) in stacks {
        let (shape, all) = match stack {
            Stack::U8(array) => (array.shape(), Pixels::U8(array.as_slice()?)),
            Stack::U16(array) => (array.shape(), Pixels::U16(array.as_slice()?)),
            Stack::F32(array) => (array.shape(), Pixels::F32(array.as_slice()?)),
            Stack::F64(array) => (array.shape(), Pixels::F64(array.as_slice()?)),
        };
        if masks.as_ref().is_some_and(|masks| masks.shape() != shape) {
            return Err(ImageError::new_err("the mask and the image differ in shape"));
        }
        let masks = masks.as_ref().map(|masks| masks.as_slice()).transpose()?;
        let (height, width) = (shape[1], shape[2]);
        for index in 0..shape[0] {
            let part = index * height * width..(index + 1) * height * width;
            let mask = masks.map(|masks| &masks[part.clone()]);
            let pixels = match all {
                Pixels::U8(all) => Pixels::U8(&all[part]),
                Pixels::U16(all) => Pixels::U16(&all[part]),
                Pixels::F32(all) => Pixels::F32(&all[part]),
                Pixels::F64(all) => Pixels::F64(&all[part]),
            };
            let offset = offsets.get(index).copied().unwrap_or(0.0);
            images.push(Image { pixels, height, width, mask, full_scale, offset });
        }
    }
    Ok(images)
}

/// The means of the `scale`×`scale` blocks of a stack's one image, NaN where not wholly inside.
#[pyfunction]
pub fn coarse_grain<'py>(
    py: Python<'py>,
    stack: MaskedStack<'py>,
    scale: usize,
    threads: usize,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let stacks = [stack];
    let image = match images(&stacks)?[..] {
        [image] if (1..=image.height.min(image.width)).contains(&scale) => image,
        _ => return Err(ParameterError::new_err("the scale must fit in one image")),
    };
    let shape = [image.height / scale, image.width / scale];
    let means = execute(py, threads, (image.height * image.width) as f64, |run| {
        let tall = Picture::new(&image, run)?.sum_rows(scale, 0, shape[0], run)?;
        Ok(tall.sum_columns(scale, 0, shape[1], run)?.values())
    })?;
    PyArray1::from_vec(py, means).reshape(shape)
}

/// Finite `values` as whole levels from zero, the same for any gain and offset.
#[pyfunction]
pub fn levels<'py>(
    py: Python<'py>,
    values: PyReadonlyArray1<'py, f64>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let values = values.as_slice()?;
    Ok(PyArray1::from_vec(py, execute(py, 1, 0.0, |run| Ok(Lattice::levels(values, run)))?))
}

/// Finite `values` as whole multiples of a step, and that step; `None` if they are not.
#[pyfunction]
pub fn whole_levels<'py>(
    py: Python<'py>,
    values: PyReadonlyArray1<'py, f64>,
) -> PyResult<Option<(Bound<'py, PyArray1<f64>>, f64)>> {
    let values = values.as_slice()?;
    let found = execute(py, 1, 0.0, |run| Ok(Lattice::multiples(values, run)))?;
    Ok(found.map(|(levels, step)| (PyArray1::from_vec(py, levels), step)))
}
