//! What linking must know about each function before it changes any.

use polygpu_ir::{Function, Inst, Linkage, Module, Name, Op};
use polygpu_opt::CallGraph;
use rustc_hash::{FxHashMap, FxHashSet};

use super::library;
use super::names::{self, Mode, callee};
use crate::regions::{is_in_region, waits_itself};

/// Who may run a piece of code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Runners {
    /// A main thread, outside all parallel regions.
    pub main_thread: bool,
    /// The threads of an SPMD kernel, outside all parallel regions.
    pub whole_block: bool,
    /// Threads inside a parallel region.
    pub team: bool,
}

impl Runners {
    pub const TEAM: Runners = Runners { main_thread: false, whole_block: false, team: true };

    fn or(self, other: Runners) -> Runners {
        Runners {
            main_thread: self.main_thread || other.main_thread,
            whole_block: self.whole_block || other.whole_block,
            team: self.team || other.team,
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Facts {
    pub runners: Runners,
    /// It, or what it calls, asks the runtime about the thread's state.
    pub needs_context: bool,
    /// It, or what it calls, may wait for the team.
    pub may_wait: bool,
    /// Its callees, each with whether a parallel region encloses the call.
    callees: Vec<(usize, bool)>,
}

pub(super) struct Survey {
    pub graph: CallGraph,
    pub functions: Vec<Facts>,
}

impl Survey {
    pub fn new(module: &Module) -> Survey {
        let graph = CallGraph::new(module);
        let mut functions: Vec<Facts> = module.functions.iter().map(|f| own_facts(f, &graph.indices)).collect();
        let order = graph.reached_from(0..functions.len());
        let mut is_changing = true;
        while std::mem::take(&mut is_changing) {
            for &caller in order.iter().chain(order.iter().rev()) {
                for (callee, is_in_region) in functions[caller].callees.clone() {
                    let Facts { runners, needs_context, may_wait, .. } = functions[callee];
                    let own = &mut functions[caller];
                    is_changing |= (needs_context && !own.needs_context) || (may_wait && !own.may_wait);
                    own.needs_context |= needs_context;
                    own.may_wait |= may_wait;
                    functions[callee].runners = runners.or(if is_in_region { Runners::TEAM } else { own.runners });
                    is_changing |= functions[callee].runners != runners;
                }
            }
        }
        Survey { graph, functions }
    }

    pub fn of(&self, name: &str) -> &Facts {
        &self.functions[self.graph.indices[name]]
    }

    /// `kernel`, and the functions that it calls outside parallel regions.
    pub fn outermost_from(&self, kernel: usize) -> Vec<usize> {
        let (mut found, mut seen) = (vec![kernel], FxHashSet::default());
        let mut next = 0;
        while let Some(&caller) = found.get(next) {
            let callees = self.functions[caller].callees.iter().filter(|(_, is_in_region)| !is_in_region);
            found.extend(callees.map(|callee| callee.0).filter(|&callee| seen.insert(callee)));
            next += 1;
        }
        found
    }

    /// Whether something in the block of `region` may wait for the team.
    pub fn may_wait_inside(&self, f: &Function, region: Inst) -> bool {
        let waits = |inst| waits_itself(f, inst) || callee(f, inst).is_some_and(|name| self.of(name).may_wait);
        f.walk_inst(region).into_iter().any(waits)
    }
}

fn own_facts(f: &Function, indices: &FxHashMap<Name, usize>) -> Facts {
    let mut facts = Facts::default();
    match Mode::of(f) {
        Some((Mode::Spmd, _)) => facts.runners.whole_block = true,
        Some(_) => facts.runners.main_thread = true,
        None => {}
    }
    if f.linkage == Linkage::Import {
        let is_allocator = [names::ALLOC_SHARED, names::FREE_SHARED].contains(&&*f.name);
        facts.needs_context = is_allocator || library::function(&f.name).is_some_and(library::takes_context);
    }
    for inst in f.walk(f.body()) {
        facts.needs_context |= matches!(f[inst].op, Op::Omp(_));
        facts.may_wait |= waits_itself(f, inst);
        facts.callees.extend(callee(f, inst).map(|name| (indices[name], is_in_region(f, inst))));
    }
    facts
}
