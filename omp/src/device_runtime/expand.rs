//! Turns the constructs of one function into calls of the runtime, and hands each call the thread's context.

use std::collections::BTreeSet;

use polygpu_ir::{Block, Builder, Compare, Function, Inst, Linkage, Omp, Op, Reduction, Space, Type, Value, ValueMap};
use polygpu_opt::Rewriter;
use rustc_hash::FxHashSet;

use super::library::{self, CAPTURES, CONTEXT_BYTES};
use super::scratch::Scratch;
use super::survey::{Runners, Survey};
use super::{names, reduction};
use crate::regions::{SLOT_BYTES, load_from_slot, move_block, store_in_slot};

/// A parallel region that a main thread hands to its workers. Its number is its place in [`Expander::regions`].
pub(super) struct Region {
    /// `(context, captures...)`
    pub function: Function,
    /// The function that it came from.
    pub home: usize,
}

pub(super) struct Expander<'s> {
    pub survey: &'s Survey,
    pub scratch: Scratch,
    pub regions: Vec<Region>,
    pub reductions: BTreeSet<(Reduction, Type)>,
}

/// Where a block is.
#[derive(Clone, Copy)]
struct Place {
    home: usize,
    context: Value,
    runners: Runners,
}

impl Expander<'_> {
    /// `context` must be visible in all of `f`, which is function number `home` of the survey.
    pub fn expand(&mut self, f: &mut Function, home: usize, context: Value) {
        let mut r = Rewriter::new(f);
        let (body, runners) = (r.f.body(), self.survey.functions[home].runners);
        self.visit(&mut r, body, Place { home, context, runners });
        r.finish();
    }

    fn visit(&mut self, r: &mut Rewriter, block: Block, place: Place) {
        r.sweep(block, |r, inst| {
            let args = r.f[inst].args.clone();
            match r.f[inst].op.clone() {
                Op::Omp(Omp::Parallel | Omp::AlignedParallel) => self.parallel(r, inst, place),
                Op::Omp(Omp::Barrier) => _ = library::call(&mut r.builder(), "__omp_barrier", &[place.context]),
                Op::Omp(Omp::Reduce(operator)) => {
                    self.reductions.insert((operator, r.f.ty(args[1])));
                    reduction::expand(&mut r.builder(), operator, place.context, args[0], args[1]);
                }
                Op::Call(name) if &*name == names::KERNEL_INIT => {}
                Op::Call(name) if &*name == names::ALLOC_SHARED => {
                    let pointer = self.move_stack(&mut r.builder(), "__omp_push", args[0], place);
                    r.replace_results(inst, &pointer);
                }
                Op::Call(name) if &*name == names::FREE_SHARED => {
                    _ = self.move_stack(&mut r.builder(), "__omp_pop", args[1], place)
                }
                op => {
                    if matches!(op, Op::Call(name) if self.survey.of(&name).needs_context) {
                        r.f[inst].args.insert(0, place.context);
                    }
                    r.f[inst].blocks.clone().into_iter().for_each(|inner| self.visit(r, inner, place));
                    r.keep(inst);
                }
            }
        });
    }

    /// Calls `__omp_push` or `__omp_pop`.
    fn move_stack(&self, b: &mut Builder, function: &str, bytes: Value, place: Place) -> Vec<Value> {
        let padded = b.int(Type::I64, self.scratch.padded(b.function, bytes) as i64);
        library::call(b, function, &[place.context, padded])
    }

    fn parallel(&mut self, r: &mut Rewriter, inst: Inst, place: Place) {
        let (body, wanted) = (r.f[inst].blocks[0], r.f[inst].args[0]);
        let team = Team {
            outer: place.context,
            inner: r.builder().alloca(Space::Generic, CONTEXT_BYTES, 8),
            wanted,
            has_barriers_around: place.runners.whole_block && r.f[inst].op == Op::Omp(Omp::Parallel),
            has_barriers_inside: place.runners.whole_block && self.survey.may_wait_inside(r.f, inst),
        };
        self.visit(r, body, Place { context: team.inner, runners: Runners::TEAM, ..place });
        if !place.runners.main_thread {
            return team.run_here(&mut r.builder(), |b| move_block(b, body));
        }
        r.resolve_inside(inst);
        let number = self.regions.len();
        let (function, args) = outline(r.f, inst, format!("__omp_region_{number}"), team.inner);
        let name = function.name.clone();
        self.regions.push(Region { function, home: place.home });

        let mut b = r.builder();
        let mailbox = library::call(&mut b, "__omp_mailbox", &[team.outer])[0];
        let fork = |b: &mut Builder| {
            for (position, &capture) in args[1..].iter().enumerate() {
                let slot = capture_slot(b, mailbox, position);
                store_in_slot(b, slot, capture);
            }
            let number = b.int(Type::I32, number as i64);
            library::call(b, "__omp_fork", &[team.outer, number, wanted])
        };
        if !place.runners.whole_block && !place.runners.team {
            fork(&mut b);
            return;
        }
        let has_workers = b.compare_int(Compare::Ne, mailbox, 0);
        b.if_else(has_workers, fork, |b| {
            team.run_here(b, |b| _ = b.call(name, &args, &[]));
            Vec::new()
        });
    }
}

