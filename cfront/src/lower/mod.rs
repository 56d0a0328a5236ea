//! Lowers the tree to naive IR: every variable is memory, and every loop a `loop`.

mod access;
mod aggregate;
mod arithmetic;
mod bulk;
mod call;
mod device;
mod early_return;
mod error_exit;
mod expression;
mod host_call;
mod library;
mod memory;
mod range;
mod statement;
mod switch;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use polygpu_ir::{Builder, Compare, Flags, Function, Inst, Op, Type, Value};
use rustc_hash::FxHashMap;

pub use host_call::{Argument, HostCall};
pub use library::is_standard;

use crate::Dialect;
use crate::ast::{CFunction, Definition, FunctionId, Label, Obstacle, Unit, VariableId};
use crate::pragmas::{is_own, parallel_pragmas};
use crate::source::{Offset, Source, Span};
use crate::types::{CType, RecordId};
use access::Access;
use call::Callee;
use device::{Device, Enclosing, Evaluated};
use host_call::HostCalls;
use memory::Shaped;
pub use range::Input;

type Lowered<T> = Result<T, Obstacle>;

/// Leaves room under the verifier's limit for what later passes add.
const MAX_NESTING: usize = 64;

/// What all candidates of a translation unit share.
pub struct Translator<'a> {
    unit: &'a Unit,
    source: &'a Source<'a>,
    dialect: &'a Dialect,
    callees: FxHashMap<FunctionId, Lowered<Rc<Callee>>>,
    /// The callees that are being lowered, outermost first.
    open: Vec<FunctionId>,
    /// Only where OpenMP's device code is lowered, and no candidates.
    device: Option<Device<'a>>,
    /// A pointer reaches only objects of the type that it points to, apart from bytes and unions.
    has_strict_aliasing: bool,
}

impl<'a> Translator<'a> {
    pub fn new(unit: &'a Unit, source: &'a Source, dialect: &'a Dialect) -> Translator<'a> {
        // libclang does not tell which types have the attribute.
        let has_strict_aliasing = dialect.strict_aliasing
            && memchr::memmem::find(source.text, b"may_alias").is_none()
            && !unit.functions.values().filter_map(CFunction::imported).any(|it| it.settings.allows_punning);
        Translator {
            unit,
            source,
            dialect,
            callees: FxHashMap::default(),
            open: Vec::new(),
            device: None,
            has_strict_aliasing,
        }
    }
}

/// A variable that is declared outside the code that is being lowered.
struct Free {
    /// Stands for its address until it is known how the variable is passed.
    address: Value,
    /// Where this code first names it; none if only callees do.
    named_at: Option<Offset>,
    /// Stand-ins for the variable sizes of its type, by their level.
    sizes: BTreeMap<usize, Value>,
}

/// Where `return` leaves its value.
#[derive(Clone, Copy)]
enum Returns {
    /// This is a range or an OpenMP construct, so it cannot return.
    Never,
    Directly,
    Through(Value),
}

/// The state of lowering one range or one callee.
struct Lowering<'l, 'a> {
    translator: &'l mut Translator<'a>,
    unit: &'a Unit,
    definition: &'a Definition,
    builder: Builder<'l>,
    returns: Returns,
    locals: FxHashMap<VariableId, Value>,
    free: BTreeMap<VariableId, Free>,
    /// The bytes of a variable level of a type. Levels count from the innermost, which is 1, so that a subscript or a
    /// dereference does not change them.
    sizes: FxHashMap<(Shaped, usize), Value>,
    /// In the order of lowering.
    accesses: Vec<Access>,
    calls: Vec<Rc<Callee>>,
    /// The records whose layout the IR relies on.
    records: BTreeSet<RecordId>,
    break_targets: Vec<Inst>,
    continue_targets: Vec<Inst>,
    /// The labels ahead, each with the scope that ends there.
    labels: Vec<(Label, Inst)>,
    nesting: usize,
    /// The deepest nesting so far, with calls inlined.
    deepest: usize,
    loop_depth: usize,
    /// The variables in the step of the innermost loop.
    counters: Vec<VariableId>,
    /// The first `memmove`, which is taken to be between different arrays.
    first_move: Option<Offset>,
    enclosing: Enclosing<'a>,
    evaluated: Evaluated,
    host: HostCalls,
    early_return: Option<early_return::EarlyReturn>,
}

impl<'l, 'a> Lowering<'l, 'a> {
    fn new(translator: &'l mut Translator<'a>, definition: &'a Definition, function: &'l mut Function) -> Self {
        Lowering {
            unit: translator.unit,
            translator,
            definition,
            builder: Builder::new(function),
            returns: Returns::Never,
            locals: FxHashMap::default(),
            free: BTreeMap::new(),
            sizes: FxHashMap::default(),
            accesses: Vec::new(),
            calls: Vec::new(),
            records: BTreeSet::new(),
            break_targets: Vec::new(),
            continue_targets: Vec::new(),
            labels: Vec::new(),
            nesting: 0,
            deepest: 0,
            loop_depth: 0,
            counters: Vec::new(),
            first_move: None,
            enclosing: Enclosing::default(),
            evaluated: Evaluated::default(),
            host: HostCalls::default(),
            early_return: None,
        }
    }

