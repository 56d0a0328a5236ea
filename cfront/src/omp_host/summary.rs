//! What a host statement may read and write.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Dialect;
use crate::ast::{Declarator, Definition, Expr, ExprKind, FunctionId, Stmt, StmtKind, Storage, Unit, VariableId};
use crate::lower::is_standard;
use crate::pragmas::parallel_pragmas;
use crate::source::Source;
use crate::types::CType;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Object {
    Variable(VariableId),
    /// What a parameter that never changes points to.
    Argument(VariableId),
    /// What `malloc` has given to a variable that never changes.
    Allocation(VariableId),
    /// Whatever a pointer may reach.
    Any,
}

#[derive(Clone, Default)]
pub struct Summary {
    pub reads: BTreeSet<Object>,
    pub writes: BTreeSet<Object>,
    /// It may do anything: call an unknown function, jump, or be jumped into.
    pub is_unknown: bool,
}

/// What holds for the variables of one function.
#[derive(Default)]
pub struct Facts {
    /// The objects of the pointers that keep their first value.
    pointees: FxHashMap<VariableId, Object>,
    pub addressed: FxHashSet<VariableId>,
    pub restricted: FxHashSet<VariableId>,
}

impl Facts {
    fn new(unit: &Unit, source: &Source, definition: &Definition) -> Facts {
        let (mut facts, mut assigned) = (Facts::default(), FxHashSet::default());
        for expr in definition.body.walk().flat_map(Stmt::expressions).flat_map(Expr::walk) {
            assigned.extend(expr.target().and_then(Expr::variable));
            if matches!(expr.kind, ExprKind::AddressOf | ExprKind::Unsupported(_)) {
                facts.addressed.extend(expr.operands.iter().filter_map(|operand| whole(operand).variable()));
            }
        }
        // A clause may change a variable that it names with no subscript.
        let lines = source.pragmas_in(&definition.span).iter().map(|pragma| source.slice(&pragma.span));
        let words = lines.flat_map(|line| line.split(|byte| b" \t(),:".contains(byte)));
        let named: FxHashSet<&[u8]> = words.collect();
        let is_fixed = |declarator: &&Declarator| {
            let (id, variable) = (declarator.variable, &unit.variables[declarator.variable]);
            variable.ty.is_pointer()
                && variable.is_automatic()
                && !(assigned.contains(&id)
                    || facts.addressed.contains(&id)
                    || named.contains(variable.name.as_bytes()))
        };
        let locals = definition.body.walk().flat_map(declarators);
        let fixed: Vec<&Declarator> = definition.parameters.iter().chain(locals).filter(is_fixed).collect();
        for &Declarator { variable, at, ref initializer, .. } in fixed {
            let pointee = match initializer {
                _ if unit.variables[variable].storage == Storage::Parameter => Object::Argument(variable),
                Some(value) if is_allocation(unit, value) => Object::Allocation(variable),
                Some(value) => facts.pointee(value),
                None => Object::Any,
            };
            facts.pointees.insert(variable, pointee);
            let before = source.tokens[..source.token_index(at)].iter().rev().map(|token| source.spelling(token));
            let mut qualifiers = before.take(2).take_while(|&word| word != b"*");
            if qualifiers.any(|word| matches!(word, b"restrict" | b"__restrict" | b"__restrict__")) {
                facts.restricted.insert(variable);
            }
        }
        facts
    }

    /// The object that a pointer's value is in.
    fn pointee(&self, pointer: &Expr) -> Object {
        match (pointer.same_object(), &pointer.kind) {
            (Some(operand), _) => self.pointee(operand),
            (_, ExprKind::AddressOf) => self.object(&pointer.operands[0]),
            (_, ExprKind::Variable(variable)) => self.pointees.get(variable).copied().unwrap_or(Object::Any),
            _ => Object::Any,
        }
    }

