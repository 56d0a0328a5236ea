#include <alloca.h>
#include <math.h>
#include <setjmp.h>
#include <stdio.h>

__attribute__((weak)) int weak(void) { return 1; }
int weak_later(void) { return 1; }
#pragma weak weak_later
extern inline __attribute__((gnu_inline)) int elsewhere(void) { return 1; }
static int recursive(int n) { return n ? recursive(n - 1) : 0; }
static int variadic(int n, ...) { return n; }
static int counts(void) { static int calls; return calls++; }
static int next(int *state) { return ++*state; }
static void release(int *p) { (void)p; }

void library(void) { for (;;) puts(""); }
void jumps(jmp_buf buffer) { for (;;) if (setjmp(buffer)) break; }
void stack(void **p) { for (;;) *p = alloca(1); }
void pointer(void (*f)(void)) { for (;;) f(); }
void replaced(int *p) { for (;;) *p = weak(); }
void replaced_later(int *p) { for (;;) *p = weak_later(); }
void external(int *p) { for (;;) *p = elsewhere(); }
void recursion(int *p) { for (;;) *p = recursive(*p); }
void arguments(int *p) { for (;;) *p = variadic(1, 2); }
void state(int *p) { for (;;) *p = counts(); }
void order(int *p, int s) { for (;;) *p = next(&s) - next(&s); }
void order_of_target(int *p, int s) { for (;;) p[s] = next(&s); }
void order_through_pointers(int *p, int *q) { for (;;) *p = *p + next(q); }
void any_order_will_do(int *p, int s, int t) { for (;;) *p = *p + next(&s) - next(&t); }
void cleanup(void) { for (;;) { __attribute__((cleanup(release))) int x = 0; } }
void sign(int *p, float f) { for (;;) *p = signbit(f); }
void unknown_math(double *p) { for (;;) *p = tgamma(*p); }

int popcount(unsigned);
void own_function(int *p) { for (;;) *p = popcount(*p); }

//> accepted the loops on lines [29] of any_order_will_do
//> calls.c:16:22: remark: loop stays on the host: the call to `puts` cannot be made on the device (line 16) [-Rpass-missed=scop]
//> calls.c:17:30: remark: loop stays on the host: the call to `_setjmp` cannot be made on the device (line 17) [-Rpass-missed=scop]
//> calls.c:18:24: remark: loop stays on the host: the call to `__builtin_alloca` cannot be made on the device (line 18) [-Rpass-missed=scop]
//> calls.c:19:33: remark: loop stays on the host: a call through a function pointer is not supported (line 19) [-Rpass-missed=scop]
//> calls.c:20:25: remark: loop stays on the host: the call to `weak` cannot be inlined: it is weak, so another definition may replace it (line 20) [-Rpass-missed=scop]
//> calls.c:21:31: remark: loop stays on the host: the call to `weak_later` cannot be inlined: it is weak, so another definition may replace it (line 21) [-Rpass-missed=scop]
//> calls.c:22:25: remark: loop stays on the host: the call to `elsewhere` cannot be inlined: it is `extern inline`, so its real definition is elsewhere (line 22) [-Rpass-missed=scop]
//> calls.c:23:26: remark: loop stays on the host: a recursive call is not supported, in `recursive` (line 10) [-Rpass-missed=scop]
//> calls.c:24:26: remark: loop stays on the host: the call to `variadic` has a variable number of arguments (line 24) [-Rpass-missed=scop]
//> calls.c:25:22: remark: loop stays on the host: `calls` is `static` in a block, so its address cannot be passed, in `counts` (line 12) [-Rpass-missed=scop]
//> calls.c:26:29: remark: loop stays on the host: the result may depend on the order in which a call or `({ })` and other operands run (line 26) [-Rpass-missed=scop]
//> calls.c:27:39: remark: loop stays on the host: the result may depend on the order in which a call or `({ })` and other operands run (line 27) [-Rpass-missed=scop]
//> calls.c:28:47: remark: loop stays on the host: the result may depend on the order in which a call or `({ })` and other operands run (line 28) [-Rpass-missed=scop]
//> calls.c:30:22: remark: loop stays on the host: `x` has a `cleanup` attribute (line 30) [-Rpass-missed=scop]
//> calls.c:31:30: remark: loop stays on the host: `signbit` is used as a number, and compilers differ on which it is (line 31) [-Rpass-missed=scop]
//> calls.c:32:32: remark: loop stays on the host: the call to `tgamma` cannot be made on the device (line 32) [-Rpass-missed=scop]
//> calls.c:35:29: remark: loop stays on the host: the call to `popcount` cannot be made on the device (line 35) [-Rpass-missed=scop]
