// `printf` on the device takes every kind of conversion, and strings from every kind of memory.
// flags: -fopenmp -Wno-format-overflow
// offloads: main
// min-threads: 1
#include <stdio.h>

int main(void) {
    char mapped[] = "mapped", unended[3] = {'a', 'b', 'c'}, format[] = "%s at run time, %d\n";
    int lines[2] = {0, 0};
#pragma omp target map(to : mapped, unended, format) map(tofrom : lines)
    {
        char own[4] = {'o', 'w', (char)('n' + lines[0]), 0};
        printf("%d %5u %-4x| %#o %+i %c %hhd %hd\n", -1, 2u, 255, 8, 3, 'z', 300, 70000);
        printf("%d %ld %d %lld %zu %lx\n", 1, -(1L << 40), 2, 1LL << 62, sizeof own, -1L);
        printf("%d %f %.2e %10.3g %a 100%% %%s\n", 7, 0.5, 12345.678, 1e-7, 1.0);
        printf("%s, %8s, %-6s|%s|\n", mapped, own, "text", "");
        printf("%.3s %.*s %*d %.*s %*.*s\n", unended, 2, unended, 4, 9, -1, mapped, 5, 1, mapped);
        printf(format, own, 5);
        puts(mapped);
        putchar('\n');
#pragma omp parallel for num_threads(70)
        for (int i = 0; i < 70; i++) printf("%s\n", "the same from every thread");
        lines[1] = 1;
    }
    printf("%d\n", lines[1]);
    return 0;
}
