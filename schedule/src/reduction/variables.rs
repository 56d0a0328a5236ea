//! Finds the accumulators and the tables among the arrays that tie a loop's iterations together.

use std::collections::{BTreeMap, BTreeSet};

use polygpu_ir::{Binary, Cast, Op, Type, Unary};
use polygpu_poly::Expr;
use polygpu_scop::{Access, Scop};
use rustc_hash::FxHashMap;

use super::execution::Execution;
use super::operators::{Taken, classify};
use super::terms::{BINS, Id};
use super::{Cell, Formula, Operator, Table, Variable, Watch};
use crate::thread::fixed_subscripts;

/// Each takes registers, and shuffles in both kernels.
const MAX_CELLS: usize = 32;
/// Each takes a share of shared memory.
const MAX_TABLES: usize = 8;

#[derive(Clone, Default)]
pub struct Accumulators {
    pub variables: Vec<Variable>,
    pub tables: Vec<Table>,
    /// Arrays of which data picks elements that all get one value. Those stores may come in any order.
    pub marked: BTreeSet<usize>,
    /// The arrays of the floating-point sums and products that no flag lets go out of order.
    pub in_order: BTreeSet<usize>,
}

/// The value of each of a statement's counters that is fixed while the loop runs.
pub type Fixed = BTreeMap<usize, Vec<Option<Expr>>>;

impl Accumulators {
    /// None unless all that `statements` do with `arrays` is to reduce into them.
    pub fn find(scop: &Scop, statements: &[usize], arrays: &BTreeSet<usize>, fixed: &Fixed) -> Option<Accumulators> {
        let (mut cells, mut tables, mut marked) = (Vec::new(), Vec::new(), BTreeSet::new());
        for &array in arrays {
            let accesses: Vec<(usize, &Access)> =
                scop.accesses_to(array).filter(|(statement, _)| statements.contains(statement)).collect();
            accesses.iter().all(|(_, access)| access.guard == Expr::Bool(true)).then_some(())?;
            match as_cells(scop, &accesses, fixed) {
                Some(own) => cells.extend(own),
                None if only_marks(scop, &accesses) => _ = marked.insert(array),
                None => tables.extend(as_tables(scop, &accesses, fixed)?),
            }
        }
        (cells.len() <= MAX_CELLS && tables.len() <= MAX_TABLES).then_some(())?;

        let (mut found, mut of_tables) = (Accumulators { marked, ..Accumulators::default() }, vec![None; tables.len()]);
        let run_together = |&first: &usize, &next: &usize| {
            let [first, next] = [first, next].map(|statement| &scop.statements[statement]);
            let [one, other] = [first, next].map(|statement| statement.domain.of_statement(0));
            first.loops == next.loops && one.is_subset(&other) == Ok(true) && other.is_subset(&one) == Ok(true)
        };
        for run in statements.chunk_by(run_together) {
            let mut execution = Execution::of(scop, run, &cells, &tables)?;
            found.add_variables(&mut execution, run, &cells)?;
            for update in std::mem::take(&mut execution.updates) {
                let own = classify(&mut execution.terms, &[update.old], &[update.new])?;
                let (table, earlier) = (&tables[update.table], of_tables[update.table].replace(own.operator));
                let is_sound = match own.operator {
                    Operator::Fold(_) => earlier.is_none_or(|earlier| earlier == own.operator),
                    // Two updates in one iteration would not keep their order among those of other threads.
                    Operator::Choice(rule) => rule.is_some() && earlier.is_none(),
                    Operator::Truth(_) => false,
                };
                // Such a table takes one update from each thread at a time, so no thread may loop over its updates.
                let takes_turns = own.operator.atomic(table.ty).is_none();
                (is_sound && !(takes_turns && update.is_in_loop)).then_some(())?;

                found.in_order.extend(own.must_keep_order.then_some(table.array));
            }
        }
        // A cell that is only read has no partial results to stand for it.
        (found.cell_count() == cells.len()).then_some(())?;
        let tables =
            tables.into_iter().zip(of_tables).map(|(table, operator)| Some(Table { operator: operator?, ..table }));
        Some(Accumulators { tables: tables.collect::<Option<_>>()?, ..found })
    }

