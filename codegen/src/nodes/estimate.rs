//! How much work a region has, for the cost model. Each loop is taken at the middle of the loops around it.

use polygpu_abi::LAUNCHES_PER_PAUSE;
use polygpu_ir::{Binary, Builder, Compare, Type, Value};
use polygpu_poly::{Expr, Operator, Symbol};
use polygpu_schedule::{Kernel, Node, Plan, Role};
use polygpu_scop::Scop;
use rustc_hash::FxHashMap;

/// A guess at the iterations of a loop whose bounds depend on data.
pub const UNKNOWN_TRIPS: f64 = 32.0;

/// Gives a parameter as an `f64`, if it can be had.
pub type Parameters<'a> = dyn FnMut(&mut Builder, usize) -> Option<Value> + 'a;

pub struct Estimator<'a> {
    parameters: &'a mut Parameters<'a>,
    middles: FxHashMap<Symbol, Value>,
    /// The mean iterations of the loops that have been sampled.
    pub trips: FxHashMap<usize, Value>,
}

fn extreme(builder: &mut Builder, compare: Compare, left: Value, right: Value) -> Value {
    let left_wins = builder.compare(compare, left, right);
    builder.select(left_wins, left, right)
}

impl<'a> Estimator<'a> {
    pub fn new(parameters: &'a mut Parameters<'a>) -> Estimator<'a> {
        Estimator { parameters, middles: FxHashMap::default(), trips: FxHashMap::default() }
    }

    /// `amount` times the iterations of those of these nested loops that count.
    pub fn repeat(
        &mut self,
        builder: &mut Builder,
        scop: &Scop,
        amount: f64,
        loops: impl IntoIterator<Item = (usize, bool)>,
    ) -> Option<Value> {
        let (mut amount, mut depth) = (builder.float(Type::F64, amount), 0);
        for (index, counts) in loops {
            let trips = match &scop.loops[index].expected_range() {
                Some(range) => self.enter(builder, Symbol::Counter(depth), range)?,
                None => self.trips.get(&index).copied().unwrap_or_else(|| builder.float(Type::F64, UNKNOWN_TRIPS)),
            };
            depth += u32::from(scop.loops[index].range.is_some());
            amount = if counts { builder.binary(Binary::FMul, amount, trips) } else { amount };
        }
        Some(amount)
    }

    /// The operations of these statements.
    pub fn work(&mut self, builder: &mut Builder, scop: &Scop, statements: &[usize]) -> Option<Value> {
        let mut total = builder.float(Type::F64, 0.0);
        for work in statements.iter().flat_map(|&statement| &scop.statements[statement].work) {
            let operations =
                self.repeat(builder, scop, work.operations.into(), work.loops.iter().map(|&it| (it, true)))?;
            total = builder.binary(Binary::FAdd, total, operations);
        }
        Some(total)
    }

    pub fn work_of(&mut self, builder: &mut Builder, scop: &Scop, kernel: &Kernel) -> Option<Value> {
        let work = self.work(builder, scop, &kernel.statements)?;
        self.if_launched(builder, kernel, work)
    }

    /// `amount`, or zero if other kernels do the work.
    fn if_launched(&mut self, builder: &mut Builder, kernel: &Kernel, amount: Value) -> Option<Value> {
        let (is_launched, zero) = (self.value(builder, &kernel.only_if)?, builder.float(Type::F64, 0.0));
        Some(builder.select(is_launched, amount, zero))
    }

    /// The launches of each kernel, and the threads of a typical one, in the order of the kernels.
    pub fn launches(
        &mut self,
        builder: &mut Builder,
        plan: &Plan,
        nodes: &[Node],
        runs: Value,
        depth: u32,
    ) -> Option<Vec<[Value; 2]>> {
        let mut found = Vec::new();
        for node in nodes {
            match node {
                Node::Loop { bounds, body } | Node::Rounds { bounds, body, .. } => {
                    let range = match node {
                        Node::Rounds { expected, .. } => expected.clone(),
                        _ => bounds.widest_range(0),
                    };
                    let trips = self.enter(builder, Symbol::Time(depth), &range)?;
                    let runs = builder.binary(Binary::FMul, runs, trips);
                    found.extend(self.launches(builder, plan, body, runs, depth + 1)?);
                }
                Node::Pause { is_reached, .. } => {
                    let [each, zero] = [LAUNCHES_PER_PAUSE, 0.0].map(|count| builder.float(Type::F64, count));
                    let is_typical = self.value(builder, is_reached)?;
                    let (each, last) = (builder.select(is_typical, each, zero), found.last_mut());
                    let [launches, _]: &mut [Value; 2] = last.expect("a launch sets the flag");
                    let waits = builder.binary(Binary::FMul, runs, each);
                    *launches = builder.binary(Binary::FAdd, *launches, waits);
                }
                Node::Written(_) => {}
                &Node::Launch(index) => {
                    let (kernel, one) = (&plan.kernels[index], builder.float(Type::F64, 1.0));
                    let mut threads =
                        builder.float(Type::F64, kernel.team.as_ref().map_or(1, |team| team.threads).into());
                    for axis in 0..kernel.axes.len() {
                        let extent =
                            self.enter(builder, kernel.symbols.coordinate(axis), &kernel.bounds.widest_range(axis))?;
                        threads = builder.binary(Binary::FMul, threads, extent);
                    }
                    if let Some(reduction) = &kernel.reduction {
                        let is_accumulating = matches!(reduction.role, Role::Accumulate(_));
                        for bounds in [&reduction.rows].into_iter().chain(is_accumulating.then_some(&reduction.steps)) {
                            for dimension in 0..bounds.dimensions {
                                let extent =
                                    self.enter(builder, kernel.symbols.coordinate(0), &bounds.widest_range(dimension))?;
                                threads = builder.binary(Binary::FMul, threads, extent);
                            }
                        }
                    }
                    let runs = self.if_launched(builder, kernel, runs)?;
                    found.push([runs, extreme(builder, Compare::FGt, threads, one)]);
                }
            }
        }
        Some(found)
    }

    /// Puts `symbol` at the middle of a range, and gives the range's length.
    fn enter(&mut self, builder: &mut Builder, symbol: Symbol, [first, last]: &[Expr; 2]) -> Option<Value> {
        let length =
            self.value(builder, &(last.clone() - first.clone() + Expr::Int(1)).apply(Operator::Max, Expr::Int(0)))?;
        let (ends, half) = (self.value(builder, &(first.clone() + last.clone()))?, builder.float(Type::F64, 0.5));
        self.middles.insert(symbol, builder.binary(Binary::FMul, ends, half));
        Some(length)
    }

    pub fn value(&mut self, builder: &mut Builder, expr: &Expr) -> Option<Value> {
        let (operator, operands) = match expr {
            Expr::Int(value) => return Some(builder.float(Type::F64, *value as f64)),
            Expr::Symbol(Symbol::Parameter(index)) => return (self.parameters)(builder, *index as usize),
            Expr::Symbol(symbol) => return Some(self.middles[symbol]),
            Expr::Select(operands) => {
                let (condition, if_true) = (self.value(builder, &operands[0])?, self.value(builder, &operands[1])?);
                let if_false = self.value(builder, &operands[2])?;
                return Some(builder.select(condition, if_true, if_false));
            }
            Expr::Bool(truth) => return Some(builder.bool(*truth)),
            Expr::Binary(operator, operands) => (*operator, operands),
        };
        let (left, right) = (self.value(builder, &operands[0])?, self.value(builder, &operands[1])?);
        let divisor = if let Expr::Int(divisor) = operands[1] { divisor as f64 } else { 1.0 };
        Some(match operator {
            Operator::Add => builder.binary(Binary::FAdd, left, right),
            Operator::Sub => builder.binary(Binary::FSub, left, right),
            Operator::Mul => builder.binary(Binary::FMul, left, right),
            Operator::FloorDiv | Operator::Div => {
                let inverse = builder.float(Type::F64, divisor.recip());
                builder.binary(Binary::FMul, left, inverse)
            }
            Operator::FloorRem | Operator::Rem => builder.float(Type::F64, (divisor - 1.0) / 2.0),
            Operator::Min => extreme(builder, Compare::FLt, left, right),
            Operator::Max => extreme(builder, Compare::FGt, left, right),
            Operator::Equal => builder.compare(Compare::FEq, left, right),
            Operator::AtMost => builder.compare(Compare::FLe, left, right),
            Operator::And => builder.select(left, right, left),
            Operator::Or => builder.select(left, left, right),
        })
    }
}
