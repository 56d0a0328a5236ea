//! Which cells of each field a launch loads and stores, and where the field is between launches.

use polygpu_poly::{Bounds, Expr, Result, Set};

use super::sweeps::{Grid, TimeLoop, shifted, times_as_counters};
use crate::transform::Program;

/// In its conditions the counters are a cell's coordinates.
#[derive(Clone)]
pub struct Field {
    pub grid: Grid,
    pub home: Home,
    /// The loop reads the value that the cell has before it.
    pub is_input: Expr,
    pub is_written: Expr,
    /// It is written, and no input.
    pub is_new: Expr,
}

/// Where a field is between launches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    /// In its array before even launches, and in this one before odd launches.
    Alternating { spare: usize },
    /// No step reads what an earlier one wrote, so only the last step's values are stored.
    Transient,
    /// The loop does not write it.
    ReadOnly,
    /// It is a local of the loop's body.
    Nowhere,
}

pub struct Fields {
    pub fields: Vec<Field>,
    /// All that a launch may store.
    pub cells: Bounds,
    /// Whether a box is clear of every boundary. The counters are its least corner and then its greatest.
    pub is_interior: Expr,
}

/// The cells of one field.
struct Usage {
    inputs: Set,
    written: Set,
    /// All are written in the first step of each period.
    is_written_at_once: bool,
}

impl Field {
    pub fn spare(&self) -> Option<usize> {
        if let Home::Alternating { spare } = self.home { Some(spare) } else { None }
    }
}

/// Adds the spare arrays to the program, unless it gives nothing.
pub fn place(program: &mut Program, time_loop: &TimeLoop) -> Result<Option<Fields>> {
    let usages: Vec<Usage> = (0..time_loop.grids.len()).map(|field| usage(time_loop, field)).collect();
    if !time_loop.sweeps.iter().all(|sweep| sweep.is_steady()) && !inputs_are_live_in(program, time_loop, &usages)? {
        return Ok(None);
    }
    let (mut fields, mut cells, mut plain) = (Vec::<Field>::new(), Set::empty(time_loop.rank), Vec::new());
    for (grid, Usage { inputs, written, is_written_at_once }) in time_loop.grids.iter().zip(usages) {
        let home = if grid.subscripts.is_empty() {
            Home::Nowhere
        } else if written.is_empty()? {
            plain.push(inputs.clone());
            Home::ReadOnly
        } else if is_written_at_once && inputs.intersect(&written).is_empty()? {
            Home::Transient
        } else {
            let shared = fields.iter().filter(|field| field.grid.array == grid.array).find_map(Field::spare);
            cells = cells.union(&inputs);
            plain.push(inputs.clone());
            Home::Alternating { spare: shared.unwrap_or_else(|| program.add_array(grid.array, "spare", 0)) }
        };
        let is_new = written.subtract(&inputs).coalesce().condition()?;
        let (is_input, is_written) = (inputs.condition()?, written.condition()?);
        fields.push(Field { grid: grid.clone(), home, is_input, is_written, is_new });
        cells = cells.union(&written);
        plain.extend((home != Home::ReadOnly).then_some(written));
    }
    Ok(Some(Fields { fields, cells: cells.rough_bounds()?, is_interior: is_interior(time_loop, &plain)? }))
}

/// Goes through the first period. Where the sweeps are steady, every other period is like it.
fn usage(time_loop: &TimeLoop, field: usize) -> Usage {
    let (nothing, [first, last]) = (Set::empty(time_loop.rank), time_loop.times.clone());
    let (mut inputs, mut written, mut covered) = (nothing.clone(), nothing.clone(), nothing);
    let mut is_written_at_once = true;
    for step in 0..time_loop.period {
        let is_reached = (first.clone() + Expr::Int(step as i64)).at_most(last.clone());
        let is_reached = if step == 0 { Expr::Bool(true) } else { is_reached };
        let touches =
            time_loop.sweeps.iter().map(|sweep| sweep.touches.iter().filter(|touch| touch.fields[step] == field));
        for touches in touches {
            let before = covered.clone();
            let mut covered_here = Vec::new();
            for touch in touches {
                let cells = shifted(&touch.cells.ever, &touch.offset[..time_loop.rank]).such_that(&is_reached);
                if touch.is_write {
                    written = written.union(&cells).coalesce();
                    is_written_at_once &= step == 0 && touch.cells.is_steady;
                    covered_here.extend(touch.cells.is_steady.then_some(cells));
                } else if covered_here.is_empty() || touch.offset != [0; 3] {
                    inputs = inputs.union(&cells.subtract(&before)).coalesce();
                }
            }
            covered = covered_here.iter().fold(covered, |all, cells| all.union(cells));
        }
    }
    Usage { inputs, written, is_written_at_once }
}

/// Where steps differ, the inputs may be too many. That is harmless if the device is given them all.
fn inputs_are_live_in(program: &Program, time_loop: &TimeLoop, usages: &[Usage]) -> Result<bool> {
    let has_steps = time_loop.times[0].clone().at_most(time_loop.times[1].clone());
    for (grid, usage) in time_loop.grids.iter().zip(usages).filter(|(grid, _)| !grid.subscripts.is_empty()) {
        let elements = usage.inputs.such_that(&has_steps).map_to(&grid.subscripts).range();
        if !elements.is_subset(&program.analysis.live_in[grid.array])? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// An interior block lies within the cells of each bulk sweep and in all the `plain` sets, and meets no special case.
fn is_interior(time_loop: &TimeLoop, plain: &[Set]) -> Result<Expr> {
    let (rank, everywhere) = (time_loop.rank, Set::universe(time_loop.rank));
    let (mut common, mut special) = (everywhere.clone(), Set::empty(rank));
    for sweep in &time_loop.sweeps {
        if sweep.is_bulk {
            common = common.intersect(&sweep.cells.ever);
        } else {
            special = special.union(&sweep.cells.ever);
        }
        let overriding = sweep.touches.iter().filter(|touch| touch.overrides_if.is_some());
        special = overriding.fold(special, |all, touch| all.union(&touch.cells.ever));
    }
    let common = plain.iter().fold(common, |common, cells| common.intersect(cells).coalesce());
    let boundary = everywhere.subtract(&common).union(&special).without_divisions().coalesce();
    let in_box = Expr::all((0..rank).map(|axis| {
        Expr::time(axis).at_most(Expr::counter(axis)).and(Expr::counter(axis).at_most(Expr::time(rank + axis)))
    }));
    let meets = boundary.such_that(&in_box).params().gist(&everywhere.such_that(&in_box).params());
    Ok(times_as_counters(&meets.without_divisions().coalesce().condition()?.negated()))
}