    /// Adds the cells that one run of statements changes. Each is a key, or follows the choice of one.
    fn add_variables(&mut self, execution: &mut Execution, run: &[usize], cells: &[Cell]) -> Option<()> {
        let mut by_key: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for cell in (0..cells.len()).filter(|&cell| execution.new[cell] != execution.old[cell]) {
            let others = execution.terms[execution.new[cell]].cells & !(1 << cell);
            (others & BINS == 0 && others.count_ones() <= 1).then_some(())?;
            let key = if others == 0 { cell } else { others.trailing_zeros() as usize };
            by_key.entry(key).or_insert_with(|| vec![key]).extend((key != cell).then_some(cell));
        }
        for members in by_key.into_values() {
            let [old, new] =
                [&execution.old, &execution.new].map(|all| members.iter().map(|&cell| all[cell]).collect::<Vec<_>>());
            let own = classify(&mut execution.terms, &old, &new)?;
            let cells: Vec<Cell> = members.iter().map(|&cell| cells[cell].clone()).collect();
            self.in_order.extend(own.must_keep_order.then_some(cells[0].array));
            match self.variables.iter().find(|known| known.cells.iter().any(|cell| cells.contains(cell))) {
                Some(known) => (known.operator == own.operator && own.taken.is_none()).then_some(())?,
                None => {
                    let watch = match own.taken {
                        Some(taken) => Some(watch(execution, run, &taken)?),
                        None => None,
                    };
                    self.variables.push(Variable {
                        operator: own.operator,
                        cells,
                        watch,
                        is_reached: Expr::Bool(true),
                    });
                }
            }
        }
        Some(())
    }

    pub fn is_empty(&self) -> bool {
        self.variables.is_empty() && self.tables.is_empty() && self.marked.is_empty()
    }

    pub fn cell_count(&self) -> usize {
        self.variables.iter().map(|variable| variable.cells.len()).sum()
    }

    pub fn cell_arrays(&self) -> BTreeSet<usize> {
        self.variables.iter().flat_map(|variable| &variable.cells).map(|cell| cell.array).collect()
    }

    pub fn arrays(&self) -> BTreeSet<usize> {
        (&self.cell_arrays() | &self.marked).into_iter().chain(self.tables.iter().map(|table| table.array)).collect()
    }

    /// Whether the order of the iterations decides between equals.
    pub fn breaks_ties(&self) -> bool {
        let operators = self.variables.iter().map(|variable| variable.operator);
        operators.chain(self.tables.iter().map(|table| table.operator)).any(|it| matches!(it, Operator::Choice(_)))
    }
}

/// None unless the accesses of one array go to a few elements that stand still and lie apart.
fn as_cells(scop: &Scop, accesses: &[(usize, &Access)], fixed: &Fixed) -> Option<Vec<Cell>> {
    let mut cells: Vec<Cell> = Vec::new();
    for &(statement, access) in accesses {
        let (array, ty) = (access.array, access.ty);
        let subscripts: Vec<Expr> = fixed_subscripts(access, &fixed[&statement]).collect::<Option<_>>()?;
        let lies_apart = |cell: &Cell| {
            cell.subscripts.iter().zip(&subscripts).enumerate().any(|(dimension, (theirs, own))| {
                let [below, above]: [i64; 2] = [cell.ty, ty]
                    .map(|ty| if dimension + 1 == subscripts.len() { scop.arrays[array].units(ty).into() } else { 1 });
                let distance = (own.clone() - theirs.clone()).normal();
                matches!(distance, Expr::Int(distance) if distance >= below || distance <= -above)
            })
        };
        let position = cells.iter().position(|cell| cell.subscripts == subscripts && cell.ty == ty);
        if position.is_none() {
            cells.iter().all(lies_apart).then_some(())?;
            cells.push(Cell { array, ty, subscripts, accesses: Vec::new() });
        }
        let position = position.unwrap_or(cells.len() - 1);
        cells[position].accesses.push((statement, access.inst));
    }
    Some(cells)
}

/// Whether the accesses are all stores of one constant.
fn only_marks(scop: &Scop, accesses: &[(usize, &Access)]) -> bool {
    let mark = |access: &Access| {
        let value = *scop.function[access.inst].args.get(1).filter(|_| scop.is_one_unit(access))?;
        scop.function.constant(value)
    };
    accesses
        .iter()
        .all(|(_, access)| access.is_indirect() && mark(access).is_some() && mark(access) == mark(accesses[0].1))
}

