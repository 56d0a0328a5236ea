// Sections of every shape, struct members, and pointers that are attached and restored.
// reference: none
// offloads: sections, members, nested_pointers
// min-threads: 1
// flags: -fopenmp
#include <omp.h>
#include "../support.h"

struct Grid { int rows; double *cells; char unmapped[64]; int border[8]; };
struct Node { struct Grid *grid; long weight; };

void sections(int n) {
    int line[100] = {0}, plane[6][5] = {{0}}, sized[n][n], *heap = make_ints(100, 1);
    memset(sized, 0, sizeof sized);
#pragma omp target map(line[40:], plane[2:2][:], sized[1][2:3]) map(from: heap[90:5])
    {
        line[40] = 1, line[99] = 2, plane[2][0] = 3, plane[3][4] = 4, sized[1][4] = 5;
        for (int i = 90; i < 95; i++) heap[i] = i;
    }
    EXPECT(line[40] == 1 && line[99] == 2 && plane[2][0] == 3 && plane[3][4] == 4 && sized[1][4] == 5);
    EXPECT(heap[89] == 0 && heap[90] == 90 && heap[94] == 94 && heap[95] == 0);

    int *inside = heap + 92, *none = NULL, is_null = 0;
#pragma omp target data map(heap[90:5])
#pragma omp target map(none[:0], is_null)
    *inside = -1, is_null = !none;
    EXPECT(heap[92] == -1 && is_null);

#pragma omp target data map(none[:n])
    {
#pragma omp target update to(none[:n])
#pragma omp target map(none[:n], line)
        line[0] = none ? none[0] : 7;
    }
    EXPECT(line[0] == 7);
}

void members(void) {
    struct Grid grid = {10, make_doubles(10), "host", {0}};
    double *cells = grid.cells;
#pragma omp target map(to: grid.rows) map(from: grid.cells[:10], grid.border[2:2])
    {
        for (int i = 0; i < grid.rows; i++) grid.cells[i] = i;
        grid.rows = grid.border[2] = grid.border[3] = 7;
    }
    EXPECT(grid.rows == 10 && grid.cells == cells && cells[9] == 9 && grid.border[3] == 7 && grid.border[4] == 0);
#pragma omp target map(grid.cells[5:5])
    grid.cells[5] = grid.rows;
    EXPECT(grid.cells == cells && cells[5] == 10 && !strcmp(grid.unmapped, "host"));
}

void nested_pointers(struct Node *node) {
    struct Grid *grid = node->grid;
#pragma omp target enter data map(to: node[:1], node->grid[:1], node->grid->cells[:4])
#pragma omp target
    node->grid->cells[3] = node->weight = node->grid->rows;
#pragma omp target exit data map(from: node->grid->cells[:4], node->grid[:1], node[:1])
    EXPECT(node->grid == grid && node->weight == 4 && grid->cells[3] == 4);
    EXPECT(!omp_target_is_present(grid, omp_get_default_device()));
}

int main(void) {
    struct Grid grid = {4, make_doubles(4), "", {0}};
    sections(6);
    members();
    nested_pointers(&(struct Node){&grid, 0});
    puts("ok");
}
