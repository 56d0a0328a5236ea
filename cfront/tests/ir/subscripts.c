// Each subscript is one `index` and each member one `field`. A variable stride is a parameter.
struct body { int tag; float force[3]; };
double fixed[10][20];

void subscripts(long i, int n, double v[n][n][n], struct body *b, char *p) {
    for (;;) fixed[i][2] = v[i][1][2] + b[i].force[1] + *(p - i);
}

//> version 1
//>
//> export func @subscripts_line6(%i: i64, %v: ptr, %v_stride: i64, %v_stride.1: i64, %b: ptr, %p: ptr, %fixed: ptr) {
//>   %i.1 = alloca 8 align 8
//>   store %i.1, %i
//>   %v.1 = alloca 8 align 8
//>   store %v.1, %v
//>   %b.1 = alloca 8 align 8
//>   store %b.1, %b
//>   %p.1 = alloca 8 align 8
//>   store %p.1, %p
//>   loop {
//>     scope {
//>       %0 = load ptr, %v.1
//>       %1 = load i64, %i.1
//>       %2 = index %0, %1, %v_stride
//>       %3 = sext i32 1 to i64
//>       %4 = index %2, %3, %v_stride.1
//>       %5 = sext i32 2 to i64
//>       %6 = index %4, %5, 8
//>       %7 = load f64, %6
//>       %8 = load ptr, %b.1
//>       %9 = load i64, %i.1
//>       %10 = index %8, %9, 16
//>       %11 = field %10, 4
//>       %12 = sext i32 1 to i64
//>       %13 = index %11, %12, 4
//>       %14 = load f32, %13
//>       %15 = fconvert %14 to f64
//>       %16 = fadd %7, %15
//>       %17 = load ptr, %p.1
//>       %18 = load i64, %i.1
//>       %19 = sub.nowrap 0, %18
//>       %20 = index %17, %19, 1
//>       %21 = load i8, %20
//>       %22 = sext %21 to i32
//>       %23 = stof %22 to f64
//>       %24 = fadd %16, %23
//>       %25 = load i64, %i.1
//>       %26 = index %fixed, %25, 160
//>       %27 = sext i32 2 to i64
//>       %28 = index %26, %27, 8
//>       store %28, %24
//>     }
//>   }
//> }
