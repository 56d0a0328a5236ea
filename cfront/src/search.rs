//! Finds the ranges of statements to offer, outermost first, and splits those that are refused.

use polygpu_ir::{Diagnostic, Remarks};
use rustc_hash::FxHashMap;

use crate::ast::{Definition, Obstacle, Stmt, StmtKind, Unit, span_of};
use crate::import::Searched;
use crate::liveness::Liveness;
use crate::lower::Translator;
use crate::pragmas::{Role, governing, on_loop, role};
use crate::rewrite::Region;
use crate::source::{Offset, Source, Span};
use crate::surroundings::Lifted;
use crate::{Accepted, Candidate, Dialect, Refusal};

/// The most statements with loops in one range. Each refusal repeats the work on the rest of a range.
pub const MAX_NESTS: usize = 24;

pub struct Search<'a> {
    unit: &'a Unit,
    source: &'a Source<'a>,
    dialect: &'a Dialect,
    translator: Translator<'a>,
    compile: &'a mut dyn FnMut(&Candidate) -> Result<Accepted, Refusal>,
    /// Target regions and device functions, in order. Their loops are OpenMP's, on the host too.
    device_code: &'a [Span],
    pub regions: Vec<Region>,
    pub remarks: Remarks,
}

/// The function that is being searched.
struct Scope<'a> {
    name: &'a str,
    definition: &'a Definition,
    liveness: Liveness<'a>,
}

/// Why a range has not become a region.
struct Failure {
    pass: &'static str,
    obstacle: Diagnostic,
    /// The position of the statement that is in the way, if it is known.
    culprit: Option<usize>,
    try_parts: bool,
}

/// For each name, where a block last mentions it.
type LastMentions<'a> = FxHashMap<&'a [u8], Offset>;

