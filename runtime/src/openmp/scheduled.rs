//! Runs a target region as the polyhedral scheduler compiled it, on arrays that are on the device already.
//!
//! Its host code is that of an automatic region, with another table. Where it would pass its image back, it passes a
//! [`Call`].

use std::ptr;
use std::sync::atomic::AtomicU64;

use polygpu_abi::openmp::ScheduledCode;
use polygpu_abi::{Array, ArrayInfo, EncodedImage, Estimate, Progression, Runtime};

use crate::attempt::{Attempt, abandon, call, launch, leaves, never_again, read_arrays, write_places};
use crate::block::Strip;
use crate::device::{self, Device};
use crate::failure::{Failure, Reason, Result};
use crate::lane::{Direction, Lane};
use crate::region::Region;
use crate::session::Session;
use crate::{footprint, settings};

struct Call<'a> {
    device: &'static Device,
    /// The number of the device's plan, and its image.
    plan: usize,
    encoded: EncodedImage<'a>,
    /// `None` unless the checks have passed and the session has ended.
    outcome: Result<Option<Session>>,
}

static RESIDENT: Runtime = Runtime {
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
    &RESIDENT
}

/// Gives the finished session, or `None` if a check has failed and nothing has changed. Needs a current context.
///
/// # Safety
///
/// The code, the image and the arguments must belong together.
pub unsafe fn run(
    device: &'static Device,
    code: ScheduledCode,
    image: *const u8,
    arguments: &[u64],
) -> Result<Option<Session>> {
    // SAFETY: the caller's promise.
    unsafe {
        let Some((plan, encoded)) = EncodedImage::at(image).plan_for(device.gpu()) else { return Ok(None) };
        let mut call = Call { device, plan, encoded, outcome: Ok(None) };
        code(&RESIDENT, (&raw mut call).cast(), ptr::null_mut(), arguments.as_ptr());
        call.outcome
    }
}

unsafe extern "C" fn choose_plan(call: *mut *const u8) -> i64 {
    // SAFETY: the code passes the address of what `run` gave it.
    unsafe { (*call.read().cast::<Call>()).plan as i64 }
}

extern "C" fn decline(_: *const u8, _: i64) {}

unsafe extern "C" fn try_read(to: *mut u8, from: *const u8, bytes: i64) -> i64 {
    let (address, bytes) = (from.addr(), bytes as usize);
    let is_there = |device: &&Device| !device.dry && device.driver.is_allocated(address..address.saturating_add(bytes));
    // SAFETY: the caller passes room for the bytes, and the lane is waited for.
    let read = |lane: &mut Lane| unsafe { lane.copy(Direction::ToHost, Strip::single(to, address as u64, bytes)) };
    device::opened().filter(is_there).is_some_and(|device| device.on_lane(settings::get(), read).is_ok()).into()
}

unsafe extern "C" fn begin(call: *const u8, callers_arrays: *mut Array, _: *const Estimate) -> polygpu_abi::Session {
    // SAFETY: the code passes on what `run` gave it.
    let Call { device, encoded, outcome, .. } = unsafe { &mut *call.cast::<Call>().cast_mut() };
    let region = Region::unlisted(*encoded);
    let open = || {
        // SAFETY: the caller passes the arrays that go with its image.
        let mut arrays = unsafe { read_arrays(callers_arrays, &region.image.arrays) };
        footprint::check(&arrays, &region.image.arrays)?;
        arrays.iter().zip(&region.image.arrays).try_for_each(|(array, info)| check_allocated(device, array, info))?;
        let mut session = Session::open(settings::get(), device, region, *encoded)?;
        session.leave_in_place(&mut arrays)?;
        // SAFETY: as above.
        unsafe { write_places(callers_arrays, &arrays, &region.image.arrays) };
        Ok(session)
    };
    let refuse = |failure: Failure| {
        // The region's own kernel needs neither these checks nor the memory of expanded arrays.
        *outcome = if failure.is_our_fault() { Err(failure) } else { Ok(None) };
        ptr::null_mut()
    };
    open().map_or_else(refuse, |session| Attempt::begin(session, call.cast::<Call>().cast_mut()))
}

/// Kernels may load any element of an array's box, also one that the source reads only under a condition.
fn check_allocated(device: &Device, array: &Array, info: &ArrayInfo) -> Result<()> {
    let Some(hull) = footprint::accessed_hull(array, info)? else { return Ok(()) };
    if device.driver.is_allocated(hull) { Ok(()) } else { Err(Reason::Unreadable.into()) }
}

/// The arrays stay where they are.
extern "C" fn written(_: polygpu_abi::Session, _: i64, _: *const Progression) {}

unsafe extern "C" fn end(session: polygpu_abi::Session) -> i64 {
    // SAFETY: the caller gives up the session that `begin` gave it, and `run` still has the call.
    unsafe {
        let Attempt { mut session, outcome, own: call } = Attempt::<*mut Call>::end(session);
        (*call).outcome = outcome.and_then(|()| session.finish_in_place()).map(|()| Some(session));
    }
    1
}
