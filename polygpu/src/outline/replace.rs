//! Puts the call to a region in front of the range that it came from.

use std::mem::offset_of;

use polygpu_abi::{RUNTIME_SYMBOL, Runtime};
use polygpu_ir::{
    Binary, Builder, Cast, Compare, Data, Function, Linkage, Module, Name, Op, Space, Type, Value, ValueMap, mapped,
};

use super::candidate::Range;
use crate::link::Names;
use crate::pipeline::Region;

/// The bytes that each output takes in the array that a region fills.
const SLOT_BYTES: u32 = 8;

/// What a region has become in the module.
struct Symbols {
    host: Name,
    image: Name,
    size_test: Option<Name>,
    is_verified: bool,
}

/// Replaces the range by `if is_large_enough && host(...) { load the outputs } else { the range }`.
pub fn replace(
    module: &mut Module,
    function: usize,
    range: &Range,
    region: &Region,
    encoded: &[u8],
    names: &mut Names,
) {
    let prefix = format!("{}_{}", module.functions[function].name, region.image.line);
    let image = names.fresh(&format!("{prefix}_image"));
    module.data.push(Data { name: image.clone(), bytes: encoded.to_vec() });
    let mut add = |function: &Function, suffix: &str| {
        let mut copy = function.clone();
        (copy.name, copy.linkage) = (names.fresh(&format!("{prefix}_{suffix}")), Linkage::Internal);
        let name = copy.name.clone();
        module.functions.push(copy);
        name
    };
    let is_verified = !region.image.verified_stores.is_empty();
    let size_test = region.size_test.as_ref().filter(|_| !is_verified).map(|size_test| add(size_test, "work"));
    let symbols = Symbols { host: add(&region.host, "region"), image, size_test, is_verified };

    let function = &mut module.functions[function];
    let (block, start) = (function.parent(range.insts[0]), function.position(range.insts[0]));
    let (loc, output_types) = (function[range.insts[0]].loc, function.types(&range.outputs));
    let insts = function.take_insts(block);
    insts[..start].iter().for_each(|&inst| function.append(block, inst));

    let mut builder = Builder { function, block, loc };
    let slots = builder.alloca(Space::Generic, SLOT_BYTES * range.outputs.len().max(1) as u32, SLOT_BYTES);
    let outcome = call_region(&mut builder, &symbols, slots, &range.inputs);
    let ran_on_device = builder.compare_int(Compare::Eq, outcome, 1);
    let load_outputs = |builder: &mut Builder| {
        output_types.iter().enumerate().map(|(slot, &ty)| load_output(builder, slots, slot, ty)).collect()
    };
    let run_original = |builder: &mut Builder| {
        range.insts.iter().for_each(|&inst| builder.function.append(builder.block, inst));
        if is_verified {
            compare_results(builder, outcome, slots, &range.outputs);
        }
        range.outputs.clone()
    };
    let results = builder.if_else(ran_on_device, load_outputs, run_original);

    // Only what follows in this block can see the outputs.
    let outputs: ValueMap = range.outputs.iter().copied().zip(results).collect();
    for &inst in &insts[start + range.insts.len()..] {
        function.append(block, inst);
        if outputs.is_empty() {
            continue;
        }
        for inner in function.walk_inst(inst) {
            function[inner].args.iter_mut().for_each(|value| *value = mapped(&outputs, *value));
        }
    }
}

/// Gives the code's result, or 0 if there is too little work.
fn call_region(builder: &mut Builder, symbols: &Symbols, slots: Value, inputs: &[Value]) -> Value {
    let runtime = builder.value(Op::Address(RUNTIME_SYMBOL.into()), &[], Type::PTR);
    let min_work = builder.load(Type::F64, runtime);
    let work = match &symbols.size_test {
        Some(size_test) => {
            let results = builder.call(size_test.clone(), inputs, &[Type::I64, Type::F64]);
            let size = builder.cast(Cast::UToF, results[0], Type::F64);
            builder.binary(Binary::FMul, size, results[1])
        }
        None => builder.float(Type::F64, if symbols.is_verified { f64::INFINITY } else { f64::MAX }),
    };
    let is_large_enough = builder.compare(Compare::FGe, work, min_work);
    let call = |builder: &mut Builder| {
        let entry = builder.field(runtime, offset_of!(Runtime, shared) as i64);
        let shared = builder.load(Type::PTR, entry);
        let shared = builder.inst(Op::CallIndirect, &[shared], &[Type::PTR]);
        let runtime = builder.function[shared].results[0];
        let image = builder.value(Op::Address(symbols.image.clone()), &[], Type::PTR);
        builder.call(symbols.host.clone(), &[&[runtime, image, slots], inputs].concat(), &[Type::I64])
    };
    builder.if_else(is_large_enough, call, |builder| vec![builder.int(Type::I64, 0)])[0]
}

/// Has the runtime compare what the original code has just made with the device's results, if it holds any.
fn compare_results(builder: &mut Builder, comparison: Value, slots: Value, outputs: &[Value]) {
    let is_held = builder.compare_int(Compare::Ne, comparison, 0);
    builder.if_then(is_held, |builder| {
        for (slot, &output) in outputs.iter().enumerate() {
            let address = builder.field(slots, slot as i64 * i64::from(SLOT_BYTES));
            let stored =
                if builder.ty(output) == Type::Bool { builder.cast(Cast::ZExt, output, Type::I8) } else { output };
            builder.store(address, stored);
        }
        let comparison = builder.cast(Cast::Bits, comparison, Type::PTR);
        let finish = builder.load(Type::PTR, comparison);
        builder.inst(Op::CallIndirect, &[finish, comparison], &[]);
    });
}

fn load_output(builder: &mut Builder, slots: Value, slot: usize, ty: Type) -> Value {
    let address = builder.field(slots, slot as i64 * i64::from(SLOT_BYTES));
    if ty != Type::Bool {
        return builder.load(ty, address);
    }
    let byte = builder.load(Type::I8, address);
    builder.compare_int(Compare::Ne, byte, 0)
}
