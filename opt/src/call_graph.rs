//! The references between the functions of a module.

use polygpu_ir::{Function, Module, Name, Op};
use rustc_hash::FxHashMap;

/// Which functions of a module name which, by their positions in it.
pub struct CallGraph {
    pub indices: FxHashMap<Name, usize>,
    callees: Vec<Vec<usize>>,
}

impl CallGraph {
    pub fn new(module: &Module) -> CallGraph {
        let indices: FxHashMap<_, _> = module.functions.iter().map(|f| f.name.clone()).zip(0..).collect();
        let callees_of = |f| symbols(f).filter_map(|name| indices.get(name).copied()).collect();
        CallGraph { callees: module.functions.iter().map(callees_of).collect(), indices }
    }

    /// The roots and all that they reach, each after its callees unless they call it back.
    pub fn reached_from(&self, roots: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut seen = vec![false; self.callees.len()];
        let mut order = Vec::new();
        let mut pending: Vec<(usize, bool)> = roots.into_iter().map(|root| (root, false)).collect();
        pending.reverse();
        while let Some((index, has_callees_done)) = pending.pop() {
            if has_callees_done {
                order.push(index);
            } else if !std::mem::replace(&mut seen[index], true) {
                pending.push((index, true));
                pending.extend(self.callees[index].iter().rev().map(|&callee| (callee, false)));
            }
        }
        order
    }

    pub fn is_recursive(&self, index: usize) -> bool {
        self.reached_from(self.callees[index].iter().copied()).contains(&index)
    }
}

/// The names that a function calls or takes the address of.
pub(crate) fn symbols(f: &Function) -> impl Iterator<Item = &Name> {
    f.walk(f.body()).into_iter().filter_map(|inst| match &f[inst].op {
        Op::Call(name) | Op::Address(name) => Some(name),
        _ => None,
    })
}
