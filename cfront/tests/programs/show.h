/* Test data, and a digest of results. The volatile keeps these loops in the C. */
#include <stdio.h>

static void scramble(void *data, unsigned long bytes) {
    static volatile unsigned state = 1;
    unsigned char *byte = data;
    while (bytes--) *byte++ = (state = state * 1664525u + 1013904223u) >> 24;
}

static void digest(const char *name, const void *data, unsigned long bytes) {
    volatile unsigned hash = 2166136261u;
    const unsigned char *byte = data;
    while (bytes--) hash = (hash ^ *byte++) * 16777619u;
    printf("%s %08x\n", name, hash);
}

#define SCRAMBLE(object) scramble(&(object), sizeof(object))
#define SHOW(object) digest(#object, &(object), sizeof(object))
