// Old values are read from a snapshot, so that an array that is updated in place needs no wavefront.
// offloads: shortest_paths, triangle_times, shift_left
// max-launches: 260
// remark: snapshot
#include "../support.h"

// With these weights the row and column of `via` change during its step, and later elements must see that.
void shortest_paths(int n, float distance[n][n]) {
    for (int via = 0; via < n; via++)
        for (int from = 0; from < n; from++)
            for (int to = 0; to < n; to++) {
                float detour = 0.25f * distance[from][via] + 0.5f * distance[via][to];
                distance[from][to] = detour < distance[from][to] ? detour : distance[from][to];
            }
}

void triangle_times(int n, int m, const double upper[n][n], double b[n][m]) {
    for (int i = 0; i < n; i++)
        for (int k = i + 1; k < n; k++)
            for (int j = 0; j < m; j++) b[i][j] += upper[i][k] * b[k][j];
}

void shift_left(int n, int *a) {
    for (int i = 0; i < n - 2; i++) a[i] = a[i + 1] ^ a[i + 2];
}

int main(void) {
    static const int sizes[] = {0, 1, 2, 3, 33, 70};
    for (int s = 0; s < 6; s++) {
        int n = sizes[s], *a = make_ints(n * n, 1000);
        float *distance = make_floats(n * n);
        double *upper = make_doubles(n * n), *b = make_doubles(n * 67);
        shortest_paths(n, (void *)distance);
        triangle_times(n, 67, (void *)upper, (void *)b);
        shift_left(n * n, a);
        CHECKSUM(distance, n * n);
        CHECKSUM(b, n * 67);
        CHECKSUM(a, n * n);
    }
}
