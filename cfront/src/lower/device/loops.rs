//! Loops whose iterations threads or teams share.
//!
//! A loop keeps its own counter where the IR's `for` can, so that its subscripts stay affine. One with a pointer for a
//! counter or with a variable step counts its iterations instead.

use polygpu_ir::{Binary, Compare, Counter, EVEN_CHUNKS, Flags, ONE_CHUNK, Omp, Op, Sharing, Type, Value};

use super::super::{Lowered, Lowering};
use super::sharing::Privates;
use crate::ast::{Expr, ExprKind, Obstacle, Operator, Relation};
use crate::openmp::{Canonical, ClauseKind, Construct, Nest, Schedule};
use crate::source::Offset;
use crate::types::CType;

/// What is evaluated before a nest, and before its variables are privatized.
pub struct IterationSpace<'u> {
    sharing: Sharing,
    chunks: [Value; 2],
    /// The mentions of counters in the bounds of inner loops.
    mentions: Vec<&'u Expr>,
}

/// Whether a part of a bound that depends on outer counters is arithmetic that can stand between collapsed loops.
fn is_linear_part(part: &Expr) -> bool {
    matches!(
        part.kind,
        ExprKind::Variable(_)
            | ExprKind::Convert
            | ExprKind::Negate
            | ExprKind::Binary(Operator::Add | Operator::Subtract | Operator::Multiply)
    )
}

