// `&` marks what is passed by its device address.
struct pair { int count, *items; };

void rules(int n, double scalar, int *pointer, int rows[][n]) {
    int array[4], unused = 0, own, last, sum = 0, ticket = 0;
    const int constant = 3;
    struct pair pair;
#pragma omp target map(unused) private(own)
    own = array[constant] = scalar + *pointer + pair.count + rows[1][1];
#pragma omp target defaultmap(tofrom: scalar) firstprivate(n)
    scalar = n + *pointer;
#pragma omp target defaultmap(to: pointer)
    *pointer = 0;
#pragma omp target is_device_ptr(pointer) firstprivate(array)
    *pointer = array[1];
#pragma omp target parallel for lastprivate(last) reduction(+: sum) num_threads(pointer[0]) if(parallel: scalar)
    for (own = 0; own < n; own++) sum += last = own;
#pragma omp target teams
    {
#pragma omp atomic
        ticket++;
    }
}

//> Kernel rules_line8(scalar: f64, pointer: ptr, rows: ptr, &array: ptr, &pair: ptr, _: i64)
//> Kernel rules_line10(n: i32, &scalar: ptr, pointer: ptr)
//> Kernel rules_line12(&pointer: ptr)
//> Kernel rules_line14(pointer: ptr, &array: ptr)
//> Kernel rules_line16(n: i32, &last: ptr, &sum: ptr, _: i64, _: i64)
//> Kernel rules_line18(&ticket: ptr)
