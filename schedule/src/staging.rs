//! Finds the reads that are worth copying to shared memory, and lays out their tiles.

use polygpu_ir::Inst;
use polygpu_poly::{Expr, Linear, Result, Set, Symbol, Tree};
use polygpu_scop::Access;

use crate::axes::contiguous_dimension;
use crate::thread::Thread;
use crate::{Axis, Tile};

/// Reads whose subscripts differ by no more than this share a tile.
const MAX_HALO: i64 = 8;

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

/// Reads of one array that move together.
pub struct Group<'a> {
    reads: Vec<(usize, &'a Access, Vec<Linear>)>,
    /// For each axis, and last for the step's loop: whether it moves the reads along memory, and across rows.
    moves_along: Vec<bool>,
    moves_across: Vec<bool>,
}

/// Why a step is better with tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Benefit {
    None,
    /// Each thread walks a row of its own, so a warp's loads would each fetch a different sector.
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

/// The reads of a step that could come from tiles: those of arrays that the kernel does not write.
pub fn groups<'a>(thread: &Thread<'a>, step: &Step) -> Vec<Group<'a>> {
    let (scop, mut groups) = (thread.scop, Vec::<Group>::new());
    for &statement in &step.statements {
        for read in &scop.statements[statement].accesses {
            let is_constant = thread.accesses_to(read.array).all(|(_, access)| !access.is_write);
            let Some(subscripts) = thread.subscripts(statement, read, step.depth) else { continue };
            if !is_constant || read.ty.bytes() != scop.arrays[read.array].unit {
                continue;
            }
            let is_near = |(left, right): (&Linear, &Linear)| {
                left.coefficients == right.coefficients && left.constant.abs_diff(right.constant) <= MAX_HALO as u64
            };
            let joins = |group: &&mut Group| {
                let (_, first, theirs) = &group.reads[0];
                (first.array, first.ty) == (read.array, read.ty) && theirs.iter().zip(&subscripts).all(is_near)
            };
            if let Some(group) = groups.iter_mut().find(joins) {
                group.reads.push((statement, read, subscripts));
                continue;
            }
            let contiguous = contiguous_dimension(scop, read.array);
            let moves = |along: bool| {
                let dimensions =
                    || subscripts.iter().enumerate().filter(|&(dimension, _)| (Some(dimension) == contiguous) == along);
                varying(thread)
                    .into_iter()
                    .map(|symbol| dimensions().any(|(_, subscript)| subscript.coefficient(symbol) != 0))
                    .collect()
            };
            let (moves_along, moves_across) = (moves(true), moves(false));
            groups.push(Group { reads: vec![(statement, read, subscripts)], moves_along, moves_across });
        }
    }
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

    fn coalescing(&self) -> Benefit {
        let only_along = |direction: usize| self.moves_along[direction] && !self.moves_across[direction];
        if self.axes() == 0 || !self.moves_across[0] || self.moves_along[0] {
            Benefit::None
        } else if only_along(self.axes()) {
            Benefit::RowSweep
        } else if self.axes() >= 2 && only_along(1) && !self.moves(self.axes()) {
            Benefit::Transposition
        } else {
            Benefit::None
        }
    }

    /// Whether a tile saves traffic: it coalesces the reads, or several points of a block share each element.
    pub fn gains(&self, axes: &[Axis]) -> bool {
        self.coalescing() != Benefit::None
            || axes.iter().enumerate().any(|(index, axis)| axis.size() > 1 && !self.moves(index))
    }

    /// The tile for one block and strip, unless it takes more than `limit` bytes.
    pub fn tile(&self, thread: &Thread, axes: &[Axis], strip: u32, launched: &Set, limit: u32) -> Result<Option<Tile>> {
        let (_, first, subscripts) = &self.reads[0];
        let sizes: Vec<i64> = axes.iter().map(|axis| axis.size()).chain([strip]).map(i64::from).collect();
        let starts = (0..axes.len()).map(|axis| thread.symbols.origin(axis)).chain([thread.symbols.strip_start()]);
        let directions: Vec<(Symbol, Symbol)> = varying(thread).into_iter().zip(starts).collect();

        let (mut origin, mut extents, mut lowest) = (Vec::new(), Vec::new(), Vec::new());
        for (dimension, subscript) in subscripts.iter().enumerate() {
            let constants = || self.reads.iter().map(|(_, _, own)| own[dimension].constant);
            let (mut low, mut high) = (constants().min().unwrap_or(0), constants().max().unwrap_or(0));
            for (&(symbol, _), size) in directions.iter().zip(&sizes) {
                let reach = subscript.coefficient(symbol).saturating_mul(size - 1);
                (low, high) = (low.saturating_add(reach.min(0)), high.saturating_add(reach.max(0)));
            }
            let at_start = |symbol| {
                directions.iter().find(|direction| direction.0 == symbol).map(|&(_, start)| Expr::Symbol(start))
            };
            origin.push(Linear { constant: low, ..subscript.clone() }.expr().substitute(&at_start));
            extents.push(high.saturating_sub(low).saturating_add(1).min(limit.into()) as u32);
            lowest.push(low);
        }

        // An odd pitch puts the rows that a warp reads in different banks.
        let contiguous = contiguous_dimension(thread.scop, first.array);
        let crosses_rows = self.moves_across[..axes.len().min(2)].contains(&true);
        let (mut pitches, mut pitch) = (vec![0; extents.len()], 1u32);
        for dimension in (0..extents.len()).rev() {
            pitches[dimension] = pitch;
            pitch = pitch.saturating_mul(
                extents[dimension] | u32::from(crosses_rows && Some(dimension) == contiguous && dimension > 0),
            );
        }
        if pitch.saturating_mul(first.ty.bytes()) >= limit {
            return Ok(None);
        }

        let weigh = |amounts: &mut dyn Iterator<Item = i64>| {
            amounts.zip(&pitches).map(|(amount, &pitch)| amount * i64::from(pitch)).sum()
        };
        let steps = directions
            .iter()
            .map(|&(symbol, _)| weigh(&mut subscripts.iter().map(|subscript| subscript.coefficient(symbol))))
            .collect();
        let place = |(statement, read, own): &(usize, &Access, Vec<Linear>)| -> (usize, Inst, i64) {
            (
                *statement,
                read.inst,
                weigh(&mut own.iter().zip(&lowest).map(|(subscript, low)| subscript.constant - low)),
            )
        };
        let reads = self.reads.iter().map(place).collect();
        let elements = self.reads.iter().fold(Set::empty(extents.len()), |all, (statement, read, _)| {
            all.union(&read.relation.intersect_domain(&thread.instances[statement]).range())
        });
        let present = thread.for_any_point(&elements).gist_for(launched).condition()?;
        Ok(Some(Tile { array: first.array, ty: first.ty, origin, extents, pitches, present, reads, steps }))
    }
}
