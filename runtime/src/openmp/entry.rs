//! The functions of [`polygpu_abi::openmp::C_INTERFACE`]. Their callers keep the contract written there.

use std::ffi::{CStr, c_char};

use polygpu_abi::EncodedImage;
use polygpu_abi::openmp::{Launch, Site, map};

use super::construct::{Construct, Motion};
use super::item::Maps;
use super::transfers::Ticket;
use super::{ENVIRONMENT, Target, choose_device, holds_data, modules, the_device};
use crate::caller::{self, undisturbed};
use crate::device::{self, lock};
use crate::failure::{Failure, Reason, Result};
use crate::observe::{Step, Stopwatch};
use crate::region::Region;
use crate::settings::{self, TargetOffload};

/// Runs a construct on the device, or counts it and gives 0 if the host has to. With `only_releases`, it moves no data.
///
/// # Safety
///
/// `site` must be valid.
unsafe fn on_device(
    site: &Site,
    number: i64,
    motion: Option<Motion>,
    only_releases: impl FnOnce() -> bool,
    run: impl FnOnce(Construct) -> Result<i64>,
) -> i64 {
    undisturbed(|| {
        // SAFETY: the caller's promise.
        let [file, function] = [site.file, site.function].map(|text| unsafe { CStr::from_ptr(text) });
        let region = Region::of_construct(file, site.line as u32, function);
        let (settings, set_up) = (settings::get(), Stopwatch::start(settings::get()));
        let opens_device = set_up.is_running() && device::opened().is_none();
        let run = |target| {
            if opens_device {
                set_up.stop(region, Step::SetUp("set-up of the driver"));
            }
            run(Construct { target, region, stopwatch: set_up })
        };
        // The device is gone in an exit handler, for example, or after the program has reset it.
        let can_do_without = || only_releases() || !holds_data() && settings.target_offload != TargetOffload::Mandatory;
        let spare = |failure: Failure| {
            if failure.ruins_context() && can_do_without() { Reason::NoDevice.into() } else { failure }
        };
        match choose_device(number).and_then(|device| Target::enter(device).map_err(spare)).and_then(run) {
            Ok(result) => result,
            Err(failure @ Failure::Declined(_)) => {
                if motion.is_none_or(|motion| region.stats.starts_run(motion as u8)) {
                    region.decline(settings, &failure, String::new);
                }
                0
            }
            Err(failure) => region.stop(&failure.to_string()),
        }
    })
}

pub unsafe extern "C" fn register(
    image: *const u8,
    count: i64,
    symbols: *const *const c_char,
    addresses: *const usize,
) {
    // SAFETY: the caller passes its image, and this many symbols and addresses.
    unsafe {
        let variable = |index| (CStr::from_ptr(*symbols.add(index)).to_string_lossy().into(), *addresses.add(index));
        modules::note_architectures(EncodedImage::at(image));
        if count > 0 {
            modules::register(EncodedImage::at(image).bytes(), (0..count as usize).map(variable).collect());
        }
    }
}

pub unsafe extern "C" fn device(site: &Site, device: i64) -> i64 {
    // SAFETY: the caller passes its site.
    unsafe { on_device(site, device, None, || false, |_| Ok(1)) }
}

/// Defines functions that take a site, a device, the maps, and then their own parameters.
macro_rules! constructs {
    ($($name:ident($($parameter:ident: $type:ty),*) = $method:ident($($argument:expr),*), $motion:expr;)*) => {$(
        pub unsafe extern "C" fn $name(
            site: &Site,
            device: i64,
            count: i64,
            bases: *mut usize,
            pointers: *const usize,
            sizes: *const i64,
            types: *const i64,
            names: *const *const c_char,
            $($parameter: $type),*
        ) -> i64 {
            let maps = Maps { count, bases, pointers, sizes, types, names };
            // SAFETY: the caller keeps the interface's contract.
            unsafe {
                let copies_back = || (0..count as usize).any(|index| *types.add(index) & map::FROM != 0);
                let only_releases = || $motion == Some(Motion::Exit) && !copies_back();
                on_device(site, device, $motion, only_releases, |construct| construct.$method(maps, $($argument),*))
            }
        }
    )*};
}

constructs! {
    enter() = move_data(Motion::Enter), Some(Motion::Enter);
    exit() = move_data(Motion::Exit), Some(Motion::Exit);
    update() = move_data(Motion::Update), Some(Motion::Update);
    target(launch: &Launch) = run_region(launch), None;
}

pub extern "C" fn wait(ticket: Ticket) {
    let wait = || -> Result<()> { Target::enter(the_device()?)?.environment()?.transfers.wait(ticket) };
    if ticket != 0
        && let Err(failure) = undisturbed(wait)
    {
        // A forked child may have inherited a held lock.
        let issuer = device::opened().and_then(|_| lock(&ENVIRONMENT).transfers.last_issuer);
        let message = format!("a transfer has failed: {failure}");
        issuer.inspect(|region| region.stop(&message));
        caller::stop(&message);
    }
}
