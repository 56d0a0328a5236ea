void cooperate(int *count) {
#pragma omp target parallel num_threads(8) map(count[:1])
    {
#pragma omp single
        *count = 0;
#pragma omp critical(named)
        ;
#pragma omp atomic seq_cst
        *count += 2;
#pragma omp barrier
    }
}

//> version 1 openmp
//>
//> kernel func @cooperate_line2(%count: ptr) {
//>   %count.1 = alloca 8 align 8
//>   store %count.1, %count
//>   %0 = sext i32 8 to i64
//>   %1 = trunc %0 to i32
//>   omp_parallel %1 {
//>     %2 = call @omp_get_thread_num()
//>     %3 = eq %2, 0
//>     if %3 {
//>       %4 = load ptr, %count.1
//>       store %4, i32 0
//>     }
//>     omp_barrier
//>     omp_critical @named {
//>     }
//>     fence
//>     %5 = load ptr, %count.1
//>     %6 = atomic_update add %5, i32 2
//>     %7 = add %6, 2
//>     fence
//>   }
//> }
//>
//> import func @omp_get_thread_num() -> i32
