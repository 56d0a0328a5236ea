//! Boxes of arrays in shared memory, and their padding.

use polygpu_ir::{Inst, Type, VECTOR_BYTES};
use polygpu_poly::Expr;

/// The width of a bank of shared memory.
const BANK_BYTES: u32 = 4;

/// A box of an array that the threads of a block copy to shared memory together.
pub struct Tile {
    pub array: usize,
    pub ty: Type,
    /// The first subscripts.
    pub origin: Vec<Expr>,
    pub extents: Vec<u32>,
    /// The dimension along which its neighbours in device memory lie.
    pub row: usize,
    /// Which subscripts, as counters, the kernel may read. The tile holds zero for the others.
    pub present: Expr,
    /// Which are copied back after a strip, if the tile is written.
    pub stored: Option<Expr>,
    /// Each access that the tile serves, with its statement, and its position at the block's first point.
    pub accesses: Vec<(usize, Inst, Vec<i64>)>,
    /// How positions change with a step along each axis, and last with a step in the strip.
    pub moves: Vec<Vec<i64>>,
}

/// Where a tile's elements are in shared memory.
pub struct Layout {
    /// Bytes between positions of each dimension.
    pub pitches: Vec<u32>,
    pub bytes: u32,
}

impl Tile {
    pub fn moves_with(&self, direction: usize) -> bool {
        self.moves[direction].iter().any(|&step| step != 0)
    }

    /// Whether a step in this direction leads to a neighbour in device memory.
    pub fn runs_along(&self, direction: usize) -> bool {
        let is_row = |dimension| dimension == self.row && dimension + 1 == self.extents.len();
        self.moves[direction].iter().enumerate().all(|(dimension, step)| step.abs() == i64::from(is_row(dimension)))
            && self.moves_with(direction)
    }

    /// Rows are an odd multiple of what is read from each at a time, so that the rows of a warp are in different
    /// banks. The tensor cores' operands are read four elements at a time.
    pub fn layout(&self, for_tensor_cores: bool) -> Layout {
        let (element, strip) = (self.ty.bytes(), self.moves.len() - 1);
        let leaves_row =
            |steps: &Vec<i64>| steps.iter().enumerate().any(|(dimension, &step)| dimension != self.row && step != 0);
        let is_read_in_vectors = self.runs_along(strip)
            && self.stored.is_none()
            && element >= BANK_BYTES
            && (self.extents[self.row] * element).is_multiple_of(VECTOR_BYTES);
        let read_at_a_time = match self.moves[..strip.min(2)].iter().any(leaves_row) {
            _ if for_tensor_cores => Some((4 * element).max(VECTOR_BYTES)),
            true => Some(if is_read_in_vectors { VECTOR_BYTES } else { element.max(BANK_BYTES) }),
            false => None,
        };
        let (mut pitches, mut pitch) = (vec![0; self.extents.len()], element);
        for dimension in (0..self.extents.len()).rev() {
            pitches[dimension] = pitch;
            pitch = pitch.saturating_mul(self.extents[dimension]);
            if let Some(unit) = read_at_a_time.filter(|_| dimension == self.row && dimension > 0) {
                pitch = (pitch.div_ceil(unit) | 1).saturating_mul(unit);
            }
        }
        Layout { pitches, bytes: pitch.checked_next_multiple_of(VECTOR_BYTES).unwrap_or(u32::MAX) }
    }
}

impl Layout {
    /// The bytes from the tile's start to a position.
    pub fn offset(&self, position: &[i64]) -> i64 {
        position.iter().zip(&self.pitches).map(|(at, &pitch)| at * i64::from(pitch)).sum()
    }
}
