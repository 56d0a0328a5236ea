//! What OpenMP's directives and `#pragma polygpu independent` promise about a region's dependences.
//!
//! The iterations of a shared loop may run at once, so a program in which one needs another has a race. Such a
//! dependence in the model comes from a condition on data, or from values of the parameters that do not occur. The
//! promise does not cover locals: each thread has its own, and may reuse it from one iteration to the next.

use polygpu_ir::Flags;
use polygpu_poly::{Expr, Member, Result, Symbol, with_budget};
use polygpu_scop::Scop;

use crate::{BUDGET, Dependence, Dependences};

/// Whether a directive or the pragma says that the iterations of a loop may run at once.
pub fn is_promised(scop: &Scop, index: usize) -> bool {
    let promise = if scop.is_resident { Flags::COLLAPSE } else { Flags::INDEPENDENT };
    scop.function[scop.loops[index].inst].flags.contains(promise)
}

/// The part of a dependence that no shared loop carries, as disjoint pieces, and whether that is all of it.
fn unshared(scop: &Scop, dependence: &Dependence) -> Result<(Vec<Dependence>, bool)> {
    let ends = [dependence.source, dependence.sink];
    let [source, sink] = ends.map(|statement| &scop.statements[statement].loops);
    let is_shared = |index: usize| is_promised(scop, index);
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

/// Whether the model may have imagined a dependence. One that the text shows, as that of a sum or a shared scratch
/// array, is kept: a pragma that is plainly wrong then does no harm.
fn is_in_doubt(scop: &Scop, dependence: &Dependence) -> bool {
    let ends = [dependence.source, dependence.sink].map(|end| &scop.statements[end]);
    let has_parameter =
        |subscript: &Expr| subscript.symbols().iter().any(|symbol| matches!(symbol, Symbol::Parameter(_)));
    let mut accesses = ends.iter().flat_map(|statement| statement.accesses_to(dependence.array));
    accesses.any(|access| access.conditional || access.subscripts.iter().any(has_parameter))
}

pub(crate) fn drop_promised(scop: &Scop, dependences: Vec<Dependence>) -> Result<Vec<Dependence>> {
    if !(0..scop.loops.len()).any(|index| is_promised(scop, index)) {
        return Ok(dependences);
    }
    let mut left = Vec::new();
    for dependence in dependences {
        let is_covered =
            scop.arrays[dependence.array].is_on_host() && (scop.is_resident || is_in_doubt(scop, &dependence));
        match is_covered.then(|| unshared(scop, &dependence)).transpose()? {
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
