//! Temporary files and child processes, kept in one list so that a fatal signal leaves none behind.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{io, ptr};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use crate::Error;

struct Leftovers {
    children: Vec<u32>,
    folders: Vec<PathBuf>,
    files: Vec<PathBuf>,
}

static LEFTOVERS: Mutex<Leftovers> =
    Mutex::new(Leftovers { children: Vec::new(), folders: Vec::new(), files: Vec::new() });

/// The signal thread takes this lock for good, so nothing new is made once it has started to clean up.
fn leftovers() -> MutexGuard<'static, Leftovers> {
    LEFTOVERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From now on, a signal that ends the process first stops the running tools and removes the unfinished files.
pub fn clean_up_on_signals() -> io::Result<()> {
    let fatal = [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(|&signal| !is_ignored(signal));
    let mut signals = signal_hook::iterator::Signals::new(fatal)?;
    std::thread::Builder::new().spawn(move || {
        let Some(signal) = signals.forever().next() else { return };
        let leftovers = leftovers();
        for &child in &leftovers.children {
            // SAFETY: neither call touches our memory; the status pointer may be null.
            unsafe {
                libc::kill(child as libc::pid_t, signal);
                libc::waitpid(child as libc::pid_t, ptr::null_mut(), 0);
            }
        }
        leftovers.files.iter().for_each(|file| remove_regular_file(file));
        for folder in &leftovers.folders {
            let _ = fs::remove_dir_all(folder);
        }
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    })?;
    Ok(())
}

/// `nohup` and background jobs ignore some signals, and so must we.
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills in the current one.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    }
}

/// An output may be `/dev/null`, which must stay.
fn remove_regular_file(path: &Path) {
    if fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_file()) {
        let _ = fs::remove_file(path);
    }
}

/// Runs a tool to its end, and gives what it wrote to the streams that are piped.
pub fn run_tool(command: &mut Command) -> Result<Output, Error> {
    let program = PathBuf::from(command.get_program());
    let child = {
        let mut leftovers = leftovers();
        let child = command.spawn().map_err(Error::io("run", &program))?;
        leftovers.children.push(child.id());
        child
    };
    let id = child.id();
    let output = child.wait_with_output();
    leftovers().children.retain(|&other| other != id);
    output.map_err(Error::io("wait for", program))
}

/// A temporary folder, removed when this is dropped.
pub struct Scratch {
    folder: PathBuf,
}

impl Scratch {
    pub fn new() -> Result<Scratch, Error> {
        let mut leftovers = leftovers();
        let made = tempfile::Builder::new().prefix("polygpu-").permissions(PermissionsExt::from_mode(0o700)).tempdir();
        let folder = made.map_err(Error::io("make a temporary folder in", std::env::temp_dir()))?.keep();
        leftovers.folders.push(folder.clone());
        Ok(Scratch { folder })
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.join(name)
    }

    /// Writes a file in the folder, making the folders that `name` leads through.
    pub fn write(&self, name: impl AsRef<Path>, bytes: &[u8]) -> Result<PathBuf, Error> {
        let _uninterrupted = leftovers();
        let path = self.path(name);
        let parent = path.parent().unwrap_or(&self.folder);
        fs::create_dir_all(parent).and_then(|()| fs::write(&path, bytes)).map_err(Error::io("write", &path))?;
        Ok(path)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let mut leftovers = leftovers();
        let _ = fs::remove_dir_all(&self.folder);
        leftovers.folders.retain(|folder| *folder != self.folder);
    }
}

/// An output that is not yet what the user asked for. It is removed unless [`keep`](Self::keep) is called.
pub struct Provisional {
    file: PathBuf,
    kept: bool,
}

impl Provisional {
    pub fn new(file: PathBuf) -> Provisional {
        leftovers().files.push(file.clone());
        Provisional { file, kept: false }
    }

    pub fn keep(mut self) {
        self.kept = true;
    }
}

impl Drop for Provisional {
    fn drop(&mut self) {
        let mut leftovers = leftovers();
        if !self.kept {
            remove_regular_file(&self.file);
        }
        leftovers.files.retain(|file| *file != self.file);
    }
}

/// Writes a file so that it is either whole or as it was. Devices, pipes and descriptors are written directly.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    // Whoever has opened the file behind `/dev/stdout` would go on writing to one that has been replaced.
    let names_descriptor = path.starts_with("/dev") || path.starts_with("/proc");
    let is_irreplaceable = path.is_symlink() && (names_descriptor || !path.exists());
    if is_irreplaceable || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return fs::write(path, bytes).map_err(Error::io("write", path));
    }
    let replace = || {
        // Through a symbolic link, it is the target that is replaced.
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().unwrap_or(&path);
        let _uninterrupted = leftovers();
        let mut file = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(folder)?;
        io::Write::write_all(&mut file, bytes)?;
        file.persist(&path).map(drop).map_err(io::Error::from)
    };
    // The temporary file's name in the message would only confuse.
    replace().map_err(|error| io::Error::from(error.kind())).map_err(Error::io("write", path))
}
