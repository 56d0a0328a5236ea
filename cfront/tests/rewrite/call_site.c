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
//> extern long polygpu_runtime_v2[] __attribute__((__visibility__("hidden")));
//> enum __polygpu_enum { __polygpu_enumerator };
//> __extension__ _Static_assert(sizeof(short) == 2 && sizeof(int) == 4 && sizeof(long) == 8 && sizeof(void *) == 8 && sizeof(float) == 4 && sizeof(double) == 8 && sizeof(enum __polygpu_enum) == 4 && (char)-1 < 0, "polygpu and the host compiler disagree on the layout of a type");
//> static void *__polygpu_address_1(void);
//> static const char __polygpu_code_0[]
//>   __attribute__((__section__(".text.polygpu.0"), __aligned__(16))) = "\363\017\036\372\017\037@\000\017\037@\000\017\037@\000code";
//> static const char __polygpu_image_0[] __attribute__((__aligned__(16))) = "image\077\042\134\n"
//> "\3770";
//> static long __polygpu_limit_0 = -9223372036854775807L - 1;
//> static long __attribute__((__cold__, __noinline__)) __polygpu_region_0(union __polygpu_slot *__slots) {
//>   typedef long (*__host)(void *, const void *, void *, void *, int, void *, long, void *, int);
//>   volatile unsigned long __code = (unsigned long)__polygpu_code_0;
//>   long *__runtime = ((long *(*)(void))polygpu_runtime_v2[8])();
//>   long __result = ((__host)__code)(__runtime, __polygpu_image_0, __slots, __slots[0].__ptr, __slots[1].__i32, __slots[2].__ptr, __slots[3].__i64, __slots[4].__ptr, __slots[5].__i32);
//>   union __polygpu_slot __least;
//>   __least.__i64 = __atomic_load_n(__runtime, 0);
//>   if (__least.__i64 > 0) {
//>     __least.__f64 /= (double)1e300L;
//>     __atomic_store_n(&__polygpu_limit_0, __least.__f64 < 1e18L ? (long)__least.__f64 : 9223372036854775807L, 0);
//>   }
//>   return __result;
//> }
//> # 0 "call_site.c"
//> # 1 "call_site.c"
//> typedef struct { char tag; double value; } Cell;
//> static double gain = 2;
//> static double amplified(double x) { return x * gain; }
//> __inline__ __attribute__((__gnu_inline__)) int rewrite(int n, Cell cells[n][n], const float *in) {
//>     int i, last;
//> { __extension__ _Static_assert(sizeof(n) == 4 && sizeof(in[0]) == 4 && sizeof(last) == 4 && sizeof(last) == 4, "polygpu and the host compiler disagree on the layout of a type"); union __polygpu_slot __polygpu_slots[6] __attribute__((__unused__)); if (__builtin_expect(__extension__ ({ 0; }) >= __polygpu_limit_0, 0) && __extension__ ({ void * __polygpu_a0 = (void *)__polygpu_address_1(); int __polygpu_a1 = (int)n; void * __polygpu_a2 = (void *)cells; long __polygpu_a3 = (long)sizeof(cells[0]); void * __polygpu_a4 = (void *)in; int __polygpu_a5 = (int)({ int __polygpu_value = (int)last; __asm__("" : "+r"(__polygpu_value)); __polygpu_value; }); __polygpu_slots[0].__ptr = __polygpu_a0; __polygpu_slots[1].__i32 = __polygpu_a1; __polygpu_slots[2].__ptr = __polygpu_a2; __polygpu_slots[3].__i64 = __polygpu_a3; __polygpu_slots[4].__ptr = __polygpu_a4; __polygpu_slots[5].__i32 = __polygpu_a5; __polygpu_region_0(__polygpu_slots); })) { last = __polygpu_slots[0].__i32; } else {
//> # 7
//> #pragma GCC unroll 2
//>     for (i = 0; i < n; i++) cells[i][last = i].value = amplified(in[i]); } }
//>     return last;
//> }
//> # 1 "<polygpu>" 3
//> __extension__ _Static_assert(sizeof(__typeof__((*(Cell *)0))) == 16 && __builtin_offsetof(__typeof__((*(Cell *)0)), tag) == 0 && sizeof(((__typeof__((*(Cell *)0)) *)0)->tag) == 1 && __builtin_offsetof(__typeof__((*(Cell *)0)), value) == 8 && sizeof(((__typeof__((*(Cell *)0)) *)0)->value) == 8, "polygpu and the host compiler disagree on the layout of a type");
//> static void *__polygpu_address_1(void) { return (void *)&gain; }
