//! Constant folding, algebraic identities, and control flow that is decided or cheaper without a branch.

pub(crate) mod algebra;
pub(crate) mod conditions;
pub(crate) mod evaluate;

use polygpu_ir::{Block, Function, Inst, Op, Remarks, Value, ValueMap, mapped};
use rustc_hash::FxHashMap;

use crate::motion::is_cheap_to_speculate;
use crate::rewriter::Rewriter;
use crate::shape::{carried_values, retain_carried, retain_results, slice, yield_of};

/// The most operations that may run in vain so that an `if` becomes selects.
const SPECULATION_LIMIT: usize = 12;
/// A carried value that turns out constant is known only after its uses have been visited, and costs a sweep.
const SWEEP_LIMIT: usize = 4;

/// Replaces operations by simpler ones, and leaves what is then unused to [`dce`](crate::dce).
///
/// Afterwards there is one of each constant, at the start of the function, and an `if` with a branch that leaves
/// has nothing in its other branch.
pub fn fold(f: &mut Function, _: &mut Remarks) -> bool {
    let mut changed = false;
    for _ in 0..SWEEP_LIMIT {
        let mut folder = Folder::default();
        let mut r = Rewriter::new(f);
        let body = r.f.body();
        folder.fold_block(&mut r, body);
        changed |= r.finish();
        if !folder.wants_another_sweep {
            break;
        }
    }
    changed
}

#[derive(Default)]
struct Folder {
    /// The conditions of the enclosing `if`s, with their values here.
    known: FxHashMap<Value, bool>,
    wants_another_sweep: bool,
}

impl Folder {
    fn fold_block(&mut self, r: &mut Rewriter, block: Block) {
        r.sweep(block, |r, inst| {
            for position in 0..r.f[inst].args.len() {
                if let Some(&truth) = self.known.get(&r.f[inst].args[position]) {
                    r.f[inst].args[position] = r.bool(truth);
                    r.changed = true;
                }
            }
            match r.f[inst].op {
                Op::Const(bits) => r.share_constant(inst, bits),
                Op::If => self.fold_if(r, inst),
                ref op if op.is_loop() => self.fold_loop(r, inst),
                Op::Scope | Op::Omp(_) if !r.f[inst].blocks.is_empty() => {
                    self.fold_block(r, r.f[inst].blocks[0]);
                    r.keep(inst);
                }
                _ => fold_operation(r, inst),
            }
        });
    }

    fn fold_if(&mut self, r: &mut Rewriter, inst: Inst) {
        if let Some(opposite) = conditions::negation_of(r.f, r.f[inst].args[0]) {
            r.f[inst].args[0] = r.resolve(opposite);
            r.f[inst].blocks.swap(0, 1);
            r.changed = true;
        }
        let condition = r.f[inst].args[0];
        let branches = [r.f[inst].blocks[0], r.f[inst].blocks[1]];
        if let Some(truth) = r.f.constant(condition).map(|bits| bits == 1).or(self.known.get(&condition).copied()) {
            let taken = branches[usize::from(!truth)];
            self.fold_block(r, taken);
            return r.dissolve(inst, taken);
        }
        for (branch, truth) in branches.into_iter().zip([true, false]) {
            self.known.insert(condition, truth);
            self.fold_block(r, branch);
        }
        self.known.remove(&condition);
        match branches.map(|branch| yield_of(r.f, branch)) {
            [Some(first), Some(second)] => select_results(r, inst, [first, second]),
            [Some(_), None] => continue_after_exit(r, inst, branches[0]),
            [None, Some(_)] => continue_after_exit(r, inst, branches[1]),
            [None, None] => r.keep(inst),
        }
    }

    fn fold_loop(&mut self, r: &mut Rewriter, inst: Inst) {
        if conditions::is_entered(r.f, inst) == Some(false) {
            let mut initial = r.f[inst].args.clone();
            initial.remove(1);
            return r.replace_results(inst, &initial);
        }
        drop_unchanging(r, inst);
        self.fold_block(r, r.f[inst].blocks[0]);
        self.wants_another_sweep |= drop_unchanging(r, inst);
        r.keep(inst);
    }
}

fn fold_operation(r: &mut Rewriter, inst: Inst) {
    let data = &r.f[inst];
    let &[result] = &data.results[..] else { return r.keep(inst) };
    let (op, args, flags) = (data.op.clone(), data.args.clone(), data.flags);
    match algebra::simplify(r, &op, &args, r.f.ty(result), flags) {
        Some(simpler) => r.replace(result, simpler),
        None => r.keep(inst),
    }
}

/// Replaces the carried values that stay what they were at first.
fn drop_unchanging(r: &mut Rewriter, inst: Inst) -> bool {
    let mut keep = Vec::new();
    for carried in carried_values(r.f, inst) {
        let changes = ![carried.param, carried.initial].contains(&r.resolve(carried.next));
        if !changes {
            carried.result.into_iter().chain([carried.param]).for_each(|value| r.replace(value, carried.initial));
        }
        keep.push(changes);
    }
    retain_carried(r.f, inst, &keep);
    keep.contains(&false)
}

/// Makes a `select` of each result that needs nothing from the branches, emptying these first if they are cheap.
fn select_results(r: &mut Rewriter, inst: Inst, yields: [Inst; 2]) {
    let branches = r.f[inst].blocks.clone();
    let work = || branches.iter().flat_map(|&branch| r.f.insts(branch)).filter(|inner| !yields.contains(inner));
    let is_cheap = work().count() <= SPECULATION_LIMIT && work().all(|&inner| is_cheap_to_speculate(r.f, inner));
    if is_cheap {
        for &branch in &branches {
            r.splice(branch);
        }
    }
    let mut keep = Vec::new();
    for (position, result) in r.f[inst].results.clone().into_iter().enumerate() {
        let mut values = yields.map(|end| r.resolve(r.f[end].args[position]));
        if let Some(common) = compute_once(r, branches[0], values) {
            values = [common; 2];
        }
        let needs_branch = values.iter().any(|&value| branches.contains(&r.f.def_block(value)));
        if !needs_branch {
            let selected = r.select(r.f[inst].args[0], values[0], values[1]);
            r.replace(result, selected);
        }
        keep.push(needs_branch);
    }
    if !is_cheap {
        retain_results(r.f, inst, &keep);
        r.keep(inst);
    }
}

/// Emits what both branches compute alike, so that `if (c) *p++ = x; else *p++ = y;` moves `p` by a fixed step.
fn compute_once(r: &mut Rewriter, first_branch: Block, [first, second]: [Value; 2]) -> Option<Value> {
    let steps = algebra::are_equal(r.f, first, second).then(|| slice(r.f, r.f.insts(first_branch), &[first]))?;
    steps.iter().all(|&step| is_cheap_to_speculate(r.f, step)).then(|| {
        let mut values = ValueMap::default();
        steps.into_iter().for_each(|step| r.emit_again(step, &mut values));
        mapped(&values, first)
    })
}

/// Turns `if c { A; break } else { B }` into `if c { A; break }; B`, where `staying` is the block of `B`.
fn continue_after_exit(r: &mut Rewriter, inst: Inst, staying: Block) {
    r.keep(inst);
    if r.f.insts(staying).len() > 1 || !r.f[inst].results.is_empty() {
        r.dissolve(inst, staying);
        r.f.set_results(inst, &[]);
        let end = r.f.create(Op::Yield, &[], &[], r.loc);
        r.f.append(staying, end);
    }
}
