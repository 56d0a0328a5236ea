// Each of these scalars may be reached in another way, so none but the last is copied.
int original, labelled, by_pragma, alone;
extern int by_attribute __attribute__((alias("original"))), by_label __asm__("labelled"), weakly;
#pragma weak weakly = by_pragma

void aliased(void) { for (;;) original = labelled = by_pragma = 1; }
void aliases(void) { for (;;) by_attribute = by_label = weakly = 1; }

static int extended, chosen;
int *kept[] = {&__extension__ extended, &_Generic(0, int: chosen)};
void addressed(int *p) { for (;;) extended = chosen = *p; }

void write(int *);
void own_write(int *p) { int lent; write(&lent); for (;;) lent = *p; }

void copied(void) { for (;;) alone = 1; }

//> aliased_line6(original: ptr, labelled: ptr, by_pragma: ptr) -> ()
//> aliases_line7(by_attribute: ptr, by_label: ptr, weakly: ptr) -> ()
//> addressed_line11(p: ptr, extended: ptr, chosen: ptr) -> ()
//> own_write_line14(p: ptr, lent: ptr) -> ()
//> copied_line16(alone: i32) -> (alone)
