"""Derives every constant and polynomial of the device math.

Needs mpmath. From the root of the repository:

    python3 math/fit_coefficients.py | rustfmt > math/src/coefficients.rs
"""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mpmath import mp  # type: ignore[import-untyped, import-not-found, unused-ignore]

# mpmath has no type annotations.
Real = Any

SINGLE, DOUBLE = 24, 53
NODES = 160
MOST_TERMS = 30
mp.prec = 400


@dataclass
class Fit:
    """A polynomial P that keeps `weight(v) * (P(v) - target(v))` below `budget * 2^-precision`."""

    name: str
    meaning: str
    target: Callable[[Real], Real]
    weight: Callable[[Real], Real]
    interval: tuple[float, float]
    budget: float
    single_interval: tuple[float, float] | None = None
    precisions: tuple[int, ...] = (SINGLE, DOUBLE)


def rounded(value: Real, precision: int) -> Real:
    with mp.workprec(precision):
        return +value


def fit_polynomial(fit: Fit, precision: int) -> list[Real]:
    """The shortest polynomial within the budget, by least squares on Chebyshev nodes, which is close to minimax.

    Coefficients are rounded one at a time, lowest first, and the rest are fitted again to absorb that rounding.
    """
    low, high = fit.single_interval if precision == SINGLE and fit.single_interval else fit.interval
    nodes = [low + (high - low) * (1 + mp.cospi(mp.mpf(2 * i + 1) / (2 * NODES))) / 2 for i in range(NODES)]
    samples = [(v, fit.target(v), fit.weight(v)) for v in nodes]
    moments = [mp.fsum(w * w * v**k for v, _, w in samples) for k in range(2 * MOST_TERMS)]
    products = [mp.fsum(w * w * t * v**k for v, t, w in samples) for k in range(MOST_TERMS)]

    def completed(fixed: list[Real], terms: int) -> list[Real]:
        free = range(len(fixed), terms)
        gram = mp.matrix([[moments[i + j] for j in free] for i in free])
        right = mp.matrix([products[i] - mp.fsum(c * moments[i + j] for j, c in enumerate(fixed)) for i in free])
        return fixed + list(mp.lu_solve(gram, right))

    def is_good(coefficients: list[Real]) -> bool:
        error = max(abs(w * (mp.polyval(coefficients[::-1], v) - t)) for v, t, w in samples)
        return bool(error * 2**precision < fit.budget)

    for terms in range(2, MOST_TERMS):
        if not is_good(completed([], terms)):
            continue
        fixed: list[Real] = []
        for position in range(terms):
            fixed.append(rounded(completed(fixed, terms)[position], precision))
        if is_good(fixed):
            return fixed
    raise ValueError(f"no polynomial of {precision} bits fits {fit.name}")


def of_square(function: Callable[[Real], Real]) -> Callable[[Real], Real]:
    return lambda z: function(mp.sqrt(z))


def odd_fit(name: str, function: Callable[[Real], Real], bound: float, budget: float) -> Fit:
    return Fit(
        name.upper(),
        f"{name}(x) = x + x^3 P(x^2), for |x| <= {bound}",
        of_square(lambda x: (function(x) - x) / x**3),
        of_square(lambda x: x**3 / function(x)),
        (0, bound**2),
        budget,
    )


def exp_tail(r: Real) -> Real:
    return (mp.expm1(r) - r) / r**2


def erfc_shape(t: Real) -> Real:
    u = t + 0.5
    x = 3 * u / (1 - u)
    return (mp.erfc(x) * mp.exp(x * x) * (x + 0.5625) - 0.5625) / u


