//! The one mapping from the kernels' errors to Python's.

use entrotex_kernels::Error;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

pyo3::import_exception!(entrotex.errors, ImageError);
pyo3::import_exception!(entrotex.errors, ParameterError);

pub fn to_python(error: Error) -> PyErr {
    match error {
        Error::Parameter(message) => ParameterError::new_err(message),
        Error::Cancelled => PyKeyboardInterrupt::new_err(()),
        Error::InImage { index, source } => ImageError::new_err((source.to_string(), index)),
        _ => ImageError::new_err(error.to_string()),
    }
}
