//! A region's size as a function of its inputs, small enough to be printed into the C text.
//!
//! It spares a small hot loop the call to the region's host code, so it is a few integer operations: a product of
//! trip counts. It computes invariant integers as the source does, and makes an invariant load only where the source
//! certainly would, or on a page that such a load has read.

use polygpu_ir::{Binary, Builder, Cast, Compare, Function, Linkage, Op, Type, Value, ValueMap};
use polygpu_poly::{Expr, Operator, Symbol};
use polygpu_scop::{AssumptionKind, InvariantLoad, ParameterSource, Scop};

use super::estimate::UNKNOWN_TRIPS;
use super::idioms::speculate;
use super::index::{Indices, Magnitude};

/// No machine has smaller pages.
const PAGE_BYTES: i64 = 4096;

/// A trip count such as `n - 2` is taken to be `n`.
const NEGLIGIBLE_TRIPS: i64 = 4;

struct SizeTest<'a> {
    scop: &'a Scop,
    values: ValueMap,
    /// The address of each load so far, and whether it was made.
    loads: Vec<(Value, Value)>,
    /// Whether every load so far that the source may reach was made.
    is_informed: Value,
    /// Whether the region's own checks would pass so far. If not, an address may come from a load that was not made.
    is_viable: Value,
}

/// Gives an `i64` size and a constant `f64` weight, whose product is about the work, or more.
///
/// None if the work depends on a load that might fault, or on more than the C text can print.
pub fn size_test(scop: &Scop) -> Option<Function> {
    let source = &scop.function;
    let inputs = &source.params()[..source.params().len() - 1];
    let mut function = Function::new("size_test", Linkage::Internal, &source.types(inputs), &[Type::I64, Type::F64]);
    let values = inputs.iter().copied().zip(function.params().to_vec()).collect();
    let builder = &mut Builder::new(&mut function);
    let yes = builder.bool(true);
    let mut test = SizeTest { scop, values, loads: Vec::new(), is_informed: yes, is_viable: yes };
    let (products, weight) = largest_products(scop)?;
    let mut size = builder.int(Type::I64, 0);
    for factors in products {
        let mut product = builder.int(Type::I64, 1);
        for factor in &factors {
            // This may wrap, but not in a run that would ever end.
            let trips = test.indices(builder, factor)?.value(builder, factor);
            product = builder.binary(Binary::Mul, product, trips);
        }
        size = builder.binary(Binary::Add, size, product);
    }
    let unknown = builder.int(Type::I64, i64::MAX);
    let results = [builder.select(test.is_informed, size, unknown), builder.float(Type::F64, weight)];
    builder.return_(&results);
    Some(function)
}

/// The trip counts of each nest but those that are constant, without the nests whose counts another has too. And the
/// operations of all nests for each of those trips.
fn largest_products(scop: &Scop) -> Option<(Vec<Vec<Expr>>, f64)> {
    let (mut products, mut weight) = (vec![Vec::new()], 1.0);
    for work in scop.statements.iter().flat_map(|statement| &statement.work) {
        let (mut operations, mut factors, mut ranges) = (f64::from(work.operations), Vec::new(), Vec::new());
        for &index in &work.loops {
            let Some(range) = &scop.loops[index].range else {
                operations *= UNKNOWN_TRIPS;
                continue;
            };
            match most_trips(range, &ranges)? {
                // Each round waits for the device, so one alone must be worth that.
                _ if scop.loops[index].is_open() => {}
                Expr::Int(trips) => operations *= trips.max(1) as f64,
                trips => factors.push(trips),
            }
            ranges.push((Symbol::Counter(ranges.len() as u32), range.clone()));
        }
        weight += operations;
        products.push(factors);
    }
    let divides = |part: &[Expr], whole: &[Expr]| {
        let count = |factors: &[Expr], factor| factors.iter().filter(|&other| other == factor).count();
        part.iter().all(|factor| count(part, factor) <= count(whole, factor))
    };
    products.sort_by_key(|factors| std::cmp::Reverse(factors.len()));
    let mut largest: Vec<Vec<Expr>> = Vec::new();
    for factors in products {
        if !largest.iter().any(|whole| divides(&factors, whole)) {
            largest.push(factors);
        }
    }
    Some((largest, weight))
}

