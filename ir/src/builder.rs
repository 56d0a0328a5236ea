//! Appends instructions to a function, with result types worked out from the operands.

use rustc_hash::FxHashMap;

use crate::{
    Binary, Block, Cast, Compare, Flags, Function, Inst, Loc, Math, Name, Op, Space, Type, Unary, Value, ValueMap,
    mapped,
};

/// The header of a `for`: `for (i = start; i compare bound; i += step)`.
#[derive(Clone, Copy, Debug)]
pub struct Counter {
    pub start: Value,
    pub compare: Compare,
    pub bound: Value,
    pub step: i64,
    pub flags: Flags,
}

/// Appends instructions to a function. It checks nothing: [`verify`](crate::verify) does.
pub struct Builder<'f> {
    pub function: &'f mut Function,
    /// Instructions go to the end of this block.
    pub block: Block,
    /// The location of the instructions that follow.
    pub loc: Loc,
}

impl<'f> Builder<'f> {
    /// A builder at the end of the function's body.
    pub fn new(function: &'f mut Function) -> Builder<'f> {
        Builder { block: function.body(), loc: function.loc, function }
    }

    /// Lets `build` put instructions just before `inst`.
    pub fn before<T>(function: &'f mut Function, inst: Inst, build: impl FnOnce(&mut Self) -> T) -> T {
        let (block, loc, position) = (function.parent(inst), function[inst].loc, function.position(inst));
        let (all, mut builder) = (function.take_insts(block), Builder { function, block, loc });
        all[..position].iter().for_each(|&earlier| builder.function.append(block, earlier));
        let built = build(&mut builder);
        all[position..].iter().for_each(|&later| builder.function.append(block, later));
        built
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function.ty_or_any(value)
    }

    fn types(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.ty(value)).collect()
    }

    pub fn inst(&mut self, op: Op, args: &[Value], results: &[Type]) -> Inst {
        let inst = self.function.create(op, args, results, self.loc);
        self.function.append(self.block, inst);
        inst
    }

    pub fn value(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let inst = self.inst(op, args, &[ty]);
        self.function[inst].results[0]
    }

    /// Adds flags to the instruction that has just defined `value`, if one has.
    pub fn flagged(&mut self, value: Value, flags: Flags) -> Value {
        if let Some(inst) = self.function.def_inst(value) {
            self.function[inst].flags |= flags;
        }
        value
    }

    /// A constant with the low bits of `bits`.
    pub fn int(&mut self, ty: Type, bits: i64) -> Value {
        self.value(Op::Const(ty.wrap(bits)), &[], ty)
    }

