// A child cannot use its parent's device, and still computes the same. The parent goes on offloading.
// offloads: square
// min-offloaded: 2
#include <sys/wait.h>
#include "../support.h"

void square(int n, unsigned *a) {
    for (int i = 0; i < n; i++) a[i] = a[i] * a[i] + 1;
}

int main(void) {
    unsigned *a = make_ints(800, 1000);
    square(800, a);
    pid_t child = fork();
    if (child == 0) {
        square(800, a);
        checksum("child", a, 3200);
        exit(7);
    }
    int status;
    waitpid(child, &status, 0);
    printf("the child's status: %d\n", status);
    square(400, a);
    checksum("parent", a, 3200);
}
