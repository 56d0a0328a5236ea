//! Rebuilds blocks in one forward sweep. What a pass emits goes before the instruction that it is visiting, and is
//! folded on the way.

use polygpu_ir::{
    Binary, Block, Builder, Cast, Compare, Flags, Function, Inst, Loc, Op, Type, Value, ValueMap, mapped,
};
use rustc_hash::FxHashMap;

use crate::fold::algebra::simplify;

pub struct Rewriter<'f> {
    pub f: &'f mut Function,
    /// Instructions go to the end of this block.
    pub block: Block,
    pub loc: Loc,
    pub changed: bool,
    replacements: ValueMap,
    /// The constants at the start of the function, which every block can see.
    constants: FxHashMap<(Type, i64), Value>,
}

impl<'f> Rewriter<'f> {
    pub fn new(f: &'f mut Function) -> Rewriter<'f> {
        let mut constants = FxHashMap::default();
        for &inst in f.insts(f.body()) {
            let Op::Const(bits) = f[inst].op else { break };
            constants.entry((f.ty(f[inst].results[0]), bits)).or_insert(f[inst].results[0]);
        }
        Rewriter { block: f.body(), loc: f.loc, changed: false, replacements: ValueMap::default(), constants, f }
    }

    /// Visits every instruction after those that it holds, and finishes.
    pub fn run_inside_out(f: &'f mut Function, mut visit: impl FnMut(&mut Self, Inst)) -> bool {
        let mut rewriter = Rewriter::new(f);
        rewriter.sweep_inside_out(rewriter.f.body(), &mut visit);
        rewriter.finish()
    }

    pub fn sweep_inside_out(&mut self, block: Block, visit: &mut impl FnMut(&mut Self, Inst)) {
        self.sweep(block, |rewriter, inst| {
            for inner in rewriter.f[inst].blocks.clone() {
                rewriter.sweep_inside_out(inner, visit);
            }
            visit(rewriter, inst);
        });
    }

    /// Empties `block` and visits what was in it. An instruction is dropped unless `visit` keeps it.
    pub fn sweep(&mut self, block: Block, mut visit: impl FnMut(&mut Self, Inst)) {
        let outer = (std::mem::replace(&mut self.block, block), self.loc);
        for inst in self.f.take_insts(block) {
            if self.f.terminator(block).is_some() {
                break;
            }
            self.resolve_operands(inst);
            self.loc = self.f[inst].loc;
            visit(self, inst);
        }
        (self.block, self.loc) = outer;
    }

    /// Applies the replacements that the sweep has passed by. Gives whether the function has changed.
    pub fn finish(self) -> bool {
        let (f, body) = (&mut *self.f, self.block);
        f.replace_uses(&self.replacements);
        let mut insts = f.take_insts(body);
        let leading = insts.iter().take_while(|&&inst| matches!(f[inst].op, Op::Const(_))).count();
        insts[..leading].sort_by_key(|&inst| (f.ty(f[inst].results[0]), f.constant(f[inst].results[0])));
        insts.into_iter().for_each(|inst| f.append(body, inst));
        self.changed
    }

    pub fn keep(&mut self, inst: Inst) {
        self.f.append(self.block, inst);
    }

    /// Makes every use of `old` a use of `new`, which inherits the name if it has none.
    pub fn replace(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        if old != new {
            self.inherit_name(old, new);
            self.replacements.insert(old, new);
            self.changed = true;
        }
    }

    pub fn replace_results(&mut self, inst: Inst, values: &[Value]) {
        for (old, &new) in self.f[inst].results.clone().into_iter().zip(values) {
            self.replace(old, new);
        }
        self.changed = true;
    }

    pub fn inherit_name(&mut self, from: Value, to: Value) {
        if let Some(name) = self.f.names.get(&from).filter(|_| self.f.constant(to).is_none()).cloned() {
            self.f.names.entry(to).or_insert(name);
        }
    }

    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(&replacement) = self.replacements.get(&value) {
            value = replacement;
        }
        value
    }

    pub fn resolve_operands(&mut self, inst: Inst) {
        for position in 0..self.f[inst].args.len() {
            self.f[inst].args[position] = self.resolve(self.f[inst].args[position]);
        }
    }

    /// Applies the replacements so far to `inst` and all that it holds.
    pub fn resolve_inside(&mut self, inst: Inst) {
        self.f.walk_inst(inst).into_iter().for_each(|inner| self.resolve_operands(inner));
    }

    /// Puts what `emit` emits at the start of `block`.
    pub fn prepend<T>(&mut self, block: Block, emit: impl FnOnce(&mut Self) -> T) -> T {
        let (later, outer) = (self.f.take_insts(block), std::mem::replace(&mut self.block, block));
        let emitted = emit(self);
        later.into_iter().for_each(|inst| self.keep(inst));
        self.block = outer;
        emitted
    }

