//! The runtime as a static library. It is embedded, so the compiler is a single file wherever it is installed.

use std::ffi::OsString;
use std::path::Path;
use std::{fs, io};

/// One object that defines only [`polygpu_abi::RUNTIME_SYMBOL`]. A program without regions takes nothing from it.
pub const ARCHIVE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libpolygpu_runtime.a"));

/// What must follow the archive on a C compiler's command line.
pub const SYSTEM_LIBRARIES: &[&str] = &["-Wl,--push-state,--as-needed", "-lm", "-ldl", "-lpthread", "-Wl,--pop-state"];

/// Writes the archive into a private folder, which must outlive the link, and gives the arguments that end the command.
pub fn linker_arguments(scratch: &Path) -> io::Result<Vec<OsString>> {
    let archive = scratch.join("libpolygpu_runtime.a");
    fs::write(&archive, ARCHIVE)?;
    Ok([archive.into()].into_iter().chain(SYSTEM_LIBRARIES.iter().map(OsString::from)).collect())
}
