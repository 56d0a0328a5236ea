// Flags that change what the text means: the sign of char, the size of an enum, and signed overflow.
// offloads: scramble
// flags: -funsigned-char -fshort-enums -fwrapv
#include "../support.h"

enum Colour { RED, GREEN, BLUE };

void scramble(int n, const char *text, const enum Colour *colour, int *out) {
    for (int i = 0; i < n; i++) out[i] = (text[i] * 0x1234567 + colour[i]) / 4 + (out[i] + 0x7fffff00 > out[i]);
}

int main(void) {
    char *text = make_bytes(400);
    enum Colour *colour = make_bytes(400 * sizeof *colour);
    int *out = make_ints(400, 512);
    scramble(400, text, colour, out);
    CHECKSUM(out, 400);
}
