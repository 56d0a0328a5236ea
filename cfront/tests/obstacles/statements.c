void returns(int *p) { for (;;) if (*p) return; }
void leaves(int *p) { for (;;) if (*p) goto out; out:; }
void backwards(int *p) { for (;;) { again: if (--*p) goto again; } }
void computed(void *p) { for (;;) goto *p; unused: p = &&unused; }
void assembly(void) { for (;;) __asm__(""); }
void allocates(int n) { for (;;) { int a[n]; a[0] = 0; } }
void static_local(void) { for (;;) { static int n; n++; } }
void extern_local(void) { for (;;) { extern int n; n++; } }
void in_register(void) { register struct s { int n; } s; for (;;) s.n = 0; }
void overrides(int *p) { for (;;) { int a[2] = {1, [0] = 2}; *p = a[0]; } }
void element_range(int *p) { for (;;) { int a[2] = {[0 ... 1] = 2}; *p = a[0]; } }
void lost_size(int n, int (**p)[n]) { for (;;) p[0][1][0] = 0; }
void omitted_operand(int *p) { for (;;) *p = *p ?: 1; }
int in_expression(int n) { return ({ while (n > 9) n /= 2; n; }); }

void duff(int n, int *p) {
    switch (n) do { case 0: ++*p; case 1: ++*p; } while (--n);
    for (;;) switch (n) { case 0: if (*p) { case 1: ++*p; } }
}

//> statements.c:1:24: remark: loop stays on the host: a `return` leaves the loop (line 1) [-Rpass-missed=scop]
//> statements.c:2:23: remark: loop stays on the host: a `goto` leaves the loop, or jumps backwards or into a block (line 2) [-Rpass-missed=scop]
//> statements.c:3:26: remark: loop stays on the host: a `goto` leaves the loop, or jumps backwards or into a block (line 3) [-Rpass-missed=scop]
//> statements.c:4:26: remark: loop stays on the host: a computed `goto` is not supported (line 4) [-Rpass-missed=scop]
//> statements.c:5:23: remark: loop stays on the host: inline assembly is not supported (line 5) [-Rpass-missed=scop]
//> statements.c:6:25: remark: loop stays on the host: a variable-length array is allocated here (line 6) [-Rpass-missed=scop]
//> statements.c:7:27: remark: loop stays on the host: `n` is `static` in a block, so its address cannot be passed (line 7) [-Rpass-missed=scop]
//> statements.c:8:27: remark: loop stays on the host: `n` is declared `extern` in a block (line 8) [-Rpass-missed=scop]
//> statements.c:9:58: remark: loop stays on the host: `s` is `register`, so its address cannot be passed (line 9) [-Rpass-missed=scop]
//> statements.c:10:26: remark: loop stays on the host: this form of initialiser list is not supported (line 10) [-Rpass-missed=scop]
//> statements.c:11:30: remark: loop stays on the host: this form of initialiser list is not supported (line 11) [-Rpass-missed=scop]
//> statements.c:12:39: remark: loop stays on the host: the size of this variable-length array cannot be followed (line 12) [-Rpass-missed=scop]
//> statements.c:13:32: remark: loop stays on the host: this kind of expression is not supported (line 13) [-Rpass-missed=scop]
//> statements.c:14:38: remark: loop stays on the host: it is inside a statement expression (line 14) [-Rpass-missed=scop]
//> statements.c:17:16: remark: loop stays on the host: a `switch` jumps into a nested statement (line 17) [-Rpass-missed=scop]
//> statements.c:18:5: remark: loop stays on the host: a `switch` jumps into a nested statement (line 18) [-Rpass-missed=scop]
