//! `omp_last` becomes a question about the counters, whose answer does not depend on the schedule.

use polygpu_ir::{Binary, Builder, Compare, Diagnostic, Flags, Function, Omp, Op, Type, Value, ValueMap};
use polygpu_opt::Rewriter;
use rustc_hash::FxHashMap;

use super::nest::{Level, Range, levels};

pub(super) fn lower(f: &mut Function) -> Result<(), Diagnostic> {
    let mut nests = FxHashMap::default();
    for inst in f.walk(f.body()).into_iter().filter(|&inst| f[inst].op == Op::Omp(Omp::Last)) {
        let around = || f.ancestors(f.parent(inst));
        let shared_loop = around().find(|&outer| matches!(f[outer].op, Op::Omp(Omp::For { .. })));
        let nest = levels(f, shared_loop.expect("the module is verified"));
        let inside = around().take_while(|&outer| Some(outer) != shared_loop);
        if inside.filter(|&outer| f[outer].flags.contains(Flags::COLLAPSE)).count() + 1 != nest.len() {
            return Err(Diagnostic::new(f[inst].loc, "`lastprivate` needs collapsed loops that are perfectly nested"));
        }
        nests.insert(inst, nest);
    }
    if !nests.is_empty() {
        Rewriter::run_inside_out(f, |r, inst| match nests.get(&inst) {
            Some(nest) => {
                let is_last = is_last(&mut r.builder(), nest);
                r.replace_results(inst, &[is_last]);
            }
            None => r.keep(inst),
        });
    }
    Ok(())
}

/// Holds if no loop, from the innermost outwards, has a later iteration that reaches the body.
fn is_last(b: &mut Builder, nest: &[Level]) -> Value {
    let mut is_last = b.bool(true);
    for (depth, level) in nest.iter().enumerate().rev() {
        let rest = Range { start: level.counter, ..level.own_range() };
        let is_rectangular = nest[depth + 1..].iter().all(|inner| inner.depends_on >> depth == 0);
        let none_follows = |b: &mut Builder| {
            if is_rectangular {
                let count = level.count(b, rest, Type::I64);
                return vec![b.compare_int(Compare::Eq, count, 1)];
            }
            let follows = has_point(b, &nest[depth..], rest, 1, &mut ValueMap::default());
            vec![b.not(follows)]
        };
        is_last = b.if_else(is_last, none_follows, |b| vec![b.bool(false)])[0];
    }
    is_last
}

/// Whether the body runs at all, once the first `skipped` iterations of the outermost loop are left out.
fn has_point(b: &mut Builder, nest: &[Level], range: Range, skipped: i64, values: &mut ValueMap) -> Value {
    let (count, start) = (nest[0].count(b, range, Type::I64), b.int(Type::I64, skipped));
    let Some(inner) = nest.get(1) else { return b.compare(Compare::SLt, start, count) };
    b.loop_(&[start], &[Type::Bool], |b, exit, number| {
        let leave_if = |b: &mut Builder, condition: Value, answer: bool| {
            b.if_then(condition, |b| {
                let answer = b.bool(answer);
                b.break_(exit, &[answer]);
            });
        };
        let is_over = b.compare(Compare::SGe, number[0], count);
        leave_if(b, is_over, false);
        let counter = nest[0].counter_at(b, range, number[0]);
        values.insert(nest[0].counter, counter);
        let inner_range = inner.range(b, values);
        let is_found = has_point(b, &nest[1..], inner_range, 0, values);
        leave_if(b, is_found, true);
        vec![b.binary_int(Binary::Add, number[0], 1)]
    })[0]
}
