//! How the threads of a block share its points, and which of an architecture's instructions they use.
//!
//! The plan fixes a block's threads and coordinates, so the host code is the same for every arrangement.

use polygpu_arch::{Arch, MatrixShape};
use polygpu_ir::{Binary, Builder, GridRegister, Type, VECTOR_BYTES, Value};
use polygpu_schedule::{Kernel, MATRIX_LANES, MATRIX_RUN, Phase, Product, Tile};

use super::idioms::{divide, grid, multiply_add};

/// The threads of a warp along x, for a register tile. Each operand is then read in one pass.
const TILE_LANES: u32 = 8;

#[derive(Clone, PartialEq, Eq)]
pub struct Arrangement {
    /// The threads of a warp along x and y, if it is not a piece of a row.
    lanes: Option<[u32; 2]>,
    /// For each axis, how many of a thread's points are neighbours.
    pub runs: Vec<u32>,
    pub matrix: Option<MatrixShape>,
    pub copies_asynchronously: bool,
    /// What a block may take if it has longer strips, and what otherwise.
    pub shared_bytes: [u32; 2],
    warp_size: u32,
}

/// A thread's place in its block.
pub struct Place {
    /// Counts the block's threads from 0.
    pub number: Value,
    /// How many threads copy tiles, and which of them it is.
    pub among_copiers: (u32, Value),
    /// From the block's first point to the thread's, along each axis.
    pub offsets: Vec<Value>,
}

impl Arrangement {
    pub fn new(kernel: &Kernel, arch: &Arch) -> Arrangement {
        let in_strips = || kernel.phases.iter().filter(|phase| phase.strips.is_some());
        let has_strips = in_strips().next().is_some();
        let has_longer = in_strips().any(|phase| phase.longer.is_some());
        let mut arrangement = Arrangement {
            lanes: None,
            runs: vec![1; kernel.axes.len()],
            matrix: None,
            copies_asynchronously: arch.has_async_copies && has_strips,
            shared_bytes: [if has_longer { arch.dynamic_shared_bytes } else { 0 }, arch.static_shared_bytes],
            warp_size: arch.warp_size,
        };
        let ([x, y, ..], true) = (&kernel.axes[..], has_strips) else { return arrangement };
        let fits = |lanes: &[u32; 2]| x.threads.is_multiple_of(lanes[0]) && y.threads.is_multiple_of(lanes[1]);
        arrangement.matrix = arch.f64_matrix.filter(|&shape| kernel.suits(shape));
        if in_strips().any(|phase| arrangement.product(phase).is_some()) {
            (arrangement.lanes, arrangement.runs[0]) = (Some(MATRIX_LANES), MATRIX_RUN);
            return arrangement;
        }
        arrangement.matrix = None;
        let lanes = [TILE_LANES, arch.warp_size / TILE_LANES];
        arrangement.lanes = Some(lanes).filter(|lanes| fits(lanes) && x.points * y.points > 1);
        for (index, axis) in [x, y].into_iter().enumerate() {
            let moved = in_strips().flat_map(|phase| &phase.tiles).filter(|tile| tile.moves_with(index));
            let run = |tile: &Tile| if tile.runs_along(index) { VECTOR_BYTES / tile.ty.bytes().max(4) } else { 1 };
            arrangement.runs[index] = moved.map(run).min().unwrap_or(1).min(1 << axis.points.trailing_zeros());
        }
        arrangement
    }

    /// The phase's product, if tensor cores do it.
    pub fn product<'p>(&self, phase: &'p Phase) -> Option<(&'p Product, MatrixShape)> {
        self.matrix.and_then(|shape| Some((phase.product(shape)?, shape)))
    }

    /// From a thread's first point to another, along an axis.
    pub fn offset(&self, kernel: &Kernel, axis: usize, point: u32) -> i64 {
        let run = self.runs[axis];
        (point / run * run * kernel.axes[axis].threads + point % run).into()
    }

    pub fn place(&self, builder: &mut Builder, kernel: &Kernel, ty: Type) -> Place {
        let (mut number, mut before, mut threads) = (builder.int(ty, 0), 1, Vec::new());
        for (axis, count) in kernel.block().into_iter().enumerate() {
            threads.push(if count == 1 {
                builder.int(ty, 0)
            } else {
                grid(builder, GridRegister::ThreadIndex, axis, ty)
            });
            number = multiply_add(builder, threads[axis], before, number);
            before *= i64::from(count);
        }
        if let Some(lanes) = self.lanes {
            let ([warp, lane], across) = (divide(builder, number, self.warp_size), kernel.axes[0].threads / lanes[0]);
            let ([warp_y, warp_x], [lane_y, lane_x]) = (divide(builder, warp, across), divide(builder, lane, lanes[0]));
            threads[0] = multiply_add(builder, warp_x, lanes[0].into(), lane_x);
            threads[1] = multiply_add(builder, warp_y, lanes[1].into(), lane_y);
        }
        // A warp that sweeps is not held up by copies.
        let skipped = if kernel.helpers > 0 { kernel.axes[0].threads.next_multiple_of(self.warp_size) } else { 0 };
        let among_copiers = (before as u32 - skipped, builder.binary_int(Binary::Sub, number, skipped.into()));
        let offset = |axis: usize| match kernel.axes[axis].threads {
            1 => builder.int(ty, 0),
            _ => builder.binary_int(Binary::Mul, threads[axis], self.runs[axis].into()),
        };
        Place { number, among_copiers, offsets: (0..kernel.axes.len()).map(offset).collect() }
    }
}
