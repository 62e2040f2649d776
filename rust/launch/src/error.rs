use std::fmt;

/// Why a launch was refused.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The CUDA driver is missing, or too old.
    NoDriver(String),
    /// The shape or the arguments cannot work with this kernel on this device.
    Invalid(String),
    /// The grid's blocks cannot all be resident at once.
    GridTooLarge {
        /// How many were asked for.
        blocks: u64,
        /// The most that fit.
        largest: u32,
    },
    /// A call of the driver failed.
    Cuda {
        /// Its `CUresult`.
        code: i32,
        /// What it was for, and the driver's name for the code.
        message: String,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NoDriver(message) | Self::Invalid(message) | Self::Cuda { message, .. } => {
                write!(out, "warpfold: {message}")
            }
            Self::GridTooLarge { blocks, largest } => write!(
                out,
                "warpfold: a cooperative grid of {blocks} blocks does not fit; \
                 the largest that fits has {largest}"
            ),
        }
    }
}

impl std::error::Error for Error {}
