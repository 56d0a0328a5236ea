//! Limits on isl's work: for one step of the compiler, and for all the regions of one source function.
//!
//! They are counts of operations, so that a source always compiles to the same code. An operation on huge integers can
//! take any time, though, so processor time is limited too, well above what the counts allow otherwise.

use std::cell::Cell;
use std::ffi::{c_ulong, c_void};
use std::time::Duration;

use crate::context::context;
use crate::watchdog::{ThreadClock, interrupt_after};

unsafe extern "C" {
    fn isl_ctx_reset_error(context: *mut c_void);
    fn isl_ctx_reset_operations(context: *mut c_void);
    fn isl_ctx_set_max_operations(context: *mut c_void, operations: c_ulong);
    fn isl_val_zero(context: *mut c_void) -> *mut c_void;
    fn isl_val_free(value: *mut c_void) -> *mut c_void;
}

const STEP_TIME: Duration = Duration::from_millis(2500);

/// What is left for one source function.
#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    operations: u64,
    time: Duration,
}

thread_local! {
    /// Inside [`Allowance::spend`]: the operations that are left, and when the thread's clock reaches the limit.
    static CURRENT: Cell<Option<(u64, Duration)>> = const { Cell::new(None) };
}

impl Allowance {
    pub const WHOLE: Allowance = Allowance::of(40_000_000);

    pub const fn of(operations: u64) -> Allowance {
        Allowance { operations, time: Duration::from_secs(7) }
    }

    pub fn is_spent(&self) -> bool {
        self.operations == 0 || self.time.is_zero()
    }

    pub fn is_half_spent(&self) -> bool {
        self.operations < Allowance::WHOLE.operations / 2 || self.time < Allowance::WHOLE.time / 2
    }

    /// Runs `work`, whose budgets all come out of this allowance.
    pub fn spend<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let clock = ThreadClock::current();
        CURRENT.set(Some((self.operations, clock.now() + self.time)));
        let result = work();
        let (operations, end) = CURRENT.take().expect("allowances do not nest");
        *self = Allowance { operations, time: end.saturating_sub(clock.now()) };
        result
    }
}

/// Runs `work`, in which isl fails after about this many elementary operations. Budgets do not nest.
pub fn with_budget<T>(operations: u64, work: impl FnOnce() -> T) -> T {
    let step_end = ThreadClock::current().now() + STEP_TIME;
    let (left, end) = CURRENT.get().unwrap_or((operations, step_end));
    // To isl, a limit of 0 is none.
    let limit = operations.min(left).max(1);
    restart_count(limit);
    let result = interrupt_after(end.min(step_end), work);
    CURRENT.set(CURRENT.get().map(|_| (left.saturating_sub(operations_done(limit)), end)));
    restart_count(0);
    result
}

fn restart_count(limit: u64) {
    // SAFETY: the context is this thread's own.
    unsafe {
        isl_ctx_reset_error(context());
        isl_ctx_reset_operations(context());
        isl_ctx_set_max_operations(context(), limit);
    }
}

/// isl does not tell its count, but an allocation fails under any limit that the count has reached.
fn operations_done(limit: u64) -> u64 {
    let has_reached = |operations| {
        // SAFETY: the context is this thread's own, and isl frees null as nothing.
        unsafe {
            isl_ctx_set_max_operations(context(), operations);
            let value = isl_val_zero(context());
            isl_val_free(value);
            value.is_null()
        }
    };
    (0..=limit.ilog2()).rev().fold(0, |done, bit| if has_reached(done | 1 << bit) { done | 1 << bit } else { done })
}
