#pragma omp target
int at_file_scope;

//> misplaced.c:1:1: error: this directive is not understood where it stands: it is outside a function
