//! Refusals, which the real driver would give too, and faults, which are what the checks find.

use std::fmt;

macro_rules! statuses {
    ($($variant:ident = $code:literal, $name:literal;)*) => {
        /// The values of `CUresult` that the simulator returns.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(i32)]
        pub enum Status {
            $($variant = $code,)*
        }

        impl Status {
            pub(crate) fn name_of(code: i32) -> Option<&'static std::ffi::CStr> {
                match code {
                    $($code => Some($name),)*
                    _ => None,
                }
            }
        }
    };
}

statuses! {
    Success = 0, c"CUDA_SUCCESS";
    InvalidValue = 1, c"CUDA_ERROR_INVALID_VALUE";
    OutOfMemory = 2, c"CUDA_ERROR_OUT_OF_MEMORY";
    NotInitialized = 3, c"CUDA_ERROR_NOT_INITIALIZED";
    Deinitialized = 4, c"CUDA_ERROR_DEINITIALIZED";
    InvalidDevice = 101, c"CUDA_ERROR_INVALID_DEVICE";
    InvalidImage = 200, c"CUDA_ERROR_INVALID_IMAGE";
    InvalidContext = 201, c"CUDA_ERROR_INVALID_CONTEXT";
    InvalidPtx = 218, c"CUDA_ERROR_INVALID_PTX";
    UnsupportedPtxVersion = 222, c"CUDA_ERROR_UNSUPPORTED_PTX_VERSION";
    InvalidHandle = 400, c"CUDA_ERROR_INVALID_HANDLE";
    NotFound = 500, c"CUDA_ERROR_NOT_FOUND";
    NotReady = 600, c"CUDA_ERROR_NOT_READY";
    IllegalAddress = 700, c"CUDA_ERROR_ILLEGAL_ADDRESS";
    ContextIsDestroyed = 709, c"CUDA_ERROR_CONTEXT_IS_DESTROYED";
    MisalignedAddress = 716, c"CUDA_ERROR_MISALIGNED_ADDRESS";
    LaunchFailed = 719, c"CUDA_ERROR_LAUNCH_FAILED";
    NotSupported = 801, c"CUDA_ERROR_NOT_SUPPORTED";
    CaptureUnsupported = 900, c"CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED";
    CaptureInvalidated = 901, c"CUDA_ERROR_STREAM_CAPTURE_INVALIDATED";
}

/// What a check found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    OutOfBounds,
    Misaligned,
    UninitialisedRead,
    Race,
    /// Threads that must execute a barrier or a warp-wide instruction together did not.
    DivergentBarrier,
    /// Every thread that is left waits for something that cannot happen.
    Deadlock,
    StackOverflow,
    /// A `trap` instruction, or an operand for which an instruction has no meaning.
    Trap,
}

impl fmt::Display for FaultKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            FaultKind::OutOfBounds => "out-of-bounds access",
            FaultKind::Misaligned => "misaligned access",
            FaultKind::UninitialisedRead => "uninitialised read",
            FaultKind::Race => "data race",
            FaultKind::DivergentBarrier => "divergent barrier",
            FaultKind::Deadlock => "deadlock",
            FaultKind::StackOverflow => "stack overflow",
            FaultKind::Trap => "trap",
        })
    }
}

/// A finding that stopped the device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    /// The whole report: kind, kernel, PTX line, source position, block, thread and address.
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The call had no effect, and the device still works.
    Refused {
        status: Status,
        reason: String,
    },
    Fault(Fault),
}

impl Error {
    pub(crate) fn refused(status: Status, reason: impl Into<String>) -> Error {
        Error::Refused { status, reason: reason.into() }
    }

    pub(crate) fn invalid_value(reason: impl Into<String>) -> Error {
        Error::refused(Status::InvalidValue, reason)
    }

    /// The code that the driver's interface returns for this error.
    pub fn status(&self) -> Status {
        match self {
            Error::Refused { status, .. } => *status,
            Error::Fault(Fault { kind: FaultKind::OutOfBounds, .. }) => Status::IllegalAddress,
            Error::Fault(Fault { kind: FaultKind::Misaligned, .. }) => Status::MisalignedAddress,
            Error::Fault(_) => Status::LaunchFailed,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Refused { reason, .. } => formatter.write_str(reason),
            Error::Fault(fault) => formatter.write_str(&fault.message),
        }
    }
}

impl std::error::Error for Error {}

pub(crate) type Result<T> = std::result::Result<T, Error>;
