//! Where an array's accessed box lies in its device buffer.

use polygpu_abi::{Array, ArrayInfo};

use crate::footprint::extent;

/// The size of the buffer, and the offset in it of the element whose subscripts are all 0. That may be outside.
pub struct Layout {
    pub bytes: usize,
    origin: i64,
}

impl Layout {
    /// Sets the pitches. `None` means that the box is too large for any device.
    pub fn choose(array: &mut Array, info: &ArrayInfo) -> Option<Layout> {
        let (unit, align) = (i64::from(info.unit), i64::from(info.align.max(info.unit)));
        let (row, outer) = array.dimensions[..info.rank as usize].split_last_mut()?;
        row.pitch = unit;
        let row_start = row.accessed.first.wrapping_mul(unit);
        let row_bytes = i64::try_from(extent(row.accessed)).ok()?.checked_mul(unit)?;
        // Each row starts as near a sector's start as an aligned origin allows.
        let lead = row_start.rem_euclid(align);
        let (mut origin, mut bytes) = (lead.wrapping_sub(row_start), lead.checked_add(row_bytes)?);
        let mut pitch = padded(row_bytes, align)?;
        for dimension in outer.iter_mut().rev() {
            let count = i64::try_from(extent(dimension.accessed)).ok()?;
            dimension.pitch = pitch;
            origin = origin.wrapping_sub(dimension.accessed.first.wrapping_mul(pitch));
            bytes = bytes.checked_add((count - 1).checked_mul(pitch)?)?;
            pitch = pitch.checked_mul(count)?;
        }
        Some(Layout { bytes: bytes as usize, origin })
    }

    pub fn origin(&self, buffer: u64) -> u64 {
        buffer.wrapping_add_signed(self.origin)
    }

    /// The same for a mask, which has one byte for each element of the buffer.
    pub fn mask_origin(&self, mask_buffer: u64, unit: u32) -> u64 {
        mask_buffer.wrapping_add_signed(self.origin / i64::from(unit))
    }
}

/// Rounds a row up to cache lines, or to sectors, where that wastes at most a quarter.
fn padded(row_bytes: i64, align: i64) -> Option<i64> {
    let multiple = [128, 32].into_iter().find(|multiple| row_bytes >= 4 * multiple).unwrap_or(1).max(align);
    Some(row_bytes.checked_add(multiple - 1)? & -multiple)
}