impl<'a> Search<'a> {
    pub fn new(
        unit: &'a Unit,
        source: &'a Source,
        dialect: &'a Dialect,
        device_code: &'a [Span],
        compile: &'a mut dyn FnMut(&Candidate) -> Result<Accepted, Refusal>,
    ) -> Search<'a> {
        let translator = Translator::new(unit, source, dialect);
        Search {
            unit,
            source,
            dialect,
            translator,
            compile,
            device_code,
            regions: Vec::new(),
            remarks: Remarks::default(),
        }
    }

    fn is_device_code(&self, offset: Offset) -> bool {
        let earlier = &self.device_code[..self.device_code.partition_point(|span| span.start <= offset)];
        earlier.last().is_some_and(|span| span.contains(&offset))
    }

    pub fn function(&mut self, searched: &Searched) {
        if self.is_device_code(searched.body.start) {
            return;
        }
        let found = searched.function.as_ref().map(|&id| &self.unit.functions[id]);
        let obstacle = match found.map(|function| (&function.name, &function.definition)) {
            Ok((name, Some(Ok(definition)))) => {
                let scope = Scope { name, definition, liveness: Liveness::new(self.source, self.dialect, definition) };
                return self.block(&scope, definition.body.as_sequence());
            }
            Ok((_, None)) => return,
            Ok((_, Some(Err(obstacle)))) | Err(obstacle) => obstacle,
        };
        let failure = self.untranslated(obstacle.clone(), None);
        self.source.loop_keywords(&searched.body).for_each(|keyword| self.remark(keyword, &failure));
    }

    fn untranslated(&self, obstacle: Obstacle, culprit: Option<usize>) -> Failure {
        let obstacle = Diagnostic::new(self.source.loc(obstacle.at), obstacle.message);
        Failure { pass: "scop", obstacle, culprit, try_parts: true }
    }

    fn remark(&mut self, loop_start: Offset, failure: &Failure) {
        if !self.is_device_code(loop_start) {
            self.remarks.stays_on_host(
                failure.pass,
                self.source.loc(loop_start),
                &failure.obstacle,
                &self.source.files,
            );
        }
    }

    fn remark_on_all(&mut self, statement: &Stmt, failure: &Failure) {
        let loops = statement.walk().filter(|inner| inner.is_loop());
        loops.for_each(|inner| self.remark(inner.span.start, failure));
    }

    /// Searches the statements of one block.
    fn block(&mut self, scope: &Scope<'a>, statements: &[Stmt]) {
        if !statements.iter().any(|statement| statement.has_loop) {
            return;
        }
        let mut mentions = LastMentions::default();
        if let Some(first) = statements.iter().position(|statement| statement.has_loop)
            && let Some(declaration) =
                statements[first..].iter().find(|next| matches!(next.kind, StmtKind::Declare { .. }))
        {
            let rest = declaration.span.start..statements[statements.len() - 1].span.end;
            let tokens = self.source.tokens_in(&rest).iter();
            mentions.extend(tokens.map(|token| (self.source.spelling(token), token.start)));
            for pragma in self.source.pragmas_in(&(rest.start..scope.definition.span.end)) {
                mentions.extend(pragma.words.iter().map(|word| (word.as_bytes(), Offset::MAX)));
            }
        }
        let (mut start, mut nests) = (0, 0);
        for (position, statement) in statements.iter().enumerate() {
            let pragmas = self.source.pragmas_before(statement.span.start);
            let construct = governing(self.source, self.dialect, statement.span.start)
                .or_else(|| on_loop(self.source, statement.span.start, "host"));
            let is_apart = construct.is_some() || statement.is_label();
            if is_apart || nests == MAX_NESTS || pragmas.iter().any(|pragma| role(pragma, self.dialect) != Role::Hint) {
                self.range(scope, &statements[start..position], &mentions);
                (start, nests) = (position + usize::from(is_apart), 0);
            }
            nests += usize::from(statement.has_loop && !is_apart);
            if let Some(pragma) = construct {
                // Labels are statements of their own, and the construct reaches past them.
                let governed = position + statements[position..].iter().take_while(|next| next.is_label()).count();
                let message = format!("`#pragma {}` governs it", pragma.name());
                let failure = self.untranslated(Obstacle::new(pragma.span.start, message), None);
                self.remark_on_all(&statements[governed], &failure);
                if governed > position {
                    return self.block(scope, &statements[governed + 1..]);
                }
            }
        }
        self.range(scope, &statements[start..], &mentions);
    }

    /// Offers the longest run of `statements` that begins and ends with a loop, then its parts if that fails.
    fn range(&mut self, scope: &Scope<'a>, statements: &[Stmt], mentions: &LastMentions) {
        let Some(first) = statements.iter().position(|statement| statement.has_loop) else { return };
        let last = statements.iter().rposition(|statement| statement.has_loop).unwrap_or(first);
        let statements = &statements[first..=last];
        if let [alone] = statements {
            return self.alone(scope, alone);
        }
        let (span, mut lifted) = (span_of(statements), Vec::new());
        let ends_range = |statement: &Stmt| {
            self.defines_type(statement)
                || self.outlives(statement, span.end, mentions)
                    && Lifted::new(self.unit, self.source, statement, &span).map(|it| lifted.push(it)).is_none()
        };
        let culprit = match statements.iter().rposition(ends_range) {
            Some(declaration) => declaration,
            None => match self.offer(scope, statements, lifted) {
                Ok(()) => return,
                Err(failure) if !failure.try_parts => {
                    return statements.iter().for_each(|statement| self.remark_on_all(statement, &failure));
                }
                Err(failure) => failure.culprit.unwrap_or(statements.len() / 2),
            },
        };
        for part in [&statements[..culprit], &statements[culprit..=culprit], &statements[culprit + 1..]] {
            self.range(scope, part, mentions);
        }
    }

    /// Whether a statement gives its block a tag or an enumerator, as even a cast or a `sizeof` can.
    fn defines_type(&self, statement: &Stmt) -> bool {
        matches!(statement.kind, StmtKind::Expr(_) | StmtKind::Declare { .. })
            && self.source.tokens_in(&statement.span).windows(3).any(|tokens| match self.source.spelling(&tokens[0]) {
                b"struct" | b"union" => tokens[2].kind == b'{',
                b"enum" => tokens[1].kind == b'{' || tokens[2].kind == b'{',
                _ => false,
            })
    }

    /// Whether braces that close at `end` would cut short the scope or the life of something that this declares.
    fn outlives(&self, statement: &Stmt, end: Offset, mentions: &LastMentions) -> bool {
        let StmtKind::Declare { variables, declares_more, .. } = &statement.kind else { return false };
        let mut variables = variables.iter().map(|declarator| &self.unit.variables[declarator.variable]);
        *declares_more
            || statement.has_loop
            || variables
                .any(|variable| variable.escapes || mentions.get(variable.name.as_bytes()).is_none_or(|&at| at >= end))
    }

    /// Offers one statement, then searches inside it if that fails.
    fn alone(&mut self, scope: &Scope<'a>, statement: &Stmt) {
        // Around other statements a region would gain nothing over regions inside them.
        let failure = if matches!(statement.kind, StmtKind::Loop(_) | StmtKind::Expr(_)) {
            let Err(failure) = self.offer(scope, std::slice::from_ref(statement), Vec::new()) else { return };
            failure
        } else {
            self.untranslated(Obstacle::new(statement.span.start, "it is inside a statement expression"), None)
        };
        if !failure.try_parts {
            return self.remark_on_all(statement, &failure);
        }
        let mut unsearched = statement.statements_in_expressions();
        let mut bodies = statement.children();
        match &statement.kind {
            StmtKind::Block(statements) => return self.block(scope, statements),
            StmtKind::Loop(parts) => {
                self.remark(statement.span.start, &failure);
                unsearched.extend(&parts.start);
                bodies = vec![&parts.body];
            }
            _ => {}
        }
        unsearched.into_iter().for_each(|inner| self.remark_on_all(inner, &failure));
        bodies.into_iter().for_each(|body| self.block(scope, std::slice::from_ref(body)));
    }

    fn offer(&mut self, scope: &Scope<'a>, statements: &[Stmt], lifted: Vec<Lifted>) -> Result<(), Failure> {
        let outlined = self.translator.outline(scope.name, scope.definition, &scope.liveness, statements, &lifted);
        let outlined = outlined.map_err(|(obstacle, culprit)| self.untranslated(obstacle, culprit))?;
        let candidate = Candidate { module: outlined.module, function: scope.name.into() };
        let accepted = (self.compile)(&candidate).map_err(|Refusal { obstacle, try_parts }| Failure {
            pass: "offload",
            culprit: outlined.owners.get(&obstacle.loc).copied(),
            obstacle,
            try_parts,
        })?;
        self.regions.push(Region {
            span: span_of(statements),
            inputs: outlined.inputs,
            outputs: outlined.outputs,
            returned: outlined.returned,
            records: outlined.records,
            host_calls: outlined.host_calls,
            lifted,
            accepted,
        });
        Ok(())
    }
}
