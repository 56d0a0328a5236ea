//! Shuffles, votes, warp barriers and matrix products. Lanes may reach them at different times and places.

use super::warp::{Group, State, Warp};
use super::{Machine, Result, finding};
use crate::error::FaultKind;
use crate::hardware::WARP_SIZE;
use crate::lanes::{ALL_LANES, LaneFunction, Lanes, Mask, copy_lanes, first_lane, lanes_of, mask_where, true_lanes};
use crate::program::Code;
use crate::program::instruction::{Collective, Kind, Reduction, Shuffle, WarpOperation};

fn collective_of<'c>(warp: &Warp, group: &Group, code: &'c Code) -> Option<&'c Collective> {
    match &warp.instruction_of(group, code).kind {
        Kind::Collective(collective) if group.state == State::InCollective => Some(collective),
        _ => None,
    }
}

impl Machine<'_> {
    /// Runs each warp-wide instruction whose members have all arrived.
    pub(super) fn run_collectives(&mut self, warp: &mut Warp) -> Result<()> {
        let mut unseen = warp
            .groups
            .iter()
            .filter(|group| group.state == State::InCollective)
            .fold(0, |mask, group| mask | group.mask);
        while let Some(&group) = warp.groups.iter().find(|group| group.mask & unseen != 0) {
            let collective = collective_of(warp, &group, self.code).expect("the lanes wait in a collective");
            let (lane, place) = (first_lane(group.mask & unseen), warp.place_of(&group));
            let members = warp.frames[group.frame].registers(self.code).get(collective.members)[lane] as Mask;
            let team = self.team(warp, collective.operation, members);
            let located =
                |lane, detail| Err(finding(FaultKind::DivergentBarrier, lane, detail).at(warp.threads.warp, place));
            if team & !members != 0 {
                return located(first_lane(team & !members), "the thread is not in its own mask of members");
            }
            unseen &= !team;
            if members & warp.threads.live & !team != 0 {
                continue;
            }
            match collective.operation {
                WarpOperation::Synchronize => {
                    copy_lanes(&mut warp.threads.synchronized, &[self.tick(); WARP_SIZE], team)
                }
                WarpOperation::MatrixMultiply { .. } if group.mask != ALL_LANES => {
                    return located(lane, "all 32 lanes must execute a matrix instruction together");
                }
                WarpOperation::MatrixMultiply { rows, depth } => self.multiply(warp, &group, collective, rows, depth),
                operation => self.exchange(warp, operation, team),
            }
            warp.release(team);
        }
        Ok(())
    }

    /// The lanes that wait for the same operation with the same members.
    fn team(&self, warp: &mut Warp, operation: WarpOperation, members: Mask) -> Mask {
        let mut team = 0;
        for group in &warp.groups {
            if let Some(collective) = collective_of(warp, group, self.code).filter(|other| other.operation == operation)
            {
                let registers = warp.frames[group.frame].registers(self.code);
                team |= group.mask & mask_where(registers.get(collective.members), |other| other as Mask == members);
            }
        }
        team
    }

    fn exchange(&self, warp: &mut Warp, operation: WarpOperation, team: Mask) {
        let mut sources = [[0; WARP_SIZE]; 3];
        for group in &warp.groups {
            let Some(collective) = collective_of(warp, group, self.code).filter(|_| group.mask & team != 0) else {
                continue;
            };
            let registers = warp.frames[group.frame].registers(self.code);
            for (gathered, &source) in sources.iter_mut().zip(&collective.sources) {
                copy_lanes(gathered, registers.get(source), group.mask & team);
            }
        }
        let results = evaluate(operation, &sources, team);
        for group in &warp.groups {
            let Some(collective) = collective_of(warp, group, self.code) else { continue };
            let mut registers = warp.frames[group.frame].registers(self.code);
            for (result, &destination) in results.iter().zip(&collective.destinations) {
                registers.set(destination, result, group.mask & team);
            }
        }
    }

    /// Each result is a chain of fused multiply-adds from C in ascending k.
    fn multiply(&mut self, warp: &mut Warp, group: &Group, collective: &Collective, rows: usize, depth: usize) {
        self.counters.mma_instructions += 1;
        let mut registers = warp.frames[group.frame].registers(self.code);
        let (a, rest) = collective.sources.split_at(rows * depth / WARP_SIZE);
        let (b, c) = rest.split_at(depth / 4);
        let fused =
            LaneFunction::vector(|a, b, c| f64::from_bits(a).mul_add(f64::from_bits(b), f64::from_bits(c)).to_bits());
        let mut results = [[0; WARP_SIZE]; 4];
        // Element `i` of lane `4g + t` is at row `g + 8(i / 2)` and column `2t + i % 2`. Lane `4g + t` also holds A at
        // rows `g + 8h` and columns `t + 4j`, and B at rows `t + 4j` and column `g`.
        for (element, (sum, &start)) in results.iter_mut().zip(c).enumerate() {
            *sum = *registers.get(start);
            for k in 0..depth {
                let (a, b) = (registers.get(a[k / 4 * (rows / 8) + element / 2]), registers.get(b[k / 4]));
                let left = std::array::from_fn(|lane| a[lane / 4 * 4 + k % 4]);
                let right = std::array::from_fn(|lane| b[(lane % 4 * 2 + element % 2) * 4 + k % 4]);
                let before = *sum;
                fused.apply([&left, &right, &before, &before], ALL_LANES, sum);
            }
        }
        for (result, &destination) in results.iter().zip(&collective.destinations) {
            registers.set(destination, result, ALL_LANES);
        }
    }
}

