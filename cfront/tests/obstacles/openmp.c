// flags: -fopenmp
void governed(int n, int a[n][n]) {
    for (int i = 0; i < n; i++) a[i][0] = 0;
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) a[i][j]++;
    for (int t = 0; t < n; t++) {
        for (int i = 0; i < n; i++) a[i][1] = 0;
#pragma omp barrier
        for (int i = 0; i < n; i++) a[i][2] = 0;
        if (t)
#pragma omp parallel
        {
            for (int i = 0; i < n; i++) a[i][3] = 0;
        }
    }
}

//> accepted the loops on lines [3] of governed
//> accepted the loops on lines [8] of governed
//> accepted the loops on lines [10] of governed
//> openmp.c:5:5: remark: loop stays on the host: `#pragma omp parallel` governs it (line 4) [-Rpass-missed=scop]
//> openmp.c:6:9: remark: loop stays on the host: `#pragma omp parallel` governs it (line 4) [-Rpass-missed=scop]
//> openmp.c:7:5: remark: loop stays on the host: `#pragma omp barrier` is left to the host compiler (line 9) [-Rpass-missed=scop]
//> openmp.c:14:13: remark: loop stays on the host: `#pragma omp parallel` governs it (line 12) [-Rpass-missed=scop]
