//! What the device passes achieve, counted in the PTX, by ptxas and by the simulator.

use std::collections::BTreeMap;
use std::path::PathBuf;

use regex_lite::Regex;

use crate::support::{Finish, Folder, repository};

const FLAGS: &str = "-O2 -fopenmp --offload-arch=sm_90";
/// The elements that `lean_kernels.c` gives to saxpy.
const ELEMENTS: u64 = 65536;

#[derive(Debug, PartialEq, Eq)]
struct Kernel {
    barriers: usize,
    calls: usize,
    registers: u32,
    shared_bytes: u32,
}

impl Folder {
    fn with_lean_kernels() -> Folder {
        let folder = Folder::new();
        for (from, to) in [("openmp/lean_kernels.c", "openmp/lean.c"), ("support.h", "support.h")] {
            folder.write(to, std::fs::read(repository("tests/programs").join(from)).unwrap());
        }
        folder
    }

    fn kernels(&self, arguments: &str) -> BTreeMap<String, Kernel> {
        self.quietly(&format!("compile --emit=ptx -o kernels.ptx {FLAGS} {arguments}"));
        let ptxas = PathBuf::from(std::env::var_os("POLYGPU_CUDA_BIN").unwrap_or_default()).join("ptxas");
        let report = self.command(ptxas, "-v -arch=sm_90 -o kernels.cubin kernels.ptx").succeed().stderr;
        let usage = Regex::new(r"(?s)entry function '(\w+)'.*?Used (\d+) registers([^\n]*)").unwrap();
        let (shared, ptx) = (Regex::new(r"(\d+) bytes smem").unwrap(), self.read("kernels.ptx"));
        let kernel = |found: regex_lite::Captures| {
            let (_, rest) = ptx.split_once(&format!(".entry {}(", &found[1])).unwrap();
            let (code, _) = rest.split_once("\n}\n").unwrap();
            let count = |start: &str| code.lines().filter(|line| line.trim_start().starts_with(start)).count();
            let shared_bytes = shared.captures(&found[3]).map_or(0, |bytes| bytes[1].parse().unwrap());
            let registers = found[2].parse().unwrap();
            (found[1].to_owned(), Kernel { barriers: count("bar"), calls: count("call"), registers, shared_bytes })
        };
        usage.captures_iter(&report).map(kernel).collect()
    }
}

#[track_caller]
fn kernel_of<'k>(kernels: &'k BTreeMap<String, Kernel>, function: &str) -> &'k Kernel {
    let found = kernels.iter().find(|(name, _)| name.contains(function));
    found.unwrap_or_else(|| panic!("no kernel of {function} in {kernels:?}")).1
}

#[test]
fn common_kernels_are_lean() {
    let kernels = Folder::with_lean_kernels().kernels("openmp/lean.c");
    let [saxpy, dot, team_locals] = ["saxpy", "dot", "team_locals"].map(|name| kernel_of(&kernels, name));
    assert!(kernels.values().all(|kernel| kernel.calls == 0), "{kernels:?}");
    assert_eq!((saxpy.barriers, saxpy.shared_bytes), (0, 0));
    assert!(dot.registers <= 39 && dot.barriers <= 3, "{dot:?}");
    assert!(team_locals.barriers <= 4, "{team_locals:?}");
}

#[test]
fn saxpy_runs_few_instructions_for_each_element() {
    let folder = Folder::with_lean_kernels();
    folder.quietly(&format!("cc {FLAGS} openmp/lean.c -o lean"));
    folder.program("lean").env("POLYGPU_DEVICE", "sim").succeed();
    let executed: u64 = folder.take_stats().counts("saxpy", "thread_instructions").sum();
    assert!((ELEMENTS..=20 * ELEMENTS).contains(&executed), "{executed}");
}

/// Its region is in a recursive function, so it keeps its main thread.
const LIGHT: &str = "
static void fill(int depth, int *a) {
    if (depth) fill(depth - 1, a);
#pragma omp parallel for
    for (int i = 0; i < 100; i++) a[i] += depth;
}
void light(int depth, int *a) {
#pragma omp target map(a[:100])
    fill(depth, a);
}
";

/// It keeps its main thread too, and takes many registers and much shared memory.
const HUNGRY: &str = "
#define EACH(DO) FOUR(DO, 1) FOUR(DO, 2) FOUR(DO, 3) FOUR(DO, 4) FOUR(DO, 5) FOUR(DO, 6) FOUR(DO, 7) FOUR(DO, 8)
#define FOUR(DO, n) DO(n##0) DO(n##1) DO(n##2) DO(n##3)
#define LOAD(n) double v##n = a[i + n];
#define STEP(n) v##n = v##n * a[k] + n;
#define STORE(n) staged[i * 90 + n] = v##n;
static void mix(int depth, double *a, double *staged) {
    if (depth) mix(depth - 1, a, staged);
#pragma omp parallel for
    for (int i = 0; i < 32; i++) {
        EACH(LOAD)
        for (int k = 0; k < depth; k++) { EACH(STEP) }
        EACH(STORE)
    }
}
void hungry(int depth, double *a) {
#pragma omp target map(a[:200])
    {
        double staged[3000];
        mix(depth, a, staged);
        a[0] = staged[depth];
    }
}
";

#[test]
fn an_unrelated_kernel_changes_no_other() {
    let folder = Folder::with_lean_kernels();
    let alone = folder.read("openmp/lean.c") + LIGHT;
    folder.write("openmp/alone.c", &alone);
    folder.write("openmp/together.c", alone + HUNGRY);
    let (alone, together) = (folder.kernels("openmp/alone.c"), folder.kernels("openmp/together.c"));
    let hungry = kernel_of(&together, "hungry");
    for function in ["saxpy", "dot", "team_locals", "light"] {
        let kernel = kernel_of(&together, function);
        assert_eq!(kernel, kernel_of(&alone, function), "{function}");
        assert!(kernel.registers < hungry.registers && kernel.shared_bytes < hungry.shared_bytes, "{together:?}");
    }

    // The plain state machine shows that the test can fail.
    let plain = folder.kernels("openmp/together.c --disable-pass=state-machine");
    assert!(kernel_of(&plain, "light").registers > kernel_of(&alone, "light").registers, "{plain:?}");
}
