// Arms that do not fall through are a chain of `if`s with no exit.
void choose(int n, int *a) {
    for (;;)
        switch (n) {
        default: *a = 0; break;
        case 1: case 2: *a = 1; break;
        case 3: *a = 2;
        case 4: *a = 3;
        }
}

//> version 1
//>
//> export func @choose_line3(%n: i32, %a: ptr) {
//>   %n.1 = alloca 4 align 4
//>   store %n.1, %n
//>   %a.1 = alloca 8 align 8
//>   store %a.1, %a
//>   loop {
//>     scope {
//>       %0 = load i32, %n.1
//>       %1 = eq %0, 1
//>       %2 = eq %0, 2
//>       %3 = or %1, %2
//>       %4 = or false, %3
//>       %5 = eq %0, 3
//>       %6 = or %4, %5
//>       %7 = eq %0, 4
//>       %8 = or %6, %7
//>       %9 = xor %8, true
//>       scope {
//>         if %3 {
//>           %10 = load ptr, %a.1
//>           store %10, i32 1
//>         } else {
//>           %11 = or %5, %7
//>           if %11 {
//>             if %5 {
//>               %12 = load ptr, %a.1
//>               store %12, i32 2
//>             }
//>             %13 = load ptr, %a.1
//>             store %13, i32 3
//>           } else {
//>             %14 = load ptr, %a.1
//>             store %14, i32 0
//>           }
//>         }
//>       }
//>     }
//>   }
//> }
