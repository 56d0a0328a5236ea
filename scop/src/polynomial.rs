//! Polynomials in the parameters, times at most one expression that varies with the counters.

use std::collections::{BTreeMap, BTreeSet};

use polygpu_ir::Binary;
use polygpu_poly::Expr;

use crate::Product;

/// Limits that keep a pathological expression from growing without end.
const MAX_TERMS: usize = 32;
const MAX_DEGREE: usize = 6;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Term {
    /// A counter, or a quasi-affine expression of counters such as `min(i, n)`.
    pub varying: Option<Expr>,
    /// Sorted, with repeats for powers.
    pub parameters: Vec<u32>,
}

/// Each term with its coefficient, which is not zero. Operations give none on overflow and past the limits.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Polynomial(BTreeMap<Term, i64>);

impl Polynomial {
    pub fn term(term: Term, coefficient: i64) -> Polynomial {
        Polynomial((coefficient != 0).then_some((term, coefficient)).into_iter().collect())
    }

    pub fn constant(value: i64) -> Polynomial {
        Polynomial::term(Term::default(), value)
    }

    pub fn parameter(index: u32) -> Polynomial {
        Polynomial::term(Term { varying: None, parameters: vec![index] }, 1)
    }

    pub fn varying(expr: Expr) -> Polynomial {
        match expr {
            Expr::Int(value) => Polynomial::constant(value),
            expr => Polynomial::term(Term { varying: Some(expr), parameters: Vec::new() }, 1),
        }
    }

    pub fn terms(&self) -> impl Iterator<Item = (&Term, i64)> {
        self.0.iter().map(|(term, &coefficient)| (term, coefficient))
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.0.keys().all(|term| *term == Term::default()).then(|| self.coefficient(&Term::default()))
    }

    pub fn coefficient(&self, term: &Term) -> i64 {
        self.0.get(term).copied().unwrap_or(0)
    }

    pub fn varies(&self) -> bool {
        self.0.keys().any(|term| term.varying.is_some())
    }

    /// Whether no parameter multiplies a counter. Products of parameters can be parameters themselves.
    pub fn is_affine(&self) -> bool {
        self.0.keys().all(|term| term.varying.is_none() || term.parameters.is_empty())
    }

    /// `self + factor * other`
    pub fn plus_times(&self, factor: i64, other: &Polynomial) -> Option<Polynomial> {
        let mut sum = self.clone();
        for (term, coefficient) in other.terms() {
            match self.coefficient(term).checked_add(coefficient.checked_mul(factor)?)? {
                0 => sum.0.remove(term),
                i64::MIN => return None,
                total => sum.0.insert(term.clone(), total),
            };
        }
        (sum.0.len() <= MAX_TERMS).then_some(sum)
    }

    pub fn plus(&self, other: &Polynomial) -> Option<Polynomial> {
        self.plus_times(1, other)
    }

    pub fn minus(&self, other: &Polynomial) -> Option<Polynomial> {
        self.plus_times(-1, other)
    }

    pub fn scaled(&self, factor: i64) -> Option<Polynomial> {
        Polynomial::default().plus_times(factor, self)
    }

    pub fn times(&self, other: &Polynomial) -> Option<Polynomial> {
        let mut product = Polynomial::default();
        for (left, factor) in self.terms() {
            for (right, coefficient) in other.terms() {
                let mut parameters = [&left.parameters[..], &right.parameters].concat();
                parameters.sort_unstable();
                if left.varying.is_some() && right.varying.is_some() || parameters.len() > MAX_DEGREE {
                    return None;
                }
                let term = Term { varying: left.varying.clone().or_else(|| right.varying.clone()), parameters };
                product = product.plus_times(factor, &Polynomial::term(term, coefficient))?;
            }
        }
        Some(product)
    }

    /// What `add`, `sub`, `mul` or `shl` makes of two integers of so many `bits`, before it wraps.
    pub fn combined(&self, op: Binary, other: &Polynomial, bits: u32) -> Option<Polynomial> {
        match op {
            Binary::Add => self.plus(other),
            Binary::Sub => self.minus(other),
            Binary::Mul => self.times(other),
            Binary::Shl => {
                self.scaled(1 << other.as_constant().filter(|shift| (0..i64::from(bits) - 1).contains(shift))?)
            }
            _ => None,
        }
    }

