// When all threads run the code between parallel regions, its side effects still happen once, and in their order.
// flags: -fopenmp
// offloads: draw_tickets, broadcast, leave_early, local_scratch
// remark: spmd barrier-elim
#include "../support.h"

/* Every thread must load the counter before the one store. */
void draw_tickets(int *counter, int *out) {
#pragma omp target teams num_teams(1) thread_limit(96) map(counter[:2], out[:200])
    while (counter[0] % 7 != 0) {
        int mine = counter[0]++;
        counter[1] += counter[0];
#pragma omp parallel for
        for (int i = 0; i < 200; i++) out[i] = out[i] * 5 + mine + counter[1];
    }
}

/* Values of every type leave one guard, and the next guard reuses their slots. */
void broadcast(int *tally, double *rows) {
#pragma omp target teams distribute num_teams(3) map(tally[:12], rows[:12 * 80])
    for (int r = 0; r < 12; r++) {
        int before;
#pragma omp atomic capture
        before = tally[r]++;
        _Bool is_odd = before & 1;
        char low = (char)(before * 37);
        double *row = rows + r * 80, first = row[before % 80];
        row[79] = first + 1;
#pragma omp parallel for
        for (int c = 0; c < 80; c++) row[c] = is_odd ? row[c] + first : row[c] * low;
#pragma omp atomic capture
        before = tally[r] += (int)row[3];
#pragma omp parallel for
        for (int c = 0; c < 80; c++) row[79 - c] -= before;
    }
}

void leave_early(int *log, int *values) {
#pragma omp target map(log[:40], values[:100])
    for (int round = 0;; round++) {
        log[round] = values[99 - round];
        if (round % 3 == 1) {
            log[20 + round]++;
            continue;
        }
        if (round > 7) {
            log[39] -= values[0];
            break;
        }
#pragma omp parallel for
        for (int i = 0; i < 100; i++) values[i] += log[round] + i;
    }
}

#pragma omp declare target
static void fill(int *to, int count, int *calls) {
    ++*calls;
    if (count == 0) return;
    to[count - 1] = count * *calls;
    fill(to, count - 1, calls);
}
#pragma omp end declare target

/* The array is on the stack of the one thread that filled it. */
void local_scratch(int *calls, int *out) {
#pragma omp target teams distribute map(calls[:4], out[:4 * 70])
    for (int r = 0; r < 4; r++) {
        int table[6];
        fill(table, 6, &calls[r]);
        for (int k = 0; k < 3; k++) {
            int picked = table[(r + 2 * k) % 6];
#pragma omp parallel for firstprivate(picked)
            for (int i = 0; i < 70; i++) out[r * 70 + i] += picked * (k + i);
        }
    }
}

int main(void) {
    int counter[2] = {1, 0}, *out = make_ints(280, 10), *tally = make_ints(12, 50), *log = make_ints(40, 9);
    double *rows = make_doubles(12 * 80);
    draw_tickets(counter, out);
    CHECKSUM(counter, 2), CHECKSUM(out, 280);
    broadcast(tally, rows);
    CHECKSUM(tally, 12), CHECKSUM(rows, 12 * 80);
    leave_early(log, out);
    CHECKSUM(log, 40), CHECKSUM(out, 280);
    local_scratch(tally, out);
    CHECKSUM(tally, 12), CHECKSUM(out, 280);
}
