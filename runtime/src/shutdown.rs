//! The end of the process. A vendor's library takes itself apart in exit handlers of its own, after which CUDA refuses
//! every call and HIP may crash. Ours runs before them, lets other threads leave the driver, and keeps all out of it.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use crate::device;
use crate::failure::{DEINITIALIZED, Failure, Result};

/// A thread whose kernel never ends must not keep the process alive.
const PATIENCE: Duration = Duration::from_secs(5);

/// The thread that runs the exit handlers, or 0.
static EXITING: AtomicUsize = AtomicUsize::new(0);
static VISITS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static OWN_VISITS: Cell<usize> = const { Cell::new(0) };
}

/// To be called once the driver has started: handlers run in the reverse order of their registration.
pub fn precede_driver() {
    // SAFETY: the handler is a plain function of this library, which runs it before it is unloaded.
    unsafe { libc::atexit(close_driver) };
}

extern "C" fn close_driver() {
    if device::opened().is_none() {
        return;
    }
    EXITING.store(this_thread(), Ordering::SeqCst);
    // A signal handler may have called `exit` during a visit, which then never ends.
    let (own, start) = (OWN_VISITS.replace(0), Instant::now());
    while VISITS.load(Ordering::SeqCst) > own && start.elapsed() < PATIENCE {
        thread::sleep(Duration::from_millis(1));
    }
}

fn this_thread() -> usize {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_self() as usize }
}

/// Fails once the process is exiting.
pub fn check() -> Result<()> {
    match EXITING.load(Ordering::SeqCst) {
        0 => Ok(()),
        _ => Err(Failure::Driver {
            code: DEINITIALIZED,
            message: "the program is exiting, and the driver has shut down".into(),
        }),
    }
}

/// Before a thread stops the program. If another is exiting, that is the cause, and its status should stand.
/// It may be waiting for this one, so this does not wait for ever.
pub fn yield_to_exit() {
    if ![0, this_thread()].contains(&EXITING.load(Ordering::SeqCst)) {
        thread::sleep(2 * PATIENCE);
    }
}

/// The driver stays in one piece while this lives.
pub struct Visit(PhantomData<*const ()>);

impl Visit {
    pub fn begin() -> Result<Visit> {
        VISITS.fetch_add(1, Ordering::SeqCst);
        let (is_nested, visit) = (OWN_VISITS.replace(OWN_VISITS.get() + 1) > 0, Visit(PhantomData));
        if is_nested { Ok(visit) } else { check().map(|()| visit) }
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        OWN_VISITS.set(OWN_VISITS.get().saturating_sub(1));
        VISITS.fetch_sub(1, Ordering::SeqCst);
    }
}
