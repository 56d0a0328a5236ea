//! Runs a launch: one workgroup after another, each wavefront until it has to wait, and each work-item on a fiber.
//!
//! As on AMD's GPUs, and unlike on NVIDIA's, the lanes of a wavefront cannot pass each other, and a barrier counts
//! wavefronts. One arrives with whichever lanes are active, at whichever barrier, and one that has ended drops out.

use std::sync::Mutex;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult};
use polygpu_sim::foreign::{Memory, coordinates};
use polygpu_sim::{Fault, FaultKind};

use crate::calls::lock;
use crate::machine::{self, Item, Machine, Stop};
use crate::module::{Kernel, Shape};

/// Unoptimized code keeps every value on its stack. Only what is touched takes memory.
const STACK_BYTES: usize = 4 << 20;
/// After so many stops that change no memory, a wavefront lets the others run.
const PATIENCE: u64 = 1 << 12;
/// After so many, none of them will ever get on.
const HOPELESS: u64 = 1 << 24;

struct Stacks(Vec<DefaultStack>);

// SAFETY: an idle stack is only memory.
unsafe impl Send for Stacks {}

static IDLE_STACKS: Mutex<Stacks> = Mutex::new(Stacks(Vec::new()));

pub struct Launch {
    pub kernel: &'static Kernel,
    pub shape: Shape,
    /// The kernel's arguments, and from `hidden_offset` on the hidden ones.
    pub segment: Vec<u8>,
    pub hidden_offset: usize,
    pub max_frames: usize,
}

type Fiber = Coroutine<u64, Stop, (), DefaultStack>;
/// A bit for each lane.
type Lanes = u64;

fn each(mut lanes: Lanes) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| lanes.trailing_zeros() as usize);
        lanes &= lanes.wrapping_sub(1);
        lane
    })
}

#[derive(Clone, Copy)]
struct Wavefront {
    /// The number of its first work-item.
    first: usize,
    live: Lanes,
    /// Those that were active at its latest barrier.
    arrived: Lanes,
    is_waiting: bool,
}

struct Scheduler<'a, 'memory> {
    /// Fibers use it too, so no reference to it may live while one runs.
    machine: *mut Machine<'a, 'memory>,
    launch: &'a Launch,
    /// For each work-item that has started and not ended.
    fibers: Vec<Option<Fiber>>,
    stops: Vec<Stop>,
    stacks: &'a mut Vec<DefaultStack>,
}

impl Launch {
    pub fn run(&self, memory: &mut Memory) -> Result<(), Fault> {
        let Shape { grid, block } = self.shape;
        self.kernel.shared.iter().for_each(|(name, bytes)| memory.declare_shared(name, *bytes));
        let mut groups = memory.order(grid.iter().map(|&count| u64::from(count)).product());
        let threads = block.iter().product::<u32>() as usize;
        let items = (0..threads).map(|it| Item { index: coordinates(it as u64, block), ..Item::default() }).collect();
        let mut machine =
            Machine { launch: self, memory, group: [0; 3], items, running: 0, futile_stops: 0, fault: None };
        let (machine, port) = (&raw mut machine, self.kernel.code.port);
        // SAFETY: the simulator runs one launch at a time.
        unsafe { ((*port).serve, (*port).machine) = (machine::serve, machine.cast()) };
        let (fibers, stops) = ((0..threads).map(|_| None).collect(), vec![Stop::Join; threads]);
        let mut stacks = lock(&IDLE_STACKS);
        let mut scheduler = Scheduler { machine, launch: self, fibers, stops, stacks: &mut stacks.0 };
        let outcome = groups.try_for_each(|group| scheduler.run_group(coordinates(group, grid)));
        let outcome = outcome.map_err(|fault| scheduler.locate(fault));
        (0..threads).for_each(|item| scheduler.end(item));
        outcome
    }
}

impl<'a, 'memory> Scheduler<'a, 'memory> {
    fn machine(&mut self) -> &mut Machine<'a, 'memory> {
        // SAFETY: it outlives the scheduler, and no fiber runs while `self` is borrowed.
        unsafe { &mut *self.machine }
    }

    fn run_group(&mut self, group: [u64; 3]) -> Result<(), Fault> {
        let (threads, size) = (self.fibers.len(), self.launch.kernel.metadata.wavefront_size as usize);
        let machine = self.machine();
        (machine.group, machine.futile_stops) = (group, 0);
        machine.memory.start_block();
        let wavefront = |first| Wavefront {
            first,
            live: Lanes::MAX >> (64 - size.min(threads - first)),
            arrived: 0,
            is_waiting: false,
        };
        let mut wavefronts: Vec<_> = (0..threads).step_by(size).map(wavefront).collect();
        while !wavefronts.is_empty() {
            let is_released = wavefronts.iter().all(|wavefront| wavefront.is_waiting);
            if is_released {
                self.machine().memory.barrier();
            }
            for index in self.machine().memory.order(wavefronts.len() as u64) {
                let wavefront = &mut wavefronts[index as usize];
                if is_released {
                    wavefront.is_waiting = false;
                    self.resume_all(wavefront, wavefront.arrived)?;
                }
                self.run_wavefront(wavefront)?;
            }
            wavefronts.retain(|wavefront| wavefront.live != 0);
            if self.machine().futile_stops > HOPELESS {
                let message = "its lanes spin for ever; they cannot wait for a lane of their own wavefront".into();
                return Err(Fault { kind: FaultKind::Deadlock, message });
            }
        }
        Ok(())
    }