/// The value and the predicate for each lane of `team`.
fn evaluate(operation: WarpOperation, [values, selectors, limits]: &[Lanes; 3], team: Mask) -> [Lanes; 2] {
    let uniform = |value: u64, predicate: bool| [[value; WARP_SIZE], [predicate.into(); WARP_SIZE]];
    let votes = || true_lanes(values) & team;
    let equal_to = |lane: usize, mask: u64| mask_where(values, |value| (value ^ values[lane]) & mask == 0) & team;
    match operation {
        WarpOperation::Shuffle(mode) => {
            let mut results = uniform(0, false);
            for lane in lanes_of(team) {
                let source = shuffle_source(mode, lane as i32, selectors[lane] as i32, limits[lane] as i32);
                (results[0][lane], results[1][lane]) = (values[source.unwrap_or(lane)], source.is_some().into());
            }
            results
        }
        WarpOperation::VoteAll => uniform((votes() == team).into(), false),
        WarpOperation::VoteAny => uniform((votes() != 0).into(), false),
        WarpOperation::VoteUniform => uniform((votes() == 0 || votes() == team).into(), false),
        WarpOperation::Ballot => uniform(votes().into(), false),
        WarpOperation::MatchAny(width) => [std::array::from_fn(|lane| equal_to(lane, width.mask).into()); 2],
        WarpOperation::MatchAll(width) if equal_to(first_lane(team), width.mask) == team => uniform(team.into(), true),
        WarpOperation::Reduce(reduction, width) => {
            let combine = |a: u64, b: u64| match reduction {
                Reduction::Add => a.wrapping_add(b),
                Reduction::Min => std::cmp::min_by_key(a, b, |&value| width.key(value)),
                Reduction::Max => std::cmp::max_by_key(a, b, |&value| width.key(value)),
                Reduction::And => a & b,
                Reduction::Or => a | b,
                Reduction::Xor => a ^ b,
            };
            uniform(lanes_of(team).map(|lane| values[lane]).reduce(combine).unwrap_or(0), false)
        }
        WarpOperation::MatchAll(_) | WarpOperation::Synchronize | WarpOperation::MatrixMultiply { .. } => {
            uniform(0, false)
        }
    }
}

/// The lane that `lane` reads, if that is inside its segment.
fn shuffle_source(mode: Shuffle, lane: i32, selector: i32, limits: i32) -> Option<usize> {
    let (selector, clamp, segment) = (selector & 31, limits & 31, limits >> 8 & 31);
    let bound = lane & segment | clamp & !segment;
    let source = match mode {
        Shuffle::Up => lane - selector,
        Shuffle::Down => lane + selector,
        Shuffle::Butterfly => lane ^ selector,
        Shuffle::Index => lane & segment | selector & !segment,
    };
    (if mode == Shuffle::Up { source >= bound } else { source <= bound }).then_some(source as usize)
}
