//! The shapes of blocks that stage tiles, and which of them suit a problem's size.

use polygpu_arch::{Arch, ContractionTile, SweepTile};
use polygpu_ir::{Binary, Op, Unary};
use polygpu_poly::{Expr, Operator};
use polygpu_scop::Scop;

use crate::Axis;

#[derive(Clone)]
pub struct Shape {
    pub axes: Vec<Axis>,
    /// More threads, which only copy tiles.
    pub helpers: u32,
    /// The longest strip.
    pub length: u32,
    /// How many strips should fit in shared memory.
    pub stages: u32,
    /// Its blocks take so many registers that they may as well take most of the shared memory.
    pub runs_alone: bool,
}

impl Shape {
    pub fn plain(axes: Vec<Axis>, arch: &Arch) -> Shape {
        Shape { axes, helpers: 0, length: arch.warp_size, stages: 2, runs_alone: false }
    }

    pub fn contraction(tile: ContractionTile, axes: usize, arch: &Arch) -> Shape {
        let mut axes = vec![Axis { threads: 1, points: 1 }; axes];
        for (axis, side) in [(0, 1), (1, 0)] {
            axes[axis] = Axis { threads: tile.block[side] / tile.thread[side], points: tile.thread[side] };
        }
        Shape { axes, helpers: 0, length: tile.depth, stages: 2, runs_alone: tile == arch.contraction_tiles[0] }
    }

    pub fn sweep(tile: SweepTile, element_bytes: u32) -> Shape {
        Shape {
            axes: vec![Axis { threads: tile.lines, points: 1 }],
            helpers: tile.threads - tile.lines,
            length: tile.strip_bytes / element_bytes.max(4),
            stages: tile.stages,
            runs_alone: false,
        }
    }

    pub fn points(&self) -> u32 {
        self.axes.iter().map(|axis| axis.points).product()
    }
}

/// Whether coordinates of these extents fill the chip with blocks that are mostly full.
pub fn fills_chip(axes: &[Axis], extents: &[Expr], arch: &Arch) -> Expr {
    let enough = Expr::Int(arch.blocks_to_fill.into());
    let (mut blocks, mut is_wide) = (Expr::Int(1), Expr::Bool(true));
    for (axis, extent) in axes.iter().zip(extents) {
        let size = i64::from(axis.size());
        let along = (extent.clone() + Expr::Int(size - 1)).apply(Operator::Div, Expr::Int(size));
        blocks = blocks * along.apply(Operator::Min, enough.clone());
        is_wide = is_wide.and(Expr::Int(size / 2).below(extent.clone()));
    }
    is_wide.and(enough.at_most(blocks))
}

/// About how many instructions one instance of each statement takes, in all.
pub fn code_size(scop: &Scop, statements: &[usize]) -> u32 {
    let size = |inst| match scop.function[inst].op {
        Op::Math(_) | Op::Call(_) | Op::For { .. } | Op::Loop => 64,
        Op::Binary(Binary::FDiv) | Op::Unary(Unary::FSqrt) => 16,
        Op::Const(_) => 0,
        _ => u32::from(scop.needed.contains(&inst)),
    };
    statements.iter().flat_map(|&statement| scop.instructions(statement)).map(size).sum::<u32>().max(1)
}

/// Whether statements do so little that they mostly wait for memory.
pub fn is_light(scop: &Scop, statements: &[usize]) -> bool {
    code_size(scop, statements) <= 16
}
