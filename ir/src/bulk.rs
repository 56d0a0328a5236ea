//! Kernel operations that move or multiply several values at once.

use crate::op::named_enum;
use crate::{Builder, Op, Space, Type, Value};

/// The widest access of one thread.
pub const VECTOR_BYTES: u32 = 16;

named_enum! {
    /// An access is aligned to its whole size.
    Bulk {
        /// `pointer -> values`: two or four of one type, of 4 or 8 bytes each, and at most [`VECTOR_BYTES`] in all.
        Load = "load_vector",
        /// `pointer, values`, likewise.
        Store = "store_vector",
        /// `shared pointer, global pointer, bytes, bool`. Starts to copy a constant 4, 8 or 16 bytes. If the `bool` is
        /// false it writes zeros, and reads nothing.
        Copy = "copy_async",
        /// Makes a group of the copies that the thread has started since the last group.
        Commit = "commit_copies",
        /// `count`: waits until at most this constant number of the thread's latest groups are unfinished.
        Wait = "wait_copies",
        /// `A, B, C -> A * B + C` in `f64`, by a whole warp, as fused multiply-adds in ascending order. Each thread has
        /// its share of each matrix, as PTX lays them out: 1, 1 and 2 values for 8 x 8 x 4, or 4, 2 and 4 for 16 x 8 x 8.
        Multiply = "matrix_multiply",
    }
}

impl Bulk {
    /// Whether the types fit, and the rule in words.
    pub(crate) fn type_rule(self, args: &[Type], results: &[Type]) -> (bool, &'static str) {
        let is_vector = |types: &[Type]| {
            matches!(types.len(), 2 | 4)
                && types.iter().all(|&ty| ty == types[0] && !ty.is_ptr())
                && (4..=VECTOR_BYTES / types.len() as u32).contains(&types[0].bytes())
        };
        match self {
            Bulk::Load => (matches!(args, [Type::Ptr(_)]) && is_vector(results), "takes a pointer and gives a vector"),
            Bulk::Store => (
                matches!(args, [Type::Ptr(_), values @ ..] if is_vector(values)) && results.is_empty(),
                "takes a pointer and a vector",
            ),
            Bulk::Copy => (
                args == [Type::Ptr(Space::Shared), Type::Ptr(Space::Global), Type::I32, Type::Bool]
                    && results.is_empty(),
                "takes a shared pointer, a global one, an i32 and a bool",
            ),
            Bulk::Commit => (args.is_empty() && results.is_empty(), "takes and gives nothing"),
            Bulk::Wait => (args == [Type::I32] && results.is_empty(), "takes an i32"),
            Bulk::Multiply => (
                matches!((args.len(), results.len()), (4, 2) | (10, 4))
                    && args.iter().chain(results).all(|&ty| ty == Type::F64),
                "takes 4 f64 and gives 2, or takes 10 and gives 4",
            ),
        }
    }
}

impl Builder<'_> {
    pub fn bulk(&mut self, op: Bulk, args: &[Value], results: &[Type]) -> Vec<Value> {
        let inst = self.inst(Op::Bulk(op), args, results);
        self.function[inst].results.to_vec()
    }

    /// Loads `count` neighbours with one access.
    pub fn load_many(&mut self, ty: Type, count: u32, pointer: Value) -> Vec<Value> {
        match count {
            1 => vec![self.load(ty, pointer)],
            _ => self.bulk(Bulk::Load, &[pointer], &vec![ty; count as usize]),
        }
    }

    pub fn store_many(&mut self, pointer: Value, values: &[Value]) {
        match *values {
            [only] => self.store(pointer, only),
            _ => _ = self.bulk(Bulk::Store, &[&[pointer], values].concat(), &[]),
        }
    }
}
