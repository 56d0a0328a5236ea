//! Has clang make a shared library of retargeted IR, and loads it.

use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::Command;
use std::{env, fs};

use crate::calls::SETTINGS;
use crate::machine::Port;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Most of a kernel's time goes to the checks of its accesses, so optimizing would take longer than it saves.
const FLAGS: [&str; 5] = ["-O0", "-shared", "-fPIC", "-nostartfiles", "-Wno-override-module"];

pub struct Library(&'static libloading::Library);

pub struct HostKernel {
    /// Runs one work-item.
    pub entry: unsafe extern "C" fn(arguments: *const u8),
    pub port: *mut Port,
}

// SAFETY: kernels run only under the simulator's lock, and nothing else uses the port.
unsafe impl Send for HostKernel {}
// SAFETY: as above.
unsafe impl Sync for HostKernel {}

pub fn compile(text: &str) -> Result<Library> {
    let parent = SETTINGS.cache.clone().unwrap_or_else(env::temp_dir);
    fs::create_dir_all(&parent)?;
    let scratch = tempfile::tempdir_in(&parent)?;
    let mut hasher = DefaultHasher::new();
    (text, FLAGS, &SETTINGS.clang).hash(&mut hasher);
    let path = SETTINGS.cache.as_deref().unwrap_or(scratch.path()).join(format!("{:016x}.so", hasher.finish()));
    if !path.exists() {
        let [source, built] = ["kernels.ll", "kernels.so"].map(|name| scratch.path().join(name));
        fs::write(&source, text)?;
        let mut clang = Command::new(&SETTINGS.clang);
        let output = clang.args(FLAGS).arg(&source).args(["-lm", "-o"]).arg(&built).output();
        let output = output.map_err(|error| format!("cannot run {}: {error}; set POLYGPU_CLANG", SETTINGS.clang))?;
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into());
        }
        // Another process never finds a part of it.
        fs::rename(built, &path)?;
    }
    // SAFETY: it has no initializers.
    Ok(Library(Box::leak(Box::new(unsafe { libloading::Library::new(path) }?))))
}

impl Library {
    pub fn kernel(&self, name: &str) -> Result<HostKernel> {
        // SAFETY: `retarget` defines both with these types, and the library stays loaded.
        unsafe {
            Ok(HostKernel {
                entry: *self.0.get(format!("stand_in.{name}").as_bytes())?,
                port: *self.0.get(b"stand_in.port")?,
            })
        }
    }
}
