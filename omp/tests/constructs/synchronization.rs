//! Reductions, atomics, critical sections and locks.

use polygpu_ir::{Reduction, Type};
use polygpu_omp::device_runtime::names::Mode;

use crate::support::{ALL_MODES, Region, WITH_MAIN_THREAD};

const INCREMENT: &str = "%before = load i64, %out; %after = add %before, 1; store %out, %after";

/// What thread `n` of a team contributes: odd numbers of both signs, of which few are not 1 or -1.
fn contribution(thread: i64) -> i64 {
    (if thread % 16 == 2 { 3 } else { 1 }) * (1 - thread % 2 * 2)
}

fn combined(reduction: Reduction, ty: Type, left: i64, right: i64) -> i64 {
    match reduction {
        Reduction::Add => left + right,
        Reduction::Mul => left * right,
        Reduction::And => left & right,
        Reduction::Or => left | right,
        Reduction::Xor => left ^ right,
        Reduction::SMin | Reduction::FMin => left.min(right),
        Reduction::SMax | Reduction::FMax => left.max(right),
        Reduction::UMin => std::cmp::min_by_key(left, right, |&bits| ty.unsigned(bits)),
        Reduction::UMax => std::cmp::max_by_key(left, right, |&bits| ty.unsigned(bits)),
        Reduction::LogicalAnd | Reduction::LogicalOr => 1,
    }
}

#[test]
fn every_operator_reduces_every_type() {
    for ty in [Type::I8, Type::I16, Type::I32, Type::I64, Type::F32, Type::F64] {
        let operators: Vec<Reduction> = Reduction::ALL.iter().copied().filter(|operator| operator.takes(ty)).collect();
        let conversion = match ty {
            Type::I64 => "add %number, 0".into(),
            _ => format!("{} %number to {ty}", if ty.is_int() { "trunc" } else { "stof" }),
        };
        let (mut initial, mut reductions) = (String::new(), String::new());
        for (slot, operator) in operators.iter().enumerate() {
            let identity = format!("{} {}", ty.as_int(), operator.identity(ty));
            initial += &format!("%place{slot} = field %out, {}; store %place{slot}, {identity};", slot * 8);
            reductions += &format!("omp_reduce {} %place{slot}, %value;", operator.name());
        }
        let body = format!(
            "{initial} omp_parallel 0 {{
               %narrow = call @omp_get_thread_num(); %thread = sext %narrow to i64
               %low = and %thread, 15; %is_large = eq %low, 2; %size = select %is_large, i64 3, 1
               %odd = and %thread, 1; %twice = mul %odd, 2; %sign = sub 1, %twice
               %number = mul %size, %sign; %value = {conversion}
               {reductions}
             }}"
        );
        let region = Region::new(&[Mode::Generic, Mode::Spmd], "", &body);
        for threads in [1, 2, 31, 32, 33, 100] {
            let total = |&operator| {
                let contributions = (0..threads).map(contribution);
                let total = contributions.reduce(|left, right| combined(operator, ty, left, right)).unwrap();
                match ty {
                    Type::F32 => (total as f32).to_bits().into(),
                    Type::F64 => (total as f64).to_bits() as i64,
                    _ => ty.unsigned(total) as i64,
                }
            };
            region.gives(1, threads as u32, &operators.iter().map(total).collect::<Vec<_>>());
        }
        if ty.bytes() != 4 {
            region.assembles();
        }
    }
}

#[test]
fn reductions_join_teams_small_teams_and_lone_threads() {
    let body = "%sum = alloca 8 align 8; store %sum, i64 1000
        omp_parallel 37 {
          %own = alloca 8 align 8; store %own, i64 0
          for %round = i32 0 to 3 { omp_parallel 0 { omp_reduce add %own, i64 1 } }
          %three = load i64, %own
          omp_reduce add %sum, %three; omp_reduce add %sum, i64 2
        }
        %total = load i64, %sum
        omp_reduce add %out, %total";
    Region::new(WITH_MAIN_THREAD, "", body).gives(5, 128, &[5 * (1000 + 37 * 5)]);
}

#[test]
fn a_reduction_takes_two_barriers() {
    let region = Region::new(&[Mode::Spmd], "", "omp_parallel 0 { omp_reduce add %out, i64 1 }");
    let (values, counters) = region.try_run(1, 1024, 1).pop().unwrap().unwrap();
    assert_eq!((values[0], counters.barriers), (1024, 2));
}

#[test]
fn atomics_work_at_every_width_and_in_every_space() {
    let items = "func @update(%p: ptr) {
        %a = atomic_update add %p, i8 3
        %half = field %p, 2; %b = atomic_update sub %half, i16 1
        %word = field %p, 4; %c = atomic_update sub %word, i32 2
        %long = field %p, 8; %d = atomic_update or %long, i64 1
        %double = field %p, 16; %e = atomic_update fsub %double, f64 0.5
        %shifted = field %p, 24; %f = atomic_compare_swap %shifted, i64 0, i64 1; %g = atomic_update mul %shifted, i64 3
        %swapped = field %p, 32; %h = atomic_exchange %swapped, f32 1.0
        %stored = field %p, 36; atomic_store %stored, i8 7
    }";
    let after = |times: i64| {
        let narrow = (3 * times) & 0xff | (-times & 0xffff) << 16 | (-2 * times) << 32;
        [narrow, 1, (-0.5 * times as f64).to_bits() as i64, 3i64.wrapping_pow(times as u32), 7 << 32 | 0x3f80_0000]
    };
    Region::new(ALL_MODES, items, "omp_parallel 0 { call @update(%out) }").gives(3, 50, &after(150)).assembles();
    let on_stack = "omp_parallel 1 {
        %own = alloca 40 align 8
        for %i = i32 0 to 5 { call @put(%own, %i, 0) }
        call @update(%own); call @update(%own)
        for %i = i32 0 to 5 { %from = index %own, %i, 8; %to = index %out, %i, 8; %bits = load i64, %from; store %to, %bits }
    }";
    Region::new(ALL_MODES, items, on_stack).gives(1, 4, &after(2));
}

#[test]
fn critical_sections_exclude_lanes_warps_and_teams() {
    let body = format!(
        "omp_parallel 0 {{ for %i = i32 0 to 3 {{ omp_critical {{ omp_critical @inner {{ {INCREMENT} }} }} }} }}"
    );
    Region::new(ALL_MODES, "", &body).gives(3, 70, &[630]).assembles();
}

#[test]
fn locks_exclude_and_nest() {
    let routines = ["set_lock", "unset_lock", "set_nest_lock", "unset_nest_lock"];
    let items = routines.map(|name| format!("import func @omp_{name}(ptr);")).concat() + "global @lock 8 align 4";
    let simple = format!("omp_parallel 0 {{ call @omp_set_lock(@lock); {INCREMENT}; call @omp_unset_lock(@lock) }}");
    Region::new(ALL_MODES, &items, &simple).gives(2, 70, &[140]);
    let (set, unset) = ("call @omp_set_nest_lock(@lock)", "call @omp_unset_nest_lock(@lock)");
    let nested = format!("omp_parallel 0 {{ {set}; {set}; {unset}; {INCREMENT}; {unset} }}");
    Region::new(ALL_MODES, &items, &nested).gives(2, 70, &[140]).assembles();
}
