//! Scalars that a loop only overwrites, such as a counter that is read after the region.
//!
//! Only the last write matters. Skipping the others removes the dependence that would make the loop sequential.

use polygpu_ir::Value;
use polygpu_poly::{Expr, Map, Set};

use crate::{Result, Scop, Storage};

pub fn skip_overwritten_scalars(scop: &mut Scop, outputs: Value) -> Result<()> {
    for array in 0..scop.arrays.len() {
        let (depth, is_output) = match scop.arrays[array].storage {
            Storage::Host { base } if base == outputs => (0, true),
            Storage::Local { depth, bytes, .. } if bytes == scop.arrays[array].unit => (depth, false),
            _ => continue,
        };
        let repeats = |is_write| {
            scop.accesses_to(array)
                .any(|(statement, access)| access.is_write == is_write && scop.statements[statement].depth() > depth)
        };
        if repeats(true) && !repeats(false) {
            guard_writes(scop, array, is_output)?;
        }
    }
    Ok(())
}

fn guard_writes(scop: &mut Scop, array: usize, is_output: bool) -> Result<()> {
    let order = scop.source_order();
    let writes = scop.relations(array, |access| access.is_certain_write());
    let read = order.flow(&scop.relations(array, |access| !access.is_write), &writes, &[])?.dependences;
    let overwritten = order.flow(&writes, &writes, &[])?.dependences;

    for (index, statement) in scop.statements.iter_mut().enumerate() {
        if !statement.accesses_to(array).any(|access| access.is_certain_write()) {
            continue;
        }
        let sources = |dependences: &[Map]| -> Result<Set> {
            let mut instances = statement.domain.subtract(&statement.domain);
            for dependence in dependences {
                if dependence.source_statement()? == index {
                    instances = instances.union(&dependence.domain());
                }
            }
            Ok(instances)
        };
        let mut live = sources(&read)?;
        if is_output {
            live = live.union(&statement.domain.subtract(&sources(&overwritten)?));
        }
        let live = live.coalesce();
        let does_nothing_else = statement.accesses.iter().all(|access| !access.is_write || access.array == array);
        let shrinks = does_nothing_else && !statement.may_set_errno;
        let guard = if shrinks { Expr::Bool(true) } else { live.gist(&statement.domain).condition()? };
        for access in &mut statement.accesses {
            if shrinks || access.array == array && access.is_certain_write() {
                access.relation = access.relation.intersect_domain(&live);
                access.guard = guard.clone();
            }
        }
        if shrinks {
            statement.domain = live;
            statement.work.clear();
        }
    }
    Ok(())
}
