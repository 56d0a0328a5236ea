//! AMD's architectures. A block is a workgroup, a warp a wavefront, and shared memory the LDS.

use crate::{Arch, ContractionTile, Costs, Family, StencilTile, SweepTile, VOLTA};

const LDS_BYTES: u32 = 64 * 1024;

/// Wavefronts of 32 lanes, with at most 256 registers for each.
const RDNA: Arch = Arch {
    family: Family::Rdna,
    compute_capability: 0,
    ptx_version: (0, 0),
    max_block_depth: 1024,
    // A launch counts the threads along each axis in 32 bits, and a block has up to 1,024.
    max_grid: [u32::MAX / 1024, 65_535, 65_535],
    static_shared_bytes: LDS_BYTES,
    // A compute unit has no more LDS than one block may take. Strips are made longer only if two blocks still fit.
    dynamic_shared_bytes: LDS_BYTES / 2,
    local_bytes: 127 * 1024,
    // Copies pass through registers, and 8 x 8 results of 8 bytes would leave too few of them.
    contraction_tiles: [
        ContractionTile { block: [128, 64], depth: 8, thread: [8, 4] },
        ContractionTile { block: [64, 64], depth: 8, thread: [4, 4] },
        ContractionTile { block: [32, 64], depth: 8, thread: [2, 4] },
    ],
    blocks_to_fill: 192,
    ..VOLTA
};

/// Wavefronts of 64 lanes, with at most 512 registers for each.
const CDNA: Arch = Arch {
    family: Family::Cdna,
    warp_size: 64,
    stencil_tiles: [
        VOLTA.stencil_tiles[0],
        VOLTA.stencil_tiles[1],
        StencilTile { threads: [64, 4], points: [1, 4], ..VOLTA.stencil_tiles[2] },
    ],
    sweep_tiles: [VOLTA.sweep_tiles[0], SweepTile { threads: 192, ..VOLTA.sweep_tiles[1] }],
    blocks_to_fill: 608,
    ..RDNA
};

/// With the published bandwidth of an MI210.
pub const GFX90A: Arch = Arch { name: "gfx90a", costs: Costs::with_bandwidth(1.6e12), blocks_to_fill: 208, ..CDNA };
/// An MI300X.
pub const GFX942: Arch = Arch { name: "gfx942", costs: Costs::with_bandwidth(5.3e12), ..CDNA };
/// A Radeon RX 7900 XTX.
pub const GFX1100: Arch = Arch { name: "gfx1100", costs: Costs::with_bandwidth(0.96e12), ..RDNA };
/// A Radeon RX 9070 XT.
pub const GFX1201: Arch = Arch { name: "gfx1201", costs: Costs::with_bandwidth(0.64e12), blocks_to_fill: 128, ..RDNA };
