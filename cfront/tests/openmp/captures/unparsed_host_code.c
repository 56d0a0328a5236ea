// Host code that libclang does not understand is no obstacle to the constructs amid it.
void nested_function(int n, int *a) {
    int twice(int x) { return 2 * x; }
#pragma omp target data map(a[:n])
    if (n) {
        undeclared(n);
#pragma omp target
        a[0] = n;
    }
}

//> Kernel nested_function_line7_f5c35ff2(a: ptr, n: i32)
