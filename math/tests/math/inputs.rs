//! Operands to test with. Those of an `f32` function are held, exactly, in `f64`.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, LN_2, LOG10_2, SQRT_2};

use fastrand::Rng;
use polygpu_ir::{Math, Type};

pub fn rounded(ty: Type, x: f64) -> f64 {
    if ty == Type::F32 { (x as f32).into() } else { x }
}

/// The float that is `steps` further from zero.
pub fn stepped(ty: Type, x: f64, steps: i32) -> f64 {
    if ty == Type::F32 {
        f32::from_bits((x as f32).to_bits().wrapping_add_signed(steps)).into()
    } else {
        f64::from_bits(x.to_bits().wrapping_add_signed(steps.into()))
    }
}

pub fn largest(ty: Type) -> f64 {
    stepped(ty, f64::INFINITY, -1)
}

pub fn least(ty: Type) -> f64 {
    stepped(ty, 0.0, 1)
}

/// The binary logarithms at which a result overflows, becomes subnormal, is the least float, and rounds to zero.
fn range_ends(ty: Type) -> [f64; 4] {
    if ty == Type::F32 { [128.0, -126.0, -149.0, -150.0] } else { [1024.0, -1022.0, -1074.0, -1075.0] }
}

/// The operands that Annex F of the C standard singles out.
fn special_values(ty: Type) -> Vec<f64> {
    let last_odd = if ty == Type::F32 { 16_777_215.0 } else { 9_007_199_254_740_991.0 };
    let positive = [0.0, least(ty), 0.5, 1.0, 1.5, 2.0, 3.0, last_odd, last_odd + 1.0, largest(ty), f64::INFINITY];
    positive.into_iter().chain([f64::NAN]).flat_map(|x| [x, -x]).collect()
}

/// The floats around each place where an algorithm changes course or a result leaves the range.
fn landmarks(ty: Type) -> Vec<f64> {
    let mut places = vec![FRAC_PI_4, FRAC_PI_2, SQRT_2, SQRT_2 / 2.0, SQRT_2 - 1.0, LN_2 / 2.0, 60.5 * LN_2, 2.5, 6.0];
    // Where erfc underflows, and the floats that come closest to a multiple of pi / 2.
    places.extend([10.0194, 10.0542, 27.2133, 27.226, 16_367_173.0 * 2f64.powi(72)]);
    places.push(6_381_956_970_095_103.0 * 2f64.powi(797));
    for end in range_ends(ty) {
        places.extend([end, end * LN_2, (end + 1.0) * LN_2, end * LOG10_2, end.exp2(), (end / 3.0).exp2()]);
    }
    places.extend((-64..=64).map(|exponent| 2f64.powi(exponent)));
    let around = |place: f64| (-4..=4).map(move |steps| stepped(ty, place, steps));
    places.into_iter().flat_map(around).filter(|x| !x.is_nan()).flat_map(|x| [x, -x]).collect()
}

/// Special values in every combination, and landmarks.
pub fn structured(function: Math, ty: Type) -> Vec<[f64; 2]> {
    let special = special_values(ty);
    let all = [special.clone(), landmarks(ty)].concat();
    if function.arity() == 1 {
        return all.into_iter().map(|x| [x, 0.0]).collect();
    }
    all.into_iter().flat_map(|x| special.iter().flat_map(move |&y| [[x, y], [y, x]])).collect()
}

pub fn random(function: Math, ty: Type, count: usize, seed: u64) -> Vec<[f64; 2]> {
    let mut rng = Rng::with_seed(seed);
    let operands = |_| {
        let x = any_number(&mut rng, ty);
        if function.arity() == 1 { [x, 0.0] } else { partners(&mut rng, function, ty, x).map(|x| rounded(ty, x)) }
    };
    (0..count).map(operands).collect()
}

fn between(rng: &mut Rng, low: f64, high: f64) -> f64 {
    // The second draw fills the last bits of small results.
    low + (high - low) * rng.f64() + rng.f64() * f64::EPSILON
}

fn any_number(rng: &mut Rng, ty: Type) -> f64 {
    let [overflow, subnormal, least, _] = range_ends(ty);
    let sign = |rng: &mut Rng| if rng.bool() { 1.0 } else { -1.0 };
    let of_size = |rng: &mut Rng, low: f64, high: f64| (1.0 + rng.f64()) * 2f64.powf(between(rng, low, high).floor());
    let magnitude = match rng.u32(0..16) {
        0 | 1 => of_size(rng, least, overflow),
        2 => of_size(rng, least, subnormal + 4.0),
        3 | 4 => of_size(rng, -60.0, 60.0),
        5..=7 => of_size(rng, -5.0, 5.0),
        8..=10 => between(rng, 0.0, 2.0),
        11 => between(rng, 0.0, 30.0),
        12 => between(rng, 0.0, -least),
        13 => 1.0 + sign(rng) * of_size(rng, -54.0, -1.0),
        14 => of_size(rng, 0.0, 44.0).floor() * FRAC_PI_2,
        _ => of_size(rng, 0.0, 24.0).floor() / 2.0,
    };
    rounded(ty, sign(rng) * magnitude)
}

/// Unrelated operands mostly give results that are trivial, so most pairs are made to matter to each other.
fn partners(rng: &mut Rng, function: Math, ty: Type, x: f64) -> [f64; 2] {
    let ends = range_ends(ty);
    match (function, rng.u32(0..8)) {
        (_, 0 | 1) => [x, any_number(rng, ty)],
        (Math::Pow, 2) => [x, rng.i32(-40..=40).into()],
        (Math::Pow, 3) => [x.abs(), ends[rng.usize(0..4)] / x.abs().log2()],
        (Math::Pow, _) => [x.abs(), between(rng, ends[3], ends[0]) / x.abs().log2()],
        (_, 2) => [x * f64::from(rng.i32(1..1000)), x],
        (_, 3) => [x, x * between(rng, -60.0, 60.0).exp2()],
        _ => [x, x * between(rng, -4.0, 4.0)],
    }
}
