//! Copies between host and device that touch exactly the host bytes that they are given.

use std::ops::Range;
use std::ptr;

use crate::block::{Axis, Block, Strip};
use crate::failure::{Reason, Result};
use crate::lane::{Direction, Lane, STAGING_BYTES};
use crate::rows::Rows;
use crate::{crew, probe};

/// A call of the driver takes about as long as this many bytes do.
const CALL_BYTES: usize = 64 << 10;
/// Narrower rows are gathered and scattered by us, not by the driver.
const WIDE_ROW_BYTES: usize = 512;
/// A narrow row of a two-dimensional copy is assumed to take as long as this many more bytes.
const NARROW_ROW_COST_BYTES: usize = 64;

/// What to do about pages of a live-in box that cannot be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unreadable {
    Impossible,
    Skip,
    Decline,
}

/// # Safety
///
/// With [`Unreadable::Impossible`], the block must be readable.
pub unsafe fn upload(lane: &mut Lane, block: &Block, unreadable: Unreadable) -> Result<()> {
    if unreadable == Unreadable::Impossible || probe::is_readable(&block.footprint().ok_or(Reason::AddressRange)?) {
        // SAFETY: it is promised or probed to be readable.
        return block.strips().try_for_each(|strip| unsafe { copy_strip(lane, Direction::ToDevice, strip) });
    }
    if unreadable == Unreadable::Decline {
        return Err(Reason::Unreadable.into());
    }
    // SAFETY: each half is probed.
    block.halves(probe::page_bytes()).iter().flatten().try_for_each(|half| unsafe { upload(lane, half, unreadable) })
}

/// The same for a block of scattered rows, which are gathered in the staging buffer. Null rows are left out.
///
/// # Safety
///
/// As for [`upload`].
pub unsafe fn upload_rows(lane: &mut Lane, block: &Block, rows: &Rows, unreadable: Unreadable) -> Result<()> {
    let (mut pages, mut is_complete) = (probe::Pages::default(), true);
    for window in windows(std::slice::from_ref(block), STAGING_BYTES) {
        let staged = &mut lane.staging()[..(window.end - window.start) as usize];
        block.visit_runs(&window, &mut |own, offset, bytes| {
            let (start, mut left) = (rows.locate(own).addr(), rows.accessed_part(own, bytes));
            while !left.is_empty() {
                let part = if unreadable == Unreadable::Impossible {
                    left.clone()
                } else {
                    pages.readable_prefix(left.clone())
                };
                let to = &mut staged[offset + (part.start - start)..][..part.len()];
                if !part.is_empty() {
                    // SAFETY: it is promised or probed to be readable.
                    unsafe { copy_run(ptr::with_exposed_provenance(part.start), to.as_mut_ptr(), to.len()) };
                }
                is_complete &= part == left;
                left.start = (part.end + 1).next_multiple_of(probe::page_bytes());
            }
        });
        if !is_complete && unreadable == Unreadable::Decline {
            return Err(Reason::Unreadable.into());
        }
        let strip = Strip::single(staged.as_mut_ptr(), window.start, staged.len());
        // SAFETY: the host's bytes are the lane's own.
        unsafe { lane.copy(Direction::ToDevice, strip) }?;
        lane.wait()?;
    }
    Ok(())
}

/// The host's address for one in a block.
fn locate(rows: Option<&Rows>, address: *mut u8) -> *mut u8 {
    rows.map_or(address, |rows| rows.locate(address))
}

/// Copies back blocks of one array, each by itself or all out of their hull, whichever is cheaper.
///
/// # Safety
///
/// The blocks must be writable until the lane has been waited for.
pub unsafe fn download(lane: &mut Lane, blocks: &[Block], rows: Option<&Rows>) -> Result<()> {
    let separate_cost = |block: &Block| {
        let row_cost = block.run + if block.run < WIDE_ROW_BYTES { NARROW_ROW_COST_BYTES } else { 0 };
        (block.strips().len() * CALL_BYTES + block.rows() * row_cost) as u64
    };
    let windows = windows(blocks, STAGING_BYTES);
    let hull_cost: u64 = windows.iter().map(|window| window.end - window.start + CALL_BYTES as u64).sum();
    if rows.is_none() && blocks.iter().map(separate_cost).sum::<u64>() <= hull_cost {
        let mut strips = blocks.iter().flat_map(Block::strips);
        // SAFETY: the caller's promise.
        return strips.try_for_each(|strip| unsafe { copy_strip(lane, Direction::ToHost, strip) });
    }
    // SAFETY: the caller's promise.
    unsafe { download_staged(lane, blocks, rows) }
}

/// Copies them back out of their hull. The driver touches only the staging buffer.
///
/// # Safety
///
/// The blocks must be writable.
pub unsafe fn download_staged(lane: &mut Lane, blocks: &[Block], rows: Option<&Rows>) -> Result<()> {
    for window in windows(blocks, STAGING_BYTES) {
        lane.fetch(0, window.start, (window.end - window.start) as usize)?;
        let Some(staged) = arrived(lane)? else { continue };
        // SAFETY: the caller's promise.
        let mut store =
            |host, offset, bytes| unsafe { copy_run(staged[offset..][..bytes].as_ptr(), locate(rows, host), bytes) };
        blocks.iter().for_each(|block| block.visit_runs(&window, &mut store));
    }
    Ok(())
}