    /// The polynomial in the parameters that multiplies each varying expression, and under none the rest.
    pub fn by_varying(&self) -> BTreeMap<Option<Expr>, Polynomial> {
        let mut parts: BTreeMap<_, Polynomial> = BTreeMap::new();
        for (term, coefficient) in self.terms() {
            let fixed = Term { varying: None, parameters: term.parameters.clone() };
            parts.entry(term.varying.clone()).or_default().0.insert(fixed, coefficient);
        }
        parts
    }

    /// The sum of varying expressions that each product of parameters multiplies, and the polynomial with a counter in
    /// the place of each such sum.
    pub fn by_subscripts(&self) -> Option<(Vec<Expr>, Polynomial)> {
        let (mut sums, mut rest) = (BTreeMap::<_, Vec<_>>::new(), self.clone());
        for (term, coefficient) in self.terms() {
            if let Some(varying) = &term.varying {
                sums.entry(term.parameters.clone()).or_default().push((coefficient, varying.clone()));
                rest.0.remove(term);
            }
        }
        for (position, parameters) in sums.keys().cloned().enumerate() {
            rest = rest.plus(&Polynomial::term(Term { varying: Some(Expr::counter(position)), parameters }, 1))?;
        }
        Some((sums.into_values().map(|terms| Expr::sum(terms, 0)).collect(), rest))
    }

    /// The term of the highest degree.
    pub fn leading(&self) -> Option<(&Term, i64)> {
        self.terms().max_by_key(|&(term, _)| (term.parameters.len(), term))
    }

    pub fn degree(&self) -> usize {
        self.leading().map_or(0, |(term, _)| term.parameters.len())
    }

    /// The polynomial divided by what its coefficients have in common, with the leading one positive.
    pub fn primitive(&self) -> Polynomial {
        let sign = self.leading().map_or(1, |(_, coefficient)| coefficient.signum());
        let content = sign * self.0.values().fold(0, |common, &coefficient| gcd(common, coefficient));
        Polynomial(self.terms().map(|(term, coefficient)| (term.clone(), coefficient / content)).collect())
    }

    /// Quotient and remainder of long division by a polynomial in the parameters.
    pub fn divided_by(&self, divisor: &Polynomial) -> Option<(Polynomial, Polynomial)> {
        let (lead, lead_coefficient) = divisor.leading()?;
        let divide = |(term, coefficient): (&Term, i64)| {
            let mut quotient = term.clone();
            for factor in &lead.parameters {
                quotient.parameters.remove(quotient.parameters.iter().position(|parameter| parameter == factor)?);
            }
            (coefficient % lead_coefficient == 0).then(|| Polynomial::term(quotient, coefficient / lead_coefficient))
        };
        let (mut quotient, mut remainder) = (Polynomial::default(), self.clone());
        for _ in 0..MAX_TERMS {
            let Some(step) = remainder.terms().find_map(divide) else { break };
            remainder = remainder.minus(&step.times(divisor)?)?;
            quotient = quotient.plus(&step)?;
        }
        Some((quotient, remainder))
    }

    pub fn parameters(&self) -> BTreeSet<u32> {
        self.0.keys().flat_map(|term| term.parameters.iter().copied()).collect()
    }

    pub fn products(&self) -> Vec<Product> {
        let product = |(term, coefficient): (&Term, i64)| {
            let parameters = term.parameters.iter().map(|&index| Expr::parameter(index as usize));
            term.varying.clone().into_iter().chain(parameters).chain([Expr::Int(coefficient)]).collect()
        };
        self.terms().map(product).collect()
    }

    /// The polynomial as an expression, which may multiply symbols.
    pub fn expanded(&self) -> Expr {
        sum_of_products(&self.products())
    }
}

pub fn sum_of_products(products: &[Product]) -> Expr {
    let multiply = |factors: &Product| factors.iter().fold(Expr::Int(1), |product, factor| factor.clone() * product);
    products.iter().map(multiply).fold(Expr::Int(0), |sum, product| sum + product)
}

pub fn gcd(left: i64, right: i64) -> i64 {
    if right == 0 { left.abs() } else { gcd(right, left % right) }
}
