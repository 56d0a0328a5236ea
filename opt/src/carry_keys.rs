//! Gives a search that keeps only the best position the best value to keep as well.
//!
//! ```text
//! for i  if (f(i) > f(best)) best = i    =>    key = f(best);  for i  if (f(i) > key) { best = i; key = f(i) }
//! ```
//!
//! Then no address depends on an earlier iteration, and the loop is a reduction.

use polygpu_ir::{Builder, Cast, Flags, Function, Inst, Op, Remarks, Value, ValueMap};

use crate::shape::yield_of;

/// How deeply the operations of a key, or the choices of a position, may be nested.
const MAX_DEPTH: u32 = 10;

/// One comparison of a loop that stores nothing.
struct Search {
    looping: Inst,
    /// The position of the best one among the carried values.
    carried: usize,
    best: Value,
    /// The comparison's operands: the one that is computed from `best`, and the other.
    key: Value,
    candidate: Value,
}

pub fn carry_keys(f: &mut Function, _: &mut Remarks) -> bool {
    let mut changed = false;
    for looping in f.walk(f.body()) {
        while let Some(search) = find(f, looping) {
            search.apply(f);
            changed = true;
        }
    }
    changed
}

/// Whether it is a `for` whose only effects are the values that it carries.
pub(crate) fn is_search(f: &Function, looping: Inst) -> bool {
    let has_effect = |inst: Inst| matches!(f[inst].op, Op::Store | Op::Call(_));
    matches!((&f[looping].op, f[looping].args.len()), (Op::For { .. }, 3..))
        && !f.walk_inst(looping).into_iter().any(has_effect)
}

/// The instruction that picks `value` from two others, and those.
pub(crate) fn cases(f: &Function, value: Value) -> Option<(Inst, [Value; 2])> {
    let inst = f.def_inst(value)?;
    match f[inst].op {
        Op::Select => Some((inst, [f[inst].args[1], f[inst].args[2]])),
        Op::If => {
            let position = f[inst].results.iter().position(|&result| result == value)?;
            let end = |side: usize| yield_of(f, f[inst].blocks[side]);
            Some((inst, [f[end(0)?].args[position], f[end(1)?].args[position]]))
        }
        _ => None,
    }
}

pub(crate) fn without_extension(f: &Function, value: Value) -> Value {
    f.def_inst(value).filter(|&inst| f[inst].op == Op::Cast(Cast::SExt)).map_or(value, |inst| f[inst].args[0])
}

fn find(f: &Function, looping: Inst) -> Option<Search> {
    let body = *f[looping].blocks.first().filter(|_| is_search(f, looping))?;
    let comparisons = f.insts(body).iter().filter(|&&inst| matches!(f[inst].op, Op::Compare(_)));
    let pairs = comparisons.flat_map(|&inst| [0, 1].map(|side| (f[inst].args[side], f[inst].args[1 - side])));
    let searches = pairs.flat_map(|(key, candidate)| {
        let carried = f.block_params(body)[1..].iter().enumerate();
        carried.map(move |(carried, &best)| Search { looping, carried, best, key, candidate })
    });
    searches.into_iter().find(|search| {
        let mut insts = Vec::new();
        search.collect(f, search.key, MAX_DEPTH, &mut insts)
            && insts.iter().any(|&inst| f[inst].op == Op::Load)
            && insts.iter().any(|&inst| f[inst].args.contains(&search.best))
            && search.is_chosen(f, search.next(f), MAX_DEPTH)
    })
}

impl Search {
    fn next(&self, f: &Function) -> Value {
        f[f.end(f[self.looping].blocks[0])].args[self.carried]
    }

    /// Whether `value` is computed from nothing in the loop but the best position. Lists its instructions in order.
    fn collect(&self, f: &Function, value: Value, depth: u32, insts: &mut Vec<Inst>) -> bool {
        if value == self.best || !f.is_defined_inside(value, self.looping) {
            return true;
        }
        let is_plain = |&inst: &Inst| f[inst].blocks.is_empty() && !f[inst].flags.contains(Flags::ERRNO) && depth > 0;
        let Some(inst) = f.def_inst(value).filter(is_plain) else { return false };
        let holds = f[inst].args.iter().all(|&arg| self.collect(f, arg, depth - 1, insts));
        insts.push(inst);
        holds
    }

