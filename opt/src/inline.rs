//! Replaces calls by the bodies of their callees.

use polygpu_ir::{Data, Flags, Function, Inst, Linkage, MAX_NESTING, Module, Op, Remarks, Value};
use rustc_hash::FxHashMap;

use crate::alias::underlying_object;
use crate::call_graph::CallGraph;
use crate::rewriter::Rewriter;
use crate::shape::{definition, nesting, size};

/// The [`size`] of the largest callee that is inlined.
const CALLEE_LIMIT: usize = 2_000;
/// The [`size`] beyond which no caller grows.
const CALLER_LIMIT: usize = 20_000;

/// Simplifies every function, callees first, and inlines the calls to those that `wanted` then accepts. A caller is
/// simplified again afterwards. Recursive functions are never inlined.
pub fn inline(
    module: &mut Module,
    wanted: &dyn Fn(&Function) -> bool,
    simplify: &mut dyn FnMut(&mut Function, &mut Remarks),
    remarks: &mut Remarks,
) -> bool {
    let graph = CallGraph::new(module);
    let mut changed = false;
    // For each function that is finished and wanted, its size.
    let mut sizes: FxHashMap<usize, usize> = FxHashMap::default();
    for index in graph.reached_from(0..module.functions.len()) {
        if module.functions[index].linkage == Linkage::Import {
            continue;
        }
        let placeholder = Function::new("", Linkage::Import, &[], &[]);
        let mut caller = std::mem::replace(&mut module.functions[index], placeholder);
        simplify(&mut caller, remarks);
        let mut caller_size = size(&caller);
        let depth_of = |callee: usize| 1 + nesting(&module.functions[callee], module.functions[callee].body());
        let inlined = Rewriter::run_inside_out(&mut caller, |r, call| {
            let Op::Call(name) = r.f[call].op.clone() else { return r.keep(call) };
            let Some(&callee) = graph.indices.get(&name) else { return r.keep(call) };
            let obstacle = match sizes.get(&callee) {
                _ if graph.is_recursive(callee) => "it is recursive",
                None => return r.keep(call),
                Some(&size) if size > CALLEE_LIMIT => "it is too large",
                Some(&size) if caller_size + size > CALLER_LIMIT => "its caller would grow too large",
                _ if r.f.ancestors(r.block).count() + depth_of(callee) >= MAX_NESTING => "it would nest too deeply",
                Some(&size) => {
                    caller_size += size;
                    remarks.done("inline", r.loc, format!("inlined `{name}`"));
                    return expand(r, call, &module.functions[callee], &module.data);
                }
            };
            remarks.missed("inline", r.loc, format!("`{name}` is not inlined: {obstacle}"));
            r.keep(call);
        });
        if inlined {
            simplify(&mut caller, remarks);
        }
        changed |= inlined;
        sizes.extend(wanted(&caller).then(|| (index, size(&caller))));
        module.functions[index] = caller;
    }
    changed
}

/// Emits the callee's body in a `scope`, which its returns leave.
fn expand(r: &mut Rewriter, call: Inst, callee: &Function, data: &[Data]) {
    let args = r.f[call].args.clone();
    let scope = r.builder().inline(callee, &args);
    for inst in r.f.walk_inst(scope) {
        // What does not change while the callee runs may well change while its caller does.
        if r.f[inst].flags.contains(Flags::INVARIANT) && !is_constant_data(r.f, r.f[inst].args[0], data) {
            r.f[inst].flags.remove(Flags::INVARIANT);
        }
    }
    let results = r.f[scope].results.clone();
    r.replace_results(call, &results);
}

fn is_constant_data(f: &Function, pointer: Value, data: &[Data]) -> bool {
    let object = definition(f, underlying_object(f, pointer));
    matches!(object, Some((Op::Address(name), _)) if data.iter().any(|data| data.name == *name))
}
