//! The host bytes of a box, and the checks that the kernels' view of the arrays is true.

use std::ops::Range;

use polygpu_abi::{Array, ArrayInfo, ArrayKind, Dimension, MAX_RANK, Span};
use smallvec::SmallVec;

use crate::failure::{Failure, Reason, Result};

/// Picks one of an array's boxes.
pub type Select = fn(&Dimension) -> Span;

pub const ACCESSED: Select = |dimension| dimension.accessed;
pub const LIVE_IN: Select = |dimension| dimension.live_in;
pub const WRITTEN: Select = |dimension| dimension.written;

pub fn dimensions<'a>(array: &'a Array, info: &ArrayInfo) -> &'a [Dimension] {
    &array.dimensions[..info.rank as usize]
}

/// The number of subscripts.
pub fn extent(span: Span) -> i128 {
    (i128::from(span.last) - i128::from(span.first) + 1).max(0)
}

pub fn is_empty(dimensions: &[Dimension], select: Select) -> bool {
    dimensions.iter().any(|dimension| extent(select(dimension)) == 0)
}

pub fn contains(outer: Span, inner: Span) -> bool {
    outer.first <= inner.first && inner.last <= outer.last
}

pub const EMPTY: Span = Span { first: 0, last: -1 };

/// The least span that holds both.
pub fn hull(one: Span, other: Span) -> Span {
    match (extent(one), extent(other)) {
        (0, _) => other,
        (_, 0) => one,
        _ => Span { first: one.first.min(other.first), last: one.last.max(other.last) },
    }
}

#[derive(Clone, Copy, Debug)]
struct Repeat {
    count: usize,
    stride: usize,
}

/// The `run` bytes at `hull.start + sum(index * stride)`, for each choice of indices below the counts.
#[derive(Debug)]
pub struct Footprint {
    hull: Range<usize>,
    run: usize,
    /// By ascending stride. Each count is at least 2.
    repeats: SmallVec<[Repeat; MAX_RANK]>,
}

impl Footprint {
    /// Takes the address of the first run, and a positive count and a stride for each dimension.
    /// `None` means that it leaves the address space.
    pub fn new(first: i128, run: usize, dimensions: impl Iterator<Item = (i128, i64)>) -> Option<Footprint> {
        let (mut start, mut length, mut repeats) = (first, run as i128, SmallVec::<[Repeat; MAX_RANK]>::new());
        for (count, stride) in dimensions.filter(|&(count, _)| count > 1) {
            let reach = (count - 1).checked_mul(stride.into())?;
            start = start.checked_add(reach.min(0))?;
            length = length.checked_add(reach.checked_abs()?)?;
            repeats.push(Repeat { count: count.try_into().ok()?, stride: stride.unsigned_abs() as usize });
        }
        repeats.sort_unstable_by_key(|repeat| repeat.stride);
        let (start, length) = (usize::try_from(start).ok()?, isize::try_from(length).ok()?);
        Some(Footprint { hull: start..start.checked_add_signed(length)?, run, repeats })
    }

    /// `Ok(None)` for an empty box, and for an array of [rows](crate::rows).
    pub fn of(array: &Array, info: &ArrayInfo, select: Select) -> Result<Option<Footprint>> {
        let dimensions = dimensions(array, info);
        if info.kind == ArrayKind::Scratch || !info.irregular.tables.is_empty() || is_empty(dimensions, select) {
            return Ok(None);
        }
        let footprint = Footprint::at(array.base.addr() as i128, info.unit as usize, dimensions, select);
        Ok(Some(footprint.ok_or(Reason::AddressRange)?))
    }

    /// A box that is not empty.
    pub fn at(base: i128, unit: usize, dimensions: &[Dimension], select: Select) -> Option<Footprint> {
        let first = dimensions.iter().try_fold(base, |address, dimension| {
            address.checked_add(i128::from(select(dimension).first) * i128::from(dimension.stride))
        });
        Footprint::new(first?, unit, dimensions.iter().map(|dimension| (extent(select(dimension)), dimension.stride)))
    }

    pub fn hull(&self) -> Range<usize> {
        self.hull.clone()
    }

    /// How many of the innermost repeats satisfy `absorbs(stride, length so far)`, and the length that they span.
    fn absorb(&self, absorbs: impl Fn(usize, usize) -> bool) -> (usize, usize) {
        let mut length = self.run;
        for (index, repeat) in self.repeats.iter().enumerate() {
            if !absorbs(repeat.stride, length) {
                return (index, length);
            }
            length += (repeat.count - 1) * repeat.stride;
        }
        (self.repeats.len(), length)
    }

    pub fn may_overlap_itself(&self) -> bool {
        self.absorb(|stride, length| stride >= length).0 < self.repeats.len()
    }

    pub fn may_overlap(&self, other: &Footprint) -> bool {
        if self.hull.end <= other.hull.start || other.hull.end <= self.hull.start {
            return false;
        }
        // Interleaved fields and side-by-side blocks of a matrix are apart modulo a stride.
        let mut periods = self.repeats.iter().chain(&other.repeats).map(|repeat| repeat.stride);
        !periods.any(|period| {
            period > 0 && {
                let distance = (other.hull.start % period + period - self.hull.start % period) % period;
                self.length_modulo(period) <= distance && other.length_modulo(period) <= period - distance
            }
        })
    }

