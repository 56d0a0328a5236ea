//! Loops that run until data says stop, as one that iterates until convergence does.
//!
//! ```text
//! loop with (it = 0) {                 for round = 0 to MAX_ROUNDS {
//!     if err < tol || it >= max             if err < tol || round >= max { record.it = round; record.flag = 1 }
//!         { break it }              =>      if round < max { work }
//!     work; yield it + 1               }
//! }                                    it = record.it
//! ```
//!
//! The host leaves the loop at the [pause](crate::pauses) after a flag, so the model has instances that never run. The
//! `if` around the work only tells it of fewer.

use polygpu_ir::{Binary, Block, Builder, Compare, Flags, Function, Inst, Op, Type, Value, ValueMap};

use crate::paths::sources;
use crate::pauses::{Marker, Record};
use crate::{Action, MAX_ROUNDS};

/// The loops that the host could run around kernels, outermost first.
pub fn convergence_loops(function: &Function) -> Vec<Inst> {
    let suits = |&looping: &Inst| {
        let inside = function.walk(function[looping].blocks[0]);
        let exits = || inside.iter().filter(|&&inst| function[inst].op == Op::Break(looping));
        let leaves_others = |&inst: &Inst| match function[inst].op {
            Op::Break(target) => target != looping && !inside.contains(&target),
            ref op => *op == Op::Return,
        };
        let goes_round =
            function.terminator(function[looping].blocks[0]).is_some_and(|end| function[end].op == Op::Yield);
        goes_round
            && inside.iter().any(|&inst| matches!(function[inst].op, Op::For { .. }))
            && exits().next().is_some()
            && exits().all(|&exit| function.loop_around(exit) == Some(looping))
            && !inside.iter().any(leaves_others)
    };
    function.walk(function.body()).into_iter().filter(|&inst| function[inst].op == Op::Loop).filter(suits).collect()
}

/// The counters of those `open` loops that run a nest before any test of a counter, and so have no limit in the model.
pub fn unlimited_counters(function: &Function, open: &[Inst]) -> Vec<Value> {
    let has_no_limit = |body: &Block| function.insts(*body).iter().any(|&inst| function[inst].op.is_loop());
    let bodies = open.iter().map(|&looping| function[looping].blocks[0]);
    bodies.filter(has_no_limit).map(|body| function.block_params(body)[0]).collect()
}

/// Turns `looping` into a `for`, and gives a marker for each exit. It leaves `scope`s to be structured.
pub fn open(function: &mut Function, looping: Inst) -> Vec<Marker> {
    let data = function[looping].clone();
    let (body, record) = (data.blocks[0], Record::new(function, "exit", data.results.len(), data.loc));
    let (work, end) = function.take_work(body);

    let (params, round) = (function.block_params(body).to_vec(), function.add_param(body, Type::I32));
    function.names.insert(round, "round".into());
    let builder = &mut Builder { function, block: body, loc: data.loc };
    let (mut carried, mut initial, mut next, mut counters) = (Vec::new(), Vec::new(), Vec::new(), ValueMap::default());
    for ((param, &first), yielded) in params.into_iter().zip(&data.args).zip(builder.function[end].args.clone()) {
        match closed_form(builder, round, first, param, yielded) {
            Some(value) => _ = counters.insert(param, value),
            None => {
                carried.push(param);
                initial.push(first);
                next.push(yielded);
            }
        }
    }
    builder.function.set_params(body, [&[round], &carried[..]].concat());
    builder.function[end].args = next.into();
    work.iter().chain([&end]).for_each(|&inst| builder.function.append(body, inst));

    let counted = Builder::before(function, looping, |builder| {
        let bounds = [0, MAX_ROUNDS].map(|bound| builder.int(Type::I32, bound));
        let types = builder.function.types(builder.function.block_params(body));
        let counted =
            builder.inst(Op::For { compare: Compare::SLt, step: 1 }, &[&bounds, &initial[..]].concat(), &types);
        builder.function[counted].flags = Flags::NO_WRAP;
        builder.function.attach_block(counted, body);
        for (slot, &result) in data.results.iter().enumerate() {
            counters.insert(result, record.load(builder, slot, builder.ty(result)));
            builder.function.copy_name(result, counters[&result]);
        }
        counted
    });
    function.remove(looping);
    function.replace_uses(&counters);
    let mut markers = Vec::new();
    flag_exits(
        &mut Builder { function, block: body, loc: data.loc },
        looping,
        counted,
        &carried,
        &record,
        &mut markers,
    );
    markers
}

