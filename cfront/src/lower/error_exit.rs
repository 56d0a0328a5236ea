//! [Error exits](crate::error_exits), each as a call of [`ERROR_EXIT`].

use polygpu_ir::{ERROR_EXIT, Function, Linkage, Module, Op};

use super::early_return::has_return;
use super::{Lowered, Lowering};
use crate::ast::{Expr, ExprKind, Stmt, StmtKind};
use crate::error_exits::ErrorExits;
use crate::source::Offset;
use crate::types::CType;

/// Adds the import, if the module calls it.
pub fn declare(module: &mut Module) {
    let call = Op::Call(ERROR_EXIT.into());
    let calls = |function: &Function| function.walk(function.body()).into_iter().any(|inst| function[inst].op == call);
    if module.functions.iter().any(calls) {
        module.functions.push(Function::new(ERROR_EXIT, Linkage::Import, &[], &[]));
    }
}

impl Lowering<'_, '_> {
    /// Between two loops, an exit only ends the range.
    fn error_exits(&self) -> Option<ErrorExits<'_>> {
        let is_in_loop = self.loop_depth > 0 || !self.is_range();
        (is_in_loop && !self.is_on_device()).then_some(ErrorExits { unit: self.unit, source: self.translator.source })
    }

    fn exit(&mut self, at: Offset) {
        self.at(at).call(ERROR_EXIT, &[], &[]);
    }

    /// Whether a condition looks at an element that the innermost loop's counter picks.
    fn inspects_element(&self, condition: &Expr) -> bool {
        let is_counter = |part: &Expr| part.variable().is_some_and(|id| self.counters.contains(&id));
        condition.walk().any(|part| matches!(part.kind, ExprKind::Deref) && part.walk().any(is_counter))
    }

    /// An arm of an `if`.
    pub(super) fn arm(&mut self, condition: &Expr, arm: &Stmt) -> Lowered<()> {
        // A callee's `return` and a jump within the range need no help, unless something is reported first.
        let is_plain_jump = match arm.unbraced().kind {
            StmtKind::Return(_) => !self.is_range(),
            StmtKind::Goto(label) => self.labels.iter().any(|&(ahead, _)| ahead == label),
            _ => false,
        };
        let has_label = arm.walk().any(Stmt::is_label);
        // Out of a time loop, a `return` may well be how it is meant to end. A loop that checks each row is none.
        let is_early_return = self.may_return_early()
            && has_return(arm)
            && self.makes_only_host_calls(arm)
            && !self.inspects_element(condition);
        if is_plain_jump || is_early_return || has_label || !self.error_exits().is_some_and(|exits| exits.is_arm(arm)) {
            return self.statement(arm);
        }
        self.exit(arm.span.start);
        Ok(())
    }

    /// Gives whether this is a call that gives up, in an arm of `?:`, as in some forms of `assert`.
    pub(super) fn error_call(&mut self, call: &Expr) -> bool {
        let function = &*self.builder.function;
        let is_in_arm = function.owner(self.builder.block).is_some_and(|owner| function[owner].op == Op::If);
        let is_exit = is_in_arm && call.ty == CType::Void && self.error_exits().is_some_and(|it| it.is_call(call));
        if is_exit {
            self.exit(call.at);
        }
        is_exit
    }
}
