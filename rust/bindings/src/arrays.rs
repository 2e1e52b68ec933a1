//! NumPy arrays as the kernels' images.

use std::num::NonZeroUsize;

use entrotex_kernels::lattice::Lattice;
use entrotex_kernels::{Blocks, Image, Picture, Pixels};
use numpy::{
    PyArray1, PyArray4, PyArrayMethods, PyReadonlyArray1, PyReadonlyArrayDyn, PyUntypedArrayMethods,
};
use pyo3::prelude::*;

use crate::errors::{ImageError, ParameterError};
use crate::execute::execute;

/// The pixels of a stack, C-contiguous.
#[derive(FromPyObject)]
pub enum Stack<'py> {
    U8(PyReadonlyArrayDyn<'py, u8>),
    F64(PyReadonlyArrayDyn<'py, f64>),
    U16(PyReadonlyArrayDyn<'py, u16>),
    I16(PyReadonlyArrayDyn<'py, i16>),
    F32(PyReadonlyArrayDyn<'py, f32>),
}

impl Stack<'_> {
    /// Its shape and its values.
    pub fn pixels(&self) -> PyResult<(&[usize], Pixels<'_>)> {
        Ok(match self {
            Self::U8(array) => (array.shape(), Pixels::U8(array.as_slice()?)),
            Self::U16(array) => (array.shape(), Pixels::U16(array.as_slice()?)),
            Self::I16(array) => (array.shape(), Pixels::I16(array.as_slice()?)),
            Self::F32(array) => (array.shape(), Pixels::F32(array.as_slice()?)),
            Self::F64(array) => (array.shape(), Pixels::F64(array.as_slice()?)),
        })
    }
}

/// Python's `Packed`: pixels of shape (n, channels, [slices,] rows, columns); their masks, if any;
/// the value that stands for white; any offsets; and where they were cut from.
pub type MaskedStack<'py> =
    (Stack<'py>, Option<PyReadonlyArrayDyn<'py, bool>>, f64, Vec<f64>, [usize; 3]);

/// The images of all `stacks`, in order.
pub fn images<'a>(stacks: &'a [MaskedStack<'_>]) -> PyResult<Vec<Image<'a>>> {
    let mut images = Vec::new();
    for &(ref stack, ref masks, full_scale, ref offsets, [front, top, left]) in stacks {
        let (shape, all) = stack.pixels()?;
        if masks.as_ref().is_some_and(|masks| masks.shape() != shape) {
            return Err(ImageError::new_err("the mask and the image differ in shape"));
        }
        let masks = masks.as_ref().map(|masks| masks.as_slice()).transpose()?;
        let (channels, slices, height, width) = match *shape {
            [_, channels, height, width] => (channels, None, height, width),
            [_, channels, slices, height, width] => (channels, Some(slices), height, width),
            _ => return Err(ImageError::new_err("a stack has four or five axes")),
        };
        let size: usize = shape[1..].iter().product();
        for index in 0..shape[0] {
            let part = index * size..(index + 1) * size;
            images.push(Image {
                mask: masks.map(|masks| &masks[part.clone()]),
                pixels: match all {
                    Pixels::U8(all) => Pixels::U8(&all[part]),
                    Pixels::U16(all) => Pixels::U16(&all[part]),
                    Pixels::I16(all) => Pixels::I16(&all[part]),
                    Pixels::F32(all) => Pixels::F32(&all[part]),
                    Pixels::F64(all) => Pixels::F64(&all[part]),
                },
                channels,
                slices,
                height,
                width,
                full_scale,
                offset: offsets.get(index).copied().unwrap_or(0.0),
                corner: [0, front, top, left],
            });
        }
    }
    Ok(images)
}

/// The means of the blocks of a stack's one image, NaN where not wholly inside, as
/// (channels, slices, rows, columns).
#[pyfunction]
pub fn coarse_grain<'py>(
    py: Python<'py>,
    stack: MaskedStack<'py>,
    scale: NonZeroUsize,
    planar: bool,
    threads: usize,
) -> PyResult<Bound<'py, PyArray4<f64>>> {
    let stacks = [stack];
    let [image] = images(&stacks)?[..] else {
        return Err(ParameterError::new_err("the stack must hold one image"));
    };
    let (blocks, size) =
        (Blocks { scale: scale.get(), shifts: 1 }, image.shape().iter().product::<usize>());
    let (shape, means) = execute(py, threads, size as f64, |run| {
        let mut picture = Picture::new(&image, run)?;
        picture.planar |= planar;
        let means = blocks.sum(&picture, 1, run)?.first().map(Picture::values);
        Ok((blocks.shape(&picture), means.unwrap_or_default()))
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
