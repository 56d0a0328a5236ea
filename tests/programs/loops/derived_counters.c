// Running indices, row pointers, unsigned counters that go down, a stride that is a parameter, and tiles made by hand.
// offloads: number_cells, add_ramp, backwards, every_nth, add_transposed
#include "../support.h"

int number_cells(int rows, int columns, int *cells) {
    int next = 0;
    for (int r = 0; r < rows; r++)
        for (int c = 0; c < columns; c++) cells[next++] = r - c;
    return next;
}

void add_ramp(int rows, int columns, int *row) {
    for (int r = 0; r < rows; r++, row += columns)
        for (int c = 0; c < columns; c++) row[c] += c;
}

void backwards(size_t n, int *a) {
    for (size_t i = n; i-- > 0;) a[i] += (int)i;
}

void every_nth(int n, int *a, int stride) {
    for (int i = 0; i < n; i++) a[i * stride] += i;
}

void add_transposed(int n, int *sum, const int *term) {
    for (int top = 0; top < n; top += 16)
        for (int left = 0; left < n; left += 16)
            for (int r = top; r < top + 16 && r < n; r++)
                for (int c = left; c < left + 16 && c < n; c++) sum[r * n + c] += term[c * n + r];
}

int main(void) {
    int *a = make_ints(2000, 100), *b = make_ints(2000, 100);
    printf("%d\n", number_cells(30, 40, a));
    add_ramp(30, 50, a);
    backwards(1999, a);
    for (int stride = -2; stride <= 2; stride++) {
        every_nth(400, a + 1000, stride);
        CHECKSUM(a, 2000);
    }
    add_transposed(37, a, b);
    CHECKSUM(a, 2000);
}
