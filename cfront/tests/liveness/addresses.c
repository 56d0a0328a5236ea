int scanf(const char *, ...);
void keep(int *);
static void set(int *p) { *p = 1; }
static int *saved;
static void save(int *p) { saved = p; }

void addresses(int *a) {
    int scanned, kept, lent, stored, array[4] = {1};
    const int constant = 4;
    scanf("%d", &scanned), keep(&kept), save(&stored);
    for (int i = 0; i < constant; i++) set(&lent), a[i] = scanned + kept + lent + stored + array[i];
}

int counter, bound;
static int private_counter;

void global_counter(double *a) { for (counter = 0; counter < bound; counter++) a[counter] = 0; }
void reachable_counter(int *a) { for (counter = 0; counter < 9; counter++) a[counter] = 0; }
void unreachable_counter(int *a) { for (private_counter = 0; private_counter < 9; private_counter++) *a = 0; }

void scratch(int *a) {
    int only_here[2], set_before[2], read_after[2], large[100];
    set_before[0] = 1;
    for (int i = 0; i < 9; i++) only_here[0] = read_after[0] = large[i] = set_before[0];
    *a = read_after[0];
}

void scratch_of_an_outer_loop(void) {
    int carried[2];
    for (int t = 0; t < 9; t++, keep(0))
        for (int i = 0; i < 2; i++) carried[i] = t ? carried[i] + 1 : 0;
}

//> addresses_line11(a: ptr, scanned: i32, kept: ptr, lent: i32, stored: ptr, array: ptr) -> ()
//> global_counter_line17(a: ptr, counter: i32, bound: ptr) -> (counter)
//> reachable_counter_line18(counter: ptr, a: ptr) -> ()
//> unreachable_counter_line19(a: ptr, private_counter: i32) -> (private_counter)
//> scratch_line24(set_before: ptr, read_after: ptr, large: ptr) -> ()
//> scratch_of_an_outer_loop_line31(carried: ptr, t: i32) -> ()
//> addresses.c:30:5: remark: loop stays on the host: the call to `keep` cannot be made on the device (line 30) [-Rpass-missed=scop]
