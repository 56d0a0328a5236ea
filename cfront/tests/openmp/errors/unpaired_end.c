#pragma omp end declare target

//> unpaired_end.c:1:1: error: this `end declare target` has no `declare target`
