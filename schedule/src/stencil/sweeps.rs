//! Tells whether a loop is a time loop around parallel sweeps whose accesses are at constant distances.

use polygpu_ir::{Binary, Inst, Op, Type};
use polygpu_poly::{Expr, Member, Result, Set, Symbol, Tree};
use polygpu_scop::{Access, Scop, Storage};

use super::Offset;
use crate::Dependences;
use crate::thread::Thread;

/// The most buffers that may take turns, as two do in `grid[t % 2]`.
const MAX_PERIOD: usize = 3;
/// Cells that are nowhere thicker than this are a boundary.
const THICKEST_BOUNDARY: i64 = 8;
/// How far a subscript that is clamped or mirrored at a boundary may be from its cell.
const MAX_VARYING_DISTANCE: i64 = 3;

pub struct TimeLoop {
    /// The number of axes of the grid.
    pub rank: usize,
    pub times: [Expr; 2],
    /// After so many steps each access is back at the same field.
    pub period: usize,
    pub grids: Vec<Grid>,
    pub sweeps: Vec<Sweep>,
    /// One launch for each sweep and step.
    pub order: Tree,
}

/// One value for each cell: an array, or one buffer or member of it.
#[derive(Clone, PartialEq)]
pub struct Grid {
    pub array: usize,
    pub ty: Type,
    /// In terms of the cell. A local of the loop's body has none.
    pub subscripts: Vec<Expr>,
}

/// One statement in one step. In its expressions the counters are the cell's coordinates, x first, and then the time.
#[derive(Clone)]
pub struct Sweep {
    pub statement: usize,
    pub counters: Vec<Expr>,
    pub runs_if: Expr,
    /// It runs at each cell of an interior block. The others run at none.
    pub is_bulk: bool,
    /// It could trap, hang or set `errno` on the meaningless values at the rim of a tile.
    pub is_delicate: bool,
    /// It reads arrays that are no fields, and does so from device memory.
    pub has_inputs: bool,
    pub touches: Vec<Touch>,
    pub(super) cells: Cells,
}

/// An access to a field.
#[derive(Clone)]
pub struct Touch {
    pub inst: Inst,
    pub is_write: bool,
    pub offset: Offset,
    /// The field in each step of the period.
    pub fields: Vec<usize>,
    /// Where this holds, which is never in an interior block, it takes the place of an earlier touch of the same load.
    pub overrides_if: Option<Expr>,
    pub(super) cells: Cells,
}

/// Where something happens.
#[derive(Clone)]
pub struct Cells {
    pub ever: Set,
    /// It happens at all of them in each step.
    pub is_steady: bool,
}

/// A statement whose accesses look like a stencil's.
struct Candidate<'a> {
    statement: usize,
    /// The cell of an instance, x first.
    cell: Vec<Expr>,
    /// Each access to a field, with its distance from the cell along each axis, and its field in each step.
    accesses: Vec<(&'a Access, Vec<Expr>, Vec<usize>)>,
}

