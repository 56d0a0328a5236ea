//! The functions that lowered code calls. They are imports until the runtime is linked.

use polygpu_ir::{Function, Inst, Linkage, Module, Op, Type};

/// `(mode: i32)`: the first call of every target region.
pub const KERNEL_INIT: &str = "__omp_kernel_init";
/// `(bytes: i64, align: i64) -> ptr`, with constants: memory that other threads of the team may reach.
pub const ALLOC_SHARED: &str = "__omp_alloc_shared";
/// `(ptr, bytes: i64)`, in the reverse order of allocation.
pub const FREE_SHARED: &str = "__omp_free_shared";
/// `() -> bool`: in SPMD code outside parallel regions, holds for one thread of the block.
pub const IS_INITIAL_THREAD: &str = "__omp_is_initial_thread";
/// `(ptr, bytes: i64)`: every thread of the team gets the bytes of thread 0.
pub const COPYPRIVATE: &str = "__omp_copyprivate";
/// `(format: ptr, arguments: ptr) -> i32`. The driver defines it.
pub const VPRINTF: &str = "vprintf";

pub const THREAD_NUM: &str = "omp_get_thread_num";
pub const NUM_THREADS: &str = "omp_get_num_threads";
pub const TEAM_NUM: &str = "omp_get_team_num";
pub const NUM_TEAMS: &str = "omp_get_num_teams";
pub const LEVEL: &str = "omp_get_level";
pub const ACTIVE_LEVEL: &str = "omp_get_active_level";
pub const IN_PARALLEL: &str = "omp_in_parallel";
pub const THREAD_LIMIT: &str = "omp_get_thread_limit";
pub const MAX_THREADS: &str = "omp_get_max_threads";
pub const SET_NUM_THREADS: &str = "omp_set_num_threads";

/// Who runs the code of a kernel that is outside its parallel regions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// A main thread in a warp of its own. The workers wait for any parallel region of the module.
    Generic = 0,
    /// The same, but the workers wait only for the regions that this kernel reaches.
    Specialized = 1,
    /// Every thread.
    Spmd = 2,
}

impl Mode {
    /// The mode of a target region, and its call of [`KERNEL_INIT`]. None for any other function.
    pub fn of(f: &Function) -> Option<(Mode, Inst)> {
        let init = f.insts(f.body()).iter().copied().find(|&inst| callee(f, inst) == Some(KERNEL_INIT))?;
        let number = f.constant(f[init].args[0])?;
        let mode = [Mode::Generic, Mode::Specialized, Mode::Spmd].into_iter().find(|&mode| mode as i64 == number)?;
        Some((mode, init))
    }
}

/// The name of the function that `inst` calls.
pub fn callee(f: &Function, inst: Inst) -> Option<&str> {
    if let Op::Call(name) = &f[inst].op { Some(name) } else { None }
}

/// Imports those that lowering and the passes may add calls of, unless the module has them.
pub fn declare(module: &mut Module) {
    let signatures: [(&str, &[Type], &[Type]); 4] = [
        (KERNEL_INIT, &[Type::I32], &[]),
        (ALLOC_SHARED, &[Type::I64, Type::I64], &[Type::PTR]),
        (FREE_SHARED, &[Type::PTR, Type::I64], &[]),
        (IS_INITIAL_THREAD, &[], &[Type::Bool]),
    ];
    let queries = [THREAD_NUM, NUM_THREADS, TEAM_NUM, NUM_TEAMS, THREAD_LIMIT];
    for (name, params, results) in signatures.into_iter().chain(queries.map(|name| (name, &[][..], &[Type::I32][..]))) {
        if module.function(name).is_none() {
            module.functions.push(Function::new(name, Linkage::Import, params, results));
        }
    }
}
