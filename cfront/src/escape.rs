//! Finds the variables that pointers may reach in ways that we do not follow.
//!
//! A subscript of an array and `helper(&x)` take an address, but keep it nowhere. Such variables are still accessed
//! only where the text names them, so they can be passed by value and kept apart from all other memory.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashSet;

use crate::Dialect;
use crate::ast::{Definition, Expr, ExprKind, FunctionId, Stmt, StmtKind, Unit, VariableId};
use crate::pragmas::parallel_pragmas;
use crate::source::Source;

/// Library functions that keep none of their pointer arguments, though they may return one.
const FORGETFUL: [&str; 14] = [
    "scanf",
    "fscanf",
    "sscanf",
    "printf",
    "fprintf",
    "fread",
    "fwrite",
    "read",
    "write",
    "memcpy",
    "memmove",
    "memset",
    "memcmp",
    "posix_memalign",
];

/// Deeper callees are taken to keep their arguments.
const MAX_CALL_DEPTH: usize = 8;

struct Analysis<'u> {
    unit: &'u Unit,
    escaping: FxHashSet<VariableId>,
    untracked: FxHashSet<VariableId>,
    finished: FxHashSet<FunctionId>,
    open: Vec<FunctionId>,
}

/// Sets `escapes` and `loses_track` on the variables.
pub fn mark(unit: &mut Unit, source: &Source, dialect: &Dialect) {
    let (escaping, untracked, finished) = Default::default();
    let mut analysis = Analysis { unit, escaping, untracked, finished, open: Vec::new() };
    for function in unit.functions.keys() {
        let Some(definition) = analysis.function(function) else { continue };
        // Clauses are not parsed, and may do anything with the variables that they name.
        let words = parallel_pragmas(source.pragmas_in(&definition.span), dialect).flat_map(|pragma| &pragma.words);
        let named: FxHashSet<&str> = words.flat_map(|word| word.split(['-', '=', '.'])).collect();
        let variables = definition.variables.clone().map(VariableId::new);
        analysis.escaping.extend(variables.filter(|&id| named.contains(unit.variables[id].name.as_str())));
    }
    let Analysis { escaping, untracked, .. } = analysis;
    escaping.into_iter().for_each(|variable| unit.variables[variable].escapes = true);
    untracked.into_iter().for_each(|variable| unit.variables[variable].loses_track = true);
}

impl<'u> Analysis<'u> {
    /// Analyses a function once. Gives its definition if the results for its parameters are complete.
    fn function(&mut self, function: FunctionId) -> Option<&'u Definition> {
        let definition = self.unit.functions[function].imported()?;
        if !self.finished.contains(&function) {
            if self.open.contains(&function) || self.open.len() == MAX_CALL_DEPTH {
                return None;
            }
            self.open.push(function);
            definition
                .parameters
                .iter()
                .flat_map(|parameter| &parameter.lengths)
                .for_each(|length| self.value(length, true));
            self.statement(&definition.body, false);
            self.open.pop();
            self.finished.insert(function);
        }
        Some(definition)
    }

    fn statement(&mut self, statement: &Stmt, gives_value: bool) {
        for expr in statement.expressions() {
            match statement.kind {
                StmtKind::Opaque(_) => self.place(expr, true),
                StmtKind::Declare { .. } | StmtKind::Return(_) => self.value(expr, true),
                _ => self.value(expr, gives_value),
            }
        }
        statement.children().into_iter().for_each(|child| self.statement(child, gives_value));
    }

    /// Visits an expression whose value, if it is a pointer, may be `kept`.
    fn value(&mut self, expr: &Expr, kept: bool) {
        if let Some(pointer) = expr.same_object() {
            self.value(pointer, kept);
            return expr.operands[1..].iter().for_each(|operand| self.value(operand, true));
        }
        match (&expr.kind, &expr.operands[..]) {
            (&ExprKind::Variable(variable), _) => self.untracked.extend(kept.then_some(variable)),
            (ExprKind::Deref | ExprKind::Member(_), _) => self.place(expr, false),
            (ExprKind::AddressOf, [object]) => self.place(object, kept),
            (ExprKind::Assign, [target, value]) => {
                self.place(target, false);
                self.value(value, true);
            }
            (ExprKind::Comma, [first, second]) => {
                self.value(first, false);
                self.value(second, kept);
            }
            (ExprKind::Compare(_) | ExprKind::Not | ExprKind::LogicalAnd | ExprKind::LogicalOr, operands) => {
                operands.iter().for_each(|operand| self.value(operand, false));
            }
            (&ExprKind::Call(callee), arguments) => self.call(callee, arguments, kept && expr.ty.is_pointer()),
            (ExprKind::Statements(body), _) => self.statement(body, true),
            (ExprKind::Unsupported(_), operands) => {
                for operand in operands {
                    if operand.ty.is_aggregate() { self.place(operand, true) } else { self.value(operand, true) }
                }
            }
            (_, operands) => operands.iter().for_each(|operand| self.value(operand, true)),
        }
    }

    /// Visits an lvalue whose address may be `kept`.
    fn place(&mut self, expr: &Expr, kept: bool) {
        match (&expr.kind, &expr.operands[..]) {
            (&ExprKind::Variable(variable), _) => {
                self.escaping.extend(kept.then_some(variable));
                self.untracked.insert(variable);
            }
            (ExprKind::Deref, [pointer]) => self.value(pointer, kept),
            (ExprKind::Member(_) | ExprKind::Unsupported(_), parts) => {
                parts.iter().for_each(|part| self.place(part, kept))
            }
            _ => self.value(expr, true),
        }
    }

    fn call(&mut self, callee: FunctionId, arguments: &[Expr], result_is_kept: bool) {
        let function = &self.unit.functions[callee];
        let name = function.name.as_str();
        // C does not reserve these two, so they may be the program's own.
        let is_library =
            function.definition.is_none() && (function.is_from_system || !matches!(name, "read" | "write"));
        let is_forgetful = is_library && FORGETFUL.contains(&name);
        let definition = self.function(callee).filter(|_| function.replaceable.is_none());
        let parameters = definition.map(|definition| &definition.parameters).filter(|all| all.len() == arguments.len());
        for (position, argument) in arguments.iter().enumerate() {
            let kept = match parameters {
                Some(parameters) => self.untracked.contains(&parameters[position].variable),
                None => !is_forgetful || result_is_kept,
            };
            self.value(argument, kept);
        }
    }
}
