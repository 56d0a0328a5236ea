//! A `return` out of a time loop, as in `if (change < tolerance) return round;`. The range gives two more results,
//! whether it has returned and with what, and the call site returns.

use polygpu_ir::{Inst, Space, Type, Value};

use super::{Lowered, Lowering};
use crate::ast::{Expr, Stmt, StmtKind};
use crate::source::Offset;
use crate::types::CType;

#[derive(Clone, Copy)]
pub struct EarlyReturn {
    scope: Inst,
    /// The addresses of the flag and of the value.
    variables: [Value; 2],
    /// None in a `void` function.
    pub ty: Option<Type>,
    pub is_used: bool,
}

pub fn has_return(statement: &Stmt) -> bool {
    statement.walk().any(|inner| matches!(inner.kind, StmtKind::Return(_)))
}

impl Lowering<'_, '_> {
    /// Lowers the last statement of a range. After any other, the rest would run under a condition on data.
    pub(super) fn last_statement(&mut self, statement: &Stmt) -> Lowered<()> {
        let (result, at) = (&self.definition.result, statement.span.start);
        // `--verify` compares after the original code, which would have returned.
        if !has_return(statement)
            || self.translator.dialect.verifies
            || result.scalar().is_none() && *result != CType::Void
        {
            return self.statement(statement);
        }
        let ty = result.scalar();
        let variables = [Type::I32, ty.unwrap_or(Type::I32)].map(|ty| {
            let zero = self.at(at).int(ty, 0);
            self.builder.variable(Space::Generic, zero)
        });
        self.scope(at, |this, scope| {
            this.early_return = Some(EarlyReturn { scope, variables, ty, is_used: false });
            this.statement(statement)
        })
    }

    /// Whether this is in a time loop, and in no loop inside it.
    pub(super) fn may_return_early(&self) -> bool {
        self.early_return.is_some() && self.loop_depth > 0 && self.host.are_allowed
    }

    /// Gives whether the range can return here.
    pub(super) fn return_early(&mut self, value: Option<&Expr>, at: Offset) -> Lowered<bool> {
        let early = self.early_return.filter(|early| self.may_return_early() && early.ty.is_some() == value.is_some());
        let Some(early @ EarlyReturn { scope, variables: [flag, result], .. }) = early else { return Ok(false) };
        if let Some(value) = value {
            let value = self.value_as(value, &self.definition.result)?;
            self.at(at).store(result, value);
        }
        let one = self.at(at).int(Type::I32, 1);
        self.builder.store(flag, one);
        self.builder.break_(scope, &[]);
        self.early_return = Some(EarlyReturn { is_used: true, ..early });
        Ok(true)
    }

    /// The results that follow the range's outputs.
    pub(super) fn early_results(&mut self) -> Vec<Value> {
        let Some(EarlyReturn { variables, ty, is_used: true, .. }) = self.early_return else { return Vec::new() };
        [Type::I32].into_iter().chain(ty).zip(variables).map(|(ty, variable)| self.builder.load(ty, variable)).collect()
    }
}
