//! The runtime as a static library. It is embedded, so the compiler is a single file wherever it is installed.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;
use std::{env, fs};

use polygpu_abi::openmp::WRAPPED_ROUTINES;

use crate::cleanup::write_atomically;

/// One object, whose symbols no shared library exports. A program without regions takes nothing from it.
pub const ARCHIVE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libpolygpu_runtime.a"));

pub const FILE_NAME: &str = "libpolygpu_runtime.a";

const SYSTEM_LIBRARIES: &[&str] = &["-Wl,--push-state,--as-needed", "-lm", "-ldl", "-lpthread", "-Wl,--pop-state"];

/// What must follow the archive on a C compiler's command line.
pub fn link_flags() -> Vec<String> {
    // Whatever the order of the link, these calls reach the runtime and not the host's OpenMP library.
    let wraps: String = WRAPPED_ROUTINES.iter().map(|routine| format!(",--wrap={routine}")).collect();
    [format!("-Wl{wraps}")].into_iter().chain(SYSTEM_LIBRARIES.iter().map(|&flag| flag.into())).collect()
}

/// Writes the archive into the user's data folder, unless it is there. None if that cannot be done.
pub fn lasting_copy() -> Option<PathBuf> {
    let named = env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let data = named.or_else(|| Some(env::home_dir()?.join(".local/share")))?;
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(ARCHIVE);
    let folder = data.join(format!("polygpu/{}-{hash:016x}", env!("CARGO_PKG_VERSION")));
    let archive = folder.join(FILE_NAME);
    if !archive.is_file() {
        fs::create_dir_all(folder).ok()?;
        write_atomically(&archive, ARCHIVE).ok()?;
    }
    Some(archive)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::path::Path;
    use std::process::Command;

    use polygpu_abi::RUNTIME_SYMBOL;
    use polygpu_abi::copies::SAVING_CALL_SYMBOL;

    use super::*;

    /// Exits with 0 if `try_read` refuses a null pointer.
    const CALLER: &str = "
        extern struct { double min_work; void *decline; long (*try_read)(void *, void *, long); } polygpu_runtime_v2;
        int main(void) { long value; return polygpu_runtime_v2.try_read(&value, 0, 8); }";

    fn output_of(command: &mut Command) -> String {
        let output = command.output().unwrap();
        assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Links `source` into `linked` in a new folder.
    fn link(source: &str, flags: &[&str]) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("main.c"), source).unwrap();
        fs::write(folder.path().join(FILE_NAME), ARCHIVE).unwrap();
        let runtime = [FILE_NAME.to_owned()].into_iter().chain(link_flags());
        output_of(Command::new("cc").current_dir(&folder).args(flags).args(["main.c", "-o", "linked"]).args(runtime));
        folder
    }

    fn defined_globals(file: &Path) -> Vec<String> {
        let listing = output_of(Command::new("nm").args(["--extern-only", "--defined-only"]).arg(file));
        listing.lines().filter_map(|line| line.split_whitespace().nth(2)).map(String::from).collect()
    }

    #[test]
    fn it_links_into_every_kind_of_program() {
        for kind in ["-pie", "-no-pie", "-static"] {
            let folder = link(CALLER, &["-fPIE", kind]);
            assert_eq!(output_of(&mut Command::new(folder.path().join("linked"))), "");
        }
        let folder = link(CALLER, &["-fPIC", "-shared", "-Wl,--no-undefined"]);
        let symbols = |flags: &[&str]| output_of(Command::new("nm").args(flags).arg(folder.path().join("linked")));
        assert!(symbols(&[]).contains(RUNTIME_SYMBOL) && !symbols(&["--dynamic"]).contains("polygpu"));
    }

    #[test]
    fn it_defines_only_its_own_symbols_and_is_taken_only_for_those() {
        let folder = link("int main(void) { return 0; }", &[]);
        let mut defined = BTreeSet::from_iter(defined_globals(&folder.path().join("libpolygpu_runtime.a")));
        defined.retain(|symbol| symbol != SAVING_CALL_SYMBOL && !WRAPPED_ROUTINES.contains(&symbol.as_str()));
        assert_eq!(defined, polygpu_abi::runtime_symbols().collect());
        assert!(!output_of(Command::new("nm").arg(folder.path().join("linked"))).contains(RUNTIME_SYMBOL));
    }
}
