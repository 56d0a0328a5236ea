//! How a program's [`Runtime`](polygpu_abi::Runtime) table begins and ends a run. Callers keep its contract.
//!
//! They are `extern "C"`, so a panic aborts and never unwinds into the caller.

use std::sync::atomic::{AtomicBool, Ordering};
use std::{ptr, slice};

use polygpu_abi::{Array, Decline, EncodedImage, Estimate};

use crate::attempt::{Attempt, read_arrays, step, write_places};
use crate::caller::{self, undisturbed};
use crate::cost::Forecast;
use crate::failure::{Failure, Reason, Result};
use crate::footprint::{self, Footprint};
use crate::observe::{Step, Stopwatch, grounds};
use crate::region::Region;
use crate::session::{Search, Session};
use crate::settings::{self, DeviceChoice, Offload, Settings};
use crate::windows::Windows;
use crate::{device, plans, probe, verify};

/// Set once it is known that this process will use no device.
static WITHOUT_DEVICE: AtomicBool = AtomicBool::new(false);

/// What an [`Attempt`] of this table holds beside its session.
struct Run {
    callers_arrays: *mut Array,
    /// `None` when offloading is forced.
    forecast: Option<Forecast>,
    stopwatch: Stopwatch,
}

pub unsafe extern "C" fn decline(image: *const u8, reason: i64) {
    undisturbed(|| {
        let settings = settings::get();
        // A region that is verified counts every run, and is never too small.
        if !settings.counts_every_run() && reason == Decline::TooSmall as i64 {
            return;
        }
        let grounds = || match reason >> Decline::LINE_SHIFT {
            0 => String::new(),
            line => format!("the integer arithmetic of line {line} might leave its range"),
        };
        let reason = match reason {
            _ if settings.forbids_offload() => Reason::Disabled,
            _ if reason == Decline::TooSmall as i64 => Reason::TooSmall,
            _ if reason == Decline::Unreadable as i64 => Reason::Unreadable,
            _ => Reason::Assumption,
        };
        // SAFETY: the caller passes its image.
        Region::of(unsafe { EncodedImage::at(image) }).decline(settings, &reason.into(), grounds);
    });
}

pub unsafe extern "C" fn try_read(to: *mut u8, from: *const u8, bytes: i64) -> i64 {
    undisturbed(|| {
        let footprint = Footprint::new(from.addr() as i128, bytes as usize, [].into_iter());
        let is_readable = footprint.is_some_and(|footprint| probe::is_readable(&footprint));
        if is_readable {
            // SAFETY: the source was probed, and the caller passes room for the bytes.
            unsafe { ptr::copy_nonoverlapping(from, to, bytes as usize) };
        }
        is_readable.into()
    })
}

pub unsafe extern "C" fn begin(
    image: *const u8,
    arrays: *mut Array,
    estimates: *const Estimate,
) -> polygpu_abi::Session {
    undisturbed(|| {
        let settings = settings::get();
        // SAFETY: the caller passes its image, and the arrays and estimates that go with it.
        unsafe {
            let encoded = EncodedImage::at(image);
            let region = Region::of(encoded);
            let (mut forecast, stopwatch) = (None, Stopwatch::start(settings));
            let estimates = match region.image.kernels.len() {
                0 => &[],
                kernels => slice::from_raw_parts(estimates, kernels),
            };
            match try_begin(settings, region, encoded, arrays, estimates, &mut forecast) {
                Ok(session) => Attempt::begin(session, Run { callers_arrays: arrays, forecast, stopwatch }),
                Err(_) if plans::device_is_for_later_plan(encoded) => ptr::null_mut(),
                Err(failure) => {
                    let arrays = || {
                        let given = read_arrays(arrays, &region.image.arrays);
                        let windows = Windows::new(&given, &region.image.arrays, estimates, &region.last_windows);
                        windows.filter(|_| failure.reason() == Reason::Slower).map_or(given, |it| it.expected())
                    };
                    let grounds = || grounds::of_refusal(region, failure.reason(), &arrays(), estimates);
                    fall_back(region, forecast, &failure, grounds);
                    ptr::null_mut()
                }
            }
        }
    })
}

