//! What a work-item's code asks of the GPU: memory, its indices, and waiting for other lanes.

use std::ffi::c_void;
use std::ptr;

use corosensei::Yielder;
use polygpu_sim::foreign::{Access, Memory};
use polygpu_sim::{Fault, FaultKind};

use crate::scheduler::Launch;

/// In a load's or store's details, above its size and its address space.
pub const ATOMIC: u64 = 1 << 16;

/// The line on which lanes join before they leave a function.
pub const END_OF_CALL: u32 = i32::MAX as u32;

const FLAT: u64 = 0;
const SHARED: u64 = 3;
const CONSTANT: u64 = 4;
const PRIVATE: u64 = 5;
/// The upper halves of flat addresses that lead to the LDS and to scratch memory. Their own pointers have 32 bits.
const SHARED_APERTURE: u64 = 0x1_0000;
const PRIVATE_APERTURE: u64 = 0x1_0100;
const NARROW_NULL: u64 = u32::MAX as u64;
const ARGUMENT_SEGMENT: u64 = 0x1_0200 << 32;

/// The variable through which a module's code finds the machine.
#[repr(C)]
pub struct Port {
    /// The value of a load or store.
    pub buffer: [u8; 16],
    pub serve: unsafe extern "C" fn(*mut c_void, Request, u32, u64, u64) -> u64,
    pub machine: *mut c_void,
}

/// Each comment gives the two operands. One of 32 bits comes with any upper half.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Request {
    /// `address, details`
    Load,
    /// `address, details`
    Store,
    Fence,
    /// `bytes, alignment`, of private memory that lasts until the function returns.
    Allocate,
    /// `pointer, its address space << 8 | the new one`
    Convert,
    /// `pointer`
    IsPrivate,
    /// `axis`
    ItemIndex,
    /// `axis`
    GroupIndex,
    HiddenArguments,
    /// `mask, addend`: adds the bits of the mask that stand for lower lanes among the first 32.
    CountLowLanes,
    /// The same among the other 32.
    CountHighLanes,
    Call,
    Return,
    /// Waits until no lane of the wavefront is on an earlier line.
    Join,
    /// `4 * the lane to read, the value to offer`
    Permute,
    Barrier,
    EndWavefront,
}

/// Why a work-item has stopped running.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Stop {
    #[default]
    Join,
    Permute {
        source: usize,
        offered: u32,
    },
    Barrier,
    EndWavefront,
    Fault,
}

/// All of a work-item but its fiber.
#[derive(Default)]
pub struct Item {
    pub index: [u64; 3],
    /// The lines of the calls that it is in, and then of where it has stopped. Lanes run in the order of these.
    pub path: Vec<u32>,
    /// Its scratch memory, with `None` for what is uninitialised, and where that of each call starts.
    pub private: Vec<Option<u8>>,
    pub frames: Vec<usize>,
    pub yielder: *const Yielder<u64, Stop>,
}

pub struct Machine<'a, 'memory> {
    pub launch: &'a Launch,
    pub memory: &'a mut Memory<'memory>,
    pub group: [u64; 3],
    pub items: Vec<Item>,
    /// The number of the one that runs.
    pub running: usize,
    /// How often lanes have stopped since memory last changed.
    pub futile_stops: u64,
    pub fault: Option<Fault>,
}

/// # Safety
///
/// `machine` must be that of the running launch, and this must run on the fiber of its running work-item.
pub unsafe extern "C" fn serve(machine: *mut c_void, request: Request, line: u32, first: u64, second: u64) -> u64 {
    let machine = machine.cast::<Machine>();
    // SAFETY: the caller's promise. No reference to the machine lives while the fiber is suspended.
    unsafe {
        let stop = match (*machine).answer(request, line, first, second) {
            Ok(Answer::Value(value)) => return value,
            Ok(Answer::Wait(stop)) => stop,
            Err(fault) => {
                (*machine).fault = Some(fault);
                Stop::Fault
            }
        };
        (*machine).item().path.push(line);
        let yielder = (*machine).item().yielder;
        let value = (*yielder).suspend(stop);
        (*machine).item().path.pop();
        value
    }
}

enum Answer {
    Value(u64),
    Wait(Stop),
}

fn convert(pointer: u64, from: u64, to: u64) -> u64 {
    let aperture = |space| if space == SHARED { SHARED_APERTURE } else { PRIVATE_APERTURE };
    match (from, to) {
        (SHARED | PRIVATE, _) if pointer & NARROW_NULL == NARROW_NULL => 0,
        (SHARED | PRIVATE, _) => aperture(from) << 32 | pointer & NARROW_NULL,
        (_, SHARED | PRIVATE) if pointer == 0 => NARROW_NULL,
        (_, SHARED | PRIVATE) => pointer & NARROW_NULL,
        _ => pointer,
    }
}

impl Machine<'_, '_> {
    fn item(&mut self) -> &mut Item {
        &mut self.items[self.running]
    }