impl Lowering<'_, '_> {
    pub(super) fn iteration_space<'u>(
        &mut self,
        construct: &Construct,
        nest: &Nest<'u>,
        sharing: Sharing,
    ) -> Lowered<IterationSpace<'u>> {
        let mut mentions = Vec::new();
        for (depth, canonical) in nest.loops.iter().enumerate() {
            let is_outer = |part: &Expr| part.variable().is_some_and(|found| nest.counters[..depth].contains(&found));
            for expr in [canonical.start, canonical.bound, canonical.amount] {
                if let Some(part) = expr.walk().find(|part| !is_linear_part(part) && part.walk().any(is_outer)) {
                    return Err(Obstacle::new(
                        part.at,
                        "a bound of a collapsed loop must be linear in the outer counters",
                    ));
                }
                mentions.extend(self.evaluate_ahead(expr, &is_outer)?);
            }
        }
        let directive = &construct.directive;
        let mut chunk = |kinds: &[ClauseKind]| {
            let clause = kinds.iter().find_map(|kind| directive.clause(kind));
            match clause.map(|clause| (&clause.expression, clause.kind == kinds[0])) {
                Some((Some(span), _)) => self.clause_value(construct, span, false),
                Some((None, true)) => Ok(self.builder.int(Type::I64, EVEN_CHUNKS)),
                _ => Ok(self.builder.int(Type::I64, 0)),
            }
        };
        let mut chunks = [
            chunk(&[Schedule::Static, Schedule::Free].map(ClauseKind::Schedule))?,
            chunk(&[ClauseKind::DistSchedule])?,
        ];
        if let Some(ordered) = directive.clause(&ClauseKind::Ordered) {
            let may_ask = |part: &Expr| match part.kind {
                ExprKind::Call(callee) => {
                    let function = &self.unit.functions[callee];
                    !function.is_from_system || function.name == "omp_get_thread_num"
                }
                _ => matches!(part.kind, ExprKind::CallIndirect),
            };
            if directive.clause(&ClauseKind::Schedule(Schedule::Static)).is_some()
                && nest.loops[0].body.parts().any(may_ask)
            {
                let message = "one thread runs an `ordered` loop on the device, so it cannot have a static schedule";
                return Err(Obstacle::new(ordered.span.start, message));
            }
            chunks[0] = self.builder.int(Type::I64, ONE_CHUNK);
        }
        Ok(IterationSpace { sharing, chunks, mentions })
    }

    /// A loop that is `shared` by a schedule, or else collapsed with the one around it.
    pub(super) fn counted(
        &mut self,
        counter: Counter,
        shared: Option<(Sharing, [Value; 2])>,
        at: Offset,
        body: impl FnOnce(&mut Self, Value) -> Lowered<()>,
    ) -> Lowered<()> {
        let (Counter { start, compare, bound, step, flags }, ty) = (counter, self.builder.ty(counter.start));
        let inst = match shared {
            Some((sharing, [threads, teams])) => {
                self.at(at).inst(Op::Omp(Omp::For { sharing, compare, step }), &[start, bound, threads, teams], &[])
            }
            None => self.at(at).inst(Op::For { compare, step }, &[start, bound], &[ty]),
        };
        self.builder.function[inst].flags = if shared.is_some() { flags } else { flags | Flags::COLLAPSE };
        self.nested(inst, at, |this| {
            let index = this.builder.function.add_param(this.builder.block, ty);
            body(this, index).map(|()| None)
        })
    }

    pub(super) fn shared_loop(&mut self, nest: &Nest, space: IterationSpace, privates: &Privates) -> Lowered<()> {
        if privates.has_linear() && nest.counters.len() > 1 {
            return Err(Obstacle::new(nest.loops[0].at, "`linear` is not supported on collapsed loops"));
        }
        self.level(nest, &space, privates, &mut Vec::new())
    }

    /// The loops inside those whose counters have these `values`.
    fn level(
        &mut self,
        nest: &Nest,
        space: &IterationSpace,
        privates: &Privates,
        values: &mut Vec<Value>,
    ) -> Lowered<()> {
        let canonical = &nest.loops[values.len()];
        let (own, at) = (&self.unit.variables[canonical.counter].ty, canonical.at);
        // OpenMP converts the bound to the counter's type, but a negative one must not become a large one.
        let is_narrowed = !own.is_signed() && canonical.bound.ty == CType::LONG;
        let ty = if is_narrowed { CType::LONG } else { own.promoted() };
        let start = self.value_as(canonical.start, own)?;
        let (start, bound) = (self.convert(start, own, &ty, at)?, self.value_as(canonical.bound, &ty)?);
        let own_step = canonical.constant_step(self.unit).filter(|_| !ty.is_pointer() && !privates.has_linear());
        let (counter, stride) = match own_step {
            Some(step) => {
                let flags =
                    if ty.is_signed() && !self.translator.dialect.wrapv { Flags::NO_WRAP } else { Flags::empty() };
                (Counter { start, compare: canonical.relation.on(&ty), bound, step, flags }, None)
            }
            None => {
                let stride = self.stride(canonical)?;
                let trips = self.trips(canonical, &ty, [start, bound, stride])?;
                let zero = self.builder.int(Type::I64, 0);
                (
                    Counter { start: zero, compare: Compare::SLt, bound: trips, step: 1, flags: Flags::NO_WRAP },
                    Some(stride),
                )
            }
        };
        self.counted(counter, values.is_empty().then_some((space.sharing, space.chunks)), at, |this, index| {
            let value = match stride {
                None => index,
                Some(stride) => this.advance(start, index, stride),
            };
            this.name(value, canonical.counter);
            let value = this.convert(value, &ty, own, at)?;
            for mention in space.mentions.iter().filter(|mention| mention.variable() == Some(canonical.counter)) {
                this.evaluated.set(mention, value);
            }
            values.push(value);
            if values.len() < nest.loops.len() {
                this.level(nest, space, privates, values)
            } else {
                this.iteration(nest, privates, values, index)
            }
        })
    }

    /// A number or a pointer after `steps` steps of `stride`, which for a pointer is in bytes. Both are `i64`.
    pub(super) fn advance(&mut self, start: Value, steps: Value, stride: Value) -> Value {
        let ty = self.builder.ty(start);
        if ty.is_ptr() {
            return self.builder.index(start, steps, stride);
        }
        let distance = self.builder.binary(Binary::Mul, steps, stride);
        let distance = self.builder.resize(distance, ty, true);
        self.builder.binary(Binary::Add, start, distance)
    }

    /// An `amount` of elements in bytes if `object` is a pointer, and otherwise the amount.
    pub(super) fn scaled(&mut self, amount: Value, object: &Expr) -> Lowered<Value> {
        let CType::Pointer(target) = &object.ty else { return Ok(amount) };
        let size = self.size(target, object)?;
        Ok(self.builder.binary(Binary::Mul, amount, size))
    }

    /// The signed step, as an `i64`.
    fn stride(&mut self, canonical: &Canonical) -> Lowered<Value> {
        let counter = &canonical.increment.operands[0];
        let ty = if counter.ty.is_pointer() { CType::LONG } else { counter.ty.promoted() };
        let amount = self.value_as(canonical.amount, &ty)?;
        let amount = self.builder.resize(amount, Type::I64, true);
        let signed = self.builder.binary_int(Binary::Mul, amount, if canonical.subtracts { -1 } else { 1 });
        self.scaled(signed, counter)
    }

    fn trips(&mut self, canonical: &Canonical, ty: &CType, [start, bound, stride]: [Value; 3]) -> Lowered<Value> {
        let at = canonical.at;
        let runs = self.compare(canonical.relation, ty, [start, bound], at);
        let (start, bound) = (self.convert(start, ty, &CType::LONG, at)?, self.convert(bound, ty, &CType::LONG, at)?);
        let builder = &mut self.builder;
        let distance = builder.binary(Binary::Sub, bound, start);
        let sign = if canonical.counts_down() { -1 } else { 1 };
        let [distance, stride] = [distance, stride].map(|value| builder.binary_int(Binary::Mul, value, sign));
        let excludes_bound = matches!(canonical.relation, Relation::Less | Relation::Greater);
        let reach = builder.binary_int(Binary::Sub, distance, excludes_bound.into());
        let stride = builder.binary_int(Binary::UMax, stride, 1);
        let steps = builder.binary(Binary::UDiv, reach, stride);
        let (trips, none) = (builder.binary_int(Binary::Add, steps, 1), builder.int(Type::I64, 0));
        Ok(builder.select(runs, trips, none))
    }

    fn iteration(&mut self, nest: &Nest, privates: &Privates, values: &[Value], index: Value) -> Lowered<()> {
        for (canonical, &value) in nest.loops.iter().zip(values) {
            if let Some(declarator) = canonical.declarator {
                self.reserve(declarator)?;
                self.measure_variable(declarator)?;
            }
            self.builder.store(self.locals[&canonical.counter], value);
        }
        self.set_linear(privates, index);
        let (at, body) = (nest.loops[0].at, nest.loops[values.len() - 1].body);
        self.scope(at, |this, scope| {
            this.continue_targets.push(scope);
            this.statement(body)?;
            this.continue_targets.pop();
            Ok(())
        })?;
        if !privates.has_last() {
            return Ok(());
        }
        let is_last = self.at(at).omp_last();
        self.when(is_last, at, |this| {
            nest.loops.iter().try_for_each(|canonical| this.evaluate(canonical.increment).map(|_| ()))?;
            this.copy_out(privates, at)
        })
    }
}
