//! The routines of [`polygpu_abi::openmp::WRAPPED_ROUTINES`], as the OpenMP specification describes them.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{ptr, slice};

use polygpu_abi::openmp::HOST_DEVICE;

use super::table::{Lifetime, Mapping};
use super::transfers::Batch;
use super::{LIBGOMP_NO_DEVICE, Target, no_such_device, the_device};
use crate::caller::{self, undisturbed};
use crate::failure::{Failure, INVALID_VALUE, Reason, Result};
use crate::lane::Direction;
use crate::settings;

/// Those of `omp_target_alloc` on the device that have not been freed.
static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

pub fn holds_allocations() -> bool {
    ALLOCATIONS.load(Ordering::Relaxed) > 0
}

/// Runs a routine. A failure of the device, as opposed to a refusal of the arguments, stops the program.
fn routine<T>(name: &str, refused: T, run: impl FnOnce() -> Result<T>) -> T {
    undisturbed(|| match run() {
        Ok(result) => result,
        Err(Failure::Declined(_)) => refused,
        Err(failure) => caller::stop(&format!("in `{name}`: {failure}")),
    })
}

/// `None` for the host. In a dry run the host computes, so it has all memory.
fn place(number: c_int) -> Result<Option<Target>> {
    match (the_device(), i64::from(number)) {
        (Err(failure @ Failure::Unfit(_)), _) => Err(failure),
        (Ok(device), 0 | LIBGOMP_NO_DEVICE) if !device.dry => Target::enter(device).map(Some),
        (_, HOST_DEVICE | 0) | (Ok(_), 1) => Ok(None),
        (_, number) => Err(no_such_device(number)),
    }
}

/// For the routines that a program tidies up with. A device that is gone, as in an exit handler, holds nothing.
fn place_unless_gone(number: c_int) -> Result<Option<Target>> {
    place(number).map_err(|failure| if failure.ruins_context() { Reason::NoDevice.into() } else { failure })
}

pub extern "C" fn get_num_devices() -> c_int {
    routine("omp_get_num_devices", 0, || the_device().map(|_| 1))
}

pub extern "C" fn get_initial_device() -> c_int {
    get_num_devices()
}

pub extern "C" fn get_device_num() -> c_int {
    get_initial_device()
}

pub extern "C" fn target_alloc(bytes: usize, device: c_int) -> *mut c_void {
    routine("omp_target_alloc", ptr::null_mut(), || {
        Ok(match &place(device)? {
            _ if bytes == 0 => ptr::null_mut(),
            Some(Target { device, .. }) => match device.pool.take(&device.driver, bytes) {
                Err(failure) if failure.reason() == Reason::OutOfMemory => ptr::null_mut(),
                buffer => buffer.inspect(|_| _ = ALLOCATIONS.fetch_add(1, Ordering::Relaxed))?.address as *mut c_void,
            },
            // SAFETY: it has no preconditions.
            None => unsafe { libc::malloc(bytes) },
        })
    })
}

pub unsafe extern "C" fn target_free(pointer: *mut c_void, device: c_int) {
    // SAFETY: the caller passes null, or what `omp_target_alloc` gave for this device.
    routine("omp_target_free", (), || unsafe {
        let Some(target) = place_unless_gone(device)? else {
            libc::free(pointer);
            return Ok(());
        };
        target.environment()?.transfers.run(target.device, Batch::default())?;
        target.device.driver.mem_free(pointer as u64)?;
        ALLOCATIONS.fetch_sub((!pointer.is_null()).into(), Ordering::Relaxed);
        Ok(())
    })
}

pub extern "C" fn get_mapped_ptr(pointer: *const c_void, device: c_int) -> *const c_void {
    routine("omp_get_mapped_ptr", ptr::null(), || {
        let Some(target) = place_unless_gone(device)? else { return Ok(pointer) };
        let address =
            target.environment()?.table.containing(pointer.addr()).map(|found| found.translate(pointer.addr()));
        Ok(address.unwrap_or(0) as *const c_void)
    })
}

pub extern "C" fn target_is_present(pointer: *const c_void, device: c_int) -> c_int {
    (!get_mapped_ptr(pointer, device).is_null()).into()
}

pub extern "C" fn target_is_accessible(_: *const c_void, _: usize, device: c_int) -> c_int {
    routine("omp_target_is_accessible", 0, || Ok(place(device)?.is_none().into()))
}

pub extern "C" fn target_associate_ptr(
    host: *const c_void,
    address: *const c_void,
    bytes: usize,
    offset: usize,
    device: c_int,
) -> c_int {
    routine("omp_target_associate_ptr", libc::EINVAL, || {
        let (Some(target), Some(end)) = (place(device)?, host.addr().checked_add(bytes)) else {
            return Ok(libc::EINVAL);
        };
        let (range, address) = (host.addr()..end, address.addr().wrapping_add(offset) as u64);
        let table = &mut target.environment()?.table;
        if let Some(other) = table.overlapping(&range).next() {
            return Ok(if other.host == range && other.device == address { 0 } else { libc::EINVAL });
        }
        if host.is_null() || bytes == 0 {
            return Ok(libc::EINVAL);
        }
        table.insert(Mapping::new("memory of omp_target_associate_ptr".into(), range, address, Lifetime::Associated));
        Ok(0)
    })
}

