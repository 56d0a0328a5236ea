//! The functions of the [`Runtime`](polygpu_abi::Runtime) table. Their callers keep the contract written there.
//!
//! They are `extern "C"`, so a panic aborts and never unwinds into the caller.

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{ptr, slice};

use polygpu_abi::irregular::Irregular;
use polygpu_abi::{Array, ArrayInfo, Decline, Dimension, EncodedImage, Estimate, HostFunction, MAX_RANK, Progression};
use smallvec::SmallVec;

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

/// What generated code holds between `begin` and `end`.
struct Attempt {
    region: &'static Region,
    session: Session,
    callers_arrays: *mut Array,
    /// `None` when offloading is forced.
    forecast: Option<Forecast>,
    outcome: Result<()>,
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
                Ok(session) => Box::into_raw(Box::new(Attempt {
                    region,
                    session,
                    callers_arrays: arrays,
                    forecast,
                    outcome: Ok(()),
                    stopwatch,
                }))
                .cast(),
                Err(_) if plans::device_is_for_later_plan(encoded) => ptr::null_mut(),
                Err(failure) => {
                    let arrays = || {
                        let given = read_arrays(arrays, &region.image.arrays);
                        let windows = Windows::new(&given, &region.image.arrays, estimates, &region.last_windows);
                        windows
                            .filter(|_| failure.reason() == Reason::Slower)
                            .map_or(given.to_vec(), |it| it.expected())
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

/// Reads only what the caller must initialise.
///
/// # Safety
///
/// `array` must be as `begin` requires.
unsafe fn read(array: *const Array, info: &ArrayInfo) -> Array {
    let mut dimensions = [Dimension::default(); MAX_RANK];
    // SAFETY: the caller's promise.
    unsafe {
        for (index, to) in dimensions[..info.rank as usize].iter_mut().enumerate() {
            let from = &raw const (*array).dimensions[index];
            (to.stride, to.accessed, to.live_in, to.written) =
                ((*from).stride, (*from).accessed, (*from).live_in, (*from).written);
        }
        let mut irregular = Irregular::default();
        if !info.irregular.is_regular() {
            (irregular.expected, irregular.slants) = ((*array).irregular.expected, (*array).irregular.slants);
        }
        Array { base: (*array).base, origin: 0, mask: 0, dimensions, irregular }
    }
}

/// # Safety
///
/// `arrays` must be as `begin` requires.
pub unsafe fn read_arrays(arrays: *const Array, infos: &[ArrayInfo]) -> SmallVec<[Array; 8]> {
    // SAFETY: the caller's promise.
    infos.iter().enumerate().map(|(index, info)| unsafe { read(arrays.add(index), info) }).collect()
}

/// # Safety
///
/// `arrays` must be as `begin` requires.
pub unsafe fn write_places(arrays: *mut Array, placed: &[Array], infos: &[ArrayInfo]) {
    for (index, (placed, info)) in placed.iter().zip(infos).enumerate() {
        // SAFETY: the caller's promise.
        unsafe {
            let to = arrays.add(index);
            ((*to).origin, (*to).mask) = (placed.origin, placed.mask);
            for (index, Dimension { pitch, accessed, .. }) in placed.dimensions[..info.rank as usize].iter().enumerate()
            {
                ((*to).dimensions[index].pitch, (*to).dimensions[index].accessed) = (*pitch, *accessed);
            }
            (*to).irregular = placed.irregular;
        }
    }
}

/// Runs a step of a session unless an earlier one has failed.
///
/// # Safety
///
/// `session` must come from `begin` on this thread, and not have ended.
unsafe fn step(session: polygpu_abi::Session, run: impl FnOnce(&mut Session, &Region) -> Result<()>) {
    // SAFETY: the caller's promise.
    let attempt = unsafe { &mut *session.cast::<Attempt>() };
    if attempt.outcome.is_ok() {
        attempt.outcome = undisturbed(|| run(&mut attempt.session, attempt.region));
    }
}

pub unsafe extern "C" fn launch(session: polygpu_abi::Session, kernel: i64, blocks: *const i64, arguments: *const u64) {
    // SAFETY: the caller passes its session, three counts, and the kernel's arguments.
    unsafe { step(session, |session, _| session.launch(kernel as usize, *blocks.cast(), arguments)) }
}

pub unsafe extern "C" fn again(session: polygpu_abi::Session) -> i64 {
    let mut must_repeat = false;
    // SAFETY: the caller passes its session, and its arrays are as they were for `begin`.
    unsafe {
        let callers_arrays = (*session.cast::<Attempt>()).callers_arrays;
        step(session, |session, region| {
            let arrays = session.again()?;
            must_repeat = arrays.inspect(|arrays| write_places(callers_arrays, arrays, &region.image.arrays)).is_some();
            Ok(())
        });
    }
    must_repeat.into()
}

/// For the tables of regions that have no windows.
pub extern "C" fn never_again(_: polygpu_abi::Session) -> i64 {
    0
}

pub unsafe extern "C" fn written(session: polygpu_abi::Session, array: i64, subscripts: *const Progression) {
    // SAFETY: the caller passes its session, and a progression for each dimension.
    unsafe {
        step(session, |session, region| {
            let rank = region.image.arrays[array as usize].rank as usize;
            session.note_written(array as usize, slice::from_raw_parts(subscripts, rank))
        });
    }
}

pub unsafe extern "C" fn leaves(session: polygpu_abi::Session, record: u64) -> i64 {
    let mut leaves = true;
    // SAFETY: the caller passes its session.
    unsafe { step(session, |session, _| session.leaves(record).map(|answer| leaves = answer)) };
    leaves.into()
}

pub unsafe extern "C" fn call(
    session: polygpu_abi::Session,
    record: u64,
    arguments: i64,
    results: i64,
    function: HostFunction,
    context: *mut c_void,
) {
    let counts = [arguments as usize, results as usize];
    // SAFETY: the caller passes its session, and a function that suits the record.
    unsafe { step(session, |session, _| session.call(record, counts, function, context)) }
}

pub unsafe extern "C" fn abandon(session: polygpu_abi::Session) {
    // SAFETY: the caller passes its session.
    unsafe { step(session, |_, _| Err(Reason::Assumption.into())) }
}

pub unsafe extern "C" fn end(session: polygpu_abi::Session) -> i64 {
    undisturbed(|| {
        // SAFETY: the caller gives up its session, which `begin` boxed.
        let Attempt { region, mut session, forecast, outcome, stopwatch, .. } =
            *unsafe { Box::from_raw(session.cast::<Attempt>()) };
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
