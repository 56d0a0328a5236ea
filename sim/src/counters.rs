//! What the simulator counts.

/// Totals over launches. The layout is C's, since the drop-in `libcuda` hands it out.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    pub launches: u64,
    /// PTX instructions, once for each thread that reached them, whatever their guard said.
    pub thread_instructions: u64,
    /// PTX instructions, once for each group of lanes that reached them together.
    pub warp_instructions: u64,
    /// 32 times the distinct 32-byte sectors of each warp's global load or asynchronous copy, with no cache.
    pub global_load_bytes: u64,
    /// The same for stores and atomics.
    pub global_store_bytes: u64,
    /// The extra passes that shared-memory accesses need because lanes want different words of one bank.
    pub shared_bank_conflicts: u64,
    /// Completed barriers, once for each block.
    pub barriers: u64,
    /// Tensor-core instructions, once for each warp.
    pub mma_instructions: u64,
    /// The most threads of one launch that touched global memory. In dry mode, the most that were launched.
    pub max_threads: u64,
    /// The most shared memory of one block, static and dynamic.
    pub shared_bytes: u64,
}

impl Counters {
    /// Adds the totals of `other`, and keeps the larger of each maximum.
    pub fn merge(&mut self, other: &Counters) {
        self.launches += other.launches;
        self.thread_instructions += other.thread_instructions;
        self.warp_instructions += other.warp_instructions;
        self.global_load_bytes += other.global_load_bytes;
        self.global_store_bytes += other.global_store_bytes;
        self.shared_bank_conflicts += other.shared_bank_conflicts;
        self.barriers += other.barriers;
        self.mma_instructions += other.mma_instructions;
        self.max_threads = self.max_threads.max(other.max_threads);
        self.shared_bytes = self.shared_bytes.max(other.shared_bytes);
    }
}
