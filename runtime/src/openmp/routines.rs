//! The routines of [`polygpu_abi::openmp::WRAPPED_ROUTINES`], as the OpenMP specification describes them.

use std::ffi::{c_int, c_void};
use std::{ptr, slice};

use polygpu_abi::openmp::HOST_DEVICE;

use super::table::{Lifetime, Mapping};
use super::transfers::Batch;
use super::{LIBGOMP_NO_DEVICE, Target, no_such_device, the_device};
use crate::caller::{self, undisturbed};
use crate::failure::{Failure, Result};
use crate::lane::Direction;

/// Runs a routine. A failure of the device, as opposed to a refusal of the arguments, stops the program.
fn routine<T>(name: &str, refused: T, run: impl FnOnce() -> Result<T>) -> T {
    undisturbed(|| match run() {
        Ok(result) => result,
        Err(Failure::Declined(_) | Failure::Driver { code: 1 | 2, .. }) => refused,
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
            Some(Target { device, .. }) => device.pool.take(&device.driver, bytes)?.address as *mut c_void,
            // SAFETY: it has no preconditions.
            None => unsafe { libc::malloc(bytes) },
        })
    })
}

pub unsafe extern "C" fn target_free(pointer: *mut c_void, device: c_int) {
    // SAFETY: the caller passes null, or what `omp_target_alloc` gave for this device.
    routine("omp_target_free", (), || unsafe {
        let Some(target) = place(device)? else {
            libc::free(pointer);
            return Ok(());
        };
        target.environment()?.transfers.run(target.device, Batch::default())?;
        let freed = target.device.driver.mem_free(pointer as u64);
        freed.map_err(|failure| Failure::Unfit(failure.to_string()))
    })
}

pub extern "C" fn get_mapped_ptr(pointer: *const c_void, device: c_int) -> *const c_void {
    routine("omp_get_mapped_ptr", ptr::null(), || {
        let Some(target) = place(device)? else { return Ok(pointer) };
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
        let Some(target) = place(device)? else { return Ok(libc::EINVAL) };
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
            (Some(target), Some(_)) => {
                let driver = &target.device.driver;
                target.environment()?.transfers.run(target.device, batch)?;
                for [to, from] in runs {
                    driver.memcpy_dtod(to as u64, from as u64, bytes)?;
                }
                // These copies are in the default stream, which no other waits for.
                return driver.stream_synchronize(ptr::null_mut()).map(|()| 0);
            }
        };
        let transfers = &mut target.environment()?.transfers;
        // Should one copy be refused, none of the others may still be in flight.
        transfers.run(target.device, batch).or_else(|failure| transfers.wait(transfers.ticket()).and(Err(failure)))?;
        Ok(0)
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
