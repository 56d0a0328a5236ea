//! A shared loop with the loops that are collapsed into it, and the arithmetic on their bounds.

use polygpu_ir::{Binary, Block, Builder, Compare, Flags, Function, Inst, Omp, Op, Type, Value, ValueMap, mapped};
use polygpu_opt::motion::is_speculatable;
use rustc_hash::FxHashMap;

/// One loop of a nest.
pub(super) struct Level {
    pub body: Block,
    pub counter: Value,
    start: Value,
    bound: Value,
    compare: Compare,
    step: i64,
    flags: Flags,
    /// The arithmetic between the enclosing loop and this one.
    setup: Vec<Inst>,
    /// Bit `n` says that the bounds depend on the counter of level `n`.
    pub depends_on: u64,
}

/// A loop's iterations, at one point of the loops around it.
#[derive(Clone, Copy)]
pub(super) struct Range {
    pub start: Value,
    pub bound: Value,
}

/// The outermost loop, and then each `for.collapse` that has only arithmetic beside it.
pub(super) fn levels(f: &Function, shared_loop: Inst) -> Vec<Level> {
    let mut levels: Vec<Level> = Vec::new();
    let mut dependences: FxHashMap<Value, u64> = FxHashMap::default();
    let mut next = Some((shared_loop, Vec::new()));
    while let Some((inst, setup)) = next.filter(|_| levels.len() < 64) {
        let (Op::For { compare, step } | Op::Omp(Omp::For { compare, step, .. })) = f[inst].op else { break };
        let mut depends_on = 0;
        for &user in setup.iter().chain([&inst]) {
            depends_on = f[user].args.iter().filter_map(|arg| dependences.get(arg)).fold(0, |all, one| all | one);
            dependences.extend(f[user].results.iter().map(|&result| (result, depends_on)));
        }
        let (body, start, bound, flags) = (f[inst].blocks[0], f[inst].args[0], f[inst].args[1], f[inst].flags);
        let counter = f.block_params(body)[0];
        dependences.insert(counter, 1 << levels.len());
        levels.push(Level { body, counter, start, bound, compare, step, flags, setup, depends_on });
        next = only_collapsed_loop(f, body);
    }
    levels
}

fn only_collapsed_loop(f: &Function, block: Block) -> Option<(Inst, Vec<Inst>)> {
    let insts = f.insts(block);
    let mut work =
        insts.iter().enumerate().filter(|(_, inst)| !is_speculatable(f, **inst) && f[**inst].op != Op::Yield);
    let (position, &inner) = work.next()?;
    let is_collapsed = f[inner].flags.contains(Flags::COLLAPSE) && f[inner].args.len() == 2 && work.next().is_none();
    is_collapsed.then(|| (inner, insts[..position].to_vec()))
}

impl Level {
    /// The range as the source computes it, for use inside the loop.
    pub fn own_range(&self) -> Range {
        Range { start: self.start, bound: self.bound }
    }

    /// Computes the range anew. `values` holds the outer counters, and gains what is computed.
    pub fn range(&self, b: &mut Builder, values: &mut ValueMap) -> Range {
        for &inst in &self.setup {
            let data = b.function[inst].clone();
            let args: Vec<Value> = data.args.iter().map(|&arg| mapped(values, arg)).collect();
            let copy = b.value(data.op, &args, b.ty(data.results[0]));
            values.insert(data.results[0], b.flagged(copy, data.flags - Flags::NO_WRAP));
        }
        Range { start: mapped(values, self.start), bound: mapped(values, self.bound) }
    }

    /// Whether the count is the bound itself, unless that is negative.
    fn counts_from_zero(&self, f: &Function, range: Range) -> bool {
        self.compare == Compare::SLt && self.step == 1 && f.constant(range.start) == Some(0)
    }

    /// Whether the number of iterations surely fits a signed `i32`.
    pub fn is_short(&self, f: &Function) -> bool {
        let is_rising = self.compare == Compare::SLt && self.step > 0;
        is_rising && f.ty(self.counter).bits() <= 32 && f.constant(self.start).is_some_and(|start| start >= 0)
    }

    /// The number of iterations as a `ty`. For an empty range it is zero or negative.
    pub fn count(&self, b: &mut Builder, range: Range, ty: Type) -> Value {
        if self.counts_from_zero(b.function, range) {
            return b.resize(range.bound, ty, true);
        }
        let (low, high) = if self.step > 0 { (range.start, range.bound) } else { (range.bound, range.start) };
        let distance = b.binary(Binary::Sub, high, low);
        let distance = b.resize(distance, ty, false);
        let is_inclusive = matches!(self.compare, Compare::SLe | Compare::SGe | Compare::ULe | Compare::UGe);
        let distance = b.binary_int(Binary::Sub, distance, (!is_inclusive).into());
        let steps = b.binary_int(Binary::UDiv, distance, self.step.wrapping_abs());
        let (count, none) = (b.binary_int(Binary::Add, steps, 1), b.int(ty, 0));
        let is_entered = b.compare(self.compare, range.start, range.bound);
        b.select(is_entered, count, none)
    }

    /// The counter in the iteration of this number.
    pub fn counter_at(&self, b: &mut Builder, range: Range, number: Value) -> Value {
        let number = b.resize(number, b.ty(self.counter), true);
        let offset = if self.step == 1 { number } else { b.binary_int(Binary::Mul, number, self.step) };
        if b.function.constant(range.start) == Some(0) {
            return offset;
        }
        let counter = b.binary(Binary::Add, range.start, offset);
        b.flagged(counter, if self.is_short(b.function) { self.flags & Flags::NO_WRAP } else { Flags::empty() })
    }
}
