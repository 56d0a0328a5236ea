//! The algebra of comparisons.

use polygpu_ir::Compare::{self, *};
use polygpu_ir::{Binary, Type};

/// The comparison that holds with the operands exchanged.
pub(crate) fn swapped(compare: Compare) -> Compare {
    match compare {
        Eq | Ne | FEq | FNe => compare,
        SLt => SGt,
        SLe => SGe,
        SGt => SLt,
        SGe => SLe,
        ULt => UGt,
        ULe => UGe,
        UGt => ULt,
        UGe => ULe,
        FLt => FGt,
        FLe => FGe,
        FGt => FLt,
        FGe => FLe,
    }
}

/// The comparison that holds exactly when this one does not. Because of NaN, a float ordering has none.
pub(crate) fn negated(compare: Compare) -> Option<Compare> {
    const OPPOSITES: [(Compare, Compare); 6] = [(Eq, Ne), (FEq, FNe), (SLt, SGe), (SGt, SLe), (ULt, UGe), (UGt, ULe)];
    OPPOSITES.iter().flat_map(|&(a, b)| [(a, b), (b, a)]).find(|pair| pair.0 == compare).map(|pair| pair.1)
}

/// An integer comparison other than `eq` and `ne`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Order {
    pub signed: bool,
    pub less: bool,
    pub strict: bool,
}

impl Order {
    const COMPARES: [Compare; 8] = [UGe, UGt, ULe, ULt, SGe, SGt, SLe, SLt];

    pub fn of(compare: Compare) -> Option<Order> {
        let bits = Self::COMPARES.iter().position(|&other| other == compare)?;
        Some(Order { signed: bits & 4 != 0, less: bits & 2 != 0, strict: bits & 1 != 0 })
    }

    pub fn compare(self) -> Compare {
        Self::COMPARES[usize::from(self.signed) * 4 + usize::from(self.less) * 2 + usize::from(self.strict)]
    }

    /// Picks the operand that comes first in this order: the minimum for `<`, the maximum for `>`.
    pub fn first(self) -> Binary {
        match (self.signed, self.less) {
            (true, true) => Binary::SMin,
            (true, false) => Binary::SMax,
            (false, true) => Binary::UMin,
            (false, false) => Binary::UMax,
        }
    }

    pub fn last(self) -> Binary {
        Order { less: !self.less, ..self }.first()
    }

    /// The step that goes the way of this order.
    pub fn unit(self) -> i64 {
        if self.less { 1 } else { -1 }
    }
}

/// The number that the bits of a constant stand for.
pub(crate) fn number(ty: Type, bits: i64, signed: bool) -> i128 {
    if signed { bits.into() } else { ty.unsigned(bits).into() }
}