    pub fn bool(&mut self, value: bool) -> Value {
        self.int(Type::Bool, value.into())
    }

    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        self.int(ty, ty.float_bits(value))
    }

    pub fn binary(&mut self, op: Binary, left: Value, right: Value) -> Value {
        self.value(Op::Binary(op), &[left, right], self.ty(left))
    }

    /// An integer operation whose right operand is a constant.
    pub fn binary_int(&mut self, op: Binary, left: Value, right: i64) -> Value {
        let right = self.int(self.ty(left), right);
        self.binary(op, left, right)
    }

    /// Every bit inverted; the negation of a `bool`.
    pub fn not(&mut self, value: Value) -> Value {
        self.binary_int(Binary::Xor, value, -1)
    }

    pub fn unary(&mut self, op: Unary, value: Value) -> Value {
        self.value(Op::Unary(op), &[value], self.ty(value))
    }

    pub fn fma(&mut self, left: Value, right: Value, addend: Value) -> Value {
        self.value(Op::Fma, &[left, right, addend], self.ty(left))
    }

    pub fn math(&mut self, function: Math, args: &[Value]) -> Value {
        self.value(Op::Math(function), args, args.first().map_or(Type::F64, |&first| self.ty(first)))
    }

    pub fn compare(&mut self, op: Compare, left: Value, right: Value) -> Value {
        self.value(Op::Compare(op), &[left, right], Type::Bool)
    }

    pub fn compare_int(&mut self, op: Compare, left: Value, right: i64) -> Value {
        let right = self.int(self.ty(left), right);
        self.compare(op, left, right)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.value(Op::Select, &[condition, if_true, if_false], self.ty(if_true))
    }

    pub fn cast(&mut self, op: Cast, value: Value, ty: Type) -> Value {
        self.value(Op::Cast(op), &[value], ty)
    }

    /// The bits of `value` as `ty`, which may be its own type.
    pub fn reinterpret(&mut self, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty { value } else { self.cast(Cast::Bits, value, ty) }
    }

    /// An integer or `bool` as the integer type `ty`: truncated, unchanged or extended.
    pub fn resize(&mut self, value: Value, ty: Type, signed: bool) -> Value {
        let from = self.ty(value);
        match ty.bits().cmp(&from.bits()) {
            std::cmp::Ordering::Less => self.cast(Cast::Trunc, value, ty),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater if signed && from != Type::Bool => self.cast(Cast::SExt, value, ty),
            std::cmp::Ordering::Greater => self.cast(Cast::ZExt, value, ty),
        }
    }

    pub fn index(&mut self, pointer: Value, index: Value, stride: Value) -> Value {
        self.value(Op::Index, &[pointer, index, stride], self.ty(pointer))
    }

    /// [`index`](Self::index) with a constant stride.
    pub fn element(&mut self, pointer: Value, index: Value, stride: i64) -> Value {
        let stride = self.int(Type::I64, stride);
        self.index(pointer, index, stride)
    }

    pub fn field(&mut self, pointer: Value, offset: i64) -> Value {
        self.value(Op::Field(offset), &[pointer], self.ty(pointer))
    }

    pub fn load(&mut self, ty: Type, pointer: Value) -> Value {
        self.value(Op::Load, &[pointer], ty)
    }

    pub fn store(&mut self, pointer: Value, value: Value) {
        self.inst(Op::Store, &[pointer, value], &[]);
    }

    /// In a kernel, whose first parameter points to the status word: asks for the original code to run.
    #[doc(hidden)]
    pub fn set_status(&mut self) {
        let one = self.int(Type::I32, 1);
        self.store(self.function.params()[0], one);
    }

    pub fn alloca(&mut self, space: Space, bytes: u32, align: u32) -> Value {
        self.value(Op::Alloca { bytes, align }, &[], Type::Ptr(space))
    }

    /// An [`alloca`](Self::alloca) that starts with the value `initial`.
    pub fn variable(&mut self, space: Space, initial: Value) -> Value {
        let bytes = self.ty(initial).bytes();
        let variable = self.alloca(space, bytes, bytes);
        self.store(variable, initial);
        variable
    }

    pub fn call(&mut self, callee: impl Into<Name>, args: &[Value], results: &[Type]) -> Vec<Value> {
        let inst = self.inst(Op::Call(callee.into()), args, results);
        self.function[inst].results.to_vec()
    }

    pub fn yield_(&mut self, values: &[Value]) {
        self.inst(Op::Yield, values, &[]);
    }

    pub fn break_(&mut self, target: Inst, values: &[Value]) {
        self.inst(Op::Break(target), values, &[]);
    }

    pub fn return_(&mut self, values: &[Value]) {
        self.inst(Op::Return, values, &[]);
    }

    /// Gives `owner` a block and lets `fill` build it. Unless `fill` ends the block, its result is yielded.
    pub fn nested(
        &mut self,
        owner: Inst,
        params: &[Type],
        fill: impl FnOnce(&mut Self, &[Value]) -> Vec<Value>,
    ) -> Vec<Type> {
        let block = self.function.add_block(owner, params);
        let outer = std::mem::replace(&mut self.block, block);
        let params = self.function.block_params(block).to_vec();
        let yielded = fill(self, &params);
        if self.function.terminator(block).is_none() {
            self.yield_(&yielded);
        }
        self.block = outer;
        self.types(&yielded)
    }

    /// An `if` whose results have the types that `then` gives.
    pub fn if_else(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Vec<Value>,
        otherwise: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        let inst = self.inst(Op::If, &[condition], &[]);
        let types = self.nested(inst, &[], |builder, _| then(builder));
        self.nested(inst, &[], |builder, _| otherwise(builder));
        types.into_iter().map(|ty| self.function.add_result(inst, ty)).collect()
    }

    pub fn if_then(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        let then = |builder: &mut Self| {
            then(builder);
            Vec::new()
        };
        self.if_else(condition, then, |_| Vec::new());
    }

    /// A `for`. `body` takes the counter and the carried values. Gives the final carried values.
    pub fn for_(
        &mut self,
        counter: Counter,
        initial: &[Value],
        body: impl FnOnce(&mut Self, Value, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let types = self.types(&[&[counter.start], initial].concat());
        let op = Op::For { compare: counter.compare, step: counter.step };
        let inst = self.inst(op, &[&[counter.start, counter.bound], initial].concat(), &types);
        self.function[inst].flags = counter.flags;
        self.nested(inst, &types, |builder, params| body(builder, params[0], &params[1..]));
        self.function[inst].results[1..].to_vec()
    }

    /// A `loop`. `body` takes the target for `break`, and the carried values.
    pub fn loop_(
        &mut self,
        initial: &[Value],
        results: &[Type],
        body: impl FnOnce(&mut Self, Inst, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let inst = self.inst(Op::Loop, initial, results);
        self.nested(inst, &self.types(initial), |builder, params| body(builder, inst, params));
        self.function[inst].results.to_vec()
    }

    /// A `scope`. `body` takes the target for `break`.
    pub fn scope(&mut self, results: &[Type], body: impl FnOnce(&mut Self, Inst) -> Vec<Value>) -> Vec<Value> {
        let inst = self.inst(Op::Scope, &[], results);
        self.nested(inst, &[], |builder, _| body(builder, inst));
        self.function[inst].results.to_vec()
    }

    /// A copy of `callee`'s body, in a `scope` that its returns leave.
    pub fn inline(&mut self, callee: &Function, args: &[Value]) -> Inst {
        let mut values: ValueMap = callee.params().iter().copied().zip(args.iter().copied()).collect();
        let scope = self.inst(Op::Scope, &[], &callee.result_types);
        self.nested(scope, &[], |builder, _| {
            callee.insts(callee.body()).iter().for_each(|&inst| _ = builder.copy(callee, inst, &mut values));
            Vec::new()
        });
        for inst in self.function.walk_inst(scope) {
            if self.function[inst].op == Op::Return {
                self.function[inst].op = Op::Break(scope);
            }
        }
        scope
    }

    /// Copies `inst` and all that it holds from another function (or an earlier clone of this one).
    ///
    /// Operands go through `values`, which gains the values that the copy defines. An operand that is not there, and
    /// the target of a `break` that leaves `inst`, stay as they are: that is right only for a clone.
    pub fn copy(&mut self, source: &Function, inst: Inst, values: &mut ValueMap) -> Inst {
        self.copy_with_targets(source, inst, values, &mut FxHashMap::default())
    }

    /// [Copies](Self::copy) `insts`, and gives what stands there for the operands of the terminator `end`.
    pub fn copy_up_to(&mut self, source: &Function, insts: &[Inst], end: Inst, values: &mut ValueMap) -> Vec<Value> {
        insts.iter().for_each(|&inst| _ = self.copy(source, inst, values));
        source[end].args.iter().map(|&arg| mapped(values, arg)).collect()
    }

    fn copy_with_targets(
        &mut self,
        source: &Function,
        inst: Inst,
        values: &mut ValueMap,
        targets: &mut FxHashMap<Inst, Inst>,
    ) -> Inst {
        let data = &source[inst];
        let op = match data.op {
            Op::Break(target) => Op::Break(*targets.get(&target).unwrap_or(&target)),
            ref op => op.clone(),
        };
        let args: Vec<Value> = data.args.iter().map(|&arg| mapped(values, arg)).collect();
        let copy = self.function.create(op, &args, &[], data.loc);
        self.function[copy].flags = data.flags;
        self.function.append(self.block, copy);
        let outer = self.block;
        for &block in &data.blocks {
            targets.insert(inst, copy);
            self.block = self.function.add_block(copy, &[]);
            for &param in source.block_params(block) {
                let new = self.function.add_param(self.block, source.ty(param));
                self.adopt(source, param, new, values);
            }
            for &inner in source.insts(block) {
                self.copy_with_targets(source, inner, values, targets);
            }
        }
        self.block = outer;
        for &result in &data.results {
            let new = self.function.add_result(copy, source.ty(result));
            self.adopt(source, result, new, values);
        }
        copy
    }

    fn adopt(&mut self, source: &Function, old: Value, new: Value, values: &mut ValueMap) {
        values.insert(old, new);
        if let Some(name) = source.names.get(&old) {
            self.function.names.insert(new, name.clone());
        }
    }
}
