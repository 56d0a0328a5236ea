//! Why a compilation or a call failed.

use std::io;
use std::path::PathBuf;
use std::process::{ExitStatus, Output};

use polygpu_ir::Diagnostic;

use crate::model::ScheduleError;
use crate::{CallError, DeviceError};

/// Its `Display` form is a whole message, as a compiler prints it.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The input is not a valid module.
    #[error("{}", diagnostic.render(files))]
    Input { diagnostic: Diagnostic, files: Vec<String> },
    /// The OpenMP constructs of a C file cannot be compiled for the device.
    #[error("{}", diagnostics.iter().map(|diagnostic| diagnostic.render(files)).collect::<Vec<_>>().join("\n"))]
    Constructs { diagnostics: Vec<Diagnostic>, files: Vec<String> },
    /// The host compiler or `ptxas` has refused its input, and said this.
    #[error("{}", messages.trim_end())]
    Tool { status: ExitStatus, messages: String },
    #[error("polygpu: error: cannot {action} '{}': {source}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error("polygpu: error: {0}")]
    Schedule(#[from] ScheduleError),
    #[error("polygpu: error: {0}")]
    Call(#[from] CallError),
    #[error("polygpu: error: {0}")]
    Device(#[from] DeviceError),
    /// The options ask for something that cannot be done.
    #[error("polygpu: error: {0}")]
    Unsupported(String),
    #[error("polygpu: internal error: {0}; this is a bug in polygpu")]
    Bug(String),
}

impl Error {
    /// For `map_err`: "cannot `action` `path`".
    #[doc(hidden)]
    pub fn io(action: &'static str, path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Error {
        move |source| Error::Io { action, path: path.into(), source }
    }

    #[doc(hidden)]
    pub fn unless_successful(output: Output) -> Result<Output, Error> {
        if output.status.success() {
            return Ok(output);
        }
        Err(Error::Tool { status: output.status, messages: String::from_utf8_lossy(&output.stderr).into_owned() })
    }

    pub(crate) fn input(files: &[String]) -> impl FnOnce(Diagnostic) -> Error {
        move |diagnostic| Error::Input { diagnostic, files: files.to_vec() }
    }
}
