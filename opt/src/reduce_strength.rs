//! Strength reduction: an address that a loop moves by a variable stride is carried, and not multiplied out each time.
//!
//! ptxas does this itself only for constant strides.

use polygpu_ir::{Flags, Function, Inst, Op, Remarks, Type, Value, ValueMap, mapped};

use crate::rewriter::Rewriter;

/// Each takes two registers all through the loop.
const MAX_POINTERS: usize = 8;

/// Rewrites the addresses of the loads and stores in innermost loops.
pub fn reduce_strength(f: &mut Function, remarks: &mut Remarks) -> bool {
    Rewriter::run_inside_out(f, |r, inst| {
        if let Op::For { step, .. } = r.f[inst].op
            && r.f[inst].flags.contains(Flags::NO_WRAP)
            && !r.f.holds_loop(r.f[inst].blocks[0])
        {
            r.resolve_inside(inst);
            let chains = moving_addresses(r.f, inst);
            if (1..=MAX_POINTERS).contains(&chains.len()) {
                chains.iter().for_each(|(chain, stride)| carry(r, inst, step, chain, *stride));
                remarks.done("reduce-strength", r.f[inst].loc, "addresses advance by addition");
            }
        }
        r.keep(inst);
    })
}

/// For each address that moves with the counter alone: the instructions that compute it, last first, and its stride.
fn moving_addresses(f: &Function, looping: Inst) -> Vec<(Vec<Inst>, Value)> {
    let (body, mut found) = (f[looping].blocks[0], Vec::new());
    let is_fixed = |value: &Value| !f.is_defined_inside(*value, looping);
    for &access in f.insts(body).iter().filter(|&&inst| matches!(f[inst].op, Op::Load | Op::Store)) {
        let (mut pointer, mut chain, mut strides) = (f[access].args[0], Vec::new(), Vec::new());
        while let Some(inst) = f.def_inst(pointer).filter(|_| !is_fixed(&pointer)) {
            match (&f[inst].op, &f[inst].args[1.min(f[inst].args.len())..]) {
                // Neighbours share one pointer.
                (Op::Field(_), _) if chain.is_empty() => {}
                (Op::Field(_) | Op::Index, rest) if rest.iter().all(is_fixed) => chain.push(inst),
                (Op::Index, &[index, stride]) if index == f.block_params(body)[0] && is_fixed(&stride) => {
                    chain.push(inst);
                    strides.push(stride);
                }
                _ => break,
            }
            pointer = f[inst].args[0];
        }
        if let [stride] = strides[..]
            && is_fixed(&pointer)
            && f.constant(stride).is_none()
            && !found.contains(&(chain.clone(), stride))
        {
            found.push((chain, stride));
        }
    }
    found
}

fn carry(r: &mut Rewriter, looping: Inst, step: i64, chain: &[Inst], stride: Value) {
    let (body, address) = (r.f[looping].blocks[0], r.f[chain[0]].results[0]);
    let mut values = ValueMap::from_iter([(r.f.block_params(body)[0], r.f[looping].args[0])]);
    for &inst in chain.iter().rev() {
        let (data, ty) = (r.f[inst].clone(), r.f.ty(address));
        let args: Vec<Value> = data.args.iter().map(|&arg| mapped(&values, arg)).collect();
        values.insert(data.results[0], r.builder().value(data.op, &args, ty));
    }
    let (ty, step) = (r.f.ty(address), r.constant(Type::I64, step));
    let (pointer, end) = (r.f.add_param(body, ty), r.f.end(body));
    let advance = r.f.create(Op::Index, &[pointer, step, stride], &[ty], r.loc);
    let next = r.f[advance].results[0];
    r.f.insert_before(end, advance);
    r.f[end].args.push(next);
    r.f[looping].args.push(values[&address]);
    r.f.add_result(looping, ty);
    r.replace(address, pointer);
}
