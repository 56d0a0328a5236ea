//! The code for AMD's GPUs, and the tools that make it.

use std::fs;

use crate::support::{Finish, Folder, repository};

const ALL: &str = "--offload-arch=gfx90a,gfx942,gfx1100,gfx1201";

#[test]
fn each_kind_for_each_architecture() {
    let folder = Folder::with_sources();
    fs::copy(repository("examples/guarded_load.loop"), folder.path("guarded.loop")).unwrap();
    for (file, arch, lanes) in [
        ("scale.c", "gfx90a", 64),
        ("guarded.loop", "gfx942", 64),
        ("scale.c", "gfx1100", 32),
        ("guarded.loop", "gfx1201", 32),
    ] {
        let emit = |kind: &str| {
            folder.quietly(&format!("compile {file} --offload-arch={arch} --emit={kind} -o out"));
            folder.read("out")
        };
        assert!(emit("llvm-ir").contains("amdgpu_kernel void @kernel_0("));
        assert!(emit("amdgcn").contains(&format!(".wavefront_size: {lanes}")));
        let code_object = emit("hsaco");
        assert!(code_object.starts_with("\x7fELF") && code_object.contains(&format!("amdgcn-amd-amdhsa--{arch}")));
    }
    folder.quietly("compile scale.c --offload-arch=gfx90a:xnack- --emit=hsaco");
    assert!(folder.read("scale.hsaco").contains("kernel_0.kd"));
}

#[test]
fn an_output_and_its_architecture_must_agree() {
    let folder = Folder::with_sources();
    folder.refuses("compile scale.c --emit=hsaco", "as in --offload-arch=gfx942");
    folder.refuses("compile scale.c --emit=ptx --offload-arch=gfx942", "emit llvm-ir, amdgcn or hsaco");
    folder.refuses(&format!("compile scale.c --emit=amdgcn {ALL}"), "one architecture");
}

#[test]
fn one_object_holds_every_architecture_and_is_reproducible() {
    let folder = Folder::with_sources().for_nvidia();
    let [first, second] = [(); 2].map(|()| {
        let mut command = folder.polygpu(&format!("cc -c scale.c {ALL} --offload-arch=sm_70"));
        command.env_remove("POLYGPU_AMDGCN_KEEP_IR").succeed();
        fs::read(folder.path("scale.o")).unwrap()
    });
    assert!(first == second);
    let object = folder.read("scale.o");
    for expected in ["--gfx90a", "--gfx942", "--gfx1100", "--gfx1201", ".target sm_70"] {
        assert!(object.contains(expected), "no {expected}");
    }
    assert!(!object.contains("amdgpu_kernel"));
    folder.quietly("cc main.c scale.o");
    assert_eq!(folder.offloads_of("a.out"), 1);
}

#[test]
fn a_missing_tool_is_an_error_that_says_what_to_do() {
    let folder = Folder::with_sources();
    folder.write("target.c", "void set(int *a) {\n#pragma omp target map(a[:1])\n    a[0] = 1;\n}\n");
    fs::copy(repository("examples/guarded_load.loop"), folder.path("guarded.loop")).unwrap();
    folder.write_script("old-clang", "echo 14.0.6");
    // A clang that is copied away from its folder finds no linker.
    fs::create_dir(folder.path("alone")).unwrap();
    let clang = polygpu::amd_tools::clang().unwrap().display();
    let without_lld = format!("found=$(command -v {clang}); PATH= exec $found -ccc-install-dir alone \"$@\"");
    folder.write_script("lone-clang", &without_lld);
    for (clang, advice) in [
        ("./no-clang", "needs clang 18 or later, and lld, but POLYGPU_CLANG names './no-clang'"),
        ("./old-clang", "needs clang 18 or later"),
        ("./lone-clang", "finds no ld.lld; install"),
    ] {
        for source in ["scale.c", "-fopenmp target.c", "guarded.loop"] {
            let line = format!("cc -c --offload-arch=gfx942 {source} -o out.o");
            let finished = folder.polygpu(&line).env("POLYGPU_CLANG", clang).finish();
            assert!(finished.code == 1 && finished.stderr.contains(advice), "{clang} {source}: {finished:?}");
            assert!(!folder.path("out.o").exists());
        }
    }
    let mut bare = folder.polygpu("compile guarded.loop --offload-arch=gfx942");
    let finished = bare.env_remove("POLYGPU_CLANG").env("PATH", "alone").env("ROCM_PATH", "alone").finish();
    assert!(finished.code == 1 && finished.stderr.contains("install ROCm or your system's"), "{finished:?}");
    // Only machine code needs the tools.
    for line in ["cc -c main.c", "compile scale.c --emit=llvm-ir", "compile scale.c --emit=schedule"] {
        folder.polygpu(&format!("{line} --offload-arch=gfx942")).env("POLYGPU_CLANG", "./no-clang").succeed();
    }
}

/// One architecture of each family: the other has the same kernels and as many registers.
#[test]
fn no_benchmark_kernel_uses_scratch_memory() {
    let folder = Folder::new();
    let programs = fs::read_dir(repository("benches/programs")).unwrap().map(|entry| entry.unwrap().path());
    for program in programs.filter(|path| path.extension() == Some("c".as_ref())) {
        for arch in ["gfx942", "gfx1100"] {
            let mut command = folder.polygpu(&format!("compile -O2 -fopenmp --emit=amdgcn --offload-arch={arch} -I"));
            let assembly = command.arg(repository("benches/support")).arg(&program).succeed().stdout;
            let sizes = assembly.lines().filter_map(|line| line.trim().strip_prefix(".private_segment_fixed_size: "));
            let sizes: Vec<&str> = sizes.collect();
            assert!(!sizes.is_empty() && sizes.iter().all(|&size| size == "0"), "{program:?} {arch}: {sizes:?}");
        }
    }
}
