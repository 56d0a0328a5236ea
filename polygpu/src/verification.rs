//! What the runtime must know of a region to compare its results with the original code's.

use polygpu_abi::verify::Store;
use polygpu_ir::{Flags, Math, Op};
use polygpu_poly::Expr;
use polygpu_schedule::{Dependences, Plan};
use polygpu_scop::{Scop, Statement};

/// The stores of `scop` to the host's memory. The image has an array for each footprint of `plan`.
pub fn stores(scop: &Scop, dependences: &Dependences, plan: &Plan) -> Vec<Store> {
    let statements = || scop.statements.iter().enumerate();
    let rounding: Vec<usize> = statements().filter(|(_, it)| may_round_otherwise(scop, it)).map(|it| it.0).collect();
    let tainted = dependences.reached_from(&rounding, false);
    let mut stores = Vec::new();
    for (index, statement) in statements() {
        for access in statement.accesses.iter().filter(|it| it.is_write && scop.arrays[it.array].is_on_host()) {
            let array = plan.footprints[access.array]
                .as_ref()
                .map(|_| plan.footprints[..access.array].iter().flatten().count());
            stores.extend(array.map(|array| Store {
                array: array as u32,
                line: scop.function[access.inst].loc.line,
                member: match access.subscripts.last() {
                    Some(&Expr::Int(member)) => member.try_into().ok(),
                    _ => None,
                },
                bytes: access.ty.bytes(),
                is_float: access.ty.is_float(),
                is_inexact: rounding.contains(&index) || tainted.contains(&index),
                is_variable: scop.is_variable(access.array),
            }));
        }
    }
    stores
}

/// Whether the device need not give the bits that the host does.
fn may_round_otherwise(scop: &Scop, statement: &Statement) -> bool {
    let function = &scop.function;
    let is_loose = |inst| match &function[inst] {
        data if data.flags.intersects(Flags::MAY_FUSE | Flags::MAY_REORDER) => true,
        data if let Op::Math(math) = data.op => {
            use Math::*;
            !matches!(math, Sqrt | Copysign | Fmin | Fmax | Fdim | Round | Fmod)
        }
        _ => false,
    };
    // What is invariant is computed once, but by our code and not by the host compiler's.
    let mut pending: Vec<_> = statement.insts.iter().flat_map(|&inst| function.walk_inst(inst)).collect();
    let mut seen: std::collections::HashSet<_> = pending.iter().copied().collect();
    while let Some(inst) = pending.pop() {
        if is_loose(inst) {
            return true;
        }
        let invariants = function[inst].args.iter().filter(|arg| scop.invariants.contains(arg));
        pending.extend(invariants.filter_map(|&arg| function.def_inst(arg)).filter(|&def| seen.insert(def)));
    }
    false
}
