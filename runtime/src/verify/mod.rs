//! Compares a region's results with those of the original code, as [`polygpu_abi::verify`] describes.

mod results;

use std::cell::Cell;
use std::process;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering};

use polygpu_abi::verify::Comparison;

use crate::caller::{self, undisturbed};
use crate::failure::{Failure, Reason};
use crate::region::Region;
use crate::{device, settings};
pub use results::Results;

#[repr(C)]
struct Pending {
    comparison: Comparison,
    region: &'static Region,
    arrays: Vec<Results>,
}

/// For the line at exit.
struct Tally {
    will_report: AtomicBool,
    runs: AtomicU64,
    elements: AtomicU64,
    tolerated: AtomicU64,
    unverified: AtomicU64,
    last_reason: AtomicU8,
}

static TALLY: Tally = Tally {
    will_report: AtomicBool::new(false),
    runs: AtomicU64::new(0),
    elements: AtomicU64::new(0),
    tolerated: AtomicU64::new(0),
    unverified: AtomicU64::new(0),
    last_reason: AtomicU8::new(0),
};

thread_local! {
    static RUNS_ORIGINAL: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is in the original code of a region. That may call functions with regions of their own, and
/// the kernels have had those inlined.
pub fn is_under_way() -> bool {
    RUNS_ORIGINAL.get()
}

/// Keeps the device's results until the original code has run.
pub fn hold(region: &'static Region, arrays: Vec<Results>) -> *mut Comparison {
    RUNS_ORIGINAL.set(true);
    Box::into_raw(Box::new(Pending { comparison: Comparison { finish }, region, arrays })).cast()
}

unsafe extern "C" fn finish(comparison: *mut Comparison) {
    undisturbed(|| {
        RUNS_ORIGINAL.set(false);
        // SAFETY: the caller gives up what `hold` boxed.
        let Pending { region, arrays, .. } = *unsafe { Box::from_raw(comparison.cast::<Pending>()) };
        let tally = tally();
        for results in arrays {
            // SAFETY: the original code has just worked on this memory.
            match unsafe { results.compare(&region.image, settings::get().verify_tolerance) } {
                Ok(tolerated) => tally.tolerated.fetch_add(tolerated, Ordering::Relaxed),
                Err(difference) => region.stop(&format!("verification failed: {difference}")),
            };
            tally.elements.fetch_add(results.elements(&region.image), Ordering::Relaxed);
        }
        tally.runs.fetch_add(1, Ordering::Relaxed);
    });
}

/// A run that was to be verified has stayed on the host.
pub fn count_unverified(failure: &Failure) {
    if !is_under_way() {
        tally().unverified.fetch_add(1, Ordering::Relaxed);
        tally().last_reason.store(failure.reason() as u8, Ordering::Relaxed);
    }
}

fn tally() -> &'static Tally {
    if !TALLY.will_report.swap(true, Ordering::Relaxed) {
        // SAFETY: the handler is a plain function of this library, which runs it before it is unloaded.
        unsafe { libc::atexit(report) };
    }
    &TALLY
}

/// Silence could be taken for success, also where nothing was compared.
extern "C" fn report() {
    if settings::get().process != process::id() {
        return;
    }
    let Tally { runs, elements, tolerated, unverified, last_reason, .. } = &TALLY;
    let [runs, elements, tolerated, unverified] =
        [runs, elements, tolerated, unverified].map(|it| it.load(Ordering::Relaxed));
    if let Some(device) = device::opened().filter(|_| runs > 0) {
        let outcome = match tolerated {
            0 => "all equal".to_owned(),
            _ => format!("{tolerated} of them equal only within the tolerance"),
        };
        caller::report(
            "verified",
            &format!("runs on {}: {runs}; elements compared: {elements}, {outcome}", device.name),
        );
    }
    if unverified > 0 {
        let reason = last_reason.load(Ordering::Relaxed);
        let advice = if reason == Reason::NoDevice as u8 { "; POLYGPU_DEVICE=sim needs no GPU" } else { "" };
        let reason = Reason::TEXTS[usize::from(reason)];
        let message =
            format!("runs that were not verified: {unverified}; the last stayed on the host: {reason}{advice}");
        caller::report("warning", &message);
    }
}