/// `first + round * step`, if `next` is `param + step`.
fn closed_form(builder: &mut Builder, round: Value, first: Value, param: Value, next: Value) -> Option<Value> {
    let ty = Some(builder.ty(param)).filter(|ty| matches!(ty, Type::I32 | Type::I64))?;
    let (step, no_wrap) = polygpu_opt::constant_step(builder.function, param, next)?;
    let fits = step.checked_mul(MAX_ROUNDS).is_some_and(|moved| ty.wrap(moved) == moved);
    let flags = |holds| if holds { Flags::NO_WRAP } else { Flags::empty() };
    let round = builder.resize(round, ty, true);
    let moved = builder.binary_int(Binary::Mul, round, step);
    builder.flagged(moved, flags(fits));
    let value = builder.binary(Binary::Add, first, moved);
    Some(builder.flagged(value, flags(fits && no_wrap)))
}

/// Rewrites the exits in the builder's block, which yields the next `carried` values.
fn flag_exits(
    builder: &mut Builder,
    looping: Inst,
    counted: Inst,
    carried: &[Value],
    record: &Record,
    markers: &mut Vec<Marker>,
) {
    let mut pending = builder.function.take_insts(builder.block).into_iter();
    while let Some(inst) = pending.next() {
        let mut exits = builder.function.walk_inst(inst);
        exits.retain(|&inner| builder.function[inner].op == Op::Break(looping));
        if exits.is_empty() {
            builder.function.append(builder.block, inst);
            continue;
        }
        builder.loc = builder.function[inst].loc;
        let tests = counter_tests(builder.function, inst, looping, counted);
        // Within the instruction, nothing may follow an exit that is taken.
        let results = builder.function[inst].results.clone();
        let types = builder.function.types(&results);
        let scope = builder.inst(Op::Scope, &[], &[]);
        builder.function.set_results(scope, &results);
        builder.function.set_results(inst, &[]);
        builder.nested(scope, &[], |builder, _| {
            builder.function.append(builder.block, inst);
            types.iter().map(|&ty| builder.function.add_result(inst, ty)).collect()
        });
        for exit in exits {
            let (block, data) = (builder.function.parent(exit), builder.function[exit].clone());
            builder.function.remove(exit);
            let builder = &mut Builder { function: builder.function, block, loc: data.loc };
            markers.push(record.raise(builder, &data.args, Action::Leave));
            let unused: Vec<Value> = types.iter().map(|&ty| builder.int(ty, 0)).collect();
            builder.break_(scope, &unused);
        }
        let holds = |(test, truth)| if truth { test } else { builder.not(test) };
        let tests: Vec<Value> = tests.into_iter().map(holds).collect();
        let Some(goes_on) = tests.into_iter().reduce(|all, test| builder.binary(Binary::And, all, test)) else {
            continue;
        };
        let choice = builder.inst(Op::If, &[goes_on], &builder.function.types(carried));
        let rest: Block = builder.function.add_block(choice, &[]);
        builder.nested(choice, &[], |_, _| carried.to_vec());
        builder.yield_(&builder.function[choice].results.clone());
        pending.for_each(|later| builder.function.append(rest, later));
        builder.block = rest;
        return flag_exits(builder, looping, counted, carried, record, markers);
    }
}

/// The comparisons of counters with invariants, each with its value, that hold whenever the loop gets past `inst`.
fn counter_tests(function: &Function, inst: Inst, looping: Inst, counted: Inst) -> Vec<(Value, bool)> {
    let leaves =
        |&branch: &Block| function.terminator(branch).is_some_and(|end| function[end].op == Op::Break(looping));
    let Some(leaving) = function[inst].blocks.iter().position(leaves).filter(|_| function[inst].op == Op::If) else {
        return Vec::new();
    };
    let (round, invariants) =
        (function.block_params(function[counted].blocks[0])[0], crate::invariant_load::representatives(function));
    let is_linear = |operand: Value| {
        invariants.contains_key(&operand)
            || sources(function, [operand]).into_iter().all(|value| {
                match function.def_inst(value).map(|def| &function[def]) {
                    _ if value == round || invariants.contains_key(&value) => true,
                    Some(def) if def.op == Op::Binary(Binary::Mul) => function.constant(def.args[1]).is_some(),
                    def => def.is_some_and(|def| {
                        matches!(def.op, Op::Binary(Binary::Add | Binary::Sub) | Op::Cast(polygpu_ir::Cast::SExt))
                    }),
                }
            })
    };
    let is_bound = |&(test, _): &(Value, bool)| {
        let Some(def) = function.def_inst(test).map(|def| &function[def]) else { return false };
        matches!(def.op, Op::Compare(compare) if ![Compare::Eq, Compare::Ne].contains(&compare))
            && function.ty(def.args[0]).is_int()
            && !invariants.contains_key(&test)
            && def.args.iter().all(|&operand| is_linear(operand))
    };
    polygpu_opt::implied(function, function[inst].args[0], leaving == 1).into_iter().filter(is_bound).collect()
}
