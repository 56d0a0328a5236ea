//! The PTX back end: a printer for kernel-level modules. Register allocation and scheduling are left to ptxas.

mod arithmetic;
mod bulk;
mod calls;
mod coalesce;
mod control;
mod division;
mod globals;
mod memory;
mod printer;
mod registers;
mod threads;

use polygpu_arch::Arch;
use polygpu_ir::{ANY_BLOCK, Diagnostic, Function, Linkage, Module, Op, Space, Type, VECTOR_BYTES};

use crate::device::{check_limits, check_module, imports, shared_bytes, space_of, symbol_name};
use printer::Printer;

const DYNAMIC_MEMORY: &str = "$dynamic";

/// Verifies `module` and prints it. Kernels keep their names. One whose only allocation of shared memory is too large
/// to declare must be given it at launch.
pub fn print(module: &Module, arch: &Arch) -> Result<String, Diagnostic> {
    check_module(module, "PTX")?;
    let (major, minor) = arch.ptx_version;
    let mut text = format!(".version {major}.{minor}\n.target {}\n.address_size 64\n", arch.name);
    text += &globals::definitions(module)?;
    let imports = imports(module);
    if module.function(calls::VPRINTF).is_some_and(|function| function.linkage == Linkage::Import) {
        text += calls::VPRINTF_DECLARATION;
    }
    let definitions = || module.functions.iter().filter(|function| function.linkage != Linkage::Import);
    if definitions().any(takes_dynamic_memory) {
        text += &format!("\n.extern .shared .align {VECTOR_BYTES} .b8 {DYNAMIC_MEMORY}[];\n");
    }
    for function in definitions().filter(|function| !function.is_kernel()) {
        text += &format!("\n{};\n", calls::header(function));
    }
    for function in definitions() {
        let is_dynamic = takes_dynamic_memory(function);
        check_limits(function, arch, if is_dynamic { arch.dynamic_shared_bytes } else { arch.static_shared_bytes })?;
        text += &format!("\n{}\n{}", calls::header(function), Printer::body(arch, &imports, function)?);
    }
    Ok(text)
}

fn takes_dynamic_memory(function: &Function) -> bool {
    let total = shared_bytes(function);
    let is_all = |inst| {
        matches!(function[inst].op, Op::Alloca { bytes, align: ..=VECTOR_BYTES } if bytes == total)
            && function.ty(function[inst].results[0]) == Type::Ptr(Space::Shared)
    };
    matches!(function.linkage, Linkage::Kernel { block } if block != ANY_BLOCK)
        && total > Arch::DEFAULT.static_shared_bytes
        && function.walk(function.body()).into_iter().any(is_all)
}
