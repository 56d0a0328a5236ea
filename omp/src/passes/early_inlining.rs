//! Chooses the device functions that are inlined before the other passes, so that these see through their calls.

use polygpu_ir::{Function, Op};

/// The size up to which a call is not worth its cost in registers and time.
const SMALL_SIZE: usize = 300;

/// Whether `f`, once simplified, should be inlined: it is small, or hides a pointer's use, a construct or a call.
///
/// The number of callers plays no part, so that one kernel does not change the code of another.
pub fn inlines_early(f: &Function) -> bool {
    polygpu_opt::size(f) <= SMALL_SIZE
        || f.params().iter().any(|&param| f.ty(param).is_ptr())
        || f.walk(f.body()).into_iter().any(|inst| matches!(f[inst].op, Op::Omp(_) | Op::Call(_)))
}
