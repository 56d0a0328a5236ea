//! [Harmless](crate::harmless) calls in a range, which the region hands back to a function in the C text.
//!
//! In the IR each is a call of an import, with that function, its context, the call's number, and the values.

use polygpu_abi::{HOST_CALL_PREFIX, MAX_HOST_CALL_SLOTS};
use polygpu_ir::{Function, Linkage, Type, Value};

use super::access::Access;
use super::{Lowered, Lowering, is_standard};
use crate::ast::{Expr, ExprKind, FunctionId, Loop, Obstacle, Stmt, StmtKind, Unit};
use crate::harmless::{Harmless, classify, is_null, literal_text};
use crate::source::Span;
use crate::types::CType;

/// A loop of at most so many calls of a function with loops is taken to try that function out.
const MAX_TRIALS: i64 = 16;
/// The clocks that every Linux has, so that `clock_gettime` cannot fail.
const LAST_SURE_CLOCK: i64 = 4;

pub enum Argument {
    Text(String),
    /// The next slot.
    Value(Type),
    /// The first two slots, for the results.
    Results,
}

pub struct HostCall {
    pub callee: FunctionId,
    pub arguments: Vec<Argument>,
    pub result: Option<Type>,
    /// Of a call that makes output: its statement.
    pub output: Option<Span>,
}

#[derive(Default)]
pub struct HostCalls {
    /// Here, in a range's own code and in no innermost loop.
    pub are_allowed: bool,
    pub calls: Vec<HostCall>,
    pub imports: Vec<Function>,
}

/// Whether a loop runs other loops, and so is long enough between two calls.
pub fn is_time_loop(unit: &Unit, parts: &Loop) -> bool {
    let is_short = |condition: &Expr| {
        matches!(condition.kind, ExprKind::Compare(_))
            && condition.operands[1].integer(unit).is_some_and(|bound| (1..=MAX_TRIALS).contains(&bound))
    };
    parts.body.has_loop || !parts.condition.as_ref().is_some_and(is_short) && calls_loop(unit, &parts.body, 3)
}

fn calls_loop(unit: &Unit, statement: &Stmt, depth: usize) -> bool {
    statement.parts().any(|part| match part.kind {
        ExprKind::Call(callee) if let Some(definition) = unit.functions[callee].imported() => {
            definition.body.has_loop || depth > 0 && calls_loop(unit, &definition.body, depth - 1)
        }
        _ => false,
    })
}

impl Lowering<'_, '_> {
    /// Gives whether the statement is such a call.
    pub(super) fn host_statement(&mut self, statement: &Stmt) -> Lowered<bool> {
        let StmtKind::Expr(expr) = &statement.kind else { return Ok(false) };
        let call = if expr.ty == CType::Void { expr.unconverted() } else { expr };
        Ok(self.host_call(call, Some(&statement.span))?.is_some())
    }

    /// Gives the results, if this is such a call. Only a clock's result may be used.
    pub(super) fn host_call(&mut self, call: &Expr, statement: Option<&Span>) -> Lowered<Option<Vec<Value>>> {
        let (ExprKind::Call(callee), true) = (&call.kind, self.host.are_allowed) else { return Ok(None) };
        let Some(kind) = classify(self.unit, self.translator.source, *callee) else { return Ok(None) };
        let result = call.ty.scalar().filter(|_| kind == Harmless::Clock);
        let arguments =
            call.operands.iter().enumerate().map(|(position, operand)| self.host_argument(kind, position, operand));
        let Some(arguments) = arguments.collect::<Option<Vec<Argument>>>() else { return Ok(None) };
        if arguments.len() >= MAX_HOST_CALL_SLOTS
            || result.is_none() && (statement.is_none() || kind == Harmless::Clock)
        {
            return Ok(None);
        }

        let (start, mut values, mut place) = (self.accesses.len(), Vec::new(), None);
        for (argument, operand) in arguments.iter().zip(&call.operands) {
            match argument {
                Argument::Text(_) => {}
                Argument::Value(_) => values.push(self.value(operand)?),
                Argument::Results => place = Some((self.value(operand)?, self.pointer_root(operand))),
            }
        }
        // The original code may have to leave the whole statement out.
        if self.accesses[start..].iter().any(|access| access.writes) {
            let name = &self.unit.functions[*callee].name;
            return Err(Obstacle::new(call.at, format!("an argument of the call to `{name}` has a side effect")));
        }
        let body = self.builder.function.body();
        if self.host.calls.is_empty() {
            (0..2).for_each(|_| _ = self.builder.function.add_param(body, Type::PTR));
        }
        let number = self.host.calls.len();
        let name = format!("{HOST_CALL_PREFIX}{}_{number}", self.unit.functions[*callee].name);
        let number = self.at(call.at).int(Type::I64, number as i64);
        let operands = [&self.builder.function.params()[..2], &[number], &values].concat();
        let types = if place.is_some() { vec![Type::I64; 2] } else { Vec::from_iter(result) };
        let mut import = Function::new(name.as_str(), Linkage::Import, &self.builder.function.types(&operands), &types);
        import.loc = self.builder.loc;
        let results = self.builder.call(name, &operands, &types);
        if let Some((place, root)) = place {
            self.accesses.push(Access { root, ty: Type::I8, writes: true, in_call: false });
            for (&part, offset) in results.iter().zip([0, 8]) {
                let address = self.builder.field(place, offset);
                self.builder.store(address, part);
            }
        }
        let output = statement.filter(|_| matches!(kind, Harmless::Output(_))).cloned();
        self.host.calls.push(HostCall { callee: *callee, arguments, result, output });
        self.host.imports.push(import);
        Ok(Some(results))
    }

    pub(super) fn makes_only_host_calls(&self, statement: &Stmt) -> bool {
        statement.parts().all(|part| {
            let ExprKind::Call(callee) = part.kind else { return true };
            let suits = |kind| {
                part.operands.iter().zip(0..).all(|(it, position)| self.host_argument(kind, position, it).is_some())
            };
            is_standard(&self.unit.functions[callee].name)
                || classify(self.unit, self.translator.source, callee).is_some_and(suits)
        })
    }

    fn host_argument(&self, kind: Harmless, position: usize, operand: &Expr) -> Option<Argument> {
        Some(match kind {
            Harmless::StoredTime(place) if place == position => (!is_null(operand)).then_some(Argument::Results)?,
            _ if operand.ty.is_pointer() && is_null(operand) => Argument::Text("(void *)0".into()),
            Harmless::StoredTime(_) => {
                Argument::Text(operand.integer(self.unit).filter(|id| (0..=LAST_SURE_CLOCK).contains(id))?.to_string())
            }
            _ if operand.ty.is_pointer() && kind != Harmless::Output(Some(position)) => {
                Argument::Text(literal_text(self.translator.source, operand)?)
            }
            _ => Argument::Value(operand.ty.scalar()?),
        })
    }
}
