//! `polygpu doctor`

use crate::assert_says;
use crate::support::{Finish, Folder};

fn without_padding(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn compilers_and_gpus_are_listed() {
    let mut folder = Folder::new();
    folder.use_stand_in("gfx942");
    assert_says(
        &without_padding(&folder.polygpu("doctor").succeed().stdout),
        &[
            "ok C compiler gcc",
            "ok libclang ",
            "ok OpenMP",
            "ptxas: Cuda compilation tools",
            "ok lld for AMD",
            "ok HIP runtime loads ok GPU 0 ",
            "; build with --offload-arch=gfx942",
            "POLYGPU_DEVICE=hip",
            "programs can use a GPU",
        ],
    );
}

#[test]
fn what_is_missing_comes_with_what_to_install() {
    let folder = Folder::new();
    let mut command = folder.polygpu("doctor");
    for name in ["POLYGPU_CC", "POLYGPU_CLANG", "POLYGPU_CUDA_BIN", "LIBCLANG_PATH"] {
        command.env(name, folder.path("nothing"));
    }
    let finished = command.finish();
    assert_eq!(finished.code, 1, "{finished:?}");
    assert_says(
        &without_padding(&finished.stdout),
        &[
            "MISSING C compiler cannot run ",
            "apt install gcc",
            "MISSING libclang ",
            "apt install libclang1-19",
            "absent ptxas ",
            "absent clang for AMD ",
            "polygpu cannot offload C until",
        ],
    );
}
