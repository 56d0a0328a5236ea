int scanf(const char *, ...);
void keep(int *);
static void set(int *p) { *p = 1; }
static int *saved;
static void save(int *p) { saved = p; }

void addresses(int *a) {
    int scanned, kept, lent, stored, array[4];
    const int constant = 4;
    scanf("%d", &scanned), keep(&kept), save(&stored);
    for (int i = 0; i < constant; i++) set(&lent), a[i] = scanned + kept + lent + stored + array[i];
}

int counter, bound;
static int private_counter;

void global_counter(double *a) { for (counter = 0; counter < bound; counter++) a[counter] = 0; }
void reachable_counter(int *a) { for (counter = 0; counter < 9; counter++) a[counter] = 0; }
void unreachable_counter(int *a) { for (private_counter = 0; private_counter < 9; private_counter++) *a = 0; }

//> addresses_line11(a: ptr, scanned: i32, kept: ptr, lent: i32, stored: ptr, array: ptr) -> ()
//> global_counter_line17(a: ptr, counter: i32, bound: ptr) -> (counter)
//> reachable_counter_line18(counter: ptr, a: ptr) -> ()
//> unreachable_counter_line19(a: ptr, private_counter: i32) -> (private_counter)
