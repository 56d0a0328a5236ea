//! Between [`Expr`] and isl's sets, relations and functions.

use std::ffi::CString;

use crate::objects::{Aff, BasicSet, Constraint, ConstraintList, Ctx, Dim, Id, LocalSpace, PwAff, Space, Val, bind};
use crate::{Error, Expr, Map, Operator, Result, Set, Symbol};

bind! {
    PwAff {
        fn constant(domain: &Set, value: &Val) -> PwAff = makes isl_pw_aff_val_on_domain;
        fn parameter(domain: &Set, id: &Id) -> PwAff = makes isl_pw_aff_param_on_domain_id;
        fn dimension(space: &LocalSpace, dim: Dim, position: u32) -> PwAff = makes isl_pw_aff_var_on_domain;
        fn add(other: &PwAff) -> PwAff = takes isl_pw_aff_add;
        fn sub(other: &PwAff) -> PwAff = takes isl_pw_aff_sub;
        fn mul(other: &PwAff) -> PwAff = takes isl_pw_aff_mul;
        fn div(other: &PwAff) -> PwAff = takes isl_pw_aff_div;
        fn floor() -> PwAff = takes isl_pw_aff_floor;
        fn truncated_quotient(other: &PwAff) -> PwAff = takes isl_pw_aff_tdiv_q;
        fn truncated_remainder(other: &PwAff) -> PwAff = takes isl_pw_aff_tdiv_r;
        fn min(other: &PwAff) -> PwAff = takes isl_pw_aff_min;
        fn max(other: &PwAff) -> PwAff = takes isl_pw_aff_max;
        fn where_equal(other: &PwAff) -> Set = takes isl_pw_aff_eq_set;
        fn where_at_most(other: &PwAff) -> Set = takes isl_pw_aff_le_set;
        fn within(set: &Set) -> PwAff = takes isl_pw_aff_intersect_domain;
        fn outside(set: &Set) -> PwAff = takes isl_pw_aff_subtract_domain;
        fn join(other: &PwAff) -> PwAff = takes isl_pw_aff_union_add;
    }
    Aff {
        fn space() -> Space = keeps isl_aff_get_domain_space;
        fn size(dim: Dim) -> Result<u32> = keeps isl_aff_dim;
        fn denominator() -> Val = keeps isl_aff_get_denominator_val;
        fn constant() -> Val = keeps isl_aff_get_constant_val;
        fn coefficient(dim: Dim, position: u32) -> Val = keeps isl_aff_get_coefficient_val;
        fn division(position: u32) -> Aff = keeps isl_aff_get_div;
        fn scale(factor: &Val) -> Aff = takes isl_aff_scale_val;
    }
    BasicSet {
        pub(crate) fn to_set() -> Set = takes isl_set_from_basic_set;
        fn size(dim: Dim) -> Result<u32> = keeps isl_basic_set_dim;
        fn constraint_count() -> Result<u32> = keeps isl_basic_set_n_constraint;
        fn without_redundancies() -> BasicSet = takes isl_basic_set_remove_redundancies;
        fn constraints() -> ConstraintList = keeps isl_basic_set_get_constraint_list;
    }
    Constraint {
        fn is_equality() -> Result<bool> = keeps isl_constraint_is_equality;
        fn is_definition_of_division() -> Result<bool> = keeps isl_constraint_is_div_constraint;
        fn aff() -> Aff = keeps isl_constraint_get_aff;
    }
}

impl Id {
    /// The tag is the kind, from 1 to 3, with the number above it. isl hashes and sorts ids by name, so distinct
    /// names keep its results free of addresses.
    fn tagged(kind: usize, number: usize) -> Id {
        let name = CString::new(format!("{kind}_{number:05}")).expect("digits hold no NUL");
        Id::new(Ctx, &name, number << 2 | kind)
    }

    pub(crate) fn of_symbol(symbol: Symbol) -> Id {
        match symbol {
            Symbol::Parameter(index) => Id::tagged(1, index as usize),
            Symbol::Time(depth) => Id::tagged(2, depth as usize),
            Symbol::Counter(_) | Symbol::Data(_) => unreachable!("counters are dimensions, and data is in no set"),
        }
    }

