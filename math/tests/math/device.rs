//! Every function as PTX: on the simulator, and through NVIDIA's assembler.

use std::path::PathBuf;
use std::process::Command;

use polygpu_arch::Arch;
use polygpu_codegen::ptx;
use polygpu_ir::{Function, Math, Remarks, Type};
use polygpu_sim::{Device, Shape};

use crate::inputs;
use crate::subject::{Native, is_same, lowered, operation};

const THREADS: usize = 64;

fn every_function() -> impl Iterator<Item = (Math, Type)> {
    Math::ALL.iter().flat_map(|&function| [(function, Type::F32), (function, Type::F64)])
}

fn kernel_name(function: Math, ty: Type) -> String {
    format!("test_{}_{ty}", function.name())
}

/// One module with a kernel for each function, which replaces the first of each pair of operands by the result.
fn ptx_of_every_function(arch: &Arch) -> String {
    let kernel = |(function, ty)| {
        format!(
            "kernel [{THREADS}, 1, 1] func @{}(%status: ptr.global, %operands: ptr.global) {{
               %block = block_index x
               %thread = thread_index x
               %first = mul %block, {THREADS}
               %i = add %first, %thread
               %xp = index %operands, %i, 16
               %yp = field %xp, 8
               %x = load f64, %xp
               %y = load f64, %yp
               {}
               store %xp, %result
             }}\n",
            kernel_name(function, ty),
            operation(function, ty)
        )
    };
    let mut module = lowered(&every_function().map(kernel).collect::<String>());
    // As in the compiler. The host's copy skips this, so a pass that disturbed a rounding would show.
    polygpu_opt::inline(&mut module, &polygpu_math::worth_inlining, &mut simplify, &mut Remarks::default());
    polygpu_opt::remove_unused(&mut module);
    ptx::print(&module, arch).unwrap()
}

fn simplify(function: &mut Function, remarks: &mut Remarks) {
    for pass in [polygpu_opt::fold, polygpu_opt::cse, polygpu_opt::fuse_multiply_add, polygpu_opt::dce] {
        pass(function, remarks);
    }
}

#[test]
fn the_simulator_gives_the_same_bits_and_status_as_the_host() {
    let mut device = Device::new();
    let module = device.load(&ptx_of_every_function(Arch::DEFAULT)).unwrap();
    for (function, ty) in every_function() {
        let (name, native) = (kernel_name(function, ty), Native::new(function, ty));
        let kernel = device.kernel(module, &name).unwrap();
        let all = [inputs::structured(function, ty), inputs::random(function, ty, 2000, 0)].concat();
        let (raising, quiet): (Vec<[f64; 2]>, Vec<[f64; 2]>) = all.into_iter().partition(|&[x, y]| native.call(x, y).1);

        for (mut operands, expected_status) in [(quiet, 0), (raising, 1)] {
            let Some(&filler) = operands.first() else { continue };
            operands.resize(operands.len().next_multiple_of(THREADS), filler);
            let (status, buffer) = (device.upload(&[0u32]).unwrap(), device.upload(operands.as_flattened()).unwrap());
            let shape = Shape::linear((operands.len() / THREADS) as u32, THREADS as u32);
            device.launch(kernel, shape, &[status.into(), buffer.into()]).unwrap();

            assert_eq!(device.download::<u32>(status, 1).unwrap(), [expected_status], "{name}");
            let results = device.download::<f64>(buffer, 2 * operands.len()).unwrap();
            for (&[x, y], result) in operands.iter().zip(results.into_iter().step_by(2)) {
                let expected = native.call(x, y).0;
                assert!(is_same(result, expected), "{name}({x:e}, {y:e}) is {result:e}, and {expected:e} on the host");
            }
        }
    }
}

#[test]
fn ptxas_needs_no_stack_for_any_function() {
    let ptxas = std::env::var_os("POLYGPU_CUDA_BIN").map(PathBuf::from).unwrap_or_default().join("ptxas");
    let folder = tempfile::tempdir().unwrap();
    for arch in ["sm_70", "sm_90"] {
        std::fs::write(folder.path().join("math.ptx"), ptx_of_every_function(Arch::named(arch).unwrap())).unwrap();
        let mut command = Command::new(&ptxas);
        command.current_dir(&folder).args(["-v", "-arch", arch, "math.ptx", "-o", "math.cubin"]);
        let output = command.output().expect("ptxas is in POLYGPU_CUDA_BIN or on PATH");
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{log}");

        let frames: Vec<&str> = log.lines().map(str::trim).filter(|line| line.contains("stack frame")).collect();
        assert!(frames.len() >= every_function().count(), "{log}");
        assert!(frames.iter().all(|line| line.starts_with("0 bytes stack frame, 0 bytes spill stores")), "{log}");
    }
}
