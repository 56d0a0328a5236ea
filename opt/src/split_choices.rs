//! Gives the code after a time loop one version for each buffer in which the results may have ended.
//!
//! To the model, `odd ? b : a` is a third array, and the overlap check would find it to be one of the other two.

use polygpu_ir::{Binary, Block, Builder, Compare, Function, Inst, Op, Remarks, Type, Value, ValueMap};
use rustc_hash::FxHashSet;

use crate::alias::base_pointer;
use crate::motion::is_speculatable;
use crate::shape::{definition, values_used};

/// The most operations in all versions.
const MAX_SIZE: usize = 4000;
/// The most operations between a choice and its pointer. Each may double the search.
const MAX_DEPTH: u32 = 16;

/// A value with few cases that decides which object is accessed.
struct Choice {
    value: Value,
    cases: Vec<i64>,
}

/// Splits on one choice. [`fold`](crate::fold) then makes the pointers fixed.
pub fn split_pointer_choices(f: &mut Function, _: &mut Remarks) -> bool {
    let accesses = f.walk(f.body()).into_iter().filter(|&inst| matches!(f[inst].op, Op::Load | Op::Store));
    let plan = |access: Inst| {
        let mut on_the_way = Vec::new();
        let choice = find_choice(f, base_pointer(f, f[access].args[0]), MAX_DEPTH, &mut on_the_way)?;
        // The first use on the way from the choice to the access, but for those that can be made again later.
        let first = on_the_way.iter().copied().find(|&inst| f[inst].op == Op::Load).unwrap_or(access);
        let block = f.parent(on_the_way.first().copied().unwrap_or(access));
        let in_block = |inst| [inst].into_iter().chain(f.ancestors(f.parent(inst))).find(|&it| f.parent(it) == block);
        in_block(access)?;
        let position = f.position(in_block(first)?);
        let rest: Vec<Inst> = f.insts(block)[position..].iter().flat_map(|&inst| f.walk_inst(inst)).collect();
        let is_outermost = !f.is_in_loop(block);
        (is_outermost && rest.len() * choice.cases.len() <= MAX_SIZE).then_some((choice, block, position))
    };
    let Some((choice, block, position)) = accesses.into_iter().find_map(plan) else { return false };
    split(f, &choice, block, position);
    true
}

/// Adds the instructions that lead from the choice to `value`, in that order.
fn find_choice(f: &Function, value: Value, depth: u32, on_the_way: &mut Vec<Inst>) -> Option<Choice> {
    let (op, args) = definition(f, value)?;
    let mut behind = |arg: Value| find_choice(f, arg, depth.checked_sub(1)?, on_the_way);
    let constant = args.get(1).and_then(|&arg| f.constant(arg));
    let choice = match (op, constant) {
        (Op::Select, _) => Choice { value: args[0], cases: vec![1, 0] },
        (Op::Binary(Binary::And), Some(1)) => return Some(Choice { value, cases: vec![1, 0] }),
        (Op::Binary(Binary::URem), Some(by @ 2..=3)) => return Some(Choice { value, cases: (0..by).collect() }),
        (Op::Binary(Binary::SRem), Some(by @ 2..=3)) => return Some(Choice { value, cases: (1 - by..by).collect() }),
        (Op::Binary(_), Some(_)) | (Op::Load | Op::Field(_) | Op::Cast(_), _) => behind(args[0])?,
        (Op::Index | Op::Binary(Binary::Sub), _) => args[..2].iter().copied().find_map(behind)?,
        _ => return None,
    };
    on_the_way.extend(f.def_inst(value));
    Some(choice)
}

/// Replaces the instructions of `block` from `position` on by a chain of `if`s.
fn split(f: &mut Function, choice: &Choice, block: Block, position: usize) {
    let source = f.clone();
    let ((before, rest), end) = (source.work(block).split_at(position), source.end(block));
    let mut dependent = FxHashSet::from_iter([choice.value]);
    let mut again = Vec::new();
    for &inst in before.iter().filter(|&&inst| is_speculatable(&source, inst)) {
        if values_used(&source, &[inst]).iter().any(|value| dependent.contains(value)) {
            dependent.extend(&source[inst].results);
            again.push(inst);
        }
    }
    f.take_insts(block);
    before.iter().for_each(|&inst| f.append(block, inst));
    let version = |builder: &mut Builder, case: i64| {
        let mut values = ValueMap::from_iter([(choice.value, builder.int(source.ty(choice.value), case))]);
        builder.copy_up_to(&source, &[&again, rest].concat(), end, &mut values)
    };
    let builder = &mut Builder { function: f, block, loc: source[source.insts(block)[position]].loc };
    let results = chain(builder, choice.value, &choice.cases, &version);
    f[end].args = results.into();
    f.append(block, end);
}

fn chain(
    builder: &mut Builder,
    value: Value,
    cases: &[i64],
    version: &dyn Fn(&mut Builder, i64) -> Vec<Value>,
) -> Vec<Value> {
    let &[case, ref others @ ..] = cases else { unreachable!("a choice has cases") };
    if others.is_empty() {
        return version(builder, case);
    }
    let holds = if builder.ty(value) == Type::Bool { value } else { builder.compare_int(Compare::Eq, value, case) };
    builder.if_else(holds, |builder| version(builder, case), |builder| chain(builder, value, others, version))
}
