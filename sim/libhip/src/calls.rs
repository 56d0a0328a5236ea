//! What every call starts and ends with, and the variables that set the stand-in up.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::{env, process, ptr};

use polygpu_sim::driver;

use crate::error::{self, Error, Result, answer, refuse, simulated};
use crate::gpu::Gpu;

pub struct Settings {
    pub gpus: Vec<Gpu>,
    /// The number of the call that fails, counted from 1, and its code.
    failure: Option<(u64, i32)>,
    pub cache: Option<PathBuf>,
    pub log: Option<PathBuf>,
    pub clang: String,
}

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let text = |name| env::var(name).ok().filter(|value| !value.is_empty());
    text("POLYGPU_SIM_SEED").inspect(|seed| polygpu_sim::set_order_seed(number("POLYGPU_SIM_SEED", seed)));
    text("POLYGPU_SIM_MEMORY").inspect(|bytes| polygpu_sim::set_memory_limit(number("POLYGPU_SIM_MEMORY", bytes)));
    let gpus = text("POLYGPU_HIP_GPUS").unwrap_or("gfx942".into());
    Settings {
        gpus: gpus.split(',').filter(|&name| name != "none").map(Gpu::named).collect(),
        failure: text("POLYGPU_HIP_FAIL").map(|value| {
            let (call, code) = value.split_once(':').map_or((&*value, None), |(call, code)| (call, Some(code)));
            (number("POLYGPU_HIP_FAIL", call), code.map_or(error::UNKNOWN, |code| number("POLYGPU_HIP_FAIL", code)))
        }),
        cache: text("POLYGPU_HIP_CACHE").map(PathBuf::from),
        log: text("POLYGPU_HIP_LOG").map(PathBuf::from),
        clang: text("POLYGPU_CLANG").unwrap_or("clang-19".into()),
    }
});

fn number<T: std::str::FromStr>(variable: &str, text: &str) -> T {
    text.parse().unwrap_or_else(|_| {
        eprintln!("HIP stand-in: {variable}: `{text}` is not a whole number");
        process::exit(1)
    })
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs the body of a function of HIP. It finds the simulator started and its context current, as HIP needs neither.
pub fn call(function: &str, body: impl FnOnce() -> Result<()>) -> i32 {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    static PRINTED: Mutex<String> = Mutex::new(String::new());
    let outcome = match (SETTINGS.failure, CALLS.fetch_add(1, Ordering::Relaxed) + 1) {
        (Some((failing, code)), number) if number == failing => refuse(code, format!("call {number} fails as asked")),
        _ if SETTINGS.gpus.is_empty() => answer(error::NO_DEVICE),
        _ => enter().and_then(|()| body()),
    };
    let Err(Error { code, reason }) = outcome else { return error::SUCCESS };
    // Every call after a fault returns it again.
    if let Some(reason) = reason
        && std::mem::replace(&mut *lock(&PRINTED), reason.clone()) != reason
    {
        eprintln!("HIP stand-in: {function}: {reason}");
    }
    code
}

fn enter() -> Result<()> {
    let mut context = ptr::null_mut();
    // SAFETY: each pointer is a place for the result.
    unsafe {
        simulated(driver::init(0))?;
        simulated(driver::ctx_get_current(&mut context))?;
        if context.is_null() {
            simulated(driver::device_primary_ctx_retain(&mut context, 0))?;
            simulated(driver::ctx_set_current(context))?;
        }
    }
    Ok(())
}

/// Stores a result for the caller.
///
/// # Safety
///
/// `place` must be null or valid for a write.
pub unsafe fn output<T>(place: *mut T, value: T) -> Result<()> {
    if place.is_null() {
        return refuse(error::INVALID_VALUE, "the place for the result is null");
    }
    // SAFETY: it is not null, and the caller promises the rest.
    unsafe { place.write(value) };
    Ok(())
}