FITS = [
    Fit(
        "EXP",
        "exp(r) = 1 + r + r^2 P(r), for |r| <= ln(2) / 2",
        exp_tail,
        lambda r: r**2 / mp.exp(r),
        (-0.3467, 0.3467),
        0.12,
    ),
    Fit(
        "EXPM1",
        "expm1(r) = r + r^2 P(r), for |r| <= ln(2) / 2",
        exp_tail,
        lambda r: r**2 / mp.expm1(r),
        (-0.3467, 0.3467),
        0.05,
    ),
    Fit(
        "EXP2",
        "exp2(r) = 1 + r P(r), for |r| <= 1 / 2",
        lambda r: (2**r - 1) / r,
        lambda r: r / 2**r,
        (-0.5, 0.5),
        0.15,
    ),
    Fit(
        "LOG1P",
        "log1p(f) = f + f^2 P(f), for 1 + f between sqrt(1 / 2) and sqrt(2)",
        lambda f: (mp.log1p(f) - f) / f**2,
        lambda f: f**2 / mp.log1p(f),
        (-0.293, 0.4143),
        0.15,
        precisions=(SINGLE,),
    ),
    odd_fit("atanh", mp.atanh, 0.1716, 0.05),
    Fit(
        "ATANH_PRECISE",
        "atanh(x) = x + x^3 / 3 + x^5 P(x^2), for |x| <= 0.1716",
        of_square(lambda x: (mp.atanh(x) - x - x**3 / 3) / x**5),
        lambda z: z**2,
        (0, 0.1716**2),
        0.0002,
    ),
    odd_fit("sin", mp.sin, 0.792, 0.15),
    Fit(
        "COS",
        "cos(x) = 1 - x^2 / 2 + x^4 P(x^2), for |x| <= 0.792",
        of_square(lambda x: (mp.cos(x) - 1 + x**2 / 2) / x**4),
        of_square(lambda x: x**4 / mp.cos(x)),
        (0, 0.792**2),
        0.05,
    ),
    odd_fit("asin", mp.asin, 0.5, 0.1),
    odd_fit("atan", mp.atan, 0.5, 0.1),
    Fit(
        "ERF_SMALL",
        "erf(x) = x + x P(x^2), for |x| <= 1",
        of_square(lambda x: mp.erf(x) / x - 1),
        of_square(lambda x: x / mp.erf(x)),
        (0, 1),
        0.15,
    ),
    Fit(
        "ERF_LARGE",
        "erf(1 + t) = 1 - exp(P(t)), for t from 0 to where the result rounds to 1",
        lambda t: mp.log(mp.erfc(1 + t)),
        lambda t: mp.erfc(1 + t),
        (0, 5),
        0.15,
        single_interval=(0, 3),
    ),
    Fit(
        "ERFC",
        "erfc(x) exp(x^2) (x + 9 / 16) = 9 / 16 + u P(u - 1 / 2), with u = x / (x + 3), until erfc underflows",
        erfc_shape,
        lambda t: (t + 0.5) / 0.5625,
        (-0.5, 0.402),
        0.1,
        single_interval=(-0.5, 0.272),
    ),
]

# Only a first guess, so one short polynomial serves both types.
INVERSE_CBRT = Fit(
    "INVERSE_CBRT",
    "m^(-1/3) = P(m) to eight bits, for m from 1 to 8",
    lambda m: 1 / mp.cbrt(m),
    mp.cbrt,
    (1, 8),
    2.0 ** (SINGLE - 8),
)

CONSTANTS = [
    ("LN_2", "ln(2)", mp.ln(2), 2),
    ("LN_10", "ln(10)", mp.ln(10), 2),
    ("LOG2_E", "log2(e)", 1 / mp.ln(2), 2),
    ("LOG10_E", "log10(e)", 1 / mp.ln(10), 2),
    ("ONE_THIRD", "1 / 3", mp.mpf(1) / 3, 2),
    ("HALF_PI", "pi / 2", mp.pi / 2, 3),
]


def words(value: Real, count: int, precision: int) -> list[Real]:
    found: list[Real] = []
    for _ in range(count):
        found.append(rounded(value - mp.fsum(found), precision))
    return found


def literal(value: Real, precision: int) -> str:
    """The shortest decimal that reads back as this value."""
    if precision == DOUBLE:
        return repr(float(value))
    candidates = (float(f"{float(value):.{digits}e}") for digits in range(9))
    return repr(next(short for short in candidates if struct.pack("f", short) == struct.pack("f", float(value))))


def print_numbers(name: str, meaning: str, single: list[Real], double: list[Real]) -> None:
    singles = ", ".join(literal(value, SINGLE) for value in single)
    doubles = ", ".join(literal(value, DOUBLE) for value in double)
    print(f"\n/// `{meaning}`\npub const {name}: Numbers = Numbers {{ single: &[{singles}], double: &[{doubles}] }};")


def main() -> None:
    print("//! Written by `fit_coefficients.py`; change that instead.\n//!")
    print("//! A constant is the sum of its numbers. A polynomial `P` starts with its lowest coefficient.\n")
    print('#![allow(clippy::approx_constant, reason = "the first word of a constant is its nearest float")]\n')
    print("use crate::dsl::Numbers;")
    for name, meaning, value, count in CONSTANTS:
        print_numbers(name, meaning, words(value, count, SINGLE), words(value, count, DOUBLE))
    for fit in FITS:
        single, double = (fit_polynomial(fit, bits) if bits in fit.precisions else [] for bits in (SINGLE, DOUBLE))
        print_numbers(fit.name, fit.meaning, single, double)
    guess = fit_polynomial(INVERSE_CBRT, SINGLE)
    print_numbers(INVERSE_CBRT.name, INVERSE_CBRT.meaning, guess, guess)
    with mp.workprec(1400):
        bits = [f"{int(mp.ldexp(2 / mp.pi, 64 * word)) % 2**64:#018x}" for word in range(20)]
    print("\n/// `2 / pi`, most significant word first. The first word is the integer part.")
    print(f"pub const TWO_OVER_PI_BITS: [u64; {len(bits)}] = [{', '.join(bits)}];")


if __name__ == "__main__":
    main()
