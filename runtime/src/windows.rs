//! The search for the parts of arrays that subscripts reach through data.
//!
//! Kernels test such subscripts, so any window is safe that passes the usual checks. A window must hold what has missed.
//! Beyond that it takes as much of a guess as is readable and overlaps nothing.

use std::sync::Mutex;

use polygpu_abi::irregular::MISS_BIASES;
use polygpu_abi::{Array, ArrayInfo, ArrayKind, Estimate, Span};

use crate::failure::{Reason, Result};
use crate::footprint::{self, ACCESSED, EMPTY, Footprint, contains, extent, hull};
use crate::probe;

/// A search ends once one window has missed in this many rounds.
const MOST_WIDENINGS: u32 = 12;
/// A window that misses again is padded by its own extent, then by twice that, and at most by this power of two.
const LARGEST_PADDING_SHIFT: u32 = 2;
const LEAST_PADDING: i128 = 64;

#[derive(Clone, Copy)]
struct Window {
    array: usize,
    dimension: usize,
    /// Holds the affine accesses and the misses.
    needed: Span,
    wanted: Span,
    widenings: u32,
}

/// Tells whether a run is likely to reach the same elements as an earlier one: the arrays' bases, and the work.
type Likeness = Vec<u64>;

/// The windows that a region's last run ended with.
#[derive(Default)]
pub struct LastWindows(Mutex<(Likeness, Vec<Span>)>);

pub struct Windows {
    infos: &'static [ArrayInfo],
    /// As the host code describes them.
    given: Vec<Array>,
    all: Vec<Window>,
    likeness: Likeness,
    last: &'static LastWindows,
}

impl Windows {
    /// `None` if there are none.
    pub fn new(
        arrays: &[Array],
        infos: &'static [ArrayInfo],
        estimates: &[Estimate],
        last: &'static LastWindows,
    ) -> Option<Windows> {
        let mut all = Vec::new();
        for (array, info) in infos.iter().enumerate() {
            for dimension in info.irregular.windowed.iter().map(|&dimension| dimension as usize) {
                let needed = arrays[array].dimensions[dimension].accessed;
                all.push(Window { array, dimension, needed, wanted: needed, widenings: 0 });
            }
        }
        if all.is_empty() {
            return None;
        }
        let bases = arrays.iter().zip(infos).filter(|(_, info)| info.kind == ArrayKind::Host);
        let bases = bases.map(|(array, _)| array.base.addr() as u64);
        let likeness: Likeness = bases.chain(estimates.iter().map(|estimate| estimate.work.to_bits())).collect();
        // Nobody waits for this lock, which the parent of a forked child may have held.
        if let Some(last) = last.0.try_lock().ok().filter(|last| last.0 == likeness) {
            all.iter_mut().zip(&last.1).for_each(|(window, &span)| window.wanted = hull(window.needed, span));
        }
        Some(Windows { infos, given: arrays.to_vec(), all, likeness, last })
    }

    /// Widens each window to what `room` says of its array and dimension, inner ones first, and guesses nothing more.
    pub fn fix(&mut self, room: impl Fn(&Array, &ArrayInfo, usize) -> Span) {
        for index in (0..self.all.len()).rev() {
            let (arrays, window) = (self.needed(), &mut self.all[index]);
            window.needed =
                hull(window.needed, room(&arrays[window.array], &self.infos[window.array], window.dimension));
            window.wanted = window.needed;
        }
    }

    pub fn given(&self) -> &[Array] {
        &self.given
    }

    /// The arrays as large as they are likely to become, for the cost model.
    pub fn expected(&self) -> Vec<Array> {
        let known = || self.given.iter().zip(self.infos).map(|(array, info)| footprint::dimensions(array, info));
        let longest = known().flatten().map(|each| extent(each.accessed) as f64).fold(1.0, f64::max);
        let elements = |dimensions: &[polygpu_abi::Dimension]| -> f64 {
            dimensions.iter().map(|each| extent(each.accessed).max(1) as f64).product()
        };
        let largest = known().map(elements).fold(1.0, f64::max);
        self.with(|window| {
            let (array, info) = (&self.given[window.array], &self.infos[window.array]);
            // With nothing else to go by, an array is as long as the others, but no larger.
            let guess = match array.irregular.expected {
                _ if extent(window.wanted) > 0 => return window.wanted,
                _ if info.irregular.windowed[0] as usize != window.dimension => 1.0,
                0.0 => longest.min(largest / elements(footprint::dimensions(array, info))),
                expected => expected,
            };
            Span { first: 0, last: (guess as i64).max(1) - 1 }
        })
    }

    /// The arrays with the least windows that may do.
    pub fn needed(&self) -> Vec<Array> {
        self.with(|window| window.needed)
    }

    fn with(&self, span: impl Fn(&Window) -> Span) -> Vec<Array> {
        let mut arrays = self.given.clone();
        self.all.iter().for_each(|window| self.set(&mut arrays, window, span(window)));
        arrays
    }