pub extern "C" fn target_disassociate_ptr(host: *const c_void, device: c_int) -> c_int {
    routine("omp_target_disassociate_ptr", libc::EINVAL, || {
        let Some(target) = place_unless_gone(device)? else { return Ok(libc::EINVAL) };
        let table = &mut target.environment()?.table;
        let is_associated = table.containing(host.addr()).is_some_and(|found| found.lifetime == Lifetime::Associated);
        Ok(if is_associated && table.remove(host.addr()).is_some() { 0 } else { libc::EINVAL })
    })
}

/// Copies `bytes` for each pair of a destination and a source.
///
/// # Safety
///
/// Those that are on the host must be valid.
unsafe fn copy_runs(runs: Vec<[usize; 2]>, bytes: usize, [to_device, from_device]: [c_int; 2]) -> Result<c_int> {
    let (mut batch, runs) = (Batch::default(), runs.into_iter().filter(|_| bytes > 0));
    // SAFETY: the caller's promise.
    unsafe {
        let target = match (place(to_device)?, place(from_device)?) {
            (None, None) => {
                runs.for_each(|[to, from]| ptr::copy(from as *const u8, to as *mut u8, bytes));
                return Ok(0);
            }
            (Some(target), None) => {
                runs.for_each(|[to, from]| batch.copy(Direction::ToDevice, from..from + bytes, to as u64));
                target
            }
            (None, Some(target)) => {
                runs.for_each(|[to, from]| batch.copy(Direction::ToHost, to..to + bytes, from as u64));
                target
            }
            // The one that was entered last must be left first.
            (Some(_), Some(target)) => {
                target.environment()?.transfers.run(target.device, batch)?;
                return or_refusal(target.device.on_lane(settings::get(), |lane| {
                    runs.into_iter().try_for_each(|[to, from]| lane.copy_within_device(to as u64, from as u64, bytes))
                }));
            }
        };
        let transfers = &mut target.environment()?.transfers;
        // The failure of an earlier construct's copy is no refusal of this one.
        transfers.wait(transfers.ticket())?;
        let outcome = or_refusal(transfers.run(target.device, batch))?;
        // Should one copy be refused, none of the others may still be in flight.
        transfers.wait(transfers.ticket()).map(|()| outcome)
    }
}

/// What a routine gives for copies, whose addresses the driver may have refused.
fn or_refusal(outcome: Result<()>) -> Result<c_int> {
    match outcome {
        Err(Failure::Driver { code: INVALID_VALUE, .. }) => Ok(libc::EINVAL),
        outcome => outcome.map(|()| 0),
    }
}

pub unsafe extern "C" fn target_memcpy(
    to: *mut c_void,
    from: *const c_void,
    bytes: usize,
    to_offset: usize,
    from_offset: usize,
    to_device: c_int,
    from_device: c_int,
) -> c_int {
    if bytes > 0 && (to.is_null() || from.is_null()) {
        return libc::EINVAL;
    }
    let run = [to.addr().wrapping_add(to_offset), from.addr().wrapping_add(from_offset)];
    // SAFETY: the caller passes valid memory.
    routine("omp_target_memcpy", libc::EINVAL, || unsafe { copy_runs(vec![run], bytes, [to_device, from_device]) })
}

pub unsafe extern "C" fn target_memcpy_rect(
    to: *mut c_void,
    from: *const c_void,
    element_bytes: usize,
    rank: c_int,
    volume: *const usize,
    to_offsets: *const usize,
    from_offsets: *const usize,
    to_extents: *const usize,
    from_extents: *const usize,
    to_device: c_int,
    from_device: c_int,
) -> c_int {
    match (to.is_null(), from.is_null()) {
        // This asks for the most dimensions.
        (true, true) => return c_int::MAX,
        (false, false) if rank > 0 => {}
        _ => return libc::EINVAL,
    }
    // SAFETY: the caller passes this many of each.
    let list = |start| unsafe { slice::from_raw_parts(start, rank as usize) };
    let (volume, offsets, extents) =
        (list(volume), [to_offsets, from_offsets].map(list), [to_extents, from_extents].map(list));
    // The index of each row's first element, on both sides.
    let mut rows = vec![[0; 2]];
    for (dimension, &count) in volume.iter().enumerate() {
        if (0..2).any(|side| offsets[side][dimension].saturating_add(count) > extents[side][dimension]) {
            return libc::EINVAL;
        }
        let steps = if dimension + 1 == volume.len() { 1 } else { count };
        let inner = |row: [usize; 2], step| {
            [0, 1].map(|side| row[side] * extents[side][dimension] + offsets[side][dimension] + step)
        };
        rows = rows.into_iter().flat_map(|row| (0..steps).map(move |step| inner(row, step))).collect();
    }
    let runs = rows.iter().map(|row| [to.addr() + row[0] * element_bytes, from.addr() + row[1] * element_bytes]);
    let bytes = volume[volume.len() - 1] * element_bytes;
    // SAFETY: the caller passes valid memory.
    routine("omp_target_memcpy_rect", libc::EINVAL, || unsafe {
        copy_runs(runs.collect(), bytes, [to_device, from_device])
    })
}
