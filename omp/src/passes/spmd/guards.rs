//! Makes a kernel's sequential code safe for all threads to run.
//!
//! Neighbouring side effects form one group, which becomes
//!
//! ```text
//! barrier                    every thread has made its earlier loads
//! if is_initial_thread { the group; store the values that later code uses }
//! barrier
//! load those values
//! ```
//!
//! A parallel region also gets a barrier on each side. Barrier elimination removes those that order nothing.

use polygpu_ir::{Block, Builder, Cast, Function, Inst, Omp, Op, Space, Type, Value};
use polygpu_opt::alias::{AliasInfo, underlying_object};
use polygpu_opt::motion::{Effects, Motion, effects};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::device_runtime::names::{ALLOC_SHARED, FREE_SHARED, IS_INITIAL_THREAD, KERNEL_INIT, callee};
use crate::passes::calls::Calls;
use crate::passes::{build_before, first_place};
use crate::regions::{SLOT_BYTES, is_in_region, load_from_slot, store_in_slot};

/// The most members of a group past which a load is moved, which keeps the pass linear.
const CROSSING_LIMIT: usize = 64;

/// Gives the number of guards.
pub fn guard_sequential_code(f: &mut Function, calls: &Calls) -> usize {
    let aliases = AliasInfo::new(f);
    let sequential: Vec<Inst> = f.walk(f.body()).into_iter().filter(|&inst| !is_in_region(f, inst)).collect();
    let stack_escapes = sequential.iter().any(|&inst| is_stack(f, inst) && !aliases.is_private(f, f[inst].results[0]));
    let mut users: FxHashMap<Value, Vec<Inst>> = FxHashMap::default();
    for inst in f.walk(f.body()) {
        f[inst].args.iter().for_each(|&arg| users.entry(arg).or_default().push(inst));
    }
    let mut guarder = Guarder { calls, aliases: &aliases, users, roles: FxHashMap::default(), guards: Vec::new() };
    // An instruction comes after those that it holds.
    for &inst in sequential.iter().rev() {
        let role = guarder.role(f, inst, stack_escapes);
        guarder.roles.insert(inst, role);
    }
    guarder.convert_block(f, f.body());
    broadcast(f, &guarder.guards);
    guarder.guards.len()
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    /// One thread may run it, or all.
    Either,
    /// Only one thread may run it.
    Once,
    /// All threads must run it, so no group extends past it.
    Collective,
}

struct Guard {
    block: Block,
    closing_barrier: Inst,
}

struct Guarder<'a> {
    calls: &'a Calls,
    aliases: &'a AliasInfo,
    users: FxHashMap<Value, Vec<Inst>>,
    roles: FxHashMap<Inst, Role>,
    guards: Vec<Guard>,
}

impl Guarder<'_> {
    fn role(&self, f: &Function, inst: Inst, stack_escapes: bool) -> Role {
        if self.concerns_all_threads(f, inst) || f[inst].op.is_terminator() || effects(f, inst).exits {
            return Role::Collective;
        }
        if matches!(callee(f, inst), Some(KERNEL_INIT | ALLOC_SHARED | FREE_SHARED)) {
            return Role::Collective;
        }
        if f[inst].blocks.is_empty() {
            let is_once = match f[inst].op {
                Op::Load => may_be_stack(f, f[inst].args[0], stack_escapes),
                _ => Effects::own(f, inst).writes && !self.calls.is_query(f, inst),
            };
            return if is_once { Role::Once } else { Role::Either };
        }
        // Jumps and allocations that stay inside an instruction concern only the threads that run it.
        let inner = f.walk_inst(inst).into_iter().skip(1).map(|inner| match self.roles.get(&inner) {
            _ if self.concerns_all_threads(f, inner) => Role::Collective,
            _ if callee(f, inner) == Some(FREE_SHARED) && !f.is_defined_inside(f[inner].args[0], inst) => {
                Role::Collective
            }
            Some(Role::Once) => Role::Once,
            _ => Role::Either,
        });
        inner.max().unwrap_or(Role::Either)
    }

    fn concerns_all_threads(&self, f: &Function, inst: Inst) -> bool {
        f[inst].op.is_parallel_region() || self.calls.is_setter(f, inst)
    }

    fn convert_block(&mut self, f: &mut Function, block: Block) {
        let insts = f.take_insts(block);
        let mut start = 0;
        for (position, &inst) in insts.iter().enumerate() {
            if self.roles[&inst] != Role::Collective {
                continue;
            }
            self.convert_run(f, block, &insts[start..position]);
            start = position + 1;
            if f[inst].op.is_parallel_region() {
                f[inst].op = Op::Omp(Omp::AlignedParallel);
                let builder = &mut Builder { block, loc: f[inst].loc, function: f };
                builder.inst(Op::Barrier, &[], &[]);
                builder.function.append(block, inst);
                builder.inst(Op::Barrier, &[], &[]);
            } else {
                f.append(block, inst);
                f[inst].blocks.clone().into_iter().for_each(|inner| self.convert_block(f, inner));
            }
        }
    }

    /// Appends `run` with one guard from its first side effect to its last. What can come before the guard does, so
    /// that its values need no broadcast.
    fn convert_run(&mut self, f: &mut Function, block: Block, run: &[Inst]) {
        let end = run.iter().rposition(|inst| self.roles[inst] == Role::Once).map_or(0, |last| last + 1);
        let members = self.side_effects_with_their_inputs(f, &run[..end]);
        let (mut group, mut defined) = (Vec::new(), FxHashSet::<Value>::default());
        for &inst in &run[..end] {
            let uses_group = f.walk_inst(inst).into_iter().any(|it| f[it].args.iter().any(|arg| defined.contains(arg)));
            if !members.contains(&inst) && !uses_group && self.may_precede(f, inst, &group) {
                f.append(block, inst);
            } else {
                defined.extend(&f[inst].results);
                group.push(inst);
            }
        }
        if let Some(&first) = group.iter().find(|inst| self.roles[inst] == Role::Once) {
            let builder = &mut Builder { block, loc: f[first].loc, function: f };
            builder.inst(Op::Barrier, &[], &[]);
            let is_initial = builder.call(IS_INITIAL_THREAD, &[], &[Type::Bool])[0];
            builder.if_then(is_initial, |builder| {
                group.iter().for_each(|&inst| builder.function.append(builder.block, inst));
            });
            let closing_barrier = builder.inst(Op::Barrier, &[], &[]);
            self.guards.push(Guard { block: f.parent(first), closing_barrier });
        }
        run[end..].iter().for_each(|&inst| f.append(block, inst));
    }

    /// A load that only the side effects need is best made by their thread: it then needs no barrier.
    fn side_effects_with_their_inputs(&self, f: &Function, run: &[Inst]) -> FxHashSet<Inst> {
        let mut members = FxHashSet::default();
        for &inst in run.iter().rev() {
            let is_inside = |&user: &Inst| f.ancestors(f.parent(user)).chain([user]).any(|it| members.contains(&it));
            let mut users = f[inst].results.iter().filter_map(|result| self.users.get(result)).flatten();
            // Memory may be needed for longer than the value of its address.
            let is_input = !matches!(f[inst].op, Op::Alloca { .. } | Op::Const(_)) && users.all(is_inside);
            if self.roles[&inst] == Role::Once || is_input {
                members.insert(inst);
            }
        }
        members
    }

    fn may_precede(&self, f: &Function, inst: Inst, group: &[Inst]) -> bool {
        let motion = Motion { aliases: Some(self.aliases), dependences: None };
        matches!(f[inst].op, Op::Alloca { .. })
            || self.calls.is_query(f, inst)
            || effects(f, inst) == Effects::default()
            || (group.len() <= CROSSING_LIMIT && group.iter().all(|&member| motion.may_reorder(f, member, inst)))
    }
}