    pub(crate) fn of_statement(statement: usize) -> Id {
        Id::tagged(3, statement)
    }

    pub(crate) fn symbol(&self) -> Result<Symbol> {
        match (self.tag() & 3, (self.tag() >> 2) as u32) {
            (1, index) => Ok(Symbol::Parameter(index)),
            (2, depth) => Ok(Symbol::Time(depth)),
            _ => Err(Error),
        }
    }

    pub(crate) fn statement(&self) -> Result<usize> {
        if self.tag() & 3 == 3 { Ok(self.tag() >> 2) } else { Err(Error) }
    }
}

impl Set {
    pub fn universe(dimensions: usize) -> Set {
        Set::universe_of(&Space::for_set(Ctx, 0, dimensions as u32))
    }

    pub fn empty(dimensions: usize) -> Set {
        Set::empty_of(&Space::for_set(Ctx, 0, dimensions as u32))
    }

    /// The condition on symbols that always holds.
    pub fn always() -> Set {
        Set::universe_of(&Space::for_params(Ctx, 0))
    }

    pub fn never() -> Set {
        Set::empty_of(&Space::for_params(Ctx, 0))
    }

    pub fn dimensions(&self) -> Result<usize> {
        Ok(self.size(Dim::Out)? as usize)
    }

    /// All points of this set's space.
    pub fn everywhere(&self) -> Set {
        Set::universe_of(&self.space())
    }

    /// This set with one more dimension, unconstrained.
    pub fn extended(&self) -> Set {
        self.add_dims(Dim::Out, 1)
    }

    /// The same points as instances of a statement.
    pub fn of_statement(&self, statement: usize) -> Set {
        self.with_tuple(&Id::of_statement(statement))
    }

    /// The points at which `condition` holds.
    pub fn such_that(&self, condition: &Expr) -> Set {
        self.intersect(&self.everywhere().solutions(condition))
    }

    /// The points that are in the set for some value of `symbol`.
    pub fn for_some(&self, symbol: Symbol) -> Set {
        self.project_out_param(&Id::of_symbol(symbol))
    }

    /// The relation from each point to these functions of it.
    pub fn map_to(&self, functions: &[Expr]) -> Map {
        functions.iter().fold(Map::from_domain(self), |map, function| {
            map.append_range(&Map::from_function(&self.function(function)))
        })
    }

    /// The value that `function` has on the set, if the symbols determine it.
    pub fn only_value(&self, function: Expr) -> Result<Option<Expr>> {
        let values = self.map_to(&[function]).range();
        if values.is_singleton()? { values.min(0).expr().map(Some) } else { Ok(None) }
    }

    /// A convex set that holds this one: the constraints that all its pieces share.
    pub fn hull(&self) -> Set {
        self.simple_hull().to_set()
    }

    /// The set as a union of convex sets.
    pub fn pieces(&self) -> Result<Vec<Set>> {
        Ok(self.basic_sets().items()?.iter().map(BasicSet::to_set).collect())
    }

    /// The set as convex sets that share no point.
    pub fn disjoint_pieces(&self) -> Result<Vec<Set>> {
        self.make_disjoint().pieces()
    }

    /// The condition for a point to be in the set.
    pub fn condition(&self) -> Result<Expr> {
        let mut any = Expr::Bool(false);
        for piece in self.explicit_divisions().basic_sets().items()? {
            let mut all = Expr::Bool(true);
            for constraint in piece.without_redundancies().constraints().items()? {
                if !constraint.is_definition_of_division()? {
                    all = all.and(constraint.condition()?);
                }
            }
            any = any.or(all);
        }
        Ok(any)
    }

