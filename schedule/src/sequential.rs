//! The parts of a plan that one device thread would run, and a CPU would run faster.

use polygpu_ir::{Diagnostic, Op};
use polygpu_poly::{Expr, Member, Result};
use polygpu_scop::{Scop, Statement};

use crate::directives::is_promised;
use crate::strategy::by_loop;
use crate::{Dependences, Kernel, Plan};

/// A sequential nest of no more iterations than this is not worth splitting a region for.
pub const NEGLIGIBLE_ITERATIONS: i64 = 64;
/// So few rows are better off with a launch each than with a thread each.
const FEW_ROWS: i64 = 32;

/// A whole nest of the region that has no parallel loop, with the reason. Without any parallel loop, the first nest.
/// Beside other nests, it is enough that its deepest statements have none.
pub fn sequential_nest(scop: &Scop, dependences: &Dependences, kernels: &[Kernel]) -> Result<Option<Diagnostic>> {
    let is_parallel =
        |statement: &usize| kernels.iter().any(|kernel| kernel.is_parallel() && kernel.statements.contains(statement));
    let all = scop.order.statements();
    let has_parallel_loop = all.iter().any(is_parallel);
    let (nests, depth) = (by_loop(scop, &all, 0), |statement: &usize| scop.statements[*statement].deepest_nest());
    let has_several = nests.iter().filter(|nest| nest.iter().any(|statement| depth(statement) > 0)).count() > 1;
    for nest in nests {
        let least_depth = if has_several { nest.iter().map(depth).max().unwrap_or(0) } else { 0 };
        let deciding = || nest.iter().filter(|statement| depth(statement) >= least_depth);
        let matters = |&statement: &usize| {
            let statement = &scop.statements[statement];
            if has_parallel_loop {
                iterations(scop, statement) > NEGLIGIBLE_ITERATIONS
            } else {
                statement.deepest_nest() > 0
            }
        };
        if deciding().any(matters) && !deciding().any(is_parallel) {
            return explain(scop, dependences, nest).map(Some);
        }
    }
    if let Some(obstacle) = scop.has_windows().then(|| better_in_parts(scop, &is_parallel)).flatten() {
        return Ok(Some(obstacle));
    }
    Ok((!has_parallel_loop).then(|| Diagnostic::new(scop.function.loc, "no loop is left once it is simplified")))
}

/// Why the loops inside a region with indirect accesses are better off as regions of their own.
fn better_in_parts(scop: &Scop, is_parallel: &dyn Fn(&usize) -> bool) -> Option<Diagnostic> {
    let all = 0..scop.statements.len();
    let widest = all.clone().filter(is_parallel).map(|statement| scop.statements[statement].depth()).max()?;
    for (number, statement) in scop.statements.iter().enumerate() {
        let scatter = statement.accesses.iter().find(|access| access.is_write && access.is_indirect());
        let (Some(&outer), Some(scatter)) = (statement.loops.first(), scatter) else { continue };
        let is_long = |&&index: &&usize| !matches!(scop.loops[index].range, Some([Expr::Int(_), Expr::Int(_)]));
        let mut inner =
            statement.work.iter().map(|work| work.loops[statement.depth()..].iter().filter(is_long).count());
        let (name, line) = (&scop.arrays[scatter.array].name, scop.function[scatter.inst].loc.line);
        let reason = if is_parallel(&number) {
            // As in a batch of products whose sizes are in arrays, or in a few long rows.
            let too_deep = if trips(scop, &statement.loops) <= FEW_ROWS { 1 } else { 2 };
            if statement.loops.iter().any(|&index| is_promised(scop, index)) || inner.all(|depth| depth < too_deep) {
                continue;
            }
            format!(
                "each iteration writes `{name}` in a nest whose size depends on data, which is too much for one thread"
            )
        } else if statement.deepest_nest() >= widest && iterations(scop, statement) > NEGLIGIBLE_ITERATIONS {
            let why = scop.why_indirect(scatter);
            format!("line {line} writes `{name}` at a subscript that {why}, which one thread would have to do")
        } else {
            continue;
        };
        return Some(Diagnostic::new(scop.loops[outer].loc, reason));
    }
    None
}

/// How often the innermost code of a statement runs, or the greatest number if constants do not say.
fn iterations(scop: &Scop, statement: &Statement) -> i64 {
    statement.work.iter().map(|work| trips(scop, &work.loops)).max().unwrap_or(0)
}

/// The same for the body of these nested loops.
fn trips(scop: &Scop, loops: &[usize]) -> i64 {
    let own = |&index: &usize| match scop.loops[index].range {
        Some([Expr::Int(first), Expr::Int(last)]) => last.saturating_sub(first).saturating_add(1),
        _ => i64::MAX,
    };
    loops.iter().map(own).fold(1, i64::saturating_mul)
}

fn explain(scop: &Scop, dependences: &Dependences, nest: &[usize]) -> Result<Diagnostic> {
    let first = &scop.statements[nest[0]];
    let Some(&outer) = first.loops.first() else {
        let inner = first.work.iter().find_map(|work| work.loops.first()).map(|&index| &scop.loops[index]);
        let reason = match inner {
            Some(inner) if scop.function[inner.inst].op == Op::Loop => {
                "its number of iterations is not known when it starts"
            }
            Some(inner) if inner.range.is_none() => "its bounds are not affine",
            _ => "it runs under a condition on data, or beside a local array that is indexed by data",
        };
        return Ok(Diagnostic::new(inner.map_or(first.loc, |inner| inner.loc), reason));
    };
    if scop.pauses.iter().any(|pause| nest.contains(&pause.statement)) {
        return Ok(Diagnostic::new(scop.loops[outer].loc, "the host must run it, and no loop inside it is parallel"));
    }
    let reason = match dependences.among(nest).carried_by(scop, &Member::counter(nest, 0))? {
        Some(dependence) => {
            let (name, lines) = (
                scop.arrays[dependence.array].source_name(),
                [dependence.source, dependence.sink].map(|end| scop.statements[end].loc.line),
            );
            let place = match lines {
                [first, second] if first == second => format!("in both, line {first} accesses"),
                [first, second] => format!("line {first} and then line {second} access"),
            };
            let ends = [dependence.source, dependence.sink].map(|end| &scop.statements[end]);
            let mut accesses = ends.iter().flat_map(|end| end.accesses_to(dependence.array));
            if let Some(why) = accesses.find(|access| access.is_indirect()).map(|access| scop.why_indirect(access)) {
                let advice = "if that never happens, say so with `#pragma polygpu independent`";
                format!("two iterations may use the same `{name}`, since a subscript of it {why}; {advice}")
            } else {
                format!("each iteration must wait for an earlier one: {place} the same `{name}`")
            }
        }
        None => "it has at most one iteration with any effect".into(),
    };
    Ok(Diagnostic::new(scop.loops[outer].loc, reason))
}

/// The one-thread kernel whose loops are nested more deeply than those of every parallel kernel.
pub fn deepest_sequential_kernel<'p>(scop: &Scop, plan: &'p Plan) -> Option<&'p Kernel> {
    let depth = |kernel: &Kernel| {
        let statements = kernel.statements.iter().map(|&statement| &scop.statements[statement]);
        statements
            .filter(|statement| iterations(scop, statement) > NEGLIGIBLE_ITERATIONS)
            .map(Statement::deepest_nest)
            .max()
    };
    plan.kernels
        .iter()
        .max_by_key(|kernel| (depth(kernel), kernel.is_parallel()))
        .filter(|kernel| !kernel.is_parallel())
}
