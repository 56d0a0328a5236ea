// Plain loops are offered as usual, but none in a construct or in a function that the device runs.
void helper(int *a) {
    for (int i = 0; i < 9; i++) a[i] = 0;
}

void mixed(int *a) {
    for (int i = 0; i < 9; i++) a[i] = 1;
#pragma omp target update to(a[:9])
    for (int i = 0; i < 9; i++) a[i] = 2;
#pragma omp target data map(a[:9])
    for (int step = 0; step < 9; step++) {
#pragma omp target
        for (int i = 0; i < 9; i++) helper(a);
    }
#pragma omp parallel for
    for (int i = 0; i < 9; i++) a[i] = 3;
}

//> automatic_loops.c:7:5: remark: loop stays on the host: it was offered (line 7) [-Rpass-missed=offload]
//> automatic_loops.c:9:5: remark: loop stays on the host: it was offered (line 9) [-Rpass-missed=offload]
//> automatic_loops.c:11:5: remark: loop stays on the host: `#pragma omp target` governs it (line 10) [-Rpass-missed=scop]
//> automatic_loops.c:16:5: remark: loop stays on the host: `#pragma omp parallel` governs it (line 15) [-Rpass-missed=scop]
//> Kernel mixed_line12(a: ptr)
//> Export helper(a: ptr)
