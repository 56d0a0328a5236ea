//! Splits each transfer into an issue and a wait, and moves them apart past the host work that does not depend on it.
//!
//! `call @omp.enter(...)` becomes `%ticket = call @omp.enter.issue(...)` and `call @omp.wait(%ticket)`. Both stay in
//! their block. Issues keep their order, since each changes the mapping table.

use polygpu_abi::openmp::{DataCall, map};
use polygpu_ir::{Function, Inst, Op, Remarks, Type, Value};
use polygpu_opt::alias::{Access, AliasInfo, underlying_object};
use polygpu_opt::motion::{DependenceOracle, Effects, Motion, Ordered, effects};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{OffloadArrays, data_call};

const PASS: &str = "split-transfer";

/// The most statements that an issue or a wait passes, which keeps the pass linear.
const MAX_STATEMENTS: usize = 64;

/// Moves the transfers whose arrays are known. Those that no host work can overlap stay whole.
pub fn split_transfers(f: &mut Function, known: &[OffloadArrays], remarks: &mut Remarks) -> bool {
    let aliases = AliasInfo::new(f);
    let mut transfers = FxHashMap::default();
    for arrays in known {
        let kind = data_call(f, arrays.call).expect("arrays are recovered for data calls");
        transfers.insert(arrays.call, Transfer { kind, copies: copies(f, kind, arrays) });
    }
    let stores = known.iter().flat_map(|arrays| &arrays.stores);
    let objects = DistinctObjects { arrays: stores.map(|&store| underlying_object(f, f[store].args[0])).collect() };
    let mover = Mover { motion: Motion { aliases: Some(&aliases), dependences: Some(&objects) }, transfers };
    let copying: Vec<_> = known.iter().filter(|arrays| !mover.transfers[&arrays.call].copies.is_empty()).collect();
    // No wait is placed yet, so each wait is then checked against every later issue where that ends up.
    let raised: Vec<Journey> = copying.iter().map(|arrays| mover.raise(f, arrays)).collect();
    let mut changed = false;
    for (arrays, up) in copying.into_iter().zip(raised) {
        let (call, down) = (arrays.call, mover.way_down(f, arrays.call, up.passed));
        let (loc, what) = (f[call].loc, describe(f, &mover.transfers[&call].copies));
        if down.passed == 0 {
            let reasons = [("start earlier", &up), ("end later", &down)];
            let [before, after] = reasons.map(|(verb, journey)| format!("{verb}, as {}", journey.stop.reason(f)));
            let remedy = if [up, down].iter().any(|journey| matches!(journey.stop, Stop::Conflict(_))) {
                "if the memory is distinct, declare the pointers as `restrict` parameters"
            } else {
                "put independent host work next to it"
            };
            remarks.missed(PASS, loc, format!("the copy of {what} cannot {before}, nor {after}; {remedy}"));
            continue;
        }
        f[call].op = Op::Call(format!("{}.issue", mover.transfers[&call].kind.name()).into());
        let ticket = f.add_result(call, Type::I64);
        let wait = f.create(Op::Call("omp.wait".into()), &[ticket], &[], loc);
        f.insert(f.parent(call), down.position, wait);
        let plural = if down.passed == 1 { "" } else { "s" };
        remarks.done(PASS, loc, format!("the copy of {what} overlaps {} host statement{plural}", down.passed));
        changed = true;
    }
    changed
}

struct Transfer {
    kind: DataCall,
    /// Its accesses to host memory, as loads and stores that are in no block.
    copies: Vec<Ordered>,
}

fn copies(f: &mut Function, kind: DataCall, arrays: &OffloadArrays) -> Vec<Ordered> {
    let directions = match kind {
        DataCall::Enter => map::TO,
        DataCall::Exit | DataCall::End => map::FROM,
        DataCall::Update => map::TO | map::FROM,
    };
    let (loc, mut copies) = (f[arrays.call].loc, Vec::new());
    for item in &arrays.items {
        if item.flags & directions == 0 || f.constant(item.size) == Some(0) {
            continue;
        }
        let mut value = |op, args: &[Value], ty| {
            let inst = f.create(op, args, &[ty], loc);
            f[inst].results[0]
        };
        // An index about which nothing is known stands for every byte of the item.
        let any = value(Op::Call("any".into()), &[], Type::I64);
        let address = value(Op::Index, &[item.pointer, any, any], Type::PTR);
        let access = if item.flags & directions & map::FROM == 0 {
            f.create(Op::Load, &[address], &[Type::I8], loc)
        } else {
            f.create(Op::Store, &[address, any], &[], loc)
        };
        copies.push(Ordered::new(f, access));
    }
    copies
}

fn describe(f: &Function, copies: &[Ordered]) -> String {
    let pointers = copies.iter().filter_map(|copy| Some(f[f.def_inst(f[copy.inst].args[0])?].args[0]));
    let names: Vec<_> = pointers.filter_map(|pointer| Some(format!("`{}`", f.names.get(&pointer)?))).collect();
    if names.is_empty() { "its data".into() } else { names.join(", ") }
}

/// In the host module, each symbol is a variable of its own, and no other pointer reaches a recovered array.
struct DistinctObjects {
    arrays: FxHashSet<Value>,
}

