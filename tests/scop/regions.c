int puts(const char *);

void maximal(int n, float *a, float *b) {
    for (int i = 0; i < n; i++) a[i] = 1;
    b[0] = 2;
    for (int i = 1; i < n; i++) b[i] = a[i - 1];
}

void split_by_a_call(int n, float *a) {
    for (int step = 0; step < 5; step++) {
        for (int i = 0; i < n; i++) a[i] += step;
        puts("step");
    }
}

//> // regions.c:4 in maximal
//> parameters: n
//> array a, strides in bytes: 4
//> assume: what is written of a overlaps neither itself nor anything else
//> array b, strides in bytes: 4
//> assume: what is written of b overlaps neither itself nor anything else
//> statement S0[i], line 4: 0 <= i and i <= n - 1
//>   write a[i]
//> statement S1[], line 5: true
//>   write b[0]
//> statement S2[i], line 6: 1 <= i and i <= n - 1
//>   read a[i - 1]
//>   write b[i]
//>
//> // regions.c:11 in split_by_a_call
//> parameters: n
//> array a, strides in bytes: 4
//> assume: what is written of a overlaps neither itself nor anything else
//> statement S0[i], line 11: 0 <= i and i <= n - 1
//>   read a[i]
//>   write a[i]
//> regions.c:10:5: remark: loop stays on the host: the call to `puts` cannot be made on the device (line 12) [-Rpass-missed=scop]
