// The last value, the greatest and its place, each chosen in a loop that only runs under a condition on data.
// offloads: last_value, last_match, greatest
// min-threads: 1
#include "../support.h"

void last_value(int n, int p, const int *gate, const int *x, int *last, int *out) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < p; j++)
            if (gate[i * p + j] < 50)
                for (int k = 0; k < n; k += 2) {
                    last[i] = x[k] * gate[i * p + j];
                    out[k * p + j] = x[i] - last[i];
                }
    for (int j = 0; j < p; j++) out[j] += 1;
}

void last_match(int n, int p, const int *gate, const int *x, int *last, int *out) {
    for (int j = 0; j < p; j++)
        if (gate[j] < 50)
            for (int k = 0; k < n; k++)
                if (x[k] < 20) *last = x[k] + 100 * j;
    for (int j = 0; j < p; j++) out[j] += 1;
}

void greatest(int n, int p, const int *gate, const int *x, int *best, int *out) {
    for (int j = 0; j < p; j++)
        if (gate[j] < 50)
            for (int k = 0; k < n; k++)
                if (x[k] + gate[j] > best[0]) best[0] = x[k] + gate[j], best[1] = j;
    for (int j = 0; j < p; j++)
        if (gate[j] < 50)
            for (int k = 0; k < n; k++)
                if (x[k] - gate[j] > best[2]) best[2] = x[k] - gate[j];
    for (int j = 0; j < p; j++) out[j] += 1;
}

int main(void) {
    enum { N = 12, P = 300 };
    int *gate = make_ints(N * P, 100), *x = make_ints(N, 100), *out = make_ints(N * P, 100);
    int last[N] = {0}, match = -1, best[3] = {-1, -1, -1};
    last_value(N, P, gate, x, last, out);
    last_match(N, P, gate, x, &match, out);
    greatest(N, P, gate, x, best, out);
    printf("%d %d %d %d\n", match, best[0], best[1], best[2]);
    CHECKSUM(last, N);
    CHECKSUM(out, N * P);
}
