#include "baseline.h"

KERNEL extend_paths(int n, const int *distance, const int *edge, int *extended) {
    int to = thread_x(), from = thread_y();
    if (from >= n || to >= n) return;
    int best = distance[from * n + to];
    for (int via = 0; via < n; via++) best = min(best, distance[from * n + via] + edge[via * n + to]);
    extended[from * n + to] = best;
}

extern "C" void baseline(int n, const int *host_distance, const int *host_edge, int *host_extended) {
    auto distance = input(host_distance, n * n), edge = input(host_edge, n * n);
    auto extended = output(host_extended, n * n);
    DeviceTimer timer;
    LAUNCH(extend_paths, threads(n, n), n, distance, edge, extended);
}
