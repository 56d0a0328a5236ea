//! Heap-to-stack: a variable that reaches no other thread goes back to its thread's stack.
//!
//! The initial thread shares a variable by starting a parallel region while it lives. A thread of that region shares
//! one by storing its address and then synchronizing. Nested regions have one thread.

use polygpu_ir::{Loc, Module, Op, Remarks, Space};
use rustc_hash::FxHashMap;

use super::calls::Calls;
use super::domains::{Domain, Domains};
use super::heap_sites::{self, Site};
use super::pointer_flow::{Node, enters_memory, pointer_operands, receivers};
use super::{Run, on_line};
use crate::regions::enclosing_region;

const PASS: &str = "heap-to-stack";
/// The driver reserves a kernel's stack for every resident thread, so a large variable that only one thread of a team
/// needs is better off elsewhere.
const INITIAL_THREAD_LIMIT: u64 = 4096;

pub fn heap_to_stack(module: &mut Module, run: Run, remarks: &mut Remarks) -> bool {
    let calls = Calls::new(module);
    let (domains, escapes) = (Domains::new(module, &calls), escapes(module, &calls));
    let mut changed = false;
    for (index, f) in module.functions.iter_mut().enumerate() {
        let walk = f.walk(f.body());
        let [forks, waits] = [Calls::forks, Calls::waits]
            .map(|holds| (0..walk.len()).filter(|&position| holds(&calls, f, walk[position])).collect::<Vec<_>>());
        let sites = heap_sites::find(f, &walk);
        let is_private = |site: &&Site| {
            let domain = domains.of(index, f, site.call);
            let lives_across = |positions: &[usize]| {
                let next = positions.get(positions.partition_point(|&position| position < site.lifetime.start));
                next.is_some_and(|&position| position < site.lifetime.end)
            };
            let may_be_shared = domain.contains(Domain::INITIAL) && lives_across(&forks)
                || domain.intersects(Domain::TEAM | Domain::WHOLE_BLOCK) && lives_across(&waits);
            let limit = if domain == Domain::INITIAL { INITIAL_THREAD_LIMIT } else { u32::MAX.into() };
            let obstacle = match escapes.get(&(index, site.pointer)) {
                Some(escape) if may_be_shared => escape.describe(),
                _ if site.bytes > limit => "every thread would reserve that much; make it smaller".into(),
                _ => {
                    remarks.done(PASS, f[site.call].loc, format!("moved {} to the stack", site.describe(f)));
                    return true;
                }
            };
            if run == Run::Last {
                remarks.missed(PASS, f[site.call].loc, format!("{} is not on the stack: {obstacle}", site.describe(f)));
            }
            false
        };
        let private: Vec<&Site> = sites.iter().filter(is_private).collect();
        if !private.is_empty() {
            heap_sites::replace(f, &private, |builder, number| {
                builder.alloca(Space::Generic, private[number].bytes as u32, private[number].align)
            });
            changed = true;
        }
    }
    changed
}

/// How a pointer may reach another thread.
#[derive(Clone, Copy)]
enum Escape {
    UsedInRegion(Loc),
    Kept(Loc),
}

impl Escape {
    fn describe(self) -> String {
        match self {
            Escape::UsedInRegion(loc) => {
                format!("a parallel region uses it{}; make it `private` or `firstprivate` there", on_line(loc))
            }
            Escape::Kept(loc) => {
                format!(
                    "its address is stored or returned{}; end its scope before any parallel region or barrier",
                    on_line(loc)
                )
            }
        }
    }
}

/// The pointers that may reach another thread. No runtime function keeps one.
fn escapes(module: &Module, calls: &Calls) -> FxHashMap<Node, Escape> {
    let mut sources: FxHashMap<Node, Vec<Node>> = FxHashMap::default();
    let mut pending = Vec::new();
    for (index, f) in module.functions.iter().enumerate() {
        for (inst, position, pointer) in pointer_operands(f) {
            let (node, loc) = ((index, pointer), f[inst].loc);
            let is_conversion = matches!(f[inst].op, Op::Cast(_));
            if enclosing_region(f, inst).is_some_and(|region| !f.is_defined_inside(pointer, region)) {
                pending.push((node, Escape::UsedInRegion(loc)));
            } else if enters_memory(f, inst, position) || is_conversion || f[inst].op == Op::Return {
                pending.push((node, Escape::Kept(loc)));
            }
            for receiver in receivers(module, &calls.graph, index, inst, position) {
                sources.entry(receiver).or_default().push(node);
            }
        }
    }
    pending.reverse();
    let mut escapes = FxHashMap::default();
    while let Some((node, escape)) = pending.pop() {
        escapes.entry(node).or_insert(escape);
        pending.extend(sources.remove(&node).into_iter().flatten().map(|source| (source, escape)));
    }
    escapes
}
