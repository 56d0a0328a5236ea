//! The table that checked code calls. A region goes to the device only if all its boxes are inside the call's memory.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::AtomicU64;

use polygpu_abi::{Array, ArrayInfo, ArrayKind, EncodedImage, Estimate, HostFunction, Progression, Runtime};

use super::call::{Call, current};
use super::device::SETTINGS;
use super::{Decline, Policy};
use crate::cost::Forecast;
use crate::entry::never_again;
use crate::failure::{Failure, Result};
use crate::footprint::{self, WRITTEN};
use crate::lane::Direction;
use crate::region::Region;
use crate::session::Session;
use crate::{caller, entry};

/// Its functions may be called only inside [`call`](super::call).
pub static RUNTIME: Runtime = Runtime {
    min_work: AtomicU64::new(0),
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

struct Attempt {
    region: &'static Region,
    session: Session,
    /// Kernels write a storage where it is, so the host code cannot start over.
    is_final: bool,
    outcome: Result<()>,
}

/// The memory that an array lies in.
#[derive(Clone, Copy)]
struct Home {
    window: usize,
    is_written: bool,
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
        Ok(attempt) => Box::into_raw(Box::new(attempt)).cast(),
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
        mut encoded: EncodedImage,
        callers_arrays: *mut Array,
        estimates: *const Estimate,
    ) -> Result<Attempt> {
        let (gpu, policy) =
            (self.device.gpu.filter(|_| self.error.is_none()).ok_or(Decline::NoDevice)?, self.device.policy);
        // A region remembers its kernels on one device.
        encoded.hash ^= ptr::from_ref(gpu).addr() as u64;
        let region = Region::unlisted(encoded);
        let (image, infos) = (&region.image, &region.image.arrays);
        if policy == Policy::Never {
            return Err(Decline::Disabled.into());
        } else if image.mostly_sequential && policy == Policy::Auto {
            return Err(Decline::Sequential.into());
        } else if !caller::has_default_floating_point_mode(false) {
            return Err(Decline::FloatingPointMode.into());
        }
        // SAFETY: the caller passes one array for each of the image's, and one estimate for each kernel.
        let (mut arrays, estimates) = unsafe {
            (entry::read_arrays(callers_arrays, infos), std::slice::from_raw_parts(estimates, image.kernels.len()))
        };
        footprint::check(&arrays, infos)?;
        let homes = arrays.iter().zip(infos).map(|(array, info)| self.home(array, info)).collect::<Result<Vec<_>>>()?;
        let is_on_device = |home: &Home| self.memories[home.window].device() == Some(self.device);
        if policy == Policy::Auto && !homes.iter().flatten().any(is_on_device) {
            Forecast::favourable(&arrays, infos, estimates)?;
        }

        let mut session = Session::open(&SETTINGS, gpu, region, encoded)?;
        // If a kernel asks for the original code, what it has written must be taken back.
        let may_start_over = image.kernels.iter().any(|kernel| kernel.sets_status);
        let mut is_final = false;
        for (index, home) in homes.iter().enumerate() {
            let Some(Home { window, .. }) = *home else { continue };
            let is_written = homes.iter().flatten().any(|other| other.window == window && other.is_written);
            let address = self.memories[window].storage().and_then(|storage| storage.address());
            let address = address.filter(|_| !(is_written && may_start_over));
            if !self.bring(window, if address.is_some() { Direction::ToDevice } else { Direction::ToHost }, is_written)
            {
                return Err(Decline::DeviceError.into());
            }
            if let Some(address) = address {
                let offset = arrays[index].base.addr() - self.range(window).start;
                session.use_in_place(index, address + offset as u64);
                is_final |= is_written;
            }
        }
        // SAFETY: the arrays are checked, and inside the caller's memory.
        unsafe {
            session.copy_in(&mut arrays)?;
            entry::write_places(callers_arrays, &arrays, infos);
        }
        Ok(Attempt { region, session, is_final, outcome: Ok(()) })
    }

    /// None for an array that the device takes nothing of from the caller.
    fn home(&self, array: &Array, info: &ArrayInfo) -> Result<Option<Home>> {
        let Some(hull) = footprint::accessed_hull(array, info)?.filter(|_| info.kind == ArrayKind::Host) else {
            return Ok(None);
        };
        let is_written = !footprint::is_empty(footprint::dimensions(array, info), WRITTEN);
        let window = self.window_of(array.base.addr(), &hull);
        let window = window.filter(|&window| self.memories[window].is_writable() || !is_written);
        Ok(Some(Home { window: window.ok_or(Decline::OutsideArguments)?, is_written }))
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

/// Runs a step of a session unless an earlier one has failed.
///
/// # Safety
///
/// `session` must come from `begin` on this thread, and not have ended.
unsafe fn step(session: polygpu_abi::Session, run: impl FnOnce(&mut Session, &Region) -> Result<()>) {
    // SAFETY: the caller's promise.
    let attempt = unsafe { &mut *session.cast::<Attempt>() };
    if attempt.outcome.is_ok() {
        attempt.outcome = run(&mut attempt.session, attempt.region);
    }
}

unsafe extern "C" fn launch(session: polygpu_abi::Session, kernel: i64, blocks: *const i64, arguments: *const u64) {
    // SAFETY: the caller passes its session, three counts, and the kernel's arguments.
    unsafe { step(session, |session, _| session.launch(kernel as usize, *blocks.cast(), arguments)) }
}

unsafe extern "C" fn written(session: polygpu_abi::Session, array: i64, subscripts: *const Progression) {
    // SAFETY: the caller passes its session, and a progression for each dimension.
    unsafe {
        step(session, |session, region| {
            let rank = region.image.arrays[array as usize].rank as usize;
            session.note_written(array as usize, std::slice::from_raw_parts(subscripts, rank))
        });
    }
}

unsafe extern "C" fn leaves(session: polygpu_abi::Session, record: u64) -> i64 {
    let mut leaves = true;
    // SAFETY: the caller passes its session.
    unsafe { step(session, |session, _| session.leaves(record).map(|answer| leaves = answer)) };
    leaves.into()
}

/// Checked code calls no function through a pointer.
unsafe extern "C" fn call(session: polygpu_abi::Session, _: u64, _: i64, _: i64, _: HostFunction, _: *mut c_void) {
    // SAFETY: the caller passes its session.
    unsafe { abandon(session) }
}

unsafe extern "C" fn abandon(session: polygpu_abi::Session) {
    // SAFETY: the caller passes its session.
    unsafe { step(session, |_, _| Err(Decline::Assumption.into())) }
}

unsafe extern "C" fn end(session: polygpu_abi::Session) -> i64 {
    // SAFETY: the table's contract, and the caller gives up its session, which `begin` boxed.
    let (call, attempt) = unsafe { (current(), Box::from_raw(session.cast::<Attempt>())) };
    let Attempt { mut session, mut is_final, outcome, .. } = *attempt;
    let outcome = outcome.and_then(|()| session.wait_for_kernels()).and_then(|()| {
        is_final = true;
        // SAFETY: the written boxes are inside writable memory of the caller's.
        unsafe { session.deliver() }
    });
    call.activity.launches += session.kernels().map(|(_, counters)| counters.launches).sum::<u64>();
    for direction in [Direction::ToDevice, Direction::ToHost] {
        call.count_traffic(direction, session.traffic(direction));
    }
    match outcome {
        Ok(()) => {
            call.activity.offloaded += 1;
            return 1;
        }
        Err(failure) if is_final => call.fail(failure.into()),
        Err(failure) => call.fall_back(failure),
    }
    0
}
