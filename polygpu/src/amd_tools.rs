//! Runs clang and lld, which turn our LLVM IR into AMD's machine code.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use polygpu_arch::Arch;
use polygpu_codegen::amdgcn;

use crate::Error;
use crate::cleanup::{Scratch, run_tool};

/// Earlier ones round a `float`'s square root wrongly.
const OLDEST_CLANG: u32 = 18;
/// Distributions put the version in the name. This is the last one that is looked for.
const NEWEST_CLANG: u32 = 30;

static CLANG: LazyLock<Result<PathBuf, String>> = LazyLock::new(find_clang);

/// The clang that is used for AMD's GPUs, or else what to do.
pub fn clang() -> Result<&'static Path, Error> {
    CLANG.as_deref().map_err(|advice| Error::Unsupported(advice.clone()))
}

fn find_clang() -> Result<PathBuf, String> {
    let need = format!("code for AMD GPUs needs clang {OLDEST_CLANG} or later, and lld");
    let is_usable = |clang: &PathBuf| major_version(clang).is_some_and(|version| version >= OLDEST_CLANG);
    if let Some(named) = std::env::var_os("POLYGPU_CLANG").filter(|name| !name.is_empty()).map(PathBuf::from) {
        let advice = format!("{need}, but POLYGPU_CLANG names '{}'; correct it or unset it", named.display());
        return Some(named).filter(is_usable).ok_or(advice);
    }
    let rocm = PathBuf::from(std::env::var_os("ROCM_PATH").unwrap_or("/opt/rocm".into())).join("llvm/bin/clang");
    let versioned = (OLDEST_CLANG..=NEWEST_CLANG).rev().map(|version| format!("clang-{version}").into());
    [rocm].into_iter().chain(versioned).chain(["clang".into()]).find(is_usable).ok_or_else(|| {
        format!("{need}; install ROCm or your system's (Debian: clang-19 lld-19), or name a clang in POLYGPU_CLANG")
    })
}

fn major_version(clang: &Path) -> Option<u32> {
    let output = run_tool(Command::new(clang).arg("-dumpversion").stdout(Stdio::piped()).stderr(Stdio::null())).ok()?;
    String::from_utf8_lossy(&output.stdout).trim().split('.').next()?.parse().ok()
}

/// Makes an empty code object, which takes an lld that clang can find.
pub fn try_linking() -> Result<(), Error> {
    let arch = polygpu_arch::ARCHITECTURES.iter().find(|arch| arch.is_amd()).expect("some architectures are AMD's");
    compile("", arch, &[]).map(drop)
}

pub(crate) fn assembly(ir: &str, arch: &Arch) -> Result<Vec<u8>, Error> {
    compile(ir, arch, &["-S"])
}

pub(crate) fn code_object(ir: &str, arch: &Arch) -> Result<Vec<u8>, Error> {
    match std::env::var_os("POLYGPU_AMDGCN_KEEP_IR") {
        Some(_) => compile(&amdgcn::with_own_text(ir), arch, &[]),
        None => compile(ir, arch, &[]),
    }
}

fn compile(ir: &str, arch: &Arch, flags: &[&str]) -> Result<Vec<u8>, Error> {
    let (clang, scratch) = (clang()?, Scratch::new()?);
    let (source, result) = (scratch.write("kernels.ll", ir.as_bytes())?, scratch.path("kernels"));
    let mut command = Command::new(clang);
    command.args(amdgcn::clang_flags(arch)).args(flags).args(["-x", "ir", "-", "-o"]).arg(&result);
    // A file's name would end up in the code object, and make every build different.
    command.stdin(File::open(&source).map_err(Error::io("read", source))?);
    let output = run_tool(command.stdout(Stdio::null()).stderr(Stdio::piped()))?;
    if output.status.success() {
        return std::fs::read(&result).map_err(Error::io("read", result));
    }
    let (messages, clang) = (String::from_utf8_lossy(&output.stderr), clang.display());
    let cause = messages.lines().find(|line| line.contains("error")).unwrap_or(messages.trim());
    Err(Error::Unsupported(match cause.contains("unable to execute") && cause.contains("lld") {
        true => format!("code for AMD GPUs needs lld, and '{clang}' finds no ld.lld; install the lld of its version"),
        false => format!("'{clang}' cannot compile the kernels for {}: {cause}", arch.name),
    }))
}
