//! The host's values of a region's invariants: its loads, what is computed from them, and the parameters.
//!
//! Each is built on first use, after what it depends on. Every use that may be the first is outside all loops and
//! conditions of the host code.

use polygpu_abi::Decline;
use polygpu_ir::{Binary, Builder, Cast, Compare, Inst, Op, Type, Value, ValueMap};
use polygpu_poly::{Expr, Symbol};
use polygpu_scop::{InvariantLoad, ParameterSource, Scop};
use rustc_hash::FxHashMap;

use super::checks::{self, Checked};
use super::estimate::Estimator;
use super::idioms::speculate;
use super::index::{Indices, Magnitude};
use super::runtime::{Link, allocate};

pub struct Invariants<'a> {
    pub scop: &'a Scop,
    pub link: Link,
    /// Has the parameters that have been built.
    pub indices: Indices,
    /// The mean iterations of the loops that have been sampled.
    pub trips: FxHashMap<usize, Value>,
    values: ValueMap,
    checked_assumptions: Vec<bool>,
    /// For each parameter, the constants of its range check. They are filled in once all limits are known.
    range_checks: Vec<(usize, [Inst; 2])>,
}

impl<'a> Invariants<'a> {
    /// `arguments` are the values of the region's own parameters.
    pub fn new(scop: &'a Scop, link: Link, arguments: &[Value]) -> Invariants<'a> {
        let values = scop.function.params().iter().copied().zip(arguments.iter().copied()).collect();
        let checked_assumptions = vec![false; scop.assumptions.len()];
        Invariants {
            scop,
            link,
            indices: Indices::new(Type::I64),
            trips: FxHashMap::default(),
            values,
            checked_assumptions,
            range_checks: Vec::new(),
        }
    }

    pub fn value(&mut self, builder: &mut Builder, value: Value) -> Value {
        if let Some(&known) = self.values.get(&value) {
            return known;
        }
        let (scop, ty) = (self.scop, self.scop.function.ty(value));
        let inst = scop.function.def_inst(value).expect("the region's parameters are known from the start");
        let args: Vec<Value> = scop.function[inst].args.iter().map(|&arg| self.value(builder, arg)).collect();
        let result = match scop.invariant_loads.iter().find(|load| load.inst == inst) {
            Some(load) => self.load(builder, load, args[0], ty),
            None => speculate(builder, &scop.function[inst].op, &args, ty),
        };
        self.values.insert(value, result);
        result
    }

    /// The loaded value where the source reaches the load, and zero elsewhere.
    fn load(&mut self, builder: &mut Builder, load: &InvariantLoad, address: Value, ty: Type) -> Value {
        load.assumptions.iter().for_each(|&assumption| self.check_assumption(builder, assumption));
        let (is_reached, link) = (self.expr(builder, &load.context), self.link);
        let read = |builder: &mut Builder| {
            if !load.speculative {
                return vec![builder.load(ty, address)];
            }
            let copy = allocate::<u64>(builder, 1);
            let could = link.try_read(builder, copy, address, ty);
            let failed = builder.compare_int(Compare::Eq, could, 0);
            link.decline_if(builder, failed, Decline::Unreadable);
            vec![builder.load(ty, copy)]
        };
        builder.if_else(is_reached, read, |builder| vec![builder.int(ty, 0)])[0]
    }

    pub fn parameter(&mut self, builder: &mut Builder, index: usize) -> Value {
        let symbol = Symbol::Parameter(index as u32);
        if let Some(known) = self.indices.bound(symbol) {
            return known;
        }
        let value = match &self.scop.parameters[index].source {
            &ParameterSource::Value(value) => {
                let value = self.value(builder, value);
                builder.resize(value, Type::I64, true)
            }
            ParameterSource::Product(factors) => {
                let product =
                    factors.iter().fold(Expr::Int(1), |product, &factor| product * Expr::parameter(factor as usize));
                self.polynomial(builder, &product)
            }
        };
        // `-limit <= value <= limit` is `value + limit <= 2 * limit` on unsigned numbers.
        let constants = [0, -1].map(|bits| builder.inst(Op::Const(bits), &[], &[Type::I64]));
        let [limit, width] = constants.map(|constant| builder.function[constant].results[0]);
        let shifted = builder.binary(Binary::Add, value, limit);
        let is_outside = builder.compare(Compare::UGt, shifted, width);
        self.link.decline_if(builder, is_outside, Decline::Assumption);
        self.range_checks.push((index, constants));
        self.indices.bind(symbol, value, Magnitude::parameter(index));
        value
    }

    pub fn estimate<T>(&mut self, run: impl FnOnce(&mut Estimator) -> Option<T>) -> T {
        let trips = self.trips.clone();
        let mut parameter = |builder: &mut Builder, index| {
            let value = self.parameter(builder, index);
            Some(builder.cast(Cast::SToF, value, Type::F64))
        };
        let mut estimator = Estimator::new(&mut parameter);
        estimator.trips = trips;
        run(&mut estimator).expect("the host has every parameter")
    }

    /// Builds the parameters that `expr` uses.
    pub fn prepare(&mut self, builder: &mut Builder, expr: &Expr) {
        for symbol in expr.symbols() {
            if let Symbol::Parameter(index) = symbol {
                self.parameter(builder, index as usize);
            }
        }
    }

    pub fn expr(&mut self, builder: &mut Builder, expr: &Expr) -> Value {
        self.prepare(builder, expr);
        self.indices.value(builder, expr)
    }

    /// An expression that may multiply parameters. If that overflows, the original code runs.
    pub fn polynomial(&mut self, builder: &mut Builder, expr: &Expr) -> Value {
        self.prepare(builder, expr);
        let mut checked = Checked::new(builder);
        let [value, _] = checked.interval(builder, &self.indices, expr, &[]);
        self.link.decline_if(builder, checked.overflowed, Decline::Assumption);
        value
    }

    pub fn check_assumption(&mut self, builder: &mut Builder, index: usize) {
        if !std::mem::replace(&mut self.checked_assumptions[index], true) {
            let scop = self.scop;
            let is_violated = checks::violation(builder, self, &scop.assumptions[index].kind);
            self.link.decline_for_line_if(builder, is_violated, Decline::Assumption, scop.assumptions[index].loc.line);
        }
    }

    /// Puts the limits into the parameters' range checks.
    pub fn finish(self, builder: &mut Builder) {
        for (parameter, [limit, width]) in self.range_checks {
            if let Some(&bound) = self.indices.limits.parameters.get(&parameter) {
                builder.function[limit].op = Op::Const(bound as i64);
                builder.function[width].op = Op::Const((bound as i64).wrapping_mul(2));
            }
        }
    }
}
