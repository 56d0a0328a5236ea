//! Finds the accesses that are worth moving to shared memory, and the boxes that they cover.

use polygpu_poly::{Expr, Linear, Map, Result, Set, Symbol, Tree};
use polygpu_scop::Access;

use crate::axes::contiguous_dimension;
use crate::promotion::Promoted;
use crate::thread::Thread;
use crate::{Axis, Tile};

/// Accesses whose subscripts differ by no more than this share a tile.
const MAX_HALO: u64 = 8;

/// Longer than any side of a tile that fits in shared memory.
const MAX_EXTENT: i64 = 1 << 20;

/// Statements that a point runs one after the other: those of one sequential loop, or some outside any.
pub struct Step {
    pub statements: Vec<usize>,
    /// The depth of that loop.
    pub depth: Option<usize>,
}

/// The kernel's statements in steps. Loops whose counter the coordinates fix do not count.
pub fn steps(thread: &Thread) -> Vec<Step> {
    fn split(thread: &Thread, tree: &Tree, depth: usize, steps: &mut Vec<Step>) {
        let statements = tree.statements();
        match tree {
            Tree::Statement(_) => match steps.last_mut() {
                Some(Step { statements: earlier, depth: None }) => earlier.extend(statements),
                _ => steps.push(Step { statements, depth: None }),
            },
            Tree::Sequence(parts) => parts.iter().for_each(|part| split(thread, part, depth, steps)),
            Tree::Band(_, body) => {
                let value = |statement: &usize| thread.counters[statement][depth].as_ref();
                if statements
                    .iter()
                    .all(|statement| value(statement).is_some() && value(statement) == value(&statements[0]))
                {
                    split(thread, body, depth + 1, steps);
                } else {
                    steps.push(Step { statements, depth: Some(depth) });
                }
            }
        }
    }
    let mut steps = Vec::new();
    split(thread, &thread.scop.order.restricted(&thread.statements()), 0, &mut steps);
    steps
}

/// Accesses to one array that move together.
pub struct Group<'a> {
    accesses: Vec<(usize, &'a Access, Vec<Linear>)>,
    /// For each axis, and last for the step's loop: whether it moves the accesses along memory, and across rows.
    moves_along: Vec<bool>,
    moves_across: Vec<bool>,
}

/// Which subscripts, as counters, a group reads before it has written them, and which it writes, in one launch.
pub struct Elements {
    read: Expr,
    written: Option<Expr>,
}

/// Why a step is better with tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Benefit {
    None,
    /// Each thread walks a column of its own. If the columns are few, so are the loads in flight.
    ColumnSweep,
    /// Each thread walks a row of its own, so a warp's accesses would each touch a different sector.
    RowSweep,
    /// Neighbours in memory are read by threads that are neighbours in y.
    Transposition,
    TwoWayReuse,
}

/// The symbols that vary inside a block: the coordinates, and the strip's counter.
fn varying(thread: &Thread) -> Vec<Symbol> {
    (0..thread.symbols.axes)
        .map(|axis| thread.symbols.coordinate(axis))
        .chain([thread.symbols.strip_counter()])
        .collect()
}

/// The accesses of a step that could go to tiles: reads of what the kernel leaves unchanged, and all of the step's
/// accesses to an array of which each thread sweeps a line.
pub fn groups<'a>(thread: &Thread<'a>, step: &Step, promoted: &Promoted) -> Vec<Group<'a>> {
    let (scop, mut groups) = (thread.scop, Vec::<Group>::new());
    let accesses = || scop.accesses_of(&step.statements);
    // A tile for an access that never runs would never be filled, but a point reads its tiles ahead of any condition.
    for (statement, access) in accesses().filter(|(_, access)| access.relation.is_empty() != Ok(true)) {
        let Some(subscripts) = thread.subscripts(statement, access, step.depth) else { continue };
        // In a target region, what a condition on data skips may never have been given to the device.
        let may_be_absent = access.conditional && (access.is_write || scop.is_resident);
        if may_be_absent || !scop.is_one_unit(access) || promoted.holds(statement, access) {
            continue;
        }
        let is_near = |(left, right): (&Linear, &Linear)| {
            left.coefficients == right.coefficients && left.constant.abs_diff(right.constant) <= MAX_HALO
        };
        let joins = |group: &&mut Group| {
            let (_, first, theirs) = &group.accesses[0];
            (first.array, first.ty) == (access.array, access.ty) && theirs.iter().zip(&subscripts).all(is_near)
        };
        if let Some(group) = groups.iter_mut().find(joins) {
            group.accesses.push((statement, access, subscripts));
            continue;
        }
        let contiguous = contiguous_dimension(scop, access.array);
        let moves = |along: bool| {
            let dimensions =
                || subscripts.iter().enumerate().filter(|&(dimension, _)| (Some(dimension) == contiguous) == along);
            varying(thread)
                .into_iter()
                .map(|symbol| dimensions().any(|(_, subscript)| subscript.coefficient(symbol) != 0))
                .collect()
        };
        let (moves_along, moves_across) = (moves(true), moves(false));
        groups.push(Group { accesses: vec![(statement, access, subscripts)], moves_along, moves_across });
    }
    let is_constant = |statement: usize, access: &Access| promoted.unchanged.contains(&(statement, access.inst));
    groups.retain(|group| {
        let array = group.accesses[0].1.array;
        let mut changing = accesses().filter(|&(at, access)| access.array == array && !is_constant(at, access));
        group.accesses.iter().all(|&(statement, access, _)| is_constant(statement, access))
            || group.sweeps_own_lines(thread) && changing.all(|(statement, access)| group.serves(statement, access))
    });
    groups
}

