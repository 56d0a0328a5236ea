// By default signed arithmetic does not wrap, nothing fuses, and math sets errno.
double sqrt(double), pow(double, double), fabs(double), fmin(double, double);

void flags(int *s, unsigned *u, char *c, double *d) {
    for (;;) *s = -*s * 3 << 1, *u += 1, ++*c, *d = fmin(sqrt(*d), fabs(pow(*d, 2) + 1));
}

//> version 1
//>
//> export func @flags_line5(%s: ptr, %u: ptr, %c: ptr, %d: ptr) {
//>   %s.1 = alloca 8 align 8
//>   store %s.1, %s
//>   %u.1 = alloca 8 align 8
//>   store %u.1, %u
//>   %c.1 = alloca 8 align 8
//>   store %c.1, %c
//>   %d.1 = alloca 8 align 8
//>   store %d.1, %d
//>   loop {
//>     scope {
//>       %0 = load ptr, %s.1
//>       %1 = load i32, %0
//>       %2 = sub.nowrap 0, %1
//>       %3 = mul.nowrap %2, 3
//>       %4 = shl %3, 1
//>       %5 = load ptr, %s.1
//>       store %5, %4
//>       %6 = load ptr, %u.1
//>       %7 = load i32, %6
//>       %8 = add %7, 1
//>       store %6, %8
//>       %9 = load ptr, %c.1
//>       %10 = load i8, %9
//>       %11 = sext %10 to i32
//>       %12 = add.nowrap %11, 1
//>       %13 = trunc %12 to i8
//>       store %9, %13
//>       %14 = load ptr, %d.1
//>       %15 = load f64, %14
//>       %16 = sqrt.errno %15
//>       %17 = load ptr, %d.1
//>       %18 = load f64, %17
//>       %19 = stof i32 2 to f64
//>       %20 = const f64 1.0
//>       %21 = fmul %18, %18
//>       %22 = stof i32 1 to f64
//>       %23 = fadd %21, %22
//>       %24 = fabs %23
//>       %25 = fmin %16, %24
//>       %26 = load ptr, %d.1
//>       store %26, %25
//>     }
//>   }
//> }
