//! The values that the counters have when a block runs, and the assumptions behind that.

use polygpu_ir::{Binary, Block, Cast, Compare, Flags, Function, Inst, Loc, Op, Value};
use polygpu_poly::{Expr, Operator, Set, Symbol};
use rustc_hash::FxHashMap;

use crate::affine::{Affine, Analysis, Need, is_unsigned};
use crate::paths::Path;
use crate::polynomial::Polynomial;
use crate::{Assumption, AssumptionKind, Error, Loop, ParameterSource, Product, Result};

/// A condition that would split a domain into more convex pieces is treated as one on data.
const MAX_PIECES: u32 = 8;

/// So is each further one that divides, after this many: isl's work grows steeply with the lattices that it must mix.
const MAX_DIVIDING_CONDITIONS: usize = 6;

/// One step from a block into a block nested in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Guard {
    /// The body of a `for`, `loop` or `scope`.
    Body(Inst),
    /// The branch of an `if` in which the condition has this value.
    Branch(Inst, bool),
}

impl Guard {
    pub fn of(function: &Function, block: Block) -> Option<Guard> {
        let owner = function.owner(block)?;
        Some(if function[owner].op == Op::If {
            Guard::Branch(owner, function[owner].blocks[0] == block)
        } else {
            Guard::Body(owner)
        })
    }

    /// The values that decide whether the block runs.
    pub fn operands(self, function: &Function) -> Vec<Value> {
        let (Guard::Body(inst) | Guard::Branch(inst, _)) = self;
        function[inst].args.iter().copied().take(2).collect()
    }
}

/// The steps from `outer` to `block`.
pub fn guards_of(function: &Function, mut block: Block, outer: Block) -> Vec<Guard> {
    let mut guards = Vec::new();
    while let Some(owner) = function.owner(block).filter(|_| block != outer) {
        guards.extend(Guard::of(function, block));
        block = function.parent(owner);
    }
    guards.reverse();
    guards
}

#[derive(Clone)]
pub struct Domain {
    /// One dimension for each affine loop.
    pub set: Set,
    /// The part of `set` in which the assumptions so far hold.
    assumed: Set,
    /// Every enclosing loop, affine or not.
    pub loops: Vec<usize>,
    /// Data decides whether the block runs at a point of `set`.
    pub conditional: bool,
    pub assumptions: Vec<usize>,
    met: Vec<Need>,
}

impl Domain {
    pub fn outermost() -> Domain {
        let (set, assumed) = (Set::universe(0), Set::universe(0));
        Domain { set, assumed, loops: Vec::new(), conditional: false, assumptions: Vec::new(), met: Vec::new() }
    }
}

/// An affine `for`. The model's counter goes up by one: it is the source's counter, its negation, or a count of trips.
#[derive(Clone)]
pub struct LoopModel {
    pub counter: Affine,
    /// The source's counter after the loop.
    pub after: Affine,
    range: [Expr; 2],
    /// What must hold where the loop starts.
    entry_needs: Vec<Need>,
    reaches_bound: Expr,
    /// The counter's next value must not wrap.
    step_need: Option<Need>,
}

impl LoopModel {
    /// A loop of `trips` iterations, whose counter cannot wrap once `entry_needs` are met.
    pub fn from_zero(trips: Expr, counter: Affine, after: Affine, entry_needs: Vec<Need>) -> LoopModel {
        let range = [Expr::Int(0), trips - Expr::Int(1)];
        LoopModel { counter, after, range, entry_needs, reaches_bound: Expr::Bool(true), step_need: None }
    }
}

impl Analysis {
    /// The models of the affine loops around `inst`, outermost first.
    fn enclosing_models(&mut self, inst: Inst) -> Vec<LoopModel> {
        let outer: Vec<Inst> = self.function.ancestors(self.function.parent(inst)).collect();
        outer.into_iter().rev().filter_map(|outer| self.loop_model(outer)).collect()
    }

    pub fn depth_of(&mut self, inst: Inst) -> usize {
        self.enclosing_models(inst).len()
    }

