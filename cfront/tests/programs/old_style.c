/* C89: counters that are global or reused, and definitions without prototypes. */
#include "show.h"

struct cell { int row; double value; } cells[20];
int i, j, counts[20];
static int k;
double a[20][20];

static double weigh(x, by)
float x;
char by;
{
    return x * by + k;
}

static void through(p, n)
int *p;
int n;
{
    for (i = 0; i < n; i++) p[0] += 2;
}

static int fill(int n) {
    int t, u = -1;
    for (i = 0; i < n; i++)
        for (j = 0; j <= i; j++) a[i][j] = cells[j].value = weigh(i * 0.1, j);
    printf("%d %d\n", i, j);
    for (k = 0; k < n; k++) counts[k] += (int)weigh(1.5, 2);
    for (t = 0; t < n; t++) u = counts[t];
    return u;
}

int main(void) {
    SCRAMBLE(counts[1]);
    counts[1] /= 4;
    printf("%d\n", fill(0));
    printf("%d\n", fill(20));
    through(&i, 10);
    printf("%d %d\n", i, k);
    SHOW(a), SHOW(counts);
    return 0;
}
