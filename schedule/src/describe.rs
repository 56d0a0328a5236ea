//! A plan as text, for `--emit=schedule` and remarks.

use polygpu_ir::Remarks;
use polygpu_poly::{Ast, Bounds, Expr, Symbol};
use polygpu_scop::{Action, Pause, Scop};

use crate::{Kernel, Node, Plan, Reduction, Role, TeamNode, deepest_sequential_kernel, product};

struct Writer<'a> {
    scop: &'a Scop,
    spell: &'a dyn Fn(&Expr, usize) -> String,
    /// The kernel that is being written, or else the next one.
    kernel: usize,
    lines: Vec<Line>,
}

/// A node of a plan's tree. Its children are the deeper lines that follow it.
pub struct Line {
    pub depth: usize,
    pub text: String,
    /// The statement of which it is an instance.
    pub statement: Option<usize>,
}

impl Plan {
    /// Says what becomes of each loop.
    pub fn remark(&self, scop: &Scop, remarks: &mut Remarks) {
        for kernel in &self.kernels {
            let repeats = match kernel.symbols.host_loops {
                0 => "",
                _ => ", launched from a sequential loop on the host while the data stays on the device",
            };
            if kernel.team.is_some() && kernel.axes.is_empty() {
                remarks.done(
                    "fold-launches",
                    kernel.loc,
                    "steps that are too small for the whole chip share one launch",
                );
            }
            remarks.done("offload", kernel.loc, format!("runs as a kernel{repeats}: {}", kernel.summary(scop)));
            let has_register_tiles = kernel.axes.iter().filter(|axis| axis.points > 1).count() > 1;
            if has_register_tiles && kernel.phases.iter().any(|phase| phase.strips.is_some()) {
                let message = "each thread keeps a tile of results while the operands pass through shared memory";
                remarks.done("contraction", kernel.loc, message);
            }
            if let Some(reduction) = kernel.reduction.as_ref().filter(|it| matches!(it.role, Role::Accumulate(_))) {
                let when =
                    if kernel.only_if == Expr::Bool(true) { "" } else { ", if there are few rows and they are long" };
                let message =
                    format!("threads share this loop, in a fixed order, for {}{when}", reduction.results(scop));
                remarks.done("reduction", kernel.loc, message);
            }
            let products = kernel.phases.iter().filter_map(|phase| product::with_architectures(kernel, phase));
            for (product, architectures) in products {
                let loc = scop.statements[product.statement].loc;
                remarks.done("tensor-cores", loc, format!("the product runs on the tensor cores of {architectures}"));
            }
            if let Some(axis) = kernel.axes.iter().find(|axis| axis.points > 1)
                && matches!(&kernel.phases[..], [only] if only.tiles.is_empty())
            {
                remarks.done("stream", kernel.loc, format!("each thread loads for {} points at once", axis.points));
            }
            if let Some(stencil) = &kernel.stencil {
                let message = "each block takes several steps on the chip, and computes its halo again";
                remarks.done("time-tile", kernel.loc, format!("{message}: {stencil}"));
            }
        }
        for open in scop.loops.iter().filter(|model| model.is_open()) {
            let message =
                "the host runs this loop, and asks the device in each round whether to go on; the arrays stay there";
            remarks.done("convergence", open.loc, message);
        }
        for pause in scop.pauses.iter().filter(|pause| pause.action != Action::Leave) {
            remarks.done("host-calls", pause.loc, "the host makes this call while the arrays stay on the device");
        }
        if let Some(kernel) = deepest_sequential_kernel(scop, self) {
            let message =
                "the region stays on the host unless POLYGPU_OFFLOAD=always: its deepest nest has no parallel loop";
            remarks.missed("offload", kernel.loc, message);
        }
    }

    pub fn describe(&self, scop: &Scop) -> String {
        let lines = self.lines(scop, &|expr, _| scop.describe(expr, None));
        lines.iter().map(|line| format!("{}{}\n", "  ".repeat(line.depth), line.text)).collect()
    }

    /// The plan as a tree. `spell` writes an expression in the counters of a kernel.
    pub fn lines(&self, scop: &Scop, spell: &dyn Fn(&Expr, usize) -> String) -> Vec<Line> {
        let mut writer = Writer { scop, spell, kernel: 0, lines: Vec::new() };
        writer.nodes(self, &self.nodes, 0);
        writer.lines
    }
}