    /// Whether `index`, an operand of `inst`, moves with a loop that goes about once through `0..length`.
    pub fn goes_once_around(&mut self, inst: Inst, index: &Expr, length: &Expr) -> bool {
        let (models, lengths) = (self.enclosing_models(inst), length.symbols());
        let is_slow = |expr: &Expr, symbol| expr.coefficient(symbol).is_none_or(|factor| factor.abs() <= 2);
        let spans_length = |model: &LoopModel| {
            lengths.iter().any(|&symbol| model.range.iter().any(|end| end.uses(symbol) && is_slow(end, symbol)))
        };
        let mut moving = models.iter().zip(0..).filter(|&(_, depth)| index.uses(Symbol::Counter(depth)));
        index.symbols().into_iter().all(|symbol| is_slow(index, symbol)) && moving.any(|(model, _)| spans_length(model))
    }

    /// What is known of the quotients in a loop's range: `n / 2` is at most half of `n`, wherever it is positive. Only
    /// a loop that works in place gains by it, as one that reverses an array does.
    fn facts_about_quotients(&mut self, inst: Inst, range: &[Expr; 2], needs: &mut Vec<Need>) -> Expr {
        let function = &self.function;
        let quotient = |symbol| {
            let Symbol::Parameter(index) = symbol else { return None };
            let ParameterSource::Value(value) = self.parameters[index as usize].source else { return None };
            let mut def = &function[function.def_inst(value)?];
            if def.op == Op::Cast(Cast::Trunc) {
                def = &function[function.def_inst(def.args[0])?];
            }
            let signed = matches!(def.op, Op::Binary(Binary::SDiv | Binary::AShr));
            let halves = match def.op {
                Op::Binary(Binary::SDiv | Binary::UDiv) => function.constant(def.args[1])? >= 2,
                Op::Binary(Binary::AShr | Binary::LShr) => (1..31).contains(&function.constant(def.args[1])?),
                _ => false,
            };
            halves.then(|| (Expr::Symbol(symbol), def.args[0], signed, function.ty(value).bits()))
        };
        let quotients: Vec<_> = range.iter().flat_map(Expr::symbols).filter_map(quotient).collect();
        let paths = || function.walk_inst(inst).into_iter().filter_map(|inner| Path::of(function, inner));
        let is_moved =
            |write: Path| paths().any(|read| !read.is_write && read.root == write.root && read.steps != write.steps);
        if quotients.is_empty() || !paths().filter(|path| path.is_write).any(is_moved) {
            return Expr::Bool(true);
        }
        let fact = |(quotient, dividend, signed, bits): (Expr, Value, bool, u32)| {
            let value = self.exact(dividend, signed, needs)?;
            if bits < self.function.ty(dividend).bits() {
                needs.push(Need { value: value.clone(), bits, signed: true, fits_signed: false });
            }
            Some(quotient.clone().at_most(Expr::Int(0)).or((Expr::Int(2) * quotient).at_most(self.expr(&value)?)))
        };
        Expr::all(quotients.into_iter().filter_map(fact))
    }

    pub fn loop_model(&mut self, inst: Inst) -> Option<LoopModel> {
        if !self.loop_models.contains_key(&inst) {
            let model = self.model_loop(inst);
            self.loop_models.insert(inst, model);
        }
        self.loop_models[&inst].clone()
    }

