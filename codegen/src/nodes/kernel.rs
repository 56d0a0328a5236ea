//! Builds the kernels of a plan.

use polygpu_arch::Arch;
use polygpu_ir::{Binary, Builder, Function, GridRegister, Level, Linkage, Module, Name, Space, Type};
use polygpu_poly::{Bounds, Expr, Symbol};
use polygpu_schedule::{Kernel, Node, Plan, is_light};
use polygpu_scop::{ParameterSource, Scop};

use super::arrangement::Arrangement;
use super::idioms::grid;
use super::index::{Indices, Limits, Magnitude};
use super::memory::{Argument, Memory};
use super::points::{self, Points};
use super::reduction::build_reduction;
use super::stencil::build_stencil;
use super::team::build_team;
use super::windows::{report_misses, start_watch};

/// A kernel has 64-bit indices if 32 would keep a parameter below this.
const LEAST_USEFUL_LIMIT: f64 = (1 << 26) as f64;

pub struct Kernels {
    /// Every version of every kernel.
    pub module: Module,
    /// By the number under which a kernel is launched: first the plan's, and then their smaller shapes.
    pub(super) versions: Vec<Vec<Version>>,
    pub(super) limits: Limits,
}

/// A kernel's code for one architecture and the later ones.
pub(super) struct Version {
    compute_capability: u32,
    pub name: Name,
    /// What it takes after the status pointer.
    pub arguments: Vec<Argument>,
}

/// The number under which the smaller shape of the plan's kernel `index` is launched.
pub(super) fn smaller_number(plan: &Plan, index: usize) -> usize {
    plan.kernels.len() + plan.kernels[..index].iter().filter(|kernel| kernel.smaller.is_some()).count()
}

impl Kernels {
    /// Whether some kernel has a version for just this architecture.
    pub fn changes_at(&self, arch: &Arch) -> bool {
        self.versions.iter().flatten().any(|version| version.compute_capability == arch.compute_capability)
    }

    /// The module for one architecture, in which kernel number `k` is named `kernel_k`.
    pub fn for_arch(&self, arch: &Arch) -> Module {
        let mut functions = Vec::new();
        for versions in &self.versions {
            let newest = versions.iter().rfind(|version| version.compute_capability <= arch.compute_capability);
            let function = newest.and_then(|version| self.module.function(&version.name));
            functions.extend(function.map(|function| {
                let mut function = function.clone();
                function.name = versions[0].name.clone();
                function
            }));
        }
        let is_callee = |function: &&Function| !function.is_kernel();
        functions.extend(self.module.functions.iter().filter(is_callee).cloned());
        Module { functions, data: self.module.data.clone(), ..Module::new(Level::Kernel, self.module.files.clone()) }
    }

    fn add_nodes<'p>(
        &mut self,
        scop: &Scop,
        plan: &Plan,
        archs: &[&Arch],
        nodes: &'p [Node],
        host: &mut Vec<&'p Bounds>,
    ) {
        for node in nodes {
            match node {
                Node::Pause { .. } | Node::Written(_) => {}
                Node::Loop { bounds, body } | Node::Rounds { bounds, body, .. } => {
                    host.push(bounds);
                    self.add_nodes(scop, plan, archs, body, host);
                    host.pop();
                }
                &Node::Launch(index) => {
                    self.add(scop, &plan.kernels[index], index, archs, host);
                    if let Some((_, smaller)) = &plan.kernels[index].smaller {
                        self.add(scop, smaller, smaller_number(plan, index), archs, host);
                    }
                }
            }
        }
    }

    fn add(&mut self, scop: &Scop, kernel: &Kernel, number: usize, archs: &[&Arch], host_loops: &[&Bounds]) {
        let mut arrangements: Vec<_> = archs.iter().map(|arch| (arch, Arrangement::new(kernel, arch))).collect();
        arrangements.dedup_by(|(_, newer), (_, older)| newer == older);
        for (arch, arrangement) in arrangements {
            let suffix = if self.versions[number].is_empty() { String::new() } else { format!("_{}", arch.name) };
            let name: Name = format!("kernel_{number}{suffix}").into();
            let build = |ty| build_kernel(scop, kernel, &arrangement, name.clone(), host_loops, ty);
            let is_roomy = |(_, _, limits): &(_, _, Limits)| {
                !limits.unattainable && limits.parameters.values().all(|&limit| limit >= LEAST_USEFUL_LIMIT)
            };
            let narrow = (!may_be_a_long_line(scop, kernel)).then(|| build(Type::I32));
            let (function, arguments, limits) = narrow.filter(is_roomy).unwrap_or_else(|| build(Type::I64));
            self.module.functions.push(function);
            self.versions[number].push(Version { compute_capability: arch.compute_capability, name, arguments });
            self.limits.include(&limits);
        }
    }
}

