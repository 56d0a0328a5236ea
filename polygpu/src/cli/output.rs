//! Where results go.

use std::io::{ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use polygpu::Error;
use polygpu::cleanup::write_atomically;

/// To stdout if there is no path, or it is `-`.
pub fn write_to(path: Option<&Path>, bytes: &[u8]) -> Result<(), Error> {
    match path.filter(|&path| path != "-") {
        Some(path) => write_atomically(path, bytes),
        None => write_stdout(bytes),
    }
}

/// A reader that has seen enough, such as `head`, is no error.
pub fn write_stdout(bytes: &[u8]) -> Result<(), Error> {
    let mut stdout = std::io::stdout();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Error::io("write", "-")(error)),
        _ => Ok(()),
    }
}

pub fn is_same_file(first: &Path, second: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().filter(|it| it.is_file()).map(|it| (it.dev(), it.ino()));
    identity(first).is_some_and(|first| identity(second) == Some(first))
}
