// A callee takes a struct's result and copy by address, and then the globals that it uses.
typedef struct { double re; } Number;
extern double gain;

static Number amplify(Number in) { return (Number){in.re * gain}; }

void calls(Number *a) {
    for (;;) *a = amplify(*a);
}

//> version 1
//>
//> export func @calls_line8(%gain: ptr, %a: ptr) {
//>   %a.1 = alloca 8 align 8
//>   store %a.1, %a
//>   loop {
//>     scope {
//>       %0 = alloca 8 align 8
//>       %1 = alloca 8 align 8
//>       %2 = load ptr, %a.1
//>       %3 = field %1, 0
//>       %4 = field %2, 0
//>       %5 = load f64, %4
//>       store %3, %5
//>       call @amplify(%0, %1, %gain)
//>       %6 = load ptr, %a.1
//>       %7 = field %6, 0
//>       %8 = field %0, 0
//>       %9 = load f64, %8
//>       store %7, %9
//>     }
//>   }
//> }
//>
//> func @amplify(%0: ptr, %in: ptr, %gain: ptr) {
//>   %1 = alloca 8 align 8
//>   %2 = field %1, 0
//>   %3 = field %in, 0
//>   %in.re = load f64, %3
//>   %4 = load f64, %gain
//>   %5 = fmul %in.re, %4
//>   store %2, %5
//>   %6 = field %0, 0
//>   %7 = field %1, 0
//>   %8 = load f64, %7
//>   store %6, %8
//> }
