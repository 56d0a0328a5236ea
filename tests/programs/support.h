/* Inputs and checksums for the test programs. Call the makers in separate statements or in a declarator list: C does
   not say in which order a call's arguments are evaluated. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Marsaglia's xorshift. */
static inline uint64_t random_bits(void) {
    static uint64_t state = 88172645463325252u;
    state ^= state << 13;
    state ^= state >> 7;
    return state ^= state << 17;
}

/* In [1, 2) with every bit of the mantissa in use, so that a sum in another order has other bits. */
static inline double random_real(void) { return 1 + (double)(random_bits() >> 12) * 0x1p-52; }

#define FILLED(type, value) \
    type *made = malloc((count + 1) * sizeof *made); \
    for (size_t k = 0; k < count; k++) made[k] = (type)(value); \
    return made

static inline void *make_doubles(size_t count) { FILLED(double, random_real()); }
static inline void *make_floats(size_t count) { FILLED(float, random_real()); }
static inline void *make_bytes(size_t count) { FILLED(unsigned char, random_bits() >> 32); }
static inline void *make_ints(size_t count, int limit) { FILLED(int, (random_bits() >> 16) % (uint64_t)limit); }

/* A copy with this protection, whose last byte is followed by a page that cannot be touched. */
static inline void *before_guard_page(const void *data, size_t bytes, int protection) {
    size_t page = (size_t)getpagesize(), usable = bytes + (page - bytes % page) % page;
    char *pages = mmap(NULL, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void *copy = memcpy(pages + usable - bytes, data, bytes);
    if (mprotect(pages, usable, protection) || mprotect(pages + usable, page, PROT_NONE)) abort();
    return copy;
}

static inline void checksum(const char *label, const void *data, size_t bytes) {
    uint64_t sum = bytes;
    for (const unsigned char *byte = data; bytes--; byte++) sum = (sum ^ sum >> 29) * 0xbf58476d1ce4e5b9u + *byte;
    printf("%s: <%016llx>\n", label, (unsigned long long)sum);
}

#define CHECKSUM(array, count) checksum(#array, array, (size_t)(count) * sizeof *(array))

/* For programs with a tolerance. */
#define PRINT_ALL(array, count) \
    for (int index = 0; index < (count); index++) printf("%s %.17g\n", #array, (double)(array)[index])

/* For programs that check themselves. */
#define EXPECT(condition) ((condition) ? (void)0 : (printf("line %d: not %s\n", __LINE__, #condition), exit(1)))
