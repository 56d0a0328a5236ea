//! The isl context of this thread, and its errors.

use std::ffi::{c_int, c_void};
use std::fmt;

unsafe extern "C" {
    fn isl_ctx_alloc() -> *mut c_void;
    fn isl_ctx_free(context: *mut c_void);
    fn isl_options_set_on_error(context: *mut c_void, value: c_int) -> c_int;
    fn isl_options_set_ast_build_atomic_upper_bound(context: *mut c_void, value: c_int) -> c_int;
    fn isl_options_set_ast_build_prefer_pdiv(context: *mut c_void, value: c_int) -> c_int;
    fn isl_options_set_schedule_outer_coincidence(context: *mut c_void, value: c_int) -> c_int;
    fn isl_options_set_schedule_maximize_band_depth(context: *mut c_void, value: c_int) -> c_int;
    fn isl_options_set_schedule_maximize_coincidence(context: *mut c_void, value: c_int) -> c_int;
    fn isl_options_set_schedule_whole_component(context: *mut c_void, value: c_int) -> c_int;
    fn isl_options_set_schedule_max_coefficient(context: *mut c_void, value: c_int) -> c_int;
}

/// isl ran past its budget, or gave something that has no [`Expr`](crate::Expr), such as a number beyond 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error;

pub type Result<T> = std::result::Result<T, Error>;

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("it is too complex to analyse within the compile-time budget")
    }
}

impl std::error::Error for Error {}

struct Context(*mut c_void);

impl Context {
    fn new() -> Context {
        const CONTINUE_SILENTLY: c_int = 1;
        // SAFETY: the option setters only need a live context.
        unsafe {
            let context = isl_ctx_alloc();
            assert!(!context.is_null(), "out of memory");
            isl_options_set_on_error(context, CONTINUE_SILENTLY);
            isl_options_set_ast_build_atomic_upper_bound(context, 1);
            isl_options_set_ast_build_prefer_pdiv(context, 1);
            // Fusion must not cost parallel loops.
            isl_options_set_schedule_maximize_band_depth(context, 1);
            isl_options_set_schedule_maximize_coincidence(context, 1);
            isl_options_set_schedule_whole_component(context, 0);
            // Larger coefficients only merge loops into one sparse loop.
            isl_options_set_schedule_max_coefficient(context, 8);
            Context(context)
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: isl refuses to free a context that objects still refer to.
        unsafe { isl_ctx_free(self.0) }
    }
}

thread_local! {
    static CONTEXT: Context = Context::new();
}

pub(crate) fn context() -> *mut c_void {
    CONTEXT.with(|context| context.0)
}

/// Whether the scheduler must start each band with a parallel loop.
pub(crate) fn require_outer_parallelism(required: bool) {
    // SAFETY: the context is this thread's own.
    unsafe { isl_options_set_schedule_outer_coincidence(context(), required.into()) };
}