pub fn benefit(groups: &[Group]) -> Benefit {
    let is_shared_along = |still: usize, moving: usize| {
        groups
            .iter()
            .any(|group| group.axes() >= 2 && group.moves(group.axes()) && group.moves(moving) && !group.moves(still))
    };
    if is_shared_along(0, 1) && is_shared_along(1, 0) {
        return Benefit::TwoWayReuse;
    }
    groups.iter().map(Group::coalescing).max().unwrap_or(Benefit::None)
}

impl Group<'_> {
    fn axes(&self) -> usize {
        self.moves_along.len() - 1
    }

    fn moves(&self, direction: usize) -> bool {
        self.moves_along[direction] || self.moves_across[direction]
    }

    pub fn element_bytes(&self) -> u32 {
        self.accesses[0].1.ty.bytes()
    }

    pub fn serves(&self, statement: usize, access: &Access) -> bool {
        self.accesses.iter().any(|(at, own, _)| (*at, own.inst) == (statement, access.inst))
    }

    /// The subscripts of the first write.
    fn written(&self) -> Option<&Vec<Linear>> {
        self.accesses.iter().find(|(_, access, _)| access.is_write).map(|(_, _, subscripts)| subscripts)
    }

    /// Whether a strip may read what an earlier one writes.
    pub fn carries_values(&self) -> bool {
        self.written().is_some_and(|written| self.accesses.iter().any(|(_, _, subscripts)| subscripts != written))
    }

    /// Whether each point stays in a line of its own, and writes at most the next element of it in each iteration.
    fn sweeps_own_lines(&self, thread: &Thread) -> bool {
        let first = &self.accesses[0].2;
        let moved_by = |symbol| {
            let mut moved = (0..first.len()).filter(|&dimension| first[dimension].coefficient(symbol) != 0);
            moved.next().filter(|&only| moved.next().is_none() && first[only].coefficient(symbol).abs() == 1)
        };
        let [Some(across), Some(along)] = varying(thread).into_iter().map(moved_by).collect::<Vec<_>>()[..] else {
            return false;
        };
        let stays = |(_, access, subscripts): &(usize, &Access, Vec<Linear>)| {
            (0..first.len()).all(|dimension| dimension == along || subscripts[dimension] == first[dimension])
                && (!access.is_write || access.guard == Expr::Bool(true) && self.written() == Some(subscripts))
        };
        across != along && self.accesses.iter().all(stays)
    }

    fn coalescing(&self) -> Benefit {
        let only_along = |direction: usize| self.moves_along[direction] && !self.moves_across[direction];
        let only_across = |direction: usize| self.moves_across[direction] && !self.moves_along[direction];
        let reads = self.accesses.iter().any(|(_, access, _)| !access.is_write);
        match self.axes() {
            0 => Benefit::None,
            1 if only_along(0) && only_across(1) && reads => Benefit::ColumnSweep,
            strip if only_across(0) && only_along(strip) => Benefit::RowSweep,
            strip @ 2.. if only_across(0) && only_along(1) && !self.moves(strip) => Benefit::Transposition,
            _ => Benefit::None,
        }
    }

    /// Whether a tile is of use: it improves the accesses, or several points of a block share each element.
    pub fn gains(&self, axes: &[Axis]) -> bool {
        self.coalescing() != Benefit::None
            || axes.iter().enumerate().any(|(index, axis)| axis.size() > 1 && !self.moves(index))
    }

    pub fn elements(&self, thread: &Thread, launched: &Set) -> Result<Elements> {
        let of = |wanted: &dyn Fn(usize, &Access) -> bool| -> Vec<Map> {
            let accesses = self.accesses.iter().filter(|(statement, access, _)| wanted(*statement, access));
            accesses.map(|(statement, access, _)| thread.relation(*statement, access)).collect()
        };
        let condition = |accesses: &[Map]| {
            thread.elements(accesses).map_or(Ok(Expr::Bool(false)), |elements| elements.gist_for(launched).condition())
        };
        let reads = of(&|statement, access| thread.scop.statements[statement].is_exposed_read(access));
        let writes = of(&|_, access| access.is_write);
        if writes.is_empty() {
            return Ok(Elements { read: condition(&of(&|_, _| true))?, written: None });
        }
        Ok(Elements {
            read: condition(&thread.reads_from_outside(&reads, &writes)?)?,
            written: Some(condition(&writes)?),
        })
    }

    /// The tile for one block and strip.
    pub fn tile(&self, thread: &Thread, axes: &[Axis], strip: u32, elements: &Elements) -> Tile {
        let (_, first, subscripts) = &self.accesses[0];
        let sizes: Vec<i64> = axes.iter().map(|axis| axis.size()).chain([strip]).map(i64::from).collect();
        let starts = (0..axes.len()).map(|axis| thread.symbols.origin(axis)).chain([thread.symbols.strip_start()]);
        let directions: Vec<(Symbol, Symbol)> = varying(thread).into_iter().zip(starts).collect();
        let at_start = |subscript: &Linear, constant| {
            let start = |symbol| Some(Expr::Symbol(directions.iter().find(|direction| direction.0 == symbol)?.1));
            Linear { constant, ..subscript.clone() }.expr().substitute(&start)
        };

        let (mut origin, mut extents, mut lowest) = (Vec::new(), Vec::new(), Vec::new());
        let (mut present, mut stored) = (elements.read.clone(), elements.written.clone());
        for (dimension, subscript) in subscripts.iter().enumerate() {
            let (mut back, mut forth) = (0i64, 0i64);
            for (&(symbol, _), size) in directions.iter().zip(&sizes) {
                let reach = subscript.coefficient(symbol).saturating_mul(size - 1);
                (back, forth) = (back.saturating_add(reach.min(0)), forth.saturating_add(reach.max(0)));
            }
            let constants = || self.accesses.iter().map(|(_, _, own)| own[dimension].constant);
            let (least, most) = (constants().min().unwrap_or(0), constants().max().unwrap_or(0));
            let (low, high) = (least.saturating_add(back), most.saturating_add(forth));
            origin.push(at_start(subscript, low));
            extents.push(high.saturating_sub(low).saturating_add(1).min(MAX_EXTENT) as u32);
            lowest.push(low);
            // The halo belongs to other strips, of which the earlier ones have put it back.
            if let Some((written, is_written)) = self.written().zip(elements.written.clone()).filter(|_| least < most) {
                let [from, to] = [back, forth].map(|reach| at_start(subscript, written[dimension].constant + reach));
                let [is_below, is_above] = [Expr::counter(dimension).below(from), to.below(Expr::counter(dimension))];
                stored = Some(is_written.clone().and(is_below.negated()).and(is_above.negated()));
                let goes_up = subscript.coefficient(thread.symbols.strip_counter()) > 0;
                present = present.or(is_written.and(if goes_up { is_below } else { is_above }));
            }
        }
        let position = |(statement, access, own): &(usize, &Access, Vec<Linear>)| {
            let offsets = own.iter().zip(&lowest).map(|(subscript, &low)| subscript.constant.saturating_sub(low));
            (*statement, access.inst, offsets.collect())
        };
        let steps = |&(symbol, _): &(Symbol, Symbol)| subscripts.iter().map(|own| own.coefficient(symbol)).collect();
        Tile {
            array: first.array,
            ty: first.ty,
            row: contiguous_dimension(thread.scop, first.array).unwrap_or(0),
            origin,
            extents,
            present,
            stored,
            accesses: self.accesses.iter().map(position).collect(),
            moves: directions.iter().map(steps).collect(),
        }
    }
}
