//! Partial results, and how two become one: in a thread, across a warp, and across a block.

use polygpu_ir::{Binary, Builder, Compare, Counter, Flags, Space, Type, Value};
use polygpu_schedule::{Operator, Reduction, Rule, Variable};

use crate::nodes::idioms::{barrier, divide, multiply_add};

/// The position of a choice that has taken nothing.
pub const NOWHERE: i64 = -1;

#[derive(Clone)]
pub struct Partial {
    pub operator: Operator,
    /// One for each cell. A choice has one more: the position of the step that it was taken in.
    pub values: Vec<Value>,
}

pub fn is_nan(builder: &mut Builder, value: Value) -> Value {
    builder.compare(Compare::FNe, value, value)
}

/// Whether a value has other bits than these.
pub fn differs(builder: &mut Builder, value: Value, bits: i64) -> Value {
    let own = builder.reinterpret(value, builder.ty(value).as_int());
    builder.compare_int(Compare::Ne, own, bits)
}

pub fn changes(builder: &mut Builder, old: Value, new: Value) -> Value {
    let [old, new] = [old, new].map(|value| builder.reinterpret(value, builder.ty(value).as_int()));
    builder.compare(Compare::Ne, old, new)
}

/// Whether the source would take `candidate` in place of `key`.
pub fn beats(builder: &mut Builder, rule: Rule, key: Value, candidate: Value) -> Value {
    use Compare::*;
    let compare = match rule.better {
        strict if !rule.takes_equal => strict,
        SLt => SLe,
        SGt => SGe,
        ULt => ULe,
        UGt => UGe,
        FLt => FLe,
        _ => FGe,
    };
    let beats = builder.compare(compare, candidate, key);
    if !rule.replaces_nan {
        return beats;
    }
    let mut replaces = is_nan(builder, key);
    if !rule.renews_nan {
        let is_number = builder.compare(FEq, candidate, candidate);
        replaces = builder.binary(Binary::And, replaces, is_number);
    }
    builder.binary(Binary::Or, beats, replaces)
}

/// What the source makes of `old` and one later value.
pub fn update(builder: &mut Builder, operator: Operator, old: Value, later: Value) -> Value {
    match operator {
        Operator::Fold(reduction) | Operator::Truth(reduction) => builder.combine(reduction, old, later),
        Operator::Choice(None) => later,
        Operator::Choice(Some(rule)) => {
            let is_taken = beats(builder, rule, old, later);
            builder.select(is_taken, later, old)
        }
    }
}

impl Partial {
    /// The result of no steps, for cells of these types.
    pub fn neutral(builder: &mut Builder, operator: Operator, types: impl IntoIterator<Item = Type>) -> Partial {
        let bits = |(cell, ty)| (ty, if cell == 0 { operator.neutral(ty) } else { 0 });
        let position = matches!(operator, Operator::Choice(_)).then_some((Type::I64, NOWHERE));
        let values = types.into_iter().enumerate().map(bits).chain(position).map(|(ty, bits)| builder.int(ty, bits));
        Partial { operator, values: values.collect() }
    }

    pub fn of(builder: &mut Builder, variable: &Variable) -> Partial {
        Partial::neutral(builder, variable.operator, variable.cells.iter().map(|cell| cell.ty))
    }

    /// Another of its kind, from the number and the present value of each field.
    pub fn map(&self, mut field: impl FnMut(usize, Value) -> Value) -> Partial {
        let values = self.values.iter().enumerate().map(|(number, &value)| field(number, value));
        Partial { operator: self.operator, values: values.collect() }
    }

