//! What a point keeps to itself: its locals, and the one element of an array that it accumulates into.

use polygpu_ir::Inst;
use polygpu_poly::{Expr, Linear, Map, Result, Set, Symbol};
use polygpu_scop::{Access, Storage};

use crate::positions::any_happens;
use crate::thread::Thread;
use crate::{Accumulator, Options};

pub struct Promoted {
    pub private: Vec<usize>,
    pub accumulators: Vec<Accumulator>,
    /// The reads, each with its statement, of elements that no point of the same launch writes.
    pub unchanged: Vec<(usize, Inst)>,
}

impl Promoted {
    pub fn find(thread: &Thread, launched: &Set, options: &Options) -> Result<Promoted> {
        let private = private_arrays(thread);
        let (mut accumulators, mut unchanged) = (Vec::new(), Vec::new());
        for array in (0..thread.scop.arrays.len()).filter(|array| !private.contains(array)) {
            let own = unchanged_reads(thread, array)?;
            if options.registers {
                accumulators.extend(accumulator(thread, array, &own, launched)?);
            }
            unchanged.extend(own);
        }
        Ok(Promoted { private, accumulators, unchanged })
    }

    /// Whether an access goes to the point's own memory.
    pub fn holds(&self, statement: usize, access: &Access) -> bool {
        self.private.contains(&access.array) || self.accumulators.iter().any(|it| it.serves(statement, access.inst))
    }

    /// Whether that memory is a few values at constant places.
    pub fn is_in_register(&self, thread: &Thread, statement: usize, access: &Access) -> bool {
        match thread.scop.arrays[access.array].storage {
            Storage::Local { depth, .. } if self.private.contains(&access.array) => {
                thread.accesses_to(access.array).all(|(_, access)| {
                    access.subscripts[depth..].iter().all(|subscript| matches!(subscript, Expr::Int(_)))
                })
            }
            _ => self.holds(statement, access),
        }
    }
}

/// Of an array that the kernel writes, only the reads in a point's loops are looked at.
fn unchanged_reads(thread: &Thread, array: usize) -> Result<Vec<(usize, Inst)>> {
    let (writes, reads): (Vec<_>, Vec<_>) = thread.accesses_to(array).partition(|(_, access)| access.is_write);
    let elements = |accesses: &[(usize, &Access)]| {
        thread.elements(&accesses.iter().map(|&(at, access)| thread.relation(at, access)).collect::<Vec<_>>())
    };
    let (mut unchanged, written) = (Vec::new(), std::cell::LazyCell::new(|| elements(&writes)));
    for (statement, read) in reads {
        let is_updated = || writes.iter().any(|(at, write)| *at == statement && write.subscripts == read.subscripts);
        let is_unchanged = writes.is_empty()
            || thread.repeats(statement)
                && !is_updated()
                && match (&*written, elements(&[(statement, read)])) {
                    (Some(written), Some(read)) => written.intersect(&read).is_empty()?,
                    _ => false,
                };
        unchanged.extend(is_unchanged.then_some((statement, read.inst)));
    }
    Ok(unchanged)
}

/// The locals of which each instance is used by one point of this kernel alone. A point keeps the source's order, so
/// it is done with one instance before it starts on the next, and one copy serves them all.
pub fn private_arrays(thread: &Thread) -> Vec<usize> {
    let scop = thread.scop;
    let is_private = |&array: &usize| {
        let Storage::Local { depth, .. } = scop.arrays[array].storage else { return false };
        let users: Vec<usize> = scop.accesses_to(array).map(|(statement, _)| statement).collect();
        !users.is_empty()
            && users.iter().all(|user| thread.instances.contains_key(user))
            && thread.members.iter().all(|member| {
                let position = &member.position[&users[0]];
                let is_outer = |symbol| !matches!(symbol, Symbol::Counter(counter) if counter as usize >= depth);
                position.symbols().into_iter().all(is_outer)
                    && users.iter().all(|user| member.position[user] == *position)
            })
    };
    (0..scop.arrays.len()).filter(is_private).collect()
}

/// If a point writes one element of an array, accesses it more than once, and otherwise reads only `unchanged` ones.
fn accumulator(
    thread: &Thread,
    array: usize,
    unchanged: &[(usize, Inst)],
    launched: &Set,
) -> Result<Option<Accumulator>> {
    let changes = |&(statement, access): &(usize, &Access)| !unchanged.contains(&(statement, access.inst));
    let accesses: Vec<(usize, &Access)> = thread.accesses_to(array).filter(changes).collect();
    let Some(&(first, write)) = accesses.iter().find(|(_, access)| access.is_write) else { return Ok(None) };
    let Some(element) = thread.subscripts(first, write, None) else { return Ok(None) };
    let is_same = |&(statement, access): &(usize, &Access)| {
        !access.is_conditional_write()
            && access.ty == write.ty
            && thread.subscripts(statement, access, None).as_ref() == Some(&element)
    };
    // The results of a register tile are stored together, even if each is written once.
    let is_tiled = thread.symbols.axes >= 2
        && write.guard == Expr::Bool(true)
        && thread.statements().into_iter().any(|statement| thread.repeats(statement));
    let is_reused = accesses.iter().any(|&(statement, _)| statement != first || thread.repeats(statement));
    if !(is_reused || is_tiled) || !accesses.iter().all(is_same) {
        return Ok(None);
    }

    let writes: Vec<Map> = accesses
        .iter()
        .filter(|(_, access)| access.is_write)
        .map(|&(statement, write)| thread.relation(statement, write))
        .collect();
    let exposed =
        |statement: usize| thread.scop.statements[statement].exposed_reads(array).map(move |read| (statement, read));
    let reads = thread.statements().into_iter().flat_map(exposed).filter(changes);
    let reads: Vec<Map> = reads.map(|(statement, read)| thread.relation(statement, read)).collect();
    let unwritten = if reads.is_empty() { reads } else { thread.reads_from_outside(&reads, &writes)? };
    let happens = |accesses: Vec<Map>| any_happens(accesses).gist(launched).condition();
    Ok(Some(Accumulator {
        array,
        ty: write.ty,
        subscripts: element.iter().map(Linear::expr).collect(),
        load_if: happens(unwritten)?,
        store_if: happens(writes)?,
        accesses: accesses.iter().map(|(statement, access)| (*statement, access.inst)).collect(),
    }))
}
