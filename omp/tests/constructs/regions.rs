//! Parallel regions: their teams, their captures and the routines that ask about them.

use crate::support::{ALL_MODES, Region, WITH_MAIN_THREAD};

#[test]
fn a_team_has_the_threads_asked_for_up_to_the_limit() {
    let region = |slot, wanted| {
        format!("omp_parallel {wanted} {{ %size = call @omp_get_num_threads(); call @count(%out, {slot}, %size) }};")
    };
    let body = [region(0, 0), region(1, 1), region(2, 33), region(3, 999)].concat();
    let body = format!("{body} call @omp_set_num_threads(5); {}", region(4, 0));
    let region = Region::new(ALL_MODES, "import func @omp_set_num_threads(i32)", &body);
    region.gives(1, 70, &[4900, 1, 1089, 4900, 25]).gives(2, 3, &[18, 2, 18, 18, 18]).assembles();
}

#[test]
fn idle_threads_do_not_hold_up_the_barriers_of_a_small_team() {
    for wanted in [1, 5, 32, 40, 96] {
        let body = format!(
            "for %round = i32 0 to 2 {{ omp_parallel {wanted} {{
               %thread = call @omp_get_thread_num()
               call @put(%out, %thread, %thread)
               omp_barrier
               %mirror = sub {wanted}, %thread; %after = index %out, %mirror, 8; %place = field %after, -8
               %seen = load i32, %place
               omp_barrier
               call @put(%out, %thread, %seen)
             }} }}"
        );
        Region::new(ALL_MODES, "", &body).gives(1, 96, &(0..wanted).rev().collect::<Vec<_>>());
    }
}

#[test]
fn nested_regions_have_one_thread() {
    let items = "import func @omp_get_ancestor_thread_num(i32) -> i32; import func @omp_get_team_size(i32) -> i32
        import func @omp_in_parallel() -> i32
        func @inner(%out: ptr) { omp_parallel 8 {
          omp_barrier
          %level = call @omp_get_level(); call @count(%out, 0, %level)
          %size = call @omp_get_num_threads(); call @count(%out, 1, %size)
          %thread = call @omp_get_thread_num(); call @count(%out, 2, %thread)
          %ancestor = call @omp_get_ancestor_thread_num(1); call @count(%out, 3, %ancestor)
          %outer = call @omp_get_team_size(1); call @count(%out, 4, %outer)
          %none = call @omp_get_team_size(3); call @count(%out, 5, %none)
          %active = call @omp_in_parallel(); call @count(%out, 6, %active)
        } }";
    let nested = "omp_parallel 4 { call @inner(%out) }";
    Region::new(ALL_MODES, items, nested).gives(1, 16, &[8, 4, 0, 6, 16, -4, 4]);
    Region::new(ALL_MODES, items, &format!("{nested}; call @inner(%out)")).gives(1, 16, &[16, 68, 28, 34, 80, -12, 12]);
}

#[test]
fn a_setting_ends_with_its_region() {
    let items = "import func @omp_set_num_threads(i32); import func @omp_get_max_threads() -> i32
        func @note(%out: ptr, %slot: i32) { %most = call @omp_get_max_threads(); call @count(%out, %slot, %most) }";
    let body = "call @note(%out, 0); call @omp_set_num_threads(2)
        omp_parallel 0 { call @note(%out, 1); call @omp_set_num_threads(7); call @note(%out, 2) }
        call @note(%out, 3)";
    Region::new(WITH_MAIN_THREAD, items, body).gives(1, 50, &[50, 4, 14, 2]);
}

#[test]
fn values_of_every_type_reach_the_workers() {
    let body = "%team = call @omp_get_team_num(); %is_first = eq %team, 0
        %byte = trunc %team to i8; %half = stof %team to f32
        if %is_first { omp_parallel 1 { call @count(%out, 0, 1) }; return }
        omp_parallel 2 {
          %a = zext %is_first to i32; %b = sext %byte to i32; %c = ftos %half to i32
          call @count(%out, 1, %a); call @count(%out, 2, %b); call @count(%out, 3, %c)
        }";
    Region::new(ALL_MODES, "", body).gives(3, 4, &[1, 0, 6, 6]).assembles();
}

#[test]
fn a_recursive_function_starts_regions_at_each_depth() {
    let items = "func @descend(%out: ptr, %depth: i32) {
        %is_done = eq %depth, 0; if %is_done { return }
        %next = sub %depth, 1
        omp_parallel 2 { call @count(%out, %depth, 1); call @descend(%out, %next) }
        call @descend(%out, %next)
    }";
    Region::new(ALL_MODES, items, "call @descend(%out, 3)").gives(1, 8, &[0, 8, 4, 2]);
}

#[test]
fn calls_through_pointers_find_their_function() {
    let items = "func @double(%x: i32) -> i32 { %y = mul %x, 2; return %y }
        func @square(%x: i32) -> i32 { %y = mul %x, %x; return %y }
        global @table 24 align 8 with (0: @double 0, 8: @square 0)";
    let body = "%team = call @omp_get_team_num(); %entry = index @table, %team, 8; %function = load ptr, %entry
        %value = call_indirect %function(i32 5) -> i32
        call @put(%out, %team, %value)";
    let region = Region::new(WITH_MAIN_THREAD, items, body);
    region.gives(2, 1, &[10, 25]);
    assert!(region.try_run(3, 1, 3).iter().all(|outcome| outcome.as_ref().unwrap_err().contains("trap")));
}