/// `statements` are all those of an outermost loop, in the source's order. With `keeps_inputs`, the grids that it
/// only reads are fields too.
pub fn recognize(
    scop: &Scop,
    dependences: &Dependences,
    statements: &[usize],
    keeps_inputs: bool,
) -> Result<Option<TimeLoop>> {
    let Some(shape) = Shape::of(scop, statements, keeps_inputs) else { return Ok(None) };
    let Some(period) = shape.period()? else { return Ok(None) };
    let (mut grids, mut sweeps) = (Vec::new(), Vec::new());
    let candidates = statements.iter().map(|&statement| shape.candidate(statement, period, &mut grids));
    let Some(candidates) = candidates.collect::<Option<Vec<Candidate>>>() else { return Ok(None) };
    let is_written = |array| shape.accesses().any(|access| access.is_write && access.array == array);
    let updated =
        candidates.iter().flat_map(|candidate| &candidate.accesses).filter(|access| is_written(access.0.array));
    let is_pointwise = updated.flat_map(|access| &access.1).all(|distance| *distance == Expr::Int(0));
    let launches = candidates.iter().map(|candidate| {
        Tree::Band(candidate.axes().into_iter().rev().collect(), Box::new(Tree::Statement(candidate.statement)))
    });
    let order = Tree::band(Member::counter(statements, 0), Tree::sequence(launches));
    if is_pointwise || dependences.violated_by(scop, &order)?.is_some() {
        return Ok(None);
    }
    for candidate in &candidates {
        match shape.sweep(candidate)? {
            Some(sweep) if sweep.is_steady() || period == 1 => sweeps.push(sweep),
            _ => return Ok(None),
        }
    }
    let Shape { rank, times, .. } = shape;
    Ok(sweeps.iter().any(|sweep| sweep.is_bulk).then_some(TimeLoop { rank, times, period, grids, sweeps, order }))
}

impl Sweep {
    pub(super) fn is_steady(&self) -> bool {
        self.cells.is_steady && self.touches.iter().all(|touch| touch.cells.is_steady)
    }
}

impl Candidate<'_> {
    fn axes(&self) -> Vec<Member> {
        let along = |coordinate: &Expr| Member {
            position: [(self.statement, coordinate.clone())].into(),
            parallel: true,
            ..Member::default()
        };
        self.cell.iter().map(along).collect()
    }
}

/// The points of a set of cells, each moved by `offset`.
pub fn shifted(cells: &Set, offset: &[i64]) -> Set {
    let moved = offset.iter().enumerate().map(|(axis, &by)| Expr::counter(axis) + Expr::Int(by));
    cells.map_to(&moved.collect::<Vec<_>>()).range()
}

struct Shape<'a> {
    scop: &'a Scop,
    statements: &'a [usize],
    rank: usize,
    times: [Expr; 2],
    /// For each array that holds fields, the dimensions that run along the axes, x first. A local has none.
    spans: Vec<Option<Vec<usize>>>,
}

