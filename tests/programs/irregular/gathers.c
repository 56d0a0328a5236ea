// Subscripts that are read or computed, in every type and shape.
// offloads: narrow_and_negative, chained, embed, coordinates, own_struct, look_up, rotate, counted_neighbours, packed
// offloads: flat_beside_rows, search, find_root, small_table, bytes_and_words, until_sentinel, in_common
#include "../fences.h"

void narrow_and_negative(int n, const signed char *p, const unsigned short *q, const long *r, const double *x, double *y) {
    for (int i = 0; i < n; i++) y[i] = x[p[i]] + x[q[i]] * x[i - r[i]];
}

void chained(int n, const int *p, const int *q, const double *x, double *y) {
    for (int i = 0; i < n; i++) y[i] = x[p[q[i]]] / (1 + 1000 / (p[q[i]] + 1));
}

void embed(int n, int width, const int *id, const double table[][width], double out[][width]) {
    for (int i = 0; i < n; i++)
        for (int k = 0; k < width; k++) out[i][k] = table[id[i]][k];
}

void coordinates(int n, const int *other, const double *x, double *distance) {
    for (int i = 0; i < n; i++) {
        double dx = x[3 * i] - x[3 * other[i]], dy = x[3 * i + 1] - x[3 * other[i] + 1];
        distance[i] = dx * dx + dy * dy;
    }
}

struct particle {
    double x, force;
};

void own_struct(int n, const int *other, struct particle *p) {
    for (int i = 0; i < n; i++) p[i].force += p[other[i]].x - p[i].x;
}

void look_up(int n, const double *x, const double *table, double *y) {
    for (int i = 0; i < n; i++) {
        double place = (x[i] - 1) * 49;
        int k = (int)place;
        y[i] = table[k] + (place - k) * (table[k + 1] - table[k]);
    }
}

void rotate(int h, int w, double c, double s, const double *in, double *out) {
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            int u = (int)(c * x - s * y), v = (int)(s * x + c * y);
            out[y * w + x] = u >= 0 && u < w && v >= 0 && v < h ? in[v * w + u] : 0;
        }
}

void counted_neighbours(int n, const int *count, const int (*list)[6], const double *x, double *y) {
    for (int i = 0; i < n; i++)
        for (int k = 0; k < count[i]; k++) y[i] += x[list[i][k]] - x[i];
}

void packed(int n, const double *a, double *full) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++) full[i * n + j] = a[i * (i + 1) / 2 + j];
}

void flat_beside_rows(int h, int w, const int *map, const double *in, double *out) {
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) out[y * w + x] = in[y * w + x] - in[map[y * w + x]];
}

void search(int n, int m, const int *sorted, const int *key, int *place) {
    for (int i = 0; i < n; i++) {
        int low = 0, high = m;
        while (low < high) {
            int middle = (low + high) / 2;
            if (sorted[middle] < key[i]) low = middle + 1;
            else high = middle;
        }
        place[i] = low;
    }
}

/* This would never end on the zeros that stand for elements which are not on the device yet. */
void find_root(int n, const int *leaf, const int *parent, int *root) {
    for (int i = 0; i < n; i++) {
        int node = leaf[i];
        while (parent[node] != -1) node = parent[node];
        root[i] = node;
    }
}

/* And this would reach outside the local. */
void small_table(int n, const int *p, const int *kind, double *y) {
    for (int i = 0; i < n; i++) {
        double weight[3] = {y[i], 2, 3};
        y[i] = weight[kind[p[i]] - 1000000];
    }
}

void until_sentinel(int n, const int *lists, const double *x, double *y) {
    for (int i = 0; i < n; i++)
        for (const int *next = lists + 6 * i; *next >= 0;) y[i] += x[*next++];
}

void in_common(int n, const int *sorted, const int *from, int *count) {
    for (int i = 0; i < n; i++) {
        const int *a = sorted + from[i], *b = sorted + i, *a_end = a + 9, *b_end = b + 30;
        count[i] = 0;
        while (a < a_end && b < b_end)
            if (*a < *b) a++;
            else if (*b < *a) b++;
            else count[i]++, a++, b++;
    }
}

union word {
    uint64_t whole;
    unsigned char bytes[8];
};

void bytes_and_words(int n, const int *p, const union word *words, uint64_t *y) {
    for (int i = 0; i < n; i++) y[i] = words[p[i]].whole + words[p[i]].bytes[i % 8];
}

int main(void) {
    enum { N = 200, M = 50 };
    double *y = fenced_doubles(N, PROT_READ | PROT_WRITE), *out = make_doubles(N * 9);
    const double *x = fenced_doubles(3 * N, PROT_READ), *table = fenced_doubles(M * 9, PROT_READ);
    int *p = make_ints(N, M), *q = make_ints(N, N), *found = make_ints(N, 1);

    unsigned short *shorts = malloc(N * sizeof *shorts);
    long *longs = malloc(N * sizeof *longs);
    for (int i = 0; i < N; i++) shorts[i] = (unsigned short)q[i], longs[i] = p[i];
    narrow_and_negative(N, make_bytes(N), shorts, longs, x + 2 * N, y);
    CHECKSUM(y, N);
    for (int n = 0; n <= N; n = n ? n * N : 1) {
        chained(n, READ_ONLY(p, N), q, table + M * 8, y);
        CHECKSUM(y, N);
    }
    embed(N, 9, p, (const void *)table, (void *)out);
    CHECKSUM(out, N * 9);
    coordinates(N, q, x, y);
    CHECKSUM(y, N);
    own_struct(N, q, (void *)out);
    CHECKSUM(out, N * 9);
    look_up(N, x, table + M * 8, y);
    CHECKSUM(y, N);
    rotate(15, 30, 0.8, 0.6, table, out);
    CHECKSUM(out, N * 9);
    packed(24, x + N + 100, out);
    CHECKSUM(out, N * 9);
    flat_beside_rows(10, 20, q, x + 2 * N, out);
    CHECKSUM(out, N * 9);
    bytes_and_words(N, p, (const void *)(table + M * 8), (void *)y);
    CHECKSUM(y, N);

    int *count = make_ints(N, 7), *list = make_ints(N * 6, N);
    for (int k = 0; k < N * 6; k++) list[k] = k % 6 < count[k / 6] ? list[k] : (int)random_bits();
    y = make_doubles(N);
    counted_neighbours(N, count, (const void *)list, x + 2 * N, y);
    CHECKSUM(y, N);

    for (int i = 0; i < N; i++) list[6 * i + count[i] % 6] = -1;
    until_sentinel(N, READ_ONLY(list, N * 6), x + 2 * N, y);
    CHECKSUM(y, N);

    int *sorted = make_starts(999, 4), *parent = make_ints(1000, 1), *key = make_ints(N, 1500);
    search(N, 1000, READ_ONLY(sorted, 1000), key, found);
    CHECKSUM(found, N);
    in_common(N, sorted, q, found);
    CHECKSUM(found, N);
    for (int node = 0; node < 1000; node++) parent[node] = node < 990 ? node + 1 + node % 7 : -1;
    find_root(N, p, READ_ONLY(parent, 1000), found);
    CHECKSUM(found, N);
    for (int k = 0; k < M; k++) parent[k] = 1000000 + k % 3;
    small_table(N, p, parent, y);
    CHECKSUM(y, N);
}
