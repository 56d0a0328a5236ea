//! What the back ends for GPUs share: names, limits, and the errors for what neither can print.

use polygpu_arch::Arch;
use polygpu_ir::{Diagnostic, Function, InstData, Level, Linkage, Loc, Module, Op, Space, Type, verify};
use rustc_hash::FxHashSet;

/// What one argument of a launch occupies.
pub(crate) const SLOT_BYTES: usize = 8;
/// Limits that are the same on every architecture.
const MAX_BLOCK_THREADS: u32 = 1024;
const MAX_PARAMETER_BYTES: usize = 4096;

/// The name of a device function, a variable or data in device code. Different names stay different, and none is a
/// keyword or a kernel's.
pub fn symbol_name(name: &str) -> String {
    let escape =
        |character| if is_plain(character) { format!("{character}") } else { format!("${:x}$", character as u32) };
    format!("$_{}", name.chars().map(escape).collect::<String>())
}

fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// The shared memory that `function` itself declares, with the padding between allocations.
pub fn shared_bytes(function: &Function) -> u32 {
    allocated_bytes(function, |space| space == Space::Shared)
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

pub(crate) fn space_of(pointer: Type) -> Space {
    if let Type::Ptr(space) = pointer { space } else { Space::Generic }
}

/// The names that the module has but does not define.
pub(crate) fn imports(module: &Module) -> FxHashSet<&str> {
    let functions = module.functions.iter().map(|function| (&*function.name, function.linkage));
    let all = functions.chain(module.globals.iter().map(|global| (&*global.name, global.linkage)));
    all.filter(|(_, linkage)| *linkage == Linkage::Import).map(|(name, _)| name).collect()
}

/// Verifies a module that is to become `language`.
pub(crate) fn check_module(module: &Module, language: &str) -> Result<(), Diagnostic> {
    if module.level != Level::Kernel {
        let message = format!("a {}-level module cannot become {language}", module.level);
        return Err(Diagnostic::new(Loc::default(), message));
    }
    verify(module)
}

pub(crate) fn check_limits(function: &Function, arch: &Arch, most_shared: u32) -> Result<(), Diagnostic> {
    let refuse = |message| Err(Diagnostic::new(function.loc, message));
    let within = |what: &str, needed: u64, limit: u64| match needed <= limit {
        true => Ok(()),
        false => refuse(format!("`{}` needs {needed} {what}, and {} allows {limit}", function.name, arch.name)),
    };
    within("bytes of shared memory", shared_bytes(function).into(), most_shared.into())?;
    let local_bytes = allocated_bytes(function, |space| space != Space::Shared);
    within("bytes of local memory", local_bytes.into(), arch.local_bytes.into())?;
    let Linkage::Kernel { block } = function.linkage else { return Ok(()) };
    let threads = block.iter().fold(1u64, |product, &size| product.saturating_mul(size.into()));
    within("threads in a block", threads, MAX_BLOCK_THREADS.into())?;
    within("threads along z", block[2].into(), arch.max_block_depth.into())?;
    within("parameters", function.params().len() as u64, (MAX_PARAMETER_BYTES / SLOT_BYTES) as u64)?;
    let name = &*function.name;
    let is_identifier = name.chars().all(is_plain) && !name.starts_with(|first: char| first.is_ascii_digit());
    if is_identifier && name != "_" { Ok(()) } else { refuse(format!("`{name}` cannot be the name of a kernel")) }
}

/// Why a back end cannot print this instruction.
pub(crate) fn unprintable(data: &InstData) -> Diagnostic {
    let message = match &data.op {
        Op::Call(name) | Op::Address(name) => format!("`{name}` has no definition for the device"),
        Op::Omp(_) => "this OpenMP construct has not been lowered".into(),
        Op::Math(math) => format!("`{}` has not been lowered for the device", math.name()),
        Op::Atomic(_) => "this atomic operation has not been lowered for the device".into(),
        Op::Bulk(bulk) => format!("this GPU has no `{}`", bulk.name()),
        _ => "this operation exists only on the host".into(),
    };
    Diagnostic::new(data.loc, message)
}
