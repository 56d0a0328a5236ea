//! Integer values and conditions of the IR as exact expressions of counters and parameters.
//!
//! Machine arithmetic wraps, and the model's does not. So a value's polynomial is only known to have the same low
//! bits. Where all of them matter, as in a comparison or an extension, the value must fit its type: either the IR
//! promises that, or it becomes a [`Need`], and later a run-time check.

use polygpu_ir::{Binary, Cast, Compare, Def, Flags, Function, Inst, Op, Type, Value};
use polygpu_poly::{Expr, Operator};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::domains::{Domain, Guard, LoopModel};
use crate::paths::name_of;
use crate::polynomial::Polynomial;
use crate::{Assumption, Irregular, Loop, Parameter, ParameterSource};

/// Expressions with more divisions, minima and choices than this are treated as data: isl's sets double with each.
const MAX_BRANCHINGS: usize = 12;

/// `value` fits in `bits`, as a signed or an unsigned number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Need {
    pub value: Polynomial,
    pub bits: u32,
    pub signed: bool,
    /// It is known to fit as a signed number, so only its sign is in doubt.
    pub fits_signed: bool,
}

impl Need {
    pub fn not_negative(value: Polynomial) -> Need {
        Need { value, bits: 64, signed: false, fits_signed: true }
    }
}

#[derive(Clone, Debug)]
pub struct Affine {
    pub value: Polynomial,
    /// Whether `value` is the machine value read as a signed number, and as an unsigned one.
    pub is_signed_value: bool,
    pub is_unsigned_value: bool,
    pub needs: Vec<Need>,
}

impl Affine {
    /// For a `value` that is the machine value read as a signed number, or else as an unsigned one.
    pub fn exact(value: Polynomial, signed: bool, needs: Vec<Need>) -> Affine {
        Affine { value, is_signed_value: signed, is_unsigned_value: !signed, needs }
    }

    fn signed(value: Polynomial, needs: Vec<Need>) -> Affine {
        Affine::exact(value, true, needs)
    }
}

/// All that is known about a region's function while its model is built.
pub struct Analysis {
    pub function: Function,
    pub invariants: FxHashSet<Value>,
    pub irregular: Irregular,
    pub parameters: Vec<Parameter>,
    pub data: Vec<Value>,
    /// Of the loops that only data ends.
    pub unlimited_counters: Vec<Value>,
    pub assumptions: Vec<Assumption>,
    pub loops: Vec<Loop>,
    pub domains: Vec<Domain>,
    pub(crate) entered: FxHashMap<(usize, Guard), usize>,
    pub(crate) loop_models: FxHashMap<Inst, Option<LoopModel>>,
    pub(crate) dividing_conditions: FxHashSet<Expr>,
    pub(crate) values: FxHashMap<Value, Option<Affine>>,
    conditions: FxHashMap<Value, Option<(Expr, Vec<Need>)>>,
}

pub fn add_needs(needs: &mut Vec<Need>, more: &[Need]) {
    for need in more {
        if !needs.contains(need) {
            needs.push(need.clone());
        }
    }
}

pub fn is_unsigned(compare: Compare) -> bool {
    matches!(compare, Compare::ULt | Compare::ULe | Compare::UGt | Compare::UGe)
}

/// `(n/2)`
fn quotient_name(function: &Function, value: Value) -> Option<String> {
    let data = &function[function.def_inst(value)?];
    let operand = |arg| function.constant(arg).map(|it| it.to_string()).or_else(|| name_of(function, arg));
    let is_quotient = matches!(data.op, Op::Binary(Binary::SDiv | Binary::UDiv));
    is_quotient.then(|| Some(format!("({}/{})", operand(data.args[0])?, operand(data.args[1])?)))?
}

fn is_simple(expr: &Expr) -> bool {
    fn count(expr: &Expr) -> usize {
        let linear = matches!(expr, Expr::Binary(Operator::Add | Operator::Sub | Operator::Mul | Operator::AtMost, _));
        usize::from(!linear && !expr.operands().is_empty()) + expr.operands().iter().map(count).sum::<usize>()
    }
    count(expr) <= MAX_BRANCHINGS
}

