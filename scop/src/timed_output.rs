//! Follows what the host's clocks give through a region that also prints.

use polygpu_ir::{Function, Inst, Op, Value, mapped};
use polygpu_opt::alias::base_pointer;
use rustc_hash::FxHashSet;

use crate::invariant_load::representatives;
use crate::{Result, obstacle};

/// After a failure the original code leaves out as much output as the region has made. That is the same output only if
/// no clock, which would read otherwise the second time, decides anything.
pub fn refuse_timed_output(function: &Function, calls: &[Inst]) -> Result<()> {
    let mut timed: FxHashSet<Value> = calls.iter().flat_map(|&call| function[call].results.clone()).collect();
    if timed.is_empty() || calls.iter().all(|&call| !function[call].results.is_empty()) {
        return Ok(());
    }
    let (insts, invariants) = (function.walk(function.body()), representatives(function));
    let object = |inst: Inst| {
        let object = base_pointer(function, function[inst].args[0]);
        mapped(&invariants, object)
    };
    let mut timed_objects = FxHashSet::default();
    loop {
        let known = timed.len() + timed_objects.len();
        for &inst in &insts {
            let data = &function[inst];
            if data.op == Op::Load && timed_objects.contains(&object(inst)) {
                timed.extend(&data.results);
            }
            let positions: Vec<usize> = (0..data.args.len()).filter(|&at| timed.contains(&data.args[at])).collect();
            for position in positions {
                let owner = function.owner(function.parent(inst));
                match (&data.op, position) {
                    (Op::If | Op::Load | Op::Store, 0) | (Op::For { .. }, 0 | 1) => {
                        return obstacle(data.loc, "the time of day decides what runs, and the region prints");
                    }
                    (Op::Store, _) => _ = timed_objects.insert(object(inst)),
                    (Op::For { .. }, _) => timed.extend(receivers(function, inst, position - 2)),
                    (Op::Loop, _) => timed.extend(receivers(function, inst, position)),
                    (Op::Yield, _) => {
                        timed.extend(owner.iter().flat_map(|&owner| receivers(function, owner, position)))
                    }
                    (&Op::Break(target), _) => _ = timed.insert(function[target].results[position]),
                    _ => timed.extend(&data.results),
                }
            }
        }
        if known == timed.len() + timed_objects.len() {
            return Ok(());
        }
    }
}

/// The values that get what a block of `owner` yields at this position.
fn receivers(function: &Function, owner: Inst, position: usize) -> Vec<Value> {
    let (data, params) = (&function[owner], function.block_params(function[owner].blocks[0]));
    match data.op {
        Op::For { .. } => vec![params[position + 1], data.results[position + 1]],
        Op::Loop => vec![params[position]],
        _ => vec![data.results[position]],
    }
}
