#define LOOP _Pragma("omp target parallel for")
void f(int n, int *a) {
    LOOP a[0] = 1;
    LOOP while (n) {}
    LOOP for (float x = 0; x < n; x++) {}
    LOOP for (int i = 0; i < 9.5; i++) {}
    LOOP for (int i = 0; i < n; i *= 2) {}
    LOOP for (int i = 0; i != n; i += 2) {}
    LOOP for (int i = 0; i < n; i--) {}
    LOOP for (int i = 0; i < n; i++) break;
    LOOP for (int i = 0; i < n; i++) return;
    LOOP for (int i = 0; i < n; i++) goto out;
#pragma omp target parallel for collapse(n)
    for (int i = 0; i < n; i++) {}
#pragma omp target parallel for collapse(2)
    for (int i = 0; i < n; i++) {}
#pragma omp target parallel for collapse(2)
    for (int i = 0; i < n; i++)
        for (int j = 0; j < a[i]; j++) {}
#pragma omp target parallel for collapse(2) linear(a)
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) a++;
#pragma omp target parallel for ordered schedule(static, 1)
    for (int i = 0; i < n; i++) { int thread(void); a[i] = thread(); }
out:;
}

//> loops.c:3:1: error: `target parallel for` needs a `for` loop
//> loops.c:4:10: error: a loop that OpenMP governs must start by setting one integer or pointer
//> loops.c:5:10: error: a loop that OpenMP governs must start by setting one integer or pointer
//> loops.c:6:10: error: a loop that OpenMP governs must compare its counter with a bound
//> loops.c:7:10: error: a loop that OpenMP governs must add to its counter or subtract from it
//> loops.c:8:10: error: a loop that OpenMP governs must step by 1 or -1 to use `!=`
//> loops.c:9:10: error: a loop that OpenMP governs must step towards its bound
//> loops.c:10:38: error: a `break` leaves the enclosing statement
//> loops.c:11:38: error: a `return` leaves an OpenMP construct
//> loops.c:12:38: error: a `goto` leaves an OpenMP construct, or jumps into a block or a loop
//> loops.c:13:42: error: `collapse` needs a positive constant
//> loops.c:15:1: error: `target parallel for` needs 2 nested `for` loops
//> loops.c:19:29: error: a bound of a collapsed loop must be linear in the outer counters
//> loops.c:21:5: error: `linear` is not supported on collapsed loops
//> loops.c:23:33: error: one thread runs an `ordered` loop on the device, so it cannot have a static schedule
