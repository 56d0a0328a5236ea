//! The numbers of each GPU architecture. Passes and the cost model take them from here.

mod amd;
mod costs;

pub use costs::Costs;

/// A register tile for each thread of a block: the block computes `block[0] x block[1]` results, `depth` steps of the
/// accumulation at a time, and each thread `thread[0] x thread[1]` of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ContractionTile {
    pub block: [u32; 2],
    pub depth: u32,
    pub thread: [u32; 2],
}

/// A block of a stencil that takes several steps in one launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StencilTile {
    /// Across the tile, x first: the threads, and the neighbouring points of each.
    pub threads: [u32; 2],
    pub points: [u32; 2],
    /// The widest halo on each side.
    pub reach: u32,
    /// The outermost of two or three dimensions is cut into so many runs, if each then has so many rows.
    pub runs: u32,
    pub run_rows: [u32; 2],
}

/// A block whose first `lines` threads each sweep a row or a column, `strip_bytes` at a time. If it has further warps,
/// they do the copying.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SweepTile {
    pub lines: u32,
    pub threads: u32,
    pub strip_bytes: u32,
    /// Strips are shortened until so many fit in shared memory.
    pub stages: u32,
}

/// What one tensor-core instruction does: `rows` x 8 results, `depth` steps of their accumulation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatrixShape {
    pub rows: u32,
    pub depth: u32,
}