/// Copies back the flagged elements of a block. `mask` is the device address of its first element's flag.
///
/// # Safety
///
/// The flagged elements must be writable.
pub unsafe fn download_flagged(
    lane: &mut Lane,
    block: &Block,
    rows: Option<&Rows>,
    mask: u64,
    unit: usize,
) -> Result<()> {
    const HALF: usize = STAGING_BYTES / 2;
    for window in windows(std::slice::from_ref(block), HALF) {
        let bytes = (window.end - window.start) as usize;
        lane.fetch(0, window.start, bytes)?;
        lane.fetch(HALF, mask + (window.start - block.device) / unit as u64, bytes / unit)?;
        let Some((staged, flags)) = arrived(lane)?.map(|staged| staged.split_at(HALF)) else { continue };
        block.visit_runs(&window, &mut |host, offset, bytes| {
            let (host, mut done) = (locate(rows, host), 0);
            for alike in flags[offset / unit..][..bytes / unit].chunk_by(|one, next| one == next) {
                let bytes = alike.len() * unit;
                if alike[0] != 0 {
                    // SAFETY: the caller's promise.
                    unsafe { copy_run(staged[offset + done..][..bytes].as_ptr(), host.wrapping_add(done), bytes) };
                }
                done += bytes;
            }
        });
    }
    Ok(())
}

/// Ascending device ranges of at most `bytes` that cover the hulls of the blocks.
fn windows(blocks: &[Block], bytes: usize) -> Vec<Range<u64>> {
    let mut hulls: Vec<_> = blocks.iter().map(Block::device_hull).collect();
    hulls.sort_unstable_by_key(|hull| hull.start);
    let mut windows: Vec<Range<u64>> = Vec::new();
    for mut hull in hulls {
        if let Some(last) = windows.last_mut().filter(|last| hull.start < last.start + bytes as u64) {
            last.end = hull.end.clamp(last.end, last.start + bytes as u64);
            hull.start = last.end;
        }
        windows.extend(hull.clone().step_by(bytes).map(|start| start..hull.end.min(start + bytes as u64)));
    }
    windows
}

/// Waits for copies to the staging buffer. In a dry run nothing arrives.
fn arrived(lane: &mut Lane) -> Result<Option<&[u8]>> {
    lane.wait()?;
    Ok((!lane.device.dry).then_some(lane.staging()))
}

/// # Safety
///
/// The strip's host rows must be valid for the copy until the lane has been waited for.
pub unsafe fn copy_strip(lane: &mut Lane, direction: Direction, strip: Strip) -> Result<()> {
    let Strip { run, rows, .. } = strip;
    let max_pitch = lane.device.max_pitch;
    let suits_driver = run >= WIDE_ROW_BYTES && (run as isize..=max_pitch as isize).contains(&rows.stride);
    // SAFETY: the caller's promise covers each part.
    unsafe {
        if run * rows.count >= crew::LEAST_BYTES && rows.pitch <= max_pitch {
            crew::copy(lane, direction, strip)
        } else if rows.count == 1 || rows.pitch > max_pitch || (run >= CALL_BYTES && !suits_driver) {
            (0..rows.count).try_for_each(|row| lane.copy(direction, strip.part(row, 1)))
        } else if suits_driver {
            lane.copy(direction, strip)
        } else {
            let batch = STAGING_BYTES / run;
            (0..rows.count).step_by(batch).try_for_each(|first| copy_staged(lane, direction, strip.part(first, batch)))
        }
    }
}

/// # Safety
///
/// The strip's host rows must be valid for the copy, and fit the staging buffer together.
pub unsafe fn copy_staged(lane: &mut Lane, direction: Direction, strip: Strip) -> Result<()> {
    let (run, staging) = (strip.run, lane.staging().as_mut_ptr());
    let packed = Strip { host: staging, rows: Axis { stride: run as isize, ..strip.rows }, ..strip };
    let rows = (0..strip.rows.count).map(|row| (strip.part(row, 1).host, packed.part(row, 1).host));
    // SAFETY: the caller's promise.
    unsafe {
        if direction == Direction::ToDevice {
            rows.clone().for_each(|(host, staged)| copy_run(host, staged, run));
        }
        lane.copy(direction, packed)?;
        lane.wait()?;
        if direction == Direction::ToHost && !lane.device.dry {
            rows.for_each(|(host, staged)| copy_run(staged, host, run));
        }
    }
    Ok(())
}

/// A `memcpy` that makes no call for a single element.
///
/// # Safety
///
/// As for [`ptr::copy_nonoverlapping`].
#[inline]
unsafe fn copy_run(from: *const u8, to: *mut u8, bytes: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        match bytes {
            4 => to.cast::<u32>().write_unaligned(from.cast::<u32>().read_unaligned()),
            8 => to.cast::<u64>().write_unaligned(from.cast::<u64>().read_unaligned()),
            _ => ptr::copy_nonoverlapping(from, to, bytes),
        }
    }
}