impl Kernel {
    /// The grid and the placement of arrays, in one line.
    fn summary(&self, scop: &Scop) -> String {
        if let Some(stencil) = &self.stencil {
            return stencil.to_string();
        }
        if let Some(reduction) = &self.reduction {
            return reduction.summary(scop);
        }
        if !self.is_parallel() {
            return "one thread".into();
        }
        let sizes = |size: fn(&crate::Axis) -> u32| {
            self.axes.iter().map(|axis| size(axis).to_string()).collect::<Vec<_>>().join("x")
        };
        let mut text = match &self.team {
            Some(team) if self.axes.is_empty() => {
                format!("one block of {} threads, with barriers between its steps", team.threads)
            }
            Some(team) => format!("a block of {} threads for each tile, with barriers between its steps", team.threads),
            None => format!("blocks of {} threads", sizes(|axis| axis.threads)),
        };
        let resident = self.team.iter().flat_map(|team| &team.resident).map(|resident| resident.array);
        if self.axes.iter().any(|axis| axis.points > 1) {
            text += &format!(" with {} points each", sizes(|axis| axis.points));
        }
        if self.helpers > 0 {
            text += &format!(" and {} that help to load", self.helpers);
        }
        if let Some((_, smaller)) = &self.smaller {
            let sizes: Vec<u32> = smaller.axes.iter().map(|axis| axis.size()).collect();
            text += &format!(", or of {} points in all for small problems", shape(&sizes));
        }
        let phases = self.phases.iter().chain(self.smaller.iter().flat_map(|(_, smaller)| &smaller.phases));
        let staged = phases.flat_map(|phase| &phase.tiles).map(|tile| tile.array).chain(resident).collect();
        let kept =
            self.accumulators.iter().map(|accumulator| accumulator.array).chain(self.private.iter().copied()).collect();
        let places: [(std::collections::BTreeSet<usize>, _); 2] =
            [(staged, "in shared memory"), (kept, "private to each thread")];
        for (arrays, place) in places.iter().filter(|(arrays, _)| !arrays.is_empty()) {
            let names: Vec<&str> = arrays.iter().map(|&array| &*scop.arrays[array].name).collect();
            text += &format!("; {} {place}", names.join(", "));
        }
        text
    }
}

fn shape(extents: &[u32]) -> String {
    extents.iter().map(u32::to_string).collect::<Vec<_>>().join("x")
}

