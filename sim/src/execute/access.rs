//! One warp's access to memory, with all its checks.

use super::warp::{Registers, Threads};
use super::{Finding, Machine, Result, finding, traffic};
use crate::error::FaultKind;
use crate::lanes::{LaneFunction, Lanes, Mask, first_lane, lanes_of};
use crate::memory::region::Region;
use crate::memory::shadow::{Accessor, Cell, Conflict, Timeline};
use crate::memory::{self, SHARED_VARIABLE_BITS};
use crate::program::instruction::{Access, Mode, Space};
use crate::program::types::Type;

/// Up to 16 bytes for each lane, as the lower and upper eight.
#[derive(Default)]
pub struct Data(pub [Lanes; 2]);

impl Data {
    #[inline]
    pub fn read(bytes: &[u8]) -> (u64, u64) {
        fn word<const N: usize>(bytes: &[u8]) -> u64 {
            let mut word = [0; 8];
            word[..N].copy_from_slice(&bytes[..N]);
            u64::from_le_bytes(word)
        }
        match bytes.len() {
            1 => (word::<1>(bytes), 0),
            2 => (word::<2>(bytes), 0),
            4 => (word::<4>(bytes), 0),
            8 => (word::<8>(bytes), 0),
            _ => (word::<8>(bytes), word::<8>(&bytes[8..])),
        }
    }

    #[inline]
    fn set_lane(&mut self, lane: usize, bytes: &[u8]) {
        (self.0[0][lane], self.0[1][lane]) = Data::read(bytes);
    }

    #[inline]
    fn lane(&self, lane: usize) -> [u8; 16] {
        (u128::from(self.0[1][lane]) << 64 | u128::from(self.0[0][lane])).to_le_bytes()
    }

    pub fn element(&self, element: Type, index: usize) -> Lanes {
        let (position, width) = (index * usize::from(element.bits), element.width());
        self.0[position / 64].map(|word| width.extend(word >> (position % 64)))
    }

    pub fn insert(&mut self, element: Type, index: usize, values: &Lanes) {
        let (position, mask) = (index * usize::from(element.bits), element.width().mask);
        for (word, value) in self.0[position / 64].iter_mut().zip(values) {
            *word |= (value & mask) << (position % 64);
        }
    }
}

pub enum Effect<'a> {
    Read(&'a mut Data),
    /// Reads only as many bytes as each lane's count says.
    ReadPart(&'a mut Data, &'a Lanes),
    Write(&'a Data),
    Update {
        update: &'a LaneFunction,
        operands: [&'a Lanes; 2],
        old: &'a mut Lanes,
        changed: &'a mut bool,
    },
    /// Claims the destination of an asynchronous copy.
    Reserve,
}

impl Effect<'_> {
    fn is_read(&self) -> bool {
        matches!(self, Effect::Read(_) | Effect::ReadPart(..))
    }
}

/// The generic addresses of an access.
pub fn addresses_of(access: &Access, registers: &Registers) -> Lanes {
    let (offset, window) = (access.address.offset as u64, memory::window_of(access.space));
    let kept = if access.address.narrow { u32::MAX.into() } else { u64::MAX };
    registers.get(access.address.base).map(|base| (base.wrapping_add(offset) & kept).wrapping_add(window))
}

/// The part of an access that falls into one window.
struct Request<'a> {
    addresses: &'a Lanes,
    /// What was added to make the addresses generic.
    window: u64,
    lanes: Mask,
    size: usize,
    mode: Mode,
    space: Space,
    verb: &'static str,
}

impl Request<'_> {
    #[cold]
    fn fault(&self, kind: FaultKind, lane: usize, place: &str, reason: &str) -> Box<Finding> {
        let space = match self.space {
            Space::Shared => "shared",
            Space::Local | Space::CallParameter => "local",
            Space::Parameter => "parameter",
            Space::Constant => "constant",
            Space::Global | Space::Generic => "global",
        };
        finding(kind, lane, format!("{space} {} of {} bytes at {place}{reason}", self.verb, self.size))
    }

    #[cold]
    fn plain_fault(&self, kind: FaultKind, lane: usize, reason: &str) -> Box<Finding> {
        self.fault(kind, lane, &format!("{:#x}", self.addresses[lane].wrapping_sub(self.window)), reason)
    }
}

