//! Unrolls a time loop whose buffers take turns, so that each copy of its body has fixed pointers.
//!
//! ```text
//! for (t = 0; t < n; t++) {         for (round = 0; round < n / 2; round++) { step(a, b); step(b, a); }
//!     step(a, b); swap(a, b);   =>  if (n % 2 > 0) step(a, b);
//! }                                 a, b = n % 2 > 0 ? (b, a) : (a, b)
//! ```

use polygpu_ir::{Binary, Compare, Flags, Function, Inst, Op, Remarks, Value, ValueMap};

use super::closed_form::trip_count;
use super::period::{Known, Period};
use crate::rewriter::Rewriter;
use crate::shape::{block_size, carried_values, values_used, yield_of};

/// The most operations in all copies of a body.
const MAX_SIZE: usize = 6000;

/// It applies to loops around other loops, and expects [`fold`](crate::fold) to have run.
pub fn rotate_buffers(f: &mut Function, remarks: &mut Remarks) -> bool {
    Rewriter::run_inside_out(f, |r, inst| {
        if !r.f[inst].op.is_loop()
            || !r.f.holds_loop(r.f[inst].blocks[0])
            || yield_of(r.f, r.f[inst].blocks[0]).is_none()
        {
            return r.keep(inst);
        }
        r.resolve_inside(inst);
        let size = block_size(r.f, r.f[inst].blocks[0]);
        let Some(period) = Period::of(r.f, inst).filter(|period| 2 * period.0.len() * size <= MAX_SIZE) else {
            return r.keep(inst);
        };
        let unroller = Unroller { source: r.f.clone(), looping: inst, period };
        if r.f[inst].op == Op::Loop {
            unroller.repeat_body(r);
        } else if unroller.count_periods(r).is_none() {
            return r.keep(inst);
        }
        r.changed = true;
        let message = format!("the buffers take turns, so {} steps are compiled as one", unroller.period.0.len());
        remarks.done("rotate-buffers", r.f[inst].loc, message);
    })
}

struct Unroller {
    source: Function,
    looping: Inst,
    period: Period,
}

impl Unroller {
    /// What is known of `value` in one iteration of the period.
    fn known(&self, r: &mut Rewriter, iteration: usize, value: Value) -> Option<Value> {
        Some(match self.period.0[iteration].iter().find(|(known, _)| *known == value)?.1 {
            Known::Bits(bits) => r.constant(r.f.ty(value), bits),
            Known::Value(value) => value,
        })
    }

    /// Emits the body for these values of its parameters, and gives what it yields.
    fn iteration(&self, r: &mut Rewriter, iteration: usize, arguments: &[Value]) -> Vec<Value> {
        let (source, body) = (&self.source, self.source[self.looping].blocks[0]);
        let mut values: ValueMap = source.block_params(body).iter().copied().zip(arguments.iter().copied()).collect();
        for &param in source.block_params(body) {
            values.extend(self.known(r, iteration, param).map(|known| (param, known)));
        }
        let yielded = r.builder().copy_up_to(source, source.work(body), source.end(body), &mut values);
        for &(value, _) in self.period.0[iteration].iter().filter(|(value, _)| source.def_inst(*value).is_some()) {
            let known = self.known(r, iteration, value).expect("it is in the period");
            r.replace(values[&value], known);
        }
        yielded
    }

    /// Each copy keeps its exits.
    fn repeat_body(&self, r: &mut Rewriter) {
        let body = r.f[self.looping].blocks[0];
        r.f.take_insts(body);
        r.keep(self.looping);
        r.prepend(body, |r| {
            let first = r.f.block_params(body).to_vec();
            let next = (0..self.period.0.len()).fold(first, |state, iteration| self.iteration(r, iteration, &state));
            r.builder().yield_(&next);
        });
    }