/// The length of a range wherever the `outer` counters are, in terms of the parameters.
fn most_trips([first, last]: &[Expr; 2], outer: &[(Symbol, [Expr; 2])]) -> Option<Expr> {
    let mut trips = (last.clone() - first.clone() + Expr::Int(1)).normal();
    for counter in outer.iter().rev() {
        trips = trips.greatest(std::slice::from_ref(counter))?.normal();
    }
    match trips.linear().filter(|linear| !linear.coefficients.is_empty()) {
        Some(linear) if (-NEGLIGIBLE_TRIPS..0).contains(&linear.constant) => {
            Some((trips - Expr::Int(linear.constant)).normal())
        }
        _ => Some(trips),
    }
}

impl SizeTest<'_> {
    /// With the parameters of `expr` bound.
    fn indices(&mut self, builder: &mut Builder, expr: &Expr) -> Option<Indices> {
        let mut indices = Indices::new(Type::I64);
        for symbol in expr.symbols() {
            let Symbol::Parameter(index) = symbol else { return None };
            indices.bind(symbol, self.parameter(builder, index as usize)?, Magnitude::parameter(index as usize));
        }
        Some(indices)
    }

    fn parameter(&mut self, builder: &mut Builder, index: usize) -> Option<Value> {
        match &self.scop.parameters[index].source {
            &ParameterSource::Value(value) => {
                let value = self.value(builder, value)?;
                Some(builder.resize(value, Type::I64, true))
            }
            ParameterSource::Product(factors) => {
                let factors: Vec<Value> =
                    factors.iter().map(|&factor| self.parameter(builder, factor as usize)).collect::<Option<_>>()?;
                factors.into_iter().reduce(|product, factor| builder.binary(Binary::Mul, product, factor))
            }
        }
    }

    /// Where its arithmetic would wrap, the region is not viable.
    fn condition(&mut self, builder: &mut Builder, condition: &Expr) -> Option<Value> {
        let (operator, [left, right]) = match condition {
            Expr::Bool(truth) => return Some(builder.bool(*truth)),
            Expr::Binary(operator, operands) => (*operator, &**operands),
            _ => return None,
        };
        if let Operator::And | Operator::Or = operator {
            let (left, right) = (self.condition(builder, left)?, self.condition(builder, right)?);
            return Some(builder.binary(if operator == Operator::And { Binary::And } else { Binary::Or }, left, right));
        }
        let (comparison, is_exact) = match one_against_constant(operator, left, right) {
            Some(simple) => (simple, true),
            None => (condition.clone(), false),
        };
        let mut indices = self.indices(builder, &comparison)?;
        let holds = indices.value(builder, &comparison);
        for symbol in comparison.symbols() {
            let Symbol::Parameter(index) = symbol else { return None };
            let limit = if is_exact { f64::INFINITY } else { indices.limits.parameters[&(index as usize)] };
            let fits = self.is_within(builder, index as usize, limit)?;
            self.is_viable = builder.binary(Binary::And, self.is_viable, fits);
        }
        (is_exact || !indices.limits.unattainable).then_some(holds)
    }

    /// Whether a parameter has been computed without wrapping, and is no further from zero than `limit`.
    fn is_within(&mut self, builder: &mut Builder, index: usize, limit: f64) -> Option<Value> {
        match &self.scop.parameters[index].source {
            &ParameterSource::Value(value) if limit >= 2f64.powi(self.scop.function.ty(value).bits() as i32 - 1) => {
                Some(builder.bool(true))
            }
            ParameterSource::Value(_) => {
                let (value, limit) = (self.parameter(builder, index)?, limit.min(1e18) as i64);
                let shifted = builder.binary_int(Binary::Add, value, limit);
                Some(builder.compare_int(Compare::ULe, shifted, 2 * limit.max(0)))
            }
            ParameterSource::Product(factors) => {
                let each = limit.min(2f64.powi(62)).powf((factors.len() as f64).recip()).floor();
                factors.iter().try_fold(builder.bool(true), |all, &factor| {
                    let fits = self.is_within(builder, factor as usize, each)?;
                    Some(builder.binary(Binary::And, all, fits))
                })
            }
        }
    }

    fn value(&mut self, builder: &mut Builder, value: Value) -> Option<Value> {
        if let Some(&known) = self.values.get(&value) {
            return Some(known);
        }
        let (scop, ty) = (self.scop, self.scop.function.ty(value));
        let inst = scop.function.def_inst(value).filter(|_| !ty.is_float())?;
        let data = &scop.function[inst];
        let args: Vec<Value> = data.args.iter().map(|&arg| self.value(builder, arg)).collect::<Option<_>>()?;
        let result = match data.op {
            Op::Load => self.load(builder, scop.invariant_loads.iter().find(|load| load.inst == inst)?, args[0], ty)?,
            ref op => speculate(builder, op, &args, ty),
        };
        self.values.insert(value, result);
        Some(result)
    }

    /// None if nothing has been read.
    fn is_on_a_read_page(&self, builder: &mut Builder, address: Value) -> Option<Value> {
        let mut any = None;
        for &(other, was_made) in &self.loads {
            let [one, other] = [address, other].map(|pointer| builder.cast(Cast::Bits, pointer, Type::I64));
            let differing_bits = builder.binary(Binary::Xor, one, other);
            let is_near = builder.compare_int(Compare::ULt, differing_bits, PAGE_BYTES);
            let is_safe = builder.binary(Binary::And, is_near, was_made);
            any = Some(any.map_or(is_safe, |earlier| builder.binary(Binary::Or, earlier, is_safe)));
        }
        any
    }

    /// Zero where the source does not reach the load, or the region's own checks would fail.
    fn load(&mut self, builder: &mut Builder, load: &InvariantLoad, address: Value, ty: Type) -> Option<Value> {
        let scop = self.scop;
        for &assumption in &load.assumptions {
            let AssumptionKind::Never(violation) = &scop.assumptions[assumption].kind else { return None };
            let holds = self.condition(builder, &violation.negated())?;
            self.is_viable = builder.binary(Binary::And, self.is_viable, holds);
        }
        let mut is_reached = self.condition(builder, &load.context)?;
        is_reached = builder.binary(Binary::And, is_reached, self.is_viable);
        is_reached = builder.binary(Binary::And, is_reached, self.is_informed);
        if load.speculative {
            let (is_safe, is_needless) = (self.is_on_a_read_page(builder, address)?, builder.not(is_reached));
            let is_known = builder.binary(Binary::Or, is_safe, is_needless);
            self.is_informed = builder.binary(Binary::And, self.is_informed, is_known);
            is_reached = builder.binary(Binary::And, is_reached, is_safe);
        }
        self.loads.push((address, is_reached));
        let zero = builder.int(ty, 0);
        Some(builder.if_else(is_reached, |builder| vec![builder.load(ty, address)], |_| vec![zero])[0])
    }
}

/// The same comparison between one symbol and a constant, if it is that. It needs no arithmetic.
fn one_against_constant(operator: Operator, left: &Expr, right: &Expr) -> Option<Expr> {
    let difference = (left.clone() - right.clone()).linear()?;
    let terms: Vec<_> = difference.coefficients.into_iter().collect();
    match terms[..] {
        [(symbol, 1)] => Some(Expr::Symbol(symbol).apply(operator, Expr::Int(difference.constant.checked_neg()?))),
        [(symbol, -1)] => Some(Expr::Int(difference.constant).apply(operator, Expr::Symbol(symbol))),
        _ => None,
    }
}
