//! How pointers flow from value to value in a module, without going through memory.

use polygpu_ir::{Function, Inst, Linkage, Module, Op, Value};
use polygpu_opt::CallGraph;

use crate::device_runtime::names::callee;

/// A value, with the position of its function in the module.
pub type Node = (usize, Value);

/// The values that point into the same object as operand `position` of `inst` because they come from it. `f` is
/// function number `index`. Nothing flows into an import or out of a `return`.
pub fn receivers(module: &Module, graph: &CallGraph, index: usize, inst: Inst, position: usize) -> Vec<Node> {
    let f = &module.functions[index];
    let data = &f[inst];
    let values = match data.op {
        Op::Index | Op::Field(_) | Op::Select => vec![data.results[0]],
        Op::Break(target) => vec![f[target].results[position]],
        Op::Loop => carriers(f, inst, position),
        Op::For { .. } => carriers(f, inst, position - 2),
        Op::Yield => match f.owner(f.parent(inst)).expect("a function's body does not yield") {
            owner if f[owner].op.is_loop() => carriers(f, owner, position),
            owner => vec![f[owner].results[position]],
        },
        _ => {
            let called = callee(f, inst).and_then(|name| graph.indices.get(name)).copied();
            let defined = called.filter(|&called| module.functions[called].linkage != Linkage::Import);
            return defined.map(|called| (called, module.functions[called].params()[position])).into_iter().collect();
        }
    };
    values.into_iter().map(|value| (index, value)).collect()
}

/// The block parameter, and for a `for` also the result, that hold a loop's carried value.
fn carriers(f: &Function, repeated: Inst, carried: usize) -> Vec<Value> {
    let params = f.block_params(f[repeated].blocks[0]);
    match f[repeated].op {
        Op::Loop => vec![params[carried]],
        _ => vec![params[carried + 1], f[repeated].results[carried + 1]],
    }
}

/// Every operand of `f` that is a pointer: its instruction, its position there, and its value.
pub fn pointer_operands(f: &Function) -> impl Iterator<Item = (Inst, usize, Value)> {
    let operands = |inst: Inst| f[inst].args.iter().enumerate().map(move |(position, &arg)| (inst, position, arg));
    f.walk(f.body()).into_iter().flat_map(operands).filter(|&(_, _, arg)| f.ty(arg).is_ptr())
}

/// Whether this use of a pointer lets it come back as a loaded pointer, or from an integer.
pub fn enters_memory(f: &Function, inst: Inst, position: usize) -> bool {
    match f[inst].op {
        Op::Store | Op::Atomic(_) => position > 0,
        Op::Cast(_) => !f.ty(f[inst].results[0]).is_ptr(),
        _ => false,
    }
}
