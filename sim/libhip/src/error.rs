//! HIP's error codes.

use std::ffi::CStr;

macro_rules! codes {
    ($($constant:ident = $code:literal, $name:literal;)*) => {
        $(#[allow(dead_code, reason = "some come only from the simulator")] pub const $constant: i32 = $code;)*

        pub fn name_of(code: i32) -> &'static CStr {
            match code {
                $($code => $name,)*
                _ => c"hipErrorUnknown",
            }
        }
    };
}

codes! {
    SUCCESS = 0, c"hipSuccess";
    INVALID_VALUE = 1, c"hipErrorInvalidValue";
    OUT_OF_MEMORY = 2, c"hipErrorOutOfMemory";
    NOT_INITIALIZED = 3, c"hipErrorNotInitialized";
    INVALID_CONFIGURATION = 9, c"hipErrorInvalidConfiguration";
    INVALID_PITCH = 12, c"hipErrorInvalidPitchValue";
    INVALID_DIRECTION = 21, c"hipErrorInvalidMemcpyDirection";
    NO_DEVICE = 100, c"hipErrorNoDevice";
    INVALID_DEVICE = 101, c"hipErrorInvalidDevice";
    INVALID_IMAGE = 200, c"hipErrorInvalidImage";
    NO_BINARY_FOR_GPU = 209, c"hipErrorNoBinaryForGpu";
    UNSUPPORTED_LIMIT = 215, c"hipErrorUnsupportedLimit";
    INVALID_HANDLE = 400, c"hipErrorInvalidHandle";
    NOT_FOUND = 500, c"hipErrorNotFound";
    NOT_READY = 600, c"hipErrorNotReady";
    ILLEGAL_ADDRESS = 700, c"hipErrorIllegalAddress";
    LAUNCH_FAILURE = 719, c"hipErrorLaunchFailure";
    NOT_SUPPORTED = 801, c"hipErrorNotSupported";
    CAPTURE_UNSUPPORTED = 900, c"hipErrorStreamCaptureUnsupported";
    CAPTURE_INVALIDATED = 901, c"hipErrorStreamCaptureInvalidated";
    UNKNOWN = 999, c"hipErrorUnknown";
}

pub struct Error {
    pub code: i32,
    /// What the stand-in prints, since a caller gets only the code. An answer that callers expect has none.
    pub reason: Option<String>,
}

pub type Result<T> = std::result::Result<T, Error>;

pub fn refuse<T>(code: i32, reason: impl Into<String>) -> Result<T> {
    Err(Error { code, reason: Some(reason.into()) })
}

pub fn answer<T>(code: i32) -> Result<T> {
    Err(Error { code, reason: None })
}

/// The outcome of a call of the simulator's driver. Its codes are HIP's, but for one.
pub fn simulated(code: i32) -> Result<()> {
    const MISALIGNED_ADDRESS: i32 = polygpu_sim::Status::MisalignedAddress as i32;
    let reason = match code {
        SUCCESS => return Ok(()),
        // A forked child must not take the simulator's lock.
        NOT_INITIALIZED | OUT_OF_MEMORY => None,
        _ => polygpu_sim::last_fault().or_else(polygpu_sim::last_refusal),
    };
    Err(Error { code: if code == MISALIGNED_ADDRESS { ILLEGAL_ADDRESS } else { code }, reason })
}
