//! Calls, returns and the end of a thread.

use super::access::Data;
use super::stack::Stack;
use super::warp::{Frame, Group, Warp};
use super::{Machine, Result, finding};
use crate::error::FaultKind;
use crate::hardware::{self, WARP_SIZE};
use crate::lanes::{Mask, first_lane, lanes_of, mask_where};
use crate::memory::FUNCTION_WINDOW;
use crate::program::Code;
use crate::program::instruction::{Call, Kind, Operand, Slot};

/// A GPU's default stack of 1 kB for each thread overflows well before this.
const MAX_CALL_DEPTH: u32 = 1024;

/// Copies arguments or results from one frame's slots to another's.
fn pass(code: &Code, warp: &mut Warp, mask: Mask, from: (usize, &[Slot]), to: (usize, &[Slot])) {
    let stacks: &mut [Stack; WARP_SIZE] = &mut warp.threads.stacks;
    let [source, target] = warp.frames.get_disjoint_mut([from.0, to.0]).expect("a caller and its callee");
    let range = |frame: &Frame, offset: u32, bytes: u32| {
        frame.local_start + offset as usize..frame.local_start + (offset + bytes) as usize
    };
    for (&from, &to) in from.1.iter().zip(to.1) {
        let mut values = [0; WARP_SIZE];
        match (from, to) {
            (Slot::Frame { offset, bytes }, Slot::Frame { offset: target_offset, .. }) => {
                let (from, to) = (range(source, offset, bytes), range(target, target_offset, bytes));
                for lane in lanes_of(mask) {
                    stacks[lane].write(to.clone());
                    stacks[lane].bytes.copy_within(from.clone(), to.start);
                }
                continue;
            }
            (Slot::Frame { offset, bytes }, _) => {
                lanes_of(mask)
                    .for_each(|lane| values[lane] = Data::read(&stacks[lane].bytes[range(source, offset, bytes)]).0);
            }
            (Slot::Value { operand, .. }, _) => values = *source.registers(code).get(operand),
        }
        match to {
            Slot::Value { operand: Operand::Register(register), .. } => {
                target.registers(code).set(register, &values, mask)
            }
            Slot::Value { .. } => unreachable!("the loader accepts no literal as a destination"),
            Slot::Frame { offset, bytes } => {
                for lane in lanes_of(mask) {
                    stacks[lane]
                        .write(range(target, offset, bytes))
                        .copy_from_slice(&values[lane].to_le_bytes()[..bytes as usize]);
                }
            }
        }
    }
}

impl Machine<'_> {
    pub(super) fn call(&mut self, warp: &mut Warp, group: Group, call: &Call) -> Result<()> {
        let addresses = *warp.frames[group.frame].registers(self.code).get(call.callee);
        let mut remaining = group.mask;
        while remaining != 0 {
            let address = addresses[first_lane(remaining)];
            let mask = remaining & mask_where(&addresses, |other| other == address);
            self.enter(warp, Group { mask, ..group }, call, address)?;
            remaining &= !mask;
        }
        Ok(())
    }

    fn enter(&self, warp: &mut Warp, group: Group, call: &Call, address: u64) -> Result<()> {
        let (index, lane) = (address.wrapping_sub(FUNCTION_WINDOW) as usize, first_lane(group.mask));
        let callee =
            self.code.functions.get(index).filter(|callee| !callee.instructions.is_empty() && call.matches(callee));
        let Some(callee) = callee else {
            return Err(finding(FaultKind::Trap, lane, format!("{address:#x} is no function with these parameters")));
        };
        let caller = &warp.frames[group.frame];
        let caller_end = caller.local_start + self.code.functions[caller.function].frame_bytes as usize;
        let local_start = caller_end.next_multiple_of(callee.frame_alignment.max(1) as usize);
        let depth = caller.depth + 1;
        if depth > MAX_CALL_DEPTH || local_start + callee.frame_bytes as usize > hardware::LOCAL_BYTES as usize {
            let detail = format!("`{}` is called at depth {depth}, with {local_start} local bytes in use", callee.name);
            return Err(finding(FaultKind::StackOverflow, lane, detail));
        }
        let slot = warp.frames.iter().position(|frame| frame.lanes == 0).unwrap_or_else(|| {
            warp.frames.push(Frame::default());
            warp.frames.len() - 1
        });
        let frame = &mut warp.frames[slot];
        (frame.lanes, frame.depth, frame.local_start) = (group.mask, depth, local_start);
        (frame.caller, frame.call_index) = (group.frame, group.index);
        frame.enter(index, self.code, &mut warp.threads.stacks);
        pass(self.code, warp, group.mask, (group.frame, &call.arguments), (slot, &callee.parameters));
        warp.add(Group { frame: slot, index: 0, ..group });
        Ok(())
    }

    pub(super) fn return_to_caller(&self, warp: &mut Warp, group: Group) {
        let frame = &warp.frames[group.frame];
        let (callee, site) =
            (&self.code.functions[frame.function], Group { frame: frame.caller, index: frame.call_index, ..group });
        if let Kind::Call(call) = &warp.instruction_of(&site, self.code).kind {
            pass(self.code, warp, group.mask, (group.frame, &callee.results), (site.frame, &call.results));
        }
        self.leave(warp, group.frame, group.mask);
        warp.add(Group { index: site.index + 1, ..site });
    }

    fn leave(&self, warp: &mut Warp, frame: usize, mask: Mask) {
        let frame = &mut warp.frames[frame];
        frame.lanes &= !mask;
        if self.code.functions[frame.function].frame_bytes > 0 {
            lanes_of(mask).for_each(|lane| warp.threads.stacks[lane].resize(frame.local_start));
        }
    }

    pub(super) fn exit(&mut self, warp: &mut Warp, group: Group) {
        let mut frame = group.frame;
        while frame != 0 {
            self.leave(warp, frame, group.mask);
            frame = warp.frames[frame].caller;
        }
        self.leave(warp, 0, group.mask);
        let threads = &mut warp.threads;
        threads.live &= !group.mask;
        self.counters.max_threads += u64::from((threads.touched_global & group.mask).count_ones());
        let (place, lanes, time) = threads.last_store;
        if lanes & group.mask != 0 && time >= self.timeline.last_barrier {
            self.barriers.note_store_before_exit(place);
        }
    }
}
