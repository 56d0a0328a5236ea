// One function without strict aliasing may be inlined anywhere, so no range of the file relies on it.
float latest;
__attribute__((optimize("O0"))) static int bits(int *p) { return *p; }
void punned(int *p) { for (;;) latest = bits(p); }

//> punned_line4(p: ptr, latest: ptr) -> ()