    /// Moves the instructions of `block` here, and gives what it yields. If it ends otherwise, so does this block.
    pub fn splice(&mut self, block: Block) -> Option<Vec<Value>> {
        self.changed = true;
        for inst in self.f.take_insts(block) {
            if self.f[inst].op == Op::Yield {
                return Some(self.f[inst].args.iter().map(|&arg| self.resolve(arg)).collect());
            }
            self.keep(inst);
        }
        None
    }

    /// Puts the instructions of `block` in the place of its owner, whose results become what the block yields.
    pub fn dissolve(&mut self, owner: Inst, block: Block) {
        if let Some(values) = self.splice(block) {
            self.replace_results(owner, &values);
        }
    }

    /// A builder at the current place, for instructions that need no folding.
    pub fn builder(&mut self) -> Builder<'_> {
        Builder { function: self.f, block: self.block, loc: self.loc }
    }

    pub fn constant(&mut self, ty: Type, bits: i64) -> Value {
        let bits = ty.wrap(bits);
        *self.constants.entry((ty, bits)).or_insert_with(|| {
            let inst = self.f.create(Op::Const(bits), &[], &[ty], self.loc);
            self.f.insert(self.f.body(), 0, inst);
            self.f[inst].results[0]
        })
    }

    pub fn bool(&mut self, value: bool) -> Value {
        self.constant(Type::Bool, value.into())
    }

    pub fn zeros(&mut self, types: &[Type]) -> Vec<Value> {
        types.iter().map(|&ty| self.constant(ty, 0)).collect()
    }

    /// Visits a constant: there is one of each, at the start of the function. That counts as no change.
    pub fn share_constant(&mut self, inst: Inst, bits: i64) {
        let value = self.f[inst].results[0];
        let shared = self.constant(self.f.ty(value), bits);
        if shared == value {
            self.keep(inst);
        } else {
            self.replacements.insert(value, shared);
        }
    }

    /// The value of an operation with one result and no blocks.
    pub fn emit(&mut self, op: Op, args: &[Value], ty: Type, flags: Flags) -> Value {
        let args: smallvec::SmallVec<[Value; 3]> = args.iter().map(|&arg| self.resolve(arg)).collect();
        simplify(self, &op, &args, ty, flags).unwrap_or_else(|| {
            let mut builder = self.builder();
            let value = builder.value(op, &args, ty);
            builder.flagged(value, flags)
        })
    }

    /// Emits an operation with one result and no blocks again, with operands and result going through `values`.
    pub fn emit_again(&mut self, inst: Inst, values: &mut ValueMap) {
        let data = self.f[inst].clone();
        let args: Vec<Value> = data.args.iter().map(|&arg| mapped(values, arg)).collect();
        let outer = std::mem::replace(&mut self.loc, data.loc);
        let copy = self.emit(data.op, &args, self.f.ty(data.results[0]), data.flags);
        self.loc = outer;
        self.inherit_name(data.results[0], copy);
        values.insert(data.results[0], copy);
    }

    pub fn binary(&mut self, op: Binary, left: Value, right: Value) -> Value {
        self.arithmetic(op, left, right, false)
    }

    pub fn arithmetic(&mut self, op: Binary, left: Value, right: Value, no_wrap: bool) -> Value {
        let flags = if no_wrap { Flags::NO_WRAP } else { Flags::empty() };
        self.emit(Op::Binary(op), &[left, right], self.f.ty(left), flags)
    }

    pub fn arithmetic_int(&mut self, op: Binary, left: Value, right: i64, no_wrap: bool) -> Value {
        let right = self.constant(self.f.ty(left), right);
        self.arithmetic(op, left, right, no_wrap)
    }

    pub fn not(&mut self, value: Value) -> Value {
        self.arithmetic_int(Binary::Xor, value, -1, false)
    }

    pub fn compare(&mut self, op: Compare, left: Value, right: Value) -> Value {
        self.emit(Op::Compare(op), &[left, right], Type::Bool, Flags::empty())
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.emit(Op::Select, &[condition, if_true, if_false], self.f.ty(if_true), Flags::empty())
    }

    pub fn cast(&mut self, op: Cast, value: Value, ty: Type) -> Value {
        if self.f.ty(value) == ty { value } else { self.emit(Op::Cast(op), &[value], ty, Flags::empty()) }
    }

    /// An integer as the type `ty`: truncated, unchanged, or extended by `extension`.
    pub fn resize(&mut self, extension: Cast, value: Value, ty: Type) -> Value {
        self.cast(if ty.bits() < self.f.ty(value).bits() { Cast::Trunc } else { extension }, value, ty)
    }

    pub fn index(&mut self, pointer: Value, index: Value, stride: Value) -> Value {
        self.emit(Op::Index, &[pointer, index, stride], self.f.ty(pointer), Flags::empty())
    }
}