    /// The object that an lvalue is in.
    pub fn object(&self, lvalue: &Expr) -> Object {
        let whole = whole(lvalue);
        match whole.kind {
            ExprKind::Variable(variable) => Object::Variable(variable),
            ExprKind::Deref => self.pointee(&whole.operands[0]),
            _ => Object::Any,
        }
    }
}

pub fn declarators(statement: &Stmt) -> &[Declarator] {
    if let StmtKind::Declare { variables, .. } = &statement.kind { variables } else { &[] }
}

/// What an lvalue is a member of, at any depth.
fn whole(mut lvalue: &Expr) -> &Expr {
    while let ExprKind::Member(_) = lvalue.kind {
        lvalue = &lvalue.operands[0];
    }
    lvalue
}

fn library_function<'u>(unit: &'u Unit, call: &Expr) -> Option<&'u str> {
    let ExprKind::Call(callee) = call.kind else { return None };
    let function = &unit.functions[callee];
    function.definition.is_none().then(|| function.name.trim_start_matches("__builtin_"))
}

fn is_allocation(unit: &Unit, value: &Expr) -> bool {
    match value.same_object() {
        Some(operand) => is_allocation(unit, operand),
        None => matches!(library_function(unit, value), Some("malloc" | "calloc" | "aligned_alloc")),
    }
}

/// Summarises the statements of a translation unit, and remembers what it has found out about functions.
pub struct Summaries<'a> {
    unit: &'a Unit,
    source: &'a Source<'a>,
    dialect: &'a Dialect,
    facts: FxHashMap<FunctionId, Rc<Facts>>,
    bodies: FxHashMap<FunctionId, Rc<Summary>>,
}

/// Which jumps stay inside the statement that is summarised.
#[derive(Clone, Copy, Default)]
struct Inside {
    function: bool,
    a_loop: bool,
    a_switch: bool,
}