/// Whether the kernel runs a lone loop with a 64-bit bound. Unlike a side of a nest, that may well pass 2^31.
/// A light loop would pay most for wide indices, and at that size its copies take longer than the host does.
fn may_be_a_long_line(scop: &Scop, kernel: &Kernel) -> bool {
    let is_wide = |symbol| match symbol {
        Symbol::Parameter(index) => match scop.parameters[index as usize].source {
            ParameterSource::Value(value) => scop.function.ty(value) == Type::I64,
            ParameterSource::Product(_) => true,
        },
        _ => false,
    };
    let is_in_line = |&statement: &usize| match scop.statements[statement].loops[..] {
        [only] => scop.loops[only].range.iter().flatten().flat_map(Expr::symbols).any(is_wide),
        _ => false,
    };
    kernel.statements.iter().all(is_in_line) && (kernel.reduction.is_some() || !is_light(scop, &kernel.statements))
}

/// A kernel has a version for each of `archs` on which its code differs.
pub fn build_kernels(scop: &Scop, plan: &Plan, archs: &[&Arch], files: Vec<String>) -> Kernels {
    let versions = (0..smaller_number(plan, plan.kernels.len())).map(|_| Vec::new()).collect();
    let mut kernels = Kernels { module: Module::new(Level::Kernel, files), versions, limits: Limits::default() };
    let mut oldest_first = archs.to_vec();
    oldest_first.sort_by_key(|arch| arch.compute_capability);
    kernels.add_nodes(scop, plan, &oldest_first, &plan.nodes, &mut Vec::new());
    kernels
}

fn build_kernel(
    scop: &Scop,
    kernel: &Kernel,
    arrangement: &Arrangement,
    name: Name,
    host_loops: &[&Bounds],
    ty: Type,
) -> (Function, Vec<Argument>, Limits) {
    let mut function = Function::new(name, Linkage::Kernel { block: kernel.block() }, &[Type::Ptr(Space::Global)], &[]);
    function.loc = kernel.loc;
    function.noalias.push(function.params()[0]);
    function.names.insert(function.params()[0], "status".into());
    let (builder, mut indices) = (&mut Builder::new(&mut function), Indices::new(ty));
    let mut memory = Memory {
        scop,
        kernel,
        arguments: Vec::new(),
        staged: Default::default(),
        resident: Default::default(),
        redirects: Default::default(),
        watch: None,
    };

    for index in 0..scop.parameters.len() {
        let symbol = Symbol::Parameter(index as u32);
        indices.bind(symbol, memory.argument(builder, Argument::Symbol(symbol), ty), Magnitude::parameter(index));
    }
    for (depth, bounds) in host_loops.iter().enumerate() {
        let (symbol, magnitude) = (Symbol::Time(depth as u32), indices.magnitude_of(bounds, 0));
        indices.bind(symbol, memory.argument(builder, Argument::Symbol(symbol), ty), magnitude);
    }
    let place = arrangement.place(builder, kernel, ty);
    for (index, axis) in kernel.axes.iter().enumerate() {
        let block = grid(builder, GridRegister::BlockIndex, index, ty);
        let magnitude = indices
            .magnitude_of(&kernel.bounds, index)
            .plus(Magnitude::constant((axis.size() + kernel.helpers).into()));
        let first = memory.argument(builder, Argument::Symbol(kernel.symbols.origin(index)), ty);
        let skipped = builder.binary_int(Binary::Mul, block, axis.size().into());
        let origin = builder.binary(Binary::Add, first, skipped);
        indices.bind(kernel.symbols.origin(index), origin, magnitude);
        let coordinate = builder.binary(Binary::Add, origin, place.offsets[index]);
        indices.bind(kernel.symbols.coordinate(index), coordinate, magnitude);
    }

    start_watch(builder, &mut memory);
    if let Some(stencil) = &kernel.stencil {
        build_stencil(builder, &mut indices, &mut memory, stencil);
        builder.return_(&[]);
        return (function, memory.arguments, indices.limits);
    }
    let all = points::allocate(builder, &memory, arrangement);
    indices.when(builder, &kernel.block_has_work, |builder, indices| match &kernel.team {
        Some(team) => build_team(builder, indices, &mut memory, &all[0], team, place.number),
        _ if let Some(reduction) = &kernel.reduction => {
            build_reduction(builder, indices, &mut memory, &all[0], reduction)
        }
        None => Points { memory: &mut memory, arrangement, place: &place, all: &all }.run_phases(builder, indices),
    });
    report_misses(builder, &mut memory);
    builder.return_(&[]);
    (function, memory.arguments, indices.limits)
}