    fn cases(&self, f: &Function, value: Value) -> Option<(Inst, [Value; 2])> {
        cases(f, value).filter(|_| f.is_defined_inside(value, self.looping))
    }

    /// Whether each position that `value` may be is the best one so far, or the candidate's.
    fn is_chosen(&self, f: &Function, value: Value, depth: u32) -> bool {
        let is_known = |inst: Inst| {
            let top = f.ancestors(f.parent(inst)).take_while(|&outer| outer != self.looping).last().unwrap_or(inst);
            f.def_inst(self.candidate)
                .is_some_and(|own| f.parent(own) == f.parent(top) && f.position(own) < f.position(top))
        };
        match self.cases(f, value) {
            Some((inst, cases)) => {
                let is_chosen = |case| case == self.best || self.is_chosen(f, case, depth - 1);
                depth > 0 && is_known(inst) && cases.into_iter().all(is_chosen)
            }
            None => value != self.next(f) && self.is_alike(f, self.key, self.candidate, value),
        }
    }

    /// Whether `own`, with `position` for the best one, is `other`.
    fn is_alike(&self, f: &Function, own: Value, other: Value, position: Value) -> bool {
        if own == self.best || !f.is_defined_inside(own, self.looping) {
            let narrow = |value| without_extension(f, value);
            let are_equal_constants = f.constant(own).is_some() && f.constant(own) == f.constant(other);
            return are_equal_constants || narrow(if own == self.best { position } else { own }) == narrow(other);
        }
        f.def_inst(own).zip(f.def_inst(other)).is_some_and(|(own, other)| {
            (&f[own].op, f.types(&f[own].results)) == (&f[other].op, f.types(&f[other].results))
                && f[own].args.iter().zip(&f[other].args).all(|(&own, &other)| self.is_alike(f, own, other, position))
        })
    }

    fn apply(&self, f: &mut Function) {
        let (looping, ty, mut insts) = (self.looping, f.ty(self.key), Vec::new());
        self.collect(f, self.key, MAX_DEPTH, &mut insts);
        let (data, source) = (f[looping].clone(), f.clone());
        let Op::For { compare, .. } = data.op else { unreachable!("only a `for` has searches") };

        // The first iteration computes this key, so it is safe to do so wherever there is one.
        let initial = Builder::before(f, looping, |builder| {
            let is_entered = builder.compare(compare, data.args[0], data.args[1]);
            let first_key = |builder: &mut Builder| {
                let mut values = ValueMap::from_iter([(self.best, data.args[2 + self.carried])]);
                insts.iter().for_each(|&inst| _ = builder.copy(&source, inst, &mut values));
                vec![values[&self.key]]
            };
            builder.if_else(is_entered, first_key, |builder| vec![builder.int(ty, 0)])[0]
        });

        f[looping].args.push(initial);
        f.add_result(looping, ty);
        let kept = f.add_param(data.blocks[0], ty);
        let name = f.names.get(&self.best).map(|name| format!("value at {name}").into());
        f.names.extend(name.map(|name| (kept, name)));
        let (next, end) = (self.follow(f, self.next(f), kept), f.end(data.blocks[0]));
        f[end].args.push(next);
        f.replace_uses(&ValueMap::from_iter([(self.key, kept)]));
    }

    /// The key of the position `value`.
    fn follow(&self, f: &mut Function, value: Value, kept: Value) -> Value {
        let Some((inst, cases)) = self.cases(f, value) else {
            return if value == self.best { kept } else { self.candidate };
        };
        let (keys, ty) = (cases.map(|case| self.follow(f, case, kept)), f.ty(kept));
        if f[inst].op == Op::Select {
            let select = f.create(Op::Select, &[f[inst].args[0], keys[0], keys[1]], &[ty], f[inst].loc);
            f.insert_before(inst, select);
            return f[select].results[0];
        }
        for (block, key) in f[inst].blocks.clone().into_iter().zip(keys) {
            let end = f.end(block);
            f[end].args.push(key);
        }
        f.add_result(inst, ty)
    }
}