impl<'a> Summaries<'a> {
    pub fn new(unit: &'a Unit, source: &'a Source<'a>, dialect: &'a Dialect) -> Summaries<'a> {
        Summaries { unit, source, dialect, facts: FxHashMap::default(), bodies: FxHashMap::default() }
    }

    pub fn definition(&self, function: FunctionId) -> Option<&'a Definition> {
        self.unit.functions[function].imported()
    }

    pub fn facts(&mut self, function: FunctionId) -> Rc<Facts> {
        let definition = self.definition(function);
        let new = || Rc::new(definition.map(|found| Facts::new(self.unit, self.source, found)).unwrap_or_default());
        self.facts.entry(function).or_insert_with(new).clone()
    }

    pub fn add_statement(&mut self, facts: &Facts, statement: &Stmt, summary: &mut Summary) {
        self.outermost(facts, statement, Inside::default(), summary);
    }

    fn outermost(&mut self, facts: &Facts, statement: &Stmt, inside: Inside, summary: &mut Summary) {
        summary.is_unknown |= parallel_pragmas(self.source.pragmas_in(&statement.span), self.dialect).next().is_some();
        self.statement(facts, statement, inside, summary);
    }

    fn statement(&mut self, facts: &Facts, statement: &Stmt, mut inside: Inside, summary: &mut Summary) {
        inside.a_loop |= matches!(statement.kind, StmtKind::Loop(_) | StmtKind::Once(_));
        inside.a_switch |= matches!(statement.kind, StmtKind::Switch(..));
        summary.is_unknown |= match &statement.kind {
            StmtKind::Expr(_) | StmtKind::Block(_) | StmtKind::If(..) => false,
            StmtKind::Loop(_) | StmtKind::Once(_) | StmtKind::Switch(..) => false,
            StmtKind::Declare { variables, declares_more, .. } => {
                let initialised = variables.iter().filter(|declarator| declarator.initializer.is_some());
                summary.writes.extend(initialised.map(|declarator| Object::Variable(declarator.variable)));
                *declares_more || variables.iter().any(|declared| self.unit.variables[declared.variable].has_cleanup)
            }
            StmtKind::Case(_) => !inside.a_switch,
            StmtKind::Break => !inside.a_loop && !inside.a_switch,
            StmtKind::Continue => !inside.a_loop,
            StmtKind::Return(_) => !inside.function,
            _ => true,
        };
        if !summary.is_unknown {
            statement.expressions().into_iter().for_each(|expr| self.add_value(facts, expr, summary));
            statement.children().into_iter().for_each(|child| self.statement(facts, child, inside, summary));
        }
    }

    /// Adds what it takes to find the address of an lvalue.
    pub fn add_address(&mut self, facts: &Facts, lvalue: &Expr, summary: &mut Summary) {
        let whole = whole(lvalue);
        summary.is_unknown |= matches!(lvalue.ty, CType::Unsupported(_));
        match whole.kind {
            ExprKind::Variable(_) => {}
            ExprKind::Deref => self.add_value(facts, &whole.operands[0], summary),
            _ => summary.is_unknown = true,
        }
    }

    pub fn add_value(&mut self, facts: &Facts, expr: &Expr, summary: &mut Summary) {
        use ExprKind::*;
        let mut values = &expr.operands[..];
        match expr.kind {
            Variable(_) | Deref | Member(_) => {
                summary.reads.insert(facts.object(expr));
                return self.add_address(facts, expr, summary);
            }
            AddressOf | Assign | Update { .. } => {
                summary.writes.extend(expr.target().map(|target| facts.object(target)));
                self.add_address(facts, &values[0], summary);
                values = &values[1..];
            }
            Call(callee) => self.call(facts, expr, callee, summary),
            Statements(ref body) => self.statement(facts, body, Inside::default(), summary),
            Constant(_) | Layout(..) | List(_) | Convert | Reshape | SizeOf | Negate | Complement | Not | Binary(_)
            | Compare(_) | LogicalAnd | LogicalOr | Comma | Conditional => {}
            _ => summary.is_unknown = true,
        }
        values.iter().for_each(|value| self.add_value(facts, value, summary));
    }

    fn call(&mut self, facts: &Facts, call: &Expr, callee: FunctionId, summary: &mut Summary) {
        let parameters = self.definition(callee).map(|definition| &definition.parameters);
        match (library_function(self.unit, call), parameters, &call.operands[..]) {
            (Some(name), ..) if is_standard(name) => {}
            (Some("memcpy" | "memmove" | "memset"), _, [target, source, _]) => {
                summary.writes.insert(facts.pointee(target));
                summary.reads.extend(source.ty.is_pointer().then(|| facts.pointee(source)));
            }
            (_, Some(parameters), arguments)
                if parameters.len() == arguments.len() && self.unit.functions[callee].replaceable.is_none() =>
            {
                let body = self.body(callee);
                let seen_here = |&object: &Object| match object {
                    Object::Variable(variable) if self.unit.variables[variable].is_automatic() => None,
                    Object::Argument(variable) => {
                        let position = parameters.iter().position(|parameter| parameter.variable == variable);
                        Some(position.map_or(Object::Any, |position| facts.pointee(&arguments[position])))
                    }
                    other => Some(other),
                };
                summary.reads.extend(body.reads.iter().filter_map(seen_here));
                summary.writes.extend(body.writes.iter().filter_map(seen_here));
                summary.is_unknown |= body.is_unknown;
            }
            _ => summary.is_unknown = true,
        }
    }

    fn body(&mut self, function: FunctionId) -> Rc<Summary> {
        if let Some(known) = self.bodies.get(&function) {
            return known.clone();
        }
        // This is what a recursive call finds.
        self.bodies.insert(function, Rc::new(Summary { is_unknown: true, ..Summary::default() }));
        if let Some(definition) = self.definition(function) {
            let (facts, mut summary) = (self.facts(function), Summary::default());
            let lengths = definition.parameters.iter().flat_map(Declarator::expressions);
            lengths.for_each(|length| self.add_value(&facts, length, &mut summary));
            self.outermost(&facts, &definition.body, Inside { function: true, ..Inside::default() }, &mut summary);
            self.bodies.insert(function, Rc::new(summary));
        }
        self.bodies[&function].clone()
    }
}