impl Machine<'_> {
    /// Returns the lanes that reached memory which other threads can see.
    pub(super) fn access(
        &mut self,
        threads: &mut Threads,
        access: &Access,
        addresses: &Lanes,
        mask: Mask,
        effect: &mut Effect,
    ) -> Result<Mask> {
        let verb = match effect {
            Effect::Read(_) | Effect::ReadPart(..) => "load",
            Effect::Write(_) | Effect::Reserve => "store",
            Effect::Update { .. } => "atomic",
        };
        let (mut lanes, mut global, mut shared) = (mask, 0, 0);
        while lanes != 0 {
            let lane = first_lane(lanes);
            let reached = memory::space_of(addresses[lane]);
            let space = if access.space == Space::Generic { reached } else { access.space };
            let window = memory::window_of(space);
            let request = Request { addresses, window, lanes, size: access.bytes(), mode: access.mode, space, verb };
            if memory::window_of(reached) != window {
                return Err(request.plain_fault(FaultKind::OutOfBounds, lane, ", which is not in that state space"));
            }
            let (region, timeline) = match space {
                Space::Local | Space::CallParameter | Space::Parameter => {
                    lanes &= !self.private_access(threads, &request, effect)?;
                    continue;
                }
                Space::Shared => {
                    let variable = (addresses[lane] - window) >> SHARED_VARIABLE_BITS;
                    (self.shared.get_mut(variable as usize), self.timeline.within_block())
                }
                _ => (self.global.region(addresses[lane]), self.timeline),
            };
            let Some(region) = region else {
                return Err(request.plain_fault(FaultKind::OutOfBounds, lane, ", which is in no allocation"));
            };
            if if region.read_only { !effect.is_read() } else { space == Space::Constant } {
                let reason = if region.read_only { ", which is constant" } else { ", which is not constant" };
                return Err(request.fault(FaultKind::OutOfBounds, lane, &region.describe(addresses[lane]), reason));
            }
            let done = region_access(region, timeline, threads, &request, effect)?;
            lanes &= !done;
            if space == Space::Shared {
                shared |= done;
            } else if !region.read_only {
                global |= done;
            }
        }
        if global != 0 {
            threads.touched_global |= global;
            let counters = &mut self.counters;
            let total =
                if effect.is_read() { &mut counters.global_load_bytes } else { &mut counters.global_store_bytes };
            *total += traffic::sector_bytes(addresses, global);
        }
        // An asynchronous copy is counted when it lands.
        if shared != 0 && !matches!(effect, Effect::Reserve) {
            self.counters.shared_bank_conflicts += traffic::bank_conflicts(addresses, shared, access.bytes());
        }
        Ok(global | shared)
    }

    /// Serves the lanes that address local memory, or those that address the kernel's parameters.
    fn private_access(&self, threads: &mut Threads, request: &Request, effect: &mut Effect) -> Result<Mask> {
        let mut done = 0;
        for lane in lanes_of(request.lanes) {
            let address = request.addresses[lane];
            if memory::window_of(memory::space_of(address)) != request.window {
                continue;
            }
            done |= 1 << lane;
            let start = (address - request.window) as usize;
            let (range, stack) = (start..start + request.size, &mut threads.stacks[lane]);
            let contents = if request.space == Space::Parameter { self.parameters } else { &stack.bytes };
            let Some(bytes) = contents.get(range.clone()) else {
                let reason = format!(", beyond the {} bytes in use", contents.len());
                return Err(request.plain_fault(FaultKind::OutOfBounds, lane, &reason));
            };
            if start & (request.size - 1) != 0 {
                return Err(request.plain_fault(FaultKind::Misaligned, lane, ""));
            }
            match effect {
                Effect::Read(_)
                    if request.space == Space::Local && stack.initialised[range.clone()].contains(&false) =>
                {
                    return Err(request.plain_fault(FaultKind::UninitialisedRead, lane, ""));
                }
                Effect::Read(data) => data.set_lane(lane, bytes),
                Effect::Write(data) if request.space != Space::Parameter => {
                    stack.write(range).copy_from_slice(&data.lane(lane)[..request.size]);
                }
                _ => return Err(request.plain_fault(FaultKind::OutOfBounds, lane, ", where that is not allowed")),
            }
        }
        Ok(done)
    }
}

