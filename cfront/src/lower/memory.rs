//! Variables, their addresses, and the sizes of their types.

use std::collections::BTreeMap;

use polygpu_ir::{Binary, Flags, Op, Space, Type, Value};

use super::access::{Access, Root};
use super::{Free, Lowered, Lowering, unusable};
use crate::ast::{Declarator, Expr, ExprKind, Obstacle, Storage, VariableId};
use crate::source::Offset;
use crate::types::{CType, Length};

/// Where the variable lengths of a type were written.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Shaped {
    Variable(VariableId),
    Cast(Offset),
}

const MAX_LOCAL_BYTES: i64 = 1 << 30;
/// A constant table that is `static` in a block becomes a local, which every run of the block fills.
const MAX_TABLE_BYTES: i64 = 512;

impl Lowering<'_, '_> {
    /// A value that no block defines yet.
    pub(super) fn stand_in(&mut self, ty: Type) -> Value {
        let inst = self.builder.function.create(Op::Const(0), &[], &[ty], self.builder.loc);
        self.builder.function[inst].results[0]
    }

    /// The address of a variable, which the text names at `named_at` or a callee needs.
    pub(super) fn variable_address(&mut self, variable: VariableId, named_at: Option<Offset>) -> Value {
        if let Some(&address) = self.locals.get(&variable) {
            return address;
        } else if self.is_static_here(variable) {
            return self.static_address(variable);
        }
        self.free_variable(variable, named_at).address
    }

    fn free_variable(&mut self, variable: VariableId, named_at: Option<Offset>) -> &mut Free {
        let mut free = self.free.remove(&variable).unwrap_or_else(|| Free {
            address: self.stand_in(Type::PTR),
            named_at,
            sizes: BTreeMap::new(),
        });
        free.named_at = free.named_at.or(named_at);
        self.free.entry(variable).or_insert(free)
    }

    pub(super) fn name(&mut self, value: Value, variable: VariableId) {
        self.builder.function.names.insert(value, self.unit.variables[variable].name.as_str().into());
    }

    /// Notes that the IR depends on the size and members of `ty`.
    pub(super) fn rely_on(&mut self, ty: &CType, at: Offset) -> Lowered<()> {
        if let &CType::Record { id, .. } = ty.element() {
            if self.unit.records[id].spelling.is_none() && !self.is_on_device() {
                return Err(Obstacle::new(at, "this struct or union has no name by which to check its layout"));
            }
            self.records.insert(id);
        }
        Ok(())
    }

    pub(super) fn allocate(&mut self, ty: &CType, at: Offset) -> Lowered<Value> {
        self.rely_on(ty, at)?;
        match ty.size() {
            Some(bytes @ ..=MAX_LOCAL_BYTES) => {
                // An array may have `_Alignas`, or rely on the host's ABI, to hold any type that fits in it.
                let bytes = bytes.max(1);
                let align =
                    if matches!(ty, CType::Array(..)) { ty.align().max(1 << bytes.ilog2()) } else { ty.align() };
                Ok(self.at(at).alloca(Space::Generic, bytes as u32, align.min(16) as u32))
            }
            Some(_) => Err(Obstacle::new(at, "this local is too large")),
            None => Err(unusable(ty, at)),
        }
    }

    /// Makes room for a variable, unless that has been done.
    pub(super) fn reserve(&mut self, declarator: &Declarator) -> Lowered<Value> {
        let variable = &self.unit.variables[declarator.variable];
        let refuse = |what: &str| Err(Obstacle::new(declarator.at, format!("`{}` {what}", variable.name)));
        let is_small_table = variable.is_table()
            && !variable.escapes
            && variable.ty.size().is_some_and(|bytes| bytes <= MAX_TABLE_BYTES);
        match (variable.storage, self.locals.get(&declarator.variable)) {
            (Storage::Global, _) => return refuse("is declared `extern` in a block"),
            // A jump may pass over the declaration of one that was reserved early.
            (Storage::StaticLocal, early) if !is_small_table || early.is_some() => {
                return refuse("is `static` in a block, so its address cannot be passed");
            }
            _ if variable.has_cleanup => return refuse("has a `cleanup` attribute"),
            (_, Some(&address)) => return Ok(address),
            _ => {}
        }
        let address = self.allocate(&variable.ty, declarator.at)?;
        self.name(address, declarator.variable);
        self.locals.insert(declarator.variable, address);
        Ok(address)
    }

    pub(super) fn declare(&mut self, declarator: &Declarator) -> Lowered<()> {
        let variable = &self.unit.variables[declarator.variable];
        if self.is_on_device() && !variable.is_automatic() {
            return Ok(());
        } else if self.is_on_device() && variable.ty.is_variable_array() {
            return self.declare_variable_array(declarator);
        }
        let address = self.reserve(declarator)?;
        self.measure_variable(declarator)?;
        declarator.initializer.as_ref().map_or(Ok(()), |initializer| self.initialize(address, initializer))
    }

    fn declare_variable_array(&mut self, declarator: &Declarator) -> Lowered<()> {
        let (id, at) = (declarator.variable, declarator.at);
        self.measure_variable(declarator)?;
        let address = self.allocate_like(id, at)?;
        self.name(address, id);
        self.locals.insert(id, address);
        declarator.initializer.as_ref().map_or(Ok(()), |initializer| self.initialize(address, initializer))
    }