    /// The builder, for instructions that come from the text at `offset`.
    fn at(&mut self, offset: Offset) -> &mut Builder<'l> {
        self.builder.loc = self.translator.source.loc(offset);
        &mut self.builder
    }

    fn has_ended(&self) -> bool {
        self.builder.function.terminator(self.builder.block).is_some()
    }

    /// Notes that code reaches this many levels below the current block.
    fn descend(&mut self, levels: usize, at: Offset) -> Lowered<()> {
        self.deepest = self.deepest.max(self.nesting + levels);
        if self.deepest > MAX_NESTING { Err(Obstacle::new(at, "the code is nested too deeply")) } else { Ok(()) }
    }

    /// Gives `owner` a block and lets `fill` build it. Unless `fill` ends the block, its value is yielded.
    fn nested(
        &mut self,
        owner: Inst,
        at: Offset,
        fill: impl FnOnce(&mut Self) -> Lowered<Option<Value>>,
    ) -> Lowered<()> {
        self.descend(1, at)?;
        let block = self.builder.function.add_block(owner, &[]);
        let outer = std::mem::replace(&mut self.builder.block, block);
        self.nesting += 1;
        let value = fill(self)?;
        self.nesting -= 1;
        if !self.has_ended() {
            self.at(at).yield_(value.as_slice());
        }
        self.builder.block = outer;
        Ok(())
    }

    /// An `if`, whose arms `arm` builds for true and for false. They give a value if there is a `result`.
    fn branch(
        &mut self,
        condition: Value,
        result: Option<Type>,
        at: Offset,
        mut arm: impl FnMut(&mut Self, bool) -> Lowered<Option<Value>>,
    ) -> Lowered<Option<Value>> {
        let inst = self.at(at).inst(Op::If, &[condition], result.as_slice());
        self.nested(inst, at, |this| arm(this, true))?;
        self.nested(inst, at, |this| arm(this, false))?;
        Ok(self.builder.function[inst].results.first().copied())
    }

    /// An `if` with no `else`.
    fn when(&mut self, condition: Value, at: Offset, then: impl FnOnce(&mut Self) -> Lowered<()>) -> Lowered<()> {
        let inst = self.at(at).inst(Op::If, &[condition], &[]);
        self.nested(inst, at, |this| then(this).map(|()| None))?;
        self.nested(inst, at, |_| Ok(None))
    }

    /// A `for` over the `i64`s from 0 up to `count`.
    fn repeat(&mut self, count: Value, at: Offset, body: impl FnOnce(&mut Self, Value) -> Lowered<()>) -> Lowered<()> {
        let start = self.at(at).int(Type::I64, 0);
        let inst = self.builder.inst(Op::For { compare: Compare::SLt, step: 1 }, &[start, count], &[Type::I64]);
        self.builder.function[inst].flags = Flags::NO_WRAP;
        self.nested(inst, at, |this| {
            let index = this.builder.function.add_param(this.builder.block, Type::I64);
            body(this, index).map(|()| None)
        })
    }

    /// Whether this is a range's own code, and not a callee's or the device's.
    fn is_range(&self) -> bool {
        matches!(self.returns, Returns::Never) && !self.is_on_device()
    }

    /// The type of a value that must be a scalar.
    fn scalar(&self, ty: &CType, at: Offset) -> Lowered<Type> {
        match (ty.scalar(), self.definition.settings.pins_floats) {
            (Some(scalar), Some(reason)) if scalar.is_float() => Err(Obstacle::new(at, reason)),
            (Some(scalar), _) => Ok(scalar),
            (None, _) => Err(unusable(ty, at)),
        }
    }

    fn refuse_parallel_pragmas(&self, span: &Span) -> Lowered<()> {
        let Translator { source, dialect, .. } = *self.translator;
        let mut pragmas = source.pragmas_in(span).iter().filter(|_| !self.is_on_device());
        if let Some(pragma) = pragmas.find(|pragma| is_own(source, pragma, "host")) {
            return Err(Obstacle::new(pragma.span.start, "`#pragma polygpu host` governs a loop inside it"));
        }
        match parallel_pragmas(source.pragmas_in(span), dialect).next() {
            Some(pragma) => Err(Obstacle::new(
                pragma.span.start,
                format!("`#pragma {}` is left to the host compiler", pragma.name()),
            )),
            None => Ok(()),
        }
    }
}

/// Why a value or object of this type cannot be used.
fn unusable(ty: &CType, at: Offset) -> Obstacle {
    match ty.element() {
        CType::Unsupported(reason) => Obstacle::new(at, &**reason),
        _ if ty.variable_levels() > 0 => Obstacle::new(at, "a variable-length array is allocated here"),
        _ => Obstacle::new(at, "a value of this type is not supported here"),
    }
}
