//! Subscripts that depend on data, as in `x[column[e]]`.
//!
//! Each part of a subscript that is not affine becomes a [`Symbol::Data`], and the rest keeps its shape: so
//! `x[3 * next[e] + 1]` is still one column of a matrix. The model lets such a subscript have any value. Kernels test
//! it against the array's *window*, the part that is on the device, and the runtime widens that until none misses.

use polygpu_ir::{Binary, Cast, Flags, Function, Inst, Op, Remarks, Value};
use polygpu_poly::{Expr, Set, Symbol};
use rustc_hash::FxHashSet;

use crate::affine::{Analysis, Need, add_needs};
use crate::invariant_load::representatives;
use crate::paths::Path;
use crate::polynomial::Polynomial;
use crate::{Access, Result, Scop};

impl Analysis {
    /// An index or a stride, if it is affine.
    pub fn affine_operand(&mut self, value: Value, needs: &mut Vec<Need>) -> Option<Polynomial> {
        if self.function.ty(value).bits() < 64 {
            return self.exact(value, true, needs);
        }
        // Addresses wrap at 64 bits just as these operands do, and the runtime checks the box that they span.
        let affine = self.affine(value)?;
        add_needs(needs, &affine.needs);
        Some(affine.value)
    }

    /// An index, with a symbol for each part that is not affine.
    pub fn index_with_data(&mut self, index: Value, needs: &mut Vec<Need>) -> Polynomial {
        let mut own = Vec::new();
        let affine = if self.grows_without_limit(index) { None } else { self.affine_operand(index, &mut own) };
        if let Some(parts) = affine.or_else(|| self.take_apart(index, &mut own)) {
            add_needs(needs, &own);
            return parts;
        }
        let number = self.data.iter().position(|&known| known == index).unwrap_or_else(|| {
            self.data.push(index);
            self.data.len() - 1
        });
        Polynomial::varying(Expr::Symbol(Symbol::Data(number as u32)))
    }

    /// As in `history[round]`, where only data ends the rounds. As an affine subscript, it would cover far more than
    /// the array, and so overlap the others.
    pub fn grows_without_limit(&self, index: Value) -> bool {
        let is_linear = |def: &Inst| {
            matches!(
                self.function[*def].op,
                Op::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl) | Op::Cast(Cast::SExt | Cast::ZExt)
            )
        };
        let (mut pending, mut seen) = (vec![index], FxHashSet::default());
        while let Some(value) = pending.pop().filter(|_| !self.unlimited_counters.is_empty()) {
            let def = self.function.def_inst(value).filter(is_linear).filter(|_| !seen.contains(&value));
            pending.extend(def.iter().flat_map(|&def| &self.function[def].args));
            seen.insert(value);
        }
        self.unlimited_counters.iter().any(|counter| seen.contains(counter))
    }

    fn take_apart(&mut self, index: Value, needs: &mut Vec<Need>) -> Option<Polynomial> {
        let data = self.function[self.function.def_inst(index)?].clone();
        let bits = self.function.ty(index).bits();
        match data.op {
            Op::Cast(Cast::SExt) => Some(self.index_with_data(data.args[0], needs)),
            Op::Binary(op @ (Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl))
                if bits == 64 || data.flags.contains(Flags::NO_WRAP) =>
            {
                let [left, right] = [0, 1].map(|side| self.index_with_data(data.args[side], needs));
                left.combined(op, &right, bits)
            }
            _ => None,
        }
    }

    /// The values that a kernel must compute to find the element at `path`.
    pub fn data_in(&mut self, path: &Path) -> Vec<Value> {
        if !self.irregular.gathers {
            return Vec::new();
        }
        let indices = path.steps.iter().map(|&[index, _]| self.index_with_data(index, &mut Vec::new()).expanded());
        let symbols: Vec<Symbol> = indices.flat_map(|index| index.symbols()).collect();
        symbols.into_iter().filter_map(|symbol| value_of(&self.data, symbol)).collect()
    }
}

fn value_of(data: &[Value], symbol: Symbol) -> Option<Value> {
    if let Symbol::Data(number) = symbol { Some(data[number as usize]) } else { None }
}

