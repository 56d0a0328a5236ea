//! A function: arenas of values, instructions and blocks, and the tree that they form.

use std::ops::{Index, IndexMut};

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Flags, Loc, Name, Op, Type};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Inst(u32);
entity_impl!(Inst, "inst");

/// A list of instructions that ends with a terminator. A value is visible after its definition, in its own block
/// and the blocks nested there.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "block");

pub type ValueMap = FxHashMap<Value, Value>;

/// What `values` has for `value`, or else `value` itself.
pub fn mapped(values: &ValueMap, value: Value) -> Value {
    values.get(&value).copied().unwrap_or(value)
}

/// Where a value comes from, and its position there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Def {
    Result(Inst, usize),
    Param(Block, usize),
}

/// The block shape of a kernel that leaves it to each launch.
pub const ANY_BLOCK: [u32; 3] = [0; 3];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// Callable from outside the module.
    Export,
    Internal,
    /// Defined elsewhere. The body has parameters and no instructions.
    Import,
    /// A device entry point that is always launched with blocks of this shape, unless that is [`ANY_BLOCK`].
    Kernel {
        block: [u32; 3],
    },
}

#[derive(Clone, Debug)]
pub struct InstData {
    pub op: Op,
    pub args: SmallVec<[Value; 3]>,
    pub results: SmallVec<[Value; 1]>,
    pub blocks: SmallVec<[Block; 2]>,
    pub flags: Flags,
    pub loc: Loc,
    parent: Option<Block>,
}

#[derive(Clone, Debug, Default)]
struct BlockData {
    params: Vec<Value>,
    insts: Vec<Inst>,
    owner: Option<Inst>,
}

#[derive(Clone, Debug)]
struct ValueData {
    ty: Type,
    def: Def,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: Name,
    pub linkage: Linkage,
    pub result_types: Vec<Type>,
    /// Pointer parameters whose objects are reached through no other parameter or loaded pointer.
    pub noalias: Vec<Value>,
    /// What the source calls a value, for remarks and the text form. Names need not be unique.
    pub names: FxHashMap<Value, Name>,
    pub loc: Loc,
    body: Block,
    values: PrimaryMap<Value, ValueData>,
    insts: PrimaryMap<Inst, InstData>,
    blocks: PrimaryMap<Block, BlockData>,
}

impl Index<Inst> for Function {
    type Output = InstData;

    fn index(&self, inst: Inst) -> &InstData {
        &self.insts[inst]
    }
}

impl IndexMut<Inst> for Function {
    fn index_mut(&mut self, inst: Inst) -> &mut InstData {
        &mut self.insts[inst]
    }
}

impl Function {
    pub fn new(name: impl Into<Name>, linkage: Linkage, params: &[Type], results: &[Type]) -> Function {
        let mut blocks = PrimaryMap::new();
        let mut function = Function {
            name: name.into(),
            linkage,
            result_types: results.to_vec(),
            noalias: Vec::new(),
            names: FxHashMap::default(),
            loc: Loc::default(),
            body: blocks.push(BlockData::default()),
            values: PrimaryMap::new(),
            insts: PrimaryMap::new(),
            blocks,
        };
        for &ty in params {
            function.add_param(function.body, ty);
        }
        function
    }

    pub fn body(&self) -> Block {
        self.body
    }

    pub fn params(&self) -> &[Value] {
        self.block_params(self.body)
    }

    pub fn block_params(&self, block: Block) -> &[Value] {
        &self.blocks[block].params
    }

    pub fn insts(&self, block: Block) -> &[Inst] {
        &self.blocks[block].insts
    }

    pub fn terminator(&self, block: Block) -> Option<Inst> {
        self.insts(block).last().copied().filter(|&last| self[last].op.is_terminator())
    }

    /// The terminator of a finished block.
    pub fn end(&self, block: Block) -> Inst {
        self.terminator(block).expect("a block ends with a terminator")
    }

    /// The instructions of a finished block before its terminator.
    pub fn work(&self, block: Block) -> &[Inst] {
        self.insts(block).split_last().expect("a block ends with a terminator").1
    }

    /// The block that `inst` was last put in.
    pub fn parent(&self, inst: Inst) -> Block {
        self[inst].parent.expect("the instruction has been placed")
    }