    /// Until it ends, arrives at a barrier, or seems to wait for another.
    fn run_wavefront(&mut self, wavefront: &mut Wavefront) -> Result<(), Fault> {
        let (first, limit) = (wavefront.first, self.machine().futile_stops + PATIENCE);
        while wavefront.live != 0 && !wavefront.is_waiting && self.machine().futile_stops < limit {
            let active = self.earliest(wavefront);
            let leader = first + active.trailing_zeros() as usize;
            self.machine().running = leader;
            match self.stops[leader] {
                Stop::Barrier if active & wavefront.arrived == 0 && wavefront.live & wavefront.arrived != 0 => {
                    let message = "other lanes of its wavefront have passed a barrier without these, so the \
                                   wavefront arrives twice";
                    return Err(Fault { kind: FaultKind::DivergentBarrier, message: message.into() });
                }
                Stop::Barrier => (wavefront.arrived, wavefront.is_waiting) = (active, true),
                Stop::EndWavefront => each(std::mem::take(&mut wavefront.live)).for_each(|lane| self.end(first + lane)),
                Stop::Permute { .. } => self.permute(wavefront, active)?,
                _ => self.resume_all(wavefront, active)?,
            }
        }
        Ok(())
    }

    /// The lanes that come first in the program.
    fn earliest(&mut self, wavefront: &Wavefront) -> Lanes {
        let items = &self.machine().items[wavefront.first..];
        let (mut least, mut active) = (&items[wavefront.live.trailing_zeros() as usize].path, 0);
        for lane in each(wavefront.live) {
            match items[lane].path.cmp(least) {
                std::cmp::Ordering::Less => (least, active) = (&items[lane].path, 1 << lane),
                std::cmp::Ordering::Equal => active |= 1 << lane,
                std::cmp::Ordering::Greater => {}
            }
        }
        active
    }

    fn permute(&mut self, wavefront: &mut Wavefront, active: Lanes) -> Result<(), Fault> {
        // A lane that is not active gives 0.
        let (mut sources, mut offers) = ([0; 64], [0; 64]);
        for lane in each(active) {
            if let Stop::Permute { source, offered } = self.stops[wavefront.first + lane] {
                (sources[lane], offers[lane]) = (source, offered);
            }
        }
        each(active).try_for_each(|lane| self.resume(wavefront, lane, offers[sources[lane]].into()))
    }

    fn resume_all(&mut self, wavefront: &mut Wavefront, lanes: Lanes) -> Result<(), Fault> {
        each(lanes).try_for_each(|lane| self.resume(wavefront, lane, 0))
    }

    /// Runs a lane to its next stop. `value` is the result of its last one.
    fn resume(&mut self, wavefront: &mut Wavefront, lane: usize, value: u64) -> Result<(), Fault> {
        let item = wavefront.first + lane;
        self.machine().running = item;
        if self.fibers[item].is_none() {
            self.fibers[item] = Some(self.start(item));
        }
        match self.fibers[item].as_mut().map(|fiber| fiber.resume(value)) {
            Some(CoroutineResult::Yield(stop)) => {
                self.stops[item] = stop;
                self.machine().futile_stops += 1;
            }
            _ => {
                wavefront.live &= !(1 << lane);
                self.end(item);
            }
        }
        self.machine().fault.take().map_or(Ok(()), Err)
    }

    fn start(&mut self, item: usize) -> Fiber {
        let stack = self.stacks.pop().unwrap_or_else(|| DefaultStack::new(STACK_BYTES).expect("memory for a stack"));
        let (entry, arguments) = (self.launch.kernel.code.entry, self.launch.segment.as_ptr());
        let machine = self.machine.cast::<()>();
        // SAFETY: the fiber is ended before the launch is, and its code reaches the machine only through `serve`.
        Fiber::with_stack(stack, move |yielder, _| unsafe {
            (&mut *machine.cast::<Machine>()).items[item].yielder = yielder;
            entry(arguments);
        })
    }

    /// Leaves the work-item ready for the next workgroup.
    fn end(&mut self, item: usize) {
        let Some(mut fiber) = self.fibers[item].take() else { return };
        // SAFETY: nothing on its stack needs to be dropped.
        unsafe { fiber.force_reset() };
        self.stacks.push(fiber.into_stack());
        self.stops[item] = Stop::Join;
        let Item { path, private, frames, .. } = &mut self.machine().items[item];
        path.clear();
        private.clear();
        frames.clear();
    }

    fn locate(&mut self, Fault { kind, message }: Fault) -> Fault {
        let name = &self.launch.kernel.metadata.name;
        let Machine { group: [x, y, z], items, running, .. } = self.machine();
        let Item { index: [i, j, k], path, .. } = &items[*running];
        let lines: Vec<_> =
            path.iter().rev().filter(|&&line| line != machine::END_OF_CALL).map(u32::to_string).collect();
        let place = format!("line {} of its LLVM IR", lines.join(", called at "));
        let message = format!(
            "{kind} in kernel `{name}` at {place}, workgroup ({x}, {y}, {z}), work-item ({i}, {j}, {k}): {message}"
        );
        Fault { kind, message }
    }
}
