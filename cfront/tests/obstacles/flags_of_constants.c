// flags: -fno-builtin -fsingle-precision-constant
float fabsf(float);

void library(float *p) { for (;;) *p = fabsf(*p); }
void built_in(float *p) { for (;;) *p = __builtin_fabsf(*p) + 0.1f; }
void constant(float *p) { for (;;) *p += 0.1; }

//> accepted the loops on lines [5] of built_in
//> flags_of_constants.c:4:26: remark: loop stays on the host: the call to `fabsf` cannot be made on the device (line 4) [-Rpass-missed=scop]
//> flags_of_constants.c:6:27: remark: loop stays on the host: `-fsingle-precision-constant` changes this constant (line 6) [-Rpass-missed=scop]
