// Heat in a plate, of which each rank has a band of rows. Each rank's sweeps run on a GPU of its own:
//
//     POLYGPU_CC=mpicc polygpu cc -O2 mpi_heat.c -o mpi_heat
//     mpirun -n 2 ./mpi_heat [SIZE]
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 4 };

static void sweep(int rows, int n, double to[][n], double from[][n]) {
    for (int i = 1; i <= rows; i++)
        for (int j = 1; j < n - 1; j++)
            to[i][j] = 0.25 * (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]);
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int n = argc > 1 ? atoi(argv[1]) : 128;
    int first = n * rank / ranks, rows = n * (rank + 1) / ranks - first;
    int above = rank > 0 ? rank - 1 : MPI_PROC_NULL, below = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;

    // The first and the last row are copies of the neighbours'.
    double(*now)[n] = calloc(rows + 2, sizeof *now), (*next)[n] = calloc(rows + 2, sizeof *next);
    if (rows < 1 || !now || !next) MPI_Abort(MPI_COMM_WORLD, 1);
    for (int i = 1; i <= rows; i++)
        for (int j = 1; j < n - 1; j++) now[i][j] = (first + i) * j % 17;

    for (int step = 0; step < STEPS; step++) {
        MPI_Sendrecv(now[1], n, MPI_DOUBLE, above, 0, now[rows + 1], n, MPI_DOUBLE, below, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        MPI_Sendrecv(now[rows], n, MPI_DOUBLE, below, 1, now[0], n, MPI_DOUBLE, above, 1, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        sweep(rows, n, next, now);
        double(*old)[n] = now;
        now = next, next = old;
    }

    double own = 0, heat;
    for (int i = 1; i <= rows; i++)
        for (int j = 0; j < n; j++) own += now[i][j];
    MPI_Reduce(&own, &heat, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("heat: %.4f\n", heat);
    free(now), free(next);
    return MPI_Finalize();
}
