//! Walks the statements that hold constructs, lets the transfer passes place each issue and wait, and writes the edits.

use polygpu_abi::openmp::DataCall;
use polygpu_ir::{Function, Inst};
use rustc_hash::FxHashMap;

use super::Host;
use super::host_module::HostFunction;
use super::items::Entry;
use super::summary::{Summaries, Summary, declarators};
use super::text::{device_pointers, is_task, wait};
use crate::ast::{FunctionId, Stmt, StmtKind, VariableId};
use crate::openmp::Leaf;
use crate::pragmas::parallel_pragmas;
use crate::rewrite::Edit;
use crate::source::{Offset, Span};

/// A part of a block, with the bodies of `target data` constructs spliced in.
enum Step<'a> {
    /// Statements that nothing may be put between. The span also has the pragmas before them.
    Statements(&'a [Stmt], Span),
    /// Where a data construct calls the runtime, before anything moves.
    Call(usize, DataCall),
    /// The start of the body of a `target data` construct, which ends at this offset.
    Open(usize, Offset),
    /// Its end.
    Close(Offset),
}

pub struct Placement<'a, 'h> {
    pub host: &'h Host<'a>,
    pub summaries: Summaries<'a>,
    /// The offload arrays of each construct.
    pub entries: Vec<Vec<Entry<'a>>>,
    /// The automatic regions, in the order of the text.
    pub regions: &'h [Span],
    pub move_transfers: &'h mut dyn FnMut(&mut Function),
    pub edits: Vec<Edit>,
}

fn data_call(leaf: Leaf) -> Option<DataCall> {
    match leaf {
        Leaf::TargetData | Leaf::TargetEnterData => Some(DataCall::Enter),
        Leaf::TargetExitData => Some(DataCall::Exit),
        Leaf::TargetUpdate => Some(DataCall::Update),
        _ => None,
    }
}

