/* Arrays beside pages that cannot be touched. */
#include "support.h"

/* A copy with this protection, whose first byte follows such a page. */
static inline void *after_guard_page(const void *data, size_t bytes, int protection) {
    size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, page + bytes + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(pages + page, data, bytes);
    if (mprotect(pages, page, PROT_NONE) || mprotect(pages + page, bytes + 1, protection)) abort();
    return pages + page;
}

#define READ_ONLY(array, count) before_guard_page(array, (size_t)(count) * sizeof *(array), PROT_READ)

static inline void *fenced_doubles(size_t count, int protection) {
    return before_guard_page(make_doubles(count), count * sizeof(double), protection);
}

/* Where each of `rows` rows starts, and the last ends. A row has fewer than `limit` elements, and may have none. */
static inline int *make_starts(int rows, int limit) {
    int *start = make_ints((size_t)rows + 1, limit), total = 0;
    for (int row = 0; row <= rows; row++) {
        int length = start[row];
        start[row] = total;
        total += length;
    }
    return start;
}

/* Rows at uneven distances from each other. With a `growth` of 1, each is one element longer than the one before. */
static inline double **make_rows(int rows, int length, int growth) {
    double **table = malloc(((size_t)rows + 1) * sizeof *table);
    for (int row = 0; row < rows; row++) {
        table[row] = make_doubles((size_t)(length + row * growth));
        if (row % 3 == 1) make_bytes((size_t)(24 + row));
    }
    return table;
}

static inline void checksum_rows(const char *label, double **table, int rows, int length, int growth) {
    uint64_t sum = 0;
    for (int row = 0; row < rows; row++)
        for (size_t byte = 0; table[row] && byte < (size_t)(length + row * growth) * sizeof(double); byte++)
            sum = (sum ^ sum >> 29) * 0xbf58476d1ce4e5b9u + ((unsigned char *)table[row])[byte];
    CHECKSUM(&sum, 1);
    puts(label);
}
