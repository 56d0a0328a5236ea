// What is copied when, and the clauses that pass device addresses.
// reference: none
// offloads: counts, conditions, device_pointers, variables
// min-threads: 1
// flags: -fopenmp
#include <omp.h>
#include "../support.h"

#define PRESENT(pointer) omp_target_is_present(pointer, omp_get_default_device())

int resident[2] = {5, 6}, linked[2];
#pragma omp declare target to(resident) link(linked)

void counts(void) {
    int x = 1;
#pragma omp target enter data map(to: x)
    x = 2;
#pragma omp target enter data map(to: x)
#pragma omp target map(x)
    x += 10;
#pragma omp target exit data map(from: x)
    EXPECT(x == 2 && PRESENT(&x));
#pragma omp target map(always, from: x)
    x++;
    EXPECT(x == 12);
#pragma omp target enter data map(alloc: x)
#pragma omp target exit data map(delete: x)
    EXPECT(!PRESENT(&x));
}

void conditions(int yes) {
    int x = 1, on_host = 0, host = omp_get_initial_device();
#pragma omp target data map(to: x) if(!yes)
    EXPECT(!PRESENT(&x));
#pragma omp target data map(to: x) if(yes--)
    EXPECT(PRESENT(&x));
    EXPECT(!PRESENT(&x) && omp_get_num_devices() > 0);
#pragma omp target map(from: on_host) device(host)
    on_host = omp_is_initial_device();
    EXPECT(on_host);
#pragma omp target map(from: on_host) device(0)
    on_host = omp_is_initial_device();
    EXPECT(!on_host);
}

void device_pointers(void) {
    int *data = make_ints(8, 1), *host = data, *raw = omp_target_alloc(sizeof *raw, 0), found = 0;
#pragma omp target data map(data[:8]) use_device_ptr(data)
    {
        EXPECT(data != host);
#pragma omp target is_device_ptr(data, raw)
        *raw = data[7] = 3;
    }
    omp_target_memcpy(&found, raw, sizeof found, 0, 0, omp_get_initial_device(), 0);
    omp_target_free(raw, 0);
    EXPECT(data == host && data[7] == 3 && found == 3);
}

void variables(void) {
    resident[0] = 50, linked[1] = 7;
    EXPECT(PRESENT(resident) && !PRESENT(linked));
#pragma omp target map(linked)
    resident[1] = linked[0] = resident[0] + linked[1];
    EXPECT(resident[1] == 6 && linked[0] == 12);
#pragma omp target update from(resident[1:1])
    EXPECT(resident[0] == 50 && resident[1] == 12);
}

int main(void) {
    counts();
    conditions(1);
    device_pointers();
    variables();
    puts("ok");
}