/// One table for an array, or one for each member of an array of structs.
fn as_tables(scop: &Scop, accesses: &[(usize, &Access)], fixed: &Fixed) -> Option<Vec<Table>> {
    let member_of =
        |access: &Access| if let [_, .., Expr::Int(member)] = access.subscripts[..] { Some(member) } else { None };
    let has_members = accesses.iter().all(|(_, access)| member_of(access).is_some());
    let mut tables: BTreeMap<(Option<i64>, Type), Table> = BTreeMap::new();
    for &(statement, access) in accesses {
        let (array, ty) = (access.array, access.ty);
        let own: Vec<Option<Expr>> = fixed_subscripts(access, &fixed[&statement]).collect();
        (has_members || scop.is_one_unit(access)).then_some(())?;
        let new = Table { array, ty, subscripts: own.clone(), operator: Operator::Choice(None), accesses: Vec::new() };
        let table = tables.entry((member_of(access).filter(|_| has_members), ty)).or_insert(new);
        table
            .subscripts
            .iter_mut()
            .zip(own)
            .for_each(|(common, own)| _ = common.take_if(|common| Some(&*common) != own.as_ref()));
        table.accesses.push((statement, access.inst));
    }
    let places: Vec<&(Option<i64>, Type)> = tables.keys().collect();
    let lie_apart = |pair: &[&(Option<i64>, Type)]| {
        pair[0]
            .0
            .zip(pair[1].0)
            .is_some_and(|(first, next)| next - first >= scop.arrays[accesses[0].1.array].units(pair[0].1).into())
    };
    places.windows(2).all(lie_apart).then(|| tables.into_values().collect())
}

/// None for a choice that is made in a loop inside a statement: a thread sees only that loop's last iteration.
fn watch(execution: &Execution, run: &[usize], taken: &Taken) -> Option<Watch> {
    let mut writer = FormulaWriter { execution, formulas: Vec::new(), written: FxHashMap::default() };
    writer.taken(taken);
    let is_in_loop = execution.entries.iter().any(|entry| writer.written.contains_key(entry));
    (!is_in_loop).then(|| Watch { last_statement: run[run.len() - 1], formulas: writer.formulas })
}

struct FormulaWriter<'a> {
    execution: &'a Execution<'a>,
    formulas: Vec<Formula>,
    written: FxHashMap<Id, usize>,
}

impl FormulaWriter<'_> {
    fn push(&mut self, formula: Formula) -> usize {
        self.formulas.push(formula);
        self.formulas.len() - 1
    }

    fn taken(&mut self, taken: &Taken) -> usize {
        let (op, args) = match taken {
            Taken::Always(truth) => (Op::Const((*truth).into()), Vec::new()),
            Taken::Depending(guard, cases) => {
                (Op::Select, vec![self.term(*guard), self.taken(&cases[0]), self.taken(&cases[1])])
            }
            Taken::Beats(pair, earlier) => {
                let beats = Formula::Beats(pair.map(|id| self.term(id)));
                (Op::Binary(Binary::Or), vec![self.push(beats), self.taken(earlier)])
            }
        };
        self.push(Formula::Apply(op, args, Type::Bool))
    }

    /// The operations that [`Terms`](super::terms::Terms) may have made up are computed again. The rest is the
    /// source's, and has run wherever it matters.
    fn term(&mut self, id: Id) -> usize {
        if let Some(&known) = self.written.get(&id) {
            return known;
        }
        let Execution { terms, values, .. } = self.execution;
        let is_made_up = |(op, _): &(&Op, &[Id])| match op {
            Op::Const(_) | Op::Select | Op::Compare(_) | Op::Unary(Unary::FAbs | Unary::FNeg) => true,
            Op::Cast(Cast::SExt | Cast::ZExt | Cast::FConvert) => true,
            _ => terms[id].ty == Type::Bool,
        };
        let formula = match terms.operation(id).filter(is_made_up) {
            Some((op, args)) => {
                Formula::Apply(op.clone(), args.iter().map(|&arg| self.term(arg)).collect(), terms[id].ty)
            }
            None => Formula::Seen(
                values.iter().filter(|(_, own)| **own == id).map(|(&value, _)| value).collect(),
                terms[id].ty,
            ),
        };
        let number = self.push(formula);
        self.written.insert(id, number);
        number
    }
}
