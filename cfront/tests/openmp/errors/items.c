struct flags { int bit : 1, *items; };
void f(int n, int *p, int **rows, struct flags *s) {
    int grid[4][4];
    struct flags flags;
#pragma omp target update to(p[1:])
#pragma omp target update to(p[:-1])
#pragma omp target update to(rows[:n][:n])
#pragma omp target update to(grid[:2][1:2])
#pragma omp target update to(s[:n].items)
#pragma omp target update to(flags.bit)
#pragma omp target is_device_ptr(n)
    ;
#pragma omp target map(n) firstprivate(n)
    ;
#pragma omp target defaultmap(none: scalar)
    n++;
    extern int unsized[];
#pragma omp target
    unsized[0]++;
}

//> items.c:5:30: error: in `to`, `p` has a section whose length must be given
//> items.c:6:30: error: in `to`, `p` has a section of negative length
//> items.c:7:30: error: in `to`, `rows` has a section that is not contiguous
//> items.c:8:30: error: in `to`, `grid` has a section that is not contiguous
//> items.c:9:30: error: in `to`, `s` has a section that is not contiguous
//> items.c:10:30: error: in `to`, `flags` has a bit-field selected, which has no address
//> items.c:11:34: error: in `is_device_ptr`, `n` is no pointer
//> items.c:13:40: error: in `firstprivate`, `n` is in a `map` clause too
//> items.c:16:5: error: `n` needs a `map` clause, since `defaultmap` is `none`
//> items.c:19:5: error: `unsized` needs a `map` clause, since its size is not known
