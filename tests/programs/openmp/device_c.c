// C that only device code has: bit-fields, strings, statics, variable-length arrays, byte functions, long switches and jumps.
// offloads: bits, bytes, statics, arrays, choices, parts
// flags: -fopenmp
#define _GNU_SOURCE
#include <assert.h>
#include <math.h>
#include "../support.h"

struct packed { unsigned low : 3; int middle : 11; _Bool flag : 1; unsigned long long wide : 47; char after; int : 0; unsigned full : 32; };
struct pun { char tag; struct { short pad; union { float real; unsigned word; }; }; };

void bits(int n, struct packed *p) {
#pragma omp target teams distribute parallel for map(p[:n])
    for (int i = 0; i < n; i++) {
        struct packed own = {i, -i, .wide = 1ull << 46, .full = -1};
        struct pun pun = {1, {2, {i}}};
        own.flag = i & 4;
        own.middle += own.low++;
        own.wide += pun.word;
        own.full /= 3;
        own.after = (own.low = i + 9) - (own.low - 9 < 0);
        p[i] = own;
    }
}

static int length_of(const char *text) { return (int)strlen(text) + (strcmp(text, "two") > 0) + !strncmp(text, "thx", 2); }

void bytes(int n, int *out) {
#pragma omp target teams distribute parallel for map(out[:n])
    for (int i = 0; i < n; i++) {
        static const char *const names[] = {"zero", "one", "two", "th" "ree\t\303\251\0hidden", __func__};
        char text[12] = "abcdefg", other[] = {"abc"};
        int row[6];
        double real;
        long word = 0x4000000000000000 + i;
        memset(row, i, sizeof row);
        memcpy(&real, &word, sizeof real);
        memmove(text + 1, text, i % 8);
        memmove(row, row + 1, (i % 5) * sizeof *row);
        assert(text[11] == 0 && "the rest is zero");
        out[i] = length_of(names[i % 5]) + text[4] + row[2] % 1000 + (real > 2) + (memcmp(text, other, 3) < 0) + "xyz"[i % 3];
    }
}

#pragma omp declare target
struct node { short key; double weight; const struct node *next; unsigned bit : 2, more : 9; };
struct node ends[2] = {[1] = {9}}, middle[3] = {[2] = {-3, 7, ends + 1}}, chain[] = {{1, 1.0 / 3, &middle[2], 3, 300}};
float scale = 2;
static int twice(int x) { return 2 * x; }
static int square(int x) { return x * x; }
static int (*const operations[2])(int) = {twice, &square};
static int next_number(void) {
    static int last = 40;
    return ++last;
}
#pragma omp end declare target

static const double table[] = {0.5, -1, 1e10f, 3};

void statics(int n, double *out) {
    volatile int seen = 3;
#pragma omp target map(out[:n], seen)
    {
        seen += next_number();
        seen += next_number();
#pragma omp parallel for
        for (int i = 0; i < n; i++) {
            out[i] = table[i & 3] * scale + (*operations[i & 1])(i) + sqrt(i) + seen;
            for (const struct node *node = chain; node; node = node->next) out[i] += node->key * node->weight + node->bit + node->more;
        }
    }
}

void arrays(int n, int m, double a[n][m]) {
    const int fixed = 3;
    double scratch[m], weights[m];
    for (int j = 0; j < m; j++) weights[j] = j;
#pragma omp target teams distribute parallel for map(a[:n]) private(scratch) firstprivate(weights)
    for (int i = 0; i < n; i++) {
        double own[m][2], small[fixed];
        for (int j = 0; j < m; j++) scratch[j] = own[j][1] = a[i][j] * weights[j], small[j % fixed] = j;
        for (int j = 0; j < m; j++) a[i][j] = scratch[m - 1 - j] + own[j][1] + sizeof own + small[1];
    }
}

void parts(double (*out)[8]) {
    const double special[] = {0, -0.0, INFINITY, -1, 0x1.fffffffffffffp1023, 0x1.8p-1070, -0x1.0000000000001p-1022, 1e-40, -2.75, 1e20};
#pragma omp target teams distribute parallel for map(out[:500])
    for (int i = 0; i < 500; i++) {
        double x = special[i % 10], sine, cosine;
        int power = (i / 10 - 25) * 86, exponent;
        float whole;
        sincos(i, &sine, &cosine);
        out[i][0] = ldexp(x, power);
        out[i][1] = scalbnf(x, power / 9) + (fabs(sine * sine + cosine * cosine - 1) < 1e-9 && sine == sin(i));
        out[i][2] = frexp(out[i][0], &exponent);
        out[i][3] = exponent + !!signbit(x) * 5000;
        out[i][4] = modf(x, &out[i][5]);
        out[i][6] = modff(x, &whole);
        out[i][7] = frexpf(whole, &exponent) + exponent;
    }
}

#define FOUR(k) case k: x += k; break; case k + 1: x *= 2; break; case k + 2: x--; case k + 3: x ^= k; break;
#define TWENTY(k) FOUR(k) FOUR(k + 4) FOUR(k + 8) FOUR(k + 12) FOUR(k + 16)

void choices(int n, int *out) {
#pragma omp target teams distribute parallel for map(out[:n])
    for (int i = 0; i < n; i++) {
        int x = out[i];
        switch (i) {
            TWENTY(0) TWENTY(20) default: x = -x; if (i & 1) goto done; TWENTY(50) TWENTY(70) TWENTY(90) TWENTY(110)
        }
    again:
        x += 5;
        if (x % 7) goto again;
    done:
        out[i] = x;
    }
}

int main(void) {
    struct packed p[100];
    int *out = make_ints(150, 100);
    double *reals = make_doubles(700);
    long sum = 0;
    bits(100, p);
    for (int i = 0; i < 100; i++) sum = sum * 3 % 1000003 + p[i].low + p[i].middle + p[i].flag + p[i].wide + p[i].after + p[i].full;
    printf("%ld\n", sum);
    bytes(150, out);
    CHECKSUM(out, 150);
    choices(150, out);
    CHECKSUM(out, 150);
    arrays(100, 7, (void *)reals);
    CHECKSUM(reals, 700);
    statics(100, reals);
    CHECKSUM(reals, 100);
    reals = make_doubles(4000);
    parts((void *)reals);
    CHECKSUM(reals, 4000);
}
