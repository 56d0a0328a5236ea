//! Which variables may be read before they are written, by a backward walk over the tree.
//!
//! The result holds for the automatic variables that do not escape.

use std::ops::Range;

use cranelift_entity::EntityRef;
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use crate::Dialect;
use crate::ast::{Definition, Expr, ExprKind, Label, Loop, Stmt, StmtKind, VariableId};
use crate::pragmas::governing;
use crate::source::{Offset, Source, Span};

/// A set of the variables of one function.
#[derive(Clone)]
pub struct Live {
    first: usize,
    bits: FixedBitSet,
}

impl Live {
    fn empty(variables: &Range<usize>) -> Live {
        Live { first: variables.start, bits: FixedBitSet::with_capacity(variables.len()) }
    }

    fn bit(&self, variable: VariableId) -> Option<usize> {
        variable.index().checked_sub(self.first).filter(|&bit| bit < self.bits.len())
    }

    pub fn contains(&self, variable: VariableId) -> bool {
        self.bit(variable).is_none_or(|bit| self.bits[bit])
    }

    fn set(&mut self, variable: VariableId, is_live: bool) {
        if let Some(bit) = self.bit(variable) {
            self.bits.set(bit, is_live);
        }
    }

    fn add(&mut self, other: &Live) {
        self.bits.union_with(&other.bits);
    }
}

pub struct Liveness<'a> {
    source: &'a Source<'a>,
    dialect: &'a Dialect,
    nothing: Live,
    after: FxHashMap<Span, Live>,
    /// What is live where a jump may come from below: at each label, and at the top of each loop.
    at_target: FxHashMap<Target, Live>,
    changed: bool,
    /// Any later call may jump back to a `setjmp`.
    may_return_twice: bool,
    at_break: Vec<Live>,
    at_continue: Vec<Live>,
    /// For each enclosing `switch`: what is live at its cases, and whether one is `default`.
    at_cases: Vec<(Live, bool)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Target {
    Label(Label),
    AnyLabel,
    Loop(Offset),
}

