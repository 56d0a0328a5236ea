//! Builds the kernels of a plan.

use polygpu_ir::{Binary, Builder, Function, GridRegister, Level, Linkage, Module, Op, Space, Type, Value};
use polygpu_poly::{Expr, Operator, Symbol};
use polygpu_schedule::{Kernel, Node, Phase, Plan, Tile};
use polygpu_scop::{Scop, Storage};

use super::index::{Indices, Limits, Magnitude};
use super::memory::{Argument, Memory, Point};
use super::statement::build_instance;
use super::team::build_team;
use super::tiles;

/// A kernel has 64-bit indices if 32 would keep a parameter below this.
const LEAST_USEFUL_LIMIT: f64 = (1 << 26) as f64;

pub struct Kernels {
    /// Kernel `k` of the plan is named `kernel_k`.
    pub module: Module,
    /// What each takes after the status pointer.
    pub(super) arguments: Vec<Vec<Argument>>,
    pub(super) limits: Limits,
}

pub fn kernel_name(index: usize) -> String {
    format!("kernel_{index}")
}

pub fn build_kernels(scop: &Scop, plan: &Plan, files: Vec<String>) -> Kernels {
    let mut kernels =
        Kernels { module: Module::new(Level::Kernel, files), arguments: Vec::new(), limits: Limits::default() };
    build_nodes(scop, plan, &plan.nodes, &mut Vec::new(), &mut kernels);
    kernels
}

fn build_nodes<'p>(
    scop: &Scop,
    plan: &Plan,
    nodes: &'p [Node],
    host_loops: &mut Vec<&'p polygpu_poly::Bounds>,
    kernels: &mut Kernels,
) {
    for node in nodes {
        match node {
            Node::Loop { bounds, body } => {
                host_loops.push(bounds);
                build_nodes(scop, plan, body, host_loops, kernels);
                host_loops.pop();
            }
            &Node::Launch(index) => {
                let build = |ty| build_kernel(scop, &plan.kernels[index], kernel_name(index), host_loops, ty);
                let is_roomy = |(_, _, limits): &(_, _, Limits)| {
                    !limits.unattainable && limits.parameters.values().all(|&limit| limit >= LEAST_USEFUL_LIMIT)
                };
                let (function, arguments, limits) =
                    Some(build(Type::I32)).filter(is_roomy).unwrap_or_else(|| build(Type::I64));
                kernels.module.functions.push(function);
                kernels.arguments.push(arguments);
                kernels.limits.include(&limits);
            }
        }
    }
}

struct KernelBuilder<'a> {
    memory: Memory<'a>,
    points: Vec<Point>,
    /// The thread's position in its block, along each axis.
    thread: Vec<Value>,
}

fn build_kernel(
    scop: &Scop,
    kernel: &Kernel,
    name: String,
    host_loops: &[&polygpu_poly::Bounds],
    ty: Type,
) -> (Function, Vec<Argument>, Limits) {
    let mut function = Function::new(name, Linkage::Kernel { block: kernel.block() }, &[Type::Ptr(Space::Global)], &[]);
    function.loc = kernel.loc;
    function.noalias.push(function.params()[0]);
    function.names.insert(function.params()[0], "status".into());
    let (builder, mut indices) = (&mut Builder::new(&mut function), Indices::new(ty));
    let mut memory =
        Memory { scop, kernel, arguments: Vec::new(), staged: Default::default(), resident: Default::default() };

    for index in 0..scop.parameters.len() {
        let symbol = Symbol::Parameter(index as u32);
        indices.bind(symbol, memory.argument(builder, Argument::Symbol(symbol), ty), Magnitude::parameter(index));
    }
    for (depth, bounds) in host_loops.iter().enumerate() {
        let (symbol, magnitude) = (Symbol::Time(depth as u32), indices.magnitude_of(bounds, 0));
        indices.bind(symbol, memory.argument(builder, Argument::Symbol(symbol), ty), magnitude);
    }
    let mut thread = Vec::new();
    for (index, axis) in kernel.axes.iter().enumerate() {
        let mut register = |register| {
            let value = builder.value(Op::Grid(register, index as u8), &[], Type::I32);
            builder.resize(value, ty, false)
        };
        let (block, own) = (register(GridRegister::BlockIndex), register(GridRegister::ThreadIndex));
        let magnitude = indices.magnitude_of(&kernel.bounds, index).plus(Magnitude::constant(axis.size().into()));
        let first = memory.argument(builder, Argument::Symbol(kernel.symbols.origin(index)), ty);
        let skipped = builder.binary_int(Binary::Mul, block, axis.size().into());
        let origin = builder.binary(Binary::Add, first, skipped);
        indices.bind(kernel.symbols.origin(index), origin, magnitude);
        let coordinate = if axis.threads > 1 { builder.binary(Binary::Add, origin, own) } else { origin };
        indices.bind(kernel.symbols.coordinate(index), coordinate, magnitude);
        thread.push(own);
    }

    let mut kernel_builder = KernelBuilder { points: points(builder, scop, kernel), memory, thread };
    indices.when(builder, &kernel.block_has_work, |builder, indices| {
        if let Some(team) = &kernel.team {
            let thread = builder.value(Op::Grid(GridRegister::ThreadIndex, 0), &[], Type::I32);
            let thread = builder.resize(thread, ty, false);
            return build_team(builder, indices, &mut kernel_builder.memory, &kernel_builder.points[0], team, thread);
        }
        kernel_builder.move_accumulators(builder, indices, false);
        kernel.phases.iter().for_each(|phase| kernel_builder.phase(builder, indices, phase));
        kernel_builder.move_accumulators(builder, indices, true);
    });
    builder.return_(&[]);
    (function, kernel_builder.memory.arguments, indices.limits)
}