impl Analysis {
    pub fn new(function: Function, invariants: FxHashSet<Value>, irregular: Irregular) -> Analysis {
        Analysis {
            function,
            invariants,
            irregular,
            parameters: Vec::new(),
            data: Vec::new(),
            unlimited_counters: Vec::new(),
            assumptions: Vec::new(),
            loops: Vec::new(),
            domains: vec![Domain::outermost()],
            entered: FxHashMap::default(),
            loop_models: FxHashMap::default(),
            dividing_conditions: FxHashSet::default(),
            values: FxHashMap::default(),
            conditions: FxHashMap::default(),
        }
    }

    pub fn parameter(&mut self, source: ParameterSource) -> u32 {
        let index = self.parameters.iter().position(|parameter| parameter.source == source).unwrap_or_else(|| {
            let name = match &source {
                ParameterSource::Value(value) => {
                    name_of(&self.function, *value).or_else(|| quotient_name(&self.function, *value))
                }
                ParameterSource::Product(factors) => {
                    let names: Vec<&str> =
                        factors.iter().map(|&factor| &*self.parameters[factor as usize].name).collect();
                    Some(format!("({})", names.join("*")))
                }
            };
            let name = name.filter(|name| self.parameters.iter().all(|other| other.name != *name));
            self.parameters
                .push(Parameter { name: name.unwrap_or_else(|| format!("p{}", self.parameters.len())), source });
            self.parameters.len() - 1
        });
        index as u32
    }

    /// Whether the host knows a parameter before it runs `inst`, an invariant instruction.
    pub fn is_known_before(&self, parameter: u32, inst: Inst) -> bool {
        match &self.parameters[parameter as usize].source {
            ParameterSource::Product(factors) => factors.iter().all(|&factor| self.is_known_before(factor, inst)),
            ParameterSource::Value(value) => self
                .function
                .def_inst(*value)
                .is_none_or(|def| self.function.position(def) < self.function.position(inst)),
        }
    }

    /// An affine polynomial as an expression for isl.
    pub fn expr(&mut self, polynomial: &Polynomial) -> Option<Expr> {
        if !polynomial.is_affine() {
            return None;
        }
        let (mut terms, mut constant) = (Vec::new(), 0);
        for (term, coefficient) in polynomial.terms() {
            match (&term.varying, &term.parameters[..]) {
                (Some(varying), _) => terms.insert(0, (coefficient, varying.clone())),
                (None, []) => constant = coefficient,
                (None, &[only]) => terms.push((coefficient, Expr::parameter(only as usize))),
                (None, factors) => {
                    let product = self.parameter(ParameterSource::Product(factors.to_vec()));
                    terms.push((coefficient, Expr::parameter(product as usize)));
                }
            }
        }
        Some(Expr::sum(terms, constant)).filter(is_simple)
    }

    /// A polynomial with the same low bits as `value`.
    pub fn affine(&mut self, value: Value) -> Option<Affine> {
        if let Some(known) = self.values.get(&value) {
            return known.clone();
        }
        let found = self.decompose(value).or_else(|| {
            let is_parameter = self.invariants.contains(&value) && self.function.ty(value).is_int();
            is_parameter.then(|| {
                Affine::signed(Polynomial::parameter(self.parameter(ParameterSource::Value(value))), Vec::new())
            })
        });
        self.values.insert(value, found.clone());
        found
    }

