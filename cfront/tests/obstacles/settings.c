#pragma STDC FENV_ACCESS ON
void floats(double *p) { for (;;) *p += 1; }
void integers(int *p) { for (;;) *p += 1; }
static double helper(double x) { return x; }
#pragma STDC FENV_ACCESS OFF
void calls_helper(double *p) { for (;;) *p = helper(*p); }

void in_block(double *p) {
#pragma STDC FENV_ACCESS ON
    for (;;) *p += 1;
}
void after_block(double *p) { for (;;) *p += 1; }

__attribute__((optimize("O3", "unroll-loops"))) void harmless(int *p) { for (;;) *p += 1; }
__attribute__((optimize("wrapv"))) void declared(int *p);
void declared(int *p) { for (;;) *p += 1; }
#pragma GCC push_options
#pragma GCC optimize("-frounding-math")
void pushed(int *p) { for (;;) *p += 1; }
#pragma GCC pop_options
void popped(int *p) { for (;;) *p += 1; }

//> accepted the loops on lines [3] of integers
//> accepted the loops on lines [12] of after_block
//> accepted the loops on lines [14] of harmless
//> accepted the loops on lines [21] of popped
//> settings.c:2:26: remark: loop stays on the host: floating point under `FENV_ACCESS` depends on the host's environment (line 2) [-Rpass-missed=scop]
//> settings.c:6:32: remark: loop stays on the host: floating point under `FENV_ACCESS` depends on the host's environment, in `helper` (line 4) [-Rpass-missed=scop]
//> settings.c:10:5: remark: loop stays on the host: floating point under `FENV_ACCESS` depends on the host's environment (line 10) [-Rpass-missed=scop]
//> settings.c:16:25: remark: loop stays on the host: the function is compiled with `wrapv` (line 16) [-Rpass-missed=scop]
//> settings.c:19:23: remark: loop stays on the host: the function is compiled with `-frounding-math` (line 19) [-Rpass-missed=scop]
