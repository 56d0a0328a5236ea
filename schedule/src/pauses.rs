//! Regions in which the host stops between kernels. The loops around a pause are the host's, in the source's order, and
//! what lies between two pauses is scheduled like a region of its own.

use polygpu_ir::Diagnostic;
use polygpu_poly::{Expr, Map, Member, Order, Result, Set, Tree};
use polygpu_scop::{Access, Scop};

use crate::positions::{any_happens, pinned};
use crate::strategy::{Arranger, by_loop};
use crate::transform::{self, Program};
use crate::{Dependences, Elements, Node, footprint};

/// The loop of these statements at `depth`, if the host must run it.
fn pausing_loop(scop: &Scop, statements: &[usize], depth: usize) -> Option<usize> {
    let index = *scop.statements[statements[0]].loops.get(depth)?;
    let is_inside = |statement: usize| scop.statements[statement].loops.contains(&index);
    scop.pauses.iter().any(|pause| is_inside(pause.statement)).then_some(index)
}

pub fn is_pause(scop: &Scop, statement: usize) -> bool {
    scop.pauses.iter().any(|pause| pause.statement == statement)
}

/// An order in which each statement of a pause is a part of its own, inside bands of the source's loops.
pub fn arrange(arranger: &Arranger, statements: &[usize], dependences: &Dependences, depth: usize) -> Result<Tree> {
    let (scop, mut parts, mut between) = (arranger.scop, Vec::new(), Vec::new());
    for group in by_loop(scop, statements, depth) {
        let part = if pausing_loop(scop, group, depth).is_some() {
            let member = Member::counter(group, depth);
            let inner = arranger.inside(std::slice::from_ref(&member));
            let body = arrange(&inner, group, &dependences.among(group).within(scop, &member)?, depth + 1)?;
            Tree::band(member, body)
        } else if is_pause(scop, group[0]) {
            Tree::Statement(group[0])
        } else {
            between.extend(group);
            continue;
        };
        parts.extend([arranger.arrange(&std::mem::take(&mut between), dependences, depth)?, part]);
    }
    parts.push(arranger.arrange(&between, dependences, depth)?);
    Ok(Tree::sequence(parts))
}

/// The loop that `part` of such an order is, if the host must run it.
pub fn loop_of(scop: &Scop, part: &Tree, depth: usize) -> Option<usize> {
    matches!(part, Tree::Band(..)).then(|| pausing_loop(scop, &part.statements(), depth))?
}

/// The pauses that follow a statement in one iteration of the `host` loops.
pub fn after(scop: &Scop, statement: usize, host: &[Member]) -> Result<Vec<Node>> {
    let own = scop.pauses.iter().enumerate().filter(|(_, pause)| pause.statement == statement);
    own.map(|(index, pause)| {
        let writes = scop.statements[statement].accesses_to(pause.record).filter(|access| access.is_write);
        let instances = pinned(scop, statement, host);
        let reached = any_happens(writes.map(|write| write.relation.intersect_domain(&instances)));
        Ok(Node::Pause { index, is_reached: reached.condition()? })
    })
    .collect()
}

/// Whether one of these statements has an instance in one iteration of the `host` loops.
pub fn any_runs(scop: &Scop, statements: &[usize], host: &[Member]) -> Result<Expr> {
    let runs = statements.iter().map(|&statement| pinned(scop, statement, host).params());
    runs.fold(Set::never(), |any, own| any.union(&own)).coalesce().condition()
}

/// The first loop around a pause. The transformations that add statements would reach across its iterations.
pub fn first_loop(scop: &Scop) -> Option<usize> {
    scop.pauses.iter().find_map(|pause| scop.statements[pause.statement].loops.first().copied())
}

/// Why the nests of a region with such a loop are better off as regions of their own, if they are.
pub fn forgone_transformation(mut program: Program, pausing: usize) -> Result<Option<Diagnostic>> {
    let options = program.options;
    if options.expansion {
        transform::expand_scratch_arrays(&mut program)?;
    }
    if options.snapshots {
        transform::snapshot_operands(&mut program)?;
    }
    if options.solvers {
        transform::block_solvers(&mut program)?;
    }
    Ok(program.remarks.0.first().map(|remark| {
        let (pass, line) = (remark.pass, remark.loc.line);
        let message = format!("line {line} needs `{pass}`, which cannot be used where the host stops inside a loop");
        Diagnostic::new(program.scop.loops[pausing].loc, message)
    }))
}

/// The innermost loop around a statement that data may end, with its depth.
pub fn open_loop(scop: &Scop, statement: usize) -> Option<(usize, usize)> {
    scop.statements[statement]
        .loops
        .iter()
        .copied()
        .zip(0..scop.statements[statement].depth())
        .rfind(|&(index, _)| scop.loops[index].is_open())
}

/// What `reads` may find in `array` from before the region, given that a write in an open loop may never happen.
/// It is certain only for what follows it in the same run of that loop.
pub fn live_in(scop: &Scop, order: &Order, array: usize, reads: &[&Map]) -> Result<Set> {
    let writes_in = |open: Option<(usize, usize)>| -> Vec<&Map> {
        let writes = scop.accesses_to(array).filter(|(_, access)| access.is_certain_write());
        writes.filter(|&(statement, _)| open_loop(scop, statement) == open).map(|(_, write)| &write.relation).collect()
    };
    let rank = scop.arrays[array].rank();
    let mut elements = Set::empty(rank);
    for read in order.flow(reads, &writes_in(None), &[])?.without_source {
        let Some(open @ (_, depth)) = open_loop(scop, read.source_statement()?) else {
            elements = elements.union(&read.range());
            continue;
        };
        let run: Vec<Expr> = (0..depth).map(Expr::counter).collect();
        let in_run = |relation: &Map| relation.append_range(&relation.domain().map_to(&run));
        let writes: Vec<Map> = writes_in(Some(open)).into_iter().map(in_run).collect();
        for left in order.flow(&[&in_run(&read)], &writes.iter().collect::<Vec<_>>(), &[])?.without_source {
            elements = elements.union(&left.range().map_to(&(0..rank).map(Expr::counter).collect::<Vec<_>>()).range());
        }
    }
    Ok(elements)
}

/// For each array of the caller, what `statements` certainly write in one iteration of the `host` loops.
pub fn written(scop: &Scop, statements: &[usize], host: &[Member]) -> Result<Vec<(usize, Elements)>> {
    let mut found = Vec::new();
    for array in (0..scop.arrays.len()).filter(|&array| scop.arrays[array].is_on_host()) {
        let is_wanted =
            |(statement, access): &(usize, &Access)| access.is_certain_write() && statements.contains(statement);
        let elements = scop.accesses_to(array).filter(is_wanted).fold(
            Set::empty(scop.arrays[array].rank()),
            |all, (statement, write)| {
                all.union(&write.relation.intersect_domain(&pinned(scop, statement, host)).range())
            },
        );
        for piece in elements.coalesce().pieces()? {
            found.push((array, footprint::exactly(&piece, host.len())?));
        }
    }
    Ok(found)
}
