//! Reductions of scalars, arrays and array sections.

use polygpu_ir::{Binary, Reduction, Type, Value};

use super::super::{Lowered, Lowering};
use super::in_place::only_combines;
use super::library::MAX_VARIABLE_BYTES;
use super::sharing::Privates;
use crate::ast::{Combiner, Obstacle};
use crate::openmp::{self, Clause, ClauseKind, Construct, Item, Leaf, SelectorKind};
use crate::source::Offset;
use crate::types::CType;

/// For a larger array, atomic updates of the original are cheaper than a copy for each thread.
const MAX_COPIED_BYTES: i64 = 256;

/// The lock under which partial results are combined by the user's code.
const LOCK: &str = "__omp_reduction";

#[derive(Clone, Copy)]
enum Method<'u> {
    BuiltIn(Reduction, Type),
    Declared(&'u Combiner),
}

/// One thread's share of a reduction.
pub struct Partial<'u> {
    method: Method<'u>,
    original: Value,
    copy: Value,
    /// Of an array: the number of its elements, and the bytes of each.
    elements: Option<(Value, i64)>,
}

fn typed(operator: openmp::Reduction, ty: &CType) -> Option<Reduction> {
    use openmp::Reduction as Written;
    let by_type = |float, signed, unsigned| super::super::arithmetic::by_kind(ty, float, signed, unsigned);
    let reduction = match (operator, *ty == CType::Bool) {
        (Written::Add | Written::Max, true) | (Written::LogicalOr, _) => Reduction::LogicalOr,
        (Written::And | Written::Min, true) | (Written::LogicalAnd, _) => Reduction::LogicalAnd,
        (Written::Add, _) => Reduction::Add,
        (Written::Multiply, _) => Reduction::Mul,
        (Written::And, _) => Reduction::And,
        (Written::Or, _) => Reduction::Or,
        (Written::Xor, _) => Reduction::Xor,
        (Written::Min, _) => by_type(Reduction::FMin, Reduction::SMin, Reduction::UMin),
        (Written::Max, _) => by_type(Reduction::FMax, Reduction::SMax, Reduction::UMax),
    };
    Some(reduction).filter(|reduction| ty.scalar().is_some_and(|scalar| reduction.takes(scalar)))
}

/// The bytes that an item selects from an array.
struct Extent {
    offset: Value,
    bytes: Value,
    known_bytes: Option<i64>,
}

