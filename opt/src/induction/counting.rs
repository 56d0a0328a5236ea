//! Turns a `loop` with one exit and a counter into a `for`.

use polygpu_ir::{Binary, Block, Cast, Function, Inst, Op, Type, Value, ValueMap};

use super::closed_form::place_with_closed_forms;
use super::exit_test::{Header, Replaced, header_for_bottom, header_for_top, tests};
use super::linear_test::LinearTest;
use super::recurrence::Invariants;
use crate::comparison::Order;
use crate::motion::{Effects, effects};
use crate::rewriter::Rewriter;
use crate::shape::{Carried, carried_values, has_no_wrap, retain_carried, slice, substitute, values_used, yield_of};

/// The body of a `loop`, as `before; if c { exit }; after; yield`.
struct Parts {
    before: Vec<Inst>,
    test: Inst,
    exit: Block,
    after: Vec<Inst>,
    end: Inst,
}

impl Parts {
    fn of(f: &Function, looping: Inst) -> Option<Parts> {
        let body = f[looping].blocks[0];
        let end = yield_of(f, body)?;
        let work = f.work(body);
        let leaving: Vec<usize> = (0..work.len()).filter(|&position| effects(f, work[position]).exits).collect();
        let &[position] = &leaving[..] else { return None };
        let test = work[position];
        let (Op::If, &[first, second], []) = (&f[test].op, &f[test].blocks[..], &f[test].results[..]) else {
            return None;
        };
        let (exit, staying) = if yield_of(f, first).is_none() { (first, second) } else { (second, first) };
        let only_leaves_at_its_end = yield_of(f, exit).is_none()
            && f.walk(exit).into_iter().rev().skip(1).all(|inst| f[inst].op != Op::Break(looping));
        let is_plain = only_leaves_at_its_end && f.insts(staying).len() == 1 && yield_of(f, staying).is_some();
        is_plain.then(|| Parts {
            before: work[..position].to_vec(),
            test,
            exit,
            after: work[position + 1..].to_vec(),
            end,
        })
    }

    /// The instructions before the test that the exit needs, if these can run again after a `for` and the others
    /// need not run a last time.
    fn repeated_by_exit(&self, f: &Function) -> Option<Vec<Inst>> {
        let repeated = slice(f, &self.before, &values_used(f, f.insts(self.exit)));
        let only_reads = |&inst: &Inst| Effects { reads: false, ..effects(f, inst) }.is_pure();
        let is_harmless =
            |inst: &Inst| only_reads(inst) || (effects(f, *inst).is_removable() && !repeated.contains(inst));
        (self.before.iter().all(is_harmless) && repeated.iter().all(|&inst| f[inst].blocks.is_empty()))
            .then_some(repeated)
    }
}

/// Emits a `for` in the place of `looping`, or gives nothing and leaves it.
pub(super) fn count(r: &mut Rewriter, looping: Inst, may_divide: bool) -> Option<()> {
    let parts = Parts::of(r.f, looping)?;
    let carried = carried_values(r.f, looping);
    let (header, repeated) = find_header(r, looping, &parts, &carried, may_divide)?;

    r.f.remove(parts.test);
    let counted = create_for(r, looping, &header, &carried);
    let (body, results) = (r.f[counted].blocks[0], r.f[counted].results.clone());
    let replaced_param = header.replaces.as_ref().map(|replaced| replaced.offset.base);
    let final_values = r.prepend(parts.exit, |r| {
        let last = header.replaces.as_ref().map(|replaced| recover(r, replaced, results[0]).1);
        let finals = carried.iter().zip(&results[1..]);
        let finals =
            finals.map(|(one, &result)| (one, last.filter(|_| Some(one.param) == replaced_param).unwrap_or(result)));
        match repeated {
            Some(repeated) => {
                let mut values: ValueMap = finals.map(|(one, last)| (one.param, last)).collect();
                for inst in repeated {
                    // Those that the header needs are before the loop by now.
                    if r.f.parent(inst) == body {
                        r.emit_again(inst, &mut values);
                    }
                }
                values
            }
            None => finals.map(|(one, last)| (one.next, last)).collect(),
        }
    });
    serve_exit(r, counted, &parts, final_values);
    if let Some(replaced) = &header.replaces {
        replace_by_counter(r, counted, replaced);
    }
    place_with_closed_forms(r, counted);

    let leave = r.f.end(parts.exit);
    if r.f[leave].op == Op::Break(looping) {
        r.f[leave].op = Op::Yield;
    }
    r.dissolve(looping, parts.exit);
    Some(())
}

/// The header, and if the `for` is to end before the iteration that exits, what the exit needs of that iteration.
fn find_header(
    r: &mut Rewriter,
    looping: Inst,
    parts: &Parts,
    carried: &[Carried],
    may_divide: bool,
) -> Option<(Header, Option<Vec<Inst>>)> {
    let mut invariants = Invariants::new(looping);
    let (condition, goes_on) = (r.f[parts.test].args[0], r.f[parts.test].blocks[1] == parts.exit);
    let tests_last = parts.after.iter().all(|&inst| matches!(r.f[inst].op, Op::Const(_)));
    let repeated = parts.repeated_by_exit(r.f);
    if let Some(tests) = tests(r.f, &mut invariants, carried, condition, goes_on) {
        if tests_last && let Some(header) = header_for_bottom(r, &invariants, looping, &tests) {
            return Some((header, None));
        }
        if repeated.is_some()
            && let Some(header) = header_for_top(r, &invariants, looping, &tests)
        {
            return Some((header, repeated));
        }
    }
    let test = LinearTest::new(r.f, &mut invariants, carried, condition, goes_on)?;
    let test = (may_divide || test.has_constant_step()).then_some(test)?;
    (tests_last || repeated.is_some())
        .then(|| (test.header(r, &invariants, looping, &parts.before, tests_last), repeated.filter(|_| !tests_last)))
}

