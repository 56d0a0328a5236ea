void use(int);

void reused(int n, int *a) {
    int i, j, t;
    for (i = 0; i < n; i++) for (j = 0; j < n; j++) t = a[j], a[i] = t;
    use(0);
    for (i = 0; i < n; i++) for (j = 0; j < n; j++) t = a[j], a[i] = t;
}

// `i` is always written. `j` and `last` keep their values when the loop does not run.
void read_afterwards(int n, int *a) {
    int i, j = n, last = n;
    for (i = 0; i < n; i++) for (j = 0; j < n; j++) last = a[j];
    use(i + j + last);
}

void maybe_overwritten(int n, int c) {
    int i, j, k, l;
    for (i = j = k = l = 0; i < n; i++) j++, k++, l++;
    if (c) i = 0, j = 0; else i = 1;
    c && (k = 0);
    use(l = 0);
    use(i + j + k);
}

void carried_by_outer_loop(int n) {
    int i = 0, j;
    for (;;) {
        use(i);
        for (i = 0, j = 0; j < n; j++) i++;
    }
}

void counted_by_do(int n) {
    int i;
    do i = n--; while (n);
    use(i);
}

//> reused_line5(n: i32, a: ptr) -> ()
//> reused_line7(n: i32, a: ptr) -> ()
//> read_afterwards_line13(n: i32, a: ptr, j: i32, last: i32) -> (i, j, last)
//> maybe_overwritten_line19(n: i32) -> (j, k)
//> carried_by_outer_loop_line30(n: i32) -> (i)
//> counted_by_do_line36(n: i32) -> (i)
//> counters.c:28:5: remark: loop stays on the host: the call to `use` cannot be made on the device (line 29) [-Rpass-missed=scop]
