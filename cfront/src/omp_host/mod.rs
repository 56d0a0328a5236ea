//! The host's side of OpenMP's device constructs, as edits to the preprocessed text.

mod fallback;
mod host_module;
mod items;
mod placement;
mod registration;
mod summary;
mod text;

use polygpu_ir::{Diagnostic, Function, Module, Name};
use rustc_hash::FxHashSet;

use crate::ast::VariableId;
use crate::openmp::{ClauseKind, Program};
use crate::rewrite::Additions;
use crate::source::{Source, Span};
use crate::{Accepted, Dialect, LazyImage};
use placement::Placement;
use summary::Summaries;

/// The device's side of a translation unit.
pub struct DeviceSource<'a> {
    /// The target regions, the device functions and the device variables.
    pub module: &'a Module,
    pub kernels: Vec<KernelSource<'a>>,
    /// The `declare target` variables that this file defines, by their names in the module.
    pub variables: Vec<polygpu_abi::openmp::DeviceVariable>,
    /// Those of them that other files may name.
    pub external_variables: Vec<Name>,
}

/// A target region.
pub struct KernelSource<'a> {
    /// Its function in the module.
    pub name: Name,
    /// The C function in which it is written.
    pub function: &'a str,
    /// Whether a clause sets its number of teams or threads.
    pub has_fixed_shape: bool,
}

/// What the C text needs to run target regions.
pub struct CompiledDevice {
    /// The encoded module image.
    pub image: LazyImage,
    /// What the image calls each kernel, then each variable.
    pub symbols: Vec<String>,
    /// For each kernel, what the polyhedral scheduler has made of it.
    pub scheduled: Vec<Option<Accepted>>,
    pub linkable: Option<Linkable>,
}

impl CompiledDevice {
    /// For running the front end alone: an empty image, in which everything keeps its name.
    pub fn without_code(source: &DeviceSource) -> CompiledDevice {
        let kernels = source.kernels.iter().map(|kernel| kernel.name.to_string());
        CompiledDevice {
            image: LazyImage::new(Box::new(Vec::new)),
            symbols: kernels.chain(source.variables.iter().map(|variable| variable.symbol.clone())).collect(),
            scheduled: source.kernels.iter().map(|_| None).collect(),
            linkable: None,
        }
    }
}

/// Lets a link step put another image in the place of a file's own.
pub struct Linkable {
    /// Bytes that must end up in the linked program.
    pub record: Vec<u8>,
    /// The link step may define this array of pointers: to the image, and then to each of the symbols.
    pub table: String,
}

/// The rest of the compiler, as far as OpenMP needs it.
pub trait TargetCompiler {
    fn compile_device(&mut self, source: &DeviceSource) -> Result<CompiledDevice, Diagnostic>;

    /// May move the data calls of a host function up, and give each a ticket that a later operation waits for.
    fn move_transfers(&mut self, function: &mut Function);
}

struct Host<'a> {
    source: &'a Source<'a>,
    dialect: &'a Dialect,
    program: &'a Program<'a>,
    /// The variables that are `declare target`, or that a `map` clause names as a whole.
    mapped_whole: FxHashSet<VariableId>,
}

impl Host<'_> {
    fn text(&self, span: &Span) -> String {
        String::from_utf8_lossy(self.source.slice(span)).into_owned()
    }
}

/// Compiles the device's side, and gives the text that runs it. `regions` are the automatic ones.
pub fn additions(
    source: &Source,
    dialect: &Dialect,
    program: &Program,
    regions: &[Span],
    compiler: &mut dyn TargetCompiler,
) -> Result<Additions, Diagnostic> {
    let mut mapped_whole: FxHashSet<_> = program.variables.iter().map(|variable| variable.variable).collect();
    for construct in program.constructs.iter().map(|host| host.construct) {
        for (clause, item) in construct.directive.items() {
            match clause.kind {
                ClauseKind::Map(_) => mapped_whole.extend(item.selectors.is_empty().then(|| construct.variable(item))),
                ClauseKind::UseDevicePtr | ClauseKind::UseDeviceAddr => {
                    items::check_device_address(source, construct, clause, item)?;
                }
                _ => {}
            }
        }
    }
    let host = Host { source, dialect, program, mapped_whole };
    let compiled = compiler.compile_device(&host.device_source())?;
    let mut placement = Placement {
        host: &host,
        summaries: Summaries::new(program.unit, source, dialect),
        entries: program.constructs.iter().map(|construct| host.entries(construct)).collect(),
        regions,
        move_transfers: &mut |function| compiler.move_transfers(function),
        edits: Vec::new(),
    };
    for constructs in program.constructs.chunk_by(|first, second| first.function == second.function) {
        let function = constructs[0].function;
        let definition = placement.summaries.definition(function).expect("a construct is in a function that is known");
        placement.statement(function, &definition.body);
    }
    let mut additions =
        Additions { prelude: host.prelude(&compiled), edits: placement.edits, epilogue: host.epilogue(&compiled) };
    additions.assert_layouts(program.unit, program.records.iter().copied().collect());
    Ok(additions)
}
