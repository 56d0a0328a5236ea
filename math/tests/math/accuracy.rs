//! Every function against the C library: error, special cases and `errno`.

use std::f64::consts::FRAC_PI_2;

use polygpu_ir::{Math, Type};

use crate::inputs::{self, largest, least, rounded, stepped};
use crate::reference::{Verdict, judge};
use crate::subject::{Native, is_same};

/// How many random operands are drawn and judged at a time.
const BATCH: usize = 100_000;

/// Tighter than the promised 2 ulp, so that a loss of accuracy shows in a small sample.
const ALLOWED_ULPS: f64 = 1.25;

fn is_exact(function: Math) -> bool {
    use Math::*;
    matches!(function, Sqrt | Fmod | Fmin | Fmax | Fdim | Copysign | Round)
}

/// The C standard gives the result for zeros, infinities and NaNs, so it is compared bit for bit and not measured.
fn is_prescribed(function: Math, operands: [f64; 2]) -> bool {
    operands[..function.arity()].iter().any(|&operand| operand == 0.0 || !operand.is_finite())
}

fn fault(function: Math, ty: Type, [x, y, result]: [f64; 3], raised: bool, verdict: &Verdict) -> Option<&'static str> {
    let expected = verdict.glibc_result;
    let is_prescribed = is_prescribed(function, [x, y]);
    let is_at_an_end = (least(ty)..=4.0 * least(ty)).contains(&expected.abs())
        || (stepped(ty, largest(ty), -4)..=largest(ty)).contains(&expected.abs());
    // C leaves the order of the zeros open, and glibc's choice depends on the processor.
    let is_open = matches!(function, Math::Fmin | Math::Fmax) && result == expected && !cfg!(target_arch = "x86_64");

    if (is_exact(function) || is_prescribed) && !is_same(result, expected) && !is_open {
        Some("not the C library's result")
    } else if !is_prescribed && verdict.ulps > ALLOWED_ULPS {
        Some("inaccurate")
    } else if !expected.is_nan() && result.is_sign_negative() != expected.is_sign_negative() && !is_open {
        Some("wrong sign")
    } else if verdict.sets_errno && !raised {
        Some("errno was missed")
    } else if raised && !verdict.sets_errno && !is_at_an_end {
        Some("the status was set needlessly")
    } else {
        None
    }
}

/// The worst error in ulps, or the first fault.
fn check(native: &Native, function: Math, ty: Type, operands: &[[f64; 2]]) -> Result<f64, String> {
    let (cases, raised): (Vec<[f64; 3]>, Vec<bool>) = operands
        .iter()
        .map(|&[x, y]| {
            let (result, raised) = native.call(x, y);
            ([x, y, result], raised)
        })
        .unzip();
    let mut worst = 0f64;
    for ((case, raised), verdict) in cases.iter().copied().zip(raised).zip(judge(function, ty, &cases)) {
        if let Some(fault) = fault(function, ty, case, raised, &verdict) {
            let (name, [x, y, result], Verdict { ulps, glibc_result, .. }) = (function.name(), case, verdict);
            return Err(format!("{ty:?} {name}({x:e}, {y:e}) = {result:e}: {fault} ({ulps} ulp; C: {glibc_result:e})"));
        }
        if !is_prescribed(function, [case[0], case[1]]) {
            worst = worst.max(verdict.ulps);
        }
    }
    Ok(worst)
}

/// `POLYGPU_MATH_SAMPLES` sets the number of random operands for each function. `--nocapture` shows the worst errors.
fn check_all(ty: Type) {
    let samples =
        std::env::var("POLYGPU_MATH_SAMPLES").map_or(BATCH, |text| text.parse().expect("a number of samples"));
    let mut faults = Vec::new();
    for &function in Math::ALL {
        let native = Native::new(function, ty);
        let random = (0..samples.div_ceil(BATCH)).map(|seed| inputs::random(function, ty, BATCH, seed as u64));
        let mut batches = std::iter::once(inputs::structured(function, ty)).chain(random);
        match batches.try_fold(0f64, |worst, batch| check(&native, function, ty, &batch).map(|ulps| ulps.max(worst))) {
            Ok(worst) => println!("{ty:?} {:8} {worst:.3} ulp", function.name()),
            Err(fault) => faults.push(fault),
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn single_precision_agrees_with_the_c_library() {
    check_all(Type::F32);
}

#[test]
fn double_precision_agrees_with_the_c_library() {
    check_all(Type::F64);
}

/// These cancel the most in the fast reduction. For `f32`, they are all that it sees.
#[test]
fn angles_next_to_multiples_of_a_right_angle() {
    for ty in [Type::F32, Type::F64] {
        let angles: Vec<[f64; 2]> = (1..42_000).map(|k| [rounded(ty, f64::from(k) * FRAC_PI_2), 0.0]).collect();
        for function in [Math::Sin, Math::Cos, Math::Tan] {
            assert_eq!(check(&Native::new(function, ty), function, ty, &angles).err(), None);
        }
    }
}
