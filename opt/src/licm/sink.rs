//! Moves computations down to where their values are used.

use polygpu_ir::{Binary, Block, Function, Inst, Op, RemarkKind, Value, ValueMap, mapped};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Context;
use super::guard::Guards;
use crate::motion::{is_pure, is_speculatable};
use crate::rewriter::Rewriter;
use crate::shape::{carried_values, retain_carried, slice, values_used};

/// Follows a `for` with the values that it only carries out of its last iteration and that the counter determines.
pub(super) fn sink_past_loop(r: &mut Rewriter, context: &mut Context, guards: &mut Guards, counted: Inst) {
    let Op::For { step, .. } = r.f[counted].op else { return };
    let body = r.f[counted].blocks[0];
    let (insts, counter) = (r.f.insts(body).to_vec(), r.f.block_params(body)[0]);
    let used: FxHashSet<Value> = values_used(r.f, &insts).into_iter().collect();
    let mut determined = FxHashSet::from_iter([counter]);
    let is_determined =
        |f: &Function, determined: &FxHashSet<Value>, value| f.def_block(value) != body || determined.contains(&value);
    for &inst in &insts {
        if is_speculatable(r.f, inst) && r.f[inst].args.iter().all(|&arg| is_determined(r.f, &determined, arg)) {
            determined.extend(&r.f[inst].results);
        }
    }
    let mut keep = Vec::new();
    for carried in carried_values(r.f, counted) {
        let sinks = !used.contains(&carried.param) && is_determined(r.f, &determined, carried.next);
        keep.push(!sinks);
        if let Some(result) = carried.result.filter(|_| sinks) {
            let last = r.arithmetic_int(Binary::Sub, r.f[counted].results[0], step, false);
            let mut values = ValueMap::from_iter([(counter, last)]);
            slice(r.f, &insts, &[carried.next]).into_iter().for_each(|inst| r.emit_again(inst, &mut values));
            let has_run = guards.condition(r, &[]);
            let value = r.select(has_run, mapped(&values, carried.next), carried.initial);
            r.replace(result, value);
            context.remark(
                RemarkKind::Done,
                r.f[counted].loc,
                "moved a value that is used only afterwards out of the loop",
            );
        }
    }
    retain_carried(r.f, counted, &keep);
}

/// Moves each pure operation whose uses all lie in one branch of an `if` to the start of that branch. Loads stay,
/// since the earlier one is issued, the more of its latency is hidden.
pub(super) fn sink_into_branches(f: &mut Function) -> bool {
    // The innermost block that holds all uses of a value that have been seen, going backwards.
    let mut use_blocks: FxHashMap<Value, Block> = FxHashMap::default();
    let mut arrivals: FxHashMap<Block, Vec<Inst>> = FxHashMap::default();
    let mut moved = FxHashSet::default();
    let all = f.walk(f.body());
    for &inst in all.iter().rev() {
        let (data, home) = (&f[inst], f.parent(inst));
        let may_sink = data.blocks.is_empty() && !matches!(data.op, Op::Const(_) | Op::Load) && is_pure(f, inst);
        let needed_in = data.results.first().and_then(|result| use_blocks.get(result)).filter(|_| may_sink);
        let block = needed_in.map_or(home, |&block| outside_loops(f, block, home));
        if block != home {
            arrivals.entry(block).or_default().push(inst);
            moved.insert(inst);
        }
        for &arg in &data.args {
            use_blocks.entry(arg).and_modify(|other| *other = common_block(f, *other, block)).or_insert(block);
        }
    }
    let blocks: Vec<Block> = all.iter().flat_map(|&inst| f[inst].blocks.iter().copied()).chain([f.body()]).collect();
    for block in blocks {
        let staying = f.take_insts(block).into_iter().filter(|inst| !moved.contains(inst));
        arrivals.remove(&block).into_iter().flatten().rev().chain(staying).for_each(|inst| f.append(block, inst));
    }
    !moved.is_empty()
}

/// `block` and the blocks around it, innermost first.
fn enclosing_blocks(f: &Function, block: Block) -> impl Iterator<Item = Block> + '_ {
    std::iter::once(block).chain(f.ancestors(block).map(|owner| f.parent(owner)))
}

fn common_block(f: &Function, first: Block, second: Block) -> Block {
    let holds_second = |&outer: &Block| enclosing_blocks(f, second).any(|other| other == outer);
    enclosing_blocks(f, first).find(holds_second).expect("the body holds every block")
}

/// The innermost block on the way from `home` to `block` that lies behind `if`s only.
fn outside_loops(f: &Function, block: Block, home: Block) -> Block {
    let owners = enclosing_blocks(f, block).take_while(|&inner| inner != home).filter_map(|inner| f.owner(inner));
    owners.filter(|&owner| f[owner].op != Op::If).last().map_or(block, |outermost| f.parent(outermost))
}