/// A parallel region, as the threads that are already there run it.
struct Team {
    outer: Value,
    inner: Value,
    wanted: Value,
    has_barriers_around: bool,
    has_barriers_inside: bool,
}

impl Team {
    fn run_here(&self, b: &mut Builder, body: impl FnOnce(&mut Builder)) {
        let align = |b: &mut Builder| self.has_barriers_around.then(|| library::call(b, "__omp_align", &[self.outer]));
        align(b);
        let runs = library::call(b, "__omp_enter", &[self.outer, self.inner, self.wanted])[0];
        b.if_then(runs, body);
        if self.has_barriers_inside {
            library::call(b, "__omp_leave", &[self.outer, self.inner, runs]);
        }
        align(b);
    }
}

fn capture_slot(b: &mut Builder, mailbox: Value, position: usize) -> Value {
    b.field(mailbox, (CAPTURES + SLOT_BYTES * position as u32).into())
}

/// The block of `region` as a function, and the arguments for it, of which `context` is the first.
fn outline(f: &Function, region: Inst, name: String, context: Value) -> (Function, Vec<Value>) {
    let body = f[region].blocks[0];
    let mut outlined = Function::new(name, Linkage::Internal, &[], &[]);
    outlined.loc = f[region].loc;
    let mut b = Builder::new(&mut outlined);
    let (mut args, mut values, mut seen) = (Vec::new(), ValueMap::default(), FxHashSet::default());
    for value in [context].into_iter().chain(f.walk(body).into_iter().flat_map(|inst| f[inst].args.iter().copied())) {
        if !seen.insert(value) || f.is_defined_inside(value, region) {
            continue;
        }
        let copy = f.constant(value).map(|bits| b.int(f.ty(value), bits)).unwrap_or_else(|| {
            args.push(value);
            b.function.add_param(b.block, f.ty(value))
        });
        b.function.names.extend(f.names.get(&value).map(|name| (copy, name.clone())));
        values.insert(value, copy);
    }
    f.work(body).iter().for_each(|&inst| _ = b.copy(f, inst, &mut values));
    b.return_(&[]);
    (outlined, args)
}

impl Region {
    pub fn mailbox_bytes(&self) -> u32 {
        CAPTURES + SLOT_BYTES * (self.function.params().len() as u32 - 1)
    }

    /// Calls it with the captures that the main thread has left.
    pub fn call(&self, b: &mut Builder, context: Value, mailbox: Value) {
        let mut args = vec![context];
        for (position, ty) in self.function.types(&self.function.params()[1..]).into_iter().enumerate() {
            let slot = capture_slot(b, mailbox, position);
            args.push(load_from_slot(b, slot, ty));
        }
        b.call(self.function.name.clone(), &args, &[]);
    }
}
