//! Recovers dimensions from byte offsets: `a[i * ld + j]` becomes `a[i][j]` with strides `8 * ld` and 8.
//!
//! Every split is exact, since the subscripts times the strides always add up to the offset. What a split assumes
//! is that different subscripts mean different bytes, and the runtime checks that on the box of accessed subscripts.
//! So the guesses here only decide how often that check passes.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use polygpu_ir::{Binary, Loc, Op, Value};
use polygpu_poly::{Expr, Set, Symbol};

use crate::affine::Analysis;
use crate::paths::sources;
use crate::polynomial::{Polynomial, Term, gcd};
use crate::{Error, ParameterSource, Result, obstacle};

/// A constant factor this large is taken for a row length, even if no constant bounds the column.
const LIKELY_ROW_LENGTH: i64 = 16;

/// The bytes from an array's base to one access: `constant + sum(index * stride)`.
pub struct Offset {
    pub steps: Vec<[Polynomial; 2]>,
    /// See [`written_row_lengths`].
    pub row_lengths: Vec<Polynomial>,
    pub constant: i64,
    pub bytes: u32,
    pub domain: usize,
    pub loc: Loc,
}

pub struct Shape {
    pub strides: Vec<Expr>,
    pub unit: u32,
    pub align: u32,
    /// For each access.
    pub subscripts: Vec<Vec<Expr>>,
}

/// A stride, and the subscript of each access.
#[derive(Clone)]
struct Dimension {
    stride: Polynomial,
    subscripts: Vec<Polynomial>,
}

impl Dimension {
    /// Moves a factor of all subscripts into the stride. In `a[3 * (y * w + x) + c]`, a row is `3 * w` long.
    fn close_gaps(&mut self) {
        let coefficients = self.subscripts.iter().flat_map(Polynomial::terms).map(|(_, coefficient)| coefficient);
        let factor = coefficients.fold(0, gcd);
        let divide = |subscript: &Polynomial| Some(subscript.divided_by(&Polynomial::constant(factor))?.0);
        if let Some(closed) = self.subscripts.iter().map(divide).collect::<Option<_>>().zip(self.stride.scaled(factor))
        {
            (self.subscripts, self.stride) = closed;
        }
    }
}

struct Splitter<'a> {
    analysis: &'a mut Analysis,
    name: &'a str,
    offsets: &'a [Offset],
}

pub fn delinearize(analysis: &mut Analysis, name: &str, offsets: &[Offset]) -> Result<Shape> {
    let mut splitter = Splitter { analysis, name, offsets };
    let mut declared = Vec::new();
    for (access, offset) in offsets.iter().enumerate() {
        for [index, stride] in &offset.steps {
            let mut subscripts = vec![Polynomial::default(); offsets.len()];
            subscripts[access] = index.clone();
            splitter.check(merge(&mut declared, Dimension { stride: stride.clone(), subscripts }))?;
        }
    }
    let mut dimensions = Vec::new();
    for dimension in declared {
        for part in splitter.split(dimension)? {
            splitter.check(merge(&mut dimensions, part))?;
        }
    }
    dimensions.retain(|dimension| !dimension.stride.is_zero() && !dimension.subscripts.iter().all(Polynomial::is_zero));
    dimensions.iter_mut().filter(|dimension| dimension.stride.degree() > 0).for_each(Dimension::close_gaps);
    dimensions
        .sort_by_key(|dimension| Reverse((dimension.stride.degree(), dimension.stride.as_constant().map(i64::abs))));
    // Declared rows are known to be rows, so only a count such as `n * m` suggests a walk across them.
    splitter.refuse_flat_walks(&dimensions, |source| matches!(source, ParameterSource::Product(_)), false)?;
    splitter.finish(dimensions)
}

/// The variables that the source multiplies counters by in these steps of addresses.
pub fn written_row_lengths(analysis: &mut Analysis, steps: &[[Value; 2]]) -> Vec<Polynomial> {
    let (function, invariants) = (&analysis.function, &analysis.invariants);
    let computations = sources(function, steps.iter().map(|&[index, _]| index));
    let products = computations.into_iter().filter_map(|value| function.def_inst(value)).map(|inst| &function[inst]);
    let products = products.filter(|data| data.op == Op::Binary(Binary::Mul)).map(|data| [data.args[0], data.args[1]]);
    let fixed_factor = |[left, right]: [Value; 2]| match (invariants.contains(&left), invariants.contains(&right)) {
        (true, false) => Some(left),
        (false, true) => Some(right),
        _ => None,
    };
    let factors: Vec<Value> = products.chain(steps.iter().copied()).filter_map(fixed_factor).collect();
    let lengths = factors.into_iter().filter_map(|factor| analysis.affine(factor));
    lengths.filter(|length| length.value.degree() > 0).map(|length| length.value.primitive()).collect()
}