impl DependenceOracle for DistinctObjects {
    fn are_independent(&self, f: &Function, first: Inst, second: Inst) -> bool {
        let (Some(first), Some(second)) = (Access::of(f, first), Access::of(f, second)) else { return false };
        let objects = [first.object, second.object];
        let symbols = objects.map(|object| f.def_inst(object).map(|inst| &f[inst].op));
        matches!(symbols, [Some(Op::Address(first)), Some(Op::Address(second))] if first != second)
            || objects[0] != objects[1] && objects.iter().any(|object| self.arrays.contains(object))
    }
}

/// Why an issue or a wait goes no further.
#[derive(Clone, Copy)]
enum Stop {
    EndOfBlock,
    Construct(Inst),
    Unknown(Inst),
    Conflict(Inst),
}

impl Stop {
    fn reason(self, f: &Function) -> String {
        match self {
            Stop::EndOfBlock => "its block has no more statements".into(),
            Stop::Construct(inst) => format!("the construct at line {} must keep its order", f[inst].loc.line),
            Stop::Unknown(inst) => format!("line {} has a call, a jump or a directive", f[inst].loc.line),
            Stop::Conflict(inst) => format!("line {} may use the same memory", f[inst].loc.line),
        }
    }
}

#[derive(Clone, Copy)]
struct Journey {
    /// The place in the block where it ends.
    position: usize,
    /// The statements that it has passed.
    passed: usize,
    stop: Stop,
}

struct Mover<'a> {
    motion: Motion<'a>,
    transfers: FxHashMap<Inst, Transfer>,
}

fn accesses(f: &Function, inst: Inst) -> Vec<Ordered> {
    Ordered::all(f, inst, |own: Effects| own.reads || own.writes)
}

fn is_statement(f: &Function, inst: Inst) -> bool {
    !f[inst].blocks.is_empty() && f[inst].results.is_empty() && !accesses(f, inst).is_empty()
}

impl Mover<'_> {
    fn conflict(&self, f: &Function, moved: &[Ordered], crossed: &[Ordered], inst: Inst) -> Option<Stop> {
        moved.iter().any(|one| self.motion.obstacle(f, one, crossed).is_some()).then_some(Stop::Conflict(inst))
    }

    /// What keeps these accesses from passing `inst`. Any call may use the device or another thread.
    fn obstacle(&self, f: &Function, moved: &[Ordered], inst: Inst) -> Option<Stop> {
        let crossed = accesses(f, inst);
        if self.transfers.contains_key(&inst) {
            Some(Stop::Construct(inst))
        } else if !effects(f, inst).always_continues() || crossed.iter().any(|other| other.access.is_none()) {
            Some(Stop::Unknown(inst))
        } else {
            self.conflict(f, moved, &crossed, inst)
        }
    }

    /// Moves a call up, with the operations that prepare its operands and its arrays.
    fn raise(&self, f: &mut Function, arrays: &OffloadArrays) -> Journey {
        let (block, origin) = (f.parent(arrays.call), f.position(arrays.call));
        let mut needed: FxHashSet<Inst> = arrays.stores.iter().copied().chain([arrays.call]).collect();
        let (mut group, mut moved) = (Vec::new(), self.transfers[&arrays.call].copies.clone());
        let mut journey = Journey { position: origin, passed: 0, stop: Stop::EndOfBlock };
        let mut members = 0;
        for (position, &inst) in f.insts(block)[..=origin].iter().enumerate().rev() {
            let has_call = || accesses(f, inst).iter().any(|other| other.access.is_none());
            if inst == arrays.call || needed.contains(&inst) && !has_call() {
                let operands = f.walk_inst(inst).into_iter().flat_map(|inner| f[inner].args.clone());
                needed.extend(operands.filter_map(|operand| f.def_inst(operand)));
                moved.extend(accesses(f, inst).into_iter().filter(|own| own.access.is_some()));
                group.push(inst);
            } else if let Some(stop) = self.obstacle(f, &moved, inst) {
                journey.stop = stop;
                break;
            } else if is_statement(f, inst) {
                (journey.position, journey.passed, members) = (position, journey.passed + 1, group.len());
                if journey.passed == MAX_STATEMENTS {
                    break;
                }
            }
        }
        for &inst in &group[..members] {
            f.remove(inst);
            f.insert(block, journey.position, inst);
        }
        journey
    }

    /// Finds the place for the wait of `call`. The first `known` statements after it are those that it has passed.
    fn way_down(&self, f: &Function, call: Inst, known: usize) -> Journey {
        let (block, origin, copies) = (f.parent(call), f.position(call), &self.transfers[&call].copies);
        let mut journey = Journey { position: origin + 1, passed: 0, stop: Stop::EndOfBlock };
        for (position, &inst) in f.insts(block).iter().enumerate().skip(origin + 1).take(MAX_STATEMENTS * 64) {
            let stop = match self.transfers.get(&inst) {
                _ if f[inst].op.is_terminator() => Some(Stop::EndOfBlock),
                Some(other) if other.kind != DataCall::End => self.conflict(f, copies, &other.copies, inst),
                _ if self.is_wait(f, inst) => None,
                _ => self.obstacle(f, copies, inst),
            };
            if let Some(stop) = stop {
                journey.stop = stop;
                break;
            }
            if is_statement(f, inst) {
                (journey.position, journey.passed) = (position + 1, journey.passed + 1);
                if journey.passed == known + MAX_STATEMENTS {
                    break;
                }
            }
        }
        journey
    }

    fn is_wait(&self, f: &Function, inst: Inst) -> bool {
        let issue = f[inst].args.first().and_then(|&ticket| f.def_inst(ticket));
        issue.is_some_and(|issue| self.transfers.contains_key(&issue))
    }
}
