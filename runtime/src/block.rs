//! A box of elements, as runs of bytes on the host and on the device.

use std::ops::Range;

use polygpu_abi::{Array, ArrayInfo, Progression};
use smallvec::SmallVec;

use crate::footprint::{self, Footprint, Select};

#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub count: usize,
    /// On the host.
    pub stride: isize,
    /// On the device.
    pub pitch: u64,
}

impl Axis {
    const SINGLE: Axis = Axis { count: 1, stride: 0, pitch: 0 };

    fn step(self, (host, device): (*mut u8, u64), index: usize) -> (*mut u8, u64) {
        (host.wrapping_offset(self.stride * index as isize), device + self.pitch * index as u64)
    }
}

/// Equally spaced runs of `run` bytes: what one call of the driver can copy.
#[derive(Clone, Copy, Debug)]
pub struct Strip {
    pub host: *mut u8,
    pub device: u64,
    pub run: usize,
    pub rows: Axis,
}

impl Strip {
    pub fn single(host: *mut u8, device: u64, run: usize) -> Strip {
        Strip { host, device, run, rows: Axis::SINGLE }
    }

    /// The rows from `first` on, at most `count` of them.
    pub fn part(self, first: usize, count: usize) -> Strip {
        let (host, device) = self.rows.step((self.host, self.device), first);
        Strip { host, device, run: self.run, rows: Axis { count: count.min(self.rows.count - first), ..self.rows } }
    }
}

/// Never empty. Device addresses ascend with the indices.
#[derive(Clone, Debug)]
pub struct Block {
    pub host: *mut u8,
    pub device: u64,
    /// Bytes that are contiguous on both sides.
    pub run: usize,
    /// Outermost first.
    axes: SmallVec<[Axis; 2]>,
}

impl Block {
    /// The subscripts must be inside the accessed box of an array that has been checked and placed, and not be empty.
    pub fn new(array: &Array, info: &ArrayInfo, subscripts: &[Progression]) -> Block {
        let mut block =
            Block { host: array.base, device: array.origin, run: info.unit as usize, axes: SmallVec::new() };
        for (dimension, &Progression { first, last, step }) in array.dimensions.iter().zip(subscripts).rev() {
            block.host = block.host.wrapping_offset(first.wrapping_mul(dimension.stride) as isize);
            block.device = block.device.wrapping_add_signed(first.wrapping_mul(dimension.pitch));
            let count = (last.abs_diff(first) / step as u64 + 1) as usize;
            if count > 1 {
                block.repeat(Axis {
                    count,
                    stride: (dimension.stride * step) as isize,
                    pitch: (dimension.pitch * step) as u64,
                });
            }
        }
        block
    }

    /// One of the array's boxes, unless it is empty.
    pub fn of_box(array: &Array, info: &ArrayInfo, select: Select) -> Option<Block> {
        let dimensions = footprint::dimensions(array, info);
        let spans = dimensions.iter().map(select);
        let subscripts: Vec<_> =
            spans.map(|span| Progression { first: span.first, last: span.last, step: 1 }).collect();
        (!footprint::is_empty(dimensions, select)).then(|| Block::new(array, info, &subscripts))
    }

    /// Adds an outer axis, or lengthens what it continues on both sides.
    fn repeat(&mut self, outer: Axis) {
        let continues = |inner: &Axis| {
            inner.stride.checked_mul(inner.count as isize) == Some(outer.stride)
                && inner.pitch * inner.count as u64 == outer.pitch
        };
        match self.axes.first_mut() {
            Some(inner) if continues(inner) => inner.count *= outer.count,
            None if continues(&Axis { count: self.run, stride: 1, pitch: 1 }) => self.run *= outer.count,
            _ => self.axes.insert(0, outer),
        }
    }

    pub fn rows(&self) -> usize {
        self.axes.iter().map(|axis| axis.count).product()
    }

    pub fn device_hull(&self) -> Range<u64> {
        self.device..self.device + device_length(self.run, &self.axes)
    }

    /// The device address of the first element's flag in the mask of its array.
    pub fn first_flag(&self, array: &Array, info: &ArrayInfo) -> u64 {
        array.mask.wrapping_add_signed(self.device.wrapping_sub(array.origin) as i64 / i64::from(info.unit))
    }

    pub fn footprint(&self) -> Option<Footprint> {
        let axes = self.axes.iter().map(|axis| (axis.count as i128, axis.stride as i64));
        Footprint::new(self.host.addr() as i128, self.run, axes)
    }

    /// Splits the outermost axis, or else the run between two pages. `None` for one run inside one page.
    pub fn halves(&self, page_bytes: usize) -> Option<[Block; 2]> {
        let [mut low, mut high] = [self.clone(), self.clone()];
        if let Some(&outer) = self.axes.first() {
            let count = outer.count / 2;
            (high.host, high.device) = outer.step((self.host, self.device), count);
            (low.axes[0].count, high.axes[0].count) = (count, outer.count - count);
            low.axes.retain(|axis| axis.count > 1);
            high.axes.retain(|axis| axis.count > 1);
        } else {
            let (first, last) = (self.host.addr() / page_bytes, (self.host.addr() + self.run - 1) / page_bytes);
            if first == last {
                return None;
            }
            low.run = (first + last).div_ceil(2) * page_bytes - self.host.addr();
            (high.host, high.device) = (self.host.wrapping_add(low.run), self.device + low.run as u64);
            high.run -= low.run;
        }
        Some([low, high])
    }

    /// Covers the block with the fewest strips: each runs along its longest axis.
    pub fn strips(&self) -> impl ExactSizeIterator<Item = Strip> {
        let mut others = self.axes.clone();
        let longest = (0..others.len()).max_by_key(|&index| others[index].count);
        let rows = longest.map_or(Axis::SINGLE, |index| others.remove(index));
        (0..self.rows() / rows.count).map(move |mut number| {
            let (host, device) = others.iter().rev().fold((self.host, self.device), |start, axis| {
                let index = number % axis.count;
                number /= axis.count;
                axis.step(start, index)
            });
            Strip { host, device, run: self.run, rows }
        })
    }

    /// Calls `visit(host, offset in the window, bytes)` for the part of each run that is inside a device window.
    pub fn visit_runs(&self, window: &Range<u64>, visit: &mut impl FnMut(*mut u8, usize, usize)) {
        self.visit_along((self.host, self.device), &self.axes, window, visit);
    }

    fn visit_along(
        &self,
        start: (*mut u8, u64),
        axes: &[Axis],
        window: &Range<u64>,
        visit: &mut impl FnMut(*mut u8, usize, usize),
    ) {
        let (axis, inner) = axes.split_first().unwrap_or((&Axis { count: 1, stride: 0, pitch: 1 }, &[]));
        let first = (window.start + 1).saturating_sub(start.1 + device_length(self.run, inner)).div_ceil(axis.pitch);
        let end = window.end.saturating_sub(start.1).div_ceil(axis.pitch).min(axis.count as u64);
        for (host, device) in (first..end).map(|index| axis.step(start, index as usize)) {
            if inner.is_empty() {
                let (from, to) = (device.max(window.start), window.end.min(device + self.run as u64));
                visit(
                    host.wrapping_add((from - device) as usize),
                    (from - window.start) as usize,
                    (to - from) as usize,
                );
            } else {
                self.visit_along((host, device), inner, window, visit);
            }
        }
    }
}

fn device_length(run: usize, axes: &[Axis]) -> u64 {
    run as u64 + axes.iter().map(|axis| (axis.count as u64 - 1) * axis.pitch).sum::<u64>()
}
