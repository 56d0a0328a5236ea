void use(int);

void backward_goto(int n) {
    int i = 0;
again:
    use(i);
    for (i = 0; i < n; i++);
    goto again;
}

void goto_passes_the_write(int n) {
    int i;
    for (i = 0; i < n; i++);
    if (n) goto out;
    i = 0;
out:
    use(i);
}

void break_passes_the_write(int n) {
    int i;
    for (;;) {
        for (i = 0; i < n; i++);
        if (n) break;
        i = 0;
        use(0);
    }
    use(i);
}

void switches(int n) {
    int i, j;
    for (i = j = 0; i < n; i++) j++;
    switch (n) { case 0: i = 0; break; default: i = 1; }
    switch (n) { case 0: j = 0; }
    use(i + j);
}

void hidden_reads(int n) {
    int i, j, k, l;
    for (i = j = k = l = 0; i < n; i++) j++, k++, l++;
    typedef int row[i];
    use(sizeof(int[j]) + sizeof l);
    use(k ?: 1);
}

int _setjmp(void *);

void long_jump(int n, void *buffer) {
    int i = 0;
    if (_setjmp(buffer)) use(i);
    for (i = 0; i < n; i++);
    use(0);
}

//> backward_goto_line7(n: i32) -> (i)
//> goto_passes_the_write_line13(n: i32) -> (i)
//> break_passes_the_write_line23(n: i32) -> (i)
//> switches_line33(n: i32) -> (j)
//> hidden_reads_line41(n: i32) -> (i, j, k)
//> long_jump_line52(n: i32) -> (i)
//> jumps.c:22:5: remark: loop stays on the host: the call to `use` cannot be made on the device (line 26) [-Rpass-missed=scop]
