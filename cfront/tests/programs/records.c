#include <stddef.h>
#include "show.h"

#define N 40
typedef struct { int x, y; } Point;
struct shape {
    char tag;
    Point corners[2];
    enum { SMALL, LARGE } size;
    union { unsigned bits; float real; };
    struct { short id; long history[20]; } log;
    struct shape *next;
};
union word { unsigned long whole; unsigned char bytes[8]; };
struct list { int count; int items[]; };
struct flags { unsigned low : 3; int whole; };
#pragma pack(push, 4)
struct tight { int first; long wide; int last; };
#pragma pack(pop)

static struct shape shapes[N], copies[N];
static struct { Point where; int weight; } untagged[N];

static Point add(Point a, Point b) {
    a.x = (a.x & 255) + (b.x & 255);
    return (Point){.y = a.y ^ b.y, .x = a.x};
}

static void values(void) {
    Point origin = {3, 4};
    for (int i = 0; i < N; i++) {
        struct shape *s = &shapes[i];
        Point p = i & 1 ? s->corners[0] : add(origin, s->corners[1]), q;
        q = p = add(p, p);
        untagged[i].where = q;
        untagged[i].weight = add(q, origin).x + s->log.id + offsetof(struct shape, log) + sizeof *s;
        s->corners[0] = (Point){s->corners[0].y, s->corners[0].x};
        s->real = s->tag;
        s->size = s->bits >> 31;
        s->next = 0;
        copies[N - 1 - i] = *s;
    }
    SHOW(untagged), SHOW(copies), SHOW(origin);
}

static void lists(void) {
    static long out[N][8];
    for (int i = 0; i < N; i++) {
        static const int weights[] = {1, -2, 3};
        int grid[3][2] = {{i}, 2, 3, [2][1] = 7}, cleared[40] = {[30] = i, 5}, one = {1};
        struct shape s = {'a', 1, 2, {.y = i}, .bits = 9, .log.history = {[3] = i}};
        Point pair[] = {add((Point){i, 1}, (Point){0}), [1].y = 6};
        union word w = {.whole = 0x0102030405060708 * (i % 9)}, v = w;
        for (int j = 0; j < 6; j++) out[i][0] = out[i][0] * 10 + grid[j / 2][j % 2] * weights[j % 3];
        out[i][1] = cleared[i] + cleared[30] + one;
        out[i][2] = s.tag + s.corners[0].y * 100 + s.corners[1].x + s.corners[1].y * 1000 + s.size + s.bits;
        out[i][3] = s.log.history[i % 20] + s.log.id + !s.next;
        out[i][4] = pair[0].x + pair[1].x + pair[1].y + sizeof pair;
        out[i][5] = v.bytes[i & 7] + (int[]){4, 5, 6}[i % 3];
    }
    SHOW(out);
}

static void layouts(struct list *list) {
    struct local { char c; double d; } locals[N] = {0};
    typedef struct { short low, high; } *Halves;
    static struct flags flags[N];
    static struct tight tight[N];
    double sum = 0;
    for (int i = 0; i < list->count; i++) {
        locals[i].d = list->items[i] + ((Halves)&list->items[i])->high;
        flags[i].whole = tight[i].last = i;
        sum += locals[i].d;
    }
    printf("%a\n", sum);
    SHOW(flags), SHOW(tight);
}

int main(void) {
    static int storage[N + 1] = {N, 70000, -5};
    SCRAMBLE(shapes);
    values();
    lists();
    layouts((struct list *)storage);
}
