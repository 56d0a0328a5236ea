//! Runs functions of three `i64` that give one `i64`, as each back end prints them.

use std::path::PathBuf;
use std::process::Command;

use libloading::Library;
use polygpu_arch::Arch;
use polygpu_codegen::native::{self, Jit, Target};
use polygpu_codegen::{amdgcn, ptx};
use polygpu_ir::{Module, parse};
use polygpu_sim::{Device, Shape};

pub type Input = [i64; 3];

const BLOCK_THREADS: usize = 32;

pub fn module(level: &str, items: &str) -> Module {
    parse(&format!("version 1 {level}\n{items}"), "test.loop").unwrap_or_else(|error| panic!("{error}\n{items}"))
}

/// The output of a command that must succeed without a warning.
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let complaints = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && complaints.is_empty(), "{command:?}: {}\n{complaints}", output.status);
    String::from_utf8(output.stdout).unwrap()
}

/// The PTX for the default architecture, once ptxas has taken it for an old and a new one.
pub fn assembled_ptx(module: &Module) -> String {
    let ptxas = PathBuf::from(std::env::var_os("POLYGPU_CUDA_BIN").unwrap_or_default()).join("ptxas");
    let folder = tempfile::tempdir().unwrap();
    for name in ["sm_70", "sm_90"] {
        std::fs::write(folder.path().join("test.ptx"), ptx::print(module, Arch::named(name).unwrap()).unwrap())
            .unwrap();
        output_of(Command::new(&ptxas).args(["-arch", name, "test.ptx"]).current_dir(&folder));
    }
    ptx::print(module, Arch::DEFAULT).unwrap()
}

fn clang() -> Command {
    Command::new(std::env::var_os("POLYGPU_CLANG").unwrap_or("clang-19".into()))
}

pub fn amd_assembly(module: &Module, arch: &Arch) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("test.ll"), amdgcn::print(module, arch).unwrap()).unwrap();
    let flags = ["-fverify-intermediate-code", "-S", "test.ll", "-o", "-"];
    output_of(clang().args(amdgcn::clang_flags(arch)).args(flags).current_dir(&folder))
}

/// The LLVM IR of a module without kernels, optimized for this machine, with every function exported.
fn amd_functions_on_host(module: &Module) -> Library {
    let text = amdgcn::print(module, Arch::named("gfx942").unwrap()).unwrap();
    let for_host = [
        ("target triple = \"amdgcn-amd-amdhsa\"", ""),
        ("define internal i64 @\"$_f", "define i64 @\"$_f"),
        (", addrspace(5)", ""),
        (" addrspace(5)", ""),
        (" addrspace(1)", ""),
        ("addrspacecast", "bitcast"),
    ];
    let folder = tempfile::tempdir().unwrap();
    let text = for_host.iter().fold(text, |text, (old, new)| text.replace(old, new));
    std::fs::write(folder.path().join("test.ll"), text).unwrap();
    output_of(clang().args("-O1 -w -shared -fPIC test.ll -lm -o test.so".split(' ')).current_dir(&folder));
    // SAFETY: the library has no constructors.
    unsafe { Library::new(folder.path().join("test.so")) }.unwrap()
}

/// The bodies of functions of `%a`, `%b` and `%c`, ready to run in each form.
pub struct Programs {
    jit: Jit,
    llvm: Library,
    device: Device,
    loaded: polygpu_sim::Module,
}

impl Programs {
    /// The bodies can use the functions and data in `shared`.
    pub fn new(shared: &str, bodies: &[impl AsRef<str>]) -> Programs {
        let (mut functions, mut kernels) = (shared.to_owned(), String::new());
        for (number, body) in bodies.iter().enumerate() {
            functions +=
                &format!("\nexport func @f{number}(%a: i64, %b: i64, %c: i64) -> i64 {{\n{}\n}}", body.as_ref());
            kernels += &format!(
                "
                kernel [{BLOCK_THREADS}, 1, 1] func @k{number}(%inputs: ptr.global, %outputs: ptr.global) {{
                  %thread = thread_index x
                  %block = block_index x
                  %first = mul %block, {BLOCK_THREADS}
                  %i = add %first, %thread
                  %input = index %inputs, %i, 24
                  %at_b = field %input, 8
                  %at_c = field %input, 16
                  %a = load i64, %input
                  %b = load i64, %at_b
                  %c = load i64, %at_c
                  %result = call @f{number}(%a, %b, %c)
                  %output = index %outputs, %i, 8
                  store %output, %result
                }}"
            );
        }
        let on_host = module("source", &functions);
        for target in [Target::X86_64, Target::Aarch64] {
            assert!(native::object(&on_host, target).unwrap().starts_with(b"\x7fELF"));
        }
        let llvm = amd_functions_on_host(&module("kernel", &functions));
        let mut device = Device::new();
        let loaded = device.load(&assembled_ptx(&module("kernel", &(functions + &kernels)))).unwrap();
        Programs { jit: Jit::new(&on_host, &[]).unwrap(), llvm, device, loaded }
    }

    /// For each input, the results of the host code, the PTX and the LLVM IR.
    pub fn run(&mut self, number: usize, inputs: &[Input]) -> Vec<[i64; 3]> {
        let blocks = inputs.len().div_ceil(BLOCK_THREADS);
        let padded: Vec<Input> = inputs.iter().copied().cycle().take(blocks * BLOCK_THREADS).collect();
        let device = &mut self.device;
        let (input, output) =
            (device.upload(padded.as_flattened()).unwrap(), device.allocate(padded.len() * 8).unwrap());
        let kernel = device.kernel(self.loaded, &format!("k{number}")).unwrap();
        let shape = Shape::linear(blocks as u32, BLOCK_THREADS as u32);
        device.launch(kernel, shape, &[input.into(), output.into()]).unwrap_or_else(|error| panic!("{error}"));
        let simulated = device.download::<i64>(output, inputs.len()).unwrap();

        let address = self.jit.function(&format!("f{number}")).unwrap();
        // SAFETY: `new` gave the function this signature, and `self.jit` keeps it alive.
        let function: extern "C" fn(i64, i64, i64) -> i64 = unsafe { std::mem::transmute(address) };
        // SAFETY: likewise.
        let llvm = unsafe { self.llvm.get::<extern "C" fn(i64, i64, i64) -> i64>(format!("$_f{number}").as_bytes()) };
        let llvm = llvm.unwrap();
        inputs
            .iter()
            .zip(simulated)
            .map(|(&[a, b, c], simulated)| [function(a, b, c), simulated, llvm(a, b, c)])
            .collect()
    }
}

/// Every input whose first `count` numbers are from `values`.
pub fn combinations(values: &[i64], count: u32) -> Vec<Input> {
    let pick = |code: usize, position| values[code / values.len().pow(position) % values.len()];
    (0..values.len().pow(count)).map(|code| [0, 1, 2].map(|position| pick(code, position))).collect()
}
