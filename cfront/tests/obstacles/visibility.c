// flags: -fsemantic-interposition -fvisibility=hidden
int hidden(void) { return 1; }
__attribute__((visibility("default"))) int by_attribute(void) { return 1; }
#pragma GCC visibility push(default)
int by_pragma(void) { return 1; }
#pragma GCC visibility pop

void kept(int *p) { for (;;) *p += hidden(); }
void replaced(int *p) { for (;;) *p += by_attribute(); }
void also_replaced(int *p) { for (;;) *p += by_pragma(); }

//> accepted the loops on lines [8] of kept
//> visibility.c:9:25: remark: loop stays on the host: the call to `by_attribute` cannot be inlined: another shared object may replace it; make it `static` or pass `-fno-semantic-interposition` (line 9) [-Rpass-missed=scop]
//> visibility.c:10:30: remark: loop stays on the host: the call to `by_pragma` cannot be inlined: another shared object may replace it; make it `static` or pass `-fno-semantic-interposition` (line 10) [-Rpass-missed=scop]