fn merge(dimensions: &mut Vec<Dimension>, new: Dimension) -> Option<()> {
    match dimensions.iter_mut().find(|dimension| dimension.stride == new.stride) {
        Some(same) => add_times(&mut same.subscripts, 1, &new.subscripts)?,
        None => dimensions.push(new),
    }
    Some(())
}

fn add_times(sums: &mut [Polynomial], factor: i64, terms: &[Polynomial]) -> Option<()> {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum = sum.plus_times(factor, term)?;
    }
    Some(())
}

/// The polynomials that multiply counters in `subscripts`.
fn coefficients(subscripts: &[Polynomial]) -> impl Iterator<Item = Polynomial> {
    let parts = subscripts.iter().flat_map(Polynomial::by_varying);
    parts.filter_map(|(varying, coefficient)| varying.map(|_| coefficient))
}

/// `subscript` as `row * length + column`. Multiples of counters only move if the row stays affine.
fn split_off_rows(subscript: &Polynomial, length: &Polynomial) -> Option<(Polynomial, Polynomial)> {
    let mut row = Polynomial::default();
    for (varying, coefficient) in subscript.by_varying() {
        let (quotient, _) = coefficient.divided_by(length)?;
        row = match varying {
            Some(varying) => row.plus_times(quotient.coefficient(&Term::default()), &Polynomial::varying(varying))?,
            None => row.plus(&quotient)?,
        };
    }
    let column = subscript.minus(&row.times(length)?)?;
    Some((row, column))
}

/// The same for a constant length. In `(i - 1) * 100 + j + 1` and in `i * 100 + j - 1`, columns stay near zero.
fn split_off_constant_rows(subscript: &Polynomial, length: i64) -> Option<(Polynomial, Polynomial)> {
    let mut row = Polynomial::default();
    let column_varies =
        subscript.terms().any(|(term, coefficient)| term.varying.is_some() && coefficient % length != 0);
    for (term, coefficient) in subscript.terms() {
        let bias = if column_varies || *term != Term::default() { length / 4 } else { 0 };
        row = row.plus(&Polynomial::term(term.clone(), coefficient.checked_add(bias)?.div_euclid(length)))?;
    }
    let column = subscript.plus_times(-length, &row)?;
    Some((row, column))
}

