int everywhere, linked, mapped, host_only(void);
const int table[] = {1, 2};
#pragma omp declare target to(everywhere) link(linked)
#pragma omp declare target enter(host_only) device_type(host)

int elsewhere(int), explicit(void);
#pragma omp declare target(explicit)
int explicit(void) { return linked; }
static int deeper(int i) { return table[i] + elsewhere(i); }
int implicit(int i) { return deeper(i); }
int host_only(void) { return mapped; }

void region(void) {
    _Pragma("omp target") mapped = everywhere + linked + implicit(table[0]);
}

//> Kernel region_line14(&linked: ptr, mapped: i32)
//> Export explicit()
//> Intern deeper(i: i32)
//> Export implicit(i: i32)
//> Import elsewhere(_: i32)
//> Export everywhere
//> Export linked
//> Internal table__3
