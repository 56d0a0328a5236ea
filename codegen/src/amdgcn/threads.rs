//! What a thread knows of its launch, and the operations by which threads work together.

use polygpu_ir::{ANY_BLOCK, Atomic, Binary, Diagnostic, GridRegister, InstData, Linkage, Space};

use super::printer::{Printer, compute};
use crate::device::{space_of, unprintable};

/// The barriers and the shuffle.
///
/// AMD's barrier counts wavefronts, wherever each one is, and has no vote. So a vote is a word of shared memory that is
/// cleared, set and read, with a barrier after each step. A cheaper one would need state, which a wavefront's idle
/// lanes do not keep up to date.
pub const HELPERS: &str = include_str!("helpers.ll");

/// Where the hidden arguments of a version 5 code object have the three 16-bit sizes of a block. The three 32-bit
/// counts of blocks come first.
const HIDDEN_BLOCK_SIZES: u8 = 12;

fn update_name(op: Binary) -> Option<&'static str> {
    use Binary::*;
    match op {
        SMin => Some("min"),
        SMax => Some("max"),
        Add | FAdd | And | Or | Xor | UMin | UMax => Some(op.name()),
        _ => None,
    }
}

impl Printer<'_, '_> {
    pub fn grid(&mut self, register: GridRegister, axis: u8) -> String {
        let letter = char::from(b'x' + axis);
        match (register, self.function.linkage) {
            (GridRegister::ThreadIndex, _) => self.intrinsic("i32", &format!("amdgcn.workitem.id.{letter}"), &[]),
            (GridRegister::BlockIndex, _) => self.intrinsic("i32", &format!("amdgcn.workgroup.id.{letter}"), &[]),
            (GridRegister::BlockCount, _) => self.hidden_argument("i32", 4 * axis),
            (GridRegister::BlockSize, Linkage::Kernel { block }) if block != ANY_BLOCK => {
                format!("add i32 {}, 0", block[usize::from(axis)])
            }
            (GridRegister::BlockSize, _) => {
                let load = self.hidden_argument("i16", HIDDEN_BLOCK_SIZES + 2 * axis);
                format!("zext i16 {} to i32", self.named(&load))
            }
        }
    }

    fn hidden_argument(&mut self, ty: &str, offset: u8) -> String {
        let call = self.intrinsic("ptr addrspace(4)", "amdgcn.implicitarg.ptr", &[]);
        let start = self.named(&call);
        let address = compute!(self, "getelementptr i8, ptr addrspace(4) {start}, i64 {offset}");
        format!("load {ty}, ptr addrspace(4) {address}")
    }

    pub fn atomic(&mut self, atomic: Atomic, data: &InstData) -> Result<String, Diagnostic> {
        let scope = match space_of(self.function.ty(data.args[0])) {
            Space::Local => return Err(unprintable(data)),
            Space::Shared => "syncscope(\"workgroup\") monotonic",
            Space::Generic | Space::Global => "syncscope(\"agent\") monotonic",
        };
        let value = if atomic == Atomic::Store { data.args[1] } else { data.results[0] };
        let (ty, align) = (self.ty(value), self.function.ty(value).bytes());
        let (pointer, operand) = (self.typed(data.args[0]), |position| self.typed(data.args[position]));
        let name = match atomic {
            Atomic::Load => return Ok(format!("load atomic {ty}, {pointer} {scope}, align {align}")),
            Atomic::Store => return Ok(format!("store atomic {}, {pointer} {scope}, align {align}", operand(1))),
            Atomic::CompareSwap => {
                let pair = compute!(self, "cmpxchg {pointer}, {}, {} {scope} monotonic", operand(1), operand(2));
                return Ok(format!("extractvalue {{ {ty}, i1 }} {pair}, 0"));
            }
            Atomic::Exchange => "xchg",
            Atomic::Update(op) => update_name(op).ok_or_else(|| unprintable(data))?,
        };
        // Kernels work on `hipMalloc`'s memory, where the hardware's own operations are right. LLVM still makes a loop of
        // an addition that would flush subnormals.
        Ok(format!("atomicrmw {name} {pointer}, {} {scope}, !amdgpu.no.fine.grained.memory !{{}}", operand(1)))
    }
}