impl Splitter<'_> {
    fn check<T>(&self, outcome: Option<T>) -> Result<T> {
        let message = || format!("a subscript of `{}` is not an affine function of the loop counters", self.name);
        outcome.ok_or_else(|| Error::Obstacle(polygpu_ir::Diagnostic::new(self.offsets[0].loc, message())))
    }

    /// The dimensions that one declared dimension hides, outermost first.
    fn split(&mut self, declared: Dimension) -> Result<Vec<Dimension>> {
        let mut columns = declared.subscripts;
        let mut parts: Vec<Dimension> = Vec::new();
        let mut take = |length: Polynomial, split: Vec<(Polynomial, Polynomial)>, columns: &mut Vec<Polynomial>| {
            let (rows, rest) = split.into_iter().unzip();
            *columns = rest;
            parts.push(Dimension { stride: length, subscripts: rows });
        };
        for length in self.check(row_lengths(&columns, self.offsets))? {
            let split = self.check(columns.iter().map(|column| split_off_rows(column, &length)).collect())?;
            take(length, split, &mut columns);
        }
        for length in constant_row_lengths(&columns) {
            let split: Vec<_> =
                self.check(columns.iter().map(|column| split_off_constant_rows(column, length)).collect())?;
            if self.is_plausible(length, &split)? {
                take(Polynomial::constant(length), split, &mut columns);
            }
        }
        parts.push(Dimension { stride: Polynomial::constant(1), subscripts: columns });

        for inner in (1..parts.len()).rev() {
            let (outer, inner) = parts.split_at_mut(inner);
            self.borrow_rows(&mut outer[outer.len() - 1], &mut inner[0])?;
        }
        self.refuse_flat_walks(&parts, |_| true, true)?;
        for part in &mut parts {
            part.stride = self.check(part.stride.times(&declared.stride))?;
        }
        Ok(parts)
    }

    fn is_plausible(&mut self, length: i64, split: &[(Polynomial, Polynomial)]) -> Result<bool> {
        let mut columns = Set::empty(1);
        for ((_, column), offset) in split.iter().zip(self.offsets) {
            let Some(column) = self.analysis.expr(column).filter(|it| !it.uses_data()) else { return Ok(false) };
            // Only the ends matter, and the holes between them could cost isl minutes.
            let values = self.analysis.domains[offset.domain].set.map_to(&[column]).range().without_divisions();
            columns = columns.union(&values);
        }
        let near_zero =
            |width: i64| Expr::Int(-width).at_most(Expr::counter(0)).and(Expr::counter(0).at_most(Expr::Int(width)));
        let is_bounded = columns.such_that(&near_zero(length.saturating_mul(4)).negated()).is_empty()?;
        if is_bounded {
            let symbols = columns.condition()?.symbols().into_iter();
            let parameters = symbols.filter(|symbol| !matches!(symbol, Symbol::Counter(_)));
            let columns = parameters.fold(columns, |set, symbol| set.for_some(symbol)).without_divisions();
            return Ok(columns.bounds()?.constant_extent(0).is_some_and(|extent| extent <= length));
        }
        let walks_rows = split.iter().any(|(row, column)| row.varies() && column.varies());
        let walks_flat = split.iter().any(|(row, column)| !row.varies() && column.varies());
        let has_free_end =
            split.iter().zip(self.offsets).any(|((_, column), offset)| !self.bound_symbols(column, offset).is_empty());
        Ok(length >= LIKELY_ROW_LENGTH && walks_rows && !walks_flat && has_free_end)
    }

    /// `a[i * n + n - 1]` was read as `a[i + 1][-1]`. A column that is always negative belongs to the row before.
    fn borrow_rows(&mut self, rows: &mut Dimension, columns: &mut Dimension) -> Result<()> {
        let (length, rest) = self.check(rows.stride.divided_by(&columns.stride))?;
        for (access, offset) in self.offsets.iter().enumerate().filter(|_| rest.is_zero()) {
            let column = &mut columns.subscripts[access];
            if column.terms().any(|(_, coefficient)| coefficient < 0)
                && let Some(value) = self.analysis.expr(column).filter(|value| !value.uses_data())
                && self.analysis.domains[offset.domain].set.such_that(&Expr::Int(0).at_most(value)).is_empty()?
            {
                *column = self.check(column.plus(&length))?;
                rows.subscripts[access] = self.check(rows.subscripts[access].minus(&Polynomial::constant(1)))?;
            }
        }
        Ok(())
    }

    /// The parameters in the upper bounds of the loops that move `subscript`.
    fn bound_symbols(&self, subscript: &Polynomial, offset: &Offset) -> BTreeSet<Symbol> {
        let loops = self.analysis.domains[offset.domain]
            .loops
            .iter()
            .filter_map(|&index| self.analysis.loops[index].range.as_ref());
        let moving = subscript.expanded();
        let ends = loops.enumerate().filter(|(depth, _)| moving.uses(Symbol::Counter(*depth as u32)));
        ends.flat_map(|(_, [_, last])| last.symbols()).filter(|symbol| matches!(symbol, Symbol::Parameter(_))).collect()
    }

    /// A loop over all of a matrix as one long row would always fail the check beside loops that go by rows.
    /// As a region of its own, it has a shape of its own.
    fn refuse_flat_walks(
        &self,
        parts: &[Dimension],
        may_be_long: fn(&ParameterSource) -> bool,
        data_is_long: bool,
    ) -> Result<()> {
        let Some((columns, rows @ [_, ..])) = parts.split_last() else { return Ok(()) };
        let by_rows = |access: &usize| rows.iter().any(|rows| !rows.subscripts[*access].is_zero());
        let ends = |access: usize| self.bound_symbols(&columns.subscripts[access], &self.offsets[access]);
        let mut row_ends: BTreeSet<Symbol> = (0..self.offsets.len()).filter(by_rows).flat_map(ends).collect();
        row_ends.extend(rows.iter().flat_map(|rows| rows.stride.parameters()).map(Symbol::Parameter));
        let is_long_end = |end: &Symbol| matches!(end, &Symbol::Parameter(index) if may_be_long(&self.analysis.parameters[index as usize].source));
        let has_data = |access: usize| data_is_long && columns.subscripts[access].expanded().uses_data();
        let is_long = |&access: &usize| {
            !by_rows(&access) && (has_data(access) || ends(access).difference(&row_ends).any(is_long_end))
        };
        match (0..self.offsets.len()).find(is_long) {
            Some(flat) => obstacle(
                self.offsets[flat].loc,
                format!("`{}` is walked as one row here, and row by row elsewhere", self.name),
            ),
            None => Ok(()),
        }
    }

    /// Adds the last dimension, which takes the members of a struct and counts in units.
    fn finish(&mut self, mut dimensions: Vec<Dimension>) -> Result<Shape> {
        let offsets = self.offsets;
        let first = offsets.iter().map(|offset| offset.constant).min().unwrap_or(0);
        let end = offsets.iter().map(|offset| offset.constant.saturating_add(offset.bytes.into())).max().unwrap_or(0);
        let align = offsets.iter().map(|offset| offset.bytes).max().unwrap_or(1);
        let is_inside_element = |dimension: &mut Dimension| {
            dimension
                .stride
                .as_constant()
                .is_some_and(|stride| stride.abs() < end.saturating_sub(first) || stride.abs() <= align.into())
        };
        let mut bytes: Vec<Polynomial> = offsets.iter().map(|offset| Polynomial::constant(offset.constant)).collect();
        for inner in dimensions.extract_if(.., is_inside_element) {
            self.check(inner.stride.as_constant().and_then(|stride| add_times(&mut bytes, stride, &inner.subscripts)))?;
        }

        let mut unit = i64::from(align);
        for (bytes, offset) in bytes.iter().zip(offsets) {
            if bytes.terms().any(|(_, coefficient)| coefficient % i64::from(offset.bytes) != 0) {
                return obstacle(offset.loc, format!("an access to `{}` may be misaligned", self.name));
            }
            unit = gcd(unit, offset.bytes.into());
        }
        let unit_stride = Polynomial::constant(unit);
        let in_units = bytes.iter().map(|bytes| Some(bytes.divided_by(&unit_stride)?.0)).collect();
        dimensions.push(Dimension { subscripts: self.check(in_units)?, stride: unit_stride });

        let mut subscripts = Vec::new();
        for (access, offset) in offsets.iter().enumerate() {
            let own = dimensions.iter().map(|dimension| self.analysis.expr(&dimension.subscripts[access])).collect();
            subscripts.push(
                Splitter { offsets: std::slice::from_ref(offset), analysis: self.analysis, name: self.name }
                    .check(own)?,
            );
        }
        let strides = dimensions.iter().map(|dimension| dimension.stride.expanded()).collect();
        Ok(Shape { strides, unit: unit as u32, align, subscripts })
    }
}