impl<'a> Shape<'a> {
    fn of(scop: &'a Scop, statements: &'a [usize], keeps_inputs: bool) -> Option<Shape<'a>> {
        // A cell in a tile's margin is computed from values that may be stale, which no subscript must see.
        (!scop.is_indirect(statements)).then_some(())?;
        let times = scop.loops[*scop.statements[statements[0]].loops.first()?].range.clone()?;
        let rank = statements.iter().map(|&statement| scop.statements[statement].depth()).max()? - 1;
        let mut shape = Shape { scop, statements, rank, times, spans: vec![None; scop.arrays.len()] };
        for (index, array) in scop.arrays.iter().enumerate() {
            let accesses = || shape.accesses().filter(|access| access.array == index);
            let is_written = accesses().any(|access| access.is_write);
            let Some(first) = accesses().next().filter(|_| is_written || keeps_inputs) else { continue };
            let is_plain = |access: &Access| {
                let is_certain = !access.conditional && access.guard == Expr::Bool(true);
                access.ty == first.ty && scop.is_one_unit(access) && (is_certain || !access.is_write)
            };
            let moves =
                |subscript: &Expr| subscript.symbols().iter().any(|symbol| matches!(symbol, Symbol::Counter(1..)));
            let is_spatial = |&dimension: &usize| accesses().any(|access| moves(&access.subscripts[dimension]));
            let span: Vec<usize> = (0..array.rank()).rev().filter(is_spatial).collect();
            let is_local = is_local(scop, index);
            if accesses().all(is_plain) && if is_local { is_written } else { span.len() == rank } {
                shape.spans[index] = Some(if is_local { Vec::new() } else { span });
            } else if is_written {
                return None;
            }
        }
        (1..=3).contains(&rank).then_some(shape)
    }

    fn accesses(&self) -> impl Iterator<Item = &'a Access> + use<'a> {
        self.scop.accesses_of(self.statements).map(|(_, access)| access)
    }

    /// The subscripts that choose among the fields of an array, each with its dimension.
    fn selectors<'s>(&'s self, access: &'s Access) -> impl Iterator<Item = (usize, &'s Expr)> {
        let span = self.spans[access.array].as_ref().filter(|span| !span.is_empty());
        let all = access.subscripts.iter().enumerate();
        all.filter(move |(dimension, _)| span.is_some_and(|span| !span.contains(dimension)))
    }

    fn period(&self) -> Result<Option<usize>> {
        let selectors = self.accesses().flat_map(|access| self.selectors(access)).map(|(_, selector)| selector);
        let moving: std::collections::BTreeSet<&Expr> = selectors.filter(|selector| selector.uses_counters()).collect();
        let steps = Set::universe(1).such_that(&self.times[0].clone().at_most(Expr::counter(0)));
        for period in 1..=MAX_PERIOD {
            let later = [Expr::counter(0) + Expr::Int(period as i64)];
            let repeats = Expr::all(moving.iter().map(|&selector| selector.at(&later).equals(selector.clone())));
            if steps.is_subset(&steps.such_that(&repeats))? {
                return Ok(Some(period));
            }
        }
        Ok(None)
    }

    /// The cell of a statement's instance is where it writes. One that only sets locals goes with its loop's body.
    fn cell(&self, statement: usize) -> Option<Vec<Expr>> {
        let written = |&statement: &usize| {
            self.scop.statements[statement].writes().find_map(|write| {
                let span = self.spans[write.array].as_ref().filter(|span| !span.is_empty())?;
                Some(span.iter().map(|&dimension| write.subscripts[dimension].clone()).collect::<Vec<Expr>>())
            })
        };
        let loops = |statement: usize| &self.scop.statements[statement].loops;
        let beside = self.statements.iter().filter(|&&other| loops(other) == loops(statement));
        let cell = [&statement].into_iter().chain(beside).find_map(written)?;
        let is_spatial = |symbol| !matches!(symbol, Symbol::Counter(depth) if depth == 0 || depth as usize >= loops(statement).len());
        cell.iter().flat_map(Expr::symbols).all(is_spatial).then_some(cell)
    }

    fn candidate(&self, statement: usize, period: usize, grids: &mut Vec<Grid>) -> Option<Candidate<'a>> {
        let (own, cell, mut accesses) = (&self.scop.statements[statement], self.cell(statement)?, Vec::new());
        for (position, access) in own.accesses.iter().enumerate() {
            let Some(span) = &self.spans[access.array] else { continue };
            let (mut distances, mut subscripts) = (vec![Expr::Int(0); self.rank], access.subscripts.clone());
            for (axis, &dimension) in span.iter().enumerate() {
                distances[axis] = distance(&cell[axis], &access.subscripts[dimension], own.depth())?;
                subscripts[dimension] = Expr::counter(axis);
            }
            if span.is_empty() {
                subscripts.clear();
                self.stays_in_cell(statement, access, &cell).then_some(())?;
            }
            let varies = distances.iter().any(|distance| !matches!(distance, Expr::Int(_)));
            let follows_write =
                own.accesses[..position].iter().any(|write| write.is_write && write.array == access.array);
            if (varies && follows_write) || (access.is_write && distances.iter().any(|by| *by != Expr::Int(0))) {
                return None;
            }
            let field_in = |step: usize| {
                for (dimension, selector) in self.selectors(access) {
                    subscripts[dimension] = selector.at(&[self.times[0].clone() + Expr::Int(step as i64)]);
                }
                field_of(grids, Grid { array: access.array, ty: access.ty, subscripts: subscripts.clone() })
            };
            accesses.push((access, distances, (0..period).map(field_in).collect::<Option<_>>()?));
        }
        Some(Candidate { statement, cell, accesses })
    }

    /// Whether a local is one scalar that all its statements use at the same cell.
    fn stays_in_cell(&self, statement: usize, access: &Access, cell: &[Expr]) -> bool {
        let own = &self.scop.statements[statement];
        let is_scalar = matches!(self.scop.arrays[access.array].storage,
            Storage::Local { depth, bytes, .. } if depth == own.depth() && bytes == access.ty.bytes());
        is_scalar && self.scop.accesses_to(access.array).all(|(other, _)| self.cell(other).as_deref() == Some(cell))
    }

    /// The cells of some of a statement's instances, and the condition for a cell and a time to be among them.
    fn locate(&self, candidate: &Candidate, instances: &Set) -> Result<(Cells, Expr)> {
        let ([first, last], time) = (self.times.clone(), Expr::counter(self.rank));
        let has_steps = Set::always().such_that(&first.clone().at_most(last.clone()));
        let ever = instances.map_to(&candidate.cell).range().gist_for(&has_steps).coalesce();
        let timed = instances.map_to(&[&candidate.cell[..], &[Expr::counter(0)]].concat()).range();
        let is_in_time = time.clone().at_most(last);
        let is_steady = ever.extended().such_that(&first.at_most(time).and(is_in_time.clone())).is_subset(&timed)?;
        let condition = if is_steady { ever.condition()?.and(is_in_time) } else { timed.condition()? };
        Ok((Cells { ever, is_steady }, condition))
    }

    fn is_thick(&self, cells: &Cells) -> Result<bool> {
        let along_diagonal = |steps: i64| shifted(&cells.ever, &vec![steps * THICKEST_BOUNDARY; self.rank]);
        Ok(cells.is_steady && !cells.ever.intersect(&along_diagonal(1)).intersect(&along_diagonal(2)).is_empty()?)
    }

    /// One touch for each access, and more for a load whose distance is another at the boundaries.
    fn touches(&self, candidate: &Candidate, everywhere: &Cells) -> Result<Option<Vec<Touch>>> {
        let (domain, mut touches) = (&self.scop.statements[candidate.statement].domain, Vec::new());
        for (position, (access, distances, fields)) in candidate.accesses.iter().enumerate() {
            let mut instances = access.relation.domain();
            // The branches of an `if` on the counters may each write their part, if nothing reads it back.
            let is_read_back =
                candidate.accesses[position..].iter().any(|later| !later.0.is_write && later.2 == *fields);
            if access.is_write && !is_read_back {
                let writes = candidate.accesses.iter().filter(|other| other.0.is_write && other.2 == *fields);
                instances = writes.fold(instances, |all, write| all.union(&write.0.relation.domain()));
            }
            let is_everywhere = domain.is_subset(&instances)?;
            let Some(parts) = by_offset(instances, distances)? else { return Ok(None) };
            let (start, is_whole) = (touches.len(), is_everywhere && parts.len() == 1);
            if parts.is_empty() || (access.is_write && !is_whole) {
                return Ok(None);
            }
            for (offset, instances) in parts {
                let (cells, condition) =
                    if is_whole { (everywhere.clone(), Expr::Bool(true)) } else { self.locate(candidate, &instances)? };
                let place = if !is_whole && self.is_thick(&cells)? { start } else { touches.len() };
                let (inst, is_write, overrides_if) = (access.inst, access.is_write, Some(condition));
                touches.insert(place, Touch { inst, is_write, offset, fields: fields.clone(), overrides_if, cells });
            }
            touches[start].overrides_if = None;
        }
        Ok(Some(touches))
    }

    fn sweep(&self, candidate: &Candidate) -> Result<Option<Sweep>> {
        let (scop, statement) = (self.scop, candidate.statement);
        let (own, members) = (&scop.statements[statement], [candidate.axes(), vec![Member::counter(&[statement], 0)]]);
        let thread = Thread::new(scop, &[statement], &[], &members.concat())?;
        let counters = thread.counters[&statement].iter().map(|counter| counter.as_ref().map(times_as_counters));
        let Some(counters) = counters.collect() else { return Ok(None) };
        let (cells, runs_if) = self.locate(candidate, &own.domain)?;
        let Some(touches) = self.touches(candidate, &cells)? else { return Ok(None) };
        let is_delicate = scop.instructions(statement).any(|inst| {
            let data = &scop.function[inst];
            match data.op {
                Op::Binary(Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem) => {
                    scop.function.constant(data.args[1]).is_none_or(|divisor| divisor <= 0)
                }
                Op::Math(_) | Op::Call(_) | Op::Loop | Op::For { .. } | Op::Trap => true,
                _ => false,
            }
        });
        let (is_bulk, has_inputs) = (self.is_thick(&cells)?, candidate.accesses.len() < own.accesses.len());
        Ok(Some(Sweep { statement, counters, runs_if, is_bulk, is_delicate, has_inputs, touches, cells }))
    }
}

