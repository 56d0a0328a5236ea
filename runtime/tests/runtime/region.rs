//! Stands in for a region's generated host code.

use std::ops::RangeInclusive;
use std::sync::atomic::Ordering;
use std::{ptr, slice};

use polygpu_abi::*;
use polygpu_runtime::RUNTIME;

use crate::amd_code::with_code_object;

/// The elements in a page.
pub fn page() -> usize {
    // SAFETY: it has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize / 4 }
}

pub fn min_work() -> f64 {
    f64::from_bits(RUNTIME.min_work.load(Ordering::Relaxed))
}

/// No byte of the upper half is zero, so a copy that ends a byte early shows.
pub fn counting(length: usize) -> Vec<u32> {
    (0..length as u32).map(|index| index + 0x0101_0000).collect()
}

/// Pages that hold `counting` numbers, each with its own protection.
pub fn pages(protections: &[i32]) -> *mut u32 {
    let (length, flags) = (protections.len() * page(), libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: all of it stays inside the new mapping.
    unsafe {
        let start: *mut u32 = libc::mmap(ptr::null_mut(), length * 4, libc::PROT_WRITE, flags, -1, 0).cast();
        slice::from_raw_parts_mut(start, length).copy_from_slice(&counting(length));
        for (index, &protection) in protections.iter().enumerate() {
            assert_eq!(libc::mprotect(start.add(index * page()).cast(), page() * 4, protection), 0);
        }
        start
    }
}

/// An array of 32-bit elements.
#[derive(Clone)]
pub struct Operand {
    pub info: ArrayInfo,
    pub array: Array,
}

impl Operand {
    /// Takes the subscripts and the stride in elements of each dimension. All of it is read, and none written.
    pub fn input(base: *const u32, shape: &[(RangeInclusive<i64>, i64)]) -> Operand {
        let mut dimensions = [Dimension::default(); MAX_RANK];
        for (dimension, (subscripts, stride)) in dimensions.iter_mut().zip(shape) {
            let all = Span { first: *subscripts.start(), last: *subscripts.end() };
            let none = Span { first: 0, last: -1 };
            *dimension = Dimension { stride: stride * 4, accessed: all, live_in: all, written: none, pitch: 0 };
        }
        let info = ArrayInfo {
            irregular: Default::default(),
            name: "a".into(),
            kind: ArrayKind::Host,
            rank: shape.len() as u32,
            unit: 4,
            align: 4,
            conditional_reads: false,
            live_in_is_exact: false,
            masked: false,
        };
        Operand {
            info,
            array: Array {
                base: base.cast_mut().cast(),
                origin: 0,
                mask: 0,
                dimensions,
                irregular: Default::default(),
            },
        }
    }

    pub fn updated(mut self) -> Operand {
        self.array.dimensions.iter_mut().for_each(|each| each.written = each.accessed);
        self
    }

    pub fn output(base: *mut u32, shape: &[(RangeInclusive<i64>, i64)]) -> Operand {
        let mut operand = Operand::input(base, shape).updated();
        operand.array.dimensions[0].live_in = Span { first: 0, last: -1 };
        operand
    }

    pub fn with(mut self, change: impl FnOnce(&mut ArrayInfo)) -> Operand {
        change(&mut self.info);
        self
    }
}

pub fn matrix(rows: i64, columns: i64, stride: i64) -> [(RangeInclusive<i64>, i64); 2] {
    [(0..=rows - 1, stride), (0..=columns - 1, 1)]
}

pub struct Region {
    pub image: RegionImage,
    pub arrays: Vec<Array>,
    pub estimate: Estimate,
}

impl Region {
    pub fn new(operands: &[Operand]) -> Region {
        let name = "increment".into();
        let image = RegionImage {
            file: "loops.c".into(),
            line: 12,
            function: "work".into(),
            arrays: operands.iter().map(|operand| operand.info.clone()).collect(),
            kernels: vec![KernelInfo {
                name,
                line: 13,
                block: [32, 1, 1],
                shared_bytes: 0,
                arguments: 6,
                sets_status: true,
            }],
            code: with_code_object("increment", include_str!("increment.ptx")),
            ..RegionImage::default()
        };
        let estimate = Estimate { launches: 1.0, threads: 1e6, work: 1.0 };
        Region { image, arrays: operands.iter().map(|operand| operand.array).collect(), estimate }
    }

    /// A region that increments these elements where they are.
    pub fn in_place(elements: &mut [u32]) -> Region {
        Region::new(&[Operand::input(elements.as_mut_ptr(), &matrix(1, elements.len() as i64, 0)).updated()])
    }

    pub fn spoil_code(&mut self) {
        self.image.code[0] =
            DeviceCode::Ptx { compute_capability: 70, text: concat!(include_str!("increment.ptx"), "nonsense").into() };
    }

    /// Runs `body` between `begin` and `end`, and says whether the device did the work.
    pub fn run(&mut self, body: impl FnOnce(&Run)) -> bool {
        let image = self.image.encode();
        // SAFETY: see the crate's comment.
        unsafe {
            let session = (RUNTIME.begin)(image.as_ptr(), self.arrays.as_mut_ptr(), &self.estimate);
            !session.is_null() && {
                body(&Run { session, arrays: &self.arrays });
                (RUNTIME.end)(session) == 1
            }
        }
    }

    /// Sets the first matrix to the last one plus 1.
    pub fn increment(&mut self) -> bool {
        self.run(|run| {
            let [rows, columns] = [0, 1].map(|index| run.arrays[0].dimensions[index].accessed);
            run.increment(rows.last - rows.first + 1, columns.last - columns.first + 1);
            run.written(0, &[(rows.first, rows.last, 1), (columns.first, columns.last, 1)]);
        })
    }
}

pub struct Run<'a> {
    session: Session,
    pub arrays: &'a [Array],
}

