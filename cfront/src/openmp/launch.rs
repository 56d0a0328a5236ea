//! What the host can tell about a region's launch before it runs.

use super::loops::{Canonical, Nest};
use super::{Binding, ClauseKind, Construct, Launch, Leaf};
use crate::ast::{Expr, ExprKind, Operator, Relation, Unit};
use crate::source::{Source, Span};
use crate::types::CType;

pub fn launch(region: &Construct, unit: &Unit, source: &Source) -> Launch {
    let text = |span: &Span| String::from_utf8_lossy(source.slice(span)).into_owned();
    // Nothing runs between these, so their clauses and bounds mean on the host what they mean on the device.
    let chain: Vec<&Construct> = std::iter::successors(Some(region), |outer| outer.sole_construct()).collect();
    let teams = region.teams();
    let on_host =
        |kind| [teams, Some(region)].into_iter().find_map(|found| found?.directive.expression(&kind)).map(text);
    let parallel = chain.iter().find(|construct| construct.directive.has(Leaf::Parallel));
    let num_threads = parallel.and_then(|construct| {
        let span = construct.directive.expression(&ClauseKind::NumThreads)?;
        let (count, is_combined) = (construct.expr(span), construct.directive.has(Leaf::Target));
        if is_combined && !count.has_effects() { Some(text(span)) } else { estimate(count, unit, source) }
    });
    let distributed = teams.and(chain.iter().find(|construct| construct.directive.governs_loops()));
    let distributed = distributed.filter(|construct| {
        let directive = &construct.directive;
        let is_bound_elsewhere = [Binding::Parallel, Binding::Thread]
            .into_iter()
            .any(|to| directive.clause(&ClauseKind::Bind(to)).is_some());
        directive.has(Leaf::Distribute)
            || directive.has(Leaf::Loop) && !directive.has(Leaf::Parallel) && !is_bound_elsewhere
    });
    let trip_count = distributed.and_then(|construct| {
        let nest = Nest::new(construct, unit).ok()?;
        let is_rectangular = |one: &&Canonical| ![one.start, one.bound].iter().any(|end| nest.depends_on_counters(end));
        let counts = nest.loops.iter().filter(is_rectangular).map(|canonical| trips(canonical, unit, source));
        Some(counts.collect::<Option<Vec<_>>>()?.join(" * ")).filter(|product| !product.is_empty())
    });
    Launch {
        has_teams: teams.is_some(),
        num_teams: on_host(ClauseKind::NumTeams),
        thread_limit: on_host(ClauseKind::ThreadLimit),
        num_threads,
        trip_count,
        threads_share_trips: distributed
            .is_some_and(|found| found.directive.has(Leaf::For) || found.directive.has(Leaf::Loop)),
    }
}

fn trips(canonical: &Canonical, unit: &Unit, source: &Source) -> Option<String> {
    let (start, bound) = (estimate(canonical.start, unit, source)?, estimate(canonical.bound, unit, source)?);
    let (low, high) = if canonical.counts_down() { (bound, start) } else { (start, bound) };
    let step = canonical.constant_step(unit)?.checked_abs()?;
    let rounding = step - i64::from(matches!(canonical.relation, Relation::Less | Relation::Greater));
    Some(format!("((long)({high} - {low} + {rounding}) / {step})"))
}

/// C text for an integer that the host can work out with no fault and no effect. It is unsigned, so it cannot overflow.
fn estimate(expr: &Expr, unit: &Unit, source: &Source) -> Option<String> {
    if let Some(value) = expr.widened_integer(unit) {
        return Some(format!("{}UL", value as u64));
    }
    let operand = |position: usize| estimate(&expr.operands[position], unit, source);
    match expr.kind {
        _ if !matches!(expr.ty, CType::Int { .. }) => None,
        ExprKind::Variable(_) | ExprKind::Member(_) => Some(format!("(unsigned long){}", path(expr, unit, source)?)),
        ExprKind::Convert => operand(0),
        ExprKind::Negate => Some(format!("(-{})", operand(0)?)),
        ExprKind::Binary(Operator::Add) => Some(format!("({} + {})", operand(0)?, operand(1)?)),
        ExprKind::Binary(Operator::Subtract) => Some(format!("({} - {})", operand(0)?, operand(1)?)),
        ExprKind::Binary(Operator::Multiply) => Some(format!("({} * {})", operand(0)?, operand(1)?)),
        ExprKind::Binary(Operator::Divide) => {
            let divisor = expr.operands[1].widened_integer(unit).filter(|&divisor| divisor > 0)?;
            Some(format!("(unsigned long)((long){} / {divisor})", operand(0)?))
        }
        _ => None,
    }
}

/// A variable, or a member of one. What a pointer points to may be on the device only.
fn path(object: &Expr, unit: &Unit, source: &Source) -> Option<String> {
    match object.kind {
        ExprKind::Variable(variable) => Some(unit.variables[variable].name.clone()),
        ExprKind::Member(_) => {
            let member =
                str::from_utf8(source.spelling_from(object.at)).ok().filter(|_| source.is_token_start(object.at))?;
            Some(format!("{}.{member}", path(&object.operands[0], unit, source)?))
        }
        _ => None,
    }
}
