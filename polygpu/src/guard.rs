//! Keeps deep inputs and our own bugs from taking the user's build down.

use std::cell::Cell;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::Error;

/// The passes recurse as deeply as the source nests. Only the pages that are touched cost memory.
const STACK_BYTES: usize = 512 << 20;

thread_local! {
    static HAS_LARGE_STACK: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work` on a thread with a large stack, where a bug of ours is an error and is not printed. Nested calls share
/// the thread, and so load libclang once.
pub fn guarded<T: Send>(work: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
    static SILENCE: Once = Once::new();
    // The hook cannot be changed during a panic. It still gets all panics of the caller's own threads.
    if !std::thread::panicking() && std::env::var_os("RUST_BACKTRACE").is_none_or(|value| value == "0") {
        SILENCE.call_once(|| {
            let report = panic::take_hook();
            panic::set_hook(Box::new(move |panic| _ = (!HAS_LARGE_STACK.get()).then(|| report(panic))));
        });
    }
    with_large_stack(|| catch_panic(work).map_err(Error::Bug)?).map_err(Error::io("start a thread of", "polygpu"))?
}

fn with_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> io::Result<T> {
    if HAS_LARGE_STACK.get() {
        return Ok(work());
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || {
            HAS_LARGE_STACK.set(true);
            work()
        });
        Ok(thread?.join().unwrap_or_else(|payload| panic::resume_unwind(payload)))
    })
}

/// Runs `work`, and gives the message of its panic if it has one.
pub(crate) fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        text.and_then(|text| text.lines().next()).unwrap_or("a panic with no message").to_owned()
    })
}
