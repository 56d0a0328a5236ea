//! One allocation or variable: its bytes and their shadow.

use super::shadow::Cell;

const COARSEST_CELL_BITS: u32 = 3;
const JUNK: u8 = 0xa5;

pub struct Region {
    pub base: u64,
    pub size: u64,
    /// The variable's name; empty for a plain allocation.
    pub name: String,
    pub read_only: bool,
    /// Empty until first used, so that dry mode and untouched allocations cost no host memory.
    pub bytes: Vec<u8>,
    /// One cell for every `1 << cell_bits` bytes. Cells are as large as the smallest access so far allows.
    pub cells: Vec<Cell>,
    pub cell_bits: u32,
}

impl Region {
    pub fn new(base: u64, size: u64, name: &str) -> Region {
        let (bytes, cells) = (Vec::new(), Vec::new());
        let cell_bits = COARSEST_CELL_BITS.min(base.trailing_zeros());
        Region { base, size, name: name.into(), read_only: false, bytes, cells, cell_bits }
    }

    /// Drops the contents if the size changes.
    pub fn resize(&mut self, size: u64) {
        if size != self.size {
            *self = Region::new(self.base, size, &self.name);
        }
    }

    #[inline]
    pub fn contains(&self, address: u64, size: u64) -> bool {
        let offset = address.wrapping_sub(self.base);
        offset <= self.size && size <= self.size - offset
    }

    pub fn describe(&self, address: u64) -> String {
        let (offset, size) = (address.wrapping_sub(self.base) as i64, self.size);
        match self.name.as_str() {
            "" => format!("{address:#x} (offset {offset} in an allocation of {size} bytes)"),
            name => format!("{address:#x} (offset {offset} in the {size} bytes of `{name}`)"),
        }
    }

    /// Makes the region ready for accesses whose offset and size are multiples of `1 << alignment_bits`.
    #[inline]
    pub fn prepare(&mut self, alignment_bits: u32) {
        if self.bytes.is_empty() || alignment_bits < self.cell_bits {
            self.refine(alignment_bits.min(self.cell_bits));
        }
    }

    #[cold]
    fn refine(&mut self, cell_bits: u32) {
        if self.bytes.is_empty() {
            self.bytes = vec![0; self.size as usize];
        }
        let mut cells = vec![Cell::default(); self.size.div_ceil(1 << cell_bits) as usize];
        for (parts, whole) in cells.chunks_mut(1 << (self.cell_bits - cell_bits)).zip(&self.cells) {
            // Leaving untouched cells alone leaves their pages unmapped.
            if *whole != Cell::default() {
                parts.fill(*whole);
            }
        }
        (self.cells, self.cell_bits) = (cells, cell_bits);
    }

    /// Marks a range inside the region as initialised by the host, and returns it to be filled.
    pub fn host_write(&mut self, address: u64, size: usize) -> &mut [u8] {
        let start = (address - self.base) as usize;
        let end = start + size;
        let edges = if end as u64 == self.size { start } else { start | end };
        self.prepare(edges.trailing_zeros());
        self.cells[start >> self.cell_bits..end.div_ceil(1 << self.cell_bits)].fill(super::shadow::HOST_WRITTEN);
        &mut self.bytes[start..end]
    }

    /// Copies out a range inside the region. Uninitialised bytes are allowed, since they may be padding. They arrive as
    /// junk, so that a host that counts on zeros goes wrong.
    pub fn host_read(&self, address: u64, destination: &mut [u8]) {
        let start = (address - self.base) as usize;
        let end = start + destination.len();
        let Some(bytes) = self.bytes.get(start..end) else { return destination.fill(JUNK) };
        destination.copy_from_slice(bytes);
        let cells = start >> self.cell_bits..end.div_ceil(1 << self.cell_bits);
        for cell in cells.filter(|&cell| matches!(self.cells[cell], [0, _])) {
            let [from, to] = [cell, cell + 1].map(|cell| (cell << self.cell_bits).clamp(start, end) - start);
            destination[from..to].fill(JUNK);
        }
    }
}