/// Stores the forecast once the run is committed to the device.
///
/// # Safety
///
/// The pointers must be as `begin` requires.
unsafe fn try_begin(
    settings: &'static Settings,
    region: &'static Region,
    encoded: EncodedImage,
    callers_arrays: *mut Array,
    estimates: &[Estimate],
    committed: &mut Option<Forecast>,
) -> Result<Session> {
    let (image, is_forced) = (&region.image, settings.offload == Offload::Always || region.is_verified());
    for (declines, reason) in [
        (settings.forbids_offload(), Reason::Disabled),
        (region.is_verified() && verify::is_under_way(), Reason::Verifying),
        (WITHOUT_DEVICE.load(Ordering::Relaxed), Reason::NoDevice),
        (image.mostly_sequential && !is_forced, Reason::Sequential),
        (!caller::has_default_floating_point_mode(image.allows_flush_to_zero), Reason::FloatingPointMode),
    ] {
        if declines {
            return Err(reason.into());
        }
    }
    // SAFETY: the caller passes one array for each of the image's.
    let mut arrays = unsafe { read_arrays(callers_arrays, &image.arrays) };
    let windows = Windows::new(&arrays, &image.arrays, estimates, &region.last_windows);
    let expected = windows.as_ref().map(Windows::expected);
    let expected = expected.as_deref().unwrap_or(&arrays);
    let forecast = (!is_forced).then(|| Forecast::favourable(expected, &image.arrays, estimates)).transpose()?;
    let search = windows.map(|windows| Search::new(windows, estimates, forecast.as_ref()));
    footprint::check(&arrays, &image.arrays)?;
    // The simulator stands for a device that is started and has its kernels compiled.
    if let Some(forecast) = forecast.filter(|_| !settings.simulates()) {
        forecast.settle(&region.debt)?;
        *committed = Some(forecast);
    }
    let set_up = Stopwatch::start(settings);
    let device = device::get(settings, || encoded.architectures()).inspect_err(|_| give_up_on_device(settings))?;
    if let Some(observers) = &settings.observers {
        let forced = if is_forced { "offloading is forced, and " } else { "" };
        observers.offloaded(region, device, || forced.to_owned() + &grounds::forecast(region, expected, estimates));
    }
    let mut session = Session::open(settings, device, region, encoded)?;
    set_up.stop(region, Step::SetUp("set-up of the driver and the kernels"));
    session.search_for(search);
    // SAFETY: the arrays are checked, and the caller promises the rest.
    unsafe {
        session.copy_in(&mut arrays)?;
        write_places(callers_arrays, &arrays, &image.arrays);
    }
    Ok(session)
}

pub unsafe extern "C" fn again(session: polygpu_abi::Session) -> i64 {
    let mut must_repeat = false;
    // SAFETY: the caller passes its session, and its arrays are as they were for `begin`.
    unsafe {
        let callers_arrays = (*session.cast::<Attempt<Run>>()).own.callers_arrays;
        step(session, |session| {
            let arrays = session.again()?;
            must_repeat =
                arrays.inspect(|arrays| write_places(callers_arrays, arrays, &session.region.image.arrays)).is_some();
            Ok(())
        });
    }
    must_repeat.into()
}

pub unsafe extern "C" fn end(session: polygpu_abi::Session) -> i64 {
    undisturbed(|| {
        // SAFETY: the caller gives up the session that `begin` gave it.
        let Attempt { mut session, outcome, own: Run { forecast, stopwatch, .. } } = unsafe { Attempt::end(session) };
        let region = session.region;
        let outcome = outcome.and_then(|()| match region.is_verified() {
            true => session.fetch_results().map(|results| verify::hold(region, results).expose_provenance() as i64),
            // SAFETY: the source writes those elements.
            false => unsafe { session.finish() }.map(|()| 1),
        });
        if let Some((forecast, launches)) = forecast.as_ref().zip(session.paused_launches())
            && forecast.was_too_hopeful(launches)
        {
            region.debt.charge_failure(forecast);
        }
        drop(session);
        stopwatch.stop(region, Step::Run(outcome.is_ok()));
        outcome.inspect_err(|failure| fall_back(region, forecast, failure, String::new)).unwrap_or(0)
    })
}

/// Prepares for the original code to run, or stops the program where that would hide a fault of ours.
fn fall_back(region: &Region, forecast: Option<Forecast>, failure: &Failure, grounds: impl FnOnce() -> String) {
    let settings = settings::get();
    if failure.is_our_fault() && settings.device != DeviceChoice::Auto {
        region.stop(&failure.to_string());
    }
    if failure.ruins_context() {
        give_up_on_device(settings);
    }
    if let Some(forecast) = forecast {
        region.debt.charge_failure(&forecast);
    }
    region.decline(settings, failure, grounds);
}

fn give_up_on_device(settings: &Settings) {
    WITHOUT_DEVICE.store(true, Ordering::Relaxed);
    settings.raise_min_work(f64::INFINITY);
}
