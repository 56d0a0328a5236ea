// Pointers step to just before a private or a team's array, which may lie at address 0 of its memory.
// offloads: sort_rows, search_back, count_from_one
// min-threads: 1
// flags: -fopenmp
#include "../support.h"

enum { ROWS = 64, WIDTH = 8 };

void sort_rows(int *medians, int n) {
#pragma omp target teams distribute parallel for map(from: medians[:ROWS])
    for (int row = 0; row < ROWS; row++) {
        int values[WIDTH];
        for (int i = 0; i < n; i++) values[i] = (5 * i + row) % 7;
        for (int *next = values + 1; next < values + n; next++) {
            int value = *next, *place = next - 1;
            for (; place >= values && *place > value; place--) place[1] = *place;
            place[1] = value;
        }
        medians[row] = values[n / 2];
    }
}

long search_back(int wanted, int step) {
    long position = 0;
#pragma omp target map(position)
    {
        int values[WIDTH];
        for (int i = 0; i < WIDTH; i++) values[i] = i;
        int *place = values + WIDTH - 1;
        while (place >= values && *place != wanted) place += step;
        position = place - values;
    }
    return position;
}

void count_from_one(int *taken, const int *others, int offset) {
#pragma omp target map(from: taken[:WIDTH]) map(to: others[:WIDTH + 1])
    {
        int values[WIDTH];
#pragma omp parallel for
        for (int i = 0; i < WIDTH; i++) values[i] = 10 * i;
#pragma omp parallel for
        for (int i = 0; i < WIDTH; i++) taken[i] = (i % 2 ? values - 1 : others)[i + offset];
    }
}

int main(void) {
    int medians[ROWS], taken[WIDTH];
    sort_rows(medians, WIDTH);
    count_from_one(taken, medians, 1);
    for (int i = 0; i < WIDTH; i++) printf("%d %d\n", medians[i], taken[i]);
    printf("%ld %ld\n", search_back(3, -1), search_back(WIDTH, -1));
}