/// The number of a field, which is added if it is new. None if it may or may not be one of the others.
fn field_of(grids: &mut Vec<Grid>, grid: Grid) -> Option<usize> {
    if let Some(known) = grids.iter().position(|known| *known == grid) {
        return Some(known);
    }
    for (index, known) in grids.iter().enumerate().filter(|(_, known)| known.array == grid.array) {
        let pairs = known.subscripts.iter().zip(&grid.subscripts).filter(|(one, other)| one != other);
        let same = Set::always().such_that(&Expr::all(pairs.map(|(one, other)| one.clone().equals(other.clone()))));
        if !same.is_empty().ok()? {
            return Set::always().is_subset(&same).ok()?.then_some(index);
        }
    }
    grids.push(grid);
    Some(grids.len() - 1)
}

/// Sorts instances by the values that the `distances` have there, if those are all small.
fn by_offset(instances: Set, distances: &[Expr]) -> Result<Option<Vec<(Offset, Set)>>> {
    let mut parts = vec![(Offset::default(), instances)];
    for (axis, distance) in distances.iter().enumerate() {
        for (mut offset, mut rest) in std::mem::take(&mut parts) {
            if let Expr::Int(constant) = *distance {
                offset[axis] = constant;
                parts.push((offset, rest));
                continue;
            }
            for value in -MAX_VARYING_DISTANCE..=MAX_VARYING_DISTANCE {
                let part = rest.such_that(&distance.clone().equals(Expr::Int(value)));
                if !part.is_empty()? {
                    (offset[axis], rest) = (value, rest.subtract(&part));
                    parts.push((offset, part));
                }
            }
            if !rest.is_empty()? {
                return Ok(None);
            }
        }
    }
    Ok(Some(parts))
}

/// Whether the array is a variable that is new in each iteration of some loop.
fn is_local(scop: &Scop, array: usize) -> bool {
    matches!(scop.arrays[array].storage, Storage::Local { depth: 1.., .. })
}

/// `to - from`, unless it is plain that this is large or changes within an instance of a statement of this `depth`.
fn distance(from: &Expr, to: &Expr, depth: usize) -> Option<Expr> {
    let difference = if from == to { Expr::Int(0) } else { to.clone() - from.clone() };
    let is_inner = |symbol: &Symbol| matches!(*symbol, Symbol::Counter(inner) if inner as usize >= depth);
    match difference.linear() {
        Some(linear) => {
            (linear.coefficients.is_empty() && i8::try_from(linear.constant).is_ok()).then(|| linear.expr())
        }
        None => (!difference.symbols().iter().any(is_inner)).then_some(difference),
    }
}

/// isl knows a point only by symbols, and [`Expr::at`] takes it as counters.
pub fn times_as_counters(expr: &Expr) -> Expr {
    expr.substitute(&|symbol| match symbol {
        Symbol::Time(index) => Some(Expr::counter(index as usize)),
        _ => None,
    })
}