    #[inline]
    fn answer(&mut self, request: Request, line: u32, first: u64, second: u64) -> Result<Answer, Fault> {
        let lanes = self.launch.kernel.metadata.wavefront_size as usize;
        let lower_lanes = (1u64 << (self.running & (lanes - 1))) - 1;
        let count = |lower: u64| u64::from((first as u32 & lower as u32).count_ones().wrapping_add(second as u32));
        Ok(Answer::Value(match request {
            Request::Load => self.access(first, second, false).map(|()| 0)?,
            Request::Store => self.access(first, second, true).map(|()| 0)?,
            Request::Fence => {
                self.memory.fence();
                0
            }
            Request::Allocate => {
                let private = &mut self.item().private;
                let start = private.len().next_multiple_of(second as usize);
                private.resize(start + first as usize, None);
                start as u64
            }
            Request::Convert => convert(first, second >> 8, second & 0xff),
            Request::IsPrivate => (first >> 32 == PRIVATE_APERTURE).into(),
            Request::ItemIndex => self.item().index[first as usize],
            Request::GroupIndex => self.group[first as usize],
            Request::HiddenArguments => ARGUMENT_SEGMENT + self.launch.hidden_offset as u64,
            Request::CountLowLanes => count(lower_lanes),
            Request::CountHighLanes => count(lower_lanes >> 32),
            Request::Call => {
                let (most, item) = (self.launch.max_frames, self.item());
                if item.frames.len() == most {
                    let message = format!("the stack has no room for more than {most} calls");
                    return Err(Fault { kind: FaultKind::StackOverflow, message });
                }
                item.path.push(line);
                item.frames.push(item.private.len());
                0
            }
            Request::Return => {
                let item = self.item();
                item.private.truncate(item.frames.pop().unwrap_or(0));
                item.path.pop();
                0
            }
            Request::Join => return Ok(Answer::Wait(Stop::Join)),
            Request::Permute => {
                let source = (first as usize / 4) % lanes;
                return Ok(Answer::Wait(Stop::Permute { source, offered: second as u32 }));
            }
            Request::Barrier => return Ok(Answer::Wait(Stop::Barrier)),
            Request::EndWavefront => return Ok(Answer::Wait(Stop::EndWavefront)),
        }))
    }

    #[inline]
    fn access(&mut self, pointer: u64, details: u64, stores: bool) -> Result<(), Fault> {
        let (space, address) = match (details >> 8 & 0xff, pointer >> 32) {
            (SHARED, _) | (FLAT, SHARED_APERTURE) => (SHARED, pointer & NARROW_NULL),
            (PRIVATE, _) | (FLAT, PRIVATE_APERTURE) => (PRIVATE, pointer & NARROW_NULL),
            (space, _) => (space, pointer),
        };
        // SAFETY: the module's code does not run while it is served.
        let buffer = unsafe { &mut *ptr::addr_of_mut!((*self.launch.kernel.code.port).buffer) };
        let value = &mut buffer[..(details & 0xff) as usize];
        let is_atomic = details & ATOMIC != 0;
        let access = Access { thread: self.running, is_shared: space == SHARED, address, is_atomic };
        match space {
            PRIVATE => self.access_private(address as usize, value, stores, is_atomic),
            CONSTANT => {
                let start = address.wrapping_sub(ARGUMENT_SEGMENT) as usize;
                let bytes = self.launch.segment.get(start..).and_then(|rest| rest.get(..value.len()));
                let message = || format!("{address:#x} is not among the kernel's arguments, or is stored to");
                let bytes = bytes
                    .filter(|_| !stores)
                    .ok_or_else(|| Fault { kind: FaultKind::OutOfBounds, message: message() })?;
                value.copy_from_slice(bytes);
                Ok(())
            }
            _ if stores => self.memory.store(access, value).map(|changes| self.futile_stops *= u64::from(!changes)),
            _ => self.memory.load(access, value),
        }
    }

    fn access_private(&mut self, start: usize, value: &mut [u8], stores: bool, is_atomic: bool) -> Result<(), Fault> {
        let (size, verb) = (value.len(), if stores { "store" } else { "load" });
        let fault =
            |kind, reason| Fault { kind, message: format!("private {verb} of {size} bytes at {start:#x}{reason}") };
        let bytes =
            self.item().private.get_mut(start..start + size).ok_or_else(|| fault(FaultKind::OutOfBounds, ""))?;
        if is_atomic {
            return Err(fault(FaultKind::OutOfBounds, ", where AMD's GPUs have no atomics"));
        }
        if !start.is_multiple_of(size) {
            return Err(fault(FaultKind::Misaligned, ""));
        }
        for (kept, byte) in bytes.iter_mut().zip(value) {
            match stores {
                true => *kept = Some(*byte),
                false => *byte = kept.ok_or_else(|| fault(FaultKind::UninitialisedRead, ""))?,
            }
        }
        Ok(())
    }
}
