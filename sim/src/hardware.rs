//! The numbers of the simulated device, an H100 SXM. They are not taken from the compiler's table, so that a
//! mistake there is found here.

pub const NAME: &str = "polygpu simulator (H100)";
pub const DRIVER_VERSION: i32 = 13000;
/// The newest PTX version that this driver version reads, as ten times major plus minor.
pub const PTX_VERSION: u32 = 90;
pub const COMPUTE_CAPABILITY: u32 = 90;
pub const MULTIPROCESSORS: u32 = 132;
pub const MULTIPROCESSOR_THREADS: u32 = 2048;
pub const MULTIPROCESSOR_BLOCKS: u32 = 32;
pub const MULTIPROCESSOR_SHARED_BYTES: u32 = 228 << 10;
pub const MEMORY_BYTES: u64 = 80 << 30;
pub const WARP_SIZE: usize = 32;
pub const MAX_BLOCK_THREADS: u32 = 1024;
pub const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
pub const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];
pub const DEFAULT_SHARED_BYTES: u32 = 48 << 10;
pub const OPT_IN_SHARED_BYTES: u32 = 227 << 10;
pub const CONSTANT_BYTES: u32 = 64 << 10;
pub const LOCAL_BYTES: u32 = 512 << 10;
pub const PARAMETER_BYTES: u32 = 4096;
pub const MAX_PITCH: u32 = i32::MAX as u32;
pub const BARRIERS: usize = 16;
pub const SECTOR_BYTES: u64 = 32;

/// The value of a `CUdevice_attribute`. Features that are not simulated read as absent.
pub fn attribute(attribute: i32) -> Option<u32> {
    Some(match attribute {
        1 => MAX_BLOCK_THREADS,
        2..=4 => MAX_BLOCK[attribute as usize - 2],
        5..=7 => MAX_GRID[attribute as usize - 5],
        8 => DEFAULT_SHARED_BYTES,
        9 => CONSTANT_BYTES,
        10 => WARP_SIZE as u32,
        11 => MAX_PITCH,
        12 | 82 => 65536, // Registers of a block and of a multiprocessor.
        13 => 1_980_000,  // Clock, in kHz.
        16 => MULTIPROCESSORS,
        36 => 2_619_000, // Memory clock, in kHz.
        37 => 5120,      // Memory bus, in bits.
        38 => 50 << 20,  // L2 cache.
        39 => MULTIPROCESSOR_THREADS,
        40 => 3, // Copy engines.
        41 => 1, // Unified addressing.
        75 => COMPUTE_CAPABILITY / 10,
        76 => COMPUTE_CAPABILITY % 10,
        81 => MULTIPROCESSOR_SHARED_BYTES,
        87 => 2, // Speed of f32 over f64.
        97 => OPT_IN_SHARED_BYTES,
        106 => MULTIPROCESSOR_BLOCKS,
        _ if (1..=143).contains(&attribute) => 0,
        _ => return None,
    })
}
