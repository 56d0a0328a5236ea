//! Turns a pointer that an uncounted loop moves along an array into a subscript of that array.

use polygpu_ir::{Binary, Cast, Def, Function, Inst, Op, Remarks, Type, Value, ValueMap};

use crate::shape::{result_ends, yield_of};

/// In `while (*p >= 0) sum += x[*p++]`, the loop then carries `k`, and `p` is `start + k`.
pub fn count_pointer_steps(f: &mut Function, _: &mut Remarks) -> bool {
    let mut changed = false;
    let mut loops = f.walk(f.body());
    loops.retain(|&inst| f[inst].op == Op::Loop);
    for looping in loops {
        for position in 0..f[looping].args.len() {
            changed |= count(f, looping, position).is_some();
        }
    }
    changed
}

fn count(f: &mut Function, looping: Inst, position: usize) -> Option<()> {
    let (body, start) = (f[looping].blocks[0], f[looping].args[position]);
    let end = yield_of(f, body).filter(|_| f.ty(start).is_ptr())?;
    let (pointer, next, mut stride) = (f.block_params(body)[position], f[end].args[position], None);
    steps_from(f, next, &mut stride, &mut vec![pointer]).then_some(())?;
    let stride = stride?;

    let mut params = f.block_params(body).to_vec();
    params[position] = f.add_param(body, Type::I64);
    let mut steps = ValueMap::from_iter([(pointer, params[position])]);
    f[end].args[position] = steps_to(f, next, &mut steps);
    f[looping].args[position] = before(f, looping, Op::Const(0), &[]);
    let stride = before(f, looping, Op::Const(stride), &[]);
    let address = f.create(Op::Index, &[start, params[position], stride], &[], f[looping].loc);
    f.set_params(body, params);
    f.set_results(address, &[pointer]);
    f.insert(body, 0, address);
    Some(())
}

/// Whether `value` is a `known` pointer plus a multiple of one constant stride, on every path.
fn steps_from(f: &Function, value: Value, stride: &mut Option<i64>, known: &mut Vec<Value>) -> bool {
    if known.contains(&value) {
        return true;
    }
    known.push(value);
    let Def::Result(inst, position) = f.def(value) else { return false };
    let (data, mut sources) = (&f[inst], Vec::new());
    match data.op {
        Op::Index if f.constant(data.args[2]).is_some_and(|own| *stride.get_or_insert(own) == own) => {
            sources.push(data.args[0])
        }
        Op::Select => sources.extend(&data.args[1..]),
        Op::If | Op::Scope => sources.extend(result_ends(f, inst).into_iter().map(|end| f[end].args[position])),
        _ => return false,
    }
    sources.into_iter().all(|source| steps_from(f, source, stride, known))
}

/// Computes that multiple beside `value`.
fn steps_to(f: &mut Function, value: Value, steps: &mut ValueMap) -> Value {
    if let Some(&known) = steps.get(&value) {
        return known;
    }
    let Def::Result(inst, position) = f.def(value) else { unreachable!("the only parameter is the pointer") };
    let args = f[inst].args.clone();
    let own = match f[inst].op {
        Op::Index => {
            let (earlier, is_narrow) = (steps_to(f, args[0], steps), f.ty(args[1]) != Type::I64);
            let more = if is_narrow { before(f, inst, Op::Cast(Cast::SExt), &args[1..2]) } else { args[1] };
            before(f, inst, Op::Binary(Binary::Add), &[earlier, more])
        }
        Op::Select => {
            let choice = [args[0], steps_to(f, args[1], steps), steps_to(f, args[2], steps)];
            before(f, inst, Op::Select, &choice)
        }
        _ => {
            let ends = result_ends(f, inst);
            let given: Vec<Value> = ends.iter().map(|&end| steps_to(f, f[end].args[position], steps)).collect();
            ends.into_iter().zip(given).for_each(|(end, own)| f[end].args.push(own));
            f.add_result(inst, Type::I64)
        }
    };
    steps.insert(value, own);
    own
}

/// A new `i64`.
fn before(f: &mut Function, place: Inst, op: Op, args: &[Value]) -> Value {
    let inst = f.create(op, args, &[Type::I64], f[place].loc);
    f.insert_before(place, inst);
    f[inst].results[0]
}
