//! Arrays whose rows are reached through tables of pointers. On the device they are dense, like any other.
//!
//! Rows at equal distances get real strides, and are copied as usual. Otherwise the array gets strides in a space of
//! its own, where the high bits of an address number the row, and each copy goes through [`Rows::locate`].

use std::ops::Range;
use std::ptr;

use polygpu_abi::{Array, ArrayInfo, Dimension, Span};

use crate::failure::{Reason, Result};
use crate::footprint::{self, ACCESSED, Footprint, WRITTEN, contains, extent};
use crate::probe::{self, Pages};

/// The host's list of more rows than this would take gigabytes.
const MOST_ROWS: i128 = 1 << 26;

#[derive(Clone, PartialEq, Eq)]
struct Row {
    /// The address of the first byte of the accessed box in this row.
    start: usize,
    /// The addresses that the region may access. A null row has none.
    bytes: Range<usize>,
    is_written: bool,
}

#[derive(PartialEq, Eq)]
pub struct Rows {
    /// In the order of their subscripts.
    rows: Vec<Row>,
    /// The bytes from a row's pointer to its start.
    lead: i128,
    /// The bytes of the accessed box in one row, from the first to the last.
    length: usize,
    /// The stride of the first dimension inside a row, if it is positive, and the length of one subscript's part.
    columns: Option<(usize, usize)>,
    /// The length below which a row is never cut. Rows are cut only if kernels test their lengths.
    least_length: usize,
}

/// Memory that takes part in the overlap check.
struct Piece {
    bytes: Range<usize>,
    is_written: bool,
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
    Row {
        array: usize,
        row: usize,
    },
    /// These have the number of their footprint.
    Table(usize),
    Plain(usize),
}

#[derive(Default)]
struct Pieces {
    all: Vec<Piece>,
    footprints: Vec<Footprint>,
}

/// Follows the tables, checks for the rows what [`footprint::check`] does for other arrays, and gives the arrays new
/// bases and strides. The result has an entry for each array whose addresses are then not the host's.
///
/// `affine` has the same arrays, with windows that hold only the affine accesses. Without windows it may be empty.
pub fn find(arrays: &mut [Array], affine: &[Array], infos: &[ArrayInfo]) -> Result<Vec<Option<Rows>>> {
    let mut found: Vec<Option<Rows>> = infos.iter().map(|_| None).collect();
    if infos.iter().all(|info| info.irregular.tables.is_empty()) {
        return Ok(found);
    }
    let mut pieces = Pieces::default();
    for (index, (array, info)) in arrays.iter().zip(infos).enumerate() {
        for (select, is_written) in [(ACCESSED, false), (WRITTEN, true)] {
            Footprint::of(array, info, select)?.into_iter().for_each(|own| pieces.add(own, is_written, Kind::Plain));
        }
        if !info.irregular.tables.is_empty() && !footprint::is_empty(footprint::dimensions(array, info), ACCESSED) {
            let rows =
                Rows::new(array, affine.get(index).unwrap_or(array), info, &follow_tables(array, info, &mut pieces)?)?;
            pieces.all.extend(rows.rows.iter().enumerate().map(|(row, Row { bytes, is_written, .. })| Piece {
                bytes: bytes.clone(),
                is_written: *is_written,
                kind: Kind::Row { array: index, row },
            }));
            found[index] = Some(rows);
        }
    }
    pieces.all.sort_by_key(|piece| (piece.bytes.start, !matches!(piece.kind, Kind::Row { .. })));
    pieces.cut_ragged_rows(&mut found, infos);
    pieces.check()?;
    for ((array, info), rows) in arrays.iter_mut().zip(infos).zip(&mut found) {
        rows.take_if(|rows| rows.give_real_strides(array, info));
        rows.iter().try_for_each(|rows| rows.give_own_strides(array, info))?;
    }
    Ok(found)
}