    pub fn merge(&self, builder: &mut Builder, other: &Partial) -> Partial {
        let (own, theirs) = (&self.values, &other.values);
        let Operator::Choice(rule) = self.operator else {
            return self.map(|_, value| update(builder, self.operator, value, theirs[0]));
        };
        let mut takes_other = builder.compare(Compare::SLt, own[own.len() - 1], theirs[own.len() - 1]);
        if let Some(rule) = rule {
            let (if_later, loses) = (beats(builder, rule, own[0], theirs[0]), beats(builder, rule, theirs[0], own[0]));
            let if_earlier = builder.not(loses);
            takes_other = builder.select(takes_other, if_later, if_earlier);
        }
        self.map(|field, value| builder.select(takes_other, theirs[field], value))
    }
}

/// Merges into `partials` what `others` gives for each iteration of a loop.
pub fn merge_each(
    builder: &mut Builder,
    [start, bound]: [Value; 2],
    step: u32,
    partials: &[Partial],
    mut others: impl FnMut(&mut Builder, Value, usize, &Partial) -> Partial,
) -> Vec<Partial> {
    let flat = |partials: &[Partial]| partials.iter().flat_map(|partial| partial.values.clone()).collect::<Vec<_>>();
    let regrouped = |values: &[Value]| {
        let mut values = values.iter();
        let like = |partial: &Partial| Partial {
            values: values.by_ref().take(partial.values.len()).copied().collect(),
            ..*partial
        };
        partials.iter().map(like).collect::<Vec<_>>()
    };
    let counter = Counter { start, compare: Compare::SLt, bound, step: step.into(), flags: Flags::NO_WRAP };
    regrouped(&builder.for_(counter, &flat(partials), |builder, counter, carried| {
        let merge = |(number, own): (usize, &Partial)| {
            let other = others(builder, counter, number, own);
            own.merge(builder, &other)
        };
        flat(&regrouped(carried).iter().enumerate().map(merge).collect::<Vec<_>>())
    }))
}

/// Merges the partial results of the threads that are a multiple of `lanes` apart, which all must get here. The first
/// `lanes` threads then run `then` with their totals.
pub fn merge_block(
    builder: &mut Builder,
    reduction: &Reduction,
    lanes: u32,
    thread: Value,
    mut partials: Vec<Partial>,
    then: impl FnOnce(&mut Builder, Vec<Partial>),
) {
    let (warp_size, warps) = (reduction.warp_size, reduction.threads / reduction.warp_size);
    let whole_warp = builder.int(Type::I32, warp_size.into());
    for power in (lanes.ilog2()..warp_size.ilog2()).rev() {
        let distance = builder.int(Type::I32, 1 << power);
        for partial in &mut partials {
            let other = partial.map(|_, value| builder.shuffle_down(value, distance, whole_warp));
            *partial = partial.merge(builder, &other);
        }
    }

    let allocate = |partial: &Partial| partial.map(|_, _| builder.alloca(Space::Shared, warps * lanes * 8, 8));
    let shared: Vec<Partial> = partials.iter().map(allocate).collect();
    let [warp, lane] = divide(builder, thread, warp_size);
    let place = |builder: &mut Builder, memory: Value, warp: Value| {
        let index = multiply_add(builder, warp, lanes.into(), lane);
        builder.element(memory, index, 8)
    };
    let leads_warp = builder.compare_int(Compare::ULt, lane, lanes.into());
    builder.if_then(leads_warp, |builder| {
        for (&memory, &value) in
            shared.iter().zip(&partials).flat_map(|(shared, own)| shared.values.iter().zip(&own.values))
        {
            let place = place(builder, memory, warp);
            builder.store(place, value);
        }
    });
    if !partials.is_empty() {
        barrier(builder);
    }
    let leads_block = builder.compare_int(Compare::ULt, thread, lanes.into());
    builder.if_then(leads_block, |builder| {
        let later_warps = [1, warps].map(|end| builder.int(Type::I32, end.into()));
        let totals = merge_each(builder, later_warps, 1, &partials, |builder, warp, number, own| {
            own.map(|field, value| {
                let place = place(builder, shared[number].values[field], warp);
                builder.load(builder.ty(value), place)
            })
        });
        then(builder, totals);
    });
}
