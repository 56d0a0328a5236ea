//! A warp: its groups of lanes that run together, their call frames, and their registers.

use std::cmp::Reverse;

use super::async_copy::AsyncCopies;
use super::stack::Stack;
use crate::hardware::WARP_SIZE;
use crate::lanes::{Lanes, Mask, copy_lanes, lanes_of};
use crate::memory::shadow::Stamp;
use crate::program::Code;
use crate::program::instruction::{Instruction, Operand, Register};

/// An instruction of a function.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Place {
    pub function: usize,
    pub index: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Ready,
    /// It seemed to be spinning, and lets the rest of the block run first.
    Yielded,
    AtBarrier {
        number: u8,
    },
    InCollective,
}

/// Lanes that are at the same instruction of the same call.
#[derive(Clone, Copy)]
pub struct Group {
    pub mask: Mask,
    pub frame: usize,
    pub index: usize,
    pub state: State,
}

/// One call, shared by the lanes that made it together. Frame 0 is the kernel's.
#[derive(Default)]
pub struct Frame {
    pub function: usize,
    pub registers: Vec<Lanes>,
    /// The lanes that have not returned. Without any, the frame is free.
    pub lanes: Mask,
    pub depth: u32,
    pub caller: usize,
    pub call_index: usize,
    pub local_start: usize,
}

/// What the lanes own apart from their registers.
#[derive(Default)]
pub struct Threads {
    /// The warp's number in its block.
    pub warp: usize,
    pub live: Mask,
    pub touched_global: Mask,
    /// When each lane last took part in `bar.warp.sync`.
    pub synchronized: Lanes,
    pub stacks: [Stack; WARP_SIZE],
    pub copies: AsyncCopies,
    /// The latest store that other threads could see.
    pub last_store: (Place, Mask, Stamp),
    /// The addresses that a few recent strong reads used, and how often they repeated. They are kept for each group's
    /// first lane, since groups may take turns at one instruction with different addresses.
    pub polled: [[u64; 8]; WARP_SIZE],
    pub polls: u32,
}

#[derive(Default)]
pub struct Warp {
    pub groups: Vec<Group>,
    pub frames: Vec<Frame>,
    /// Boxed, so that a warp is cheap to move between lists.
    pub threads: Box<Threads>,
}

pub struct Registers<'a> {
    pub values: &'a mut [Lanes],
    pub constants: &'a [Lanes],
}

impl Registers<'_> {
    #[inline]
    pub fn get(&self, operand: Operand) -> &Lanes {
        match operand {
            Operand::Register(Register(index)) => &self.values[index as usize],
            Operand::Constant(index) => &self.constants[index as usize],
        }
    }

    #[inline]
    pub fn set(&mut self, register: Register, values: &Lanes, mask: Mask) {
        copy_lanes(&mut self.values[register.0 as usize], values, mask);
    }

    #[inline]
    pub fn set_all(&mut self, register: Register, value: u64, mask: Mask) {
        self.set(register, &[value; WARP_SIZE], mask);
    }
}

impl Frame {
    pub fn registers<'a>(&'a mut self, code: &'a Code) -> Registers<'a> {
        Registers { values: &mut self.registers, constants: &code.constants }
    }

    /// Sets up the registers and local memory for a call of `function` by `self.lanes`. Old values stay in the
    /// registers, as they would on a GPU.
    pub fn enter(&mut self, function: usize, code: &Code, stacks: &mut [Stack; WARP_SIZE]) {
        self.function = function;
        let function = &code.functions[function];
        if self.registers.len() < function.registers {
            self.registers.resize(function.registers, [0; WARP_SIZE]);
        }
        if function.frame_bytes > 0 {
            self.registers[Register::FRAME.0 as usize] = [self.local_start as u64; WARP_SIZE];
            lanes_of(self.lanes).for_each(|lane| stacks[lane].resize(self.local_start + function.frame_bytes as usize));
        }
    }
}

impl Warp {
    pub fn start(&mut self, warp: usize, live: Mask, kernel: usize, code: &Code) {
        if self.frames.is_empty() {
            self.frames.push(Frame::default());
        }
        self.frames[0].lanes = live;
        self.frames[0].enter(kernel, code, &mut self.threads.stacks);
        self.groups.push(Group { mask: live, frame: 0, index: 0, state: State::Ready });
        (self.threads.warp, self.threads.live, self.threads.touched_global) = (warp, live, 0);
        self.threads.copies.clear();
    }

    pub fn place_of(&self, group: &Group) -> Place {
        Place { function: self.frames[group.frame].function, index: group.index }
    }

    pub fn instruction_of<'c>(&self, group: &Group, code: &'c Code) -> &'c Instruction {
        &code.functions[self.frames[group.frame].function].instructions[group.index]
    }

    /// Adds lanes, joining them to others that are at the same point.
    pub fn add(&mut self, group: Group) {
        let point = |group: &Group| (group.frame, group.index, group.state);
        match self.groups.iter_mut().find(|other| point(other) == point(&group)) {
            Some(other) => other.mask |= group.mask,
            None if group.mask != 0 => self.groups.push(group),
            None => {}
        }
    }

    /// Moves the waiting lanes of `mask` on to their next instruction.
    pub fn release(&mut self, mask: Mask) {
        while let Some(position) =
            self.groups.iter().position(|group| group.mask & mask != 0 && group.state != State::Ready)
        {
            let group = self.groups.swap_remove(position);
            self.add(Group { mask: group.mask & !mask, ..group });
            self.add(Group { mask: group.mask & mask, index: group.index + 1, state: State::Ready, ..group });
        }
    }

    /// Wakes the groups that yielded, and says whether any group can run.
    pub fn resume(&mut self) -> bool {
        while let Some(position) = self.groups.iter().position(|group| group.state == State::Yielded) {
            let group = self.groups.swap_remove(position);
            self.add(Group { state: State::Ready, ..group });
        }
        self.groups.iter().any(|group| group.state == State::Ready)
    }

    /// Takes the group that is furthest behind, with the rank at which it will have caught up with another.
    pub fn take_ready(&mut self, code: &Code) -> Option<(Group, u32)> {
        if let [Group { state: State::Ready, .. }] = self.groups[..] {
            return self.groups.pop().map(|group| (group, u32::MAX));
        }
        let rank = |warp: &Warp, group: &Group| warp.instruction_of(group, code).rank;
        let ready = self.groups.iter().enumerate().filter(|(_, group)| group.state == State::Ready);
        let (position, _) =
            ready.min_by_key(|(_, group)| (Reverse(self.frames[group.frame].depth), rank(self, group)))?;
        let group = self.groups.swap_remove(position);
        let ahead = self.groups.iter().filter(|other| other.state == State::Ready && other.frame == group.frame);
        Some((group, ahead.map(|other| rank(self, other)).min().unwrap_or(u32::MAX)))
    }
}