/// The bytes of a box's dimensions from an address on.
fn footprint_at(address: i128, unit: usize, dimensions: &[Dimension]) -> Result<Footprint> {
    Ok(Footprint::at(address, unit, dimensions, ACCESSED).ok_or(Reason::AddressRange)?)
}

/// Calls `visit` for each choice of accessed subscripts, in order.
fn for_each_subscripts(dimensions: &[Dimension], chosen: &mut Vec<i64>, visit: &mut impl FnMut(&[i64])) {
    let Some(Span { first, last }) = dimensions.get(chosen.len()).map(ACCESSED) else { return visit(chosen) };
    for subscript in first..=last {
        chosen.push(subscript);
        for_each_subscripts(dimensions, chosen, visit);
        chosen.pop();
    }
}

fn offset_of(subscripts: impl Iterator<Item = i64>, dimensions: &[Dimension]) -> i64 {
    subscripts.zip(dimensions).fold(0, |sum, (subscript, each)| sum.wrapping_add(subscript.wrapping_mul(each.stride)))
}

/// The pointer of each row. A null table has null rows.
fn follow_tables(array: &Array, info: &ArrayInfo, pieces: &mut Pieces) -> Result<Vec<usize>> {
    let (mut pointers, mut from, mut count) = (vec![array.base.addr()], 0, 1i128);
    for table in &info.irregular.tables {
        let dimensions = &array.dimensions[std::mem::replace(&mut from, table.dimensions as usize)..from];
        count = dimensions.iter().fold(count, |count, each| count.saturating_mul(extent(each.accessed)));
        if count > MOST_ROWS {
            return Err(Reason::OutOfMemory.into());
        }
        let mut entries = Vec::with_capacity(count as usize);
        for &pointer in &pointers {
            let start = pointer as i128 + i128::from(table.offset);
            if pointer != 0 {
                let own = footprint_at(start, size_of::<usize>(), dimensions)?;
                if !probe::is_readable(&own) {
                    return Err(Reason::Unreadable.into());
                }
                pieces.add(own, false, Kind::Table);
            }
            for_each_subscripts(dimensions, &mut Vec::new(), &mut |subscripts| {
                let entry = (start as usize).wrapping_add(offset_of(subscripts.iter().copied(), dimensions) as usize);
                // SAFETY: the table has been probed.
                let read = || unsafe { ptr::with_exposed_provenance::<usize>(entry).read_unaligned() };
                entries.push(if pointer == 0 { 0 } else { read() });
            });
        }
        pointers = entries;
    }
    Ok(pointers)
}

impl Rows {
    fn new(array: &Array, affine: &Array, info: &ArrayInfo, pointers: &[usize]) -> Result<Rows> {
        let dimensions = footprint::dimensions(array, info);
        let (outer, inner) = dimensions.split_at(info.irregular.table_dimensions());
        // Any address in the middle of the space will do to measure a row.
        const SOMEWHERE: i128 = 1 << 62;
        let [whole, part] = [inner, &inner[1..]].map(|each| footprint_at(SOMEWHERE, info.unit as usize, each));
        let (whole, is_written) = (whole?, !footprint::is_empty(dimensions, WRITTEN));
        if is_written && whole.may_overlap_itself() {
            return Err(Reason::Overlap.into());
        }
        if !footprint::is_aligned(pointers.iter().fold(0, |bits, pointer| bits | pointer), inner, info) {
            return Err(Reason::Misaligned.into());
        }
        let (lead, length) = (whole.hull().start as i128 - SOMEWHERE, whole.hull().len());
        let columns = usize::try_from(inner[0].stride).ok().filter(|&stride| stride > 0).zip(Some(part?.hull().len()));
        let mut rows = Rows { rows: Vec::with_capacity(pointers.len()), lead, length, columns, least_length: length };
        if info.irregular.ragged_dimension().is_some() {
            rows.least_length = rows.part(inner[0].accessed, affine.dimensions[outer.len()].accessed).end;
        }

        let mut fits = true;
        for_each_subscripts(outer, &mut Vec::new(), &mut |subscripts| {
            let (pointer, mut own) = (pointers[rows.rows.len()], inner[0].accessed);
            if let Some(&row) = subscripts.last().filter(|_| info.irregular.is_slanted) {
                let [difference, sum] = array.irregular.slants;
                own.first = own.first.max(difference.first.saturating_add(row)).max(sum.first.saturating_sub(row));
                own.last = own.last.min(difference.last.saturating_add(row)).min(sum.last.saturating_sub(row));
            }
            let start =
                usize::try_from(pointer as i128 + lead).ok().filter(|start| start.checked_add(length).is_some());
            let start = start.filter(|_| pointer != 0);
            // Where the source is certain to fault, it should.
            fits &= start.is_some() || pointer == 0 && !(info.live_in_is_exact && is_live_in(dimensions, subscripts));
            let part = start.map_or(0..0, |_| rows.part(inner[0].accessed, own));
            let is_in_box = |(each, &at): (&Dimension, &i64)| contains(each.written, Span { first: at, last: at });
            let (start, is_written) = (start.unwrap_or(0), is_written && outer.iter().zip(subscripts).all(is_in_box));
            rows.rows.push(Row { start, bytes: start + part.start..start + part.end, is_written });
        });
        if fits { Ok(rows) } else { Err(Reason::AddressRange.into()) }
    }