/// Gives `points` a dimension without bounds for each subscript that depends on data, which stands in for it.
pub fn free_data_subscripts(points: &mut Set, subscripts: &mut [Expr]) -> Result<()> {
    for subscript in subscripts.iter_mut().filter(|subscript| subscript.uses_data()) {
        *subscript = Expr::counter(points.dimensions()?);
        *points = points.extended();
    }
    Ok(())
}

/// Flags the loads that an inner loop repeats for its bound, as in `e < start[r + 1]`, if the function does not visibly
/// write their array. Then they can leave the loop, which becomes counted. Gives whether there are any.
///
/// As with [`mark_invariant_loads`](crate::mark_invariant_loads), the overlap check confirms the guess.
pub fn mark_invariant_bounds(function: &mut Function) -> bool {
    let insts = function.walk(function.body());
    let is_bound = |inst: &&Inst| {
        let (data, owner) = (&function[**inst], function.owner(function.parent(**inst)));
        data.op == Op::Load
            && function.ty(data.results[0]).is_int()
            && !data.flags.contains(Flags::INVARIANT)
            && owner
                .is_some_and(|owner| function[owner].op == Op::Loop && !function.is_defined_inside(data.args[0], owner))
    };
    let mut bounds: Vec<Inst> = insts.iter().filter(is_bound).copied().collect();
    if bounds.is_empty() {
        return false;
    }
    let invariants = representatives(function);
    let path = |inst| {
        let path = Path::through_tables(function, inst, |pointer| invariants.contains_key(&pointer))?;
        Some((invariants.get(&path.root).copied(), path))
    };
    let is_store = |(_, path): &(_, Path)| path.is_write && path.local(function).is_none();
    let stores: Vec<_> = insts.iter().filter_map(|&inst| path(inst)).filter(is_store).collect();
    bounds.retain(|&load| {
        let Some((Some(root), read)) = path(load) else { return false };
        stores
            .iter()
            .all(|(other, write)| other.is_some_and(|other| other != root || !write.shares_first_element(&read)))
    });
    bounds.iter().for_each(|&load| function[load].flags.insert(Flags::INVARIANT | Flags::GUESSED));
    !bounds.is_empty()
}

impl Access {
    /// Whether a subscript depends on data. The relation then has no bounds in that dimension.
    pub fn is_indirect(&self) -> bool {
        self.subscripts.iter().any(Expr::uses_data)
    }
}

impl Scop {
    /// The value that a symbol stands for, as a signed number, if it is a [`Symbol::Data`].
    pub fn data_value(&self, symbol: Symbol) -> Option<Value> {
        value_of(&self.data, symbol)
    }

    /// The values in the subscripts of an access.
    pub fn data_of(&self, access: &Access) -> impl Iterator<Item = Value> {
        access.subscripts.iter().flat_map(Expr::symbols).filter_map(|symbol| self.data_value(symbol))
    }

    /// The dimensions of an array whose extent is found at run time.
    pub fn windowed_dimensions(&self, array: usize) -> Vec<usize> {
        let is_windowed =
            |&dimension: &usize| self.accesses_to(array).any(|(_, access)| access.subscripts[dimension].uses_data());
        (0..self.arrays[array].rank()).filter(is_windowed).collect()
    }

    /// Whether one of these statements has a subscript that depends on data.
    pub fn is_indirect(&self, statements: &[usize]) -> bool {
        statements.iter().any(|&statement| self.statements[statement].accesses.iter().any(Access::is_indirect))
    }

    pub fn has_windows(&self) -> bool {
        self.statements.iter().flat_map(|statement| &statement.accesses).any(Access::is_indirect)
    }

    pub(crate) fn remark_on_irregular_arrays(&self, remarks: &mut Remarks) {
        for (index, array) in self.arrays.iter().enumerate() {
            let accesses = || self.accesses_to(index).map(|(_, access)| access);
            if let Some(first) = accesses().find(|access| access.is_indirect()) {
                let message = format!(
                    "a subscript of `{}` is not affine: the device tests it, and finds the part to copy at run time",
                    array.name
                );
                remarks.done("gather", self.function[first.inst].loc, message);
            }
            if let Some(first) = accesses().next().filter(|_| !array.tables.is_empty()) {
                let message = format!(
                    "the rows that `{}` points to are one array on the device, unless a written row overlaps another",
                    array.name
                );
                remarks.done("row-pointers", self.function[first.inst].loc, message);
            }
        }
    }
}