fn is_stack(f: &Function, inst: Inst) -> bool {
    matches!(f[inst].op, Op::Alloca { .. }) && f.ty(f[inst].results[0]) != Type::Ptr(Space::Shared)
}

/// Every store is guarded, so only the initial thread's stack holds the variables' values.
fn may_be_stack(f: &Function, pointer: Value, stack_escapes: bool) -> bool {
    let object = underlying_object(f, pointer);
    match f.def_inst(object) {
        None => !f.params().contains(&object),
        Some(inst) => match f[inst].op {
            Op::Alloca { .. } => is_stack(f, inst),
            Op::Cast(Cast::Bits) if matches!(f.ty(f[inst].args[0]), Type::Ptr(Space::Global | Space::Shared)) => false,
            _ => stack_escapes && callee(f, inst) != Some(ALLOC_SHARED),
        },
    }
}

/// Hands the values that a guard defines to the code after it, through slots that all guards share: a thread has read
/// them before it passes the barrier of the next guard.
fn broadcast(f: &mut Function, guards: &[Guard]) {
    let numbers: FxHashMap<Block, usize> = guards.iter().map(|guard| guard.block).zip(0..).collect();
    let mut passed: Vec<Vec<Value>> = vec![Vec::new(); guards.len()];
    let mut uses = Vec::new();
    for inst in f.walk(f.body()) {
        for (position, &arg) in f[inst].args.iter().enumerate() {
            let home = f.def_block(arg);
            let Some(&number) = numbers.get(&home) else { continue };
            if !f.ancestors(f.parent(inst)).any(|outer| Some(outer) == f.owner(home)) {
                uses.push((inst, position));
                if !passed[number].contains(&arg) {
                    passed[number].push(arg);
                }
            }
        }
    }
    let Some(most @ 1..) = passed.iter().map(Vec::len).max() else { return };
    let allocate = |builder: &mut Builder| builder.alloca(Space::Shared, most as u32 * SLOT_BYTES, SLOT_BYTES);
    let slots = build_before(f, first_place(f, f.body()), allocate);
    let mut received = FxHashMap::default();
    for (guard, values) in guards.iter().zip(&passed).filter(|(_, values)| !values.is_empty()) {
        let offsets = || values.iter().copied().zip((0..).step_by(SLOT_BYTES as usize));
        build_before(f, f.end(guard.block), |builder| {
            for (value, offset) in offsets() {
                let slot = builder.field(slots, offset);
                store_in_slot(builder, slot, value);
            }
        });
        let next = f.insts(f.parent(guard.closing_barrier))[f.position(guard.closing_barrier) + 1];
        build_before(f, next, |builder| {
            for (value, offset) in offsets() {
                let (ty, slot) = (builder.ty(value), builder.field(slots, offset));
                received.insert(value, load_from_slot(builder, slot, ty));
            }
        });
    }
    for (inst, position) in uses {
        f[inst].args[position] = received[&f[inst].args[position]];
    }
}
