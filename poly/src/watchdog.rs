//! A thread that interrupts isl when the thread that uses it has had too much processor time.

use std::ffi::c_void;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::context::context;

unsafe extern "C" {
    fn isl_ctx_abort(context: *mut c_void);
    fn isl_ctx_resume(context: *mut c_void);
}

/// The processor time of one thread. Unlike the time of day, it does not depend on the machine's load.
#[derive(Clone, Copy)]
pub struct ThreadClock(libc::clockid_t);

impl ThreadClock {
    pub fn current() -> ThreadClock {
        let mut clock = 0;
        // SAFETY: the calling thread is alive.
        unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) };
        ThreadClock(clock)
    }

    pub fn now(self) -> Duration {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` is writable.
        unsafe { libc::clock_gettime(self.0, &mut time) };
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    }
}

#[derive(Clone, Copy)]
enum Order {
    Rest,
    /// The context is alive for as long as this order stands.
    Watch {
        end: Duration,
        context: usize,
    },
    Quit,
}

struct Orders {
    order: Mutex<Order>,
    changed: Condvar,
}

impl Orders {
    fn lock(&self) -> MutexGuard<'_, Order> {
        self.order.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn give(&self, order: Order) {
        *self.lock() = order;
        self.changed.notify_one();
    }

    fn follow(&self, clock: ThreadClock) {
        let mut order = self.lock();
        loop {
            let pause = match *order {
                Order::Quit => return,
                Order::Rest => Duration::MAX,
                Order::Watch { end, context } => end.checked_sub(clock.now()).unwrap_or_else(|| {
                    // SAFETY: the order stands while the lock is held, and isl lets any thread set this flag.
                    unsafe { isl_ctx_abort(context as *mut c_void) };
                    Duration::MAX
                }),
            };
            // A thread's clock is never faster than the time of day.
            order = self.changed.wait_timeout(order, pause).unwrap_or_else(PoisonError::into_inner).0;
        }
    }
}

struct Watchdog(Arc<Orders>);

impl Watchdog {
    fn start() -> Watchdog {
        let orders = Arc::new(Orders { order: Mutex::new(Order::Rest), changed: Condvar::new() });
        let (its_orders, clock) = (orders.clone(), ThreadClock::current());
        std::thread::spawn(move || its_orders.follow(clock));
        Watchdog(orders)
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.0.give(Order::Quit);
    }
}

thread_local! {
    static WATCHDOG: Watchdog = Watchdog::start();
}

/// Ends a watch, on a panic too.
struct Watch;

impl Drop for Watch {
    fn drop(&mut self) {
        WATCHDOG.with(|watchdog| *watchdog.0.lock() = Order::Rest);
        // SAFETY: the context is this thread's own.
        unsafe { isl_ctx_resume(context()) };
    }
}

/// Runs `work`, in which isl fails once this thread's clock has passed `end`.
pub fn interrupt_after<T>(end: Duration, work: impl FnOnce() -> T) -> T {
    WATCHDOG.with(|watchdog| watchdog.0.give(Order::Watch { end, context: context() as usize }));
    let _watch = Watch;
    work()
}
