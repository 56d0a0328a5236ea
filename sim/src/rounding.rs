//! IEEE 754 arithmetic in all four rounding modes, in integers, since the host only rounds to nearest.
//!
//! Operands are `f64`, which holds every narrower value exactly. Results are the bits of the wanted format.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Zero,
    Down,
    Up,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    fraction_bits: u32,
    exponent_bits: u32,
}

/// The number `±significand × 2^exponent`. Bit 0 is also set when non-zero bits were dropped below it.
#[derive(Clone, Copy)]
struct Exact {
    negative: bool,
    significand: u128,
    exponent: i32,
}

impl Exact {
    fn of(value: f64) -> Exact {
        Format::DOUBLE.split(value.to_bits())
    }

    /// The same number with its leading one at bit `top`, which must not be below where it is.
    fn aligned_at(self, top: u32) -> Exact {
        if self.significand == 0 {
            return Exact { exponent: i32::MIN / 2, ..self };
        }
        let shift = top - self.significand.ilog2();
        Exact { significand: self.significand << shift, exponent: self.exponent - shift as i32, ..self }
    }
}

fn shift_right_sticky(value: u128, shift: u32) -> u128 {
    let kept = value.unbounded_shr(shift);
    kept | u128::from(kept.unbounded_shl(shift) != value)
}

impl Format {
    pub const HALF: Format = Format { fraction_bits: 10, exponent_bits: 5 };
    pub const SINGLE: Format = Format { fraction_bits: 23, exponent_bits: 8 };
    pub const DOUBLE: Format = Format { fraction_bits: 52, exponent_bits: 11 };

    pub fn sign_bit(self) -> u64 {
        1 << (self.fraction_bits + self.exponent_bits)
    }

    fn infinity(self) -> u64 {
        ((1 << self.exponent_bits) - 1) << self.fraction_bits
    }

    pub fn nan(self) -> u64 {
        self.sign_bit() - 1
    }

    /// The exponent of the smallest subnormal.
    fn least_exponent(self) -> i32 {
        2 - (1 << (self.exponent_bits - 1)) - self.fraction_bits as i32
    }

    fn split(self, bits: u64) -> Exact {
        let biased = (bits & self.infinity()) >> self.fraction_bits;
        let fraction = bits & ((1 << self.fraction_bits) - 1);
        Exact {
            negative: bits & self.sign_bit() != 0,
            significand: (fraction | u64::from(biased != 0) << self.fraction_bits).into(),
            exponent: self.least_exponent() + biased.saturating_sub(1) as i32,
        }
    }

    pub fn value(self, bits: u64) -> f64 {
        match self {
            Format::DOUBLE => f64::from_bits(bits),
            Format::SINGLE => f32::from_bits(bits as u32).into(),
            _ => {
                let exact = self.split(bits);
                let magnitude = match (bits & self.nan()).cmp(&self.infinity()) {
                    std::cmp::Ordering::Less => exact.significand as f64 * 2f64.powi(exact.exponent),
                    std::cmp::Ordering::Equal => f64::INFINITY,
                    std::cmp::Ordering::Greater => f64::NAN,
                };
                if exact.negative { -magnitude } else { magnitude }
            }
        }
    }

    /// Turns a subnormal into a zero of its sign.
    pub fn flush(self, bits: u64) -> u64 {
        if bits & self.infinity() == 0 { bits & self.sign_bit() } else { bits }
    }

    fn round(self, exact: Exact, rounding: Rounding) -> u64 {
        let sign = if exact.negative { self.sign_bit() } else { 0 };
        if exact.significand == 0 {
            return sign;
        }
        let Exact { negative, significand, exponent } = exact.aligned_at(127);
        let last_place = (exponent + 127 - self.fraction_bits as i32).max(self.least_exponent());
        // Two bits below the last place remain: a half, and anything less.
        let extended = shift_right_sticky(significand, (last_place - exponent - 2) as u32);
        let (kept, rest) = (extended >> 2, extended & 3);
        let outwards = rounding == if negative { Rounding::Down } else { Rounding::Up };
        let increment = if rounding == Rounding::Nearest { rest + (kept & 1) > 2 } else { outwards && rest != 0 };
        // The leading one, and a carry out of the fraction, add themselves to the exponent field.
        let bits =
            (((last_place - self.least_exponent()) as u128) << self.fraction_bits) + kept + u128::from(increment);
        let largest = self.infinity() - u64::from(rounding != Rounding::Nearest && !outwards);
        sign | bits.min(largest.into()) as u64
    }

    pub fn convert(self, value: f64, rounding: Rounding) -> u64 {
        if value.is_nan() {
            self.nan()
        } else if value.is_infinite() {
            self.infinity() | if value < 0.0 { self.sign_bit() } else { 0 }
        } else {
            self.round(Exact::of(value), rounding)
        }
    }

    pub fn convert_integer(self, value: i128, rounding: Rounding) -> u64 {
        self.round(Exact { negative: value < 0, significand: value.unsigned_abs(), exponent: 0 }, rounding)
    }

    pub fn multiply_add(self, a: f64, b: f64, c: f64, rounding: Rounding) -> u64 {
        if !(a.is_finite() && b.is_finite() && c.is_finite()) {
            return self.convert(a.mul_add(b, c), rounding);
        }
        let (a, b) = (Exact::of(a), Exact::of(b));
        let product = Exact {
            negative: a.negative != b.negative,
            significand: a.significand * b.significand,
            exponent: a.exponent + b.exponent,
        };
        let (one, other) = (product.aligned_at(125), Exact::of(c).aligned_at(125));
        let ordered = (one.exponent, one.significand) >= (other.exponent, other.significand);
        let (mut sum, smaller) = if ordered { (one, other) } else { (other, one) };
        let addend = shift_right_sticky(smaller.significand, (sum.exponent - smaller.exponent) as u32);
        if sum.negative == smaller.negative {
            sum.significand += addend;
        } else {
            sum.significand -= addend;
            if sum.significand == 0 {
                sum.negative = rounding == Rounding::Down;
            }
        }
        self.round(sum, rounding)
    }

    pub fn multiply(self, a: f64, b: f64, rounding: Rounding) -> u64 {
        // Adding a zero of the product's own sign changes nothing in any mode.
        self.multiply_add(a, b, 0f64.copysign(a * b), rounding)
    }

    pub fn divide(self, a: f64, b: f64, rounding: Rounding) -> u64 {
        if !(a.is_finite() && b.is_finite()) || a == 0.0 || b == 0.0 {
            return self.convert(a / b, rounding);
        }
        let (a, b) = (Exact::of(a).aligned_at(127), Exact::of(b));
        let significand = (a.significand / b.significand) | u128::from(a.significand % b.significand != 0);
        let quotient = Exact { negative: a.negative != b.negative, significand, exponent: a.exponent - b.exponent };
        self.round(quotient, rounding)
    }

    pub fn square_root(self, value: f64, rounding: Rounding) -> u64 {
        if !value.is_finite() || value <= 0.0 {
            return self.convert(value.sqrt(), rounding);
        }
        let square = Exact::of(value).aligned_at(126);
        let square = square.aligned_at(126 + (square.exponent & 1) as u32);
        let root = square.significand.isqrt();
        let significand = root | u128::from(root * root != square.significand);
        self.round(Exact { negative: false, significand, exponent: square.exponent / 2 }, rounding)
    }
}