/// A `for`, yet to be kept, that takes over the body and all carried values of `looping`.
fn create_for(r: &mut Rewriter, looping: Inst, header: &Header, carried: &[Carried]) -> Inst {
    let (counter, body) = (header.counter, r.f[looping].blocks[0]);
    let initial: Vec<Value> = carried.iter().map(|one| one.initial).collect();
    let types = r.f.types(&[&[counter.start], &initial[..]].concat());
    let op = Op::For { compare: counter.compare, step: counter.step };
    let counted = r.f.create(op, &[&[counter.start, counter.bound], &initial[..]].concat(), &types, r.loc);
    r.f[counted].flags = counter.flags | r.f[looping].flags;
    r.f.attach_block(counted, body);
    // Like any instruction that a sweep is visiting, it knows its block while code is emitted in front of it.
    r.keep(counted);
    r.f.remove(counted);
    let param = r.f.add_param(body, types[0]);
    r.f.set_params(body, [param].into_iter().chain(carried.iter().map(|one| one.param)).collect());
    counted
}

/// Gives the exit block, which is to follow the `for`, its final values. What else it uses from the body is carried
/// out of the last iteration; only a loop that tests at its bottom has any.
fn serve_exit(r: &mut Rewriter, counted: Inst, parts: &Parts, mut values: ValueMap) {
    let body = r.f[counted].blocks[0];
    values.retain(|&value, _| r.f.def_block(value) == body);
    for value in values_used(r.f, r.f.insts(parts.exit)) {
        if r.f.def_block(value) == body && !values.contains_key(&value) {
            let ty = r.f.ty(value);
            let initial = r.constant(ty, 0);
            r.f[counted].args.push(initial);
            r.f[parts.end].args.push(value);
            r.f.add_param(body, ty);
            values.insert(value, r.f.add_result(counted, ty));
        }
    }
    let users = r.f.walk(parts.exit);
    substitute(r.f, &users, &values);
}

/// From a value of the counter: that value before its extension, and the carried value that it stands for.
fn recover(r: &mut Rewriter, replaced: &Replaced, counter: Value) -> (Value, Value) {
    let narrow = r.cast(Cast::Trunc, counter, r.f.ty(replaced.offset.base));
    (narrow, replaced.offset.take_from(r, narrow))
}

fn replace_by_counter(r: &mut Rewriter, counted: Inst, replaced: &Replaced) {
    let (body, param) = (r.f[counted].blocks[0], replaced.offset.base);
    let counter = r.f.block_params(body)[0];
    let keep: Vec<bool> = carried_values(r.f, counted).iter().map(|one| one.param != param).collect();
    retain_carried(r.f, counted, &keep);
    let (narrow, value) = r.prepend(body, |r| recover(r, replaced, counter));
    r.inherit_name(param, counter);
    r.replace(param, value);
    if let Some(extension) = replaced.extension {
        let mut wide = ValueMap::from_iter([(narrow, counter)]);
        r.sweep_inside_out(body, &mut |r, inst| widen(r, inst, extension, &mut wide));
    }
    r.resolve_inside(counted);
}

/// Lets `inst` use the extended forms in `wide`, so that subscripts need no truncation of a widened counter.
fn widen(r: &mut Rewriter, inst: Inst, extension: Cast, wide: &mut ValueMap) {
    let data = r.f[inst].clone();
    let Some(&extended) = data.args.iter().find_map(|arg| wide.get(arg)) else { return r.keep(inst) };
    let (ty, is_signed) = (r.f.ty(extended), extension == Cast::SExt);
    let operands = |r: &mut Rewriter| {
        [0, 1].map(|side| wide.get(&data.args[side]).copied().unwrap_or_else(|| r.cast(extension, data.args[side], ty)))
    };
    match data.op {
        Op::Cast(cast) if cast == extension => {
            let value = r.resize(Cast::SExt, extended, r.f.ty(data.results[0]));
            return r.replace_results(inst, &[value]);
        }
        Op::Compare(compare) if Order::of(compare).is_none_or(|order| order.signed == is_signed) => {
            r.f[inst].args = operands(r).into_iter().collect();
        }
        Op::Index if is_signed && ty == Type::I64 => r.f[inst].args[1] = extended,
        Op::Binary(op @ (Binary::Add | Binary::Sub | Binary::Mul))
            if is_signed && has_no_wrap(r.f, data.results[0]) =>
        {
            let [left, right] = operands(r);
            let twin = r.arithmetic(op, left, right, true);
            wide.insert(data.results[0], twin);
        }
        _ => {}
    }
    r.keep(inst);
}