/// A thread's points, x fastest, each with memory of its own that scalar promotion turns into registers.
fn points(builder: &mut Builder, scop: &Scop, kernel: &Kernel) -> Vec<Point> {
    let count: u32 = kernel.axes.iter().map(|axis| axis.points).product();
    let point = |mut number: u32| {
        let mut point = Point::default();
        for axis in &kernel.axes {
            point.offsets.push((number % axis.points * axis.threads).into());
            number /= axis.points;
        }
        for &array in &kernel.private {
            let Storage::Local { bytes, .. } = scop.arrays[array].storage else {
                unreachable!("only locals are private")
            };
            point.slots.insert(array, builder.alloca(Space::Local, bytes, scop.arrays[array].align));
        }
        for accumulator in &kernel.accumulators {
            point.slots.insert(
                accumulator.array,
                builder.alloca(Space::Local, accumulator.ty.bytes(), accumulator.ty.bytes()),
            );
        }
        point
    };
    (0..count).map(point).collect()
}

impl KernelBuilder<'_> {
    /// Loads the accumulators from device memory, or stores them there.
    fn move_accumulators(&mut self, builder: &mut Builder, indices: &mut Indices, store: bool) {
        let (kernel, memory) = (self.memory.kernel, &mut self.memory);
        for accumulator in &kernel.accumulators {
            for point in &self.points {
                let subscripts: Vec<Expr> =
                    accumulator.subscripts.iter().map(|subscript| point.shift(kernel, subscript)).collect();
                let slot = point.slots[&accumulator.array];
                if !store {
                    let zero = builder.int(accumulator.ty, 0);
                    builder.store(slot, zero);
                }
                let condition = point.shift(kernel, if store { &accumulator.store_if } else { &accumulator.load_if });
                indices.when(builder, &condition, |builder, indices| {
                    let global = memory.global(builder, indices, accumulator.array, &subscripts, false);
                    let (from, to) = if store { (slot, global) } else { (global, slot) };
                    let value = builder.load(accumulator.ty, from);
                    builder.store(to, value);
                });
            }
        }
    }

    fn phase(&mut self, builder: &mut Builder, indices: &mut Indices, phase: &Phase) {
        let symbols = self.memory.kernel.symbols;
        let tiles: Vec<(&Tile, Value)> =
            phase.tiles.iter().map(|tile| (tile, builder.alloca(Space::Shared, tile.bytes(), 16))).collect();
        let Some(strips) = &phase.strips else {
            self.stage(builder, indices, &tiles);
            let zero = builder.int(indices.ty, 0);
            return self.run_points(builder, indices, phase, &tiles, zero);
        };
        let range = strips.bounds.range(0);
        indices.for_each(builder, symbols.strip_start(), &range, strips.length.into(), |builder, indices| {
            self.stage(builder, indices, &tiles);
            // Counting from zero keeps the strip's start out of the addresses.
            let (start, step) = (Expr::Symbol(symbols.strip_start()), symbols.strip_counter());
            let last_step =
                (range[1].clone() - start.clone()).apply(Operator::Min, Expr::Int(i64::from(strips.length) - 1));
            indices.for_each(builder, step, &[Expr::Int(0), last_step], 1, |builder, indices| {
                let steps_taken = indices.value(builder, &Expr::Symbol(step));
                let (counter, magnitude) = (indices.value(builder, &start), indices.magnitude(&start));
                let counter = builder.binary(Binary::Add, counter, steps_taken);
                indices.bind(step, counter, magnitude);
                self.run_points(builder, indices, phase, &tiles, steps_taken);
            });
            builder.inst(Op::Barrier, &[], &[]);
        });
    }

    fn stage(&mut self, builder: &mut Builder, indices: &mut Indices, tiles: &[(&Tile, Value)]) {
        if !tiles.is_empty() {
            let [x, y, _] = self.memory.kernel.block().map(i64::from);
            let thread = weighted_sum(builder, &self.thread, &[1, x, x * y]);
            tiles::stage(builder, indices, &mut self.memory, tiles, thread);
        }
    }

    fn run_points(
        &mut self,
        builder: &mut Builder,
        indices: &mut Indices,
        phase: &Phase,
        tiles: &[(&Tile, Value)],
        steps_taken: Value,
    ) {
        let (kernel, memory) = (self.memory.kernel, &mut self.memory);
        for &(tile, shared) in tiles {
            let (bytes, (&strip_step, axis_steps)) =
                (i64::from(tile.ty.bytes()), tile.steps.split_last().expect("the strip has a step"));
            let thread_offset = weighted_sum(builder, &self.thread, axis_steps);
            let own = builder.element(shared, thread_offset, bytes);
            let current = builder.element(own, steps_taken, strip_step * bytes);
            for &(statement, load, element) in &tile.reads {
                let address = builder.field(current, element * bytes);
                memory
                    .staged
                    .insert((statement, load), (address, axis_steps.iter().map(|step| step * bytes).collect()));
            }
        }
        for point in &self.points {
            let body = phase.body.map_exprs(&|expr| point.shift(kernel, expr));
            indices.ast(builder, &body, &mut |builder, indices, statement, counters| {
                build_instance(builder, indices, memory, point, statement, counters);
            });
        }
    }
}

fn weighted_sum(builder: &mut Builder, values: &[Value], weights: &[i64]) -> Value {
    let zero = builder.int(builder.ty(values[0]), 0);
    values.iter().zip(weights).fold(zero, |sum, (&value, &weight)| {
        let term = builder.binary_int(Binary::Mul, value, weight);
        builder.binary(Binary::Add, term, sum)
    })
}
