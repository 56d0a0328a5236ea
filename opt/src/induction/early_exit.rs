//! Prepares a counted loop that data may end early, such as a search, for becoming a `for`, which nothing leaves.

use polygpu_ir::{Builder, Function, Inst, Op, Remarks, Type, Value, ValueMap};

use super::exit_test::tests;
use super::recurrence::{Invariants, Offset};
use crate::alias::underlying_object;
use crate::fold::conditions::implied;
use crate::motion::effects;
use crate::rewriter::Rewriter;
use crate::shape::{Carried, carried_values, slice, values_used, yield_of};

/// Lets each such loop run to its bound, and do nothing once it would have been left. That wastes iterations, so it is
/// done only for an inner loop whose counter is in a subscript: there it makes the outer loops affine.
///
/// It expects [`fold`](crate::fold) to have run, and leaves the rest to [`structure_exits`](crate::structure_exits) and
/// [`induction`](crate::induction).
pub fn flag_early_exits(f: &mut Function, _: &mut Remarks) -> bool {
    Rewriter::run_inside_out(f, |r, inst| {
        if r.f[inst].op == Op::Loop && r.f.is_in_loop(r.block) {
            r.resolve_inside(inst);
            if let Some(search) = Search::of(r.f, inst) {
                return search.rebuild(r);
            }
        }
        r.keep(inst);
    })
}

struct Search {
    looping: Inst,
    /// The body up to its first exit.
    before: Vec<Inst>,
    /// What that exit runs.
    exit: Vec<Inst>,
    /// A test of the counter, and the value that it must have for the loop to get past that exit.
    test: (Value, bool),
    /// For each carried value, its invariant step if it has one.
    steps: Vec<Option<Offset>>,
    invariants: Invariants,
}

impl Search {
    fn of(f: &Function, looping: Inst) -> Option<Search> {
        let body = f[looping].blocks[0];
        let insts = f.insts(body);
        let exits: Vec<usize> = (0..insts.len()).filter(|&position| effects(f, insts[position]).exits).collect();
        let first = &f[insts[*exits.first()?]];
        if yield_of(f, body).is_none() || effects(f, looping).exits || first.op != Op::If {
            return None;
        }
        let leaving = first.blocks.iter().position(|&branch| yield_of(f, branch).is_none())?;
        let (mut invariants, carried) = (Invariants::new(looping), carried_values(f, looping));
        let mut tests_of = |(condition, truth)| tests(f, &mut invariants, &carried, condition, truth);
        let whole = (first.args[0], leaving == 1);
        if exits.len() == 1 && tests_of(whole).is_some() {
            return None;
        }
        let ends_in_time = |test: &_| tests_of(*test).is_some_and(|all| all.iter().all(|one| one.ends_in_time(f)));
        let test =
            implied(f, whole.0, whole.1).into_iter().find(ends_in_time).filter(|it| f.def_block(it.0) == body)?;

        let step = |one: &Carried| Some(Offset::of(f, &mut invariants, one.next)).filter(|step| step.base == one.param);
        let steps: Vec<Option<Offset>> = carried.iter().map(step).collect();
        let is_outside = |&address: &Value| !f.is_alloca(underlying_object(f, address));
        let inside = f.walk(body);
        let accesses = inside.iter().filter(|&&inst| matches!(f[inst].op, Op::Load | Op::Store));
        let mut sources: Vec<Value> = accesses.map(|&inst| f[inst].args[0]).filter(is_outside).collect();
        let plain: Vec<Inst> = inside.iter().copied().filter(|&inst| f[inst].blocks.is_empty()).collect();
        sources.extend(values_used(f, &slice(f, &plain, &sources)));
        let is_subscript = steps.iter().flatten().any(|step| sources.contains(&step.base));
        let (before, exit) = (insts[..exits[0]].to_vec(), f.insts(first.blocks[leaving]).to_vec());
        is_subscript.then_some(Search { looping, before, exit, test, steps, invariants })
    }

    /// The new loop carries what the old one did, whether it has been left, and with which results.
    fn rebuild(self, r: &mut Rewriter) {
        let Search { looping, before, exit, test: (test, goes_on), steps, invariants } = self;
        steps.iter().flatten().for_each(|step| step.hoist(r, &invariants));
        let (body, result_types) = (r.f[looping].blocks[0], r.f.types(&r.f[looping].results));
        let still_running = r.zeros(&[&[Type::Bool], &result_types[..]].concat());
        let (left, passed) = (r.bool(true), r.bool(goes_on));
        let source = r.f.clone();
        let initial = [&source[looping].args[..], &still_running].concat();
        let (state_types, count) = (source.types(&initial), steps.len());

        let rebuilt = r.builder().inst(Op::Loop, &initial, &result_types);
        let new_body = r.f.add_block(rebuilt, &state_types);
        let state = r.f.block_params(new_body).to_vec();
        let values: ValueMap = source.block_params(body).iter().copied().zip(state.iter().copied()).collect();
        values.iter().for_each(|(&old, &new)| r.inherit_name(old, new));
        r.f.names.insert(state[count], "break".into());
        // Runs instructions of the old body in a scope, which a break leaves with `prefix` and its own values.
        let run = |builder: &mut Builder, insts: &[Inst], types: &[Type], prefix: &[Value], known: Option<Value>| {
            builder.scope(types, |builder, scope| {
                let mut values = values.clone();
                for &inst in insts {
                    let copy = builder.copy(&source, inst, &mut values);
                    values.extend(known.map(|known| (test, known)));
                    if builder.function[copy].op == Op::Yield {
                        builder.function[copy].args.extend_from_slice(&still_running);
                    }
                    for inner in builder.function.walk_inst(copy) {
                        if builder.function[inner].op == Op::Break(looping) {
                            builder.function[inner].op = Op::Break(scope);
                            builder.function[inner].args.insert_from_slice(0, prefix);
                        }
                    }
                }
                Vec::new()
            })
        };

        r.prepend(new_body, |r| {
            let mut tested = values.clone();
            slice(&source, source.insts(body), &[test]).into_iter().for_each(|inst| r.emit_again(inst, &mut tested));
            let is_past_bound = if goes_on { r.not(tested[&test]) } else { tested[&test] };
            r.builder().if_then(is_past_bound, |builder| {
                let last_time =
                    |builder: &mut Builder| run(builder, &[&before[..], &exit].concat(), &result_types, &[], None);
                let results = builder.if_else(state[count], |_| state[count + 1..].to_vec(), last_time);
                builder.break_(rebuilt, &results);
            });
            let leaving = [&state[..count], &[left]].concat();
            let iteration =
                |builder: &mut Builder| run(builder, source.insts(body), &state_types, &leaving, Some(passed));
            let mut next = r.builder().if_else(state[count], |_| state.clone(), iteration);
            for (position, step) in steps.iter().enumerate() {
                next[position] = step.as_ref().map_or(next[position], |step| step.add_to(r, state[position]));
            }
            r.builder().yield_(&next);
        });
        let results = r.f[rebuilt].results.clone();
        r.replace_results(looping, &results);
    }
}
