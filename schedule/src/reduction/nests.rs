//! Finds the loops that are parallel but for reductions, in kernels of one thread or of a few.

use std::collections::{BTreeMap, BTreeSet};

use polygpu_ir::{Flags, Math, Op};
use polygpu_poly::{Expr, Linear, Member, Result, Symbol};
use polygpu_scop::{Access, Scop};

use super::Table;
use super::neighbours::{Part, join};
use super::variables::{Accumulators, Fixed};
use crate::outline::Outline;
use crate::positions::{entering, image};
use crate::sequential::NEGLIGIBLE_ITERATIONS;
use crate::thread::Thread;
use crate::{Dependence, Dependences, axes, contraction};

/// An inner loop of no more iterations than this is left to each thread.
const SHORT_LOOP: i64 = 16;
/// Threads share the loops of a kernel with no more points than this, along one axis and along each of two.
pub const MOST_ROWS: [i64; 2] = [4096, 64];
/// They do if one loop is this long, or each of several.
const LEAST_LENGTHS: [i64; 2] = [512, 32];

/// Each takes shared memory for a warp's worth of rows.
const MOST_CELLS_OF_A_ROW: usize = 8;

/// Loops that threads share, with the statements around them.
#[derive(Clone)]
pub struct Nest {
    pub before: Vec<usize>,
    pub updates: Vec<usize>,
    pub after: Vec<usize>,
    pub rows: Vec<Member>,
    pub steps: Vec<Member>,
    pub accumulators: Accumulators,
}

pub struct Finder<'a> {
    pub scop: &'a Scop,
    pub dependences: &'a Dependences,
    /// Statements whose loop only the order of a floating-point sum or product keeps sequential, each with its array.
    pub kept_in_order: BTreeMap<usize, usize>,
}

/// Where some statements are in the schedule.
#[derive(Clone, Copy)]
struct Place<'a> {
    host: &'a [Member],
    rows: &'a [Member],
    fixed: &'a Fixed,
}

impl Nest {
    pub fn statements(&self) -> Vec<usize> {
        [&self.before[..], &self.updates, &self.after].concat()
    }
}

