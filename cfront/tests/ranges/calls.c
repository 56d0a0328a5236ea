void kernel(int *a) { while (*a) --*a; }
static inline void never_called(int *a) { while (*a) --*a; }

// A call between loops keeps its own regions. A call in a loop is inlined, unless the loop only repeats it.
void driver(int *a) {
    while (a[1]) a[1]--;
    kernel(a);
    for (int i = 0; i < 9; i++) kernel(a + i);
    for (int i = 0; i < 9; i++) kernel(a);
}

//> accepted the loops on lines [1] of kernel
//> accepted the loops on lines [6] of driver
//> accepted the loops on lines [8] of driver
//> calls.c:9:5: remark: loop stays on the host: it only repeats a call to `kernel`, whose loops are considered on their own (line 9) [-Rpass-missed=scop]
