// flags: -frounding-math -ftrapv -fsemantic-interposition
int exported(void) { return 1; }
__attribute__((visibility("hidden"))) int hidden(void) { return 1; }

void floats(float *p) { for (;;) *p = 1; }
void traps(int *p) { for (;;) ++*p; }
void replaced(unsigned *p) { for (;;) *p += exported(); }
void kept(unsigned *p) { for (;;) *p += hidden(); }

//> accepted the loops on lines [8] of kept
//> flags.c:5:25: remark: loop stays on the host: floating point under `-frounding-math` depends on the host's rounding mode (line 5) [-Rpass-missed=scop]
//> flags.c:6:22: remark: loop stays on the host: signed arithmetic may trap under `-ftrapv` (line 6) [-Rpass-missed=scop]
//> flags.c:7:30: remark: loop stays on the host: the call to `exported` cannot be inlined: another shared object may replace it; make it `static` or pass `-fno-semantic-interposition` (line 7) [-Rpass-missed=scop]
