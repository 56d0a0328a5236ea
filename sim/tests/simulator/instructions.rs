//! Single instructions at their edges, against values taken from the ISA's definitions.

use polygpu_sim::{Device, Shape};

use crate::{random_bits, run, run_on, snippet};

/// Runs `body` on one lane and on a full warp, which use different code, and compares `%r0` or `%d0`.
#[track_caller]
fn check(cases: &[(&str, u64)]) {
    for &(body, expected) in cases {
        let store = if body.contains("%d0") { "st.global.u64 [%data], %d0;" } else { "st.global.u32 [%data], %r0;" };
        for threads in [1, 32] {
            let (words, _) = run(1, threads, &format!("{body}; {store}")).unwrap_or_else(|error| panic!("{error}"));
            let got = u64::from(words[1]) << 32 | u64::from(words[0]);
            assert!(got == expected, "{body} gives {got:#x}, not {expected:#x}");
        }
    }
}

#[test]
fn integers() {
    check(&[
        ("add.sat.s32 %r0, 0x7fffffff, 1", 0x7fff_ffff),
        ("mul.hi.s32 %r0, -2, 3", 0xffff_ffff),
        ("mul.hi.u64 %d0, -1, -1", u64::MAX - 1),
        ("mul.wide.s32 %d0, -2, 3", -6i64 as u64),
        ("mad.wide.u32 %d0, -1, 2, 3", 0x2_0000_0001),
        ("mul24.hi.s32 %r0, 0xffffff, 0x20000", 0xffff_fffe),
        ("div.s32 %r0, -7, 2", -3i32 as u32 as u64),
        ("rem.s32 %r0, -7, 2", 0xffff_ffff),
        ("div.u32 %r0, -7, 2", 0x7fff_fffc),
        ("div.s64 %d0, 0x8000000000000000, -1", 1 << 63),
        ("min.s32 %r0, -1, 1", 0xffff_ffff),
        ("min.u32 %r0, -1, 1", 1),
        ("abs.s32 %r0, -5", 5),
        ("sad.s32 %r0, -3, 4, 10", 17),
        ("add.u32 %r1, -1, 2; shr.u32 %r0, %r1, 1", 0),
        ("add.cc.u32 %r1, -1, 1; addc.u32 %r0, 5, 0", 6),
        ("sub.cc.u64 %d1, 0, 1; subc.u64 %d0, 5, 1", 3),
        ("mad.lo.cc.u32 %r1, -1, -1, -1; madc.hi.u32 %r0, -1, -1, 0", 0xffff_ffff),
    ]);
}

#[test]
fn bits() {
    check(&[
        ("shl.b32 %r0, 1, 32", 0),
        ("shl.b64 %d0, 1, 200", 0),
        ("shr.s32 %r0, -8, 99", 0xffff_ffff),
        ("shr.u32 %r0, -8, 28", 15),
        ("shf.l.wrap.b32 %r0, 0x80000000, 1, 33", 3),
        ("shf.r.clamp.b32 %r0, 1, 2, 33", 2),
        ("clz.b32 %r0, 0", 32),
        ("popc.b64 %r0, -1", 64),
        ("brev.b32 %r0, 6", 0x6000_0000),
        ("bfind.s32 %r0, -5", 2),
        ("bfind.shiftamt.u32 %r0, 0", 0xffff_ffff),
        ("bfe.s32 %r0, 0xf0, 4, 4", 0xffff_ffff),
        ("bfe.u32 %r0, -1, 28, 10", 15),
        ("bfi.b32 %r0, 0xab, -1, 8, 12", 0xfff0_abff),
        ("prmt.b32 %r0, 0x33221180, 0x77665544, 0x8741", 0xff77_4411),
        ("lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x96", 0x96),
        ("mov.b64 %d0, {-1, 2}", 0x2_ffff_ffff),
        ("mov.b64 {_, %r0}, 0x200000001", 2),
    ]);
}

#[test]
fn comparisons() {
    let outcome = |setp: &str| format!("{setp}; selp.u32 %r0, 1, 0, %p0");
    check(&[
        (&outcome("setp.lt.s32 %p0, -1, 0"), 1),
        (&outcome("setp.lt.u32 %p0, -1, 0"), 0),
        (&outcome("setp.ne.f32 %p0, 0f7FC00000, 1.0"), 0),
        (&outcome("setp.neu.f64 %p0, 0d7FF8000000000000, 1.0"), 1),
        (&outcome("setp.eq.f64 %p0, -0.0, 0.0"), 1),
        (&outcome("setp.gt.ftz.f32 %p0, 0f00000001, 0.0"), 0),
        (&outcome("mov.pred %p1, 0; @!%p1 setp.eq.and.u32 %p0|%p1, 1, 1, !%p1"), 1),
        (&outcome("testp.subnormal.f32 %p0, 0f00000001"), 1),
        ("set.lt.f32.s32 %r0, 1, 2", 0x3f80_0000),
        ("slct.u32.f32 %r0, 1, 2, -0.0", 1),
    ]);
}

#[test]
fn floats() {
    check(&[
        ("min.f32 %r0, 0f7FC00000, 2.0", 0x4000_0000),
        ("min.NaN.f32 %r0, 0f7FC00000, 2.0", 0x7fff_ffff),
        ("min.f64 %d0, 0.0, -0.0", 1 << 63),
        ("max.f64 %d0, -0.0, 0.0", 0),
        ("mul.rn.f32 %r0, 0f00800000, 0.5", 0x0040_0000),
        ("mul.ftz.f32 %r0, 0f00800000, -0.5", 0x8000_0000),
        ("fma.rn.f32 %r0, 0f3F800001, 0f3F800001, 0fBF800002", 0x2880_0000),
        ("add.sat.f32 %r0, 0.75, 0.75", 0x3f80_0000),
        ("sub.rm.f64 %d0, 1.0, 1.0", 1 << 63),
        ("mul.rm.f64 %d0, 0.0, 1.0", 0),
        ("mul.rz.f32 %r0, 0f7F000000, 4.0", 0x7f7f_ffff),
        ("mul.rp.f32 %r0, 0f00000001, 0f00000001", 1),
        ("copysign.f32 %r0, -1.0, 2.0", 0xc000_0000),
        ("rcp.approx.ftz.f64 %d0, 3.0", 0x3fd5_5555_0000_0000),
    ]);
}