    /// `value` read as a signed or an unsigned number, adding to `needs` what that takes.
    pub fn exact(&mut self, value: Value, signed: bool, needs: &mut Vec<Need>) -> Option<Polynomial> {
        let ty = self.function.ty(value);
        if let Some(bits) = self.function.constant(value).filter(|_| !signed) {
            return i64::try_from(ty.unsigned(bits)).ok().map(Polynomial::constant);
        }
        let affine = self.affine(value)?;
        add_needs(needs, &affine.needs);
        if if signed { affine.is_signed_value } else { affine.is_unsigned_value } {
            return Some(affine.value);
        }
        // Narrow values are often meant to wrap, and their modulus is small enough for isl.
        if !signed && ty.bits() <= 16 && affine.value.varies() && affine.value.is_affine() {
            return Some(Polynomial::varying(
                self.expr(&affine.value)?.apply(Operator::FloorRem, Expr::Int(1 << ty.bits())),
            ));
        }
        add_needs(
            needs,
            &[Need { value: affine.value.clone(), bits: ty.bits(), signed, fits_signed: affine.is_signed_value }],
        );
        Some(affine.value)
    }

    fn exact_expr(&mut self, value: Value, signed: bool, needs: &mut Vec<Need>) -> Option<Expr> {
        let polynomial = self.exact(value, signed, needs)?;
        self.expr(&polynomial)
    }

    fn decompose(&mut self, value: Value) -> Option<Affine> {
        if !self.function.ty(value).is_int() {
            return None;
        }
        let inst = match self.function.def(value) {
            Def::Param(block, 0) => return Some(self.loop_model(self.function.owner(block)?)?.counter),
            Def::Result(inst, 0) => inst,
            _ => return None,
        };
        let data = self.function[inst].clone();
        let (is_invariant, mut needs) = (self.invariants.contains(&value), Vec::new());
        match data.op {
            Op::Const(i64::MIN) => None,
            Op::Const(bits) => {
                Some(Affine { is_unsigned_value: bits >= 0, ..Affine::signed(Polynomial::constant(bits), needs) })
            }
            Op::For { .. } => Some(self.loop_model(inst)?.after),
            Op::Binary(op @ (Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl)) => {
                self.ring_operation(op, data.args[0], data.args[1], data.flags.contains(Flags::NO_WRAP))
            }
            Op::Cast(cast @ (Cast::SExt | Cast::ZExt)) if self.function.ty(data.args[0]) != Type::Bool => {
                if is_invariant && self.function.ty(data.args[0]).bits() < 32 {
                    return None;
                }
                let exact = self.exact(data.args[0], cast == Cast::SExt, &mut needs)?;
                Some(Affine { is_unsigned_value: cast == Cast::ZExt, ..Affine::signed(exact, needs) })
            }
            Op::Binary(Binary::Xor) if self.function.constant(data.args[1]) == Some(1) => {
                let operand = self.affine(data.args[0])?;
                let low_bit = self.expr(&operand.value)?.apply(Operator::FloorRem, Expr::Int(2));
                let value =
                    operand.value.plus(&Polynomial::constant(1))?.plus_times(-2, &Polynomial::varying(low_bit))?;
                Some(Affine { value, ..operand })
            }
            // isl gains little from knowing how any other invariant value came about.
            _ if is_invariant => None,
            Op::Cast(Cast::Trunc) => {
                Some(Affine { is_signed_value: false, is_unsigned_value: false, ..self.affine(data.args[0])? })
            }
            Op::Cast(Cast::ZExt) => {
                let choice = self.condition(data.args[0], &mut needs)?.select(Expr::Int(1), Expr::Int(0));
                Some(Affine { is_unsigned_value: true, ..Affine::signed(Polynomial::varying(choice), needs) })
            }
            Op::Select => {
                let condition = self.condition(data.args[0], &mut needs)?;
                let if_true = self.exact_expr(data.args[1], true, &mut needs)?;
                let choice = condition.select(if_true, self.exact_expr(data.args[2], true, &mut needs)?);
                Some(Affine::signed(Polynomial::varying(choice), needs))
            }
            Op::Binary(op @ (Binary::SRem | Binary::URem)) if self.function.constant(data.args[1]).is_none() => {
                self.periodic_index(inst, op == Binary::SRem)
            }
            Op::Binary(op) => self.quasi_affine_operation(op, data.args[0], data.args[1]),
            _ => None,
        }
    }

