//! Arrays whose subscripts depend on data, or whose rows are reached through pointers.
//!
//! A *windowed* dimension has subscripts that the compiler cannot bound. The host code gives `begin` spans that hold
//! only the affine accesses there, and the runtime widens them. A kernel tests each other subscript against the
//! accessed span. After a miss it records the subscript and sets the status word, and the host code repeats all launches
//! for as long as `again` says so.
//!
//! In a region with windows, launches take turns at two status words that are four bytes apart. A kernel that finds the
//! other word set sets its own and returns, so nothing runs on the results of a launch that missed.

use crate::Span;

/// The bits in which the addresses of the two status words differ.
pub const OTHER_STATUS: u64 = 4;

/// A level of pointers, as in `double **a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Table {
    /// How many of the array's dimensions lead to the pointer, with those of earlier tables. The later dimensions
    /// count from where it points.
    pub dimensions: u32,
    /// Bytes that are added before the pointer is loaded.
    pub offset: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct IrregularInfo {
    pub tables: Vec<Table>,
    /// In ascending order.
    pub windowed: Vec<u32>,
    /// Read through a window, which makes all of the accessed box live-in.
    pub is_gathered: bool,
    /// Written through a window, which makes all of the accessed box the written one.
    pub is_scattered: bool,
    /// [`Irregular::slants`] is given.
    pub is_slanted: bool,
}

/// What an irregular array has in one run, besides its boxes.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Irregular {
    /// A guess at the extent of the first windowed dimension, or 0.
    pub expected: f64,
    /// These hold `column - row` and `column + row` of every access, where the row is the last subscript in a table
    /// and the column the next. They keep the rows of a triangle from reaching into each other.
    pub slants: [Span; 2],
    /// Set by the runtime: two zeroed words for each dimension. Kernels raise them to [`MISS_BIASES`] xor the least and
    /// the greatest subscript that missed, as unsigned numbers.
    pub misses: u64,
    /// Set by the runtime if there is a [`IrregularInfo::ragged_dimension`]: for each row of the accessed box, an
    /// `i64` that says how many subscripts of the window the row has.
    pub row_lengths: u64,
    /// Set by the runtime: a thread with more operations than this in one loop sets the status word.
    pub patience: i64,
}

/// They make the lowest subscript and the highest the greatest unsigned number.
pub const MISS_BIASES: [i64; 2] = [i64::MAX, i64::MIN];

impl IrregularInfo {
    pub fn is_regular(&self) -> bool {
        self.tables.is_empty() && self.windowed.is_empty()
    }

    /// How many dimensions choose a row.
    pub fn table_dimensions(&self) -> usize {
        self.tables.last().map_or(0, |table| table.dimensions as usize)
    }

    /// The first dimension inside a row, if it is windowed. Each row may then end at another subscript.
    pub fn ragged_dimension(&self) -> Option<usize> {
        self.tables.last().filter(|table| self.windowed.contains(&table.dimensions)).map(|_| self.table_dimensions())
    }
}
