#pragma omp requires unified_shared_memory
#pragma omp declare mapper(struct s v) map(v)
#pragma omp declare variant(g) match(device = {kind(gpu)})
void f(int n, int *a) {
#pragma omp target map(a[:n]
#pragma omp target map(a[0:n:2])
#pragma omp target map(*a)
#pragma omp target map(a.)
#pragma omp target map(a[])
#pragma omp target map(delete: a)
#pragma omp target map(mapper(m), to: a)
#pragma omp target enter data map(from: a)
#pragma omp target exit data
#pragma omp target update to(present: a)
#pragma omp target data device(1)
#pragma omp target device(ancestor: 1)
#pragma omp target device(1) device(2)
#pragma omp target device()
#pragma omp target device
#pragma omp target nowait(n)
#pragma omp target (a)
#pragma omp target + 1
#pragma omp target num_teams(4)
#pragma omp target in_reduction(+: n)
#pragma omp target if(parallel: n)
#pragma omp target private(a[0])
#pragma omp target defaultmap(tofrom: everything)
#pragma omp target teams distribute parallel
#pragma omp target parallel for schedule(sometimes)
#pragma omp target parallel for reduction(inscan, +: n)
#pragma omp target parallel for reduction(n)
#pragma omp metadirective default(target teams)
}

//> syntax.c:1:22: error: the `unified_shared_memory` clause of `requires` is not supported
//> syntax.c:2:1: error: `declare mapper` is not supported
//> syntax.c:3:1: error: a `declare variant` for devices is not supported
//> syntax.c:5:23: error: this `(` is not closed
//> syntax.c:6:29: error: unexpected `:`
//> syntax.c:7:24: error: expected the name of a variable
//> syntax.c:8:26: error: expected the name of a member
//> syntax.c:9:26: error: expected an expression
//> syntax.c:10:24: error: expected one of `alloc`, `to`, `from`, `tofrom`
//> syntax.c:11:24: error: the `mapper` modifier is not supported
//> syntax.c:12:35: error: expected one of `alloc`, `to`
//> syntax.c:13:1: error: `target exit data` needs a `map` clause
//> syntax.c:14:30: error: the `present` modifier is not supported
//> syntax.c:15:1: error: `target data` needs a `map` or `use_device_ptr` clause
//> syntax.c:16:37: error: offloading to an ancestor is not supported
//> syntax.c:17:30: error: there is more than one `device` clause
//> syntax.c:18:27: error: expected an expression
//> syntax.c:19:20: error: expected `(` after `device`
//> syntax.c:20:20: error: `nowait` with arguments is not supported
//> syntax.c:21:20: error: expected a clause
//> syntax.c:22:20: error: expected a clause
//> syntax.c:23:20: error: `target` takes no `num_teams` clause
//> syntax.c:24:20: error: the `in_reduction` clause of `target` is not supported
//> syntax.c:25:20: error: this `if` names a construct that is no part of `target`
//> syntax.c:26:28: error: this clause takes only whole variables
//> syntax.c:27:39: error: expected one of `scalar`, `aggregate`, `pointer`
//> syntax.c:28:45: error: expected `for` after `distribute parallel`
//> syntax.c:29:42: error: expected one of `static`, `dynamic`, `guided`, `auto`, `runtime`
//> syntax.c:30:43: error: the `inscan` modifier is not supported
//> syntax.c:31:43: error: expected an operator and `:`
//> syntax.c:32:1: error: a `metadirective` that may choose `target` is not supported
