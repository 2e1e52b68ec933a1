/// Why a kernel gave no value.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Parameter(String),
    #[error("the pixel at row {row}, column {column} is {value}; fill it in or mask it")]
    NotFinite { row: usize, column: usize, value: f64 },
    #[error("the mask is empty: no pixel is inside it")]
    EmptyMask,
    #[error("{0}")]
    Shape(String),
    #[error(
        "the {height}×{width} image{} is too small for {} of {}×{} pixels at scale {scale}; {}",
        if *masked { "'s masked region" } else { "" },
        if *windows > 1 { "two windows" } else { "a window" },
        span[0],
        span[1],
        fitting_scale.map_or(
            "no scale fits, so use a larger image or a smaller m".into(),
            |scale| format!("the largest scale that fits is {scale}")
        )
    )]
    TooSmall {
        height: usize,
        width: usize,
        masked: bool,
        span: [usize; 2],
        windows: usize,
        scale: usize,
        fitting_scale: Option<usize>,
    },
    #[error("{source}")]
    InImage { index: usize, source: Box<Error> },
    #[error("the computation was stopped")]
    Cancelled,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Attaches the place in its batch of the image that caused the error.
    pub fn in_image(self, index: usize) -> Self {
        match self {
            Self::Cancelled | Self::Parameter(_) => self,
            _ => Self::InImage { index, source: Box::new(self) },
        }
    }
}

/// Fails with [`Error::Parameter`] unless `condition` holds.
pub(crate) fn require(condition: bool, message: &str) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::Parameter(message.into())) }
}
