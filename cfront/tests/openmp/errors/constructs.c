#pragma omp declare reduction(first : int, long : omp_out += omp_in) initializer(omp_priv = omp_orig)
struct flags { int bit : 1, rows[2]; };
void f(int n, long wide, double real, struct flags *s, int **rows) {
#pragma omp target
#pragma omp target update to(n)
#pragma omp target
    {
        n++;
#pragma omp teams
        ;
    }
#pragma omp target parallel
    {
#pragma omp cancel parallel
    }
#pragma omp target
#pragma omp section
    ;
#pragma omp target
#pragma omp atomic compare
    n = n < 3 ? 3 : n;
#pragma omp target
#pragma omp atomic
    n = 3;
#pragma omp target
#pragma omp atomic
    s->bit ^= 1;
#pragma omp target parallel reduction(&: real)
    ;
#pragma omp target parallel reduction(first: wide)
    ;
#pragma omp target teams reduction(first: n)
    ;
#pragma omp target parallel reduction(+: rows[0][:2])
    ;
#pragma omp target parallel reduction(+: rows[0][:1], s->rows[1:1])
    ;
#pragma omp target parallel reduction(+: n) reduction(*: n)
    ;
}

//> constructs.c:5:1: error: `target update` cannot run on the device
//> constructs.c:9:1: error: `teams` must be the only statement of a `target` construct
//> constructs.c:14:13: error: `#pragma omp cancel` is not supported on the device
//> constructs.c:17:1: error: `section` must stand directly in a `sections` construct
//> constructs.c:20:20: error: the `compare` clause of `atomic` is not supported
//> constructs.c:24:5: error: this statement has no form that this `atomic` directive takes
//> constructs.c:27:8: error: an atomic access to a bit-field is not supported
//> constructs.c:28:42: error: this reduction does not take the type of `real`
//> constructs.c:30:46: error: no `declare reduction` of this name has the type of `wide` as the first in its list
//> constructs.c:32:43: error: an initializer that uses `omp_orig` is not supported in a reduction over teams
//> constructs.c:34:49: error: a reduction takes a variable, or elements of one array
//> constructs.c:36:49: error: a reduction takes a variable, or elements of one array
//> constructs.c:38:42: error: in `reduction`, `n` is in more than one reduction
