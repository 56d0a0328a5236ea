//! A region's work as a function of its inputs, small enough to be printed into the C text.
//!
//! It spares a small hot loop the call to the region's host code. It computes invariant integers as the source does,
//! and makes an invariant load only where the source certainly would, or on a page that such a load has read.

use polygpu_ir::{Binary, Builder, Cast, Compare, Function, Linkage, Op, Type, Value, ValueMap};
use polygpu_poly::Symbol;
use polygpu_scop::{AssumptionKind, InvariantLoad, ParameterSource, Scop};

use super::estimate::Estimator;
use super::preload::divide_without_trap;

/// Conditions are evaluated in `f64`, which is exact for parameters whose squares are below this.
const EXACT_SQUARES: f64 = 1e22;

/// No machine has smaller pages.
const PAGE_BYTES: i64 = 4096;

struct SizeTest<'a> {
    scop: &'a Scop,
    values: ValueMap,
    /// The address of each load so far, and whether it was made.
    loads: Vec<(Value, Value)>,
    /// Whether every load so far that the source may reach was made.
    is_informed: Value,
}

/// None if the work depends on a load that might fault, or on more than the C text can print.
pub fn size_test(scop: &Scop) -> Option<Function> {
    let source = &scop.function;
    let inputs = &source.params()[..source.params().len() - 1];
    let mut function = Function::new("size_test", Linkage::Internal, &source.types(inputs), &[Type::F64]);
    let values = inputs.iter().copied().zip(function.params().to_vec()).collect();
    let builder = &mut Builder::new(&mut function);
    let mut test = SizeTest { scop, values, loads: Vec::new(), is_informed: builder.bool(true) };
    let all: Vec<usize> = (0..scop.statements.len()).collect();
    let work = Estimator::new(&mut |builder, index| test.parameter(builder, index)).work(builder, scop, &all)?;
    let unknown = builder.float(Type::F64, f64::MAX);
    let work = builder.select(test.is_informed, work, unknown);
    builder.return_(&[work]);
    Some(function)
}

impl SizeTest<'_> {
    fn parameter(&mut self, builder: &mut Builder, index: usize) -> Option<Value> {
        match &self.scop.parameters[index].source {
            &ParameterSource::Value(value) => {
                let value = self.value(builder, value)?;
                let value =
                    if builder.ty(value) == Type::Bool { builder.cast(Cast::ZExt, value, Type::I32) } else { value };
                Some(builder.cast(Cast::SToF, value, Type::F64))
            }
            ParameterSource::Product(factors) => {
                let factors: Vec<Value> =
                    factors.iter().map(|&factor| self.parameter(builder, factor as usize)).collect::<Option<_>>()?;
                factors.into_iter().reduce(|product, factor| builder.binary(Binary::FMul, product, factor))
            }
        }
    }

    fn value(&mut self, builder: &mut Builder, value: Value) -> Option<Value> {
        use Binary::*;
        if let Some(&known) = self.values.get(&value) {
            return Some(known);
        }
        let (scop, ty) = (self.scop, self.scop.function.ty(value));
        let inst = scop.function.def_inst(value).filter(|_| !ty.is_float())?;
        let data = &scop.function[inst];
        let args: Vec<Value> = data.args.iter().map(|&arg| self.value(builder, arg)).collect::<Option<_>>()?;
        let result = match data.op {
            Op::Load => self.load(builder, scop.invariant_loads.iter().find(|load| load.inst == inst)?, args[0], ty)?,
            Op::Binary(op @ (SDiv | UDiv | SRem | URem)) => divide_without_trap(builder, op, args[0], args[1]),
            ref op => builder.value(op.clone(), &args, ty),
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
        let mut condition = load.context.clone();
        for &assumption in &load.assumptions {
            let AssumptionKind::Never(violation) = &scop.assumptions[assumption].kind else { return None };
            condition = condition.and(violation.negated());
        }
        if condition.divides() {
            return None;
        }
        let mut is_reached =
            Estimator::new(&mut |builder, index| self.parameter(builder, index)).value(builder, &condition)?;
        for symbol in condition.symbols() {
            let Symbol::Parameter(index) = symbol else { return None };
            let source = &scop.parameters[index as usize].source;
            if !matches!(source, &ParameterSource::Value(value) if scop.function.ty(value) != Type::I64) {
                let (value, limit) =
                    (self.parameter(builder, index as usize)?, builder.float(Type::F64, EXACT_SQUARES));
                let square = builder.binary(Binary::FMul, value, value);
                let is_exact = builder.compare(Compare::FLt, square, limit);
                is_reached = builder.binary(Binary::And, is_reached, is_exact);
            }
        }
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
