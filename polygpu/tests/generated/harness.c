/* What the generated programs call. It is built once, by the host compiler. */
#include "../../../tests/programs/support.h"

/* `kind` is a letter of `Content` in arrays.rs. The bytes touch an inaccessible page at their start or their end. */
void *fenced(size_t count, size_t width, int kind, int at_start, int is_writable) {
    size_t page = (size_t)getpagesize(), bytes = count * width, usable = (bytes + page - 1) / page * page;
    char *pages = mmap(NULL, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages + page, usable, PROT_READ | PROT_WRITE)) abort();
    char *data = pages + page + (at_start ? 0 : usable - bytes);
    uint64_t integer = 0;
    for (size_t k = 0; k < count; k++) {
        uint64_t small = (random_bits() >> 20) % 100;
        double real = kind == 'e' ? (double)(small % 7) - 3 : random_real() - 1.25;
        integer = kind == 'a' ? integer + small % 4 : small;
        if (kind == 'i' || kind == 'a') memcpy(data + k * width, &integer, width);
        else if (width == sizeof(float)) ((float *)data)[k] = (float)real;
        else ((double *)data)[k] = real;
    }
    if (!is_writable && mprotect(pages + page, usable, PROT_READ)) abort();
    return data;
}

/* Pointers to the rows of a matrix: in order (0), reversed (1), or with the last row the same as the first (2). */
void *rows(void *data, size_t count, size_t bytes, int order) {
    char **made = fenced(count, sizeof *made, 'i', 0, 1);
    for (size_t k = 0; k < count; k++) made[k] = (char *)data + (order == 1 ? count - 1 - k : k) * bytes;
    if (order == 2 && count) made[count - 1] = made[0];
    return made;
}

/* All NaNs print alike: their payloads may differ. So do both zeros, where flags let results vary. */
void show_array(const char *name, const void *data, size_t count, size_t width, int kind) {
    char *copy = memcpy(malloc(count * width + 1), data, count * width);
    for (char *at = copy; (kind == 'r' || kind == 'e') && at < copy + count * width; at += width) {
        double value = width == sizeof(float) ? *(float *)at : *(double *)at;
        if (value != value) memset(at, 0xff, width);
        if (value == 0 && kind == 'e') memset(at, 0, width);
    }
    checksum(name, copy, count * width);
    free(copy);
}

void show(const char *name, double value) { printf(value == value ? "%s: %a\n" : "%s: nan\n", name, value); }