/// Architectures that share one plan: the same tiles, kernels and host code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    Nvidia,
    /// AMD's Instinct.
    Cdna,
    /// AMD's Radeon.
    Rdna,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arch {
    pub name: &'static str,
    pub family: Family,
    /// 90 for `sm_90`, and 0 for AMD's.
    pub compute_capability: u32,
    /// The oldest PTX ISA that knows this target.
    pub ptx_version: (u32, u32),
    pub warp_size: u32,
    pub threads_per_block: u32,
    /// The most threads of a block along z.
    pub max_block_depth: u32,
    pub max_grid: [u32; 3],
    /// What a block may declare without opting in to more.
    pub static_shared_bytes: u32,
    /// What it may take at launch, on this architecture and on every later one. A kernel is launched with the most
    /// that any of its versions takes, so all that allow more than the static limit must allow the same.
    pub dynamic_shared_bytes: u32,
    /// The most memory of its own that a thread may have.
    pub local_bytes: u32,
    pub costs: Costs,
    /// The most threads of a block that runs sequential loops by itself.
    pub team_threads: u32,
    /// How many steps of a factorization are taken together.
    pub solver_block: u32,
    /// The tile of a wavefront across two loops, and across three.
    pub wavefront_tiles: [&'static [u32]; 2],
    /// For grids of one, two and three dimensions.
    pub stencil_tiles: [StencilTile; 3],
    /// The registers of a thread that may hold a stencil's rows.
    pub stencil_registers: u32,
    /// For large problems, for small ones, and for results that take many registers.
    pub contraction_tiles: [ContractionTile; 3],
    /// For many lines, and for few.
    pub sweep_tiles: [SweepTile; 2],
    /// With fewer blocks, a launch takes the smaller tile: two for each multiprocessor of an H100.
    pub blocks_to_fill: u32,
    pub has_async_copies: bool,
    pub f64_matrix: Option<MatrixShape>,
    /// ptxas makes fewer instructions of `mul.wide` and `add` than of `mad.wide`. For `sm_70` it may spill instead.
    pub splits_wide_mad: bool,
}

const VOLTA: Arch = Arch {
    name: "sm_70",
    family: Family::Nvidia,
    compute_capability: 70,
    ptx_version: (6, 0),
    warp_size: 32,
    threads_per_block: 256,
    max_block_depth: 64,
    max_grid: [i32::MAX as u32, 65_535, 65_535],
    static_shared_bytes: 48 * 1024,
    dynamic_shared_bytes: 48 * 1024,
    local_bytes: 512 * 1024,
    costs: Costs::with_bandwidth(0.9e12),
    team_threads: 512,
    solver_block: 32,
    wavefront_tiles: [&[64, 64], &[16, 16, 32]],
    stencil_tiles: [
        StencilTile { threads: [256, 1], points: [2, 1], reach: 16, runs: 1, run_rows: [1, 1] },
        StencilTile { threads: [128, 1], points: [2, 1], reach: 8, runs: 64, run_rows: [20, 256] },
        StencilTile { threads: [32, 8], points: [1, 4], reach: 4, runs: 8, run_rows: [24, 128] },
    ],
    stencil_registers: 88,
    contraction_tiles: [
        ContractionTile { block: [128, 128], depth: 16, thread: [8, 8] },
        ContractionTile { block: [64, 64], depth: 16, thread: [4, 8] },
        ContractionTile { block: [64, 64], depth: 8, thread: [4, 4] },
    ],
    sweep_tiles: [
        SweepTile { lines: 128, threads: 128, strip_bytes: 128, stages: 2 },
        SweepTile { lines: 16, threads: 160, strip_bytes: 512, stages: 3 },
    ],
    blocks_to_fill: 264,
    has_async_copies: false,
    f64_matrix: None,
    splits_wide_mad: false,
};

const AMPERE: Arch = Arch {
    dynamic_shared_bytes: 99 * 1024,
    has_async_copies: true,
    f64_matrix: Some(MatrixShape { rows: 8, depth: 4 }),
    ..VOLTA
};
const HOPPER: Arch = Arch { f64_matrix: Some(MatrixShape { rows: 16, depth: 8 }), splits_wide_mad: true, ..AMPERE };

/// By family, oldest first. NVIDIA's code runs on every later architecture, and AMD's only on its own.
pub const ARCHITECTURES: &[Arch] = &[
    VOLTA,
    Arch { name: "sm_75", compute_capability: 75, ptx_version: (6, 3), costs: Costs::with_bandwidth(0.32e12), ..VOLTA },
    Arch {
        name: "sm_80",
        compute_capability: 80,
        ptx_version: (7, 0),
        costs: Costs::with_bandwidth(1.55e12),
        ..AMPERE
    },
    Arch { name: "sm_86", compute_capability: 86, ptx_version: (7, 1), costs: Costs::with_bandwidth(0.6e12), ..AMPERE },
    Arch { name: "sm_89", compute_capability: 89, ptx_version: (7, 8), costs: Costs::with_bandwidth(0.8e12), ..AMPERE },
    Arch { name: "sm_90", compute_capability: 90, ptx_version: (7, 8), costs: Costs::H100, ..HOPPER },
    Arch { name: "sm_100", compute_capability: 100, ptx_version: (8, 6), costs: Costs::with_bandwidth(8e12), ..HOPPER },
    Arch {
        name: "sm_120",
        compute_capability: 120,
        ptx_version: (8, 7),
        costs: Costs::with_bandwidth(1.5e12),
        ..HOPPER
    },
    amd::GFX90A,
    amd::GFX942,
    amd::GFX1100,
    amd::GFX1201,
];

impl Arch {
    /// What is compiled for when no architecture is named.
    pub const DEFAULT: &Arch = &ARCHITECTURES[0];

    /// With the default, those whose instructions make some kernels faster.
    pub const GENERATIONS: &[&Arch] = &[Arch::DEFAULT, &ARCHITECTURES[2], &ARCHITECTURES[5]];

    /// The shared memory that the variables of an OpenMP team may take. The rest is for its runtime and its guards.
    pub fn team_variable_bytes(&self) -> u32 {
        self.static_shared_bytes / 3 * 2
    }

    /// The lanes of AMD's warps run in lockstep, and its barrier counts warps.
    pub fn is_amd(&self) -> bool {
        self.family != Family::Nvidia
    }

    pub fn named(name: &str) -> Option<&'static Arch> {
        ARCHITECTURES.iter().find(|arch| arch.name == name)
    }

    /// The newest architecture whose code runs on an NVIDIA device of this compute capability.
    pub fn for_device(compute_capability: u32) -> Option<&'static Arch> {
        ARCHITECTURES.iter().rev().find(|arch| !arch.is_amd() && arch.compute_capability <= compute_capability)
    }
}
