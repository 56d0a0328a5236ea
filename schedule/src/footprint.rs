//! What of an array the device needs room for, must be given, and must give back.

use polygpu_poly::{Bounds, Expr, Member, Result, Set, Tree, generate};
use polygpu_scop::{Access, Scop};

use crate::{Elements, Footprint};

pub fn find(scop: &Scop, array: usize, live_in: &Set) -> Result<Footprint> {
    let rank = scop.arrays[array].rank();
    let elements = |wanted: fn(&Access) -> bool| {
        scop.relations(array, |access| wanted(access) && !access.is_indirect())
            .into_iter()
            .fold(Set::empty(rank), |all, relation| all.union(&relation.range()))
            .coalesce()
    };
    let (read, written) = (elements(|access| !access.is_write), elements(|access| access.is_write));
    let all = read.union(&written);
    let accessed = all.bounds()?;
    if !scop.arrays[array].is_on_host() {
        return Ok(scratch(accessed));
    }

    // All of a window that is read is live-in, which only the runtime can say.
    let is_gathered = scop.accesses_to(array).any(|(_, access)| access.is_indirect() && !access.is_write);
    let live_in = if is_gathered { Set::empty(rank) } else { live_in.coalesce() };
    let beside_windows = beside_windows(scop, array)?;
    let is_certain = |(statement, access): (usize, &Access)| !access.conditional && !scop.may_be_cut_short(statement);
    let reads_are_certain = scop.accesses_to(array).filter(|(_, access)| !access.is_write).all(is_certain);
    let live_in_is_exact = reads_are_certain && live_in.is_box()?;
    let certain_writes = scop.accesses_to(array).filter(|&found| found.1.is_write && is_certain(found));
    let certain = certain_writes.fold(Set::empty(rank), |all, (_, write)| all.union(&write.relation.range()));
    let certainly_written =
        certain.coalesce().pieces()?.iter().map(|piece| exactly(piece, 0)).collect::<Result<_>>()?;
    Ok(Footprint {
        accessed,
        live_in: live_in.bounds()?,
        live_in_is_exact,
        written: written.bounds()?,
        certainly_written,
        slants: if beside_windows.is_none() { slants(scop, array, &all)? } else { None },
        beside_windows,
    })
}

fn beside_windows(scop: &Scop, array: usize) -> Result<Option<Bounds>> {
    let (windowed, rank) = (scop.windowed_dimensions(array), scop.arrays[array].rank());
    if windowed.is_empty() {
        return Ok(None);
    }
    let kept = |dimension| if windowed.contains(&dimension) { Expr::Int(0) } else { Expr::counter(dimension) };
    let subscripts: Vec<Expr> = (0..rank).map(kept).collect();
    let ranges = scop.accesses_to(array).map(|(_, access)| access.relation.range().map_to(&subscripts).range());
    ranges.fold(Set::empty(rank), |all, own| all.union(&own)).coalesce().bounds().map(Some)
}

fn slants(scop: &Scop, array: usize, accessed: &Set) -> Result<Option<Bounds>> {
    let Some(column @ 1..) = scop.arrays[array].tables.last().map(|table| table.dimensions as usize) else {
        return Ok(None);
    };
    let ([row, column], accessed) = ([column - 1, column].map(Expr::counter), accessed.coalesce());
    let slanted = || accessed.map_to(&[column.clone() - row.clone(), column + row]).range().bounds();
    (!accessed.is_box()?).then(slanted).transpose()
}

/// The footprint of an array that is never copied.
pub fn scratch(accessed: Bounds) -> Footprint {
    let nothing = Bounds { dimensions: accessed.dimensions, pieces: Vec::new() };
    let (live_in, written) = (nothing.clone(), nothing);
    Footprint {
        accessed,
        live_in,
        live_in_is_exact: true,
        written,
        certainly_written: Vec::new(),
        beside_windows: None,
        slants: None,
    }
}

/// `elements` may depend on the counters of so many host loops.
pub fn exactly(elements: &Set, host_loops: usize) -> Result<Elements> {
    if elements.is_box()? {
        return elements.bounds().map(Elements::Box);
    }
    let loops = (0..elements.dimensions()?).map(|dimension| Member::counter(&[0], dimension)).collect();
    let tree = Tree::Band(loops, Box::new(Tree::Statement(0)));
    generate(&tree, &|_| elements.of_statement(0), &Set::always(), host_loops).map(Elements::Scan)
}
