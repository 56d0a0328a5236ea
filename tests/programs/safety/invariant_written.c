// A bound and a factor that look invariant, until the loop writes them through another pointer.
// offloads: rescale
#include "../support.h"

struct Job { int length, factor; };

void rescale(int *data, const struct Job *job) {
    for (int i = 0; i < job->length; i++) data[i] = data[i] / 2 + job->factor;
}

int main(void) {
    int *data = make_ints(2000, 50);
    rescale(data, &(struct Job){2000, 4});
    CHECKSUM(data, 2000);
    data[300] = 2000, data[301] = 6;
    rescale(data, (struct Job *)(data + 300));
    CHECKSUM(data, 2000);
}