    /// The bytes from a row's start that hold some of `all` the subscripts of its first dimension.
    fn part(&self, all: Span, some: Span) -> Range<usize> {
        let Some((stride, length)) = self.columns else { return 0..self.length };
        let offset = |subscript: i64| subscript.abs_diff(all.first) as usize * stride;
        if extent(some) == 0 { 0..0 } else { offset(some.first)..offset(some.last) + length }
    }

    /// Unless the rows are whole and at equal distances, it changes nothing and gives false.
    fn give_real_strides(&self, array: &mut Array, info: &ArrayInfo) -> bool {
        let (mut real, first, mut rows_in_step) = (*array, self.rows[0].start, 1);
        let outer = &mut real.dimensions[..info.irregular.table_dimensions()];
        for dimension in outer.iter_mut().rev() {
            dimension.stride = self.rows.get(rows_in_step).map_or(0, |row| row.start.wrapping_sub(first) as i64);
            rows_in_step *= extent(dimension.accessed) as usize;
        }
        let (mut rows, mut is_even) = (self.rows.iter(), info.irregular.ragged_dimension().is_none());
        let origin = first.wrapping_sub(offset_of(outer.iter().map(|each| each.accessed.first), outer) as usize);
        for_each_subscripts(outer, &mut Vec::new(), &mut |subscripts| {
            let start = origin.wrapping_add(offset_of(subscripts.iter().copied(), outer) as usize);
            is_even &= rows.next().is_some_and(|row| row.bytes == (start..start.wrapping_add(self.length)));
        });
        if is_even {
            *array = Array { base: ptr::with_exposed_provenance_mut(origin.wrapping_sub(self.lead as usize)), ..real };
        }
        is_even
    }

    /// Row `r` starts at `r * slot`. No run of bytes goes on from one row into the next.
    fn slot(&self) -> usize {
        (self.length + 1).next_power_of_two()
    }

    fn give_own_strides(&self, array: &mut Array, info: &ArrayInfo) -> Result<()> {
        let outer = &mut array.dimensions[..info.irregular.table_dimensions()];
        let mut stride = i64::try_from(self.slot()).ok();
        for dimension in outer.iter_mut().rev() {
            dimension.stride = stride.unwrap_or(0);
            stride = stride.and_then(|stride| stride.checked_mul(extent(dimension.accessed) as i64));
        }
        let first = offset_of(outer.iter().map(|each| each.accessed.first), outer).wrapping_add(self.lead as i64);
        array.base = ptr::without_provenance_mut(first.wrapping_neg() as usize);
        Ok(stride.map(drop).ok_or(Reason::AddressRange)?)
    }