/// Serves the lanes that fall inside `region`, which must include the first, and returns them.
fn region_access(
    region: &mut Region,
    timeline: Timeline,
    threads: &Threads,
    request: &Request,
    effect: &mut Effect,
) -> Result<Mask> {
    // Loops with a constant size are several times faster.
    macro_rules! with_constant_size {
        ($action:expr) => {
            match request.size {
                4 => each_lane(region, timeline, threads, request, 4, $action),
                8 => each_lane(region, timeline, threads, request, 8, $action),
                size => each_lane(region, timeline, threads, request, size, $action),
            }
        };
    }
    match effect {
        Effect::Read(data) => with_constant_size!(|lane, accessor, bytes, cells| {
            data.set_lane(lane, bytes);
            cells.iter_mut().try_for_each(|cell| accessor.read(cell))
        }),
        Effect::Write(data) => {
            with_constant_size!(|lane, accessor, bytes, cells| accessor.write_all(bytes, cells, &data.lane(lane)))
        }
        Effect::ReadPart(data, counts) => partial_read(region, timeline, threads, request, data, counts),
        Effect::Update { update, operands, old, changed } => {
            each_lane(region, timeline, threads, request, request.size, |lane, accessor, bytes, cells| {
                cells.iter_mut().try_for_each(|cell| accessor.read(cell))?;
                old[lane] = Data::read(bytes).0;
                let new = update.call(old[lane], operands[0][lane], operands[1][lane], 0).to_le_bytes();
                accessor.write_all(bytes, cells, &new)?;
                **changed |= Data::read(bytes).0 != old[lane];
                Ok(())
            })
        }
        Effect::Reserve => each_lane(region, timeline, threads, request, request.size, |_, accessor, _, cells| {
            cells.iter_mut().try_for_each(|cell| accessor.reserve(cell))
        }),
    }
}

/// Reads the first lane alone and in pieces, since the rest of its vector may lie outside the region.
fn partial_read(
    region: &mut Region,
    timeline: Timeline,
    threads: &Threads,
    request: &Request,
    data: &mut Data,
    counts: &Lanes,
) -> Result<Mask> {
    let lane = first_lane(request.lanes);
    if request.addresses[lane] & (request.size as u64 - 1) != 0 {
        return Err(request.plain_fault(FaultKind::Misaligned, lane, ""));
    }
    let count = counts[lane] as u32 as usize;
    let (size, mut addresses, mut whole) = (1 << count.trailing_zeros(), *request.addresses, [0; 16]);
    for piece in whole[..count].chunks_mut(size) {
        let request = Request { addresses: &addresses, lanes: 1 << lane, size, ..*request };
        each_lane(region, timeline, threads, &request, size, |_, accessor, bytes, cells| {
            piece.copy_from_slice(bytes);
            cells.iter_mut().try_for_each(|cell| accessor.read(cell))
        })?;
        addresses[lane] += size as u64;
    }
    data.set_lane(lane, &whole);
    Ok(1 << lane)
}

#[inline(always)]
fn each_lane(
    region: &mut Region,
    timeline: Timeline,
    threads: &Threads,
    request: &Request,
    size: usize,
    mut action: impl FnMut(usize, Accessor, &mut [u8], &mut [Cell]) -> std::result::Result<(), Conflict>,
) -> Result<Mask> {
    region.prepare(size.trailing_zeros());
    let (base, cell_bits) = (region.base + request.window, region.cell_bits);
    let (contents, shadow, cells_each) = (&mut region.bytes[..], &mut region.cells[..], size >> cell_bits);
    let mut done = request.lanes;
    let mut failure = None;
    for lane in lanes_of(request.lanes) {
        let address = request.addresses[lane];
        let start = address.wrapping_sub(base) as usize;
        let Some(bytes) = contents.get_mut(start..start.wrapping_add(size)) else {
            done &= !(1 << lane);
            continue;
        };
        if address as usize & (size - 1) != 0 {
            failure = Some((lane, None));
            break;
        }
        let accessor = Accessor::new(timeline, threads.warp, lane, threads.synchronized[lane], request.mode);
        let first = start >> cell_bits;
        let outcome = match cells_each {
            1 => action(lane, accessor, bytes, std::slice::from_mut(&mut shadow[first])),
            _ => action(lane, accessor, bytes, &mut shadow[first..first + cells_each]),
        };
        if let Err(conflict) = outcome {
            failure = Some((lane, Some(conflict)));
            break;
        }
    }
    match failure {
        None if done & 1 << first_lane(request.lanes) != 0 => Ok(done),
        _ => Err(explain(region, timeline, threads, request, failure)),
    }
}

/// Without a failure the first lane is out of bounds, and a failure without a conflict is a misalignment.
#[cold]
fn explain(
    region: &Region,
    timeline: Timeline,
    threads: &Threads,
    request: &Request,
    failure: Option<(usize, Option<Conflict>)>,
) -> Box<Finding> {
    let lane = failure.map_or(first_lane(request.lanes), |(lane, _)| lane);
    let accessor = Accessor::new(timeline, threads.warp, lane, 0, request.mode);
    let (kind, reason) = match failure.map(|(_, conflict)| conflict) {
        None => (FaultKind::OutOfBounds, String::new()),
        Some(None) => (FaultKind::Misaligned, String::new()),
        Some(Some(conflict)) => accessor.explain(conflict),
    };
    request.fault(kind, lane, &region.describe(request.addresses[lane] - request.window), &reason)
}
