//! Building measures from Python's values, and applying them.

use std::sync::Arc;

use entrotex_kernels::pairs::{
    Bins, Distribution, Fuzzy, FuzzySetting, Matches, Membership, Tolerance,
};
use entrotex_kernels::patterns::{Dispersion, Mapping, Permutation};
use entrotex_kernels::renyi::{Quantity, Renyi};
use entrotex_kernels::{self as kernels, Graining, Normalize, Plan};
use numpy::{PyArray1, PyArray4, PyArrayMethods};
use pyo3::prelude::*;

use crate::arrays::{MaskedStack, images};
use crate::errors::{ParameterError, to_python};
use crate::execute::execute;

/// One pass over an image that gives one or more values.
#[pyclass(frozen, module = "entrotex._kernels")]
pub struct Measure(Arc<dyn kernels::Measure>);

/// A template's sides, then its delay.
type Template = Vec<usize>;

fn wrap(measure: kernels::Result<impl kernels::Measure + 'static>) -> PyResult<Measure> {
    Ok(Measure(Arc::new(measure.map_err(to_python)?)))
}

fn window(mut template: Template) -> PyResult<kernels::Template> {
    let delay = template.pop().unwrap_or(0);
    kernels::Template::new(&template, delay).map_err(to_python)
}

/// Python checks names first, and lists the choices.
fn unknown<T>(name: &str) -> PyResult<T> {
    Err(ParameterError::new_err(format!("unknown choice {name:?}")))
}

fn normalize(name: Option<&str>) -> PyResult<Normalize> {
    match name {
        Some("zscore") => Ok(Normalize::ZScore),
        Some("unit") => Ok(Normalize::Unit),
        None => Ok(Normalize::Raw),
        Some(name) => unknown(name),
    }
}

fn membership(name: &str) -> PyResult<Membership> {
    Ok(match name {
        "exponential" => Membership::Exponential,
        "gaussian" => Membership::Gaussian,
        "constgaussian" => Membership::ConstantGaussian,
        "sigmoid" => Membership::Sigmoid,
        "bell" => Membership::Bell,
        "gudermannian" => Membership::Gudermannian,
        "triangular" => Membership::Triangular,
        "trapezoidal1" => Membership::Trapezoidal,
        "trapezoidal2" => Membership::Trapezoidal2,
        "z_shaped" => Membership::ZShaped,
        _ => return unknown(name),
    })
}

#[derive(FromPyObject)]
enum NumberOrName<T> {
    Number(T),
    Name(String),
}

#[pymethods]
impl Measure {
    /// Each setting is a membership's name, r, n and a normalisation.
    #[staticmethod]
    fn fuzzy(
        template: Template,
        remove_mean: bool,
        settings: Vec<(String, f64, f64, Option<String>)>,
    ) -> PyResult<Self> {
        let setting = |(shape, r, n, scale): (String, _, _, Option<String>)| {
            Ok(FuzzySetting {
                membership: membership(&shape)?,
                r,
                n,
                normalize: normalize(scale.as_deref())?,
            })
        };
        let settings = settings.into_iter().map(setting).collect::<PyResult<_>>()?;
        wrap(Fuzzy::new(window(template)?, remove_mean, settings))
    }

    #[staticmethod]
    fn sample(template: Template, r: f64, scale: Option<&str>) -> PyResult<Self> {
        wrap(Matches::sample(window(template)?, Tolerance { r, normalize: normalize(scale)? }))
    }

    #[staticmethod]
    fn espinosa(template: Template, r: f64, scale: Option<&str>, share: f64) -> PyResult<Self> {
        wrap(Matches::espinosa(
            window(template)?,
            Tolerance { r, normalize: normalize(scale)? },
            share,
        ))
    }

    #[staticmethod]
    fn distribution(
        template: Template,
        bins: NumberOrName<usize>,
        normalized: bool,
    ) -> PyResult<Self> {
        let bins = match bins {
            NumberOrName::Number(count) => Bins::Count(count),
            NumberOrName::Name(name) => match name.as_str() {
                "sturges" => Bins::Sturges,
                "rice" => Bins::Rice,
                "sqrt" => Bins::SquareRoot,
                "doane" => Bins::Doane,
                _ => return unknown(&name),
            },
        };
        wrap(Distribution::new(window(template)?, bins, normalized))
    }

    /// `mapping` is a name, or the z-scores of the limits between classes.
    #[staticmethod]
    fn dispersion(
        template: Template,
        classes: usize,
        mapping: NumberOrName<Vec<f64>>,
    ) -> PyResult<Self> {
        let mapping = match mapping {
            NumberOrName::Number(scores) => Mapping::Scores(scores),
            NumberOrName::Name(name) => match name.as_str() {
                "linear" => Mapping::Linear,
                "equal" => Mapping::Equal,
                "kmeans" => Mapping::KMeans,
                _ => return unknown(&name),
            },
        };
        wrap(Dispersion::new(window(template)?, classes, mapping))
    }

    #[staticmethod]
    fn permutation(template: Template) -> PyResult<Self> {
        wrap(Permutation::new(window(template)?))
    }

    /// Each quantity is an order or a name.
    #[staticmethod]
    fn renyi(quantities: Vec<NumberOrName<f64>>) -> PyResult<Self> {
        let quantity = |quantity| match quantity {
            NumberOrName::Number(order) => Ok(Quantity::Entropy(order)),
            NumberOrName::Name(name) if name == "structural" => Ok(Quantity::Structural),
            NumberOrName::Name(name) if name == "filling" => Ok(Quantity::LogFillingFactor),
            NumberOrName::Name(name) => unknown(&name),
        };
        wrap(Renyi::new(quantities.into_iter().map(quantity).collect::<PyResult<_>>()?))
    }

    #[getter]
    fn outputs(&self) -> usize {
        self.0.outputs()
    }
}

/// An array of shape (images, scales, outputs, 2): each value, then its standard error.
#[pyfunction]
#[allow(clippy::too_many_arguments)]
pub fn measure<'py>(
    py: Python<'py>,
    stacks: Vec<MaskedStack<'py>>,
    measures: Vec<PyRef<'py, Measure>>,
    scales: Vec<usize>,
    composite: Option<&str>,
    renormalize: bool,
    precision: Option<f64>,
    seed: u64,
    planar: bool,
    lenient: bool,
    threads: usize,
) -> PyResult<Bound<'py, PyArray4<f64>>> {
    let graining = match composite {
        None => Graining::Plain,
        Some("mean") => Graining::Composite,
        Some("refined") => Graining::Refined,
        Some(name) => return unknown(name),
    };
    let measures = measures.iter().map(|measure| measure.0.clone()).collect();
    let plan = Plan { measures, scales, graining, planar, renormalize, precision, seed, lenient };
    let images = images(&stacks)?;
    let cost = images.iter().map(|image| plan.cost(image)).sum();
    let estimates = execute(py, threads, cost, |run| plan.apply(&images, run))?;
    let numbers = estimates.iter().flat_map(|estimate| [estimate.value, estimate.error]).collect();
    PyArray1::from_vec(py, numbers).reshape([images.len(), plan.scales.len(), plan.outputs(), 2])
}
