#include <stdlib.h>

int undeclared;
int variadic(int first, ...) { return first; }
int reads_global(void) { return undeclared; }
int old_style(), elsewhere(int);
#pragma omp declare target
struct ring { struct ring *next; } ring = {&ring};
long double extended = 1;
#pragma omp end declare target

void f(int n, long double wide) {
#pragma omp target
    n = rand();
#pragma omp target
    n = reads_global() + variadic(1, 2);
#pragma omp target
    n = wide;
#pragma omp target
    n = old_style(1) + old_style(1.5);
#pragma omp target
    n = (n ? elsewhere : 0)(1);
#pragma omp target
    n = L"wide"[n];
#pragma omp target
    __asm__("");
}

#pragma omp declare target
union word { unsigned whole; char bytes[4]; } overridden = {.whole = 1, .bytes = {2}};
#pragma omp end declare target

//> device_c.c:4:1: error: `variadic` has a variable number of arguments, which the device does not support
//> device_c.c:5:33: error: the device function `reads_global` uses `undeclared`, which needs `#pragma omp declare target`
//> device_c.c:8:36: error: the initial value of `ring` leads back to it, which the device does not support
//> device_c.c:9:13: error: the type `long double` is not supported
//> device_c.c:14:9: error: `rand` is not available on the device
//> device_c.c:18:9: error: the type `long double` is not supported
//> device_c.c:20:24: error: the calls to `old_style` do not agree on its type
//> device_c.c:22:14: error: the device can take the address of `elsewhere` only in the file that defines it
//> device_c.c:24:9: error: a wide string literal is not supported
//> device_c.c:26:5: error: inline assembly is not supported
//> device_c.c:30:60: error: this form of initialiser list is not supported
