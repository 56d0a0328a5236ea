//! Builds the polyhedral model of a region: statements, accesses, invariant loads and assumptions.

mod affine;
mod arrays;
mod delinearize;
mod describe;
mod domains;
mod doubts;
mod equal_strides;
mod error_exits;
mod flat_loops;
mod indirect;
mod invariant_load;
mod last_values;
mod local_shapes;
mod model;
mod non_affine;
mod open_loops;
mod paths;
mod pauses;
mod polynomial;
mod raise_loops;
mod scalars;
mod statements;
mod structure;
mod timed_output;
mod written_cells;

use polygpu_ir::{Block, Diagnostic, Function, Inst, Loc, Op, Remarks, Type, Value};

pub use doubts::{Doubts, Misses, miss_of};
pub use error_exits::mark_error_exits;
pub use indirect::mark_invariant_bounds;
pub use invariant_load::mark_invariant_loads;
pub use model::*;
pub use open_loops::convergence_loops;
pub use raise_loops::raise_inner_loops;
pub use written_cells::promote_written_cells;

const MAX_STATEMENTS: usize = 128;
const MAX_PARAMETERS: usize = 48;
const MAX_DEPTH: usize = 12;
const MAX_EQUAL_STRIDES: usize = 6;
/// Each device thread may need a copy of its own.
const MAX_LOCAL_BYTES: u32 = 16 * 1024;

/// Why a region has no model.
#[derive(Debug)]
pub enum Error {
    Obstacle(Diagnostic),
    Budget,
}

impl From<polygpu_poly::Error> for Error {
    fn from(_: polygpu_poly::Error) -> Error {
        Error::Budget
    }
}

type Result<T> = std::result::Result<T, Error>;

fn obstacle<T>(loc: Loc, message: impl Into<String>) -> Result<T> {
    Err(Error::Obstacle(Diagnostic::new(loc, message)))
}

/// Which accesses that are not affine the model may hold. The runtime must be able to run the original code instead.
#[derive(Clone, Copy, Default)]
pub struct Irregular {
    /// Subscripts that depend on data.
    pub gathers: bool,
    /// Rows that are reached through tables of pointers.
    pub row_pointers: bool,
}

/// Models all of `function`, whose calls have been inlined and whose counted loops are `for`s.
///
/// Each block in `indivisible` becomes one statement, which keeps its locals out of the model. The host is to run the
/// [`convergence_loops`] in `open`, and the others stay inside statements.
pub fn detect(
    function: &Function,
    indivisible: &[Block],
    open: &[Inst],
    irregular: Irregular,
    remarks: &mut Remarks,
) -> Result<Scop> {
    let mut equal = Vec::new();
    loop {
        let mut own = Remarks::default();
        let scop = build_model(function, indivisible, open, irregular, &equal, &mut own)?;
        match equal_strides::find(&scop).filter(|_| equal.len() < MAX_EQUAL_STRIDES) {
            Some(pair) => equal.push(pair),
            None => {
                remarks.0.extend(own.0);
                return Ok(scop);
            }
        }
    }
}

fn build_model(
    function: &Function,
    indivisible: &[Block],
    open: &[Inst],
    irregular: Irregular,
    equal: &[[Value; 2]],
    remarks: &mut Remarks,
) -> Result<Scop> {
    let mut function = function.clone();
    let markers = pauses::mark(&mut function, open)?;
    check_operations(&function)?;
    let outputs = function.add_param(function.body(), Type::PTR);
    function.names.insert(outputs, "result".into());

    let behind_exits = error_exits::loads_behind(&function);
    let mut hoisted = invariant_load::hoist_invariants(&mut function);
    let mut analysis = affine::Analysis::new(function, hoisted.invariants, irregular);
    equal_strides::assume(&mut analysis, equal);
    flat_loops::split(&mut analysis, &mut hoisted.sites);
    let open_loops = pauses::open_loops(&analysis.function, &markers);
    analysis.unlimited_counters = open_loops::unlimited_counters(&analysis.function, &open_loops);
    error_exits::assume_or_watch(&mut analysis, &open_loops)?;
    let mut structure = structure::find(&mut analysis, indivisible)?;
    scalars::demote(&mut analysis.function, &structure, outputs);
    pauses::end_statements(&mut analysis.function, &mut structure, &markers);
    let cut = statements::cut(&mut analysis, &structure)?;
    if let Some(excess) = cut.statements.get(MAX_STATEMENTS) {
        return obstacle(excess.loc, format!("the region has more than {MAX_STATEMENTS} statements"));
    }
    // Accesses add assumptions that may use a load's value, and the load's own context must not rest on those.
    let mut invariant_loads = invariant_load::find_contexts(&mut analysis, &hoisted.sites, &open_loops, remarks)?;
    // Their contexts rest on equalities that can only be checked afterwards.
    invariant_loads.iter_mut().for_each(|load| load.speculative |= !equal.is_empty());
    let (arrays, statements) = arrays::model_accesses(&mut analysis, &structure, (cut.statements, &cut.needed))?;

    let mut scop = Scop {
        counters: analysis.counter_values(),
        function: analysis.function,
        invariants: analysis.invariants,
        needed: cut.needed,
        parameters: analysis.parameters,
        data: analysis.data,
        invariant_loads,
        assumptions: analysis.assumptions,
        loops: analysis.loops,
        arrays,
        statements,
        order: cut.order,
        pauses: Vec::new(),
        is_resident: false,
    };
    if scop.parameters.len() > MAX_PARAMETERS {
        let loc = scop.statements.last().map_or(scop.function.loc, |last| last.loc);
        return obstacle(loc, format!("bounds and subscripts use more than {MAX_PARAMETERS} different values"));
    }
    pauses::locate(&mut scop, &markers, &structure)?;
    error_exits::confine(&mut scop, &behind_exits)?;
    written_cells::exempt_from_check(&mut scop)?;
    last_values::skip_overwritten_scalars(&mut scop, outputs)?;
    scop.remark_on_irregular_arrays(remarks);
    Ok(scop)
}

fn check_operations(function: &Function) -> Result<()> {
    for inst in function.walk(function.body()) {
        let (loc, block) = (function[inst].loc, function.parent(inst));
        match &function[inst].op {
            Op::Call(callee) => return obstacle(loc, format!("the call to `{callee}` cannot be inlined")),
            Op::Address(name) => return obstacle(loc, format!("it takes the address of `{name}`")),
            Op::Alloca { bytes, .. } if *bytes > MAX_LOCAL_BYTES => {
                return obstacle(loc, format!("a local variable is larger than {MAX_LOCAL_BYTES} bytes"));
            }
            Op::Return if block != function.body() => return obstacle(loc, "a return leaves the loop"),
            op if op.is_loop() && function.loops_around(block).count() >= MAX_DEPTH => {
                return obstacle(loc, format!("loops are nested more than {MAX_DEPTH} deep"));
            }
            _ => {}
        }
    }
    Ok(())
}