impl<'a> Finder<'a> {
    pub fn new(scop: &'a Scop, dependences: &'a Dependences) -> Finder<'a> {
        Finder { scop, dependences, kept_in_order: BTreeMap::new() }
    }

    /// `outlines` with the reductions of their one-thread kernels made parallel.
    pub fn in_one_thread(&mut self, outlines: Vec<Outline>, host: &[Member]) -> Result<Vec<Outline>> {
        let mut parts = Vec::new();
        for outline in outlines {
            match outline {
                Outline::Loop(member, body) => {
                    let body = self.in_one_thread(body, &entering(host, &member))?;
                    parts.push(Part::Other(Outline::Loop(member, body)));
                }
                Outline::Kernel { ref statements, ref parallel }
                    if parallel.is_empty()
                        && let Some(own) = self.split(statements, host, &[])? =>
                {
                    parts.extend(own)
                }
                other => parts.push(Part::Other(other)),
            }
        }
        join(self, parts, host, &[])
    }

    /// Another way to run a parallel kernel, and the sizes at which it has too few threads for its long loops.
    pub fn for_few_rows(
        &mut self,
        statements: &[usize],
        host: &[Member],
        rows: &[Member],
    ) -> Result<Option<(Expr, Vec<Outline>)>> {
        let scop = self.scop;
        let is_plain = |position: &Expr| matches!(position, Expr::Symbol(_)) || !position.uses_counters();
        let is_worth_a_look = |&statement: &usize| {
            scop.statements[statement].depth() > host.len() + rows.len() && may_reorder(scop, statement)
        };
        if !(1..=MOST_ROWS.len()).contains(&rows.len())
            || !statements.iter().any(is_worth_a_look)
            || !rows.iter().flat_map(|row| row.position.values()).all(is_plain)
            || statements.iter().any(|&statement| contraction::has_shape_below(scop, statement, host.len()))
        {
            return Ok(None);
        }
        let rows = &axes::x_first(scop, statements, rows)[..];
        let extents = |statements: &[usize], members: &[Member]| -> Result<Vec<Expr>> {
            let bounds = image(scop, statements, &[], members).rough_bounds()?;
            Ok((0..members.len())
                .map(|axis| bounds.widest_range(axis))
                .map(|[first, last]| last - first + Expr::Int(1))
                .collect())
        };
        let most = Expr::Int(MOST_ROWS[rows.len() - 1]);
        let are_few = Expr::all(extents(statements, rows)?.into_iter().map(|extent| extent.at_most(most.clone())));
        // The bins of a histogram tell its rows apart by themselves.
        for rows in [rows, &[]].into_iter().filter(|_| are_few != Expr::Bool(false)) {
            let Some(parts) = self.split(statements, host, rows)? else { continue };
            let (mut is_long, mut has_tables) = (Expr::Bool(false), false);
            for part in &parts {
                let Part::Nest(nest) = part else { continue };
                let lengths = extents(&nest.updates, &nest.steps)?;
                let [long, middling] = LEAST_LENGTHS
                    .map(|least| lengths.iter().map(move |length| Expr::Int(least).at_most(length.clone())));
                is_long = long.fold(is_long, Expr::or).or(if lengths.len() > 1 {
                    Expr::all(middling)
                } else {
                    Expr::Bool(false)
                });
                has_tables |= nest.accumulators.arrays() != nest.accumulators.cell_arrays();
            }
            let is_wide = |part: &Part| match part {
                Part::Other(Outline::Kernel { parallel, .. }) => parallel.len() > rows.len(),
                Part::Nest(nest) => rows.is_empty() || nest.accumulators.cell_count() <= MOST_CELLS_OF_A_ROW,
                other => matches!(other, Part::Single(_)),
            };
            if has_tables == rows.is_empty() && parts.iter().all(is_wide) {
                let outlines = join(self, parts, host, rows)?;
                return Ok(
                    Some((are_few.and(is_long), outlines)).filter(|(condition, _)| *condition != Expr::Bool(false))
                );
            }
        }
        Ok(None)
    }

    /// What a thread would do, in its order. None if that has no reduction.
    pub fn split(&mut self, statements: &[usize], host: &[Member], rows: &[Member]) -> Result<Option<Vec<Part>>> {
        let scop = self.scop;
        let statements = scop.in_source_order(statements);
        if !statements.iter().any(|&statement| may_accumulate(scop, statement)) {
            return Ok(None);
        }
        let thread = Thread::new(scop, &statements, host, rows)?;
        // The text gives the order only if each loop is at one iteration for all its statements, or runs in full.
        let mut values = BTreeMap::new();
        for (statement, counters) in &thread.counters {
            for (depth, (index, value)) in scop.statements[*statement].loops.iter().zip(counters).enumerate() {
                let is_cut = |member: &Member| member.position[statement].uses(Symbol::Counter(depth as u32));
                if *values.entry(index).or_insert(value) != value
                    || value.is_none() && thread.members.iter().any(is_cut)
                {
                    return Ok(None);
                }
            }
        }
        let place = Place { host, rows, fixed: &thread.counters };
        let first_free = |statement: usize| {
            let depth = place.fixed[&statement].iter().position(Option::is_none)?;
            Some((depth, scop.statements[statement].loops[depth]))
        };
        let mut parts = Vec::new();
        for group in statements.chunk_by(|&first, &next| first_free(first) == first_free(next)) {
            match first_free(group[0]) {
                Some((depth, _)) => parts.extend(self.in_loop(group, depth, place)?),
                None => parts.extend(group.iter().map(|&statement| Part::Single(statement))),
            }
        }
        let has_reduction = |part: &Part| matches!(part, Part::Nest(_) | Part::Other(Outline::Loop(..)));
        Ok(parts.iter().any(has_reduction).then_some(parts))
    }

    /// The parts of the statements that share the loop at `depth`.
    fn in_loop(&mut self, group: &[usize], depth: usize, place: Place) -> Result<Vec<Part>> {
        let scop = self.scop;
        let dependences = self.within(group, &[place.host, place.rows].concat())?;
        let whole = self.shared(group, depth, place, &dependences, &BTreeSet::new())?;
        let in_any_order = match &whole {
            Some(Part::Nest(nest)) if !nest.accumulators.breaks_ties() => nest.accumulators.arrays(),
            _ => BTreeSet::new(),
        };
        // Apart, the deeper statements can share their inner loops too.
        let chunks: Vec<&[usize]> =
            group.chunk_by(|&first, &next| scop.statements[first].loops == scop.statements[next].loops).collect();
        let chunk_of = |statement: usize| chunks.iter().position(|chunk| chunk.contains(&statement));
        let goes_on = |it: &Dependence| chunk_of(it.source) <= chunk_of(it.sink) || in_any_order.contains(&it.array);
        if chunks.len() > 1 && dependences.0.iter().all(goes_on) {
            let apart =
                chunks.iter().map(|chunk| self.shared(chunk, depth, place, &dependences.among(chunk), &in_any_order));
            if let Some(parts) = apart.collect::<Result<_>>()? {
                return Ok(parts);
            }
        }
        if let Some(part) = whole {
            return Ok(vec![part]);
        }
        let member = Member::counter(group, depth);
        let host = entering(place.host, &member);
        if place.rows.is_empty()
            && group.iter().any(|&statement| scop.statements[statement].depth() > depth + 1)
            && let Some(parts) = self.split(group, &host, &[])?
        {
            return Ok(vec![Part::Other(Outline::Loop(member, join(self, parts, &host, &[])?))]);
        }
        Ok(vec![Part::Other(Outline::Kernel { statements: group.to_vec(), parallel: place.rows.to_vec() })])
    }

    /// The dependences among statements in one iteration of `members`.
    pub fn within(&self, statements: &[usize], members: &[Member]) -> Result<Dependences> {
        self.dependences.among(statements).within_all(self.scop, members)
    }

    /// None unless threads can share the loop at `depth`. They share as many inside it as they can.
    ///
    /// The `reduced` arrays are accumulators even if their dependences all pass through other statements.
    fn shared(
        &mut self,
        group: &[usize],
        depth: usize,
        place: Place,
        dependences: &Dependences,
        reduced: &BTreeSet<usize>,
    ) -> Result<Option<Part>> {
        let (scop, first) = (self.scop, &self.scop.statements[group[0]]);
        let mut steps = vec![step(scop, group, depth)];
        let (mut others, mut arrays) = (dependences.clone(), reduced.clone());
        arrays.retain(|&array| scop.accesses_to(array).any(|(statement, _)| group.contains(&statement)));
        others.0.retain(|dependence| !arrays.contains(&dependence.array));
        while let Some(array) = others.carried_by(scop, &steps[0])?.map(|dependence| dependence.array) {
            arrays.insert(array);
            others.0.retain(|dependence| dependence.array != array);
        }
        let Some(accumulators) = Accumulators::find(scop, group, &arrays, place.fixed) else { return Ok(None) };
        let is_free = |inner: &usize| place.fixed[&group[0]][*inner].is_none();
        let is_common = |&inner: &usize| {
            group.iter().all(|&other| scop.statements[other].loops.get(inner) == Some(&first.loops[inner]))
        };
        let outer = [place.host, place.rows].concat();
        let length = |member: &Member| image(scop, group, &outer, std::slice::from_ref(member)).greatest_extent(0);
        let mut iterations = length(&steps[0])?.unwrap_or(i64::MAX);
        for inner in (depth + 1..first.depth()).take_while(is_common).filter(is_free) {
            let member = step(scop, group, inner);
            let length = length(&member)?.unwrap_or(i64::MAX);
            let is_short = length <= SHORT_LOOP
                && iterations > NEGLIGIBLE_ITERATIONS
                && !accumulators.tables.iter().any(Table::takes_turns);
            if is_short || others.carried_by(scop, &member)?.is_some() {
                break;
            }
            iterations = iterations.saturating_mul(length);
            steps.push(member);
        }
        if accumulators.is_empty() {
            let parallel = [place.rows, &steps].concat();
            return Ok(Some(Part::Other(Outline::Kernel { statements: group.to_vec(), parallel })));
        }
        let repeats = |&(statement, _): &(usize, _)| {
            place.fixed[&statement].iter().filter(|value| value.is_none()).count() > steps.len()
        };
        let mut in_turns = accumulators.tables.iter().filter(|table| table.takes_turns());
        if iterations <= NEGLIGIBLE_ITERATIONS || in_turns.any(|table| table.accesses.iter().any(repeats)) {
            return Ok(None);
        }
        if let Some(&array) = accumulators.in_order.first() {
            let updates =
                group.iter().filter(|&&statement| scop.statements[statement].accesses_to(array).next().is_some());
            self.kept_in_order.extend(updates.filter(|_| place.rows.is_empty()).map(|&statement| (statement, array)));
            return Ok(None);
        }
        if !accumulators.breaks_ties() {
            steps.sort_by(|left, right| {
                axes::scattering(scop, group, right).total_cmp(&axes::scattering(scop, group, left))
            });
        }
        let (before, after, rows) = (Vec::new(), Vec::new(), place.rows.to_vec());
        Ok(Some(Part::Nest(Nest { before, updates: group.to_vec(), after, rows, steps, accumulators })))
    }
}