impl Writer<'_> {
    fn line(&mut self, depth: usize, text: String) {
        self.lines.push(Line { depth, text, statement: None });
    }

    fn instance(&mut self, depth: usize, statement: usize, text: String) {
        self.lines.push(Line { depth, text, statement: Some(statement) });
    }

    fn expr(&self, expr: &Expr) -> String {
        (self.spell)(expr, self.kernel)
    }

    fn list(&self, exprs: &[Expr]) -> String {
        exprs.iter().map(|expr| self.expr(expr)).collect::<Vec<_>>().join(", ")
    }

    /// `t0 = first ..= last`
    fn range(&self, symbol: Symbol, bounds: &Bounds, dimension: usize) -> String {
        let [first, last] = bounds.widest_range(dimension);
        format!("{} = {} ..= {}", self.expr(&Expr::Symbol(symbol)), self.expr(&first), self.expr(&last))
    }

    /// The start of a line that holds only under a condition.
    fn when(&self, condition: &Expr) -> String {
        if *condition == Expr::Bool(true) { String::new() } else { format!("if {}: ", self.expr(condition)) }
    }

    fn nodes(&mut self, plan: &Plan, nodes: &[Node], depth: usize) {
        for node in nodes {
            match node {
                Node::Loop { bounds, body } => {
                    self.line(depth, format!("host for {}", self.range(Symbol::Time(depth as u32), bounds, 0)));
                    self.nodes(plan, body, depth + 1);
                }
                Node::Rounds { is_entered, body, .. } => {
                    let (when, counter) = (self.when(is_entered), self.expr(&Expr::time(depth)));
                    self.line(depth, format!("{when}host for {counter} = 0 on, until it is left"));
                    self.nodes(plan, body, depth + 1);
                }
                Node::Pause { index, is_reached } => {
                    let Pause { action, record, loc, .. } = self.scop.pauses[*index];
                    let action = match action {
                        Action::Leave => "leave the loop".into(),
                        Action::Call { .. } => format!("call {}", self.scop.arrays[record].name),
                    };
                    let when = self.when(is_reached);
                    self.line(depth, format!("{when}wait, and {action} if line {} was reached", loc.line));
                }
                Node::Written(_) => {}
                &Node::Launch(index) => {
                    self.kernel = index;
                    self.kernel(index, &plan.kernels[index], depth);
                    self.kernel += 1;
                }
            }
        }
    }

    fn kernel(&mut self, index: usize, kernel: &Kernel, depth: usize) {
        self.line(depth, format!("kernel {index}, line {}: {}", kernel.loc.line, kernel.summary(self.scop)));
        if kernel.only_if != Expr::Bool(true) {
            self.line(depth + 1, format!("only if {}", self.expr(&kernel.only_if)));
        }
        if let Some(reduction) = &kernel.reduction {
            self.reduction(reduction, kernel.symbols.host_loops, depth + 1);
        }
        for (axis, name) in ["x", "y", "z"].iter().enumerate().take(kernel.axes.len()) {
            self.line(
                depth + 1,
                format!("axis {name}: {}", self.range(kernel.symbols.coordinate(axis), &kernel.bounds, axis)),
            );
        }
        if let Some(team) = &kernel.team {
            for resident in &team.resident {
                self.line(
                    depth + 1,
                    format!("keep {} of {}", shape(&resident.extents), self.scop.arrays[resident.array].name),
                );
            }
            self.team(&team.nodes, depth + 1, depth + kernel.axes.len());
        }
        for (statement, stage) in kernel.stencil.iter().flat_map(|stencil| stencil.describe_stages()) {
            self.instance(depth + 1, statement, stage);
        }
        for phase in &kernel.phases {
            let inner = depth + 1 + usize::from(phase.strips.is_some());
            if let Some(strips) = &phase.strips {
                let range = self.range(kernel.symbols.strip_counter(), &strips.bounds, 0);
                self.line(depth + 1, format!("for {range}, in strips of {}", strips.length));
            }
            for tile in &phase.tiles {
                self.line(inner, format!("stage {} of {}", shape(&tile.extents), self.scop.arrays[tile.array].name));
            }
            self.ast(&phase.body, inner);
        }
    }

    fn reduction(&mut self, reduction: &Reduction, time: usize, depth: usize) {
        let Reduction { rows, steps, role, .. } = reduction;
        for row in 0..rows.dimensions {
            self.line(depth, format!("rows {}", self.range(Symbol::Time((time + row) as u32), rows, row)));
        }
        match role {
            Role::Accumulate(body) => {
                for step in 0..steps.dimensions {
                    let symbol = Symbol::Time((time + rows.dimensions + step) as u32);
                    self.line(depth, format!("threads share {}", self.range(symbol, steps, step)));
                }
                self.ast(body, depth + 1);
            }
            Role::Gather(_) => {}
            Role::Finish([before, after]) => {
                self.ast(before, depth);
                if !reduction.variables.is_empty() {
                    self.line(depth, "take in the totals".into());
                }
                self.ast(after, depth);
            }
        }
    }

    fn team(&mut self, nodes: &[TeamNode], depth: usize, time: usize) {
        for node in nodes {
            match node {
                TeamNode::Loop { bounds, body } => {
                    self.line(depth, format!("for {}", self.range(Symbol::Time(time as u32), bounds, 0)));
                    self.team(body, depth + 1, time + 1);
                }
                TeamNode::Parallel { bounds, threads, body } => {
                    for (axis, count) in threads.iter().enumerate() {
                        self.line(
                            depth,
                            format!(
                                "{count} threads share {}",
                                self.range(Symbol::Time((time + axis) as u32), bounds, axis)
                            ),
                        );
                    }
                    self.ast(body, depth + usize::from(!threads.is_empty()));
                    self.line(depth, "barrier".into());
                }
            }
        }
    }

    fn ast(&mut self, ast: &Ast, depth: usize) {
        match ast {
            Ast::For { iterator, first, last, step, body } => {
                let step = if *step == 1 { String::new() } else { format!(", step {step}") };
                self.line(
                    depth,
                    format!(
                        "for {} = {} ..= {}{step}",
                        self.expr(&Expr::Symbol(*iterator)),
                        self.expr(first),
                        self.expr(last)
                    ),
                );
                self.ast(body, depth + 1);
            }
            Ast::If { condition, then, otherwise } => {
                self.line(depth, format!("if {}", self.expr(condition)));
                self.ast(then, depth + 1);
                if **otherwise != Ast::Block(Vec::new()) {
                    self.line(depth, "else".into());
                    self.ast(otherwise, depth + 1);
                }
            }
            Ast::Block(parts) => parts.iter().for_each(|part| self.ast(part, depth)),
            Ast::Instance { statement, counters } => {
                self.instance(depth, *statement, format!("S{statement}[{}]", self.list(counters)))
            }
        }
    }
}