    fn set(&self, arrays: &mut [Array], window: &Window, span: Span) {
        let (array, info) = (&mut arrays[window.array], &self.infos[window.array].irregular);
        array.dimensions[window.dimension].accessed = span;
        for dimension in &mut array.dimensions {
            dimension.live_in = if info.is_gathered { dimension.accessed } else { dimension.live_in };
            dimension.written = if info.is_scattered { dimension.accessed } else { dimension.written };
        }
    }

    /// The arrays with windows as near the wanted ones as can be. They pass [`footprint::check`].
    pub fn fit(&self) -> Result<Vec<Array>> {
        let mut arrays = self.needed();
        footprint::check(&arrays, self.infos)?;
        for own in self.all.chunk_by(|one, next| one.array == next.array) {
            let array = own[0].array;
            if own.iter().all(|window| window.wanted == window.needed) {
                continue;
            }
            let may_overlap_itself = self.footprint(&arrays, array).is_some_and(|it| it.may_overlap_itself());
            let mut whole = arrays.clone();
            own.iter().for_each(|window| self.set(&mut whole, window, window.wanted));
            if self.is_usable(&whole, &whole, array, may_overlap_itself) {
                arrays = whole;
            } else if own.iter().all(|window| extent(window.needed) > 0) {
                for (window, is_up) in own.iter().rev().flat_map(|window| [(window, true), (window, false)]) {
                    self.stretch(&mut arrays, window, is_up, may_overlap_itself);
                }
            }
        }
        Ok(arrays)
    }

    /// Moves one end of a window towards the wanted one, in steps that halve when they go too far.
    fn stretch(&self, arrays: &mut Vec<Array>, window: &Window, is_up: bool, may_overlap_itself: bool) {
        let mut step = u64::MAX;
        loop {
            let span = arrays[window.array].dimensions[window.dimension].accessed;
            step = step.min(if is_up {
                window.wanted.last.abs_diff(span.last)
            } else {
                window.wanted.first.abs_diff(span.first)
            });
            let added = match is_up {
                _ if step == 0 => return,
                true => Span { first: span.last + 1, last: span.last.wrapping_add_unsigned(step) },
                false => Span { first: span.first.wrapping_sub_unsigned(step), last: span.first - 1 },
            };
            let [mut wider, mut only_added] = [arrays.clone(), arrays.clone()];
            self.set(&mut wider, window, hull(span, added));
            self.set(&mut only_added, window, added);
            if self.is_usable(&wider, &only_added, window.array, may_overlap_itself) {
                *arrays = wider;
            } else {
                step /= 2;
            }
        }
    }

    fn footprint(&self, arrays: &[Array], array: usize) -> Option<Footprint> {
        Footprint::of(&arrays[array], &self.infos[array], ACCESSED).ok().flatten()
    }

    /// `unprobed` has the part of the array that is not known to be readable.
    fn is_usable(&self, arrays: &[Array], unprobed: &[Array], array: usize, may_overlap_itself: bool) -> bool {
        let is_readable = |part: Footprint| !self.infos[array].irregular.is_gathered || probe::is_readable(&part);
        footprint::check(arrays, self.infos).is_ok()
            && self.footprint(arrays, array).is_none_or(|own| may_overlap_itself || !own.may_overlap_itself())
            && self.footprint(unprobed, array).is_none_or(is_readable)
    }

    /// Takes in what the kernels have recorded for each array and dimension while they ran on `current`.
    pub fn widen(&mut self, current: &[Span], records: impl Fn(usize, usize) -> [i64; 2]) -> Result<()> {
        let mut has_missed = false;
        for (window, &current) in self.all.iter_mut().zip(current) {
            let missed = match records(window.array, window.dimension) {
                [0, 0] => EMPTY,
                [least, greatest] => Span { first: least ^ MISS_BIASES[0], last: greatest ^ MISS_BIASES[1] },
            };
            window.needed = hull(window.needed, missed);
            window.wanted = hull(current, missed);
            if extent(missed) == 0 || contains(current, missed) {
                continue;
            }
            has_missed = true;
            window.widenings += 1;
            if window.widenings > MOST_WIDENINGS {
                return Err(Reason::Unsettled.into());
            }
            // One launch has seen all the subscripts that it could. If there are more, they move or form a chain.
            if let Some(shift) = window.widenings.checked_sub(2) {
                let padding = extent(window.wanted).max(LEAST_PADDING) << shift.min(LARGEST_PADDING_SHIFT);
                let padding = |is_wanted: bool| if is_wanted { padding.try_into().unwrap_or(i64::MAX) } else { 0 };
                window.wanted.first = window.wanted.first.saturating_sub(padding(missed.first < current.first));
                window.wanted.last = window.wanted.last.saturating_add(padding(missed.last > current.last));
            }
        }
        if has_missed { Ok(()) } else { Err(Reason::Status.into()) }
    }

    /// The windows of `arrays`, which the region's next run will start from if it is like this one.
    pub fn remember(&self, arrays: &[Array]) -> Vec<Span> {
        let spans: Vec<Span> = self.all.iter().map(|it| arrays[it.array].dimensions[it.dimension].accessed).collect();
        if let Ok(mut last) = self.last.0.try_lock() {
            *last = (self.likeness.clone(), spans.clone());
        }
        spans
    }
}
