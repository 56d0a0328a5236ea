//! What a point keeps to itself: its locals, and the one element of an array that it accumulates into.

use polygpu_poly::{Linear, Map, Result, Set, Symbol};
use polygpu_scop::{Access, Storage};

use crate::Accumulator;
use crate::thread::Thread;

/// The locals of which each instance is used by one point of this kernel alone. A point keeps the source's order, so
/// it is done with one instance before it starts on the next, and one copy serves them all.
pub fn private_arrays(thread: &Thread) -> Vec<usize> {
    let scop = thread.scop;
    let is_private = |&array: &usize| {
        let Storage::Local { depth, .. } = scop.arrays[array].storage else { return false };
        let users: Vec<usize> = scop.accesses_to(array).map(|(statement, _)| statement).collect();
        users.iter().all(|user| thread.instances.contains_key(user))
            && thread.members.iter().all(|member| {
                let position = &member.position[&users[0]];
                let is_outer = |symbol| !matches!(symbol, Symbol::Counter(counter) if counter as usize >= depth);
                position.symbols().into_iter().all(is_outer)
                    && users.iter().all(|user| member.position[user] == *position)
            })
    };
    (0..scop.arrays.len()).filter(is_private).collect()
}

/// The written arrays of which a point accesses one element, more than once.
pub fn accumulators(thread: &Thread, private: &[usize], launched: &Set) -> Result<Vec<Accumulator>> {
    let scop = thread.scop;
    let mut found = Vec::new();
    for array in (0..scop.arrays.len()).filter(|array| !private.contains(array)) {
        let accesses: Vec<(usize, &Access)> = thread.accesses_to(array).collect();
        let Some(&(first, write)) = accesses.iter().find(|(_, access)| access.is_write) else { continue };
        let Some(element) = thread.subscripts(first, write, None) else { continue };
        let is_same = |&(statement, access): &(usize, &Access)| {
            !(access.is_write && access.conditional)
                && access.ty == write.ty
                && thread.subscripts(statement, access, None).as_ref() == Some(&element)
        };
        let is_reused = accesses.iter().any(|&(statement, _)| statement != first || thread.repeats(statement));
        if !is_reused || !accesses.iter().all(is_same) {
            continue;
        }

        let own = |statement: usize, access: &Access| access.relation.intersect_domain(&thread.instances[&statement]);
        let writes: Vec<Map> = accesses
            .iter()
            .filter(|(_, access)| access.is_write)
            .map(|&(statement, write)| own(statement, write))
            .collect();
        let exposed =
            |statement: usize| scop.statements[statement].exposed_reads(array).map(move |read| (statement, read));
        let reads: Vec<Map> =
            thread.statements().into_iter().flat_map(exposed).map(|(statement, read)| own(statement, read)).collect();
        let unwritten = thread.reads_from_outside(&reads, &writes)?;
        let happens = |accesses: &[Map]| {
            accesses
                .iter()
                .fold(Set::never(), |any, access| any.union(&access.domain().params()))
                .coalesce()
                .gist(launched)
                .condition()
        };
        let subscripts = element.iter().map(Linear::expr).collect();
        found.push(Accumulator {
            array,
            ty: write.ty,
            subscripts,
            load_if: happens(&unwritten)?,
            store_if: happens(&writes)?,
        });
    }
    Ok(found)
}