/// The fewest and simplest polynomials of which every counter's coefficient is a combination, largest first.
fn row_lengths(subscripts: &[Polynomial], offsets: &[Offset]) -> Option<Vec<Polynomial>> {
    let mut candidates: Vec<Polynomial> =
        coefficients(subscripts).filter(|coefficient| coefficient.degree() > 0).collect();
    // In `i * n + (d - i)` the coefficient is `n - 1`, but a row has `n` elements. A lone diagonal is best left thin.
    if coefficients(subscripts).any(|coefficient| coefficient.degree() == 0) {
        let written = || offsets.iter().flat_map(|offset| &offset.row_lengths);
        for candidate in candidates.iter_mut().filter(|candidate| written().all(|length| length != *candidate)) {
            let is_near = |length: &&Polynomial| candidate.minus(length).is_some_and(|gap| gap.as_constant().is_some());
            *candidate = written().find(is_near).unwrap_or(candidate).clone();
        }
    }
    candidates.sort_by_key(|candidate| (candidate.terms().count(), candidate.degree()));
    let mut lengths: Vec<Polynomial> = Vec::new();
    for candidate in candidates {
        let moved = candidate.times(&Polynomial::varying(Expr::counter(0)))?;
        let rest = lengths.iter().try_fold(moved, |rest, length| Some(split_off_rows(&rest, length)?.1))?;
        if !rest.is_affine() {
            lengths.push(candidate.primitive());
            lengths
                .sort_by_key(|length| Reverse(length.leading().map(|(term, _)| (term.parameters.len(), term.clone()))));
        }
    }
    Some(lengths)
}

/// The constant coefficients of counters, largest first, without those of diagonals such as 101 beside 100.
fn constant_row_lengths(subscripts: &[Polynomial]) -> Vec<i64> {
    let all: BTreeSet<i64> =
        coefficients(subscripts).filter_map(|coefficient| Some(coefficient.as_constant()?.abs())).collect();
    let is_diagonal = |&length: &i64| length > LIKELY_ROW_LENGTH && all.contains(&(length - 1));
    all.iter().rev().copied().filter(|length| *length > 1 && !is_diagonal(length)).collect()
}
