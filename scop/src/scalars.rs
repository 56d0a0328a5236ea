//! Puts the scalars that pass from one statement to another in memory, where dependence analysis sees them.

use polygpu_ir::{Block, Builder, Cast, Compare, Function, Inst, Op, Space, Type, Value};

use crate::paths::sources;
use crate::structure::Structure;

/// Slots, with the value that each is known to hold.
type Contents = Vec<(Value, Value)>;

/// Gives a slot to each value that a modelled `for` carries or a modelled `if` yields, and stores the function's
/// results at `outputs`.
pub fn demote(function: &mut Function, structure: &Structure, outputs: Value) {
    let mut builder = Builder::new(function);
    let body = builder.block;
    let (end, mut contents) = demote_block(&mut builder, structure, body, &[]);
    for (position, value) in std::mem::take(&mut builder.function[end].args).into_iter().enumerate() {
        let output = Op::Field(8 * position as i64);
        match take_holder(&mut contents, value).and_then(|slot| builder.function.def_inst(slot)) {
            Some(slot) => {
                builder.function[slot].op = output;
                builder.function[slot].args.push(outputs);
            }
            None => {
                let slot = builder.value(output, &[outputs], Type::PTR);
                builder.function.copy_name(value, slot);
                store(&mut builder, slot, value);
            }
        }
    }
    builder.function.append(body, end);
    function.result_types.clear();
}

/// Passes the results of `inst` through slots of their own.
pub fn spill(function: &mut Function, inst: Inst) {
    let (block, loc) = (function.parent(inst), function[inst].loc);
    let mut builder = Builder { function, block, loc };
    for current in builder.function.take_insts(block) {
        builder.function.append(block, current);
        if current == inst {
            let results = builder.function[inst].results.clone();
            builder.function.set_results(inst, &[]);
            for result in results {
                let (slot, ty) = (new_slot(&mut builder, result), builder.ty(result));
                let computed = builder.function.add_result(inst, ty);
                store(&mut builder, slot, computed);
                load(&mut builder, slot, result);
            }
        }
    }
}

/// Refills `block`, whose parameters after the first come from the `carried` slots, up to its terminator.
fn demote_block(
    builder: &mut Builder,
    structure: &Structure,
    block: Block,
    carried: &[(Value, Value)],
) -> (Inst, Contents) {
    builder.block = block;
    let (insts, end) = builder.function.take_work(block);
    let mut contents = carried.to_vec();
    if let Some(owner) = builder.function.owner(block).filter(|&owner| builder.function[owner].op != Op::If) {
        builder.loc = builder.function[owner].loc;
        builder.function.set_params(block, builder.function.block_params(block)[..1].to_vec());
        carried.iter().for_each(|&(slot, value)| load(builder, slot, value));
    }
    for inst in insts {
        if structure.control.contains(&inst) {
            demote_control(builder, structure, inst, &mut contents);
        } else {
            builder.function.append(block, inst);
        }
    }
    (end, contents)
}

fn demote_control(builder: &mut Builder, structure: &Structure, inst: Inst, contents: &mut Contents) {
    let (outer, data) = (builder.block, builder.function[inst].clone());
    let is_loop = data.op != Op::If;
    let (counter, results) = data.results.split_at(is_loop.into());
    builder.loc = data.loc;

    // Every value that is read from a slot is loaded at once, so a slot that holds an initial value is free to carry
    // its successors. That turns a variable of the source back into one slot.
    let mut slots = Vec::new();
    for (position, &result) in results.iter().enumerate() {
        let yielded =
            |&block: &Block| builder.function.terminator(block).map(|end| builder.function[end].args[position]);
        let initial: Vec<Value> =
            if is_loop { vec![data.args[2 + position]] } else { data.blocks.iter().filter_map(yielded).collect() };
        let reused = initial.iter().find_map(|&value| Some((take_holder(contents, value)?, value)));
        slots.push(match reused {
            Some((slot, value)) => (slot, Some(value)),
            None if is_loop
                && let carried = builder.function.block_params(data.blocks[0])[1 + position]
                && let Some(slot) = take_variable(builder.function, contents, initial[0], carried) =>
            {
                (slot, None)
            }
            None => (new_slot(builder, result), None),
        });
        if is_loop && reused.is_none() {
            builder.function.copy_name(builder.function.block_params(data.blocks[0])[1 + position], slots[position].0);
            store(builder, slots[position].0, initial[0]);
        }
    }
    builder.function[inst].args.truncate(2);
    builder.function.set_results(inst, counter);
    builder.function.append(outer, inst);

    for &block in &data.blocks {
        let on_entry: Contents = if is_loop {
            slots
                .iter()
                .zip(&builder.function.block_params(block)[1..])
                .map(|(&(slot, _), &param)| (slot, param))
                .collect()
        } else {
            slots.iter().filter_map(|&(slot, held)| Some((slot, held?))).collect()
        };
        let (end, at_end) = demote_block(builder, structure, block, &on_entry);
        for (&(slot, _), value) in slots.iter().zip(std::mem::take(&mut builder.function[end].args)) {
            if !at_end.contains(&(slot, value)) {
                builder.loc = builder.function.def_inst(value).map_or(data.loc, |def| builder.function[def].loc);
                store(builder, slot, value);
            }
        }
        builder.function.append(block, end);
    }

    (builder.block, builder.loc) = (outer, data.loc);
    for (&(slot, _), &result) in slots.iter().zip(results) {
        load(builder, slot, result);
        contents.push((slot, result));
    }
}

fn take_holder(contents: &mut Contents, value: Value) -> Option<Value> {
    Some(contents.remove(contents.iter().position(|&(_, held)| held == value)?).0)
}

/// The slot of the variable that a loop carries, if the code before the loop has only updated it. A sum over an
/// imperfect nest then stays in one place.
fn take_variable(function: &Function, contents: &mut Contents, initial: Value, carried: Value) -> Option<Value> {
    let name = function.names.get(&carried)?;
    let is_earlier_value = |&(slot, held): &(Value, Value)| {
        function.names.get(&slot) == Some(name)
            && function.ty(held) == function.ty(initial)
            && function.owner(function.def_block(held)).is_some()
            && sources(function, [initial]).contains(&held)
    };
    Some(contents.remove(contents.iter().position(is_earlier_value)?).0)
}

fn stored_type(ty: Type) -> Type {
    if ty == Type::Bool { Type::I8 } else { ty }
}

fn new_slot(builder: &mut Builder, value: Value) -> Value {
    let bytes = stored_type(builder.ty(value)).bytes();
    let slot = builder.alloca(Space::Generic, bytes, bytes);
    builder.function.copy_name(value, slot);
    slot
}

fn store(builder: &mut Builder, slot: Value, value: Value) {
    let value = if builder.ty(value) == Type::Bool { builder.cast(Cast::ZExt, value, Type::I8) } else { value };
    builder.store(slot, value);
}

/// Defines the existing `value` anew, as what `slot` holds.
fn load(builder: &mut Builder, slot: Value, value: Value) {
    let ty = builder.ty(value);
    let mut loaded = builder.load(stored_type(ty), slot);
    if ty == Type::Bool {
        loaded = builder.compare_int(Compare::Ne, loaded, 0);
    }
    let inst = builder.function.def_inst(loaded).expect("it has just been built");
    builder.function.set_results(inst, &[value]);
}
