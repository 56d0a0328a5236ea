//! What the loader refuses.

use polygpu_sim::{Device, Status};

use crate::{compile, random_bits, snippet};

#[track_caller]
fn check(ptx: &str, expected: &str) {
    let error = Device::new().load(ptx).unwrap_err();
    assert!(error.status() == Status::InvalidPtx && error.to_string().contains(expected), "{error}");
}

#[test]
fn bad_instructions_are_located() {
    for (body, expected) in [
        ("frobnicate.u32 %r0;", "`frobnicate.u32`: unknown instruction"),
        ("add.wild.u32 %r0, %r0, 1;", "`add.wild.u32`: the modifier `.wild` is unknown here"),
        ("add.u32 %r0, %r0;", "`add.u32`: too few operands"),
        ("add.u32 %r0, %r0, 1, 2;", "`add.u32`: too many operands"),
        ("add.u32 %r0, %d0, 1;", "`add.u32`: `%d0` is a .b64, where a .u32 is needed"),
        ("add.u32 %r9, %r0, 1;", "`add.u32`: `%r9` is not declared"),
        ("add.b32 %r0, %r0, 1;", "`add.b32`: the type .b32 is not allowed here"),
        ("div.f64 %d0, %d0, %d0;", "`div.f64`: a rounding mode is missing"),
        ("cvt.f32.f64 %r0, %d0;", "`cvt.f32.f64`: its rounding mode is missing"),
        ("ld.global.u32 %r0, [tile];", "`ld.global.u32`: `tile` is in another state space"),
        ("ld.param.u64 %d0, [data+8];", "`ld.param.u64`: it reaches outside the 8 bytes of `data`"),
        ("cvt.sat.s64.u32 %d0, %r0;", "`cvt.sat.s64.u32`: `.sat` is not allowed"),
        ("mov.u64 %d0, %tid.x;", "`mov.u64`: the register has another size"),
        ("ld.volatile.local.u32 %r0, [%d0];", "`ld.volatile.local.u32`: the modifier `.volatile`"),
        ("bra nowhere;", "`nowhere` is not a label"),
        ("mov.u32 %r0, 1 ret;", "expected `;`, found `ret`"),
    ] {
        check(&snippet("", &format!("\n{body}\n")), &format!("PTX line 3: {expected}"));
    }
}

#[test]
fn versions_and_targets_must_fit() {
    let with_header = |header, body| snippet("", body).replace(".version 7.8 .target sm_90", header);
    check(&with_header(".version 8.7 .target sm_100", ""), "`sm_100` does not run on an sm_90 device");
    check(&with_header(".version 6.0 .target sm_80", ""), "PTX version 7.0");
    check(&with_header(".version 7.0 .target sm_70", "cp.async.wait_all;"), "needs sm_80");
    let error = Device::new().load(&with_header(".version 9.9 .target sm_90", "")).unwrap_err();
    assert_eq!(error.status(), Status::UnsupportedPtxVersion);
}

#[test]
fn limits_and_linking() {
    check(&snippet(".shared .b8 big[49153];", "st.shared.u8 [big], 0;"), "49153 bytes of static shared memory");
    check(&snippet(".entry wide(.param .b8 many[4097]) {}", ""), "more than 4096 bytes");
    check(&snippet(".const .b8 big[65537];", ""), "constant memory");
    check(&snippet(".global .b8 few[2] = {1, 2, 3};", ""), "too many values");
    check(&snippet(".extern .func missing();", "call missing;"), "`missing`, which is not defined");
    check(&snippet(".func takes(.reg .b64 %x) {}", "call takes, (%r0);"), "do not match");
}

#[test]
fn damaged_text_never_panics() {
    let ptx = compile("classic.cu", "-O3");
    let words: Vec<&str> = ptx.split_inclusive([' ', '\t', '\n', '.', ',', '[', ']']).collect();
    let mut random = random_bits().map(|bits| bits as usize % words.len());
    let mut pick = || random.next().unwrap();
    for round in 0..600 {
        let mut damaged = words.clone();
        match round % 3 {
            0 => damaged.truncate(pick()),
            1 => damaged[pick()] = words[pick()],
            _ => damaged[pick()] = ["", "é", "18446744073709551615 ", "\"", "/*", "{", "-", "0 "][pick() % 8],
        }
        let _ = Device::new().load(&damaged.concat());
    }
}
