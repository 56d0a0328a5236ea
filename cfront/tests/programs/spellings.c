/* Unusual ways to write ordinary things. */
// flags: -C
#include "show.h"

typedef int Matrix[6][6];
typedef int Row[6];
struct triple { int part[3]; };
struct nothing {};
static Matrix m, other;
extern const int late[];

static struct triple spread(int v) { return (struct triple){{v, v / 2, v / 3}}; }
static int (parenthesised)(int v) { return v & 0xff; }
static int through_typedefs(const Matrix a, int n, Row rows[n]) { return (a[1][2] >> 1) + (rows[n - 1][5] >> 1); }

static void parameters(Matrix a, int b[6][6]) {
    __auto_type first = a;
    __typeof__(b) second = b;
    for (int größe = 0; größe < 5; größe++) <%
        // } for (;;) "
        a++, (*&b)<:größe:>[0] ^= a[0][1] ^ first[größe][2] ^ second[1][größe] ^ (int)sizeof first;
        __extension__ long long wide = (größe ? a : b)[0][3];
        b[größe][4] = wide ^ parenthesised(through_typedefs(a - größe - 1, größe + 1, b));
    %>
    SHOW(other);
}

static void statements(void) {
    int i;
    struct nothing none = {}, copy;
    if (m[0][0] & 1) labelled: for (i = 0; i < 6; i++) m[i][0] = spread(m[i][1]).part[i % 3] + late[i & 1];
    else for (i = 0; i < 6; i++) { struct inner { short s; } v = {m[i][1]}; m[i][0] = v.s, copy = none; }
    if (m[5][5] != 7) { m[5][5] = 7; goto labelled; }
    struct after { char c; long l; } a[2] = {0};for (i = 0; i < 2; i++) a[i].l = m[i][i];printf("%ld\n", a[1].l);
    switch (i) case 2:
#pragma GCC unroll 2
        while (i--) m[i][2] /= 3;
    do for (i = 0; i < 6; i++) m[3][i] >>= 1; while (printf("%d\n", i) < 0); /* host */
    SHOW(m);
}

const int late[] = {5, 6};

int main(void) {
    SCRAMBLE(m), SCRAMBLE(other);
    parameters(m, other);
    statements();
}
