//! Decides which loops and conditions the scheduler sees, and which stay inside statements.

use polygpu_ir::{Block, Function, Inst, Op};
use rustc_hash::FxHashSet;

use crate::affine::Analysis;
use crate::paths::Path;
use crate::{Result, obstacle};

#[derive(Default)]
pub struct Structure {
    /// The `for`s and `if`s that shape the statements' domains.
    pub control: FxHashSet<Inst>,
    /// The blocks that are cut into statements. Other blocks of control are one statement each.
    pub divisible: FxHashSet<Block>,
    /// The instructions after which the host stops. Each ends a statement.
    pub pauses: FxHashSet<Inst>,
}

impl Structure {
    /// Where a load or store goes, if it is part of the model. Those to a statement's own locals are not.
    pub fn path(&self, analysis: &Analysis, inst: Inst) -> Option<Path> {
        let function = &analysis.function;
        let is_root = |pointer| !analysis.irregular.row_pointers || analysis.invariants.contains(&pointer);
        let path = Path::through_tables(function, inst, is_root)?;
        path.local(function).is_none_or(|local| self.divisible.contains(&function.parent(local))).then_some(path)
    }
}

pub fn find(analysis: &mut Analysis, indivisible: &[Block]) -> Result<Structure> {
    let mut indivisible: FxHashSet<Block> = indivisible.iter().copied().collect();
    for inst in analysis.function.walk(analysis.function.body()) {
        indivisible.extend(scope_of_unmodelled_local(analysis, inst)?);
        // A counter's final value rests on its loop's assumptions, even if no statement is in that loop.
        if let Op::For { .. } = analysis.function[inst].op {
            analysis.domain_of(analysis.function[inst].blocks[0])?;
        }
    }
    let mut structure = Structure::default();
    let mut pending = vec![analysis.function.body()];
    while let Some(block) = pending.pop() {
        if indivisible.contains(&block) {
            continue;
        }
        structure.divisible.insert(block);
        for inst in analysis.function.insts(block).to_vec() {
            if is_control(analysis, inst)? {
                structure.control.insert(inst);
                pending.extend(&analysis.function[inst].blocks);
            }
        }
    }
    Ok(structure)
}

/// The block of a local that `inst` accesses at a subscript that is not affine, such as a small table.
fn scope_of_unmodelled_local(analysis: &mut Analysis, inst: Inst) -> Result<Option<Block>> {
    let function = &analysis.function;
    let data = &function[inst];
    let steps_or_accesses = matches!(data.op, Op::Load | Op::Store | Op::Index | Op::Field(_));
    for &pointer in data.args.iter().skip(steps_or_accesses.into()).filter(|&&arg| function.ty(arg).is_ptr()) {
        if function.is_alloca(polygpu_opt::alias::underlying_object(function, pointer)) {
            return obstacle(data.loc, "the address of a local variable is used as a value");
        }
    }
    let Some(path) = Path::of(function, inst) else { return Ok(None) };
    let Some(scope) = path.local(function).map(|local| function.parent(local)) else { return Ok(None) };
    let is_affine = path.steps.iter().all(|&[index, stride]| {
        analysis.function.constant(stride).is_some()
            && !analysis.grows_without_limit(index)
            && analysis.affine(index).is_some_and(|index| index.value.is_affine())
    });
    Ok((!is_affine).then_some(scope))
}

fn is_control(analysis: &mut Analysis, inst: Inst) -> Result<bool> {
    let data = analysis.function[inst].clone();
    if data.op != Op::If {
        return Ok(analysis.loop_model(inst).is_some());
    }
    let holds = |function: &Function, block, wanted: fn(&Op) -> bool| {
        function.walk(block).iter().any(|&inner| wanted(&function[inner].op))
    };
    let (mut has_loop, mut has_store, mut is_convex) = (false, false, true);
    for &branch in &data.blocks {
        let domain = analysis.domain_of(branch)?;
        let (function, domain) = (&analysis.function, &analysis.domains[domain]);
        if domain.conditional {
            return Ok(false);
        }
        has_loop |= holds(function, branch, |op| matches!(op, Op::For { .. }));
        if holds(function, branch, |op| *op == Op::Store) {
            has_store = true;
            is_convex &= domain.set.piece_count()? <= 1;
        }
    }
    // Inside a statement, accesses are just as exact, and a condition costs the scheduler nothing.
    Ok(has_loop || has_store && is_convex)
}
