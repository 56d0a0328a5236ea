// For baselines on the simulator: writes each kernel's counts to POLYGPU_STATS at exit, under the runtime's names.
#pragma once

#include "driver.h"

#include <algorithm>
#include <polygpu_sim.h>
#include <string>
#include <vector>

class KernelCounts {
    using Kernel = std::pair<std::string, polygpu_sim_counters>;
    std::vector<Kernel> kernels;

  public:
    // Charges the kernel with what the simulator has counted since the last call.
    void add_launch(const char *name) {
        polygpu_sim_counters launch;
        DRIVER_FUNCTION(polygpu_sim_take_counters)(&launch);
        auto found = std::find_if(kernels.begin(), kernels.end(), [&](Kernel &kernel) { return kernel.first == name; });
        auto &total = (found == kernels.end() ? kernels.emplace_back(name, polygpu_sim_counters{}) : *found).second;
        total.launches += launch.launches;
        total.thread_instructions += launch.thread_instructions;
        total.global_load_bytes += launch.global_load_bytes;
        total.shared_bank_conflicts += launch.shared_bank_conflicts;
        total.max_threads = std::max(total.max_threads, launch.max_threads);
        total.shared_bytes = std::max(total.shared_bytes, launch.shared_bytes);
    }

    ~KernelCounts() {
        const char *path = getenv("POLYGPU_STATS"), *separator = "";
        FILE *file = path ? fopen(path, "w") : nullptr;
        if (!file) return;
        fputs("{\"kernels\": [", file);
        for (auto &[name, total] : kernels) {
            fprintf(file,
                    "%s{\"name\": \"%s\", \"launches\": %lu, \"thread_instructions\": %lu, \"global_load_bytes\": %lu, "
                    "\"shared_bank_conflicts\": %lu, \"shared_bytes\": %lu, \"max_threads\": %lu}",
                    separator, name.c_str(), total.launches, total.thread_instructions, total.global_load_bytes,
                    total.shared_bank_conflicts, total.shared_bytes, total.max_threads);
            separator = ", ";
        }
        fputs("]}\n", file);
        fclose(file);
    }
};

inline KernelCounts kernel_counts;
