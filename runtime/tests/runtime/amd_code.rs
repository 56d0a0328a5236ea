//! The hand-written kernels as code objects. A test's process builds them, and its children read them.

#[path = "../../../sim/libhip/tests/support/code_object.rs"]
mod code_object;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use polygpu_abi::DeviceCode;

/// Names a folder that is named after its GPU.
const VARIABLE: &str = "POLYGPU_TEST_CODE_OBJECTS";

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let is_real = env::var_os("POLYGPU_DEVICE").is_some_and(|device| device == "hip");
    let installed = || polygpu_runtime::inventory()[1].as_ref().unwrap().as_ref().unwrap()[0].model.clone();
    let gpu = if is_real { installed() } else { "gfx942".into() };
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("runtime-code-objects").join(&gpu);
    fs::create_dir_all(&folder).unwrap();
    for (name, ir) in [("increment", include_str!("increment.ll")), ("target", include_str!("target.ll"))] {
        code_object::build(ir, &gpu, true, &folder.join(name));
    }
    folder
});

/// What a child that runs on HIP needs.
pub fn environment() -> [(&'static str, PathBuf); 2] {
    [(VARIABLE, FOLDER.clone()), ("POLYGPU_HIP_CACHE", FOLDER.join("cache"))]
}

/// The PTX, and on HIP the code object of this name too.
pub fn with_code_object(name: &str, ptx: &str) -> Vec<DeviceCode> {
    let code_object = env::var_os(VARIABLE).map(PathBuf::from).map(|folder| DeviceCode::CodeObject {
        arch: folder.file_name().unwrap().to_str().unwrap().into(),
        bytes: fs::read(folder.join(name)).unwrap(),
    });
    [DeviceCode::Ptx { compute_capability: 70, text: ptx.into() }].into_iter().chain(code_object).collect()
}