    /// Modulo `period`, all its bytes lie within this many from its start.
    fn length_modulo(&self, period: usize) -> usize {
        self.run + self.repeats.iter().map(|repeat| (repeat.count - 1) * (repeat.stride % period)).sum::<usize>()
    }

    /// Whether `holds` for each of some ranges that cover it, and that touch no page which it does not touch.
    pub fn all_page_runs(&self, page_bytes: usize, holds: &mut impl FnMut(Range<usize>) -> bool) -> bool {
        fn all(start: usize, length: usize, repeats: &[Repeat], holds: &mut impl FnMut(Range<usize>) -> bool) -> bool {
            let Some((outer, inner)) = repeats.split_last() else { return holds(start..start + length) };
            (0..outer.count).all(|index| all(start + index * outer.stride, length, inner, holds))
        }
        let (absorbed, length) = self.absorb(|stride, length| stride < length + page_bytes);
        all(self.hull.start, length, &self.repeats[absorbed..], holds)
    }
}

/// Checks what [`Array`] says that the kernels assume. Afterwards no address inside an accessed box overflows.
pub fn check(arrays: &[Array], infos: &[ArrayInfo]) -> Result<()> {
    let all = || arrays.iter().zip(infos).enumerate();
    for (index, (array, info)) in all().filter(|(_, (_, info))| info.kind == ArrayKind::Host) {
        check_nesting(dimensions(array, info), info)?;
        let Some(accessed) = Footprint::of(array, info, ACCESSED)? else { continue };
        if !is_aligned(array.base.addr(), dimensions(array, info), info) {
            return Err(Reason::Misaligned.into());
        }
        let Some(written) = Footprint::of(array, info, WRITTEN)? else { continue };
        if accessed.may_overlap_itself() {
            return Err(Reason::Overlap.into());
        }
        for (_, (other, other_info)) in all().filter(|&(other_index, _)| other_index != index) {
            if Footprint::of(other, other_info, ACCESSED)?.is_some_and(|other| written.may_overlap(&other)) {
                return Err(Reason::Overlap.into());
            }
        }
    }
    Ok(())
}

/// The addresses from the first byte of a checked array's accessed box to its last, unless the box is empty.
pub fn accessed_hull(array: &Array, info: &ArrayInfo) -> Result<Option<Range<usize>>> {
    Ok(Footprint::of(array, info, ACCESSED)?.map(|footprint| footprint.hull))
}

fn check_nesting(dimensions: &[Dimension], info: &ArrayInfo) -> Result<()> {
    let is_nested = |select: Select| {
        is_empty(dimensions, select) || dimensions.iter().all(|each| contains(each.accessed, select(each)))
    };
    if is_nested(LIVE_IN) && is_nested(WRITTEN) {
        return Ok(());
    }
    Err(Failure::Unfit(format!("the boxes of `{}` reach outside its accessed box", info.name)))
}

pub fn is_aligned(base: usize, dimensions: &[Dimension], info: &ArrayInfo) -> bool {
    let outer = &dimensions[..dimensions.len() - 1];
    let used = outer.iter().filter(|dimension| dimension.accessed != Span { first: 0, last: 0 });
    used.fold(base, |bits, dimension| bits | dimension.stride as usize).is_multiple_of(info.align as usize)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// Small two-dimensional footprints, each with its bytes.
    fn samples() -> Vec<(Footprint, Vec<i64>)> {
        let mut samples = Vec::new();
        for first in [100, 101, 103, 106] {
            for (outer, inner) in [-8, 0, 3, 8, 12].into_iter().flat_map(|outer| [-2, 2, 4].map(|inner| (outer, inner)))
            {
                for (rows, columns) in [(1, 3), (3, 1), (2, 2), (4, 3)] {
                    let offsets =
                        (0..rows).flat_map(|row| (0..columns).map(move |column| row * outer + column * inner));
                    let bytes = offsets.flat_map(|offset| [first + offset, first + offset + 1]).collect();
                    let dimensions = [(rows.into(), outer), (columns.into(), inner)].into_iter();
                    samples.push((Footprint::new(first.into(), 2, dimensions).unwrap(), bytes));
                }
            }
        }
        samples
    }

    #[test]
    fn no_overlap_is_missed() {
        let samples = samples();
        for (one, bytes) in &samples {
            let distinct: BTreeSet<_> = bytes.iter().collect();
            assert!(one.may_overlap_itself() || distinct.len() == bytes.len(), "{one:?}");
            for (other, other_bytes) in &samples {
                let shares = other_bytes.iter().any(|byte| distinct.contains(byte));
                assert!(one.may_overlap(other) || !shares, "{one:?} and {other:?}");
            }
        }
    }

    #[test]
    fn page_runs_touch_the_same_pages() {
        for (footprint, bytes) in samples() {
            let mut pages = BTreeSet::new();
            footprint.all_page_runs(4, &mut |range| {
                pages.extend(range.map(|byte| byte as i64 / 4));
                true
            });
            assert_eq!(pages, bytes.iter().map(|byte| byte / 4).collect(), "{footprint:?}");
        }
    }

    #[test]
    fn leaving_the_address_space_is_found() {
        assert!(Footprint::new(8, 8, [(3, -8)].into_iter()).is_none());
        assert!(Footprint::new(8, 8, [(1 << 64, i64::MAX); 3].into_iter()).is_none());
        assert!(Footprint::new(usize::MAX as i128 - 3, 8, [].into_iter()).is_none());
    }
}
