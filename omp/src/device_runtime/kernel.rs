//! What surrounds the code of a target region: the first context, and the workers' state machine.
//!
//! With a main thread, a block is the workers and then one more warp's worth of threads. The very last is the main
//! thread, so that it shares no warp with a worker, and the others end at once.

use polygpu_ir::{Binary, Builder, Compare, Function, GridRegister, Inst, Linkage, Op, Space, Type, Value};

use super::expand::Region;
use super::library::{self, CAPTURES, CONTEXT_BYTES};

/// The function that runs any region of the module. Its name keeps it from being inlined with the runtime.
const DISPATCH: &str = "dispatch.any_region";

pub(super) struct Frame<'r> {
    /// An alloca that is in no block yet.
    pub context: Inst,
    /// For the team, and for each thread.
    pub scratch_bytes: [u64; 2],
    /// None if every thread runs the kernel's code.
    pub workers: Option<Workers<'r>>,
}

pub(super) struct Workers<'r> {
    pub warp_size: u32,
    /// The regions that the kernel reaches, with their numbers.
    pub regions: Vec<(usize, &'r Region)>,
    pub is_specialized: bool,
}

pub(super) fn new_context(f: &mut Function) -> Inst {
    f.create(Op::Alloca { bytes: CONTEXT_BYTES, align: 8 }, &[], &[Type::PTR], f.loc)
}

pub(super) fn add_first_parameter(f: &mut Function, ty: Type, name: &str) -> Value {
    let parameter = f.add_param(f.body(), ty);
    let mut parameters = f.params().to_vec();
    parameters.rotate_right(1);
    f.set_params(f.body(), parameters);
    f.names.insert(parameter, name.into());
    parameter
}

pub(super) fn wrap(f: &mut Function, frame: &Frame) {
    let scratch = add_first_parameter(f, Type::Ptr(Space::Global), "scratch");
    let (code, context) = (f.take_insts(f.body()), f[frame.context].results[0]);
    f.append(f.body(), frame.context);
    let mut b = Builder::new(f);
    let grid = |b: &mut Builder, register| b.value(Op::Grid(register, 0), &[], Type::I32);
    let (team, block) = (grid(&mut b, GridRegister::BlockIndex), grid(&mut b, GridRegister::BlockSize));
    let [team_bytes, thread_bytes] = frame.scratch_bytes.map(|bytes| b.int(Type::I64, bytes as i64));
    let mut scratch = b.index(scratch, team, team_bytes);
    if frame.scratch_bytes[1] > 0 {
        let next_team = b.binary_int(Binary::Add, team, 1);
        let stacks_below = b.binary(Binary::Mul, next_team, block);
        scratch = b.index(scratch, stacks_below, thread_bytes);
    }
    let scratch = b.reinterpret(scratch, Type::PTR);
    let start = |b: &mut Builder, context, threads, mailbox| {
        library::call(b, "__omp_start", &[context, threads, mailbox, scratch, team_bytes, thread_bytes]);
    };
    let Some(workers) = &frame.workers else {
        let no_mailbox = b.int(Type::PTR, 0);
        start(&mut b, context, block, no_mailbox);
        return code.into_iter().for_each(|inst| b.function.append(b.block, inst));
    };

    let mailbox_bytes = workers.regions.iter().map(|(_, region)| region.mailbox_bytes()).fold(CAPTURES, u32::max);
    let mailbox = b.alloca(Space::Shared, mailbox_bytes, 8);
    let mailbox = b.reinterpret(mailbox, Type::PTR);
    let thread = grid(&mut b, GridRegister::ThreadIndex);
    let [threads, last] = [workers.warp_size, 1].map(|fewer| b.binary_int(Binary::Sub, block, fewer.into()));
    let (is_main, is_worker) = (b.compare(Compare::Eq, thread, last), b.compare(Compare::SLt, thread, threads));
    b.if_then(is_worker, |b| {
        let context = b.alloca(Space::Generic, CONTEXT_BYTES, 8);
        start(b, context, threads, mailbox);
        workers.serve(b, context, mailbox);
    });
    b.if_then(is_main, |b| {
        start(b, context, threads, mailbox);
        b.scope(&[], |b, end| {
            code.into_iter().for_each(|inst| b.function.append(b.block, inst));
            for inst in b.function.walk(b.block) {
                if b.function[inst].op == Op::Return {
                    b.function[inst].op = Op::Break(end);
                }
            }
            Vec::new()
        });
        let has_ended = b.bool(true);
        b.value(Op::BarrierAny, &[has_ended], Type::Bool);
    });
    b.return_(&[]);
}

impl Workers<'_> {
    fn serve(&self, b: &mut Builder, context: Value, mailbox: Value) {
        b.loop_(&[], &[], |b, exit, _| {
            let inner = b.alloca(Space::Generic, CONTEXT_BYTES, 8);
            let [has_ended, number, runs] = library::call(b, "__omp_await", &[context, inner])[..] else {
                unreachable!("it gives three values")
            };
            b.if_then(has_ended, |b| b.break_(exit, &[]));
            b.if_then(runs, |b| match self.is_specialized {
                true => choose(b, &self.regions, [inner, mailbox, number]),
                false => _ = b.call(DISPATCH, &[inner, mailbox, number], &[]),
            });
            library::call(b, "__omp_join", &[runs]);
            Vec::new()
        });
    }
}

/// Runs the region of this number. `regions` are in order, and hold it.
fn choose(b: &mut Builder, regions: &[(usize, &Region)], arguments @ [context, mailbox, number]: [Value; 3]) {
    if regions.len() < 2 {
        return regions.iter().for_each(|(_, region)| region.call(b, context, mailbox));
    }
    let (lower, upper) = regions.split_at(regions.len() / 2);
    let is_lower = b.compare_int(Compare::SLt, number, upper[0].0 as i64);
    let branch = |half| {
        move |b: &mut Builder| {
            choose(b, half, arguments);
            Vec::new()
        }
    };
    b.if_else(is_lower, branch(lower), branch(upper));
}

pub(super) fn dispatch_function(regions: &[Region]) -> Function {
    let mut f = Function::new(DISPATCH, Linkage::Internal, &[Type::PTR, Type::PTR, Type::I32], &[]);
    let arguments = [0, 1, 2].map(|position| f.params()[position]);
    let mut b = Builder::new(&mut f);
    choose(&mut b, &regions.iter().enumerate().collect::<Vec<_>>(), arguments);
    b.return_(&[]);
    f
}
