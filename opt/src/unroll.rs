//! Full unrolling of loops with a constant trip count.

use polygpu_ir::{Block, Flags, Function, Inst, Op, Remarks, Space, Type, Value, ValueMap};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::alias::base_pointer;
use crate::fold::evaluate::holds;
use crate::fold::fold;
use crate::rewriter::Rewriter;
use crate::shape::{block_size, definition, size};

/// The most iterations of a loop that asks to be unrolled.
const REQUESTED_TRIPS: usize = 4_096;
/// The most iterations, and instructions in all of them, of a loop that is unrolled to free a local array.
const SMALL_TRIPS: usize = 8;
const SMALL_SIZE: usize = 512;
/// The same for a loop over a table of offsets: a point has up to 27 neighbours, itself included.
const TABLE_TRIPS: usize = 27;
const TABLE_SIZE: usize = 2_048;
/// The most iterations of a loop over a point's neighbours in one direction.
const WINDOW_TRIPS: usize = 5;
/// The largest local array that is worth keeping in registers.
const SMALL_ARRAY_BYTES: u32 = 512;
/// The [`size`] beyond which no function grows.
const FUNCTION_LIMIT: usize = 200_000;

/// Unrolls the `for`s that are flagged for it, and the small ones that index a local array by their counter, so that
/// [`promote_scalars`](crate::promote_scalars) can take the array apart. So too those that look up offsets or pointers
/// in a table, which makes the entries constants or invariant loads. The result is folded.
pub fn unroll(f: &mut Function, remarks: &mut Remarks) -> bool {
    let mut changed = false;
    // Outer loops go first: their counters may be the bounds of inner ones.
    loop {
        let mut chosen = FxHashMap::default();
        choose(f, f.body(), &mut FUNCTION_LIMIT.saturating_sub(size(f)), &mut chosen);
        if chosen.is_empty() {
            return changed;
        }
        let source = f.clone();
        Rewriter::run_inside_out(f, |r, inst| match chosen.get(&inst) {
            Some(counters) => expand(r, &source, inst, counters),
            None => r.keep(inst),
        });
        fold(f, remarks);
        changed = true;
    }
}

/// Finds the outermost loops to unroll, each with its counter's values.
fn choose(f: &Function, block: Block, budget: &mut usize, chosen: &mut FxHashMap<Inst, Vec<i64>>) {
    for &inst in f.insts(block) {
        let is_requested = f[inst].flags.contains(Flags::UNROLL);
        if let Some(counters) = counter_values(f, inst, if is_requested { REQUESTED_TRIPS } else { TABLE_TRIPS }) {
            let cost = (counters.len() - 1) * block_size(f, f[inst].blocks[0]);
            let is_small = counters.len() <= SMALL_TRIPS + 1 && cost <= SMALL_SIZE;
            let is_wanted = is_requested
                || (is_small && indexes_local_array(f, inst))
                || (cost <= TABLE_SIZE && looks_up_addresses(f, inst))
                || (is_small && counters.len() <= WINDOW_TRIPS + 1 && gathers_neighbours(f, inst));
            if cost <= *budget && is_wanted && !f[inst].flags.contains(Flags::COLLAPSE) {
                *budget -= cost;
                chosen.insert(inst, counters);
                continue;
            }
        }
        f[inst].blocks.iter().for_each(|&inner| choose(f, inner, budget, chosen));
    }
}

/// The counter in each iteration and at the end, if `inst` is a `for` with no more iterations than `limit`.
fn counter_values(f: &Function, inst: Inst, limit: usize) -> Option<Vec<i64>> {
    let Op::For { compare, step } = f[inst].op else { return None };
    let (start, bound, ty) = (f.constant(f[inst].args[0])?, f.constant(f[inst].args[1])?, f.ty(f[inst].args[0]));
    let next = |&counter: &i64| holds(compare, ty, counter, bound).then(|| ty.wrap(counter.wrapping_add(step)));
    let counters: Vec<i64> = std::iter::successors(Some(start), next).take(limit + 2).collect();
    (counters.len() <= limit + 1).then_some(counters)
}

