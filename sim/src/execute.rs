//! Runs a launch: one block after another, and in a block each warp until it ends or has to wait.

mod access;
mod async_copy;
mod barrier;
mod call;
mod collective;
mod interpret;
pub(crate) mod order;
mod print;
mod stack;
mod traffic;
mod warp;

use crate::counters::Counters;
use crate::device::Shape;
use crate::error::{Fault, FaultKind};
use crate::hardware::WARP_SIZE;
use crate::lanes::{ALL_LANES, Lanes, first_lane};
use crate::memory::GlobalMemory;
use crate::memory::region::Region;
use crate::memory::shadow::{Stamp, TICK, Timeline};
use crate::program::{Code, DYNAMIC_SHARED, Program};
use barrier::Barriers;
use order::Order;
pub use print::expand_format;
use warp::{Place, State, Warp};

pub struct Launch<'a> {
    pub entry: usize,
    pub shape: Shape,
    pub parameters: &'a [u8],
    pub seed: u64,
}

/// What lasts from one launch to the next, so that a small launch allocates little.
#[derive(Default)]
pub struct Workspace {
    pub clock: Stamp,
    /// A warp that ends comes back here at once, so a kernel without barriers uses one set of registers.
    idle_warps: Vec<Warp>,
    /// `%tid` of each warp in a block of the size `indexed_block`.
    thread_indices: Vec<[Lanes; 3]>,
    indexed_block: [u32; 3],
}

/// The state of a running launch, apart from its warps.
struct Machine<'a> {
    code: &'a Code,
    shape: Shape,
    parameters: &'a [u8],
    thread_indices: &'a [[Lanes; 3]],
    global: &'a mut GlobalMemory,
    shared: &'a mut [Region],
    block_index: [u64; 3],
    timeline: Timeline,
    /// The time of the launch's latest fence, or of its start.
    last_fence: Stamp,
    /// How often the block has read the same flags again since it last changed memory.
    futile_polls: u32,
    barriers: Barriers,
    counters: Counters,
}

/// A fault on its way up, where the parts of its position are known.
struct Finding {
    kind: FaultKind,
    detail: String,
    lane: usize,
    warp: usize,
    place: Place,
}

type Result<T> = std::result::Result<T, Box<Finding>>;

#[cold]
fn finding(kind: FaultKind, lane: usize, detail: impl Into<String>) -> Box<Finding> {
    Box::new(Finding { kind, detail: detail.into(), lane, warp: 0, place: Place::default() })
}

impl Finding {
    fn at(mut self: Box<Self>, warp: usize, place: Place) -> Box<Finding> {
        (self.warp, self.place) = (warp, place);
        self
    }
}

/// The place of a block in its grid, or of a thread in its block.
pub fn coordinates(number: u64, extents: [u32; 3]) -> [u64; 3] {
    let [width, height, _] = extents.map(u64::from);
    [number % width, number / width % height, number / width / height]
}

pub fn run(
    program: &mut Program,
    launch: Launch,
    global: &mut GlobalMemory,
    workspace: &mut Workspace,
) -> std::result::Result<Counters, Fault> {
    let Launch { entry, shape, parameters, seed } = launch;
    let entry = &program.entries[entry];
    program.shared[DYNAMIC_SHARED].resize(shape.dynamic_shared_bytes.into());
    workspace.index_threads(&shape);
    let launch_start = workspace.clock + TICK;
    let mut machine = Machine {
        code: &program.code,
        shape,
        parameters,
        thread_indices: &workspace.thread_indices,
        global,
        shared: &mut program.shared,
        block_index: [0; 3],
        timeline: Timeline { now: launch_start, ..Timeline::default() },
        last_fence: launch_start,
        futile_polls: 0,
        barriers: Barriers::default(),
        counters: Counters::default(),
    };
    let mut order = Order::new(seed);
    let mut waiting = Vec::new();
    let result = order.permutation(shape.blocks()).try_for_each(|block| {
        machine.start_block(block, launch_start);
        machine.run_block(entry.function, &mut order, &mut workspace.idle_warps, &mut waiting)
    });
    workspace.clock = machine.timeline.now;
    result.map(|()| machine.counters).map_err(|finding| machine.report(&entry.name, &finding))
}

impl Workspace {
    fn index_threads(&mut self, shape: &Shape) {
        if self.indexed_block == shape.block {
            return;
        }
        self.indexed_block = shape.block;
        let threads = shape.block_threads() as usize;
        self.thread_indices.resize(threads.div_ceil(WARP_SIZE), [[0; WARP_SIZE]; 3]);
        let mut next = [0; 3];
        for thread in 0..threads {
            let mut carry = true;
            for (axis, index) in next.iter_mut().enumerate() {
                self.thread_indices[thread / WARP_SIZE][axis][thread % WARP_SIZE] = u64::from(*index);
                *index += u32::from(carry);
                carry = *index == shape.block[axis];
                *index = if carry { 0 } else { *index };
            }
        }
    }
}

impl Machine<'_> {
    fn tick(&mut self) -> Stamp {
        self.timeline.tick()
    }

    fn start_block(&mut self, number: u64, launch_start: Stamp) {
        self.timeline.start_block(launch_start);
        self.block_index = coordinates(number, self.shape.grid);
        self.futile_polls = 0;
        self.barriers.reset();
    }

    fn run_block(
        &mut self,
        kernel: usize,
        order: &mut Order,
        idle: &mut Vec<Warp>,
        waiting: &mut Vec<Warp>,
    ) -> Result<()> {
        let threads = self.shape.block_threads() as usize;
        for index in order.permutation(self.thread_indices.len() as u64) {
            let lanes = (threads - index as usize * WARP_SIZE).min(WARP_SIZE);
            let mut warp = idle.pop().unwrap_or_default();
            warp.start(index as usize, ALL_LANES >> (WARP_SIZE - lanes), kernel, self.code);
            self.run_warp(&mut warp)?;
            if warp.threads.live == 0 { idle.push(warp) } else { waiting.push(warp) }
        }
        while !waiting.is_empty() {
            self.release_barriers(waiting)?;
            let mut progressed = false;
            for index in order.permutation(waiting.len() as u64) {
                let warp = &mut waiting[index as usize];
                if warp.resume() {
                    progressed = true;
                    self.run_warp(warp)?;
                }
            }
            if !progressed {
                return Err(stuck(waiting));
            }
            idle.extend(waiting.extract_if(.., |warp| warp.threads.live == 0));
        }
        Ok(())
    }

    fn report(&self, kernel: &str, finding: &Finding) -> Fault {
        let Finding { kind, detail, lane, warp, place } = finding;
        let position = self.code.describe(place.function, place.index);
        let [x, y, z] = self.block_index;
        let [i, j, k] = coordinates((warp * WARP_SIZE + lane) as u64, self.shape.block);
        let message = format!(
            "{kind} in kernel `{kernel}` at {position}, block ({x}, {y}, {z}), thread ({i}, {j}, {k}): {detail}"
        );
        Fault { kind: *kind, message }
    }
}

/// Blames a block in which every thread waits, preferring a warp-wide instruction as the likelier cause.
fn stuck(warps: &[Warp]) -> Box<Finding> {
    let groups = warps.iter().flat_map(|warp| warp.groups.iter().map(move |group| (warp, group)));
    let (warp, group) = groups.min_by_key(|(_, group)| group.state != State::InCollective).expect("a waiting warp");
    let detail = "the threads that this instruction waits for are waiting elsewhere, or are too few";
    finding(FaultKind::DivergentBarrier, first_lane(group.mask), detail).at(warp.threads.warp, warp.place_of(group))
}
