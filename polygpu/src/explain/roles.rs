//! Which part each loop of the source plays in a kernel. The code of a kernel says so: it gives each statement's
//! counters in terms of the kernel's own loops and coordinates.

use std::collections::BTreeMap;

use polygpu_poly::{Ast, Expr, Symbol};
use polygpu_schedule::{self as schedule, Kernel, Reduction, TeamNode};
use polygpu_scop::Scop;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Its iterations are different threads.
    Threads,
    /// Its iterations are different blocks of threads.
    Blocks,
    /// Threads share it and keep partial results: always, or only for some sizes.
    Reduced {
        always: bool,
    },
    /// It is skewed against another loop.
    Diagonals,
    /// So many iterations are one launch.
    TimeTiles(usize),
    Launches,
    /// A block runs it, with barriers.
    Barriers,
    /// A thread runs it, and tiles are staged for so many iterations at a time.
    Strips(u32),
    InThread,
    /// The kernel has one thread.
    Alone,
}

#[derive(Default)]
pub struct Roles {
    /// Each loop of the SCoP that the kernel runs, with its part and the depth of the nest in which it plays that.
    pub loops: Vec<(usize, Role, usize)>,
    /// For the kernel's own counters, the source's loops that they count.
    counted: BTreeMap<Symbol, Vec<usize>>,
    /// The same, with the loops that only move in step with them.
    moved: BTreeMap<Symbol, Vec<usize>>,
}

type Parts = BTreeMap<Symbol, Role>;

impl Role {
    pub fn is_parallel(self) -> bool {
        self <= Role::Diagonals
    }

    pub fn words(self) -> String {
        match self {
            Role::Threads => "its iterations are spread over the GPU's threads".into(),
            Role::Blocks => "its iterations are spread over the GPU's blocks of threads".into(),
            Role::Reduced { always: true } => "threads share its iterations, and then combine their results".into(),
            Role::Reduced { always: false } => "for a few long rows, threads share it and combine their results".into(),
            Role::Diagonals => "the nest is run diagonal by diagonal, and the points of a diagonal run at once".into(),
            Role::TimeTiles(steps) => format!("each launch takes {steps} of its steps, and the data stays on the GPU"),
            Role::Launches => "the host runs it and launches kernels, while the data stays on the GPU".into(),
            Role::Barriers => "a block of threads runs it, and they wait for each other after each step".into(),
            Role::Strips(length) => format!("each thread runs it, with data fetched for {length} iterations at a time"),
            Role::InThread => "each thread runs it".into(),
            Role::Alone => "a single GPU thread runs it, so that the data need not come back in between".into(),
        }
    }
}

impl Roles {
    pub fn of(scop: &Scop, kernel: &Kernel) -> Roles {
        let (mut roles, symbols) = (Roles::default(), kernel.symbols);
        let across = if kernel.team.is_some() { Role::Blocks } else { Role::Threads };
        let mut parts: Parts = (0..symbols.host_loops).map(|depth| (time(depth), Role::Launches)).collect();
        parts.extend((0..symbols.axes).map(|axis| (symbols.coordinate(axis), across)));
        if let Some(stencil) = &kernel.stencil {
            for statement in kernel.statements.iter().map(|&statement| &scop.statements[statement]) {
                let role = |depth| if depth == 0 { Role::TimeTiles(stencil.pipeline.steps) } else { Role::Threads };
                let loops = statement.loops.iter().enumerate();
                roles.loops.extend(loops.map(|(depth, &index)| (index, role(depth), statement.depth())));
            }
            let deepest = kernel.statements.iter().map(|&it| &scop.statements[it].loops).max_by_key(|it| it.len());
            let across = deepest.into_iter().flatten().rev().zip(stencil.pipeline.across());
            roles.counted.extend(across.map(|(&index, axis)| (symbols.coordinate(axis), vec![index])));
        }
        if let Some(team) = &kernel.team {
            roles.team(scop, &team.nodes, &parts, symbols.host_loops + symbols.axes);
        }
        if let Some(Reduction { rows, steps, role: schedule::Role::Accumulate(body), .. }) = kernel.reduction.as_deref()
        {
            let (first_step, always) = (symbols.host_loops + rows.dimensions, kernel.only_if == Expr::Bool(true));
            parts.extend((symbols.host_loops..first_step).map(|depth| (time(depth), Role::Threads)));
            parts.extend((0..steps.dimensions).map(|step| (time(first_step + step), Role::Reduced { always })));
            roles.ast(scop, body, &parts);
        }
        for phase in &kernel.phases {
            let mut parts = parts.clone();
            parts.extend(phase.strips.as_ref().map(|strips| (symbols.strip_counter(), Role::Strips(strips.length))));
            roles.ast(scop, &phase.body, &parts);
        }
        if !kernel.is_parallel() {
            roles.loops.iter_mut().filter(|(_, role, _)| *role == Role::InThread).for_each(|it| it.1 = Role::Alone);
        }
        roles
    }

