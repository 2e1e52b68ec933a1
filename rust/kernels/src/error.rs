/// Why a kernel gave no value.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Parameter(String),
    #[error(
        "the pixel at {}row {row}, column {column} is {value}; fill it in or mask it",
        slice.map_or(String::new(), |slice| format!("slice {slice}, "))
    )]
    NotFinite { slice: Option<usize>, row: usize, column: usize, value: f64 },
    #[error("the mask is empty: no pixel is inside it")]
    EmptyMask,
    #[error("{0}")]
    Shape(String),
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
