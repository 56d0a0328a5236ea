typedef struct { char tag; double value; } Cell;
static double gain = 2;
static double amplified(double x) { return x * gain; }

int rewrite(int n, Cell cells[n][n], const float *in) {
    int i, last;
#pragma GCC unroll 2
    for (i = 0; i < n; i++) cells[i][last = i].value = amplified(in[i]);
    return last;
}

//> # 0 "call_site.c"
//> # 1 "<polygpu>" 3
//> union __polygpu_slot { signed char __i8; short __i16; int __i32; long __i64; float __f32; double __f64; void * __ptr; };
//> extern long polygpu_runtime_v1[];
//> enum __polygpu_enum { __polygpu_enumerator };
//> __extension__ _Static_assert(sizeof(short) == 2 && sizeof(int) == 4 && sizeof(long) == 8 && sizeof(void *) == 8 && sizeof(float) == 4 && sizeof(double) == 8 && sizeof(enum __polygpu_enum) == 4 && (char)-1 < 0, "polygpu and the host compiler disagree on the layout of a type");
//> static void *__polygpu_address_1(void);
//> static const char __polygpu_code_0[]
//>   __attribute__((__section__(".text.polygpu.0"), __aligned__(16))) = "\363\017\036\372\017\037@\000\017\037@\000\017\037@\000code";
//> static const char __polygpu_image_0[] __attribute__((__aligned__(16))) = "image\077\042\134\n"
//> "\3770";
//> static __inline__ int __polygpu_region_0(union __polygpu_slot *__outputs, void * __a0, int __a1, void * __a2, long __a3, void * __a4, int __a5) {
//>   double __work = (double)1e300L;
//>   union __polygpu_slot __least;
//>   __least.__i64 = __atomic_load_n(polygpu_runtime_v1, 0);
//>   if (__builtin_expect(__work >= __least.__f64, 0)) {
//>     typedef long (*__host)(void *, const void *, void *, void * __a0, int __a1, void * __a2, long __a3, void * __a4, int __a5);
//>     volatile unsigned long __code = (unsigned long)__polygpu_code_0;
//>     return ((__host)__code)(polygpu_runtime_v1, __polygpu_image_0, __outputs, __a0, __a1, __a2, __a3, __a4, __a5) != 0;
//>   }
//>   return 0;
//> }
//> # 0 "call_site.c"
//> # 1 "call_site.c"
//> typedef struct { char tag; double value; } Cell;
//> static double gain = 2;
//> static double amplified(double x) { return x * gain; }
//> int rewrite(int n, Cell cells[n][n], const float *in) {
//>     int i, last;
//> { __extension__ _Static_assert(sizeof(n) == 4 && sizeof(in[0]) == 4 && sizeof(last) == 4 && sizeof(last) == 4, "polygpu and the host compiler disagree on the layout of a type"); union __polygpu_slot __polygpu_outputs[1]; if (__polygpu_region_0(__polygpu_outputs, __polygpu_address_1(), (int)n, (void *)cells, (long)sizeof(cells[0]), (void *)in, __extension__ ({ int __polygpu_value = (int)last; __asm__("" : "+r"(__polygpu_value)); __polygpu_value; }))) { last = __polygpu_outputs[0].__i32; } else {
//> # 7
//> #pragma GCC unroll 2
//>     for (i = 0; i < n; i++) cells[i][last = i].value = amplified(in[i]); } }
//>     return last;
//> }
//> # 1 "<polygpu>" 3
//> __extension__ _Static_assert(sizeof(__typeof__((*(Cell *)0))) == 16 && __builtin_offsetof(__typeof__((*(Cell *)0)), tag) == 0 && sizeof(((__typeof__((*(Cell *)0)) *)0)->tag) == 1 && __builtin_offsetof(__typeof__((*(Cell *)0)), value) == 8 && sizeof(((__typeof__((*(Cell *)0)) *)0)->value) == 8, "polygpu and the host compiler disagree on the layout of a type");
//> static void *__polygpu_address_1(void) { return (void *)&gain; }
