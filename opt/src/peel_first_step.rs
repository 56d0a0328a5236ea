//! Takes out the first iteration of a search that starts from it, as in `if (i == 0 || x[i] > most)`. The rest is
//! then a plain reduction.

use polygpu_ir::{Builder, Compare, Function, Inst, Op, Remarks, ValueMap};

use crate::carry_keys::is_search;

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

/// The counter's second value, and the tests for its first. None unless there are some, in an innermost loop.
fn find(f: &Function, looping: Inst) -> Option<(i64, Vec<Inst>)> {
    let Op::For { compare, step } = f[looping].op else { return None };
    let (body, start) = (f[looping].blocks[0], f.constant(f[looping].args[0])?);
    // Far from where any counter would wrap.
    let second = start.checked_add(step).filter(|second| (0..=i64::from(i8::MAX)).contains(second) && start >= 0)?;
    let is_test = |&inst: &Inst| match (&f[inst].op, &f[inst].args[..]) {
        (Op::Compare(Compare::Eq | Compare::Ne), &[left, right]) => {
            left == f.block_params(body)[0] && f.constant(right) == Some(start)
        }
        _ => false,
    };
    let insts = f.walk(body);
    let tests: Vec<Inst> = insts.iter().copied().filter(is_test).collect();
    let is_innermost = !insts.iter().any(|&inst| f[inst].op.is_loop());
    let consults_best = |&inst: &Inst| {
        matches!(f[inst].op, Op::Compare(_) | Op::Cast(_) | Op::Index)
            && f[inst].args.iter().any(|arg| f.block_params(body)[1..].contains(arg))
    };
    (!tests.is_empty()
        && compare != Compare::Ne
        && is_innermost
        && insts.iter().any(consults_best)
        && is_search(f, looping))
    .then_some((second, tests))
}

fn peel(f: &mut Function, looping: Inst, second: i64, tests: &[Inst]) {
    let (source, data) = (f.clone(), f[looping].clone());
    let (Op::For { compare, .. }, start, body) = (&data.op, data.args[0], data.blocks[0]) else { return };
    let (is_entered, first) = Builder::before(f, looping, |builder| {
        let is_entered = builder.compare(*compare, start, data.args[1]);
        let iteration = |builder: &mut Builder| {
            let arguments = [start].into_iter().chain(data.args[2..].iter().copied());
            let mut values: ValueMap = source.block_params(body).iter().copied().zip(arguments).collect();
            source.insts(body).iter().for_each(|&inst| _ = builder.copy(&source, inst, &mut values));
            source.block_params(body)[1..].to_vec()
        };
        let carried = builder.if_else(is_entered, iteration, |_| data.args[2..].to_vec());
        (is_entered, [vec![builder.int(source.ty(start), second), data.args[1]], carried].concat())
    });
    f[looping].args = first.into();
    for &test in tests {
        f[test].op = Op::Const((f[test].op == Op::Compare(Compare::Ne)).into());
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
