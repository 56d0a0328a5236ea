//! The inner loop, which runs one group of lanes for as long as it stays together.

use super::access::{Data, Effect, addresses_of};
use super::warp::{Group, Place, Registers, State, Threads, Warp};
use super::{Machine, Result, finding};
use crate::error::FaultKind;
use crate::hardware::WARP_SIZE;
use crate::lanes::{Lanes, Mask, first_lane, lanes_of, true_lanes};
use crate::program::instruction::{Access, Kind, Mode, Special};

/// A group that reads the same flag this often gives way, since whoever sets the flag may not have run yet.
const POLLS_BEFORE_YIELD: u32 = 8;
const MAX_FUTILE_POLLS: u32 = 1 << 20;

const LANE_NUMBERS: Lanes = {
    let mut numbers = [0; WARP_SIZE];
    let mut lane = 0;
    while lane < WARP_SIZE {
        numbers[lane] = lane as u64;
        lane += 1;
    }
    numbers
};

/// Why a group left the inner loop.
enum Pause {
    /// It caught up with another group.
    Level,
    Yield,
    /// These lanes execute an instruction that changes where they are or makes them wait.
    Control(Mask),
}

impl Machine<'_> {
    /// Runs until each lane has ended, yielded, or waits for another warp.
    pub(super) fn run_warp(&mut self, warp: &mut Warp) -> Result<()> {
        while let Some((mut group, stop_rank)) = warp.take_ready(self.code) {
            let frame = &mut warp.frames[group.frame];
            let mut place = Place { function: frame.function, index: group.index };
            let pause =
                self.run_group(&mut place, group.mask, stop_rank, frame.registers(self.code), &mut warp.threads);
            group.index = place.index;
            let number = warp.threads.warp;
            let next = Group { index: group.index + 1, ..group };
            match pause.map_err(|finding| finding.at(number, place))? {
                Pause::Level => warp.add(group),
                Pause::Yield => warp.add(Group { state: State::Yielded, ..next }),
                Pause::Control(active) => {
                    warp.add(Group { mask: group.mask & !active, ..next });
                    self.control(warp, Group { mask: active, ..group }).map_err(|finding| finding.at(number, place))?;
                }
            }
            if warp.groups.iter().any(|group| group.state == State::InCollective) {
                self.run_collectives(warp)?;
            }
        }
        Ok(())
    }

    fn run_group(
        &mut self,
        place: &mut Place,
        mask: Mask,
        stop_rank: u32,
        mut registers: Registers,
        threads: &mut Threads,
    ) -> Result<Pause> {
        let instructions = &self.code.functions[place.function].instructions[..];
        let mut result = [0; WARP_SIZE];
        let mut executed = 0;
        let pause = loop {
            let instruction = &instructions[place.index];
            executed += u64::from(instruction.counted);
            let active = match instruction.guard {
                None => mask,
                Some(guard) => {
                    let holds = true_lanes(registers.get(guard.predicate.into()));
                    mask & if guard.negated { !holds } else { holds }
                }
            };
            let mut next = place.index + 1;
            match &instruction.kind {
                _ if active == 0 => {}
                Kind::Compute { function, destination, sources: [a, b, c, d] } => {
                    let sources = [registers.get(*a), registers.get(*b), registers.get(*c), registers.get(*d)];
                    function.apply(sources, active, &mut result);
                    registers.set(*destination, &result, active);
                }
                Kind::ReadSpecial { destination, special } => {
                    registers.set(*destination, &self.special(*special, threads.warp, active, executed), active);
                }
                Kind::ReadParameter { destination, offset, element } => {
                    let bytes = &self.parameters[*offset as usize..][..element.bytes() as usize];
                    registers.set_all(*destination, element.width().extend(Data::read(bytes).0), active);
                }
                Kind::Branch { targets, index: None } if active == mask => next = targets[0] as usize,
                Kind::Branch { .. }
                | Kind::Call(_)
                | Kind::Return
                | Kind::Exit
                | Kind::Trap
                | Kind::Print
                | Kind::Barrier(_)
                | Kind::Collective(_) => break Pause::Control(active),
                memory => {
                    if self.memory_instruction(memory, *place, active, &mut registers, threads)? {
                        break Pause::Yield;
                    }
                }
            }
            place.index = next;
            if instructions[next].rank >= stop_rank {
                break Pause::Level;
            }
        };
        self.counters.warp_instructions += executed;
        self.counters.thread_instructions += executed * u64::from(mask.count_ones());
        Ok(pause)
    }

    #[inline]
    fn special(&self, special: Special, warp: usize, active: Mask, uncounted: u64) -> Lanes {
        let uniform = match special {
            Special::ThreadIndex(axis) => return self.thread_indices[warp][axis],
            Special::Lane => return LANE_NUMBERS,
            Special::BlockSize(axis) => self.shape.block[axis].into(),
            Special::BlockIndex(axis) => self.block_index[axis],
            Special::GridSize(axis) => self.shape.grid[axis].into(),
            Special::Warp => warp as u64,
            Special::ActiveMask => active.into(),
            Special::DynamicSharedBytes => self.shape.dynamic_shared_bytes.into(),
            Special::Clock => self.counters.warp_instructions + uncounted,
        };
        [uniform; WARP_SIZE]
    }

    /// Returns whether the group should yield.
    #[inline(never)]
    fn memory_instruction(
        &mut self,
        kind: &Kind,
        place: Place,
        active: Mask,
        registers: &mut Registers,
        threads: &mut Threads,
    ) -> Result<bool> {
        match kind {
            Kind::Load { access, destinations } => {
                let (addresses, mut data) = (addresses_of(access, registers), Data::default());
                self.acquire_if_strong(access);
                self.access(threads, access, &addresses, active, &mut Effect::Read(&mut data))?;
                for (index, &destination) in destinations[..access.elements.into()].iter().enumerate() {
                    registers.set(destination, &data.element(access.element, index), active);
                }
                if access.mode == Mode::Strong {
                    return self.poll(threads, place, &addresses, active);
                }
            }
            Kind::Store { access, sources } => {
                let (addresses, mut data) = (addresses_of(access, registers), Data::default());
                for (index, &source) in sources[..access.elements.into()].iter().enumerate() {
                    data.insert(access.element, index, registers.get(source));
                }
                let visible = self.access(threads, access, &addresses, active, &mut Effect::Write(&data))?;
                if visible != 0 {
                    threads.last_store = (place, visible, self.timeline.now);
                    self.futile_polls = 0;
                }
            }
            Kind::Atomic { access, update, destination, operands } => {
                let (addresses, mut old, mut changed) = (addresses_of(access, registers), [0; WARP_SIZE], false);
                let operands = operands.map(|operand| registers.get(operand));
                self.acquire_if_strong(access);
                let mut effect = Effect::Update { update, operands, old: &mut old, changed: &mut changed };
                self.access(threads, access, &addresses, active, &mut effect)?;
                registers.set(*destination, &old, active);
                if !changed {
                    return self.poll(threads, place, &addresses, active);
                }
                self.futile_polls = 0;
            }
            Kind::AsyncCopy { destination, source, source_bytes } => {
                self.start_copy(threads, destination, source, registers, *source_bytes, active)?;
            }
            Kind::AsyncCommit => threads.copies.commit(active),
            Kind::AsyncWait { pending_groups } => self.finish_copies(threads, *pending_groups, active)?,
            Kind::Fence => self.last_fence = self.tick(),
            _ => return Ok(matches!(kind, Kind::Sleep)),
        }
        Ok(false)
    }

    /// A strong read may observe a flag that was set after any earlier fence. Taking all that came before the latest
    /// fence as ordered can hide a race, but never invents one.
    fn acquire_if_strong(&mut self, access: &Access) {
        if access.mode == Mode::Strong {
            self.timeline.ordered_before = self.last_fence;
        }
    }

    /// Notes a strong read that changed nothing, and returns whether the group should yield.
    fn poll(&mut self, threads: &mut Threads, place: Place, addresses: &Lanes, active: Mask) -> Result<bool> {
        let (lane, slot) = (first_lane(active), place.index % threads.polled[0].len());
        if std::mem::replace(&mut threads.polled[lane][slot], addresses[lane]) != addresses[lane] {
            return Ok(false);
        }
        self.futile_polls += 1;
        if self.futile_polls > MAX_FUTILE_POLLS {
            let detail = format!("it keeps reading {:#x}, which no thread of its block changes", addresses[lane]);
            return Err(finding(FaultKind::Deadlock, lane, detail));
        }
        threads.polls = (threads.polls + 1) % POLLS_BEFORE_YIELD;
        Ok(threads.polls == 0)
    }

    fn control(&mut self, warp: &mut Warp, group: Group) -> Result<()> {
        let lane = first_lane(group.mask);
        match &warp.instruction_of(&group, self.code).kind {
            Kind::Branch { targets, index: None } => warp.add(Group { index: targets[0] as usize, ..group }),
            Kind::Branch { targets, index: Some(index) } => {
                let choices = *warp.frames[group.frame].registers(self.code).get(*index);
                for lane in lanes_of(group.mask) {
                    let Some(&target) = targets.get(choices[lane] as u32 as usize) else {
                        return Err(finding(FaultKind::Trap, lane, "the index is beyond the branch's targets"));
                    };
                    warp.add(Group { mask: 1 << lane, index: target as usize, ..group });
                }
            }
            Kind::Call(call) => self.call(warp, group, call)?,
            Kind::Return => self.return_to_caller(warp, group),
            Kind::Print => self.print(warp, group)?,
            Kind::Exit => self.exit(warp, group),
            Kind::Barrier(barrier) => self.arrive(warp, group, barrier)?,
            Kind::Collective(_) => warp.add(Group { state: State::InCollective, ..group }),
            _ => return Err(finding(FaultKind::Trap, lane, "it executed `trap` or failed an assertion")),
        }
        Ok(())
    }
}
