// Clauses name some members of a struct and leave out others that the region uses, or the pointers on the way to a
// section. gcc 12 is no reference: it miscompiles `map(p->member)` for the host.
// reference: none
// offloads: in_variable, through_pointer, on_the_way, flexible
// min-threads: 1
// flags: -fopenmp
#include "../support.h"

struct Grid {
    int count;
    unsigned is_doubled : 1;
    int *cells, sum, weights[8];
    struct { int low, high; } range;
};

static int cells[4] = {1, 2, 3, 4};

void in_variable(int on_device) {
    struct Grid grid = {4, 1, cells, 100, {0}, {0, 7}};
#pragma omp target map(grid.sum) map(to: grid.cells[:grid.count]) if(on_device)
    for (int i = 0; i < grid.count; i++) grid.sum += grid.cells[i] << grid.is_doubled;
    EXPECT(grid.sum == 120);
#pragma omp target data map(to: grid.cells[:4]) if(on_device)
#pragma omp target map(from: grid.weights[2:2], grid.range.low) if(on_device)
    grid.weights[2] = grid.weights[3] = grid.range.high, grid.range.low = grid.cells[2], grid.count = 5;
    EXPECT(grid.weights[3] == 7 && grid.range.low == 3 && grid.count == 5 && grid.cells == cells);
}

void through_pointer(int on_device) {
    struct Grid *grid = &(struct Grid){4, 1, cells, 100};
#pragma omp target map(grid->sum) if(on_device)
    grid->sum++;
#pragma omp target teams distribute parallel for map(from: grid->weights[:4]) defaultmap(tofrom: scalar) if(on_device)
    for (int i = 0; i < grid->count; i++) grid->weights[i] = grid->sum + i;
#pragma omp target map(grid->range.low) map(to: grid->cells[:4]) defaultmap(none) if(on_device)
    grid->range.low = grid->cells[3];
    EXPECT(grid->sum == 101 && grid->weights[3] == 104 && grid->range.low == 4);
}

void on_the_way(int on_device) {
    int values[2][4] = {{1, 2, 3, 4}, {5, 6, 7, 8}}, **rows = (int *[]){values[0], values[1]};
    struct Grid *grids = (struct Grid[]){{4, 0, values[0]}, {3, 0, values[1]}};
    struct { int step; struct Grid *grid; } model = {10, grids}, *pointer = &model;
#pragma omp target map(pointer->grid->cells[:4]) if(on_device)
    for (int i = 0; i < pointer->grid->count; i++) pointer->grid->cells[i] += pointer->step;
#pragma omp target map(model.step, model.grid->cells[:4]) if(on_device)
    model.grid->cells[0] += model.step++;
#pragma omp target map(grids[1].cells[:3]) if(on_device)
    for (int i = 0; i < grids[1].count; i++) grids[1].cells[i] *= 2;
#pragma omp target map(rows[1][2:2]) if(on_device)
    rows[1][3] = -1;
    EXPECT(values[0][0] == 21 && values[0][3] == 14 && values[1][2] == 14 && values[1][3] == -1);
    EXPECT(model.step == 11 && model.grid == grids && rows[1] == values[1]);
}

void flexible(int on_device) {
    struct { int count; long data[]; } *list = malloc(sizeof *list + 10 * sizeof(long));
    list->count = 10;
#pragma omp target map(to: list[:1]) map(from: list->data[:10]) if(on_device)
    for (int i = 0; i < list->count; i++) list->data[i] = i;
    EXPECT(list->data[9] == 9);
}

int main(void) {
    for (int on_device = 0; on_device < 2; on_device++) {
        in_variable(on_device);
        through_pointer(on_device);
        on_the_way(on_device);
        flexible(on_device);
    }
    puts("ok");
}