    fn team(&mut self, scop: &Scop, nodes: &[TeamNode], outer: &Parts, depth: usize) {
        for node in nodes {
            let mut parts = outer.clone();
            match node {
                TeamNode::Loop { body, .. } => {
                    parts.insert(time(depth), Role::Barriers);
                    self.team(scop, body, &parts, depth + 1);
                }
                TeamNode::Parallel { threads, body, .. } => {
                    parts.extend((0..threads.len()).map(|axis| (time(depth + axis), Role::Threads)));
                    self.ast(scop, body, &parts);
                }
            }
        }
    }

    fn ast(&mut self, scop: &Scop, ast: &Ast, parts: &Parts) {
        match ast {
            Ast::For { body, .. } => self.ast(scop, body, parts),
            Ast::If { then, otherwise, .. } => [then, otherwise].iter().for_each(|it| self.ast(scop, it, parts)),
            Ast::Block(inner) => inner.iter().for_each(|it| self.ast(scop, it, parts)),
            Ast::Instance { statement, counters } => self.instance(scop, *statement, counters, parts),
        }
    }

    fn instance(&mut self, scop: &Scop, statement: usize, counters: &[Expr], parts: &Parts) {
        let (statement, part) = (&scop.statements[statement], |it| parts.get(&it).copied().unwrap_or(Role::InThread));
        let times = |counter: &Expr| counter.symbols().into_iter().filter(|it| matches!(it, Symbol::Time(_)));
        let is_skewed = |counter: &&Expr| {
            times(counter).any(|symbol| part(symbol).is_parallel())
                && times(counter).any(|symbol| matches!(part(symbol), Role::Launches | Role::Barriers))
        };
        let skewed: Vec<Symbol> = counters.iter().filter(is_skewed).flat_map(times).collect();
        for (&index, counter) in statement.loops.iter().zip(counters) {
            let role = times(counter).map(|it| if skewed.contains(&it) { Role::Diagonals } else { part(it) }).min();
            self.loops.extend(role.map(|role| (index, role, statement.deepest_nest())));
            if let [only] = times(counter).collect::<Vec<_>>()[..] {
                self.moved.entry(only).or_default().push(index);
            }
            if let Expr::Symbol(symbol) = counter {
                self.counted.entry(*symbol).or_default().push(index);
            }
        }
        let inner = statement.work.iter().flat_map(|work| work.loops.iter().skip(statement.depth()));
        self.loops.extend(inner.map(|&index| (index, Role::InThread, statement.deepest_nest())));
    }

    /// The source's name for one of the kernel's counters: `i`, or `i/j` if it counts several loops.
    pub fn name(&self, scop: &Scop, symbol: Symbol) -> Option<String> {
        let names = self.counted.get(&symbol)?.iter().map(|&index| &*scop.loops[index].name);
        Some(super::distinct(names).join("/"))
    }

    /// The name of the loop along which one of the kernel's counters goes, whatever its values.
    pub fn direction(&self, scop: &Scop, symbol: Symbol) -> Option<String> {
        let loops = self.counted.get(&symbol).or(self.moved.get(&symbol))?;
        Some(super::distinct(loops.iter().map(|&index| loop_name(scop, index))).join("/"))
    }
}

/// The model's counter has a prime where it only numbers the iterations.
pub fn loop_name(scop: &Scop, index: usize) -> &str {
    scop.loops[index].name.trim_end_matches('\'')
}

fn time(depth: usize) -> Symbol {
    Symbol::Time(depth as u32)
}
