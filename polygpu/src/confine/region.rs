//! Leaves a region only such accesses as the runtime can check.
//!
//! Kernels compute their addresses from the model, so they stay inside the boxes that `begin` is told. What remains
//! are the loads of the host code, and locals.

use polygpu_ir::{Diagnostic, Function, Inst, Op, Value};
use polygpu_opt::alias::underlying_object;
use polygpu_poly::Expr;
use polygpu_scop::{Scop, Storage};

use crate::pipeline::{Refusal, Region};

/// The runtime's table, the image and the results.
const OWN_PARAMETERS: usize = 3;

pub fn restrict_model(candidate: &Function, scop: &mut Scop) -> Result<(), Refusal> {
    if candidate.result_types.iter().any(|ty| ty.is_ptr()) {
        return Err(Diagnostic::new(candidate.loc, "a safe call cannot check a pointer that leaves the loop").into());
    }
    // Such loads go through the runtime.
    scop.invariant_loads.iter_mut().for_each(|load| load.speculative = true);
    let function = &scop.function;
    let refuse = |inst: Inst| {
        Err(Diagnostic::new(function[inst].loc, "a safe call cannot check this access to a local on the device").into())
    };
    for statement in &scop.statements {
        for inst in statement.insts.iter().flat_map(|&inst| function.walk_inst(inst)) {
            let is_modelled = statement.accesses.iter().any(|access| access.inst == inst);
            if is_access(function, inst) && !is_modelled && !has_fixed_place_in_local(function, inst) {
                return refuse(inst);
            }
        }
        for access in &statement.accesses {
            let array = &scop.arrays[access.array];
            let Storage::Local { depth, bytes, .. } = array.storage else { continue };
            let terms =
                (depth..array.rank()).map(|dimension| Expr::counter(dimension) * array.strides[dimension].clone());
            let offset = terms.fold(Expr::Int(0), |sum, term| sum + term);
            let last = Expr::Int(i64::from(bytes) - i64::from(array.unit));
            let is_outside = offset.clone().below(Expr::Int(0)).or(last.below(offset));
            if access.relation.range().such_that(&is_outside).is_empty() != Ok(true) {
                return refuse(access.inst);
            }
        }
    }
    Ok(())
}

pub fn restrict_region(mut region: Region) -> Result<Region, Refusal> {
    // It might divide by zero, and the runtime makes the same test.
    region.size_test = None;
    let host = &region.host;
    let is_own = |pointer: Value| {
        let object = underlying_object(host, pointer);
        host.params()[..OWN_PARAMETERS].contains(&object) || local_bytes(host, object).is_some()
    };
    match host.walk(host.body()).into_iter().find(|&inst| is_access(host, inst) && !is_own(host[inst].args[0])) {
        Some(_) => {
            Err(Diagnostic::new(host.loc, "a safe call cannot check what the host reads between its kernels").into())
        }
        None => Ok(region),
    }
}

fn is_access(function: &Function, inst: Inst) -> bool {
    matches!(function[inst].op, Op::Load | Op::Store)
}

fn local_bytes(function: &Function, pointer: Value) -> Option<u32> {
    match function[function.def_inst(pointer)?].op {
        Op::Alloca { bytes, .. } => Some(bytes),
        _ => None,
    }
}

fn has_fixed_place_in_local(function: &Function, access: Inst) -> bool {
    let (mut pointer, mut offset) = (function[access].args[0], 0i128);
    while let Some(data) = function.def_inst(pointer).map(|inst| &function[inst])
        && let Op::Field(bytes) = data.op
    {
        (pointer, offset) = (data.args[0], offset + i128::from(bytes));
    }
    let end = offset + i128::from(super::accessed_type(function, access).bytes());
    local_bytes(function, pointer).is_some_and(|bytes| offset >= 0 && end <= bytes.into())
}
