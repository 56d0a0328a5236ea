//! What every call starts and ends with, and the variables that set the stand-in up.

use std::path::PathBuf;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::{process, ptr};

use polygpu_sim::driver;
use polygpu_sim::stand_in::{StandIn, text};

use crate::error::{self, Error, Result, answer, refuse, simulated};
use crate::gpu::Gpu;

pub struct Settings {
    pub gpus: Vec<Gpu>,
    stand_in: StandIn,
    pub cache: Option<PathBuf>,
    pub log: Option<PathBuf>,
    pub clang: String,
}

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let gpus = text("POLYGPU_HIP_GPUS").unwrap_or("gfx942".into());
    Settings {
        gpus: gpus.split(',').filter(|&name| name != "none").map(Gpu::named).collect(),
        stand_in: StandIn::start("POLYGPU_HIP_FAIL"),
        cache: text("POLYGPU_HIP_CACHE").map(PathBuf::from),
        log: text("POLYGPU_HIP_LOG").map(PathBuf::from),
        clang: text("POLYGPU_CLANG").unwrap_or("clang-19".into()),
    }
});

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs the body of a function of HIP. It finds the simulator started and its context current, as HIP needs neither.
pub fn call(function: &str, body: impl FnOnce() -> Result<()>) -> i32 {
    static PRINTED: Mutex<String> = Mutex::new(String::new());
    if SETTINGS.stand_in.has_shut_down() {
        eprintln!("HIP stand-in: {function}: the library's destructors have run, and HIP would use freed memory");
        process::abort();
    }
    let run = || if SETTINGS.gpus.is_empty() { answer(error::NO_DEVICE) } else { enter().and_then(|()| body()) };
    let outcome = SETTINGS.stand_in.call(function, run).unwrap_or_else(answer);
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
