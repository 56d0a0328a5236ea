//! Moves an affine loop out of a loop or a condition on data, so that the scheduler sees it.
//!
//! ```text
//! for e in start[r]..start[r + 1]:            for j in 0..n:
//!     for j in 0..n:                    =>        for e in start[r]..start[r + 1]:
//!         c[r][j] += v[e] * b[k[e]][j]                c[r][j] += v[e] * b[k[e]][j]
//! ```
//!
//! That keeps the results if no dependence joins two iterations of the moved loop, which only a new model can tell.

use polygpu_ir::{Flags, Function, Inst, Op, Value};
use polygpu_opt::motion::effects;
use rustc_hash::FxHashSet;

use crate::Scop;

/// For a `region` with windows or tables whose model is `scop`: the changed function, and the loops that have moved.
pub fn raise_inner_loops(region: &Function, scop: &Scop) -> Option<(Function, Vec<Inst>)> {
    if !scop.has_windows() && scop.arrays.iter().all(|array| array.tables.is_empty()) {
        return None;
    }
    let is_affine = |inst: Inst| scop.affine_range(inst).is_some();
    let tops = scop.statements.iter().flat_map(|statement| &statement.insts);
    let inside: FxHashSet<Inst> = tops.flat_map(|&top| scop.function.walk_inst(top)).collect();
    let mut candidates = region.walk(region.body());
    candidates.retain(|&inst| inside.contains(&inst) && is_affine(inst));
    if candidates.is_empty() {
        return None;
    }

    let used: FxHashSet<Value> =
        region.walk(region.body()).into_iter().flat_map(|it| region[it].args.clone()).collect();
    let (mut function, mut raised) = (region.clone(), Vec::new());
    for looping in candidates {
        // A loop that has been raised is no longer in a statement.
        let is_passed = |outer: &Inst| inside.contains(outer) && !raised.contains(outer);
        let around: Vec<Inst> = function.ancestors(function.parent(looping)).take_while(is_passed).collect();
        let has_results = |&inst: &Inst| function[inst].results.iter().any(|result| used.contains(result));
        let can_swap = |(&outer, &inner): (&Inst, &Inst)| !is_affine(outer) && ends_with(&function, outer, inner);
        if let Some(&top) = around.last()
            && !around.iter().chain([&looping]).any(has_results)
            && function[looping].args.len() == 2
            && function[looping].args.iter().all(|&end| !function.is_defined_inside(end, top))
            && around.iter().zip([&looping].into_iter().chain(&around)).all(can_swap)
        {
            raise(&mut function, looping, top);
            raised.push(looping);
        }
    }
    (!raised.is_empty()).then_some((function, raised))
}

/// Whether all that `outer` does, besides reading and computing, is `inner`.
fn ends_with(function: &Function, outer: Inst, inner: Inst) -> bool {
    let data = &function[outer];
    let is_harmless = |&inst: &Inst| {
        let own = effects(function, inst);
        own.is_removable() && !own.allocates && !function[inst].op.is_loop()
    };
    let mut insts = data.blocks.iter().flat_map(|&block| function.insts(block));
    matches!((&data.op, data.args.len()), (Op::If, 1) | (Op::For { .. }, 2))
        && insts.all(|inst| *inst == inner || is_harmless(inst))
}

/// Leaves the body of `looping` in its place, and puts the loop around `top`.
fn raise(function: &mut Function, looping: Inst, top: Inst) {
    let body = function[looping].blocks[0];
    let (insts, end) = function.take_work(body);
    insts.into_iter().for_each(|inst| function.insert_before(looping, inst));
    function.remove(looping);
    function.insert_before(top, looping);
    function.remove(top);
    [top, end].into_iter().for_each(|inst| function.append(body, inst));
    // The promise was for one iteration of the loops that were around it.
    function[looping].flags.remove(Flags::INDEPENDENT);
}