impl<'a> Liveness<'a> {
    fn empty(source: &'a Source, dialect: &'a Dialect, nothing: Live) -> Liveness<'a> {
        let (after, at_target, at_break, at_continue, at_cases) = Default::default();
        Liveness {
            source,
            dialect,
            nothing,
            after,
            at_target,
            changed: false,
            may_return_twice: false,
            at_break,
            at_continue,
            at_cases,
        }
    }

    pub fn new(source: &'a Source, dialect: &'a Dialect, function: &Definition) -> Liveness<'a> {
        let nothing = Live::empty(&function.variables);
        let mut liveness = Liveness::empty(source, dialect, nothing.clone());
        let returns_twice = |word: &[u8]| word.ends_with(b"setjmp") || word.ends_with(b"getcontext");
        liveness.may_return_twice = source.words_in(&function.span).any(returns_twice);
        liveness.solve(std::slice::from_ref(&function.body), &nothing);
        liveness
    }

    pub fn is_live_after(&self, statement: &Stmt, variable: VariableId) -> bool {
        self.may_return_twice || self.after[&statement.span].contains(variable)
    }

    /// What statements that no jump leaves need on entry, if only `results` are read afterwards.
    pub fn before(&self, statements: &[Stmt], results: &[VariableId]) -> Live {
        let mut afterwards = self.nothing.clone();
        results.iter().for_each(|&result| afterwards.set(result, true));
        Liveness::empty(self.source, self.dialect, self.nothing.clone()).solve(statements, &afterwards)
    }

    fn solve(&mut self, statements: &[Stmt], afterwards: &Live) -> Live {
        loop {
            let mut live = afterwards.clone();
            statements.iter().rev().for_each(|statement| self.statement(statement, &mut live));
            if !std::mem::take(&mut self.changed) {
                return live;
            }
        }
    }

    fn at(&self, target: Target) -> Live {
        self.at_target.get(&target).unwrap_or(&self.nothing).clone()
    }

    fn reach(&mut self, target: Target, live: &Live) {
        let known = self.at_target.entry(target).or_insert_with(|| self.nothing.clone());
        self.changed |= !live.bits.is_subset(&known.bits);
        known.add(live);
    }

    /// Walks code that may or may not run.
    fn maybe(&mut self, live: &mut Live, walk: impl FnOnce(&mut Self, &mut Live)) {
        let skipped = live.clone();
        walk(self, live);
        live.add(&skipped);
    }

    /// Turns what is live after `statement` into what is live before it.
    fn statement(&mut self, statement: &Stmt, live: &mut Live) {
        if statement.has_loop {
            self.after.insert(statement.span.clone(), live.clone());
        }
        if governing(self.source, self.dialect, statement.span.start).is_some() {
            // It may write only private copies.
            self.maybe(live, |this, live| this.ungoverned(statement, live));
        } else {
            self.ungoverned(statement, live);
        }
    }

    fn ungoverned(&mut self, statement: &Stmt, live: &mut Live) {
        match &statement.kind {
            StmtKind::Expr(expr) => self.expression(expr, live),
            StmtKind::Declare { variables, typedef_lengths, .. } => {
                typedef_lengths.iter().for_each(|lengths| self.expression(lengths, live));
                for declarator in variables.iter().rev() {
                    declarator.expressions().rev().for_each(|expr| self.expression(expr, live));
                    live.set(declarator.variable, false);
                }
            }
            StmtKind::Block(statements) => statements.iter().rev().for_each(|inner| self.statement(inner, live)),
            StmtKind::If(condition, then, otherwise) => {
                let mut other = live.clone();
                otherwise.iter().for_each(|otherwise| self.statement(otherwise, &mut other));
                self.statement(then, live);
                live.add(&other);
                self.expression(condition, live);
            }
            StmtKind::Loop(parts) => self.loop_(parts, Target::Loop(statement.span.start), live),
            StmtKind::Once(body) => self.body(body, live.clone(), live),
            StmtKind::Switch(value, body) => {
                self.at_break.push(live.clone());
                self.at_cases.push((self.nothing.clone(), false));
                self.statement(body, &mut live.clone());
                self.at_break.pop();
                if let Some((at_cases, has_default)) = self.at_cases.pop() {
                    if has_default { *live = at_cases } else { live.add(&at_cases) }
                }
                self.expression(value, live);
            }
            StmtKind::Case(values) => {
                if let Some((at_cases, has_default)) = self.at_cases.last_mut() {
                    at_cases.add(live);
                    *has_default |= values.is_none();
                }
            }
            &StmtKind::Label(label) => {
                self.reach(Target::Label(label), live);
                self.reach(Target::AnyLabel, live);
            }
            &StmtKind::Goto(label) => *live = self.at(Target::Label(label)),
            StmtKind::Break => live.clone_from(self.at_break.last().unwrap_or(&self.nothing)),
            StmtKind::Continue => live.clone_from(self.at_continue.last().unwrap_or(&self.nothing)),
            StmtKind::Return(value) => {
                live.clone_from(&self.nothing);
                value.iter().for_each(|value| self.expression(value, live));
            }
            StmtKind::Directive(_) => live.bits.insert_range(..),
            StmtKind::Opaque(operands) => {
                live.add(&self.at(Target::AnyLabel));
                self.expression(operands, live);
            }
        }
    }

    fn body(&mut self, body: &Stmt, at_break: Live, live: &mut Live) {
        self.at_break.push(at_break);
        self.at_continue.push(live.clone());
        self.statement(body, live);
        self.at_break.pop();
        self.at_continue.pop();
    }

    fn loop_(&mut self, parts: &Loop, top: Target, live: &mut Live) {
        let afterwards = std::mem::replace(live, self.at(top));
        let test = |this: &mut Self, live: &mut Live| {
            if let Some(condition) = &parts.condition {
                live.add(&afterwards);
                this.expression(condition, live);
            }
        };
        if !parts.tests_first {
            test(self, live);
        }
        parts.step.iter().for_each(|step| self.expression(step, live));
        self.body(&parts.body, afterwards.clone(), live);
        if parts.tests_first {
            test(self, live);
        }
        self.reach(top, live);
        parts.start.iter().for_each(|start| self.statement(start, live));
    }

    fn expression(&mut self, expr: &Expr, live: &mut Live) {
        match (&expr.kind, &expr.operands[..]) {
            (&ExprKind::Variable(variable), _) => live.set(variable, true),
            (ExprKind::Assign, [Expr { kind: ExprKind::Variable(variable), .. }, value]) => {
                live.set(*variable, false);
                self.expression(value, live);
            }
            (ExprKind::LogicalAnd | ExprKind::LogicalOr, [first, second]) => {
                self.maybe(live, |this, live| this.expression(second, live));
                self.expression(first, live);
            }
            (ExprKind::Conditional, [condition, then, otherwise]) => {
                let mut other = live.clone();
                self.expression(otherwise, &mut other);
                self.expression(then, live);
                live.add(&other);
                self.expression(condition, live);
            }
            (ExprKind::Statements(body), _) => self.statement(body, live),
            // A built-in such as `__builtin_constant_p` does not evaluate its argument.
            (ExprKind::Comma, operands) | (_, operands @ [_])
                if !matches!(expr.kind, ExprKind::Unsupported(_) | ExprKind::Call(_)) =>
            {
                operands.iter().rev().for_each(|operand| self.expression(operand, live));
            }
            (ExprKind::Assign, [target, value]) => {
                self.expression(value, live);
                self.expression(target, live);
            }
            // In no known order, so a write in one hides no read in another.
            (_, operands) => {
                operands.iter().for_each(|operand| self.maybe(live, |this, live| this.expression(operand, live)));
            }
        }
    }
}
