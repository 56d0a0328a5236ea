// Contractions whose sizes are no multiple of a tile: transposed, triangular, batched, and with min for a sum.
// offloads: transposed, lower_gram, batched, shortest_two_steps
#include "../support.h"

void transposed(int m, int n, int depth, const double a[depth][m], const double b[n][depth], double c[m][n]) {
    for (int k = 0; k < depth; k++)
        for (int i = 0; i < m; i++)
            for (int j = 0; j < n; j++) c[i][j] += a[k][i] * b[j][k];
}

void lower_gram(int n, int depth, const double a[n][depth], double c[n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++) {
            c[i][j] *= 0.25;
            for (int k = 0; k < depth; k++) c[i][j] += a[i][k] * a[j][k];
        }
}

void batched(int count, int n, const double a[count][n][n], const double b[n][n], double c[count][n][n]) {
    for (int s = 0; s < count; s++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) {
                c[s][i][j] = 0;
                for (int k = 0; k < n; k++) c[s][i][j] += a[s][i][k] * b[k][j];
            }
}

void shortest_two_steps(int n, const int cost[n][n], int best[n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                best[i][j] = cost[i][k] + cost[k][j] < best[i][j] ? cost[i][k] + cost[k][j] : best[i][j];
}

int main(void) {
    void *a = make_doubles(6000), *b = make_doubles(6000);
    double *c = make_doubles(131 * 131);
    int shapes[][3] = {{131, 67, 19}, {1, 130, 33}, {70, 3, 1}};
    for (int k = 0; k < 3; k++) transposed(shapes[k][0], shapes[k][1], shapes[k][2], a, b, (void *)c);
    CHECKSUM(c, 131 * 131);
    lower_gram(131, 21, a, (void *)c);
    CHECKSUM(c, 131 * 131);
    batched(3, 35, a, b, (void *)c);
    CHECKSUM(c, 131 * 131);
    int *cost = make_ints(45 * 45, 1000), *best = make_ints(45 * 45, 300);
    shortest_two_steps(45, (void *)cost, (void *)best);
    CHECKSUM(best, 45 * 45);
}