    /// The ends of a one-dimensional set, read off its constraints. None unless it is convex and has no stride.
    pub(crate) fn plain_range(&self) -> Result<Option<[Expr; 2]>> {
        let [piece] = &self.basic_sets().items()?[..] else { return Ok(None) };
        if piece.size(Dim::Div)? > 0 {
            return Ok(None);
        }
        let (mut lower, mut upper) = (Vec::new(), Vec::new());
        for constraint in piece.without_redundancies().constraints().items()? {
            let (mut terms, constant) = constraint.aff().terms()?;
            let Some(own) = terms.iter().position(|(_, term)| *term == Expr::counter(0)) else { continue };
            // `factor * x + rest >= 0`, or `= 0`.
            let (factor, _) = terms.remove(own);
            let (sign, divisor) = (-factor.signum(), factor.abs());
            let quotient = |rounding: i64| {
                let terms = terms.iter().map(|(coefficient, term)| (sign * coefficient, term.clone()));
                Ok(Expr::sum(terms, (sign * constant).checked_add(rounding).ok_or(Error)?)
                    .apply(Operator::FloorDiv, Expr::Int(divisor)))
            };
            if constraint.is_equality()? {
                return Ok(Some([quotient(divisor - 1)?, quotient(0)?]));
            }
            if factor > 0 { lower.push(quotient(divisor - 1)?) } else { upper.push(quotient(0)?) }
        }
        let extreme =
            |ends: Vec<Expr>, operator| ends.into_iter().reduce(|all, end| all.apply(operator, end)).ok_or(Error);
        Ok(Some([extreme(lower, Operator::Max)?, extreme(upper, Operator::Min)?]))
    }

    /// `expr` as a function on this set's whole space.
    pub(crate) fn function(&self, expr: &Expr) -> PwAff {
        self.everywhere().evaluate(expr)
    }

    fn evaluate(&self, expr: &Expr) -> PwAff {
        let operand = |position: usize| self.evaluate(&expr.operands()[position]);
        match expr {
            Expr::Int(value) => PwAff::constant(self, &Val::new(Ctx, *value)),
            Expr::Symbol(Symbol::Counter(depth)) => PwAff::dimension(&self.space().local(), Dim::Out, *depth),
            Expr::Symbol(symbol) => PwAff::parameter(self, &Id::of_symbol(*symbol)),
            Expr::Select(operands) => {
                let chosen = self.solutions(&operands[0]);
                operand(1).within(&chosen).join(&operand(2).outside(&chosen))
            }
            Expr::Binary(operator, _) => {
                let (left, right) = (operand(0), operand(1));
                match operator {
                    Operator::Add => left.add(&right),
                    Operator::Sub => left.sub(&right),
                    Operator::Mul => left.mul(&right),
                    Operator::FloorDiv => left.div(&right).floor(),
                    Operator::FloorRem => left.sub(&left.div(&right).floor().mul(&right)),
                    Operator::Div => left.truncated_quotient(&right),
                    Operator::Rem => left.truncated_remainder(&right),
                    Operator::Min => left.min(&right),
                    Operator::Max => left.max(&right),
                    _ => unreachable!("a condition is no number"),
                }
            }
            Expr::Bool(_) => unreachable!("a condition is no number"),
        }
    }

    fn solutions(&self, condition: &Expr) -> Set {
        match (condition, condition.operands()) {
            (Expr::Bool(true), _) => self.clone(),
            (Expr::Bool(false), _) => Set::empty_of(&self.space()),
            (Expr::Binary(Operator::And, _), [left, right]) => self.solutions(left).intersect(&self.solutions(right)),
            (Expr::Binary(Operator::Or, _), [left, right]) => self.solutions(left).union(&self.solutions(right)),
            (Expr::Binary(Operator::Equal, _), [left, right]) => self.evaluate(left).where_equal(&self.evaluate(right)),
            (Expr::Binary(Operator::AtMost, _), [left, right]) => {
                // Both operands of these must pass, which keeps the set convex.
                let both = |operands: &[Expr], each: &dyn Fn(Expr) -> Expr| {
                    self.solutions(&Expr::all(operands.iter().cloned().map(each)))
                };
                match (left, right) {
                    (Expr::Binary(Operator::Max, operands), _) => {
                        both(&operands[..], &|operand| operand.at_most(right.clone()))
                    }
                    (_, Expr::Binary(Operator::Min, operands)) => {
                        both(&operands[..], &|operand| left.clone().at_most(operand))
                    }
                    _ => self.evaluate(left).where_at_most(&self.evaluate(right)),
                }
            }
            _ => unreachable!("a number is no condition"),
        }
    }
}

