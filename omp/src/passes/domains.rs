//! Execution domains: which threads may run a piece of code.

use polygpu_ir::{ANY_BLOCK, Compare, Function, GridRegister, Inst, Linkage, Module, Omp, Op, Remarks, Value};

use super::calls::Calls;
use crate::device_runtime::names::Mode;

const PASS: &str = "execution-domain";

bitflags::bitflags! {
    /// The ways in which code may be reached. Code that nothing reaches has none.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Domain: u8 {
        /// Outside all parallel regions, for the initial thread of a team.
        const INITIAL = 1;
        /// In an outermost parallel region that all threads of the block enter together, so that its barriers are
        /// aligned and its thread numbers are the hardware's.
        const WHOLE_BLOCK = 2;
        /// In any other outermost parallel region.
        const TEAM = 4;
        /// In a nested parallel region, which has one thread.
        const NESTED = 8;
    }
}

impl Domain {
    /// Whether the code is reached, and in none but these ways.
    pub fn is_within(self, ways: Domain) -> bool {
        !self.is_empty() && ways.contains(self)
    }
}

/// The domains of a lowered module. They stay true while no call or parallel region is added.
pub struct Domains<'c> {
    calls: &'c Calls,
    /// For each function, how it is entered.
    entries: Vec<Domain>,
}

impl<'c> Domains<'c> {
    pub fn new(module: &Module, calls: &'c Calls) -> Domains<'c> {
        let entry = |f: &Function| match f.linkage {
            Linkage::Kernel { .. } => Domain::INITIAL,
            Linkage::Export => Domain::all(),
            Linkage::Internal | Linkage::Import => Domain::empty(),
        };
        let mut domains = Domains { calls, entries: module.functions.iter().map(entry).collect() };
        let mut pending: Vec<usize> = (0..module.functions.len()).collect();
        while let Some(index) = pending.pop() {
            let f = &module.functions[index];
            for inst in f.walk(f.body()) {
                let Some(callee) = calls.defined_callee(f, inst) else { continue };
                let domain = domains.of(index, f, inst);
                if !domains.entries[callee].contains(domain) {
                    domains.entries[callee] |= domain;
                    pending.push(callee);
                }
            }
        }
        domains
    }

    /// The domain of `inst` in `f`, the module's function number `index`.
    pub fn of(&self, index: usize, f: &Function, inst: Inst) -> Domain {
        let entry = self.entries[index];
        let mut regions = f.ancestors(f.parent(inst)).filter(|&outer| f[outer].op.is_parallel_region());
        let Some(region) = regions.next().filter(|_| !entry.is_empty()) else { return entry };
        if regions.next().is_some() {
            return Domain::NESTED;
        }
        let takes_all_threads = f[region].op == Op::Omp(Omp::AlignedParallel)
            && f.constant(f[region].args[0]) == Some(0)
            && !self.calls.function_sets(index);
        let mut domain = Domain::empty();
        domain.set(if takes_all_threads { Domain::WHOLE_BLOCK } else { Domain::TEAM }, entry.contains(Domain::INITIAL));
        domain.set(Domain::NESTED, entry != Domain::INITIAL);
        domain
    }
}

/// Whether, in a kernel with one axis, `inst` is under a test that only thread 0 of the block passes.
pub fn only_first_thread_runs(f: &Function, inst: Inst) -> bool {
    let is_thread_index =
        |value: Value| f.def_inst(value).is_some_and(|inst| f[inst].op == Op::Grid(GridRegister::ThreadIndex, 0));
    let has_one_axis = matches!(f.linkage, Linkage::Kernel { block: ANY_BLOCK | [_, 1, 1] });
    let mut blocks = std::iter::successors(Some(f.parent(inst)), |&block| f.owner(block).map(|owner| f.parent(owner)));
    has_one_axis
        && blocks.any(|block| {
            let Some(branch) = f.owner(block).filter(|&owner| f[owner].op == Op::If) else { return false };
            let wanted = if f[branch].blocks[0] == block { Compare::Eq } else { Compare::Ne };
            f.def_inst(f[branch].args[0]).is_some_and(|test| {
                f[test].op == Op::Compare(wanted)
                    && is_thread_index(f[test].args[0])
                    && f.constant(f[test].args[1]) == Some(0)
            })
        })
}

/// Says what is known of each device function and parallel region. Changes nothing.
pub fn report_execution_domains(module: &mut Module, remarks: &mut Remarks) -> bool {
    let calls = Calls::new(module);
    let domains = Domains::new(module, &calls);
    for (index, f) in module.functions.iter().enumerate() {
        if Mode::of(f).is_some() {
            for region in f.walk(f.body()).into_iter().filter(|&inst| f[inst].op.is_parallel_region()) {
                if domains.of(index, f, f.insts(f[region].blocks[0])[0]) == Domain::WHOLE_BLOCK {
                    remarks.done(PASS, f[region].loc, "all threads of the block run the region, with aligned barriers");
                }
            }
            continue;
        }
        let (name, entry) = (&f.name, domains.entries[index]);
        if entry == Domain::INITIAL {
            remarks.done(PASS, f.loc, format!("only the initial thread of a team calls `{name}`"));
        } else if entry == Domain::WHOLE_BLOCK {
            remarks.done(PASS, f.loc, format!("`{name}` is called only from regions with aligned barriers"));
        } else if entry.contains(Domain::INITIAL) {
            let remedy = "give each kind of caller a function of its own";
            remarks.missed(
                PASS,
                f.loc,
                format!("`{name}` may be called inside and outside parallel regions; {remedy}"),
            );
        }
    }
    false
}
