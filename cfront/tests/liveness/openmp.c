// flags: -fopenmp
void use(int);

// The construct writes its own `i`, and only its clause reads `threads`.
void private_copies(int n) {
    int i, threads = 0;
    for (i = 0; i < n; i++) threads++;
#pragma omp parallel for num_threads(threads)
    for (i = 0; i < n; i++) use(0);
    use(i);
}

//> private_copies_line7(n: i32, threads: i32) -> (i, threads)
//> openmp.c:9:5: remark: loop stays on the host: `#pragma omp parallel` governs it (line 8) [-Rpass-missed=scop]
