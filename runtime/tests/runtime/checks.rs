//! What `begin` checks before it lets kernels run.

use polygpu_abi::ArrayKind;
use serde_json::json;

use crate::process::{FORCED, in_process};
use crate::region::{Operand, Region, counting, matrix, small_region_is_offloaded};

fn is_accepted(operands: &[Operand]) -> bool {
    Region::new(operands).run(|_| {})
}

#[test]
fn written_arrays_must_not_overlap_others() {
    let outcome = in_process(FORCED, || {
        let mut memory = counting(1000);
        let base = memory.as_mut_ptr();
        let output = |shape: &[_]| Operand::output(base, shape);
        let input = |offset, shape: &[_]| Operand::input(base.wrapping_add(offset), shape);
        let (row, half, every_other) = (matrix(1, 100, 0), matrix(10, 10, 20), matrix(50, 1, 2));
        let preloaded = |offset| input(offset, &[(0..=0, 1)]).with(|info| info.kind = ArrayKind::Preloaded);
        for (name, operands, expected) in [
            ("adjacent", [output(&row), input(100, &row)], true),
            ("both read", [input(0, &row), input(0, &row)], true),
            ("side by side", [output(&half), input(10, &half)], true),
            ("interleaved", [output(&every_other), input(1, &every_other)], true),
            ("empty", [output(&row), input(0, &matrix(0, 100, 0))], true),
            ("preloaded beside it", [output(&row), preloaded(100)], true),
            ("preloaded from it", [output(&row), preloaded(99)], false),
            ("one shared column", [output(&half), input(9, &half)], false),
            ("running into the next row", [output(&half), input(11, &half)], false),
            ("same lane", [output(&every_other), input(2, &every_other)], false),
            ("one shared element", [input(99, &row), output(&row)], false),
        ] {
            assert_eq!(is_accepted(&operands), expected, "{name}");
        }
    });
    outcome.expect(json!({ "function": "work" }));
}

#[test]
fn written_rows_must_not_overlap_each_other() {
    let outcome = in_process(FORCED, || {
        let mut memory = counting(1000);
        let middle = &raw mut memory[500];
        for (rows, stride, expected) in
            [(5, 10, true), (5, -10, true), (1, 0, true), (5, 9, false), (5, -9, false), (5, 0, false)]
        {
            assert_eq!(is_accepted(&[Operand::output(middle, &matrix(rows, 10, stride))]), expected, "{stride}");
            assert!(is_accepted(&[Operand::input(middle, &matrix(rows, 10, stride))]), "{stride}");
        }
    });
    let reason = "a written array overlaps itself or another array";
    outcome.expect(json!({ "offloaded": 9, "declined": 3, "last_decline": reason }));
}

#[test]
fn bases_and_strides_must_be_aligned() {
    let outcome = in_process(FORCED, || {
        let memory = [0u64; 100];
        let wide = |offset, stride| {
            let base = memory.as_ptr().cast::<u32>().wrapping_add(offset);
            is_accepted(&[Operand::input(base, &matrix(2, 4, stride)).with(|info| info.align = 8)])
        };
        assert_eq!([wide(0, 4), wide(1, 4), wide(0, 5)], [true, false, false]);
    });
    outcome.expect(json!({ "last_decline": "an array is misaligned" }));
}

#[test]
fn boxes_must_fit_the_address_space() {
    let outcome = in_process(FORCED, || {
        let element = 0;
        for subscripts in [i64::MIN..=i64::MAX, i64::MIN..=0, 0..=1 << 62] {
            assert!(!is_accepted(&[Operand::input(&element, &[(subscripts.clone(), 1 << 60), (subscripts, 1)])]));
        }
    });
    outcome.expect(json!({ "declined": 3, "last_decline": "an array does not fit the address space" }));
}

#[test]
fn the_rounding_mode_must_be_the_default() {
    unsafe extern "C" {
        safe fn fesetround(mode: i32) -> i32;
    }
    const TOWARD_ZERO: i32 = if cfg!(target_arch = "x86_64") { 0xc00 } else { 0xc0_0000 };
    let outcome = in_process(FORCED, || {
        assert_eq!(fesetround(TOWARD_ZERO), 0);
        assert!(!small_region_is_offloaded(|region| region.image.allows_flush_to_zero = true));
        fesetround(0);
        assert!(small_region_is_offloaded(|region| region.image.allows_flush_to_zero = true));
    });
    outcome.expect(json!({ "last_decline": "the floating-point mode is not the default" }));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn flushing_to_zero_needs_the_compilers_permission() {
    let outcome = in_process(FORCED, || {
        // SAFETY: these are the default bits and the two that flush, and this test computes nothing subnormal.
        unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &0x9fc0u32) };
        assert!(!small_region_is_offloaded(|_| {}));
        assert!(small_region_is_offloaded(|region| region.image.allows_flush_to_zero = true));
    });
    assert_eq!(outcome.stats()["regions"].as_array().unwrap().len(), 2);
}
