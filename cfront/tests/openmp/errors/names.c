#pragma omp declare target to(nothing)
void in_a_clause(void) {
#pragma omp target map(missing)
    ;
}
void in_the_region(int n) {
#pragma omp target
    n = undeclared(n);
}
enum { ONE };
void no_variable(void) {
#pragma omp target update to(ONE)
}

//> names.c:1:31: error: `nothing` is no variable or function at file scope that this clause can take
//> names.c:3:24: error: use of undeclared identifier 'missing'
//> names.c:8:9: error: call to undeclared function 'undeclared'; ISO C99 and later do not support implicit function declarations
//> names.c:12:30: error: expected a variable