impl Run<'_> {
    /// Launches the kernel from the last matrix to the first, each from its first accessed element on.
    pub fn increment(&self, rows: i64, columns: i64) {
        let offset =
            |array: &Array| array.dimensions[..2].iter().map(|each| each.accessed.first * each.pitch).sum::<i64>();
        let place = |array: &Array| [array.origin.wrapping_add_signed(offset(array)), array.dimensions[0].pitch as u64];
        let (to, from) = (&self.arrays[0], self.arrays.last().unwrap());
        let mask = if to.mask == 0 { 0 } else { to.mask.wrapping_add_signed(offset(to) / 4) };
        let arguments = [place(to), place(from), [columns as u64, mask]].concat();
        // SAFETY: see the crate's comment.
        unsafe {
            (RUNTIME.launch)(self.session, 0, [(columns + 31) / 32, rows.min(65_535), 1].as_ptr(), arguments.as_ptr())
        }
    }

    /// Launches a kernel with no work, before which the simulator reads what is copied in.
    pub fn await_copies(&self) {
        // SAFETY: see the crate's comment.
        unsafe { (RUNTIME.launch)(self.session, 0, [1; 3].as_ptr(), [0; 6].as_ptr()) }
    }

    pub fn written(&self, array: i64, subscripts: &[(i64, i64, i64)]) {
        let subscripts: Vec<_> =
            subscripts.iter().map(|&(first, last, step)| Progression { first, last, step }).collect();
        // SAFETY: see the crate's comment.
        unsafe { (RUNTIME.written)(self.session, array, subscripts.as_ptr()) }
    }
}

/// Whether a small region ran on the device. Checks its results either way.
pub fn small_region_is_offloaded(change: impl FnOnce(&mut Region)) -> bool {
    let mut elements = [7; 100];
    let mut region = Region::in_place(&mut elements);
    change(&mut region);
    let offloaded = region.increment();
    assert_eq!(elements, [7 + u32::from(offloaded); 100]);
    offloaded
}
