// Inner loops that data may end before their bound. They read and write nothing past the exit.
// offloads: first_large, run_length, contains, matches, clear_until, sort_rows
#include "../support.h"

void first_large(int n, int m, const int *a, int *at) {
    for (int i = 0; i < n; i++) {
        int j;
        for (j = 0; j < m; j++)
            if (a[i * m + j] > 95) break;
        at[i] = j;
    }
}

void run_length(int n, int m, const int *a, int *left) {
    for (int i = 0; i < n; i++) {
        const int *p = a + i * m, *end = p + m;
        while (p < end && *p < 97) p++;
        left[i] += (int)(end - p);
    }
}

static int find(const int *row, size_t length, int wanted) {
    for (size_t k = length; k > 0; k--)
        if (row[k - 1] == wanted) return (int)k;
    return -1;
}

void contains(int n, int m, const int *a, int *at) {
    for (int i = 0; i < n; i++) at[i] += 100 * find(a + i * m, m, i);
}

void matches(int n, int length, const int *text, const int *pattern, int *found) {
    for (int i = 0; i + length <= n; i++) {
        _Bool same = 1;
        for (int j = 0; j < length && same; j++) same = (text[i + j] ^ pattern[j]) & 1;
        found[i] ^= same;
    }
}

void clear_until(int n, int m, int *a) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            if (a[i * m + j] < 10) break;
            a[i * m + j] -= 10;
        }
}

void sort_rows(int n, int m, int *a) {
    for (int i = 0; i < n; i++)
        for (int next = 1; next < m; next++)
            for (int *row = a + i * m, j = next; j > 0 && row[j - 1] > row[j]; j--) {
                int held = row[j];
                row[j] = row[j - 1], row[j - 1] = held;
            }
}

int main(void) {
    int *a = make_ints(90 * 30, 100), *results = make_ints(90, 1);
    first_large(90, 30, a, results);
    run_length(90, 30, a, results);
    contains(90, 30, a, results);
    matches(90, 3, a, a + 500, results);
    clear_until(90, 30, a);
    sort_rows(90, 30, a);
    CHECKSUM(a, 90 * 30), CHECKSUM(results, 90);

    // The last row ends at its first large element.
    a[89 * 30] = 99;
    first_large(90, 30, before_guard_page(a, (89 * 30 + 1) * sizeof *a, PROT_READ), results);
    CHECKSUM(results, 90);
}
