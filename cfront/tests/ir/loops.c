// The shape of each kind of loop, and the block in which each local lives.
void shapes(int n, int *a) {
    for (int i = 0; i < n; i++) {
        int t = a[i];
        if (t) continue;
        while (t < 3) t++;
        do break; while (n);
    }
}

//> version 1
//>
//> export func @shapes_line3(%n: i32, %a: ptr) {
//>   %n.1 = alloca 4 align 4
//>   store %n.1, %n
//>   %a.1 = alloca 8 align 8
//>   store %a.1, %a
//>   %i = alloca 4 align 4
//>   store %i, i32 0
//>   loop ^loop0 {
//>     %0 = load i32, %i
//>     %1 = load i32, %n.1
//>     %2 = slt %0, %1
//>     if %2 {
//>     } else {
//>       break ^loop0
//>     }
//>     scope ^scope1 {
//>       %t = alloca 4 align 4
//>       %3 = load ptr, %a.1
//>       %4 = load i32, %i
//>       %5 = sext %4 to i64
//>       %6 = index %3, %5, 4
//>       %7 = load i32, %6
//>       store %t, %7
//>       %8 = load i32, %t
//>       %9 = ne %8, 0
//>       if %9 {
//>         break ^scope1
//>       }
//>       loop ^loop2 {
//>         %10 = load i32, %t
//>         %11 = slt %10, 3
//>         if %11 {
//>         } else {
//>           break ^loop2
//>         }
//>         scope {
//>           %12 = load i32, %t
//>           %13 = add.nowrap %12, 1
//>           store %t, %13
//>         }
//>       }
//>       loop ^loop3 {
//>         scope {
//>           break ^loop3
//>         }
//>         %14 = load i32, %n.1
//>         %15 = ne %14, 0
//>         if %15 {
//>         } else {
//>           break ^loop3
//>         }
//>       }
//>     }
//>     %16 = load i32, %i
//>     %17 = add.nowrap %16, 1
//>     store %i, %17
//>   }
//> }