/// The iterations of a `for` with constant bounds, if they are at most `limit`.
pub fn constant_trips(f: &Function, inst: Inst, limit: usize) -> Option<usize> {
    Some(counter_values(f, inst, limit)?.len() - 1)
}

/// Whether a loop inside another only reads, into values that it carries. Unrolled, it is one expression of a stencil.
fn gathers_neighbours(f: &Function, inst: Inst) -> bool {
    let is_nested = f.is_in_loop(f.parent(inst));
    let inner = f.walk(f[inst].blocks[0]);
    let only_reads =
        inner.iter().all(|&inner| !matches!(f[inner].op, Op::Store | Op::Call(_)) && !f[inner].op.is_loop());
    is_nested && only_reads && inner.iter().any(|&inner| f[inner].op == Op::Load)
}

fn indexes_local_array(f: &Function, inst: Inst) -> bool {
    let is_small_local = |base: Value| {
        matches!(definition(f, base), Some((&Op::Alloca { bytes, .. }, _)) if bytes <= SMALL_ARRAY_BYTES)
            && f.ty(base) != Type::Ptr(Space::Shared)
    };
    let body = f[inst].blocks[0];
    let mut from_counter = FxHashSet::from_iter([f.block_params(body)[0]]);
    for inner in f.walk(body) {
        let data = &f[inner];
        match data.op {
            Op::Index if from_counter.contains(&data.args[1]) && is_small_local(base_pointer(f, data.args[0])) => {
                return true;
            }
            Op::Binary(_) | Op::Cast(_) if data.args.iter().any(|arg| from_counter.contains(arg)) => {
                from_counter.insert(data.results[0]);
            }
            _ => {}
        }
    }
    false
}

/// Whether an address in the loop depends on a load whose own address moves with this loop's counter alone.
fn looks_up_addresses(f: &Function, inst: Inst) -> bool {
    let body = f[inst].blocks[0];
    let outer_loops: Vec<Inst> = f.loops_around(f.parent(inst)).collect();
    let is_fixed = |value: Value| {
        let outermost = *outer_loops.last().unwrap_or(&inst);
        !f.is_defined_inside(value, outermost) || f.constant(value).is_some() || f.is_alloca(value)
    };
    let (mut from_counter, mut from_table) = (FxHashSet::from_iter([f.block_params(body)[0]]), FxHashSet::default());
    for inner in f.walk(body).into_iter().filter(|&inner| f[inner].blocks.is_empty()) {
        let data = &f[inner];
        let uses = |values: &FxHashSet<Value>| data.args.iter().any(|arg| values.contains(arg));
        if matches!(data.op, Op::Load | Op::Store) && from_table.contains(&data.args[0]) {
            return !outer_loops.is_empty();
        } else if uses(&from_table) || data.op == Op::Load && uses(&from_counter) {
            from_table.extend(data.results.iter().filter(|&&result| !f.ty(result).is_float()));
        } else if uses(&from_counter) && data.args.iter().all(|&arg| from_counter.contains(&arg) || is_fixed(arg)) {
            from_counter.extend(&data.results);
        }
    }
    false
}

fn expand(r: &mut Rewriter, source: &Function, inst: Inst, counters: &[i64]) {
    let (body, ty) = (source[inst].blocks[0], source.ty(source[inst].args[0]));
    let mut state = r.f[inst].args[1..].to_vec();
    state[0] = r.constant(ty, counters[0]);
    for &next_counter in &counters[1..] {
        let mut values: ValueMap = source.block_params(body).iter().copied().zip(state).collect();
        let carried = r.builder().copy_up_to(source, source.work(body), source.end(body), &mut values);
        state = [r.constant(ty, next_counter)].into_iter().chain(carried).collect();
    }
    r.replace_results(inst, &state);
}
