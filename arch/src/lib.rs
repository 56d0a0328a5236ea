//! The numbers of each GPU architecture. Passes and the cost model take them from here.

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

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arch {
    pub name: &'static str,
    /// 90 for `sm_90`.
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
    pub costs: Costs,
    /// The most threads of a block that runs sequential loops by itself.
    pub team_threads: u32,
    /// How many steps of a factorization are taken together.
    pub solver_block: u32,
    /// The tile of a wavefront across two loops, and across three.
    pub wavefront_tiles: [&'static [u32]; 2],
    /// For results that take 4 bytes of registers each, 8, and 16 or more.
    pub contraction_tiles: [ContractionTile; 3],
}

const VOLTA: Arch = Arch {
    name: "sm_70",
    compute_capability: 70,
    ptx_version: (6, 0),
    warp_size: 32,
    threads_per_block: 256,
    max_block_depth: 64,
    max_grid: [i32::MAX as u32, 65_535, 65_535],
    static_shared_bytes: 48 * 1024,
    costs: Costs::with_bandwidth(0.9e12),
    team_threads: 512,
    solver_block: 32,
    wavefront_tiles: [&[64, 64], &[16, 16, 32]],
    contraction_tiles: [
        ContractionTile { block: [128, 128], depth: 16, thread: [8, 8] },
        ContractionTile { block: [128, 64], depth: 16, thread: [8, 4] },
        ContractionTile { block: [64, 64], depth: 8, thread: [4, 4] },
    ],
};

/// Oldest first. Code for one runs on every later one.
pub const ARCHITECTURES: &[Arch] = &[
    VOLTA,
    Arch { name: "sm_75", compute_capability: 75, ptx_version: (6, 3), costs: Costs::with_bandwidth(0.32e12), ..VOLTA },
    Arch { name: "sm_80", compute_capability: 80, ptx_version: (7, 0), costs: Costs::with_bandwidth(1.55e12), ..VOLTA },
    Arch { name: "sm_86", compute_capability: 86, ptx_version: (7, 1), costs: Costs::with_bandwidth(0.6e12), ..VOLTA },
    Arch { name: "sm_89", compute_capability: 89, ptx_version: (7, 8), costs: Costs::with_bandwidth(0.8e12), ..VOLTA },
    Arch { name: "sm_90", compute_capability: 90, ptx_version: (7, 8), costs: Costs::H100, ..VOLTA },
    Arch { name: "sm_100", compute_capability: 100, ptx_version: (8, 6), costs: Costs::with_bandwidth(8e12), ..VOLTA },
    Arch {
        name: "sm_120",
        compute_capability: 120,
        ptx_version: (8, 7),
        costs: Costs::with_bandwidth(1.5e12),
        ..VOLTA
    },
];

impl Arch {
    /// What is compiled for when no architecture is named.
    pub const DEFAULT: &Arch = &ARCHITECTURES[0];

    /// The shared memory that the variables of an OpenMP team may take. The rest is for its runtime and its guards.
    pub fn team_variable_bytes(&self) -> u32 {
        self.static_shared_bytes / 3 * 2
    }

    pub fn named(name: &str) -> Option<&'static Arch> {
        ARCHITECTURES.iter().find(|arch| arch.name == name)
    }

    /// The newest architecture whose code runs on a device of this compute capability.
    pub fn for_device(compute_capability: u32) -> Option<&'static Arch> {
        ARCHITECTURES.iter().rev().find(|arch| arch.compute_capability <= compute_capability)
    }
}
