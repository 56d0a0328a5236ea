#pragma omp begin declare target
extern int elsewhere[];
struct entry { char tag; unsigned small : 4, more : 6; const char *name; int *place; } entry = {'a', 9, 63, "ab" + 1, &elsewhere[2]};
float halves[4] = {[1] = 1 / 2.0, 2};
int other_file(int);
int next(void) {
    static int last = -2;
    return other_file(last++);
}
#pragma omp end declare target

//> version 1 openmp
//>
//> data @__string_0 = "ab"
//>
//> global import @elsewhere 1 align 16
//>
//> global export @entry 24 align 16 = i8 [
//>   0x61, 0xf9, 0x3,
//> ] with (8: @__string_0 1, 16: @elsewhere 8)
//>
//> global export @halves 16 align 16 = i32 [
//>   0x0, 0x3f000000, 0x40000000,
//> ]
//>
//> global @last__3 4 align 16 = i32 [
//>   0xfffffffe,
//> ]
//>
//> export func @next() -> i32 {
//>   %0 = address @last__3
//>   %1 = load i32, %0
//>   %2 = add.nowrap %1, 1
//>   store %0, %2
//>   %3 = call @other_file(%1)
//>   return %3
//> }
//>
//> import func @other_file(i32) -> i32