impl<'a> Lowering<'_, 'a> {
    /// Calls `visit` with each element of the original and of the copy.
    fn each_pair(
        &mut self,
        partial: &Partial,
        at: Offset,
        visit: impl FnOnce(&mut Self, [Value; 2]) -> Lowered<()>,
    ) -> Lowered<()> {
        let arrays = [partial.original, partial.copy];
        let Some((count, stride)) = partial.elements else { return visit(self, arrays) };
        self.repeat(count, at, |this, index| {
            let elements = arrays.map(|array| this.builder.element(array, index, stride));
            visit(this, elements)
        })
    }

    fn initialize_partial(&mut self, partial: &Partial, at: Offset) -> Lowered<()> {
        self.each_pair(partial, at, |this, [original, copy]| match partial.method {
            Method::BuiltIn(reduction, ty) => {
                let identity = this.at(at).int(ty, reduction.identity(ty));
                this.builder.store(copy, identity);
                Ok(())
            }
            Method::Declared(Combiner { variables: [.., omp_orig, omp_priv], first_value, initialize, .. }) => {
                this.locals.extend([(*omp_orig, original), (*omp_priv, copy)]);
                match first_value {
                    Some(value) => this.initialize(copy, value)?,
                    None => this.clear(copy, &this.unit.variables[*omp_priv].ty, at)?,
                }
                initialize.iter().try_for_each(|call| this.evaluate(call).map(|_| ()))
            }
        })
    }

    pub(super) fn end_reduction(&mut self, partial: &Partial, at: Offset) -> Lowered<()> {
        match partial.method {
            Method::BuiltIn(reduction, ty) => self.each_pair(partial, at, |this, [original, copy]| {
                let value = this.at(at).load(ty, copy);
                this.builder.omp_reduce(reduction, original, value);
                Ok(())
            }),
            Method::Declared(Combiner { variables: [omp_in, omp_out, ..], combine, .. }) => {
                self.critical(LOCK, at, |this| {
                    this.each_pair(partial, at, |this, [original, copy]| {
                        this.locals.extend([(*omp_out, original), (*omp_in, copy)]);
                        this.evaluate(combine).map(|_| ())
                    })
                })
            }
        }
    }

    fn method(&self, construct: &Construct, clause: &Clause, item: &Item) -> Lowered<Method<'a>> {
        let element = construct.expr(&item.span).ty.element();
        if let ClauseKind::Reduction(_, Some(operator)) = clause.kind
            && let Some(reduction) = typed(operator, element)
        {
            return self.scalar(element, item.span.start).map(|ty| Method::BuiltIn(reduction, ty));
        }
        let name = &self.unit.variables[construct.variable(item)].name;
        let message = match (construct.combiner(clause, item, self.unit), element) {
            (Some(combiner), _) => return combiner.as_ref().map(Method::Declared).map_err(Obstacle::clone),
            (None, CType::Unsupported(reason)) => reason.to_string(),
            (None, _) if matches!(clause.kind, ClauseKind::Reduction(_, None)) => {
                format!("no `declare reduction` of this name has the type of `{name}` as the first in its list")
            }
            (None, _) => format!("this reduction does not take the type of `{name}`"),
        };
        Err(Obstacle::new(item.span.start, message))
    }

    /// Gives none where the original is updated in place.
    pub(super) fn begin_reduction(
        &mut self,
        construct: &Construct,
        (clause, item): (&Clause, &Item),
        privates: &mut Privates,
    ) -> Lowered<Option<Partial<'a>>> {
        let (method, at) = (self.method(construct, clause, item)?, item.span.start);
        let Some(partial) = self.partial(construct, (clause, item), method, privates)? else { return Ok(None) };
        self.initialize_partial(&partial, at)?;
        if let Method::Declared(combiner) = method
            && combiner.expressions().any(|expr| expr.mentions(combiner.variables[2]))
        {
            // Nobody may combine before all have read the original, and teams cannot wait for each other.
            if construct.directive.has(Leaf::Teams)
                || construct.directive.has(Leaf::Loop) && self.enclosing.innermost == Some(Leaf::Teams)
            {
                return Err(Obstacle::new(
                    at,
                    "an initializer that uses `omp_orig` is not supported in a reduction over teams",
                ));
            }
            self.at(at).omp_barrier();
        }
        Ok(Some(partial))
    }

    fn extent(&mut self, construct: &Construct, item: &Item) -> Lowered<Extent> {
        let selections = construct.selections(item);
        let (variable, last) = (selections[0], selections[selections.len() - 1]);
        let mut extent = Extent {
            offset: self.at(item.span.start).int(Type::I64, 0),
            bytes: self.size(&last.ty, variable)?,
            known_bytes: last.ty.size(),
        };
        for (depth, (selector, [lower, length])) in item.selectors.iter().zip(construct.bounds(item)).enumerate() {
            let array = &selections[depth].ty;
            if selector.is_member() || depth > 0 && array.is_pointer() {
                return Err(Obstacle::new(
                    selector.span.start,
                    "a reduction takes a variable, or elements of one array",
                ));
            }
            let stride = self.size(&selections[depth + 1].ty, variable)?;
            let first = lower
                .map(|lower| self.value_as(lower, &CType::LONG))
                .unwrap_or_else(|| Ok(self.builder.int(Type::I64, 0)))?;
            extent.offset = self.advance(extent.offset, first, stride);
            let (count, known) = match (&selector.kind, length) {
                (SelectorKind::Element, _) => continue,
                (_, Some(length)) => (self.value_as(length, &CType::LONG)?, length.widened_integer(self.unit)),
                (_, None) => {
                    let whole = self.size(array, variable)?;
                    let count = self.builder.binary(Binary::SDiv, whole, stride);
                    (self.builder.binary(Binary::Sub, count, first), array.length())
                }
            };
            extent.bytes = self.builder.binary(Binary::Mul, extent.bytes, count);
            extent.known_bytes = extent.known_bytes.zip(known).and_then(|(bytes, count)| bytes.checked_mul(count));
        }
        Ok(extent)
    }

    /// Makes room for a private copy, unless the original is updated in place.
    fn partial(
        &mut self,
        construct: &Construct,
        (clause, item): (&Clause, &Item),
        method: Method<'a>,
        privates: &mut Privates,
    ) -> Lowered<Option<Partial<'a>>> {
        let (id, at) = (construct.variable(item), item.span.start);
        let (variable, element) = (&self.unit.variables[id], construct.expr(&item.span).ty.element());
        let address = self.variable_address(id, Some(at));
        if item.selectors.is_empty() && !matches!(variable.ty, CType::Array(..)) {
            let copy = self.allocate(element, at)?;
            self.rebind(privates, id, copy);
            return Ok(Some(Partial { method, original: address, copy, elements: None }));
        }
        let Extent { offset, bytes, known_bytes } = self.extent(construct, item)?;
        let whole = variable.ty.size().or(variable.known_bytes).filter(|_| variable.ty.is_aggregate());
        let is_large = known_bytes.or(whole).is_none_or(|bytes| bytes > MAX_COPIED_BYTES);
        if is_large
            && let Method::BuiltIn(reduction, _) = method
            && construct.body.as_ref().is_some_and(|body| only_combines(body, self.unit, id, clause, reduction))
        {
            self.enclosing.reduced_in_place.push((id, reduction));
            return Ok(None);
        }
        // The copy stands for the whole array, though only the section has room if the array is large.
        let (base, copy) = if whole.is_some_and(|whole| whole <= MAX_VARIABLE_BYTES) {
            let base = self.room(&variable.name, element, bytes, whole, at)?;
            (base, self.builder.element(base, offset, 1))
        } else {
            let copy = self.room(&variable.name, element, bytes, known_bytes.or(whole), at)?;
            let back = self.builder.binary_int(Binary::Mul, offset, -1);
            (self.builder.element(copy, back, 1), copy)
        };
        let original = if variable.ty.is_pointer() {
            let pointer = self.allocate(&variable.ty, at)?;
            self.builder.store(pointer, base);
            self.rebind(privates, id, pointer);
            self.builder.load(Type::PTR, address)
        } else {
            self.rebind(privates, id, base);
            address
        };
        let original = self.builder.element(original, offset, 1);
        let stride = element.size().unwrap_or(1).max(1);
        let count = self.builder.binary_int(Binary::SDiv, bytes, stride);
        Ok(Some(Partial { method, original, copy, elements: Some((count, stride)) }))
    }
}
