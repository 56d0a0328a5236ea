//! The AMDGCN back end: a printer of LLVM IR for kernel-level modules. Clang and lld make a code object of the text.
//!
//! The text promises LLVM no more than our IR does: it has no `inbounds` and no fast-math flags, and no operation gives
//! poison where ours gives an unspecified value.

mod arithmetic;
mod control;
mod functions;
mod globals;
mod memory;
mod printer;
mod threads;

use std::collections::BTreeSet;

use polygpu_abi::IR_SECTION;
use polygpu_arch::{Arch, Family};
use polygpu_ir::{Diagnostic, Linkage, Module};

use crate::device::{check_limits, check_module, imports};
use printer::{Printer, Shared};

/// Later versions of the code object need ROCm 6.3.
const MODULE_FLAGS: &str = "!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"amdhsa_code_object_version\", i32 500}\n";

/// What makes clang compile and link the text for `arch`.
pub fn clang_flags(arch: &Arch) -> Vec<String> {
    // -O2 takes longer for no fewer instructions, and its scheduler spills from tiles that would fit.
    let common = "--target=amdgcn-amd-amdhsa -nogpulib -mcode-object-version=5 -ffp-contract=off -O1 -funroll-loops";
    let own = match arch.family {
        // A block then stays on one of a pair of compute units, so that its barriers need not empty a cache.
        Family::Rdna => "-mcumode",
        // For the instructions that work on two `float`s.
        _ => "-fslp-vectorize",
    };
    format!("{common} {own} -mcpu={}", arch.name).split(' ').map(String::from).collect()
}

/// `text`, and assembly that puts a copy of it in the code object.
pub fn with_own_text(text: &str) -> String {
    let escaped = |byte: u8| match byte {
        b' '..=b'~' if !b"\"\\".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\5C{byte:03o}"),
    };
    let copy: String = text.bytes().map(escaped).collect();
    format!("{text}module asm \".pushsection {IR_SECTION}\\0A.ascii \\22{copy}\\22\\0A.popsection\"\n")
}

/// Verifies `module` and prints it. The text is the same for all architectures of a family. Kernels keep their names,
/// and each of their parameters takes eight bytes.
pub fn print(module: &Module, arch: &Arch) -> Result<String, Diagnostic> {
    check_module(module, "AMDGCN")?;
    let mut shared = Shared {
        imports: imports(module),
        variables: globals::definitions(module)?,
        declarations: BTreeSet::new(),
        metadata: Vec::new(),
    };
    let mut code = String::new();
    for (function, is_inlined) in module.functions.iter().zip(functions::are_inlined(module)) {
        if function.linkage != Linkage::Import {
            check_limits(function, arch, arch.static_shared_bytes)?;
            code += &Printer::definition(&mut shared, function, is_inlined)?;
        }
    }
    let Shared { variables, declarations, metadata, .. } = shared;
    let declarations: String = declarations.into_iter().map(|declaration| declaration + "\n").collect();
    let metadata: String = metadata.iter().zip(1..).map(|(node, number)| format!("!{number} = {node}\n")).collect();
    let helpers = threads::HELPERS;
    Ok(format!(
        "target triple = \"amdgcn-amd-amdhsa\"\n\n{variables}{code}\n{helpers}{declarations}\n{MODULE_FLAGS}{metadata}"
    ))
}
