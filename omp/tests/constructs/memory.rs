//! Locals that threads share, and device variables.

use crate::support::{ALL_MODES, Region, WITH_MAIN_THREAD};

#[test]
fn each_team_shares_its_own_locals() {
    let body = "omp_for teams %round = i32 0 to 6 {
        %line = alloca 320 align 64
        omp_parallel 0 { omp_for threads %i = i32 0 to 40 { %value = add %i, %round; call @put(%line, %i, %value) } }
        omp_parallel 0 { omp_for threads %i = i32 0 to 40 {
          %mirror = sub 39, %i; %place = index %line, %mirror, 8; %value = load i32, %place
          %address = bitcast %line to i64; %low = trunc %address to i32; %misalignment = and %low, 63
          %sum = add %value, %misalignment
          call @count(%out, %i, %sum)
        } }
    }";
    let expected: Vec<i64> = (0..40).map(|i| (39 - i) * 6 + 15).collect();
    Region::new(ALL_MODES, "", body).gives(4, 33, &expected).assembles();
}

/// Each level has a local that its callee and a region both write. A depth below zero never ends.
const RECURSION: &str = "func @descend(%above: ptr, %depth: i32) {
    %own = alloca 4096 align 8; store %own, i64 0
    %is_bottom = eq %depth, 0
    if %is_bottom { call @count(%above, 0, 100); return }
    %next = sub %depth, 1
    call @descend(%own, %next)
    omp_parallel 3 { call @count(%own, 0, 1) }
    %total = load i32, %own
    call @count(%above, 0, %total)
}";

#[test]
fn each_level_of_a_recursion_has_its_own_local() {
    let body = "for %round = i32 0 to 70 { call @descend(%out, 2) }
        omp_parallel 5 { %second = field %out, 8; call @descend(%second, 4) }";
    Region::new(WITH_MAIN_THREAD, RECURSION, body).gives(2, 8, &[2 * 70 * 106, 2 * 5 * 104]).assembles();
}

#[test]
fn running_out_of_scratch_memory_is_a_trap() {
    let outcomes = Region::new(WITH_MAIN_THREAD, RECURSION, "call @descend(%out, -1)").try_run(1, 4, 1);
    assert!(outcomes.iter().all(|outcome| outcome.as_ref().unwrap_err().contains("trap")), "{outcomes:?}");
}

#[test]
fn variables_start_with_their_values_and_addresses() {
    let items = "global export @pointers 24 align 8 = i64 [0, 7] with (0: @numbers 4, 16: @text 1)
        global @numbers 400 align 4 = i32 [1, 2, 3]
        data @text = \"ab\"";
    let body = "%second = load ptr, @pointers; %two = load i32, %second; call @put(%out, 0, %two)
        %middle = field @pointers, 8; %seven = load i32, %middle; call @put(%out, 1, %seven)
        %end = field @pointers, 16; %letter = load ptr, %end; %b = load i8, %letter; %code = zext %b to i32
        call @put(%out, 2, %code)
        %last = field @numbers, 392
        omp_parallel 4 { call @count(%last, 0, 1) }
        %four = load i32, %last; call @put(%out, 3, %four)";
    Region::new(WITH_MAIN_THREAD, items, body).gives(1, 8, &[2, 7, 98, 4]).assembles();
}

#[test]
fn copyprivate_hands_on_what_the_first_thread_has() {
    let body = "omp_parallel 35 {
        %own = alloca 100 align 4; %thread = call @omp_get_thread_num()
        for %i = i32 0 to 25 { %place = index %own, %i, 4; %value = add %i, %thread; store %place, %value }
        call @__omp_copyprivate(%own, 100)
        for %i = i32 0 to 25 { %place = index %own, %i, 4; %value = load i32, %place; call @count(%out, %i, %value) }
    }";
    let expected: Vec<i64> = (0..25).map(|i| i * 35).collect();
    Region::new(ALL_MODES, "import func @__omp_copyprivate(ptr, i64)", body).gives(1, 64, &expected);
}

#[test]
fn printf_gives_the_number_of_its_arguments() {
    let items = "import func @vprintf(ptr, ptr) -> i32; data @format = \"%.0d%.0d\"";
    let body = "%arguments = alloca 8 align 8; store %arguments, i64 0
        %count = call @vprintf(@format, %arguments); call @put(%out, 0, %count)";
    Region::new(WITH_MAIN_THREAD, items, body).gives(1, 1, &[2]).assembles();
}