    /// A `for` over whole periods, and then the iterations that are left. Its counter is the number of the period,
    /// which leaves the model of the time loop without any division.
    fn count_periods(&self, r: &mut Rewriter) -> Option<()> {
        let (source, data, length) = (&self.source, &self.source[self.looping], self.period.0.len());
        let (Op::For { step, .. }, start) = (data.op.clone(), data.args[0]) else { return None };
        let trips = trip_count(r, self.looping)?;
        let [periods, rest] = [Binary::UDiv, Binary::URem].map(|op| r.arithmetic_int(op, trips, length as i64, false));
        let (ty, zero) = (r.f.ty(start), r.constant(r.f.ty(start), 0));
        let no_wrap =
            data.flags.contains(Flags::NO_WRAP) && step > 0 && source.constant(start).is_some_and(|start| start >= 0);
        let counter_after = |r: &mut Rewriter, period: Value, iteration: usize| {
            let before = r.arithmetic_int(Binary::Mul, period, step.wrapping_mul(length as i64), no_wrap);
            let first = r.arithmetic_int(Binary::Add, start, step.wrapping_mul(iteration as i64), no_wrap);
            r.arithmetic(Binary::Add, before, first, no_wrap)
        };
        let carried = carried_values(source, self.looping);
        let mut state: Vec<Value> = carried.iter().map(|one| one.initial).collect();
        let types = r.f.types(&state);

        let all_types = [&[ty], &types[..]].concat();
        let op = Op::For { compare: Compare::SLt, step: 1 };
        let whole = r.builder().inst(op, &[&[zero, periods], &state[..]].concat(), &all_types);
        r.f[whole].flags = data.flags | Flags::NO_WRAP;
        let body = r.f.add_block(whole, &all_types);
        let params = r.f.block_params(body).to_vec();
        source.block_params(data.blocks[0]).iter().zip(&params).for_each(|(&old, &new)| r.inherit_name(old, new));
        r.prepend(body, |r| {
            let next = (0..length).fold(params[1..].to_vec(), |state, iteration| {
                let counter = counter_after(r, params[0], iteration);
                self.iteration(r, iteration, &[&[counter], &state[..]].concat())
            });
            r.builder().yield_(&next);
        });
        state = r.f[whole].results[1..].to_vec();

        let mut turned: Vec<Option<Value>> = carried.iter().map(|one| self.known(r, 0, one.param)).collect();
        for iteration in 0..length - 1 {
            let done = r.constant(ty, iteration as i64);
            let is_left = r.compare(Compare::SGt, rest, done);
            let choice = r.builder().inst(Op::If, &[is_left], &types);
            let [taken, skipped] = [(); 2].map(|()| r.f.add_block(choice, &[]));
            r.prepend(taken, |r| {
                let counter = counter_after(r, periods, iteration);
                let next = self.iteration(r, iteration, &[&[counter], &state[..]].concat());
                r.builder().yield_(&next);
            });
            r.prepend(skipped, |r| r.builder().yield_(&state));
            state = r.f[choice].results.to_vec();
            for (value, one) in turned.iter_mut().zip(&carried) {
                let later = self.known(r, iteration + 1, one.param);
                *value = later.zip(*value).map(|(later, earlier)| r.select(is_left, later, earlier));
            }
        }

        let distance = r.arithmetic_int(Binary::Mul, trips, step, no_wrap);
        let mut results = vec![r.arithmetic(Binary::Add, start, distance, no_wrap)];
        let (used, has_run) = (values_used(source, source.insts(data.blocks[0])), r.compare(Compare::Ne, trips, zero));
        for ((one, turned), last) in carried.iter().zip(turned).zip(state) {
            // As a flag that says whether anything was stored. Carried, it would be one more statement in each step.
            let is_only_set = !used.contains(&one.param) && !source.is_defined_inside(one.next, self.looping);
            results.push(
                turned.unwrap_or_else(|| if is_only_set { r.select(has_run, one.next, one.initial) } else { last }),
            );
        }
        r.replace_results(self.looping, &results);
        Some(())
    }
}
