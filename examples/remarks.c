// One loop that is offloaded, and three that are not. The remarks say why.
//
//     polygpu run -Rpass=offload -Rpass-missed=. examples/remarks.c
#include <math.h>
#include <stdio.h>

static double samples[100000];

int main(void) {
    int n = sizeof samples / sizeof *samples;
    for (int i = 0; i < n; i++) samples[i] = sqrt(i);
    puts("filled");

    // Another order would round differently.
    double sum = 0;
    for (int i = 0; i < n; i++) sum += samples[i];
    printf("sum %.17g\n", sum);

    // Where it ends depends on the data.
    int first = 0;
    while (samples[first] < 300) first++;

    // A device cannot call printf.
    for (int i = first; i < first + 2; i++) printf("samples[%d] = %.17g\n", i, samples[i]);
}