    fn model_loop(&mut self, inst: Inst) -> Option<LoopModel> {
        use Compare::*;
        let data = self.function[inst].clone();
        let Op::For { compare, step } = data.op else { return None };
        let (direction, stride) = (step.signum(), step.checked_abs()?);
        let is_strict = match (compare, direction) {
            (SLt | ULt, 1) | (SGt | UGt, -1) | (Ne, _) => true,
            (SLe | ULe, 1) | (SGe | UGe, -1) => false,
            _ => return None,
        };
        let position = Expr::counter(self.depth_of(inst));

        let (signed, mut entry_needs) = (!is_unsigned(compare), Vec::new());
        let start = self.exact(data.args[0], signed, &mut entry_needs)?;
        let bound = self.exact(data.args[1], signed, &mut entry_needs)?;
        let distance = bound.minus(&start)?.scaled(direction)?;
        let reach = distance.minus(&Polynomial::constant(is_strict.into()))?;
        let last_trip = self.expr(&reach)?.apply(Operator::FloorDiv, Expr::Int(stride));

        // Counting trips makes strided loops dense, and windows such as `i - 2 <= j <= i + 2` rectangular.
        let (value, range) = if stride > 1 || !start.is_affine() || start.varies() && !distance.varies() {
            (start.plus_times(step, &Polynomial::varying(position))?, [Expr::Int(0), last_trip.clone()])
        } else {
            let first = start.scaled(direction)?;
            (Polynomial::varying(position).scaled(direction)?, [self.expr(&first)?, self.expr(&first.plus(&reach)?)?])
        };

        let reaches_bound = if compare == Ne {
            let distance = self.expr(&distance)?;
            let is_multiple = distance.clone().apply(Operator::FloorRem, Expr::Int(stride)).equals(Expr::Int(0));
            Expr::Int(0).at_most(distance).and(is_multiple)
        } else {
            Expr::Bool(true)
        };
        let stops_in_range = compare == Ne || is_strict && stride == 1 || signed && data.flags.contains(Flags::NO_WRAP);
        let (next, bits) = (value.plus(&Polynomial::constant(step))?, self.function.ty(data.args[0]).bits());
        let step_need = (!stops_in_range).then_some(Need { value: next, bits, signed, fits_signed: false });

        let exact = |value| Affine::exact(value, signed, Vec::new());
        let trips = Polynomial::varying((last_trip + Expr::Int(1)).apply(Operator::Max, Expr::Int(0)));
        let after = exact(start.plus_times(step, &trips)?);
        Some(LoopModel { counter: exact(value), after, range, entry_needs, reaches_bound, step_need })
    }

    /// The values of the counters of all affine loops, inside them and afterwards.
    pub fn counter_values(&self) -> FxHashMap<Value, Vec<Product>> {
        let mut values = FxHashMap::default();
        for (&inst, model) in &self.loop_models {
            let (Some(model), data) = (model, &self.function[inst]) else { continue };
            values.insert(self.function.block_params(data.blocks[0])[0], model.counter.value.products());
            values.insert(data.results[0], model.after.value.products());
        }
        values
    }

    pub fn domain_of(&mut self, block: Block) -> Result<usize> {
        self.enter_all(0, &guards_of(&self.function, block, self.function.body()))
    }

    pub fn enter_all(&mut self, outer: usize, guards: &[Guard]) -> Result<usize> {
        guards.iter().try_fold(outer, |domain, &guard| self.enter(domain, guard))
    }

    fn enter(&mut self, outer: usize, guard: Guard) -> Result<usize> {
        if let Some(&known) = self.entered.get(&(outer, guard)) {
            return Ok(known);
        }
        let index = self.domains.len();
        self.domains.push(self.domains[outer].clone());
        self.entered.insert((outer, guard), index);
        match guard {
            Guard::Body(inst) => self.enter_body(index, inst)?,
            Guard::Branch(inst, taken) => self.enter_branch(index, inst, taken)?,
        }
        Ok(index)
    }

    fn enter_body(&mut self, index: usize, inst: Inst) -> Result<()> {
        let (model, data) = (self.loop_model(inst), self.function[inst].clone());
        if data.op != Op::Scope {
            let counter = self.function.block_params(data.blocks[0]).first().filter(|_| data.op != Op::Loop);
            let name = counter.and_then(|counter| self.function.names.get(counter));
            let name = name.map_or_else(|| format!("i{}", self.domains[index].loops.len()), ToString::to_string);
            let position = Polynomial::varying(Expr::counter(self.domains[index].set.dimensions()?));
            let is_renumbered = model.as_ref().is_some_and(|model| model.counter.value != position);
            let name = if is_renumbered { name + "'" } else { name };
            self.domains[index].loops.push(self.loops.len());
            let range = model.as_ref().map(|model| model.range.clone());
            self.loops.push(Loop { inst, name, loc: data.loc, range, expected_last: None });
        }
        let Some(mut model) = model else {
            self.domains[index].conditional = true;
            return Ok(());
        };
        let facts = self.facts_about_quotients(inst, &model.range, &mut model.entry_needs);
        self.assume(index, &model.entry_needs, data.loc)?;
        self.assume_condition(index, &model.reaches_bound, data.loc)?;
        let domain = &mut self.domains[index];
        let (position, [first, last]) = (Expr::counter(domain.set.dimensions()?), model.range);
        let inside = first.at_most(position.clone()).and(position.at_most(last));
        domain.set = domain.set.extended().such_that(&inside).coalesce();
        if facts != Expr::Bool(true) {
            let known = domain.set.such_that(&facts).coalesce();
            if known.piece_count()? <= domain.set.piece_count()? {
                domain.set = known;
            }
        }
        domain.assumed = domain.assumed.extended().intersect(&domain.set);
        self.assume(index, model.step_need.as_slice(), data.loc)
    }

