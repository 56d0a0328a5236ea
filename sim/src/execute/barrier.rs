//! Block-wide barriers. As on a GPU, they count whole warps, and do not wait for threads that have ended.

use super::warp::{Group, Place, State, Warp};
use super::{Machine, Result, finding};
use crate::error::FaultKind;
use crate::hardware::{BARRIERS, WARP_SIZE};
use crate::lanes::{Mask, first_lane, true_lanes};
use crate::program::instruction::{Barrier, BarrierAction, Kind};
use crate::program::{Code, flow};

#[derive(Default)]
pub struct Barriers {
    /// For each barrier, the warps that it needs, where 0 means all.
    needed: [usize; BARRIERS],
    /// For each barrier, the warps that signalled it and went on.
    signalled: [usize; BARRIERS],
    /// The last stores of threads that ended since the latest barrier.
    stores_before_exit: Vec<Place>,
}

impl Barriers {
    pub fn reset(&mut self) {
        self.signalled = [0; BARRIERS];
        self.stores_before_exit.clear();
    }

    pub fn note_store_before_exit(&mut self, place: Place) {
        if !self.stores_before_exit.contains(&place) {
            self.stores_before_exit.push(place);
        }
    }
}

fn barrier_of<'c>(warp: &Warp, group: &Group, code: &'c Code) -> &'c Barrier {
    match &warp.instruction_of(group, code).kind {
        Kind::Barrier(barrier) => barrier,
        _ => unreachable!("only a barrier puts a group in this state"),
    }
}

/// The barrier at which all live lanes of a warp are, if there is one.
fn arrived_at(warp: &Warp) -> Option<usize> {
    let state = warp.groups.first()?.state;
    let State::AtBarrier { number } = state else { return None };
    warp.groups.iter().all(|group| group.state == state).then_some(number.into())
}

impl Machine<'_> {
    pub(super) fn arrive(&mut self, warp: &mut Warp, group: Group, barrier: &Barrier) -> Result<()> {
        let (registers, lane) = (warp.frames[group.frame].registers(self.code), first_lane(group.mask));
        let [number, threads] =
            [barrier.number, barrier.threads].map(|operand| registers.get(operand)[lane] as u32 as usize);
        if number >= BARRIERS || !threads.is_multiple_of(WARP_SIZE) {
            return Err(finding(FaultKind::Trap, lane, format!("there is no barrier {number} for {threads} threads")));
        }
        self.barriers.needed[number] = threads / WARP_SIZE;
        warp.add(Group { state: State::AtBarrier { number: number as u8 }, ..group });
        Ok(())
    }

    /// Called when no warp can run.
    pub(super) fn release_barriers(&mut self, warps: &mut [Warp]) -> Result<()> {
        // For each barrier, the positions in `warps` of those that wait at it.
        let mut arrivals = [0 as Mask; BARRIERS];
        for (position, warp) in warps.iter_mut().enumerate() {
            let Some(number) = arrived_at(warp) else { continue };
            self.check_same_instruction(warp, warp)?;
            if barrier_of(warp, &warp.groups[0], self.code).action == BarrierAction::Arrive {
                self.barriers.signalled[number] += 1;
                warp.release(warp.threads.live);
            } else {
                arrivals[number] |= 1 << position;
            }
        }
        for (number, arrived) in arrivals.into_iter().enumerate() {
            let needed = self.barriers.needed[number];
            let whole_block = needed == 0 || needed == self.thread_indices.len();
            let signalled = self.barriers.signalled[number];
            let wanted = if whole_block { warps.len() } else { needed }.saturating_sub(signalled);
            if arrived == 0 && signalled == 0 || (arrived.count_ones() as usize) < wanted {
                continue;
            }
            let is_member = |(position, _): &(usize, _)| arrived >> position & 1 != 0;
            let limit = if whole_block { usize::MAX } else { wanted };
            let mut members: Vec<&mut Warp> =
                warps.iter_mut().enumerate().filter(is_member).map(|(_, warp)| warp).take(limit).collect();
            if needed == 0 && !members.is_empty() {
                members.iter().try_for_each(|warp| self.check_same_instruction(members[0], warp))?;
                self.check_nobody_went_past(members[0])?;
            }
            self.reduce(&mut members);
            members.iter_mut().for_each(|warp| warp.release(warp.threads.live));
            self.barriers.signalled[number] = 0;
            self.barriers.stores_before_exit.clear();
            self.timeline.last_barrier = self.tick();
            self.counters.barriers += 1;
        }
        Ok(())
    }

    fn check_same_instruction(&self, reference: &Warp, warp: &Warp) -> Result<()> {
        let expected = reference.place_of(&reference.groups[0]);
        let aligned = barrier_of(reference, &reference.groups[0], self.code).aligned;
        let differs = |group: &&Group| {
            warp.place_of(group) != expected && (aligned || barrier_of(warp, group, self.code).aligned)
        };
        let Some(group) = warp.groups.iter().find(differs) else { return Ok(()) };
        let detail = format!("other threads wait at {}", self.code.describe(expected.function, expected.index));
        Err(finding(FaultKind::DivergentBarrier, first_lane(group.mask), detail)
            .at(warp.threads.warp, warp.place_of(group)))
    }

    /// Ending early is fine, but a thread that did work which follows an aligned barrier has gone around it.
    fn check_nobody_went_past(&self, warp: &Warp) -> Result<()> {
        let (group, stores) = (&warp.groups[0], &self.barriers.stores_before_exit);
        if stores.is_empty() || !barrier_of(warp, group, self.code).aligned {
            return Ok(());
        }
        let place = warp.place_of(group);
        let following = flow::reachable(&self.code.functions[place.function].instructions, place.index);
        let follows = |store: &&Place| store.function == place.function && following.contains(&store.index);
        let Some(store) = stores.iter().find(follows) else { return Ok(()) };
        let detail = format!("other threads went past it, to {}", self.code.describe(store.function, store.index));
        Err(finding(FaultKind::DivergentBarrier, first_lane(group.mask), detail).at(warp.threads.warp, place))
    }

    /// Delivers the results of `bar.red`.
    fn reduce(&self, members: &mut [&mut Warp]) {
        let (mut threads, mut votes) = (0, 0);
        for delivering in [false, true] {
            for warp in members.iter_mut() {
                for group in &warp.groups {
                    let barrier = barrier_of(warp, group, self.code);
                    let result = match barrier.action {
                        BarrierAction::Wait | BarrierAction::Arrive => continue,
                        BarrierAction::Count => votes,
                        BarrierAction::All => (votes == threads).into(),
                        BarrierAction::Any => (votes != 0).into(),
                    };
                    let mut registers = warp.frames[group.frame].registers(self.code);
                    if delivering {
                        registers.set_all(barrier.destination, result, group.mask);
                    } else {
                        threads += u64::from(group.mask.count_ones());
                        votes += u64::from((true_lanes(registers.get(barrier.predicate)) & group.mask).count_ones());
                    }
                }
            }
        }
    }
}
