//! Turns `scope` and the breaks that leave it, which come from `continue` and early returns, into plain `if`s.

use polygpu_ir::{Block, Function, Inst, MAX_NESTING, Op, Remarks, Type, Value, ValueMap};
use rustc_hash::FxHashSet;

use crate::rewriter::Rewriter;
use crate::shape::{nesting, result_yields, substitute, yield_of};

/// Each exit nests what follows it one deeper. This leaves room for the loops that tiling adds.
const NESTING_LIMIT: usize = MAX_NESTING / 2;

/// Removes every `scope` but those with dozens of exits, and copies no code.
///
/// What follows an `if` with a branch that breaks moves into its other branch. Where both branches may go on, or the
/// break is inside a loop, an extra result says whether the scope was left, and an `if` on that skips the rest.
pub fn structure_exits(f: &mut Function, _: &mut Remarks) -> bool {
    Rewriter::run_inside_out(f, |r, scope| {
        if r.f[scope].op != Op::Scope {
            return r.keep(scope);
        }
        let (body, types) = (r.f[scope].blocks[0], r.f.types(&r.f[scope].results));
        let mut holders = FxHashSet::default();
        for exit in r.f.walk(body).into_iter().filter(|&inst| r.f[inst].op == Op::Break(scope)) {
            holders.extend(r.f.ancestors(r.f.parent(exit)).take_while(|&holder| holder != scope));
        }
        if r.f.ancestors(body).count() + nesting(r.f, body) + holders.len() > NESTING_LIMIT {
            return r.keep(scope);
        }
        Exits { scope, holders }.turn_into_yields(r, body, &types, &[]);
        r.dissolve(scope, body);
    })
}

struct Exits {
    scope: Inst,
    /// The control operations that still hold a break out of the scope.
    holders: FxHashSet<Inst>,
}

impl Exits {
    /// Rewrites `block`, which yields `types`, so that where it broke out it yields `prefix` and the break's values.
    fn turn_into_yields(&mut self, r: &mut Rewriter, block: Block, types: &[Type], prefix: &[Value]) {
        let leaves = |inst: &Inst| self.holders.contains(inst) || r.f[*inst].op == Op::Break(self.scope);
        let Some(position) = r.f.insts(block).iter().position(leaves) else { return };
        let mut inst = r.f.insts(block)[position];
        if r.f[inst].op.is_terminator() {
            r.f[inst].op = Op::Yield;
            return r.f[inst].args.insert_from_slice(0, prefix);
        }

        let mut before = r.f.take_insts(block);
        let after = before.split_off(position + 1);
        let (constants, rest): (Vec<Inst>, Vec<Inst>) =
            after.into_iter().partition(|&later| matches!(r.f[later].op, Op::Const(_)));
        constants.into_iter().chain(before).for_each(|earlier| r.f.append(block, earlier));
        let outer = (std::mem::replace(&mut r.block, block), std::mem::replace(&mut r.loc, r.f[inst].loc));

        let paths_on = r.f[inst].blocks.iter().filter(|&&branch| may_reach_end(r.f, branch)).count();
        if r.f[inst].op != Op::If || (paths_on == 2 && rest.len() > 1) {
            inst = self.report_by_result(r, inst);
        }
        absorb(r, inst, &rest, types);
        for branch in r.f[inst].blocks.clone() {
            self.turn_into_yields(r, branch, types, prefix);
        }
        (r.block, r.loc) = outer;
    }

    /// Gives `inst` results that say whether and with what it left the scope, and emits an `if` that then does leave.
    fn report_by_result(&mut self, r: &mut Rewriter, inst: Inst) -> Inst {
        let own_types = r.f.types(&r.f[inst].results);
        let added_types = [vec![Type::Bool], r.f.types(&r.f[self.scope].results)].concat();
        let staying = r.zeros(&added_types);
        let leaving = [r.zeros(&own_types), vec![r.bool(true)]].concat();
        let added: Vec<Value> = added_types.iter().map(|&ty| r.f.add_result(inst, ty)).collect();
        for end in result_yields(r.f, inst) {
            r.f[end].args.extend_from_slice(&staying);
        }
        if r.f[inst].op == Op::If {
            for branch in r.f[inst].blocks.clone() {
                self.turn_into_yields(r, branch, &[&own_types[..], &added_types].concat(), &leaving);
            }
        } else {
            for inner in r.f.walk_inst(inst) {
                if r.f[inner].op == Op::Break(inst) {
                    r.f[inner].args.extend_from_slice(&staying);
                } else if r.f[inner].op == Op::Break(self.scope) {
                    r.f[inner].op = Op::Break(inst);
                    r.f[inner].args.insert_from_slice(0, &leaving);
                }
            }
        }
        r.builder().if_then(added[0], |builder| builder.break_(self.scope, &added[1..]));
        *r.f.insts(r.block).last().expect("an `if` has just been emitted")
    }
}

fn may_reach_end(f: &Function, block: Block) -> bool {
    let goes_on = |&inst: &Inst| f[inst].op != Op::If || f[inst].blocks.iter().any(|&branch| may_reach_end(f, branch));
    yield_of(f, block).is_some() && f.insts(block).iter().all(goes_on)
}

/// Moves `rest`, which followed the `if`, into the branch that goes on. If both do, `rest` is just a terminator.
/// The `if` then ends its block, which yields the `if`'s new results.
fn absorb(r: &mut Rewriter, inst: Inst, rest: &[Inst], types: &[Type]) {
    let (&terminator, work) = rest.split_last().expect("a block ends with a terminator");
    for branch in r.f[inst].blocks.clone() {
        let Some(end) = yield_of(r.f, branch) else { continue };
        if !may_reach_end(r.f, branch) {
            r.f[end].args = r.zeros(types).into();
            continue;
        }
        let yielded = r.f[inst].results.iter().zip(&r.f[end].args);
        let yielded: ValueMap = yielded.map(|(&result, &value)| (result, value)).collect();
        r.f.remove(end);
        work.iter().for_each(|&moved| r.f.append(branch, moved));
        r.f.append(branch, end);
        (r.f[end].op, r.f[end].args) = (r.f[terminator].op.clone(), r.f[terminator].args.clone());
        let users: Vec<Inst> = work.iter().flat_map(|&moved| r.f.walk_inst(moved)).chain([end]).collect();
        substitute(r.f, &users, &yielded);
    }
    r.f.set_results(inst, &[]);
    let results: Vec<Value> = types.iter().map(|&ty| r.f.add_result(inst, ty)).collect();
    r.builder().yield_(&results);
}
