// A matrix product, written with no thought of a GPU.
//
//     polygpu cc -O2 -Rpass=offload examples/matmul.c -o matmul && ./matmul 2048
#include <stdio.h>
#include <stdlib.h>

void multiply(int n, const float a[n][n], const float b[n][n], float c[n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            c[i][j] = 0;
            for (int k = 0; k < n; k++) c[i][j] += a[i][k] * b[k][j];
        }
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 200;
    if (n < 1) return fputs("usage: matmul [SIZE]\n", stderr), 2;
    float(*a)[n] = malloc(n * sizeof *a), (*b)[n] = malloc(n * sizeof *b), (*c)[n] = malloc(n * sizeof *c);
    if (!a || !b || !c) return perror("matmul"), 1;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            a[i][j] = (float)((i + 2 * j) % 7) / 7;
            b[i][j] = (float)((3 * i + j) % 5) / 5;
        }
    multiply(n, a, b, c);
    double trace = 0;
    for (int i = 0; i < n; i++) trace += c[i][i];
    printf("The trace of the %d x %d product is %.9g\n", n, n, trace);
}
