#include "baseline.h"

#include <algorithm>

KERNEL fill_diagonal(int n, int diagonal, int first, int last, const int *from, const int *to, int *table) {
    int i = first + thread_x(), j = diagonal - i, here = i * (n + 1) + j, above = here - (n + 1);
    if (i > last) return;
    if (i == 0 || j == 0)
        table[here] = diagonal;
    else
        table[here] = min(table[above - 1] + (from[i - 1] != to[j - 1]), min(table[above], table[here - 1]) + 1);
}

extern "C" void baseline(int m, int n, const int *host_from, const int *host_to, int *host_table) {
    auto from = input(host_from, m), to = input(host_to, n), table = output(host_table, (m + 1) * (n + 1));
    DeviceTimer timer;
    for (int diagonal = 0; diagonal <= m + n; diagonal++) {
        int first = std::max(0, diagonal - n), last = std::min(m, diagonal);
        LAUNCH(fill_diagonal, threads(last - first + 1), n, diagonal, first, last, from, to, table);
    }
}
