//! What a call may do. The lowering leaves no indirect calls, so the call graph is exact.

use polygpu_ir::{Function, Inst, Linkage, Module, Op};
use polygpu_opt::CallGraph;
use rustc_hash::FxHashSet;

use crate::device_runtime::names::callee;
use crate::regions::waits_itself;

pub struct Calls {
    pub graph: CallGraph,
    is_import: Vec<bool>,
    /// The functions that may start a parallel region, themselves or through others.
    forking: FxHashSet<usize>,
    /// Those that may set a control variable.
    setting: FxHashSet<usize>,
    /// Those that may wait for another thread.
    waiting: FxHashSet<usize>,
}

impl Calls {
    pub fn new(module: &Module) -> Calls {
        let is_import = module.functions.iter().map(|f| f.linkage == Linkage::Import).collect();
        let (forking, setting, waiting) = Default::default();
        let mut calls = Calls { graph: CallGraph::new(module), is_import, forking, setting, waiting };
        let mut callers = vec![Vec::new(); module.functions.len()];
        let (mut forking, mut setting, mut waiting) = (Vec::new(), Vec::new(), Vec::new());
        for (index, f) in module.functions.iter().enumerate() {
            for inst in f.walk(f.body()) {
                calls.defined_callee(f, inst).into_iter().for_each(|callee| callers[callee].push(index));
                forking.extend(f[inst].op.is_parallel_region().then_some(index));
                setting.extend(calls.is_setter(f, inst).then_some(index));
                waiting.extend(calls.synchronizes(f, inst).then_some(index));
            }
        }
        [calls.forking, calls.setting, calls.waiting] = [forking, setting, waiting].map(|mut pending| {
            let mut found = FxHashSet::default();
            while let Some(index) = pending.pop() {
                if found.insert(index) {
                    pending.extend(&callers[index]);
                }
            }
            found
        });
        calls
    }

    /// The position in the module of the function that `inst` calls, if it has a body.
    pub fn defined_callee(&self, f: &Function, inst: Inst) -> Option<usize> {
        self.graph.indices.get(callee(f, inst)?).copied().filter(|&index| !self.is_import[index])
    }

    /// The name of the runtime function that `inst` calls. A program's own function of such a name is none.
    pub fn routine<'f>(&self, f: &'f Function, inst: Inst) -> Option<&'f str> {
        callee(f, inst).filter(|_| self.defined_callee(f, inst).is_none())
    }

    /// The same, if it takes no pointer, and so touches nothing but the runtime's state.
    fn state_routine<'f>(&self, f: &'f Function, inst: Inst) -> Option<&'f str> {
        self.routine(f, inst).filter(|_| f[inst].args.iter().all(|&arg| !f.ty(arg).is_ptr()))
    }

    /// Whether `inst` only reads the runtime's state.
    pub fn is_query(&self, f: &Function, inst: Inst) -> bool {
        let starts = ["omp_get_", "omp_in_", "omp_is_"];
        self.state_routine(f, inst).is_some_and(|name| starts.iter().any(|start| name.starts_with(start)))
    }

    /// Whether `inst` itself sets a control variable. Every thread has its own copy of these.
    pub fn is_setter(&self, f: &Function, inst: Inst) -> bool {
        self.state_routine(f, inst).is_some_and(|name| name.starts_with("omp_set_"))
    }

    /// Whether `inst` itself is a barrier or the like, a fence or a lock routine. Atomic accesses order nothing else.
    fn synchronizes(&self, f: &Function, inst: Inst) -> bool {
        let is_lock_routine = self.routine(f, inst).is_some_and(|name| name.ends_with("_lock"));
        waits_itself(f, inst) || f[inst].op == Op::Fence || is_lock_routine
    }

    pub fn function_forks(&self, index: usize) -> bool {
        self.forking.contains(&index)
    }

    pub fn function_sets(&self, index: usize) -> bool {
        self.setting.contains(&index)
    }

    /// Whether `inst` is a parallel region, or a call that may start one.
    pub fn forks(&self, f: &Function, inst: Inst) -> bool {
        f[inst].op.is_parallel_region() || self.defined_callee(f, inst).is_some_and(|index| self.function_forks(index))
    }

    /// Whether `inst` may wait for another thread, itself or in a call.
    pub fn waits(&self, f: &Function, inst: Inst) -> bool {
        self.synchronizes(f, inst) || self.defined_callee(f, inst).is_some_and(|index| self.waiting.contains(&index))
    }

    /// Whether `inst` is a setter, or a call that may reach one.
    pub fn sets(&self, f: &Function, inst: Inst) -> bool {
        self.is_setter(f, inst) || self.defined_callee(f, inst).is_some_and(|index| self.function_sets(index))
    }
}