    /// The host's address for one of the array's own.
    pub fn locate(&self, address: *mut u8) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.row_of(address).start + (address.addr() & (self.slot() - 1)))
    }

    fn row_of(&self, address: *mut u8) -> &Row {
        &self.rows[address.addr() >> self.slot().trailing_zeros()]
    }

    /// The host's addresses of those bytes of a run that the region may access.
    pub fn accessed_part(&self, address: *mut u8, bytes: usize) -> Range<usize> {
        let (row, start) = (&self.row_of(address).bytes, self.locate(address).addr());
        row.start.max(start)..row.end.min(start + bytes)
    }

    /// How many of the subscripts in a window over its first dimension each row has.
    pub fn lengths(&self, window: Span) -> Vec<i64> {
        let subscripts = |bytes: usize| match self.columns {
            Some((stride, length)) => bytes.checked_sub(length).map_or(0, |rest| (rest / stride + 1) as i64),
            None => i64::from(bytes > 0) * extent(window) as i64,
        };
        self.rows.iter().map(|row| subscripts(row.bytes.len())).collect()
    }
}

fn is_live_in(dimensions: &[Dimension], row: &[i64]) -> bool {
    let holds = |(each, &at): (&Dimension, &i64)| contains(each.live_in, Span { first: at, last: at });
    !footprint::is_empty(dimensions, footprint::LIVE_IN) && dimensions.iter().zip(row).all(holds)
}

impl Pieces {
    fn add(&mut self, footprint: Footprint, is_written: bool, kind: fn(usize) -> Kind) {
        self.all.push(Piece { bytes: footprint.hull(), is_written, kind: kind(self.footprints.len()) });
        self.footprints.push(footprint);
    }

    /// The longest row gives the window its length. A shorter one ends, at the latest, at an unreadable page, or where
    /// something begins that it must not overlap.
    fn cut_ragged_rows(&mut self, found: &mut [Option<Rows>], infos: &[ArrayInfo]) {
        let (mut next_start, mut next_written_start, mut pages) = (usize::MAX, usize::MAX, Pages::default());
        for piece in self.all.iter_mut().rev() {
            if let Kind::Row { array, row } = piece.kind
                && let Some(rows) = found[array].as_mut().filter(|rows| rows.least_length < rows.length)
                && !piece.bytes.is_empty()
            {
                let Range { start, end } = piece.bytes;
                let mut end = end.min(if piece.is_written { next_start } else { next_written_start });
                if infos[array].irregular.is_gathered {
                    end = pages.readable_prefix(start..end).end;
                }
                piece.bytes.end = end.max(start + rows.least_length);
                rows.rows[row].bytes = piece.bytes.clone();
            }
            if !piece.bytes.is_empty() {
                next_start = piece.bytes.start;
                next_written_start = if piece.is_written { next_start } else { next_written_start };
            }
        }
    }

    /// No written byte may be reached in two ways.
    fn check(&self) -> Result<()> {
        // The pieces, unwritten and written, that may reach as far as the current one.
        let mut open: [Vec<&Piece>; 2] = Default::default();
        for piece in self.all.iter().filter(|piece| !piece.bytes.is_empty()) {
            for earlier in &mut open[usize::from(!piece.is_written)..] {
                earlier.retain(|earlier| earlier.bytes.end > piece.bytes.start);
                if earlier.iter().any(|earlier| self.may_overlap(earlier, piece)) {
                    return Err(Reason::Overlap.into());
                }
            }
            open[usize::from(piece.is_written)].push(piece);
        }
        Ok(())
    }

    /// For two pieces whose hulls overlap.
    fn may_overlap(&self, one: &Piece, other: &Piece) -> bool {
        match (one.kind, other.kind) {
            // They have been checked against each other.
            (Kind::Plain(_), Kind::Plain(_)) => false,
            (Kind::Plain(one) | Kind::Table(one), Kind::Plain(other) | Kind::Table(other)) => {
                self.footprints[one].may_overlap(&self.footprints[other])
            }
            _ => true,
        }
    }
}
