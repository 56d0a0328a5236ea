#include <stdint.h>
#include "show.h"

static int data[600];

static int corner(int rows, int columns, int a[rows][columns][2]) {
    return a[rows - 1][columns - 1][1] + sizeof a[0];
}

static void parameters(int n, int m, int a[n][m][2], int b[restrict][4][m], int c[static 5][3]) {
    m = 1;
    for (int i = 0; i < n; i++) {
        a[i][2][1] ^= b[i][3][2] + (*(c + 1))[i % 3] + sizeof b[0] + sizeof(*a[0]);
        (*c)[0] ^= corner(i + 1, 3, a) + (&a[i] - a);
    }
    SHOW(data);
}

static void casts(int n, int m, void *flat) {
    typedef int Row[m];
    Row *rows = flat;
    int local[n][m];
    for (int i = 0; i < n; i++) {
        int (*grid)[m + 1] = flat, (*row)[m + 1] = grid + i;
        row++;
        for (int j = 0; j < m; j++) {
            local[i][j] = ((int (*)[n][m])flat)[1][i][j] ^ (*row)[j] ^ row[-1][1];
            rows[i][j] = local[i][j] / 2 + sizeof local;
        }
    }
    SHOW(data);
}

static void pointers(int *begin, int *end, int **table) {
    for (int *p = end; p != begin;) {
        p -= 2u;
        *(char *)((void *)p + 1) = p - begin;
        p[1] = ((uintptr_t)p - (uintptr_t)begin) + (p >= begin + 10) + *(int *)((uintptr_t)p & ~(uintptr_t)3) % 7;
        table[(p - begin) & 2][0] ^= 1;
    }
    SHOW(data);
}

int main(void) {
    SCRAMBLE(data);
    for (int i = 0; i < 600; i++) data[i] >>= 4;
    parameters(6, 5, (void *)data, (void *)(data + 100), (void *)(data + 400));
    casts(7, 9, data);
    pointers(data, data + 50, (int *[]){data + 60, 0, data + 70});
}
