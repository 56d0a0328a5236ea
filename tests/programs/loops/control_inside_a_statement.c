// A `switch` and a `while` that depend on data run whole inside one thread.
// offloads: dispatch, escape_times
#include "../support.h"

void dispatch(int n, int *a) {
    for (int i = 0; i < n; i++) switch (a[i] & 3) {
        case 0: a[i] += 5; /* falls through */
        case 1: a[i] *= 2; break;
        default: a[i] = -a[i];
        }
}

void escape_times(int width, int height, int *steps) {
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            double start_re = x * 3.0 / width - 2, start_im = y * 2.0 / height - 1, re = 0, im = 0;
            int count = 0;
            while (re * re + im * im < 4) {
                double next = re * re - im * im + start_re;
                im = 2 * re * im + start_im;
                re = next;
                if (++count == 50) break;
            }
            steps[y * width + x] = count;
        }
}

int main(void) {
    int *a = make_ints(1200, 100);
    dispatch(999, a);
    CHECKSUM(a, 1200);
    escape_times(40, 30, a);
    CHECKSUM(a, 1200);
}
