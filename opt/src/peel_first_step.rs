//! Takes out the first iteration of a search that starts from it, as in `if (i == 0 || x[i] > most)` or
//! `if (best < 0 || x[i] > x[best])`. The rest is then a plain reduction.

use polygpu_ir::{Binary, Builder, Cast, Compare, Function, Inst, Op, Remarks, Value, ValueMap};

use crate::carry_keys::{cases, is_search, without_extension};

/// How deeply choices, and the operations of their conditions, may be nested. Each level may double the work.
const CHOICE_DEPTH: u32 = 6;
const CONDITION_DEPTH: u32 = 12;

pub fn peel_first_step(f: &mut Function, _: &mut Remarks) -> bool {
    let mut changed = false;
    for looping in f.walk(f.body()) {
        if let Some((second, tests)) = find(f, looping) {
            peel(f, looping, second, &tests);
            changed = true;
        }
    }
    changed
}

/// The counter's second value, and the comparisons that tell the first iteration, each with its result in the others.
/// None unless there are some, in an innermost loop.
fn find(f: &Function, looping: Inst) -> Option<(i64, Vec<(Inst, bool)>)> {
    let Op::For { compare, step } = f[looping].op else { return None };
    let (body, start) = (f[looping].blocks[0], f.constant(f[looping].args[0])?);
    // Far from where any counter would wrap.
    let second = start.checked_add(step).filter(|second| (0..=i64::from(i8::MAX)).contains(second) && start >= 0)?;
    let (insts, params) = (f.walk(body), f.block_params(body));
    let consults_best = |&inst: &Inst| {
        matches!(f[inst].op, Op::Compare(_) | Op::Cast(_) | Op::Index)
            && f[inst].args.iter().any(|arg| params[1..].contains(arg))
    };
    (compare != Compare::Ne && !f.holds_loop(body) && insts.iter().any(consults_best) && is_search(f, looping))
        .then_some(())?;

    let tests_of = |value: Value, first: i64| {
        let later_result = move |&inst: &Inst| match (&f[inst].op, &f[inst].args[..]) {
            (&Op::Compare(compare), &[left, right]) if left == value => match (compare, f.constant(right)?) {
                (Compare::Eq | Compare::Ne, bits) if bits == first => Some((inst, compare == Compare::Ne)),
                (Compare::SLt | Compare::SGe, 0) if first < 0 => Some((inst, compare == Compare::SGe)),
                _ => None,
            },
            _ => None,
        };
        insts.iter().filter_map(later_result).collect::<Vec<_>>()
    };
    let mut tests = tests_of(params[0], start);
    // A position that starts at -1 is one of the counter's once the first iteration has set it.
    for carried in (1..params.len()).filter(|_| compare == Compare::SLt && step == 1) {
        let own = tests_of(params[carried], -1);
        let next = f[f.terminator(body)?].args[carried - 1];
        let is_position = |value: Value| without_extension(f, value) == params[0];
        if f.constant(f[looping].args[1 + carried]) == Some(-1)
            && outcomes(f, next, &own, CHOICE_DEPTH).into_iter().all(is_position)
            && outcomes(f, next, &[], CHOICE_DEPTH)
                .into_iter()
                .all(|value| is_position(value) || value == params[carried])
        {
            tests.extend(own);
        }
    }
    (!tests.is_empty()).then_some((second, tests))
}

/// The values that `value` may be, if `tests` have the results of the first iteration.
fn outcomes(f: &Function, value: Value, tests: &[(Inst, bool)], depth: u32) -> Vec<Value> {
    let Some((inst, cases)) = cases(f, value).filter(|_| depth > 0) else { return vec![value] };
    let known = truth(f, f[inst].args[0], tests, CONDITION_DEPTH);
    let possible = cases.into_iter().zip([true, false]).filter(|&(_, holds)| known != Some(!holds));
    possible.flat_map(|(case, _)| outcomes(f, case, tests, depth - 1)).collect()
}

/// Whether an integer is then other than zero, if that follows.
fn truth(f: &Function, value: Value, tests: &[(Inst, bool)], depth: u32) -> Option<bool> {
    let (inst, of) = (f.def_inst(value)?, |value| truth(f, value, tests, depth.checked_sub(1)?));
    if let Some(&(_, later)) = tests.iter().find(|(test, _)| *test == inst) {
        return Some(!later);
    }
    match (&f[inst].op, &f[inst].args[..]) {
        (&Op::Const(bits), _) => Some(bits != 0),
        (Op::Cast(Cast::ZExt), &[narrow]) => of(narrow),
        (Op::Compare(Compare::Ne), &[left, right]) if f.constant(right) == Some(0) => of(left),
        (Op::Binary(Binary::Or), &[left, right]) => (of(left) == Some(true) || of(right) == Some(true)).then_some(true),
        _ => of(cases(f, value)?.1[usize::from(!of(f[inst].args[0])?)]),
    }
}

fn peel(f: &mut Function, looping: Inst, second: i64, tests: &[(Inst, bool)]) {
    let (source, data) = (f.clone(), f[looping].clone());
    let (Op::For { compare, .. }, start, body) = (&data.op, data.args[0], data.blocks[0]) else { return };
    let (is_entered, first) = Builder::before(f, looping, |builder| {
        let is_entered = builder.compare(*compare, start, data.args[1]);
        let iteration = |builder: &mut Builder| {
            let arguments = [start].into_iter().chain(data.args[2..].iter().copied());
            let mut values: ValueMap = source.block_params(body).iter().copied().zip(arguments).collect();
            builder.copy_up_to(&source, source.work(body), source.end(body), &mut values)
        };
        let carried = builder.if_else(is_entered, iteration, |_| data.args[2..].to_vec());
        (is_entered, [vec![builder.int(source.ty(start), second), data.args[1]], carried].concat())
    });
    f[looping].args = first.into();
    for &(test, result) in tests {
        f[test].op = Op::Const(result.into());
        f[test].args.clear();
    }

    // Without an iteration, the counter ends where it starts.
    let (select, mut results) = (f.create(Op::Select, &[], &[], data.loc), data.results.to_vec());
    f.set_results(select, &results[..1]);
    f.set_results(looping, &[]);
    results[0] = f.add_result(looping, source.ty(start));
    f.set_results(looping, &results);
    f[select].args.extend([is_entered, results[0], start]);
    f.insert(f.parent(looping), f.position(looping) + 1, select);
}
