//! The state of the calling C thread, which the runtime must respect and leave as it was.

use std::arch::asm;
use std::ffi::c_int;

const PTHREAD_CANCEL_DISABLE: c_int = 1;

unsafe extern "C" {
    static stdout: *mut libc::FILE;
    fn pthread_setcancelstate(state: c_int, previous: *mut c_int) -> c_int;
}

/// Runs an entry point. The loop that it stands for neither changes `errno` nor is a cancellation point.
pub fn undisturbed<T>(entry: impl FnOnce() -> T) -> T {
    let mut cancel_state = 0;
    // SAFETY: both are this thread's own state, and `cancel_state` is a place for a result.
    unsafe {
        let errno = *libc::__errno_location();
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut cancel_state);
        let result = entry();
        pthread_setcancelstate(cancel_state, &mut cancel_state);
        *libc::__errno_location() = errno;
        result
    }
}

/// Whether this thread computes as a device does: rounding to nearest, with subnormals and without traps.
pub fn has_default_floating_point_mode(ignore_flush_to_zero: bool) -> bool {
    let (rounds_or_traps, flushes) = floating_point_mode();
    !rounds_or_traps && (ignore_flush_to_zero || !flushes)
}

#[cfg(target_arch = "x86_64")]
fn floating_point_mode() -> (bool, bool) {
    const ROUNDING: u32 = 0x6000;
    const TRAP_MASKS: u32 = 0x1f80;
    const FLUSHING: u32 = 0x8040;
    let mut mxcsr = 0u32;
    // SAFETY: it stores four bytes to `mxcsr`.
    unsafe { asm!("stmxcsr [{}]", in(reg) &mut mxcsr, options(nostack, preserves_flags)) };
    (mxcsr & (ROUNDING | TRAP_MASKS) != TRAP_MASKS, mxcsr & FLUSHING != 0)
}

#[cfg(target_arch = "aarch64")]
fn floating_point_mode() -> (bool, bool) {
    const ROUNDING: u64 = 3 << 22;
    const TRAP_ENABLES: u64 = 0x9f00;
    const FLUSHING: u64 = 1 << 24 | 1;
    let fpcr: u64;
    // SAFETY: it only reads a register.
    unsafe { asm!("mrs {}, fpcr", out(reg) fpcr, options(nomem, nostack, preserves_flags)) };
    (fpcr & (ROUNDING | TRAP_ENABLES) != 0, fpcr & FLUSHING != 0)
}

/// Whether the program is set-user-ID or the like, so that its variables come from someone with fewer rights.
pub fn is_privileged() -> bool {
    // SAFETY: it has no preconditions.
    unsafe { libc::getauxval(libc::AT_SECURE) != 0 }
}

pub fn report(severity: &str, message: &str) {
    write_to_standard_error(&format!("polygpu: {severity}: {message}\n"));
}

/// It takes no lock, since a forked child may have inherited a held one.
pub fn write_to_standard_error(text: &str) {
    // SAFETY: the buffer has this length.
    unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
}

/// Ends the program. Its exit handlers do not run: they could reach a region, or race with its other threads.
pub fn stop(message: &str) -> ! {
    crate::shutdown::yield_to_exit();
    // SAFETY: `stdout` is the C library's own stream.
    unsafe { libc::fflush(stdout) };
    report("error", message);
    // SAFETY: it has no preconditions.
    unsafe { libc::_exit(libc::EXIT_FAILURE) }
}
