// Host threads update their own members of the same structs. A copy back of more would lose another's work.
// offloads: update_member
// min-offloaded: 60
// flags: -pthread
#include <pthread.h>
#include "../support.h"

enum { RECORDS = 500, MEMBERS = 3 };
static short records[RECORDS][MEMBERS];

void update_member(int member) {
    for (int i = 0; i < RECORDS; i++) records[i][member] = (short)(records[i][member] * 3 + i + member);
}

static void *worker(void *member) {
    for (int round = 0; round < 20; round++) {
        update_member(*(int *)member);
        sched_yield();
    }
    return NULL;
}

int main(void) {
    pthread_t workers[MEMBERS];
    int members[MEMBERS] = {0, 1, 2};
    for (int k = 0; k < MEMBERS; k++) pthread_create(workers + k, NULL, worker, members + k);
    for (int k = 0; k < MEMBERS; k++) pthread_join(workers[k], NULL);
    CHECKSUM(records, RECORDS);
}
