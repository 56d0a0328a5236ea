// What the simulator's libcuda.so.1 has beyond the CUDA driver API. docs/simulator.md defines the counters.
// The real driver lacks these symbols, so a program that runs on both finds them with dlsym.
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct polygpu_sim_counters {
    uint64_t launches, thread_instructions, warp_instructions, global_load_bytes, global_store_bytes,
        shared_bank_conflicts, barriers, mma_instructions, max_threads, shared_bytes;
};

// Stores what the calling thread's launches counted since it last asked. With a null pointer it only resets.
void polygpu_sim_take_counters(struct polygpu_sim_counters *counters);
void polygpu_sim_set_dry(int dry);
void polygpu_sim_set_order_seed(uint64_t seed);
// How many allocations, pinned buffers, modules, streams, events and graphs there are.
size_t polygpu_sim_live_objects(void);

#ifdef __cplusplus
}
#endif