    fn ring_operation(&mut self, op: Binary, left: Value, right: Value, no_wrap: bool) -> Option<Affine> {
        // A difference of pointers is small, but the addresses are not.
        let is_address =
            |value| self.function.def_inst(value).is_some_and(|inst| self.function[inst].op == Op::Cast(Cast::Bits));
        if is_address(left) || is_address(right) {
            return None;
        }
        let bits = self.function.ty(left).bits();
        let (mut left, right) = (self.affine(left)?, self.affine(right)?);
        let value = left.value.combined(op, &right.value, bits)?;
        add_needs(&mut left.needs, &right.needs);
        let is_signed_value = no_wrap && left.is_signed_value && right.is_signed_value;
        Some(Affine { value, is_signed_value, is_unsigned_value: false, needs: left.needs })
    }

    /// `(i + 1) % n` and its kin, for `i` below `n`: a remainder that takes away at most twice the divisor.
    fn periodic_index(&mut self, inst: Inst, signed: bool) -> Option<Affine> {
        let (args, mut needs) = (self.function[inst].args.clone(), Vec::new());
        let index = self.exact(args[0], signed, &mut needs)?;
        let length = self.exact(args[1], signed, &mut needs).filter(|length| !length.varies())?;
        let (whole, period) = (self.expr(&index)?, self.expr(&length)?);
        if !self.goes_once_around(inst, &whole, &period) {
            return None;
        }
        let mut remainder = self.expr(&index.plus_times(-2, &length)?)?;
        for turns in [1, 0] {
            let is_within = self.expr(&index.plus_times(-turns - 1, &length)?)?.below(Expr::Int(0));
            remainder = is_within.select(self.expr(&index.plus_times(-turns, &length)?)?, remainder);
        }
        for room in [index.plus(&length)?, length.scaled(3)?.minus(&index)?] {
            add_needs(&mut needs, &[Need::not_negative(room.minus(&Polynomial::constant(1))?)]);
        }
        Some(Affine::exact(Polynomial::varying(remainder), signed, needs))
    }

    /// `x < bound` on unsigned numbers, where `x` may have gone below zero: that tests both ends of a range at once.
    fn range_test(&mut self, [index, bound]: [Value; 2], needs: &mut Vec<Need>) -> Option<Expr> {
        let tested = self.affine(index).filter(|it| it.value.varies() && !it.is_unsigned_value)?;
        let may_be_negative = tested.value.terms().any(|(_, coefficient)| coefficient < 0)
            || tested.value.terms().filter(|(term, _)| term.varying.is_some()).count() > 1
            || tested.is_signed_value;
        let is_moderate =
            self.function.ty(bound).bits() >= 32 && self.function.constant(bound).is_none_or(|it| it >= 0);
        if !may_be_negative || !self.invariants.contains(&bound) || !is_moderate {
            return None;
        }
        let mut own = Vec::new();
        let (index, bound) = (self.exact_expr(index, true, &mut own)?, self.exact(bound, true, &mut own)?);
        let test = Expr::Int(0).at_most(index.clone()).and(index.below(self.expr(&bound)?));
        own.push(Need::not_negative(bound));
        add_needs(needs, &own);
        Some(test)
    }

    fn quasi_affine_operation(&mut self, op: Binary, left: Value, right: Value) -> Option<Affine> {
        let constant = self.function.constant(right);
        let divisor = || constant.filter(|&divisor| divisor > 0).map(Expr::Int);
        let power = || constant.filter(|shift| (0..31).contains(shift)).map(|shift| Expr::Int(1 << shift));
        let mut needs = Vec::new();
        if op == Binary::And {
            // Low bits are the same whether or not the value has wrapped.
            let modulus = constant.filter(|&mask| (0..1 << 30).contains(&mask) && mask & (mask + 1) == 0)? + 1;
            let operand = self.affine(left)?;
            let low = Polynomial::varying(self.expr(&operand.value)?.apply(Operator::FloorRem, Expr::Int(modulus)));
            return Some(Affine { is_unsigned_value: true, ..Affine::signed(low, operand.needs) });
        }
        let (operator, signed, right) = match op {
            Binary::SDiv => (Operator::Div, true, divisor()?),
            Binary::SRem => (Operator::Rem, true, divisor()?),
            Binary::UDiv => (Operator::FloorDiv, false, divisor()?),
            Binary::URem => (Operator::FloorRem, false, divisor()?),
            Binary::AShr => (Operator::FloorDiv, true, power()?),
            Binary::LShr => (Operator::FloorDiv, false, power()?),
            Binary::SMin => (Operator::Min, true, self.exact_expr(right, true, &mut needs)?),
            Binary::SMax => (Operator::Max, true, self.exact_expr(right, true, &mut needs)?),
            Binary::UMin => (Operator::Min, false, self.exact_expr(right, false, &mut needs)?),
            Binary::UMax => (Operator::Max, false, self.exact_expr(right, false, &mut needs)?),
            _ => return None,
        };
        let value = Polynomial::varying(self.exact_expr(left, signed, &mut needs)?.apply(operator, right));
        Some(Affine::exact(value, signed, needs))
    }