impl<'a> Placement<'a, '_> {
    /// The first construct in a span.
    fn first_construct(&self, span: &Span) -> Option<usize> {
        let constructs = &self.host.program.constructs;
        let number = constructs.partition_point(|host| host.construct.directive.span.end <= span.start);
        constructs.get(number).filter(|host| host.construct.directive.span.start < span.end).map(|_| number)
    }

    /// The construct that a statement is.
    fn construct(&self, statement: &Stmt) -> Option<usize> {
        let number = self.first_construct(&statement.span)?;
        let is_it = self.host.program.constructs[number].construct.directive.span.start <= statement.span.start;
        (is_it && !matches!(statement.kind, StmtKind::Block(_))).then_some(number)
    }

    /// The statements between the braces of a block, and the span there.
    fn braced(&self, statement: &'a Stmt) -> Option<(&'a [Stmt], Span)> {
        let StmtKind::Block(statements) = &statement.kind else { return None };
        let [open, .., close] = self.host.source.tokens_in(&statement.span) else { return None };
        // An opaque statement may stand for any text, such as the condition that governs the next.
        let is_known = !statements.iter().any(|inner| matches!(inner.kind, StmtKind::Opaque(_)));
        // The block of `sections` takes no declarations.
        let pragmas = self.host.source.pragmas_before(statement.span.start);
        let is_ordinary = !pragmas.last().is_some_and(|pragma| pragma.words.iter().any(|word| word == "sections"));
        (is_known && is_ordinary && open.kind == b'{' && open.start == statement.span.start)
            .then_some((statements, open.end..close.start))
    }

    /// Puts text in the place of a span, on lines of its own that leave the others their numbers.
    fn replace(&mut self, span: Span, text: &str) {
        let line = self.host.source.loc(span.start).line;
        self.edits.push(Edit { span, text: format!("\n# {line}\n{text}\n# {line}\n") });
    }

    fn insert(&mut self, at: Offset, text: &str) {
        self.replace(at..at, text);
    }

    pub fn statement(&mut self, function: FunctionId, statement: &'a Stmt) {
        if self.first_construct(&statement.span).is_none() {
            return;
        }
        if let Some((statements, inside)) = self.braced(statement) {
            return self.block(function, statements, inside);
        }
        let Some(number) = self.construct(statement) else {
            // The last statement in an expression gives its value, so nothing may move behind it.
            let in_expressions = statement.statements_in_expressions().into_iter().flat_map(Stmt::as_sequence);
            return in_expressions.chain(statement.children()).for_each(|inner| self.statement(function, inner));
        };
        let (host, entries) = (&self.host.program.constructs[number], &self.entries[number]);
        let (directive, span) = (&host.construct.directive, host.construct.span());
        match (&host.region, data_call(directive.leaves[0])) {
            (Some(region), _) => self.replace(directive.span.clone(), &self.host.target(number, region, entries)),
            (_, Some(kind)) if is_task(directive) => {
                return self.replace(directive.span.clone(), &self.host.data_task(number, kind, entries));
            }
            _ => {
                self.insert(span.start, "{");
                self.block(function, std::slice::from_ref(statement), span.clone());
            }
        }
        self.insert(span.end, "}");
    }

    fn steps(&self, statements: &'a [Stmt], inside: Span, steps: &mut Vec<Step<'a>>) {
        let (mut rest, mut start) = (statements, inside.start);
        while let Some(first) = rest.first() {
            let is_governed = |span: &Span| !self.host.source.pragmas_in(&(start..span.start)).is_empty();
            let data = self.construct(first).and_then(|number| {
                let construct = self.host.program.constructs[number].construct;
                let is_free = !is_task(&construct.directive) && !is_governed(&construct.directive.span);
                Some((number, construct, data_call(construct.directive.leaves[0]).filter(|_| is_free)?))
            });
            let Some((number, construct, kind)) = data else {
                let region = self.regions.get(self.regions.partition_point(|region| region.end <= first.span.start));
                let end = region.filter(|region| region.contains(&first.span.start)).map_or(0, |region| region.end);
                // A label's span is only its first byte, so it goes with the statement that it marks.
                let last = rest.iter().position(|statement| statement.span.end >= end && !statement.is_label());
                let together;
                (together, rest) = rest.split_at(last.map_or(rest.len(), |last| last + 1));
                let end = together[together.len() - 1].span.end;
                steps.push(Step::Statements(together, start..end));
                start = end;
                continue;
            };
            steps.push(Step::Call(number, kind));
            if let Some(body) = &construct.body {
                // The variables of the body must be cleaned up before the construct ends.
                let (statements, inside) = (self.braced(body).filter(|(statements, _)| !self.has_cleanup(statements)))
                    .unwrap_or((std::slice::from_ref(body), construct.directive.span.end..body.span.end));
                steps.push(Step::Open(number, inside.start));
                self.steps(statements, inside, steps);
                steps.extend([Step::Call(number, DataCall::End), Step::Close(body.span.end)]);
            }
            (rest, start) = (&rest[1..], construct.span().end);
        }
        if let Some(last) = self.host.source.pragmas_in(&(start..inside.end.max(start))).last() {
            steps.push(Step::Statements(&[], start..last.span.end));
        }
    }

    fn has_cleanup(&self, statements: &[Stmt]) -> bool {
        declared(statements).any(|variable| self.host.program.unit.variables[variable].has_cleanup)
    }

    fn block(&mut self, function: FunctionId, statements: &'a [Stmt], inside: Span) {
        let mut steps = Vec::new();
        self.steps(statements, inside.clone(), &mut steps);
        let mut calls = self.place_calls(function, &steps).into_iter();
        let mut insert_calls = |this: &mut Self, at| {
            calls.next().filter(|text| !text.is_empty()).inspect(|text| this.insert(at, text));
        };
        insert_calls(self, inside.start);
        for step in steps {
            let span_of = |number: usize| self.host.program.constructs[number].construct.directive.span.clone();
            match step {
                Step::Statements(statements, span) => {
                    statements.iter().for_each(|statement| self.statement(function, statement));
                    insert_calls(self, span.end);
                }
                Step::Call(number, _) if self.host.program.constructs[number].construct.body.is_none() => {
                    self.replace(span_of(number), &format!("if (0) {{{}}}", self.host.on_host(number)));
                }
                Step::Call(..) => {}
                Step::Open(number, end) => {
                    let pointers = device_pointers(number, &self.entries[number]);
                    self.replace(span_of(number), &format!("{}{{ {pointers}", self.host.on_host(number)));
                    insert_calls(self, end);
                }
                Step::Close(end) => {
                    self.insert(end, "}");
                    insert_calls(self, end);
                }
            }
        }
    }

    /// The issues and waits that go before the first step, and after each that is no call.
    fn place_calls(&mut self, function: FunctionId, steps: &[Step<'a>]) -> Vec<String> {
        if !steps.iter().any(|step| matches!(step, Step::Call(..))) {
            return Vec::new();
        }
        let (mut host, meanings) = self.host_function(function, steps);
        (self.move_transfers)(&mut host);
        let mut placed = vec![String::new()];
        for &inst in host.insts(host.body()) {
            let issue = host[inst].args.first().and_then(|&ticket| meanings.get(&host.def_inst(ticket)?));
            let text = match (meanings.get(&inst), issue) {
                (Some(&&Step::Call(number, kind)), _) => {
                    let issue = self.host.issue(number, kind, &self.entries[number]);
                    if host[inst].results.is_empty() { issue + &wait(number) } else { issue }
                }
                (Some(_), _) => {
                    placed.push(String::new());
                    continue;
                }
                (None, Some(&&Step::Call(number, _))) => wait(number),
                _ => continue,
            };
            placed.last_mut().expect("it starts with one").push_str(&text);
        }
        placed
    }

    /// With the step that each of its main operations stands for.
    fn host_function<'s>(
        &mut self,
        id: FunctionId,
        steps: &'s [Step<'a>],
    ) -> (Function, FxHashMap<Inst, &'s Step<'a>>) {
        let (facts, source, unit) = (self.summaries.facts(id), self.host.source, self.host.program.unit);
        let mut function = HostFunction::new(&unit.functions[id].name, unit, &facts);
        let (mut meanings, mut operands) = (FxHashMap::default(), FxHashMap::default());
        for step in steps {
            let mut summary = Summary::default();
            let inst = match *step {
                Step::Statements(statements, ref span) => {
                    summary.is_unknown = parallel_pragmas(source.pragmas_in(span), self.host.dialect).next().is_some();
                    statements.iter().for_each(|inner| self.summaries.add_statement(&facts, inner, &mut summary));
                    let names = declared(statements).map(|variable| unit.variables[variable].name.clone()).collect();
                    let start = statements.first().map_or(span.end, |first| first.span.start);
                    function.statement(source.loc(start), &summary, names)
                }
                Step::Open(_, end) | Step::Close(end) => function.brace(source.loc(end)),
                Step::Call(number, kind) => {
                    let construct = self.host.program.constructs[number].construct;
                    let directive = &construct.directive;
                    let operands = operands.entry(number).or_insert_with(|| {
                        for span in directive.clauses.iter().filter_map(|clause| clause.expression.as_ref()) {
                            self.summaries.add_value(&facts, construct.expr(span), &mut summary);
                        }
                        for entry in &self.entries[number] {
                            match entry.listed {
                                Some(listed) => self.summaries.add_address(&facts, listed, &mut summary),
                                None => summary.is_unknown = true,
                            }
                        }
                        let line = self.host.text(&directive.span);
                        let words = line
                            .split(|it: char| it.is_ascii_punctuation() && !"_$".contains(it) || it.is_whitespace());
                        let words = words.filter(|word| !word.is_empty()).map(String::from).collect();
                        function.prepare(source.loc(directive.span.start), &summary, words, &self.entries[number])
                    });
                    function.call(source.loc(directive.span.start), kind, operands)
                }
            };
            meanings.insert(inst, step);
        }
        (function.finish(), meanings)
    }
}

fn declared(statements: &[Stmt]) -> impl Iterator<Item = VariableId> {
    statements.iter().flat_map(declarators).map(|declarator| declarator.variable)
}
