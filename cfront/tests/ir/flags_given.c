// flags: -fwrapv -ffp-contract=fast -fno-math-errno
double sqrt(double);

void fused(int *s, double *d) {
    for (;;) ++*s, *d = sqrt(*d) * 3 + 1;
}

void not_fused(double *d) {
#pragma STDC FP_CONTRACT OFF
    for (;;) *d *= 3;
}

__attribute__((target("no-fma"))) void not_fused_either(double *d) {
    for (;;) *d *= 3;
}

//> version 1
//>
//> export func @fused_line5(%s: ptr, %d: ptr) {
//>   %s.1 = alloca 8 align 8
//>   store %s.1, %s
//>   %d.1 = alloca 8 align 8
//>   store %d.1, %d
//>   loop {
//>     scope {
//>       %0 = load ptr, %s.1
//>       %1 = load i32, %0
//>       %2 = add %1, 1
//>       store %0, %2
//>       %3 = load ptr, %d.1
//>       %4 = load f64, %3
//>       %5 = sqrt %4
//>       %6 = stof i32 3 to f64
//>       %7 = fmul.fuse %5, %6
//>       %8 = stof i32 1 to f64
//>       %9 = fadd.fuse %7, %8
//>       %10 = load ptr, %d.1
//>       store %10, %9
//>     }
//>   }
//> }
//> version 1
//>
//> export func @not_fused_line10(%d: ptr) {
//>   %d.1 = alloca 8 align 8
//>   store %d.1, %d
//>   loop {
//>     scope {
//>       %0 = stof i32 3 to f64
//>       %1 = load ptr, %d.1
//>       %2 = load f64, %1
//>       %3 = fmul %2, %0
//>       store %1, %3
//>     }
//>   }
//> }
//> version 1
//>
//> export func @not_fused_either_line14(%d: ptr) {
//>   %d.1 = alloca 8 align 8
//>   store %d.1, %d
//>   loop {
//>     scope {
//>       %0 = stof i32 3 to f64
//>       %1 = load ptr, %d.1
//>       %2 = load f64, %1
//>       %3 = fmul %2, %0
//>       store %1, %3
//>     }
//>   }
//> }
