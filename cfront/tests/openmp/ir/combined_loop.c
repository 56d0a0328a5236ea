// The counters stay the source's, bounds are read before the nest, and each thread reduces once.
void triangle(int n, const float *a) {
    float sum = 0;
    int i;
#pragma omp target teams distribute parallel for collapse(2) map(to: a[:n]) reduction(+: sum) schedule(static, 4)
    for (i = 0; i < n; i++)
        for (int j = n; j > i; j -= 2) sum += a[j];
}

//> version 1 openmp
//>
//> kernel func @triangle_line5(%n: i32, %a: ptr, %sum: ptr) {
//>   %n.1 = alloca 4 align 4
//>   store %n.1, %n
//>   %a.1 = alloca 8 align 8
//>   store %a.1, %a
//>   %0 = trunc i64 0 to i32
//>   omp_parallel %0 {
//>     %1 = load i32, %n.1
//>     %2 = const i32 1
//>     %3 = load i32, %n.1
//>     %4 = const i32 2
//>     %5 = sext i32 4 to i64
//>     %sum.1 = alloca 4 align 4
//>     store %sum.1, f32 0.0
//>     %i = alloca 4 align 4
//>     omp_for.nowrap both %i.1 = 0 to %1 chunks %5, 0 {
//>       for.nowrap.collapse %j = %3 while sgt %i.1 step -2 {
//>         store %i, %i.1
//>         %j.1 = alloca 4 align 4
//>         store %j.1, %j
//>         scope {
//>           %6 = load ptr, %a.1
//>           %7 = load i32, %j.1
//>           %8 = sext %7 to i64
//>           %9 = index %6, %8, 4
//>           %10 = load f32, %9
//>           %11 = load f32, %sum.1
//>           %12 = fadd %11, %10
//>           store %sum.1, %12
//>         }
//>       }
//>     }
//>     %13 = load f32, %sum.1
//>     omp_reduce add %sum, %13
//>   }
//> }
