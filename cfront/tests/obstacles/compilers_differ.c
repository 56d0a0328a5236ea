int two(int a, int b) { return a - b; }
#define NEXT(p) ({ *p = *p * 5 + 1; })
#define MAX(a, b) ({ int left = (a), right = (b); left > right ? left : right; })
union halves { struct { short a, b; } one, other; };
double cbrt(double) __asm__("own_cbrt");

void arguments(int *p, int *q) { for (;;) *p = two(*q++, *q++); }
void designators(int *p, int k) { for (;;) *p = (int[]){[1] = k++, [0] = k++}[0]; }
void statements(int *p, int *q) { for (;;) *p = two(NEXT(q), NEXT(q)); }
void any_order_will_do(int *p, int *q) { for (;;) *p++ = MAX(q[0], 1) + MAX(q[1], 2); }
void wide_constant(long *p) { for (;;) *p = *p > -9223372036854775808; }
void unsigned_constants(long *p) { for (;;) *p = *p * 11400714819323198485u ^ 0x9e3779b97f4a7c15; }
void other_member(union halves *p) { for (;;) *p = (union halves){.one.a = 1, .other.b = 2}; }
void same_member(union halves *p) { for (;;) *p = (union halves){.one.a = 1, .one.b = 2}; }
void labelled(double *p) { for (;;) *p = cbrt(*p); }

//> accepted the loops on lines [10] of any_order_will_do
//> accepted the loops on lines [12] of unsigned_constants
//> accepted the loops on lines [14] of same_member
//> compilers_differ.c:7:34: remark: loop stays on the host: one operand changes `q` and another uses it, in no set order (line 7) [-Rpass-missed=scop]
//> compilers_differ.c:8:35: remark: loop stays on the host: one operand changes `k` and another uses it, in no set order (line 8) [-Rpass-missed=scop]
//> compilers_differ.c:9:35: remark: loop stays on the host: the result may depend on the order in which a call or `({ })` and other operands run (line 9) [-Rpass-missed=scop]
//> compilers_differ.c:11:31: remark: loop stays on the host: a constant is too large for a `long`, and compilers differ on its type (line 11) [-Rpass-missed=scop]
//> compilers_differ.c:13:38: remark: loop stays on the host: this form of initialiser list is not supported (line 13) [-Rpass-missed=scop]
//> compilers_differ.c:15:28: remark: loop stays on the host: the call to `cbrt` cannot be made on the device (line 15) [-Rpass-missed=scop]
