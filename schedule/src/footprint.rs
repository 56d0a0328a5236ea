//! What of an array the device needs room for, must be given, and must give back.

use polygpu_poly::{Bounds, Member, Result, Set, Tree, generate};
use polygpu_scop::{Access, Scop};

use crate::{Elements, Footprint};

pub fn find(scop: &Scop, array: usize, live_in: &Set) -> Result<Footprint> {
    let rank = scop.arrays[array].rank();
    let elements = |wanted: fn(&Access) -> bool| {
        scop.relations(array, wanted)
            .into_iter()
            .fold(Set::empty(rank), |all, relation| all.union(&relation.range()))
            .coalesce()
    };
    let (read, written) = (elements(|access| !access.is_write), elements(|access| access.is_write));
    let accessed = read.union(&written).bounds()?;
    if !scop.arrays[array].is_on_host() {
        return Ok(scratch(accessed));
    }

    let live_in = live_in.coalesce();
    let reads_are_certain = scop.accesses_to(array).all(|(_, access)| access.is_write || !access.conditional);
    let live_in_is_exact = reads_are_certain && live_in.is_box()?;
    let certainly_written = elements(Access::is_certain_write).pieces()?.iter().map(exactly).collect::<Result<_>>()?;
    Ok(Footprint {
        accessed,
        live_in: live_in.bounds()?,
        live_in_is_exact,
        written: written.bounds()?,
        certainly_written,
    })
}

/// The footprint of an array that is never copied.
pub fn scratch(accessed: Bounds) -> Footprint {
    let nothing = Bounds { dimensions: accessed.dimensions, pieces: Vec::new() };
    let (live_in, written) = (nothing.clone(), nothing);
    Footprint { accessed, live_in, live_in_is_exact: true, written, certainly_written: Vec::new() }
}

fn exactly(elements: &Set) -> Result<Elements> {
    if elements.is_box()? {
        return elements.bounds().map(Elements::Box);
    }
    let loops = (0..elements.dimensions()?).map(|dimension| Member::counter(&[0], dimension)).collect();
    let tree = Tree::Band(loops, Box::new(Tree::Statement(0)));
    generate(&tree, &|_| elements.of_statement(0), &Set::always(), 0).map(Elements::Scan)
}
