//! Replaces `math` operations by code.

use polygpu_ir::{Block, Flags, Function, InstData, Math, Module, Op, Value, ValueMap};

use crate::dsl::{Callees, Code, Routine};
use crate::errno;
use crate::functions::{SLOW_PATH, TWO_OVER_PI, evaluate, two_over_pi};

/// The most operations, constants aside, of a function that is worth inlining.
const INLINE_LIMIT: usize = 100;

/// Replaces every `math` operation by a few plain ones, or by a call to an internal function added to the module.
///
/// Where an operation flagged `ERRNO` would set `errno`, 1 is stored to the status word. That is the first parameter
/// of the function that holds the operation, so callees must have been inlined into their kernels. A `trap` with that
/// flag always does so.
pub fn lower_math(module: &mut Module) {
    let mut needed = Callees::new();
    module.functions = std::mem::take(&mut module.functions)
        .into_iter()
        .map(|function| {
            let (function, callees) = lower_function(function);
            needed.extend(callees);
            function
        })
        .collect();

    let table = Op::Address(TWO_OVER_PI.into());
    while let Some((routine, ty)) = needed.pop() {
        if module.function(&routine.symbol(ty)).is_some() {
            continue;
        }
        let (function, callees) = routine.define(ty);
        needed.extend(callees);
        let has_table = module.data.iter().any(|data| &*data.name == TWO_OVER_PI);
        if !has_table && instructions(&function).any(|inst| inst.op == table) {
            module.data.push(two_over_pi());
        }
        module.functions.push(function);
    }
}

/// Whether a kernel that has been through [`lower_math`] can write its status word.
pub fn sets_status(kernel: &Function) -> bool {
    instructions(kernel).any(|inst| inst.op == Op::Store && inst.args.first() == kernel.params().first())
}

/// Whether `function` is one that [`lower_math`] added, and is neither large nor a rare slow path.
pub fn worth_inlining(function: &Function) -> bool {
    function.name.starts_with(Routine::PREFIX)
        && !function.name.contains(SLOW_PATH)
        && instructions(function).filter(|inst| !matches!(inst.op, Op::Const(_))).count() <= INLINE_LIMIT
}

fn instructions(function: &Function) -> impl Iterator<Item = &InstData> {
    function.walk(function.body()).into_iter().map(|inst| &function[inst])
}

fn lower_function(function: Function) -> (Function, Callees) {
    let body = function.body();
    let code = Code::new(function);
    let mut replacements = ValueMap::default();
    lower_block(&code, body, &mut replacements);
    let (mut function, callees) = code.finish();
    function.replace_uses(&replacements);
    (function, callees)
}

fn lower_block(code: &Code, block: Block, replacements: &mut ValueMap) {
    for inst in code.build(|builder| builder.function.take_insts(block)) {
        let data = code.build(|builder| builder.function[inst].clone());
        if let Op::Math(function) = data.op {
            code.move_to(block, data.loc);
            replacements.insert(data.results[0], lower_operation(code, function, &data));
        } else if data.op == Op::Trap && data.flags.contains(Flags::ERRNO) {
            code.move_to(block, data.loc);
            code.build(|builder| builder.set_status());
        } else {
            code.build(|builder| builder.function.append(block, inst));
            data.blocks.iter().for_each(|&inner| lower_block(code, inner, replacements));
        }
    }
}

fn lower_operation(code: &Code, function: Math, data: &InstData) -> Value {
    let args = code.floats(&data.args);
    let result = evaluate(function, &args);
    if data.flags.contains(Flags::ERRNO)
        && let Some(sets_errno) = errno::condition(function, &args, result)
    {
        code.build(|builder| builder.if_then(sets_errno.value, |builder| builder.set_status()));
    }
    result.value
}