    fn enter_branch(&mut self, index: usize, inst: Inst, taken: bool) -> Result<()> {
        let (mut needs, loc) = (Vec::new(), self.function[inst].loc);
        if let Some(condition) = self.condition(self.function[inst].args[0], &mut needs)
            && self.can_afford(&condition)
            && !self.is_meant_to_wrap(index, &needs)?
        {
            let set =
                self.domains[index].set.such_that(&if taken { condition } else { condition.negated() }).coalesce();
            if set.piece_count()? <= MAX_PIECES {
                self.assume(index, &needs, loc)?;
                let domain = &mut self.domains[index];
                (domain.assumed, domain.set) = (domain.assumed.intersect(&set), set);
                return Ok(());
            }
        }
        self.domains[index].conditional = true;
        Ok(())
    }

    fn can_afford(&mut self, condition: &Expr) -> bool {
        if condition.divides() && self.dividing_conditions.len() < MAX_DIVIDING_CONDITIONS {
            self.dividing_conditions.insert(condition.clone());
        }
        !condition.divides() || self.dividing_conditions.contains(condition)
    }

    /// Whether a condition looks like `i - low < width` on unsigned numbers, which relies on wrapping.
    fn is_meant_to_wrap(&mut self, index: usize, needs: &[Need]) -> Result<bool> {
        for need in needs.iter().filter(|need| !need.signed && need.value.varies()) {
            if let Some(value) = self.expr(&need.value)
                && !self.domains[index].assumed.such_that(&value.below(Expr::Int(0))).is_empty()?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Turns `needs` into assumptions about the points of a domain.
    pub fn assume(&mut self, index: usize, needs: &[Need], loc: Loc) -> Result<()> {
        for need in needs {
            if self.domains[index].met.contains(need) {
                continue;
            }
            self.domains[index].met.push(need.clone());
            let greatest = |bits: u32| i64::MAX >> (64 - bits.min(64));
            let mut range =
                if need.signed { [!greatest(need.bits), greatest(need.bits)] } else { [0, greatest(need.bits + 1)] };
            // isl decides the sign exactly. Only the far end of the range is left to interval arithmetic.
            if let Some(value) = self.expr(&need.value).filter(|_| !need.signed) {
                self.assume_condition(index, &Expr::Int(0).at_most(value), loc)?;
                if need.fits_signed {
                    continue;
                }
                range[0] = i64::MIN;
            }
            // Bounding each subscript of `(i - j) * n + k` as a whole is tighter than bounding each counter.
            let (subscripts, value) = need.value.by_subscripts().ok_or(Error::Budget)?;
            let counters = self.domains[index].set.map_to(&subscripts).range().bounds()?;
            self.add_assumption(index, loc, AssumptionKind::Fits { counters, value: value.expanded(), range });
        }
        Ok(())
    }

    pub fn assume_condition(&mut self, index: usize, condition: &Expr, loc: Loc) -> Result<()> {
        let assumed = &mut self.domains[index].assumed;
        let violated = assumed.such_that(&condition.negated()).params().coalesce();
        if !violated.is_empty()? {
            *assumed = assumed.such_that(condition);
            self.add_assumption(index, loc, AssumptionKind::Never(violated.condition()?));
        }
        Ok(())
    }

    fn add_assumption(&mut self, index: usize, loc: Loc, kind: AssumptionKind) {
        self.domains[index].assumptions.push(self.assumptions.len());
        self.assumptions.push(Assumption { loc, kind });
    }
}
