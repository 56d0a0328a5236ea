typedef float four __attribute__((vector_size(16)));
typedef int loose __attribute__((aligned(1)));
struct bits { int low : 3; };
struct __attribute__((packed)) packed { char c; int i; };

void volatile_local(volatile int v) { for (;;) v++; }
void volatile_target(volatile int *p) { for (;;) p[1] = 0; }
void volatile_pointer(int *volatile p) { for (;;) *p = 0; }
void volatile_array(void) { static volatile int a[2][2]; for (;;) a[0][1] = 0; }
void volatile_parameter(volatile int a[2]) { for (;;) a[1] = 0; }
void volatile_member(struct { volatile int v; } *p) { for (;;) p->v = 0; }
void atomic(_Atomic int *p) { for (;;) ++*p; }
void extended(double *p) { for (;;) *p /= 3.0L; }
void complex(_Complex double *p) { for (;;) *p *= *p; }
void wide(long *p) { for (;;) *p = (__int128)*p * *p >> 64; }
void vector(four *p) { for (;;) *p += *p; }
void vector_element(four *p) { for (;;) (*p)[0] = 1; }
void misaligned(loose *p) { for (;;) *p = 0; }
void bit_field(struct bits *p) { for (;;) p->low = 0; }
void bit_field_copy(struct bits *p) { for (;;) p[0] = p[1]; }
void packed(struct packed *p) { for (;;) p->i = 0; }
void nameless(void *p) { for (;;) ((struct { int a, b; } *)p)->b = 0; }
void string(char *p) { for (;;) *p = "text"[*p]; }

//> types.c:6:39: remark: loop stays on the host: a volatile access must happen on the host (line 6) [-Rpass-missed=scop]
//> types.c:7:41: remark: loop stays on the host: a volatile access must happen on the host (line 7) [-Rpass-missed=scop]
//> types.c:8:42: remark: loop stays on the host: a volatile access must happen on the host (line 8) [-Rpass-missed=scop]
//> types.c:9:58: remark: loop stays on the host: a volatile access must happen on the host (line 9) [-Rpass-missed=scop]
//> types.c:10:46: remark: loop stays on the host: a volatile access must happen on the host (line 10) [-Rpass-missed=scop]
//> types.c:11:55: remark: loop stays on the host: this struct or union has no name by which to check its layout (line 11) [-Rpass-missed=scop]
//> types.c:12:31: remark: loop stays on the host: the type `_Atomic(int)` is not supported (line 12) [-Rpass-missed=scop]
//> types.c:13:28: remark: loop stays on the host: the type `long double` is not supported (line 13) [-Rpass-missed=scop]
//> types.c:14:36: remark: loop stays on the host: the type `_Complex double` is not supported (line 14) [-Rpass-missed=scop]
//> types.c:15:22: remark: loop stays on the host: the type `__int128` is not supported (line 15) [-Rpass-missed=scop]
//> types.c:16:24: remark: loop stays on the host: the type `__attribute__((__vector_size__(4 * sizeof(float)))) float` is not supported (line 16) [-Rpass-missed=scop]
//> types.c:17:32: remark: loop stays on the host: the type `__attribute__((__vector_size__(4 * sizeof(float)))) float` is not supported (line 17) [-Rpass-missed=scop]
//> types.c:18:29: remark: loop stays on the host: the type `loose` may be misaligned (line 18) [-Rpass-missed=scop]
//> types.c:19:34: remark: loop stays on the host: `low` is a bit-field (line 19) [-Rpass-missed=scop]
//> types.c:20:39: remark: loop stays on the host: `low` is a bit-field (line 20) [-Rpass-missed=scop]
//> types.c:21:33: remark: loop stays on the host: the packed member `i` may be misaligned (line 21) [-Rpass-missed=scop]
//> types.c:22:26: remark: loop stays on the host: this struct or union has no name by which to check its layout (line 22) [-Rpass-missed=scop]
//> types.c:23:24: remark: loop stays on the host: a string literal is not supported (line 23) [-Rpass-missed=scop]
