// Only the perfect part of a nest is shared out, but the inner counter is private too.
void rows(int *a) {
    int j;
#pragma omp target teams distribute collapse(2)
    for (long i = 0; i != 9; i++) {
        a++;
        for (j = 0; j < 3; j++) {}
    }
}

//> version 1 openmp
//>
//> kernel func @rows_line4(%a: ptr) {
//>   %a.1 = alloca 8 align 8
//>   store %a.1, %a
//>   %0 = sext i32 0 to i64
//>   %1 = sext i32 9 to i64
//>   %2 = const i32 1
//>   %j = alloca 4 align 4
//>   omp_for.nowrap teams %i = %0 to %1 {
//>     %i.1 = alloca 8 align 8
//>     store %i.1, %i
//>     scope {
//>       %3 = load ptr, %a.1
//>       %4 = sext i32 1 to i64
//>       %5 = index %3, %4, 4
//>       store %a.1, %5
//>       store %j, i32 0
//>       loop ^loop0 {
//>         %6 = load i32, %j
//>         %7 = slt %6, 3
//>         if %7 {
//>         } else {
//>           break ^loop0
//>         }
//>         scope {
//>         }
//>         %8 = load i32, %j
//>         %9 = add.nowrap %8, 1
//>         store %j, %9
//>       }
//>     }
//>   }
//> }
