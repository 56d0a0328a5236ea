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
use polygpu_ir::{ANY_BLOCK, Diagnostic, Function, Level, Linkage, Loc, Module, Op, Space, Type, VECTOR_BYTES, verify};

use printer::{Printer, Symbols};

/// Limits that PTX sets for every architecture.
const MAX_BLOCK_THREADS: u32 = 1024;
const MAX_BLOCK_DEPTH: u32 = 64;
const MAX_PARAMETER_BYTES: usize = 4096;
const MAX_LOCAL_BYTES: u32 = 512 * 1024;

const DYNAMIC_MEMORY: &str = "$dynamic";

/// Verifies `module` and prints it. Kernels keep their names. One whose only allocation of shared memory is too large
/// to declare must be given it at launch.
pub fn print(module: &Module, arch: &Arch) -> Result<String, Diagnostic> {
    if module.level != Level::Kernel {
        return Err(Diagnostic::new(Loc::default(), format!("a {}-level module cannot become PTX", module.level)));
    }
    verify(module)?;
    let (major, minor) = arch.ptx_version;
    let mut text = format!(".version {major}.{minor}\n.target {}\n.address_size 64\n", arch.name);
    text += &globals::definitions(module)?;
    let symbols = Symbols::of(module);
    if module.function(calls::VPRINTF).is_some_and(|function| function.linkage == Linkage::Import) {
        text += calls::VPRINTF_DECLARATION;
    }
    let definitions = || module.functions.iter().filter(|function| function.linkage != Linkage::Import);
    if definitions().any(takes_dynamic_memory) {
        text += &format!("\n.extern .shared .align {VECTOR_BYTES} .b8 {DYNAMIC_MEMORY}[];\n");
    }
    for function in definitions().filter(|function| !is_kernel(function)) {
        text += &format!("\n{};\n", calls::header(function));
    }
    for function in definitions() {
        check_limits(function, arch).map_err(|message| Diagnostic::new(function.loc, message))?;
        text += &format!("\n{}\n{}", calls::header(function), Printer::body(&symbols, function)?);
    }
    Ok(text)
}

/// The shared memory that `function` itself declares, with the padding between allocations.
pub fn shared_bytes(function: &Function) -> u32 {
    allocated_bytes(function, |space| space == Space::Shared)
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

fn allocated_bytes(function: &Function, counts: impl Fn(Space) -> bool) -> u32 {
    let total = function.walk(function.body()).into_iter().fold(0u64, |total, inst| match function[inst].op {
        Op::Alloca { bytes, align } if counts(space_of(function.ty(function[inst].results[0]))) => {
            total.next_multiple_of(align.into()) + u64::from(bytes.max(1))
        }
        _ => total,
    });
    total.try_into().unwrap_or(u32::MAX)
}

fn space_of(pointer: Type) -> Space {
    if let Type::Ptr(space) = pointer { space } else { Space::Generic }
}

fn is_kernel(function: &Function) -> bool {
    matches!(function.linkage, Linkage::Kernel { .. })
}

fn check_limits(function: &Function, arch: &Arch) -> Result<(), String> {
    let within = |what: &str, needed: u64, limit: u64| match needed <= limit {
        true => Ok(()),
        false => Err(format!("`{}` needs {needed} {what}, and {} allows {limit}", function.name, arch.name)),
    };
    let most_shared = if takes_dynamic_memory(function) { arch.dynamic_shared_bytes } else { arch.static_shared_bytes };
    within("bytes of shared memory", shared_bytes(function).into(), most_shared.into())?;
    let local_bytes = allocated_bytes(function, |space| space != Space::Shared);
    within("bytes of local memory", local_bytes.into(), MAX_LOCAL_BYTES.into())?;
    let Linkage::Kernel { block } = function.linkage else { return Ok(()) };
    let threads = block.iter().fold(1u64, |product, &size| product.saturating_mul(size.into()));
    within("threads in a block", threads, MAX_BLOCK_THREADS.into())?;
    within("threads along z", block[2].into(), MAX_BLOCK_DEPTH.into())?;
    within("parameters", function.params().len() as u64, (MAX_PARAMETER_BYTES / calls::SLOT_BYTES) as u64)?;
    let name = &*function.name;
    let is_identifier = name.chars().all(is_plain) && !name.starts_with(|first: char| first.is_ascii_digit());
    if is_identifier && name != "_" { Ok(()) } else { Err(format!("`{name}` cannot be the name of a PTX kernel")) }
}

fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// The PTX name of a device function, a variable or data. Different names stay different, and none is a keyword or a kernel's.
pub fn symbol_name(name: &str) -> String {
    let escape =
        |character| if is_plain(character) { format!("{character}") } else { format!("${:x}$", character as u32) };
    format!("$_{}", name.chars().map(escape).collect::<String>())
}
