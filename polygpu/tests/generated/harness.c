/* What the generated programs call. It is built once, by the host compiler. */
#include "../../../tests/programs/support.h"

/* `kind` is 'r' for reals and 'i' for integers. The bytes touch an inaccessible page at their start or their end. */
void *fenced(size_t count, size_t width, int kind, int at_start, int is_writable) {
    size_t page = (size_t)getpagesize(), bytes = count * width, usable = (bytes + page - 1) / page * page;
    char *pages = mmap(NULL, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages + page, usable, PROT_READ | PROT_WRITE)) abort();
    char *data = pages + page + (at_start ? 0 : usable - bytes);
    for (size_t k = 0; k < count; k++) {
        uint64_t small = (random_bits() >> 20) % 100;
        if (kind == 'i') memcpy(data + k * width, &small, width);
        else if (width == sizeof(float)) ((float *)data)[k] = (float)(random_real() - 1.25);
        else ((double *)data)[k] = random_real() - 1.25;
    }
    if (!is_writable && mprotect(pages + page, usable, PROT_READ)) abort();
    return data;
}

/* All NaNs print alike: their payloads may differ. */
void show_array(const char *name, const void *data, size_t count, size_t width, int kind) {
    char *copy = memcpy(malloc(count * width + 1), data, count * width);
    for (char *at = copy; kind == 'r' && at < copy + count * width; at += width) {
        double value = width == sizeof(float) ? *(float *)at : *(double *)at;
        if (value != value) memset(at, 0xff, width);
    }
    checksum(name, copy, count * width);
    free(copy);
}

void show(const char *name, double value) { printf(value == value ? "%s: %a\n" : "%s: nan\n", name, value); }
