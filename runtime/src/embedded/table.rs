//! The table that checked code calls. A region goes to the device only if all its boxes are inside the call's memory.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::AtomicU64;

use polygpu_abi::{Array, EncodedImage, Estimate, HostFunction, Runtime};

use super::call::{Call, current};
use super::device::SETTINGS;
use super::placement::Undo;
use super::storage::Backup;
use super::{Decline, Policy};
use crate::attempt::{Attempt, abandon, launch, leaves, never_again, read_arrays, write_places, written};
use crate::cost::Forecast;
use crate::failure::{Failure, Result};
use crate::lane::Direction;
use crate::session::{Search, Session};
use crate::windows::Windows;
use crate::{caller, footprint};

/// Its functions may be called only inside [`call`](super::call).
pub static RUNTIME: Runtime = Runtime {
    min_work: AtomicU64::new(0),
    // The windows start as wide as the caller's memory allows, so a miss is for the host code to report.
    again: never_again,
    decline,
    try_read,
    begin,
    launch,
    written,
    leaves,
    call,
    abandon,
    end,
    choose_plan,
    shared,
};

extern "C" fn shared() -> *const Runtime {
    &RUNTIME
}

unsafe extern "C" fn decline(_: *const u8, reason: i64) {
    let is_outside = reason == polygpu_abi::Decline::Unreadable as i64;
    // SAFETY: the table's contract.
    unsafe { current() }.fall_back(if is_outside { Decline::OutsideArguments } else { Decline::Assumption }.into());
}

/// The code is compiled for the one device.
extern "C" fn choose_plan(_: *mut *const u8) -> i64 {
    0
}

unsafe extern "C" fn try_read(to: *mut u8, from: *const u8, bytes: i64) -> i64 {
    // SAFETY: the table's contract, and the caller passes room for the bytes.
    let (call, to) = unsafe { (current(), std::slice::from_raw_parts_mut(to, bytes as usize)) };
    let Some(window) = call.window_of(from.addr(), &(from.addr()..from.addr().saturating_add(to.len()))) else {
        return 0;
    };
    match call.memories[window].storage() {
        // SAFETY: the bytes are inside a slice of the caller's.
        None => unsafe { ptr::copy_nonoverlapping(from, to.as_mut_ptr(), to.len()) },
        Some(storage) => {
            if let Err(error) = storage.read(from.addr() - call.range(window).start, to) {
                call.fail(error);
            }
        }
    }
    call.error.is_none().into()
}

unsafe extern "C" fn begin(image: *const u8, arrays: *mut Array, estimates: *const Estimate) -> polygpu_abi::Session {
    // SAFETY: the table's contract, and the caller passes its image with the arrays and estimates that go with it.
    let attempt = unsafe { current().begin(EncodedImage::at(image), arrays, estimates) };
    match attempt {
        Ok((session, undo)) => Attempt::begin(session, undo),
        Err(failure) => {
            // SAFETY: the table's contract.
            unsafe { current() }.fall_back(failure);
            ptr::null_mut()
        }
    }
}

impl Call<'_> {
    /// # Safety
    ///
    /// The pointers must be as [`Runtime::begin`] requires.
    unsafe fn begin(
        &mut self,
        encoded: EncodedImage,
        callers_arrays: *mut Array,
        estimates: *const Estimate,
    ) -> Result<(Session, Undo)> {
        let (gpu, policy) =
            (self.device.gpu.filter(|_| self.error.is_none()).ok_or(Decline::NoDevice)?, self.device.policy);
        // SAFETY: the attempt ends within the call, which borrows the regions.
        let region = unsafe { self.regions.find(encoded) };
        let (image, infos) = (&region.image, &region.image.arrays);
        if policy == Policy::Never {
            return Err(Decline::Disabled.into());
        } else if image.mostly_sequential && policy == Policy::Auto {
            return Err(Decline::Sequential.into());
        } else if !caller::has_default_floating_point_mode(false) {
            return Err(Decline::FloatingPointMode.into());
        }
        // SAFETY: the caller passes one array for each of the image's, and one estimate for each kernel.
        let (mut arrays, estimates) =
            unsafe { (read_arrays(callers_arrays, infos), std::slice::from_raw_parts(estimates, image.kernels.len())) };
        let mut windows = Windows::new(&arrays, infos, estimates, &region.last_windows);
        if let Some(windows) = &mut windows {
            windows.fix(|array, info, dimension| self.room(array, info, dimension));
            arrays = windows.needed();
        }
        footprint::check(&arrays, infos)?;
        let homes = arrays.iter().zip(infos).map(|(array, info)| self.home(array, info)).collect::<Result<Vec<_>>>()?;
        let weighs_costs = policy == Policy::Auto && !homes.iter().flatten().any(|&home| self.is_on_device(home));
        let forecast = weighs_costs.then(|| Forecast::favourable(&arrays, infos, estimates)).transpose()?;

        let mut session = Session::open(&SETTINGS, gpu, region, encoded)?;
        session.search_for(windows.map(|windows| Search::new(windows, estimates, forecast.as_ref())));
        let may_start_over = image.kernels.iter().any(|kernel| kernel.sets_status);
        let undo = self.lend_storages(&mut session, &arrays, &homes, may_start_over)?;
        // SAFETY: the arrays are checked, and inside the caller's memory.
        unsafe {
            session.copy_in(&mut arrays)?;
            write_places(callers_arrays, &arrays, infos);
        }
        Ok((session, undo))
    }

    /// Prepares for the host code to run, unless that would hide a fault.
    fn fall_back(&mut self, failure: Failure) {
        self.activity.declined += 1;
        self.activity.last_decline = Some(failure.reason());
        if failure.reason() == Decline::DeviceError {
            self.fail(failure.into());
        }
    }
}

/// Checked code calls no function through a pointer.
unsafe extern "C" fn call(session: polygpu_abi::Session, _: u64, _: i64, _: i64, _: HostFunction, _: *mut c_void) {
    // SAFETY: the caller passes its session.
    unsafe { abandon(session) }
}

unsafe extern "C" fn end(session: polygpu_abi::Session) -> i64 {
    // SAFETY: the table's contract, and the caller gives up the session that `begin` gave it.
    let (call, Attempt { mut session, outcome, own: undo }) = unsafe { (current(), Attempt::<Undo>::end(session)) };
    let mut is_final = undo.is_partial;
    let outcome = outcome.and_then(|()| session.wait_for_kernels()).and_then(|()| {
        is_final = true;
        // SAFETY: the written boxes are inside writable memory of the caller's.
        unsafe { session.deliver() }
    });
    call.activity.launches += session.kernels().map(|(_, counters)| counters.launches).sum::<u64>();
    for direction in [Direction::ToDevice, Direction::ToHost] {
        call.count_traffic(direction, session.traffic(direction));
    }
    // This waits for whatever is still queued.
    drop(session);
    match outcome {
        Ok(()) => {
            call.activity.offloaded += 1;
            return 1;
        }
        Err(failure) if is_final => call.fail(failure.into()),
        Err(failure) => {
            call.fall_back(failure);
            if let Err(failure) = undo.backups.iter().try_for_each(Backup::restore) {
                call.fail(failure.into());
            }
        }
    }
    0
}