#[test]
fn conversions() {
    check(&[
        ("cvt.s32.s8 %r0, 0x180", 0xffff_ff80),
        ("cvt.u64.s32 %d0, -1", u64::MAX),
        ("cvt.s64.u32 %d0, -1", 0xffff_ffff),
        ("cvt.sat.u8.s32 %r0, -5", 0),
        ("cvt.rzi.s32.f64 %r0, 1e100", 0x7fff_ffff),
        ("cvt.rzi.u64.f32 %d0, -2.0", 0),
        ("cvt.rzi.s32.f32 %r0, 0f7FC00000", 0),
        ("cvt.rzi.s32.f64 %r0, 0d7FF8000000000000", 0x8000_0000),
        ("cvt.rni.s32.f32 %r0, 2.5", 2),
        ("cvt.rmi.f64.f64 %d0, -0.5", (-1f64).to_bits()),
        ("cvt.rn.f32.u64 %r0, 0x8000008000000001", 0x5f00_0001),
        ("cvt.rz.f32.s32 %r0, 0x7fffffff", 0x4eff_ffff),
        ("cvt.rn.f32.f64 %r0, 1e-45", 1),
        ("cvt.rn.f16.f32 %h0, 65519.0; cvt.f32.f16 %r0, %h0", 65504f32.to_bits().into()),
    ]);
}

#[test]
fn memory_and_control() {
    let single = |body| run(1, 1, &format!("{body} st.global.u32 [%data], %r0;")).unwrap().0[0];
    assert_eq!(single("st.global.u8 [%fresh], 0x80; ld.global.s8 %r0, [%fresh];"), 0xffff_ff80);
    assert_eq!(single("st.global.v4.u8 [%fresh], {1, 2, 3, 4}; ld.global.u32 %r0, [%fresh];"), 0x0403_0201);
    assert_eq!(single("red.global.add.f32 [%data], 0f00000001; ld.global.u32 %r0, [%data];"), 0);
    assert_eq!(single("red.global.dec.u32 [%data], 9; atom.global.max.s32 %r0, [%data], 0;"), 9);
    assert_eq!(single("all: .branchtargets a, b; mov.u32 %r0, 1; brx.idx %r0, all; a: trap; b:"), 1);
    let last_three_bytes = "st.global.u32 [%data+4092], -1; cp.async.ca.shared.global [tile], [%data+4088], 8, 7; \
                            cp.async.wait_all; ld.shared.u32 %r0, [tile+4];";
    assert_eq!(single(last_three_bytes), 0x00ff_ffff);
    let votes = run(1, 70, "setp.lt.u32 %p0, %t, 41; bar.red.popc.u32 %r0, 0, !%p0; st.global.u32 [%own], %r0;");
    assert_eq!(votes.unwrap().0[..70], [29; 70]);
    let function =
        ".func (.reg .b32 %sum) plus(.reg .b32 %a, .param .b32 b) { ld.param.b32 %sum, [b]; add.u32 %sum, %sum, %a; }";
    let ptx = snippet(function, "call (%r0), plus, (%t, 5); st.global.u32 [%own], %r0;");
    assert_eq!(run_on(&mut Device::new(), &ptx, Shape::linear(1, 3)).unwrap().0[..3], [5, 6, 7]);
}

/// Rounding down and up must give the same or adjacent numbers, of which the host's nearest is one. They are the
/// same exactly when the remainder, which a fused multiply-add gives, is zero.
#[test]
fn directed_rounding_brackets_the_exact_result() {
    type Case = (&'static str, &'static str, fn(f64, f64) -> f64, fn(f64, f64, f64) -> f64);
    let cases: [Case; 4] = [
        ("add", ", %d2", |a, b| a + b, |a, b, sum| if a.abs() > b.abs() { a - sum + b } else { b - sum + a }),
        ("mul", ", %d2", |a, b| a * b, |a, b, product| a.mul_add(b, -product)),
        ("div", ", %d2", |a, b| a / b, |a, b, quotient| quotient.mul_add(-b, a) / b),
        ("sqrt", "", |a, _| a.sqrt(), |a, _, root| root.mul_add(-root, a)),
    ];
    let number =
        |bits: u64| f64::from_bits((bits & 0x83ff_ffff_ffff_ffff | 0x4000_0000_0000_0000) & u64::MAX << (bits % 53));
    let mut numbers = random_bits().map(number);
    for (opcode, second, nearest, remainder) in cases {
        for _ in 0..300 {
            let (a, b) = (numbers.next().unwrap().abs(), numbers.next().unwrap());
            let (result, rest) = (nearest(a, b), remainder(a, b, nearest(a, b)));
            let (down, up) = (
                if rest < 0.0 { result.next_down() } else { result },
                if rest > 0.0 { result.next_up() } else { result },
            );
            for (mode, expected) in [("rm", down), ("rp", up), ("rz", if result < 0.0 { up } else { down })] {
                let body = format!("mov.f64 %d1, {a:e}; mov.f64 %d2, {b:e}; {opcode}.{mode}.f64 %d0, %d1{second}");
                check(&[(&body, expected.to_bits())]);
            }
        }
    }
}