/// The loop at `depth`, moved so that it starts at the same place whatever the outer counters are. The box around a
/// band is then no larger than the band.
fn step(scop: &Scop, group: &[usize], depth: usize) -> Member {
    let range = scop.loops[scop.statements[group[0]].loops[depth]].range.as_ref();
    let mut coefficients = range.and_then(|[first, _]| Some(first.linear()?.coefficients)).unwrap_or_default();
    coefficients.retain(|symbol, _| matches!(symbol, Symbol::Counter(_)));
    let position = Expr::counter(depth) - Linear { constant: 0, coefficients }.expr();
    Member {
        position: group.iter().map(|&statement| (statement, position.clone())).collect(),
        parallel: true,
        for_blocks: false,
    }
}

/// Whether several instances of a statement may write one element. It spares most kernels all further work.
fn may_accumulate(scop: &Scop, statement: usize) -> bool {
    let own = &scop.statements[statement];
    let repeats = |write: &Access| {
        let wraps = |subscript: &Expr| subscript.uses_counters() && subscript.linear().is_none();
        write.is_indirect() || write.moving_subscripts() < own.depth() || write.subscripts.iter().any(wraps)
    };
    own.depth() > 0 && own.writes().any(repeats)
}

/// Whether a statement is more than a floating-point sum that must keep its order.
pub fn may_reorder(scop: &Scop, statement: usize) -> bool {
    let (own, function) = (&scop.statements[statement], &scop.function);
    let allows = |inst| {
        let data: &polygpu_ir::InstData = &function[inst];
        data.flags.contains(Flags::MAY_REORDER) || matches!(data.op, Op::Compare(_) | Op::Math(Math::Fmin | Math::Fmax))
    };
    own.writes().any(|write| !write.ty.is_float()) || scop.instructions(statement).any(allows)
}
