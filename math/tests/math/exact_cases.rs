//! Results that are floats themselves, and that programs expect to get without error.

use polygpu_ir::{Math, Type};

use crate::inputs::{largest, least, rounded};
use crate::subject::Native;

/// Each case is two operands and the result. Those that do not fit a type are left out for it.
fn check(function: Math, cases: impl IntoIterator<Item = [f64; 3]>) {
    let cases: Vec<[f64; 3]> = cases.into_iter().collect();
    for ty in [Type::F32, Type::F64] {
        let native = Native::new(function, ty);
        for &[x, y, expected] in cases.iter().filter(|case| case.iter().all(|&value| rounded(ty, value) == value)) {
            assert_eq!(native.call(x, y).0, expected, "{ty:?} {}({x:e}, {y:e})", function.name());
        }
    }
}

/// `(n, base^n)` for as long as the power is an `f64`.
fn powers(base: f64) -> impl Iterator<Item = (f64, f64)> {
    std::iter::successors(Some((0.0, 1.0)), move |&(n, power): &(f64, f64)| {
        let next = power * base;
        (n < 1100.0 && next.is_finite() && next != 0.0 && power.mul_add(base, -next) == 0.0).then_some((n + 1.0, next))
    })
}

fn powers_of_two() -> impl Iterator<Item = (f64, f64)> {
    powers(2.0).chain(powers(0.5).map(|(n, power)| (-n, power)))
}

fn integers(last: i32) -> impl Iterator<Item = f64> {
    (1..=last).map(f64::from)
}

#[test]
fn powers_of_integers() {
    let bases = integers(1000).flat_map(|base| [base, -base]);
    check(Math::Pow, bases.flat_map(|base| powers(base).map(move |(n, power)| [base, n, power])));
    check(Math::Pow, powers_of_two().map(|(n, power)| [2.0, n, power]));
    check(Math::Pow, integers(4000).map(|root| [root * root, 0.5, root]));
}

#[test]
fn first_powers() {
    let ends = [Type::F32, Type::F64].into_iter().flat_map(|ty| [least(ty), largest(ty)]);
    let tenths = integers(4000).flat_map(|n| [n / 10.0, rounded(Type::F32, n / 10.0)]);
    check(Math::Pow, ends.chain(tenths).map(|x| [x, 1.0, x]));
}

#[test]
fn exponentials_and_logarithms_of_their_own_base() {
    check(Math::Exp2, powers_of_two().map(|(n, power)| [n, 0.0, power]));
    check(Math::Log2, powers_of_two().map(|(n, power)| [power, 0.0, n]));
    check(Math::Exp10, powers(10.0).map(|(n, power)| [n, 0.0, power]));
    check(Math::Log10, powers(10.0).map(|(n, power)| [power, 0.0, n]));
    check(Math::Log10, powers(10.0).map(|(n, power)| [1.0 / power, 0.0, -n]));
}

#[test]
fn zeros_at_one() {
    for function in [Math::Log, Math::Acos, Math::Acosh] {
        check(function, [[1.0, 0.0, 0.0]]);
    }
}

#[test]
fn multiples_of_pi() {
    use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI};
    for (function, x, y, angle) in [
        (Math::Atan, 1.0, 0.0, FRAC_PI_4),
        (Math::Atan2, 1.0, 1.0, FRAC_PI_4),
        (Math::Asin, 1.0, 0.0, FRAC_PI_2),
        (Math::Acos, -1.0, 0.0, PI),
    ] {
        for ty in [Type::F32, Type::F64] {
            assert_eq!(Native::new(function, ty).call(x, y).0, rounded(ty, angle), "{ty:?} {}", function.name());
        }
    }
}

#[test]
fn roots_of_cubes() {
    check(Math::Cbrt, integers(200_000).flat_map(|n| [n, -n / 1024.0]).map(|root| [root * root * root, 0.0, root]));
}

#[test]
fn pythagorean_triples() {
    let triple = |m: f64, n: f64| [m * m - n * n, 2.0 * m * n, m * m + n * n];
    check(Math::Hypot, integers(40).flat_map(|m| integers(40).map(move |n| triple(m, n))));
    check(Math::Hypot, powers_of_two().map(|(_, unit)| [3.0 * unit, 4.0 * unit, 5.0 * unit]));
}
