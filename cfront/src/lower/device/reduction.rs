//! Reductions of scalars, arrays and array sections.

use polygpu_ir::{Binary, Builder, Reduction, Type, Value};

use super::super::{Lowered, Lowering};
use super::library::{MAX_VARIABLE_BYTES, repeat};
use super::sharing::Privates;
use crate::ast::{Expr, ExprKind, Obstacle, Operator, Stmt, StmtKind, VariableId};
use crate::openmp::{self, Construct, Item, SelectorKind};
use crate::types::CType;

/// For a larger array, atomic updates of the original are cheaper than a copy for each thread.
const MAX_COPIED_BYTES: i64 = 256;

/// One thread's share of a reduction.
pub struct Partial {
    reduction: Reduction,
    ty: Type,
    original: Value,
    copy: Value,
    /// Of an array's scalars.
    count: Option<Value>,
}

impl Partial {
    /// Calls `visit` with the index of each scalar.
    fn each(&self, builder: &mut Builder, visit: impl FnOnce(&mut Builder, Option<Value>)) {
        match self.count {
            Some(count) => repeat(builder, count, |builder, index| visit(builder, Some(index))),
            None => visit(builder, None),
        }
    }

    fn element(&self, builder: &mut Builder, array: Value, index: Option<Value>) -> Value {
        index.map_or(array, |index| builder.element(array, index, self.ty.bytes().into()))
    }

    fn initialize(&self, builder: &mut Builder) {
        self.each(builder, |builder, index| {
            let (address, identity) =
                (self.element(builder, self.copy, index), builder.int(self.ty, self.reduction.identity(self.ty)));
            builder.store(address, identity);
        });
    }

    pub fn combine(&self, builder: &mut Builder) {
        self.each(builder, |builder, index| {
            let [original, copy] = [self.original, self.copy].map(|array| self.element(builder, array, index));
            let value = builder.load(self.ty, copy);
            builder.omp_reduce(self.reduction, original, value);
        });
    }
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

/// The array or pointer of which a statement such as `a[i] += x` updates an element.
fn updated_array(expr: &Expr) -> Option<(VariableId, Operator)> {
    let ExprKind::Update { operator, .. } = expr.kind else { return None };
    let mut base = Some(&expr.operands[0]).filter(|target| matches!(target.kind, ExprKind::Deref))?;
    while matches!(base.kind, ExprKind::Deref | ExprKind::AddressOf)
        || base.same_object().is_some() && base.target().is_none()
    {
        base = &base.operands[0];
    }
    Some((base.variable()?, operator))
}

/// Whether all that a statement does with an array is to update its elements with the reduction's operator.
fn only_updates(body: &Stmt, array: VariableId, reduction: Reduction) -> bool {
    let operators: &[Operator] = match reduction {
        Reduction::Add => &[Operator::Add, Operator::Subtract],
        Reduction::Mul => &[Operator::Multiply],
        Reduction::And => &[Operator::And],
        Reduction::Or => &[Operator::Or],
        Reduction::Xor => &[Operator::Xor],
        _ => &[],
    };
    let updates = body.walk().filter(|statement| {
        let update = if let StmtKind::Expr(expr) = &statement.kind { updated_array(expr) } else { None };
        update.is_some_and(|(updated, operator)| updated == array && operators.contains(&operator))
    });
    let has_values = body
        .parts()
        .any(|part| matches!(&part.kind, ExprKind::Statements(inner) if inner.variables().any(|found| found == array)));
    !has_values && updates.count() == body.variables().filter(|&found| found == array).count()
}

/// The bytes that an item selects from an array.
struct Extent {
    offset: Value,
    bytes: Value,
    known_bytes: Option<i64>,
}

impl Lowering<'_, '_> {
    /// An expression statement, which is atomic if it updates an array that is being reduced in place.
    pub(in super::super) fn expression_statement(&mut self, expr: &Expr) -> Lowered<()> {
        match updated_array(expr) {
            Some((array, _)) if self.enclosing.updated_atomically.contains(&array) => {
                self.atomic_change(expr).map(|_| ())
            }
            _ => self.evaluate(expr).map(|_| ()),
        }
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
            if matches!(selector.kind, SelectorKind::Dot | SelectorKind::Arrow) || depth > 0 && array.is_pointer() {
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

    /// Gives none where the original is updated in place.
    pub(super) fn begin_reduction(
        &mut self,
        construct: &Construct,
        item: &Item,
        operator: openmp::Reduction,
        privates: &mut Privates,
    ) -> Lowered<Option<Partial>> {
        let (id, at) = (construct.variable(item), item.span.start);
        let (variable, element) = (&self.unit.variables[id], construct.expr(&item.span).ty.element());
        let ty = self.scalar(element, at)?;
        let reduction = typed(operator, element).ok_or_else(|| {
            Obstacle::new(at, format!("this reduction does not take the type of `{}`", variable.name))
        })?;
        let address = self.variable_address(id, Some(at));
        if item.selectors.is_empty() && !variable.ty.is_aggregate() {
            let partial = Partial { reduction, ty, original: address, copy: self.allocate(element, at)?, count: None };
            self.rebind(privates, id, partial.copy);
            partial.initialize(&mut self.builder);
            return Ok(Some(partial));
        }
        let Extent { offset, bytes, known_bytes } = self.extent(construct, item)?;
        let whole = variable.ty.size().filter(|_| variable.ty.is_aggregate());
        let is_large = known_bytes.or(whole).is_none_or(|bytes| bytes > MAX_COPIED_BYTES);
        if construct
            .clauses_naming(id)
            .filter(|(clause, _)| matches!(clause.kind, openmp::ClauseKind::Reduction(_)))
            .count()
            > 1
        {
            return Err(Obstacle::new(at, format!("`{}` is in more than one reduction", variable.name)));
        } else if is_large && construct.body.as_ref().is_some_and(|body| only_updates(body, id, reduction)) {
            self.enclosing.updated_atomically.push(id);
            return Ok(None);
        }
        // The copy stands for the whole array, though only the section has room if the array is large.
        let (base, copy) = if whole.is_some_and(|whole| whole <= MAX_VARIABLE_BYTES) {
            let base = self.allocate(&variable.ty, at)?;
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
        let count = Some(self.builder.binary_int(Binary::LShr, bytes, ty.bytes().ilog2().into()));
        let partial = Partial { reduction, ty, original, copy, count };
        partial.initialize(&mut self.builder);
        Ok(Some(partial))
    }
}
