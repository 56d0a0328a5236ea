// A function that libclang does not fully understand is left alone, and so are the loops that call it.
_Decimal32 decimal;
struct holder { _Decimal32 d; int n; } holder;

int implicit(int *p) {
    for (;;) *p = 0;
    return undeclared();
}

void nested_function(int *p) {
    int inner(void) { return *p; }
    do ++*p; while (*p);
}

void dropped_statement(int *p) { for (;;) { decimal = 0; *p = 0; } }
void dropped_step(int *p) { for (;; decimal++) *p = 0; }
void dropped_member(int *p) { for (;;) *p = holder.n; }
void caller(int *p) { for (;;) implicit(p + *p++); }
void unharmed(int *p) { for (;;) *p = 0; }

//> accepted the loops on lines [19] of unharmed
//> errors.c:6:5: remark: loop stays on the host: libclang cannot parse this function: call to undeclared function 'undeclared'; ISO C99 and later do not support implicit function declarations (line 7) [-Rpass-missed=scop]
//> errors.c:12:14: remark: loop stays on the host: libclang cannot parse this function: function definition is not allowed here (line 11) [-Rpass-missed=scop]
//> errors.c:15:34: remark: loop stays on the host: libclang has not understood a part of this function (line 15) [-Rpass-missed=scop]
//> errors.c:16:29: remark: loop stays on the host: libclang has not understood a part of this function (line 16) [-Rpass-missed=scop]
//> errors.c:17:31: remark: loop stays on the host: the type `struct holder` is not supported (line 17) [-Rpass-missed=scop]
//> errors.c:18:23: remark: loop stays on the host: libclang cannot parse this function: call to undeclared function 'undeclared'; ISO C99 and later do not support implicit function declarations, in `implicit` (line 7) [-Rpass-missed=scop]
