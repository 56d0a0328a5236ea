//! The functions of [`polygpu_abi::openmp::C_INTERFACE`]. Their callers keep the contract written there.

use std::ffi::{CStr, c_char};

use polygpu_abi::EncodedImage;
use polygpu_abi::openmp::{Launch, Site};

use super::construct::{Construct, Motion};
use super::item::Maps;
use super::transfers::Ticket;
use super::{Target, choose_device, modules, the_device};
use crate::caller::{self, undisturbed};
use crate::failure::{Failure, Result};
use crate::observe::{Step, Stopwatch};
use crate::region::Region;
use crate::settings;

/// Runs a construct on the device, or counts it and gives 0 if the host has to.
///
/// # Safety
///
/// `site` must be valid.
unsafe fn on_device(
    site: &Site,
    number: i64,
    motion: Option<Motion>,
    run: impl FnOnce(Construct) -> Result<i64>,
) -> i64 {
    undisturbed(|| {
        // SAFETY: the caller's promise.
        let [file, function] = [site.file, site.function].map(|text| unsafe { CStr::from_ptr(text) });
        let region = Region::of_construct(file, site.line as u32, function);
        let (settings, set_up) = (settings::get(), Stopwatch::start(settings::get()));
        let opens_device = set_up.is_running() && crate::device::opened().is_none();
        let run = |target| {
            if opens_device {
                set_up.stop(region, Step::SetUp("set-up of the driver"));
            }
            run(Construct { target, region, stopwatch: set_up })
        };
        match choose_device(number).and_then(Target::enter).and_then(run) {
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
    unsafe { on_device(site, device, None, |_| Ok(1)) }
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
            unsafe { on_device(site, device, $motion, |construct| construct.$method(maps, $($argument),*)) }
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
    let wait = || -> Result<()> {
        let target = Target::enter(the_device()?)?;
        let transfers = &mut target.environment()?.transfers;
        transfers.wait(ticket).inspect_err(|failure| {
            transfers.last_issuer.inspect(|region| region.stop(&format!("a transfer has failed: {failure}")));
        })
    };
    if ticket != 0
        && let Err(failure) = undisturbed(wait)
    {
        caller::stop(&format!("cannot wait for a transfer: {failure}"));
    }
}
