//! What OpenMP's directives promise about a region's dependences.
//!
//! The iterations of a shared loop may run at once, so a program in which one needs another has a race. Such a
//! dependence in the model comes from a condition on data, or from values of the parameters that do not occur. The
//! promise does not cover locals: each thread has its own, and may reuse it from one iteration to the next.

use polygpu_ir::Flags;
use polygpu_poly::{Member, Result, with_budget};
use polygpu_scop::Scop;

use crate::{BUDGET, Dependence, Dependences};

/// The part of a dependence that no shared loop carries, as disjoint pieces, and whether that is all of it.
fn unshared(scop: &Scop, dependence: &Dependence) -> Result<(Vec<Dependence>, bool)> {
    let ends = [dependence.source, dependence.sink];
    let [source, sink] = ends.map(|statement| &scop.statements[statement].loops);
    let is_shared = |index: usize| scop.function[scop.loops[index].inst].flags.contains(Flags::COLLAPSE);
    let common = source.iter().zip(sink).take_while(|(one, other)| one == other).count();
    let depths = (0..common).rfind(|&depth| is_shared(source[depth])).map_or(0, |deepest| deepest + 1);

    let (mut kept, mut is_whole, mut left) = (Vec::new(), true, Dependences(vec![dependence.clone()]));
    for (depth, &index) in source[..depths].iter().enumerate() {
        let member = Member::counter(&ends, depth);
        if is_shared(index) {
            is_whole &= left.carried_by(scop, &member)?.is_none();
        } else {
            kept.extend(left.across(scop, &member)?.0);
        }
        left = left.within(scop, &member)?;
    }
    kept.extend(left.0);
    Ok((kept, is_whole))
}

pub(crate) fn drop_promised(scop: &Scop, dependences: Vec<Dependence>) -> Result<Vec<Dependence>> {
    let mut left = Vec::new();
    for dependence in dependences {
        match scop.arrays[dependence.array].is_on_host().then(|| unshared(scop, &dependence)).transpose()? {
            Some((kept, false)) => left.extend(kept),
            _ => left.push(dependence),
        }
    }
    Ok(left)
}

/// An array through which one iteration of a shared loop still depends on another.
pub fn carried_by_shared_loop(scop: &Scop, dependences: &Dependences) -> Result<Option<usize>> {
    with_budget(BUDGET, || {
        for dependence in dependences.0.iter().filter(|dependence| !scop.arrays[dependence.array].is_on_host()) {
            if !unshared(scop, dependence)?.1 {
                return Ok(Some(dependence.array));
            }
        }
        Ok(None)
    })
}
