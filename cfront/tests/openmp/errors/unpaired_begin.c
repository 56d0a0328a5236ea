#pragma omp declare target
int variable;

//> unpaired_begin.c:1:1: error: this `declare target` has no `end declare target`
