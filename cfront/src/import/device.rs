//! What OpenMP needs: the functions with device constructs, then all that their regions call and use.

use std::collections::BTreeSet;

use clang_sys::*;
use rustc_hash::FxHashMap;

use super::{Defined, Imported, Importer};
use crate::ast::{
    Combiner, Definition, Expr, ExprKind, FunctionId, Obstacle, Static, Stmt, StmtKind, Storage, VariableId,
};
use crate::clang::{Cursor, TranslationUnit};
use crate::openmp::{Declared, Directive, Leaf};
use crate::source::Span;
use crate::types::CType;

/// The search for what is on the device.
#[derive(Default)]
struct Reach<'u> {
    definitions: FxHashMap<FunctionId, Defined<'u>>,
    pending_functions: Vec<FunctionId>,
    pending_variables: Vec<VariableId>,
    seen_functions: BTreeSet<FunctionId>,
}

impl Reach<'_> {
    fn function(&mut self, function: FunctionId) {
        if self.seen_functions.insert(function) {
            self.pending_functions.push(function);
        }
    }
}

impl<'a> Importer<'a> {
    pub(super) fn device_side(&mut self, parsed: &'a TranslationUnit) -> Result<(), Vec<Obstacle>> {
        let mut reach = Reach::default();
        for defined in self.top_level(parsed) {
            reach.definitions.insert(self.function(defined.cursor), defined);
        }
        let mut errors = self.declared(parsed, &mut reach);
        let mut hosts: Vec<(&FunctionId, &Defined)> = reach.definitions.iter().collect();
        hosts.retain(|(_, defined)| self.directives.within(&defined.body.span()).any(Directive::is_for_device));
        hosts.sort_by_key(|(_, defined)| defined.body.offset());
        for (&function, defined) in hosts {
            self.define(defined);
            if let Some(Err(obstacle)) = self.unit.functions[function].definition.take_if(|found| found.is_err()) {
                self.unit.functions[function].definition = Some(Ok(self.skeleton(defined, &obstacle, &mut errors)));
            }
            self.unit.with_constructs.push(function);
        }
        for position in 0..self.unit.with_constructs.len() {
            self.follow(self.unit.with_constructs[position], false, &mut reach);
        }
        loop {
            if let Some(variable) = reach.pending_variables.pop() {
                self.initial_value(variable, &mut reach);
            } else if let Some(function) = reach.pending_functions.pop() {
                let Some(defined) = reach.definitions.get(&function) else { continue };
                if self.unit.functions[function].definition.is_none() {
                    self.define(defined);
                }
                self.unit.on_device.push((function, defined.body.span()));
                self.follow(function, true, &mut reach);
            } else {
                break;
            }
        }
        self.unit.on_device.sort_by_key(|(_, body)| body.start);
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    /// Starts the search with what `declare target` names.
    fn declared(&mut self, parsed: &'a TranslationUnit, reach: &mut Reach) -> Vec<Obstacle> {
        let declarations = self.outline.declarations();
        let mut unknown: FxHashMap<&[u8], _> = declarations.named().collect();
        for cursor in parsed.declarations() {
            let at = cursor.offset();
            let name = self.source.spelling_from(at);
            let declared = declarations.find(name, at, self.outline.item_at(at).in_system_header);
            match (cursor.kind(), declared) {
                (CXCursor_FunctionDecl, Some(Declared::To)) => reach.function(self.function(cursor)),
                (CXCursor_VarDecl, Some(declared @ (Declared::To | Declared::Link))) => {
                    let last = self.file_scope[&cursor.identity()].last().copied();
                    let variable = self.variable(last.unwrap_or(cursor));
                    self.keep_on_device(variable, Some(declared), reach);
                }
                (CXCursor_FunctionDecl | CXCursor_VarDecl, Some(Declared::HostOnly)) => {}
                _ => continue,
            }
            unknown.remove(name);
        }
        let describe = |(name, at)| {
            let name = String::from_utf8_lossy(name);
            Obstacle::new(at, format!("`{name}` is no variable or function at file scope that this clause can take"))
        };
        unknown.into_iter().map(describe).collect()
    }

    fn keep_on_device(&mut self, variable: VariableId, declared: Option<Declared>, reach: &mut Reach) {
        self.unit.statics.entry(variable).or_insert_with(|| {
            reach.pending_variables.push(variable);
            Static { declared, is_defined: false, is_external: false, initializer: None }
        });
    }

    fn initial_value(&mut self, variable: VariableId, reach: &mut Reach) {
        let cursor = self.declaration_of[&variable];
        let all = self.file_scope.get(&cursor.identity()).cloned().unwrap_or_else(|| vec![cursor]);
        let written = all.iter().find_map(|declaration| declaration.initializer());
        let is_defined = written.is_some() || all.iter().any(|found| found.storage_class() != CX_SC_Extern);
        let ty = self.unit.variables[variable].ty.clone();
        (self.folds_constants, self.depth) = (true, 0);
        let initializer = written.map(|written| self.check_parsed(&written.span()).and(self.initializer(written, &ty)));
        self.folds_constants = false;
        for part in initializer.iter().flatten().flat_map(|initializer| initializer.walk()) {
            match part.kind {
                ExprKind::Function(function) => reach.function(function),
                ExprKind::Variable(other) => {
                    let is_hidden = self.unit.variables[other].storage != Storage::Global;
                    let is_table = self.unit.variables[other].is_table();
                    self.keep_on_device(other, (!is_hidden && !is_table).then_some(Declared::To), reach);
                }
                _ => {}
            }
        }
        self.unit.statics.entry(variable).and_modify(|found| {
            *found = Static { is_defined, is_external: cursor.has_external_linkage(), initializer, ..*found };
        });
    }

    /// Adds what a device function uses, or else what the target regions of a host function use.
    fn follow(&mut self, function: FunctionId, is_on_device: bool, reach: &mut Reach) {
        let Some(Ok(definition)) = &self.unit.functions[function].definition else { return };
        let (mut roots, mut constructs) = (vec![&definition.body], Vec::new());
        if !is_on_device {
            constructs.extend(definition.body.constructs().filter(|construct| construct.directive.has(Leaf::Target)));
            roots = constructs.iter().flat_map(|region| &region.body).collect();
        }
        let (mut kept, mut expressions) = (Vec::new(), Vec::new());
        for statement in roots.into_iter().flat_map(Stmt::walk) {
            if let StmtKind::Declare { variables, .. } = &statement.kind {
                let declared = variables.iter().map(|declarator| declarator.variable);
                kept.extend(declared.filter(|&id| self.unit.variables[id].storage == Storage::StaticLocal));
            }
            constructs.extend(statement.construct());
            expressions.extend(statement.expressions());
        }
        for construct in constructs {
            let combiners =
                construct.directive.items().flat_map(|(clause, item)| construct.combiner(clause, item, &self.unit));
            expressions.extend(combiners.flatten().flat_map(Combiner::expressions));
        }
        for part in expressions.into_iter().flat_map(Expr::walk) {
            match part.kind {
                ExprKind::Call(callee) | ExprKind::Function(callee) => reach.function(callee),
                // A region maps a table of pointers, which leaves what they point to on the host.
                ExprKind::Variable(id)
                    if self.unit.variables[id].is_table() && (is_on_device || !self.holds_addresses(&part.ty)) =>
                {
                    kept.push(id)
                }
                _ => {}
            }
        }
        kept.into_iter().for_each(|variable| self.keep_on_device(variable, None, reach));
    }

    fn holds_addresses(&self, ty: &CType) -> bool {
        match ty.element() {
            CType::Record { id, .. } => {
                self.unit.records[*id].fields.iter().any(|field| self.holds_addresses(&field.ty))
            }
            element => element.is_pointer(),
        }
    }

    /// What is left of a function that cannot be imported as a whole: its device constructs, amid unknown code.
    fn skeleton(&mut self, defined: &Defined<'a>, obstacle: &Obstacle, errors: &mut Vec<Obstacle>) -> Definition {
        let span = defined.cursor.span();
        let first_variable = self.unit.variables.len();
        let body = self.constructs_in(defined.body, defined.body.span(), obstacle).unwrap_or_else(|error| {
            errors.push(error);
            Stmt::opaque(obstacle, span.clone())
        });
        for variable in self.unit.variables.values_mut().skip(first_variable) {
            variable.escapes = true;
        }
        let named: Vec<VariableId> = body.variables().collect();
        named.into_iter().for_each(|variable| self.unit.variables[variable].escapes = true);
        Definition {
            settings: self.settings(defined),
            span,
            parameters: Vec::new(),
            result: CType::Void,
            body,
            is_variadic: false,
            is_exported: false,
            variables: first_variable..self.unit.variables.len(),
        }
    }

    /// A block of the outermost device constructs in a statement, with opaque statements for the rest.
    fn constructs_in(&mut self, statement: Cursor<'a>, span: Span, obstacle: &Obstacle) -> Imported<Stmt> {
        let (mut statements, mut covered, mut pending) = (Vec::new(), span.start, vec![statement]);
        let mut skip_to = |this: &Self, statements: &mut Vec<Stmt>, next: Span| {
            if let Some(lost) = this.directives.within(&(covered..next.start)).find(|found| found.is_for_device()) {
                let message = format!("this directive is not understood where it stands: {}", obstacle.message);
                return Err(Obstacle::new(lost.span.start, message));
            }
            statements.push(Stmt::opaque(obstacle, covered..next.start));
            covered = next.end;
            Ok(())
        };
        while let Some(cursor) = pending.pop() {
            match self
                .marked(cursor)
                .filter(|directive| directive.is_for_device() || directive.has(Leaf::DeclareReduction))
            {
                Some(directive) => {
                    self.depth = 0;
                    let construct = self.construct(cursor, directive, |this, body| {
                        let span = body.span().start..this.end_of(body)?;
                        if directive.has(Leaf::Target) {
                            this.check_parsed(&span).and_then(|()| this.statement(body))
                        } else {
                            this.constructs_in(body, span, obstacle)
                        }
                    });
                    let construct = self.check_parsed(&directive.span).and(construct)?;
                    skip_to(self, &mut statements, construct.span.clone())?;
                    statements.push(construct);
                }
                None if self.directives.within(&cursor.span()).next().is_some() => {
                    pending.extend(cursor.children().into_iter().rev());
                }
                None => {}
            }
        }
        skip_to(self, &mut statements, span.end..span.end)?;
        Ok(Stmt::new(StmtKind::Block(statements), span))
    }

    /// Where a statement ends, with its `;`.
    fn end_of(&self, mut statement: Cursor) -> Imported<crate::source::Offset> {
        loop {
            let end = statement.span().end;
            match (statement.kind(), statement.children().pop()) {
                (CXCursor_CompoundStmt | CXCursor_DeclStmt | CXCursor_NullStmt, _) => return Ok(end),
                (
                    CXCursor_IfStmt | CXCursor_ForStmt | CXCursor_WhileStmt | CXCursor_SwitchStmt | CXCursor_LabelStmt,
                    Some(last),
                ) => statement = last,
                _ => return self.semicolon_after(end),
            }
        }
    }
}
