//! Decoded instructions. One PTX instruction may become several, of which only the first is counted.

use super::types::{Type, Width};
use crate::lanes::LaneFunction;

/// An index into the registers of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(pub u32);

impl Register {
    /// The local address at which the function's frame starts.
    pub const FRAME: Register = Register(0);
    /// Takes results that nobody wants.
    pub const SINK: Register = Register(1);
    pub const CARRY: Register = Register(2);
    /// These hold values between the parts of one PTX instruction.
    pub const SCRATCH: std::ops::Range<u32> = 3..9;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(Register),
    /// An index into the module's constants.
    Constant(u32),
}

impl Operand {
    pub const ZERO: Operand = Operand::Constant(0);
}

impl From<Register> for Operand {
    fn from(register: Register) -> Operand {
        Operand::Register(register)
    }
}

#[derive(Clone, Copy)]
pub struct Guard {
    pub predicate: Register,
    pub negated: bool,
}

pub struct Instruction {
    pub kind: Kind,
    pub guard: Option<Guard>,
    pub counted: bool,
    /// Diverged lanes run lowest rank first, which brings them together again.
    pub rank: u32,
}

pub enum Kind {
    Compute {
        function: LaneFunction,
        destination: Register,
        sources: [Operand; 4],
    },
    ReadSpecial {
        destination: Register,
        special: Special,
    },
    /// A scalar load of a kernel parameter by name, whose bounds were checked at load time.
    ReadParameter {
        destination: Register,
        offset: u32,
        element: Type,
    },
    Load {
        access: Access,
        destinations: [Register; 4],
    },
    Store {
        access: Access,
        sources: [Operand; 4],
    },
    /// `update` maps the old value and the two operands to the new value.
    Atomic {
        access: Access,
        update: LaneFunction,
        destination: Register,
        operands: [Operand; 2],
    },
    Fence,
    Sleep,
    /// Copies `source_bytes` bytes and fills the rest with zeros.
    AsyncCopy {
        destination: Access,
        source: Access,
        source_bytes: Operand,
    },
    AsyncCommit,
    AsyncWait {
        pending_groups: u32,
    },
    /// Without an index there is one target.
    Branch {
        targets: Vec<u32>,
        index: Option<Operand>,
    },
    Call(Call),
    Return,
    Exit,
    Trap,
    /// The whole body of `vprintf`.
    Print,
    Barrier(Barrier),
    Collective(Collective),
}

#[derive(Clone, Copy)]
pub enum Special {
    ThreadIndex(usize),
    BlockSize(usize),
    BlockIndex(usize),
    GridSize(usize),
    Lane,
    Warp,
    ActiveMask,
    DynamicSharedBytes,
    /// The warp instructions of the launch so far.
    Clock,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Generic,
    Global,
    Constant,
    Shared,
    Local,
    /// The arguments of the kernel.
    Parameter,
    /// The `.param` variables of calls. They live in local memory, and may have uninitialised padding.
    CallParameter,
}

#[derive(Clone, Copy)]
pub struct Address {
    pub base: Operand,
    pub offset: i64,
    /// The base is a 32-bit register.
    pub narrow: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Weak,
    /// Atomic, volatile or relaxed: it does not race with others of its kind.
    Strong,
    /// `ld.global.nc`, whose cache may not show what the launch itself stored.
    NonCoherent,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub space: Space,
    pub address: Address,
    pub element: Type,
    pub elements: u8,
    pub mode: Mode,
}

impl Access {
    pub fn bytes(&self) -> usize {
        self.element.bytes() as usize * usize::from(self.elements)
    }
}

/// Where an argument or result lives, on either side of a call.
#[derive(Clone, Copy)]
pub enum Slot {
    Value { operand: Operand, bytes: u32 },
    Frame { offset: u32, bytes: u32 },
}

impl Slot {
    pub fn bytes(&self) -> usize {
        let (Slot::Value { bytes, .. } | Slot::Frame { bytes, .. }) = *self;
        bytes as usize
    }
}

pub struct Call {
    /// The address of the function.
    pub callee: Operand,
    pub results: Vec<Slot>,
    pub arguments: Vec<Slot>,
}

impl Call {
    pub fn matches(&self, callee: &super::Function) -> bool {
        let agree = |one: &[Slot], other: &[Slot]| one.iter().map(Slot::bytes).eq(other.iter().map(Slot::bytes));
        agree(&self.results, &callee.results) && agree(&self.arguments, &callee.parameters)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BarrierAction {
    Wait,
    /// Signals without waiting.
    Arrive,
    Count,
    All,
    Any,
}

pub struct Barrier {
    pub action: BarrierAction,
    /// All threads must come to this very instruction.
    pub aligned: bool,
    pub number: Operand,
    /// Zero means the whole block.
    pub threads: Operand,
    pub predicate: Operand,
    pub destination: Register,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reduction {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WarpOperation {
    Synchronize,
    Shuffle(Shuffle),
    VoteAll,
    VoteAny,
    VoteUniform,
    Ballot,
    MatchAny(Width),
    MatchAll(Width),
    Reduce(Reduction, Width),
    /// An f64 product of `rows` by 8 by `depth`. The sources are the fragments of A, B and C in that order.
    MatrixMultiply {
        rows: usize,
        depth: usize,
    },
}

/// An instruction that waits for the other lanes of `members`.
pub struct Collective {
    pub operation: WarpOperation,
    pub members: Operand,
    pub destinations: Vec<Register>,
    pub sources: Vec<Operand>,
}