impl Map {
    /// `[a] -> [b]` where `condition` holds for counters 0 and 1.
    pub fn between_numbers(condition: &Expr) -> Map {
        let pairs = Set::universe(2).such_that(condition);
        pairs.map_to(&[Expr::counter(0)]).reverse().then(&pairs.map_to(&[Expr::counter(1)]))
    }

    /// The relation from a statement's instances, whose counters are the first `depth` of this relation's sources.
    pub fn from_statement(&self, statement: usize, depth: usize) -> Result<Map> {
        let inner = self.size(Dim::In)? - depth as u32;
        Ok(self.project_out(Dim::In, depth as u32, inner).with_tuple(Dim::In, &Id::of_statement(statement)))
    }

    /// The same relation between the instances of two other statements.
    pub fn between(&self, source: usize, sink: usize) -> Map {
        self.with_tuple(Dim::In, &Id::of_statement(source)).with_tuple(Dim::Out, &Id::of_statement(sink))
    }

    /// The number of constraints in all convex pieces. Divisions make isl's numbers grow, so they multiply it.
    pub fn complexity(&self) -> Result<u32> {
        let of_piece = |piece: &BasicSet| Ok(piece.constraint_count()? * (1 + piece.size(Dim::Div)?).pow(2));
        self.wrap().basic_sets().items()?.iter().map(of_piece).sum()
    }

    /// Each source followed by its target, as one point.
    pub fn pairs(&self) -> Set {
        self.wrap().flatten()
    }

    /// The statements of a relation between instances.
    pub fn statements(&self) -> Result<(usize, usize)> {
        Ok((self.source_statement()?, self.tuple(Dim::Out).statement()?))
    }

    pub fn source_statement(&self) -> Result<usize> {
        self.tuple(Dim::In).statement()
    }
}

impl PwAff {
    /// The function's value, which is arbitrary outside its domain.
    pub(crate) fn expr(&self) -> Result<Expr> {
        let mut pieces = self.pieces()?;
        let mut value = pieces.pop().map_or(Ok(Expr::Int(0)), |(_, last)| last.expr())?;
        for (domain, function) in pieces {
            let function = function.expr()?;
            if function != value {
                value = domain.condition()?.select(function, value);
            }
        }
        Ok(value)
    }
}

impl Aff {
    /// The value, rounded down.
    fn expr(&self) -> Result<Expr> {
        let denominator = self.denominator();
        let (terms, constant) = self.scale(&denominator).terms()?;
        Ok(Expr::sum(terms, constant).apply(Operator::FloorDiv, Expr::Int(denominator.to_i64()?)))
    }

    /// The terms and the constant of a function with integer coefficients.
    fn terms(&self) -> Result<(Vec<(i64, Expr)>, i64)> {
        let mut terms = Vec::new();
        for dim in [Dim::In, Dim::Param, Dim::Div] {
            for position in 0..self.size(dim)? {
                let coefficient = self.coefficient(dim, position).to_i64()?;
                if coefficient != 0 {
                    let term = match dim {
                        Dim::Param => Expr::Symbol(self.space().id(dim, position).symbol()?),
                        Dim::Div => self.division(position).expr()?,
                        _ => Expr::counter(position as usize),
                    };
                    terms.push((coefficient, term));
                }
            }
        }
        Ok((terms, self.constant().to_i64()?))
    }
}

impl Constraint {
    fn condition(&self) -> Result<Expr> {
        let (terms, constant) = self.aff().terms()?;
        let (positive, negative): (Vec<_>, Vec<_>) = terms.into_iter().partition(|&(coefficient, _)| coefficient > 0);
        let negative = negative.into_iter().map(|(coefficient, term)| (-coefficient, term));
        let (low, high) = match negative.len() {
            0 => (Expr::Int(-constant), Expr::sum(positive, 0)),
            _ => (Expr::sum(negative, 0), Expr::sum(positive, constant)),
        };
        Ok(if self.is_equality()? { low.equals(high) } else { low.at_most(high) })
    }
}