    /// A `bool` as a condition on counters and parameters, adding to `needs` what that takes.
    pub fn condition(&mut self, value: Value, needs: &mut Vec<Need>) -> Option<Expr> {
        if !self.conditions.contains_key(&value) {
            let mut own = Vec::new();
            let mut found = self.decompose_condition(value, &mut own).filter(is_simple);
            if self.invariants.contains(&value) && (found.is_none() || !own.is_empty()) {
                let flag = self.parameter(ParameterSource::Value(value));
                (found, own) = (Some(Expr::Int(1).at_most(Expr::parameter(flag as usize))), Vec::new());
            }
            self.conditions.insert(value, found.map(|condition| (condition, own)));
        }
        let (condition, own) = self.conditions[&value].as_ref()?;
        add_needs(needs, own);
        Some(condition.clone())
    }

    fn decompose_condition(&mut self, value: Value, needs: &mut Vec<Need>) -> Option<Expr> {
        let data = self.function[self.function.def_inst(value)?].clone();
        let mut operand = |position: usize| self.condition(data.args[position], needs);
        match data.op {
            Op::Const(truth) => Some(Expr::Bool(truth != 0)),
            Op::Binary(Binary::And) => Some(operand(0)?.and(operand(1)?)),
            Op::Binary(Binary::Or) => Some(operand(0)?.or(operand(1)?)),
            Op::Binary(Binary::Xor) => {
                let (left, right) = (operand(0)?, operand(1)?);
                Some(left.clone().and(right.negated()).or(left.negated().and(right)))
            }
            Op::Select => {
                let condition = operand(0)?;
                Some(condition.negated().and(operand(2)?).or(condition.and(operand(1)?)))
            }
            // As one flag, an invariant `!=` splits no set in two.
            Op::Compare(Compare::Eq | Compare::Ne) if self.invariants.contains(&value) => None,
            Op::Compare(compare) if self.function.ty(data.args[0]).is_int() => {
                let (signed, (first, second)) = (!is_unsigned(compare), (data.args[0], data.args[1]));
                let in_range = match compare {
                    Compare::ULt | Compare::UGe => self.range_test([first, second], needs),
                    Compare::UGt | Compare::ULe => self.range_test([second, first], needs),
                    _ => None,
                };
                if let Some(test) = in_range {
                    return Some(if matches!(compare, Compare::ULt | Compare::UGt) { test } else { test.negated() });
                }
                let (left, right) =
                    (self.exact(data.args[0], signed, needs)?, self.exact(data.args[1], signed, needs)?);
                let (difference, zero) = (self.expr(&left.minus(&right)?)?, Expr::Int(0));
                Some(match compare {
                    Compare::Eq => difference.equals(zero),
                    Compare::Ne => difference.equals(zero).negated(),
                    Compare::SLt | Compare::ULt => difference.below(zero),
                    Compare::SLe | Compare::ULe => difference.at_most(zero),
                    Compare::SGt | Compare::UGt => zero.below(difference),
                    _ => zero.at_most(difference),
                })
            }
            _ => None,
        }
    }
}