    /// The instruction that holds `block`; none for the body.
    pub fn owner(&self, block: Block) -> Option<Inst> {
        self.blocks[block].owner
    }

    /// The instructions that enclose `block`, innermost first.
    pub fn ancestors(&self, block: Block) -> impl Iterator<Item = Inst> + '_ {
        std::iter::successors(self.owner(block), |&inst| self.owner(self[inst].parent?))
    }

    /// The `for`s and `loop`s that enclose `block`, innermost first.
    pub fn loops_around(&self, block: Block) -> impl Iterator<Item = Inst> + '_ {
        self.ancestors(block).filter(|&outer| self[outer].op.is_loop())
    }

    pub fn is_in_loop(&self, block: Block) -> bool {
        self.loops_around(block).next().is_some()
    }

    /// The innermost `for` or `loop` that encloses `inst`.
    pub fn loop_around(&self, inst: Inst) -> Option<Inst> {
        self.loops_around(self.parent(inst)).next()
    }

    /// Whether `block` has a `for` or a `loop`, at any depth.
    pub fn holds_loop(&self, block: Block) -> bool {
        let is_or_holds = |data: &InstData| data.op.is_loop() || data.blocks.iter().any(|&it| self.holds_loop(it));
        self.insts(block).iter().any(|&inst| is_or_holds(&self[inst]))
    }

    /// Whether `outer` holds `inst`, at any depth.
    pub fn is_inside(&self, inst: Inst, outer: Inst) -> bool {
        self.ancestors(self.parent(inst)).any(|ancestor| ancestor == outer)
    }

    pub fn is_kernel(&self) -> bool {
        matches!(self.linkage, Linkage::Kernel { .. })
    }

    pub fn ty(&self, value: Value) -> Type {
        self.values[value].ty
    }

    /// A builder may be given another function's value, which is for the verifier to refuse.
    pub(crate) fn ty_or_any(&self, value: Value) -> Type {
        self.values.get(value).map_or(Type::I64, |data| data.ty)
    }

    /// The caller makes the value's definition and its uses fit.
    pub fn set_type(&mut self, value: Value, ty: Type) {
        self.values[value].ty = ty;
    }

    pub fn types(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.ty(value)).collect()
    }

    pub fn def(&self, value: Value) -> Def {
        self.values[value].def
    }

    pub fn def_inst(&self, value: Value) -> Option<Inst> {
        match self.def(value) {
            Def::Result(inst, _) => Some(inst),
            Def::Param(..) => None,
        }
    }

    pub fn def_block(&self, value: Value) -> Block {
        match self.def(value) {
            Def::Result(inst, _) => self.parent(inst),
            Def::Param(block, _) => block,
        }
    }

    /// Whether `value` is defined in a block that `inst` holds, at any depth.
    pub fn is_defined_inside(&self, value: Value, inst: Inst) -> bool {
        self.ancestors(self.def_block(value)).any(|ancestor| ancestor == inst)
    }

    pub fn is_alloca(&self, value: Value) -> bool {
        self.def_inst(value).is_some_and(|inst| matches!(self[inst].op, Op::Alloca { .. }))
    }

    /// Gives `to` the name of `from`, if that has one.
    pub fn copy_name(&mut self, from: Value, to: Value) {
        let name = self.names.get(&from).cloned();
        self.names.extend(name.map(|name| (to, name)));
    }

    /// The bits of a constant.
    pub fn constant(&self, value: Value) -> Option<i64> {
        match self[self.def_inst(value)?].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The instructions of `block` and of all blocks nested in it, each before those that it holds.
    pub fn walk(&self, block: Block) -> Vec<Inst> {
        let mut found = Vec::new();
        self.insts(block).iter().for_each(|&inst| self.collect(inst, &mut found));
        found
    }

    /// `inst` and everything nested in it, in the order of [`walk`](Self::walk).
    pub fn walk_inst(&self, inst: Inst) -> Vec<Inst> {
        let mut found = Vec::new();
        self.collect(inst, &mut found);
        found
    }

    fn collect(&self, inst: Inst, found: &mut Vec<Inst>) {
        found.push(inst);
        for &block in &self[inst].blocks {
            self.insts(block).iter().for_each(|&inner| self.collect(inner, found));
        }
    }

    /// A `return` or `break` that leaves `inst`.
    pub fn exit_from(&self, inst: Inst) -> Option<Inst> {
        self.walk_inst(inst).into_iter().find(|&inner| match self[inner].op {
            Op::Return => true,
            Op::Break(target) => self.is_inside(inst, target),
            _ => false,
        })
    }

    /// An instruction that is in no block yet.
    pub fn create(&mut self, op: Op, args: &[Value], results: &[Type], loc: Loc) -> Inst {
        let (args, flags) = (args.into(), Flags::empty());
        let data = InstData { op, args, results: SmallVec::new(), blocks: SmallVec::new(), flags, loc, parent: None };
        let inst = self.insts.push(data);
        for &ty in results {
            self.add_result(inst, ty);
        }
        inst
    }

    /// Gives `owner` one more block.
    pub fn add_block(&mut self, owner: Inst, params: &[Type]) -> Block {
        let block = self.blocks.push(BlockData::default());
        self.attach_block(owner, block);
        for &ty in params {
            self.add_param(block, ty);
        }
        block
    }

    /// Makes an existing block the last one of `owner`. Its previous owner must be discarded.
    pub fn attach_block(&mut self, owner: Inst, block: Block) {
        self.blocks[block].owner = Some(owner);
        self[owner].blocks.push(block);
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let value = self.values.push(ValueData { ty, def: Def::Param(block, self.blocks[block].params.len()) });
        self.blocks[block].params.push(value);
        value
    }

    pub fn add_result(&mut self, inst: Inst, ty: Type) -> Value {
        let value = self.values.push(ValueData { ty, def: Def::Result(inst, self[inst].results.len()) });
        self[inst].results.push(value);
        value
    }

    /// Makes existing values the parameters of `block`.
    pub fn set_params(&mut self, block: Block, params: Vec<Value>) {
        for (position, &value) in params.iter().enumerate() {
            self.values[value].def = Def::Param(block, position);
        }
        self.blocks[block].params = params;
    }

    /// Makes existing values the results of `inst`.
    pub fn set_results(&mut self, inst: Inst, results: &[Value]) {
        for (position, &value) in results.iter().enumerate() {
            self.values[value].def = Def::Result(inst, position);
        }
        self[inst].results = results.into();
    }

    pub fn insert(&mut self, block: Block, position: usize, inst: Inst) {
        self[inst].parent = Some(block);
        self.blocks[block].insts.insert(position, inst);
    }

    pub fn insert_before(&mut self, place: Inst, inst: Inst) {
        self.insert(self.parent(place), self.position(place), inst);
    }

    pub fn append(&mut self, block: Block, inst: Inst) {
        self.insert(block, self.insts(block).len(), inst);
    }

    /// The position of `inst` in its block.
    pub fn position(&self, inst: Inst) -> usize {
        self.insts(self.parent(inst)).iter().position(|&other| other == inst).expect("the instruction is in its block")
    }

    /// Takes `inst` out of its block. It can be put back anywhere.
    pub fn remove(&mut self, inst: Inst) {
        let (block, position) = (self.parent(inst), self.position(inst));
        self.blocks[block].insts.remove(position);
    }

    /// Empties `block`, so that a pass can refill it in one sweep.
    pub fn take_insts(&mut self, block: Block) -> Vec<Inst> {
        std::mem::take(&mut self.blocks[block].insts)
    }

    /// Empties a finished block, and gives its [`work`](Self::work) and its terminator.
    pub fn take_work(&mut self, block: Block) -> (Vec<Inst>, Inst) {
        let (end, mut work) = (self.end(block), self.take_insts(block));
        work.pop();
        (work, end)
    }

    /// Rewrites every operand in the function, following chains in `replacements`.
    pub fn replace_uses(&mut self, replacements: &ValueMap) {
        if replacements.is_empty() {
            return;
        }
        for inst in self.walk(self.body) {
            for arg in &mut self[inst].args {
                while let Some(&replacement) = replacements.get(arg) {
                    *arg = replacement;
                }
            }
        }
    }
}