    pub(super) fn measure_variable(&mut self, declarator: &Declarator) -> Lowered<()> {
        let ty = &self.unit.variables[declarator.variable].ty;
        self.measure(Shaped::Variable(declarator.variable), ty, &declarator.lengths)
    }

    /// Works out the variable sizes of a type where its `lengths` are written.
    pub(super) fn measure(&mut self, shaped: Shaped, ty: &CType, lengths: &[Expr]) -> Lowered<()> {
        let counts = lengths.iter().map(|length| self.value_as(length, &CType::LONG)).collect::<Lowered<Vec<_>>>()?;
        let arrays: Vec<&CType> = ty.levels().filter(|level| level.is_variable_array()).collect();
        for ((array, length), count) in arrays.into_iter().zip(lengths).zip(counts).rev() {
            let (level, element) = (array.variable_levels(), array.inner().unwrap_or(array));
            let element_size = match element {
                CType::Array(_, Length::Variable) => self.sizes[&(shaped, level - 1)],
                _ => self.fixed_size(element, length.at)?,
            };
            let size = self.at(length.at).binary(Binary::Mul, count, element_size);
            self.sizes.insert((shaped, level), self.builder.flagged(size, Flags::NO_WRAP));
        }
        Ok(())
    }

    fn fixed_size(&mut self, ty: &CType, at: Offset) -> Lowered<Value> {
        self.rely_on(ty, at)?;
        let bytes = if *ty == CType::Void { 1 } else { ty.size().ok_or_else(|| unusable(ty, at))? };
        Ok(self.at(at).int(Type::I64, bytes))
    }

    /// The bytes of `ty`, which is a level of the type of `expr`.
    pub(super) fn size(&mut self, ty: &CType, expr: &Expr) -> Lowered<Value> {
        if !ty.is_variable_array() {
            return self.fixed_size(ty, expr.at);
        }
        let level = ty.variable_levels();
        let size = match expr.kind {
            ExprKind::Variable(variable) => match self.sizes.get(&(Shaped::Variable(variable), level)) {
                // On the device, a local that has not been measured is a private copy.
                None if !self.locals.contains_key(&variable) || self.is_on_device() => {
                    self.free_size(variable, level, expr.at)
                }
                measured => measured.copied(),
            },
            ExprKind::Reshape => self.sizes.get(&(Shaped::Cast(expr.at), level)).copied(),
            ExprKind::Deref
            | ExprKind::AddressOf
            | ExprKind::Binary(_)
            | ExprKind::Update { .. }
            | ExprKind::Assign => {
                return self.size(ty, &expr.operands[0]);
            }
            _ => None,
        };
        size.ok_or_else(|| Obstacle::new(expr.at, "the size of this variable-length array cannot be followed"))
    }

    /// A size that the call site takes with `sizeof`. That evaluates its operand, so it must not load a pointer.
    fn free_size(&mut self, variable: VariableId, level: usize, at: Offset) -> Option<Value> {
        let ty = &self.unit.variables[variable].ty;
        if ty.levels().take(ty.depth_of_variable_level(level)).skip(1).any(CType::is_pointer) {
            return None;
        }
        let (stand_in, named_at) = (self.stand_in(Type::I64), (!self.is_on_device()).then_some(at));
        Some(*self.free_variable(variable, named_at).sizes.entry(level).or_insert(stand_in))
    }

    /// The address of an lvalue, or of a temporary that holds a struct's value.
    pub(super) fn address(&mut self, object: &Expr) -> Lowered<Value> {
        let at = object.at;
        let address = match (&object.kind, &object.operands[..]) {
            (&ExprKind::Variable(variable), _) => self.variable_address(variable, Some(at)),
            (&ExprKind::Function(function), _) => return self.function_address(function, at),
            (ExprKind::String(bytes), _) => self.string_address(bytes),
            // On the device it may be a function.
            (ExprKind::Deref, [pointer]) if self.is_on_device() => return self.value(pointer),
            (ExprKind::Deref, [pointer]) => self.value(pointer)?,
            (&ExprKind::Member(offset), [record]) => {
                let base = self.address(record)?;
                self.rely_on(&record.ty, at)?;
                self.at(at).field(base, offset)
            }
            (ExprKind::Literal, [list]) => {
                let temporary = self.allocate(&object.ty, at)?;
                self.initialize(temporary, list)?;
                temporary
            }
            _ => self.record_value(object)?,
        };
        if matches!(object.ty, CType::Unsupported(_)) { Err(unusable(&object.ty, at)) } else { Ok(address) }
    }

    /// `&object`, or an array that decays.
    pub(super) fn take_address(&mut self, object: &Expr) -> Lowered<Value> {
        // The braces of the rewrite would end its life early.
        let outlives = self.is_range() && self.nesting == 0;
        if outlives && object.walk().any(|part| matches!(part.kind, ExprKind::Literal)) {
            return Err(Obstacle::new(object.at, "this compound literal lives on after the loops"));
        }
        // From here on, accesses that we cannot follow may reach the variable, whatever their type.
        if let (Some(variable), Some(ty)) = (object.variable(), object.ty.scalar())
            && self.unit.variables[variable].escapes
        {
            self.accesses.push(Access { root: Root::Unknown, ty, writes: false, in_call: false });
        }
        self.address(object)
    }
}
