//! Groups the statements' loads and stores into arrays, and gives each its relation.

use std::collections::BTreeMap;

use polygpu_abi::MAX_RANK;
use polygpu_abi::irregular::Table;
use polygpu_ir::{Binary, Flags, Inst, Loc, Op, Type, Value};
use polygpu_poly::Expr;
use rustc_hash::FxHashSet;

use crate::affine::Analysis;
use crate::delinearize::{Offset, Shape, delinearize, written_row_lengths};
use crate::domains::guards_of;
use crate::indirect::free_data_subscripts;
use crate::paths::{Path, name_of, number_arrays};
use crate::polynomial::Polynomial;
use crate::statements::Draft;
use crate::structure::Structure;
use crate::{Access, Array, Error, Result, Statement, Storage, Work, local_shapes, non_affine, obstacle};

struct Found {
    statement: usize,
    inst: Inst,
    domain: usize,
    path: Path,
}

pub fn model_accesses(
    analysis: &mut Analysis,
    structure: &Structure,
    (drafts, needed): (Vec<Draft>, &FxHashSet<Inst>),
) -> Result<(Vec<Array>, Vec<Statement>)> {
    let (mut statements, mut found) = (Vec::new(), Vec::new());
    for draft in drafts {
        statements.push(survey(analysis, structure, draft, statements.len(), &mut found)?);
    }
    // A row pointer that is only followed is no data of the kernel's.
    found.retain(|access| needed.contains(&access.inst));
    let mut numbers = number_arrays(&analysis.function, &found.iter().map(|access| &access.path).collect::<Vec<_>>());
    let mut members: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    numbers.iter().enumerate().for_each(|(access, &array)| members.entry(array).or_default().push(access));

    let (mut arrays, mut subscripts) = (Vec::new(), vec![Vec::new(); found.len()]);
    let mut pending: Vec<Vec<usize>> = members.into_values().rev().collect();
    while let Some(indices) = pending.pop() {
        let accesses: Vec<&Found> = indices.iter().map(|&index| &found[index]).collect();
        let (array, own) = match model_array(analysis, &accesses, &arrays, &found) {
            // An array that is only read may have one shape for its gathers, and another for the rest.
            Err(Error::Obstacle(_))
                if accesses.iter().all(|access| !access.path.is_write)
                    && let (affine, gathers) =
                        indices.iter().partition::<Vec<_>, _>(|&&it| analysis.data_in(&found[it].path).is_empty())
                    && !affine.is_empty()
                    && !gathers.is_empty() =>
            {
                pending.extend([gathers, affine]);
                continue;
            }
            outcome => outcome?,
        };
        for (index, own) in indices.into_iter().zip(own) {
            (numbers[index], subscripts[index]) = (arrays.len(), own);
        }
        arrays.push(array);
    }

    for ((access, array), subscripts) in found.into_iter().zip(numbers).zip(subscripts) {
        let (statement, domain) = (&mut statements[access.statement], &analysis.domains[access.domain]);
        let (mut points, mut covered) = (domain.set.clone(), subscripts.clone());
        free_data_subscripts(&mut points, &mut covered)?;
        let units = i64::from(access.path.ty.bytes() / arrays[array].unit);
        if let Some(last) = covered.last_mut().filter(|_| units > 1) {
            let unit = Expr::counter(points.dimensions()?);
            points = points
                .extended()
                .such_that(&Expr::Int(0).at_most(unit.clone()).and(unit.clone().below(Expr::Int(units))));
            *last = last.clone() + unit;
        }
        statement.accesses.push(Access {
            inst: access.inst,
            array,
            ty: access.path.ty,
            is_write: access.path.is_write,
            conditional: domain.conditional || subscripts.iter().any(Expr::uses_data),
            subscripts,
            relation: points.map_to(&covered).from_statement(access.statement, statement.depth())?.coalesce(),
            guard: Expr::Bool(true),
        });
    }
    Ok((arrays, statements))
}

/// Makes a statement without accesses, and adds its loads and stores to `found`.
fn survey(
    analysis: &mut Analysis,
    structure: &Structure,
    draft: Draft,
    index: usize,
    found: &mut Vec<Found>,
) -> Result<Statement> {
    let outer = analysis.domain_of(draft.block)?;
    let (mut work, mut may_set_errno) = (BTreeMap::<Vec<usize>, u32>::new(), false);
    for &top in &draft.insts {
        for inst in analysis.function.walk_inst(top) {
            let function = &analysis.function;
            let guards = guards_of(function, function.parent(inst), function.parent(top));
            let domain = analysis.enter_all(outer, &guards)?;
            let function = &analysis.function;
            *work.entry(analysis.domains[domain].loops.clone()).or_default() += cost(&function[inst].op);
            may_set_errno |= function[inst].flags.contains(Flags::ERRNO);
            let path = structure.path(analysis, inst);
            found.extend(path.map(|path| Found { statement: index, inst, domain, path }));
        }
    }
    let domain = &analysis.domains[outer];
    Ok(Statement {
        loc: draft.loc,
        loops: domain.loops.clone(),
        domain: domain.set.of_statement(index),
        insts: draft.insts,
        accesses: Vec::new(),
        work: work.into_iter().map(|(loops, operations)| Work { loops, operations }).collect(),
        may_set_errno,
    })
}

/// Roughly how many additions an operation is worth on a CPU.
fn cost(op: &Op) -> u32 {
    match op {
        Op::Index | Op::Field(_) | Op::Alloca { .. } | Op::Yield | Op::Cast(_) => 0,
        Op::Binary(Binary::FDiv | Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem) => 8,
        Op::Math(polygpu_ir::Math::Sqrt) => 12,
        Op::Math(polygpu_ir::Math::Fmin | polygpu_ir::Math::Fmax | polygpu_ir::Math::Copysign) => 4,
        Op::Math(_) => 40,
        _ => 1,
    }
}

/// The array that `accesses` share, and the subscripts of each.
fn model_array(
    analysis: &mut Analysis,
    accesses: &[&Found],
    earlier: &[Array],
    all: &[Found],
) -> Result<(Array, Vec<Vec<Expr>>)> {
    let (first, function) = (&accesses[0].path, &analysis.function);
    let loc = function[accesses[0].inst].loc;
    // The region's results are slots behind its last parameter, with names of their own.
    let slot = Some(function[accesses[0].inst].args[0]).filter(|_| function.params().last() == Some(&first.root));
    let name = slot.into_iter().chain([first.root]).find_map(|pointer| name_of(function, pointer));
    let mut name = name.unwrap_or_else(|| "tmp".into());
    let changes_table = |Found { path, .. }: &Found| {
        let entry = first.tables.get(path.tables.len());
        path.is_write && path.root == first.root && entry.is_some_and(|&(_, offset)| offset == path.offset)
    };
    let storage = match first.local(function).map(|local| (function.parent(local), &function[local].op)) {
        Some((scope, &Op::Alloca { bytes, .. })) => {
            let domain = analysis.domain_of(scope)?;
            Storage::Local { scope, depth: analysis.domains[domain].loops.len(), bytes }
        }
        _ if analysis.invariants.contains(&first.root) && !all.iter().any(changes_table) => {
            Storage::Host { base: first.root }
        }
        _ => return obstacle(loc, format!("the pointer `{name}` changes inside the loop in a way that is not affine")),
    };

    let is_stale = |access: &&Found| analysis.function[access.inst].flags.contains(Flags::INVARIANT);
    if accesses.iter().any(is_stale) && accesses.iter().any(|access| access.path.is_write) {
        return obstacle(loc, format!("`{name}` is written, and holds the bound of a loop"));
    }
    let (mut shape, tables) = shape_through_tables(analysis, &name, accesses)?;

    if let Storage::Local { depth, .. } = storage {
        let places: Vec<_> = accesses.iter().map(|access| (&access.path, access.domain)).collect();
        local_shapes::confirm(analysis, &mut shape, &places, loc)?;
        shape.strides.splice(0..0, vec![Expr::Int(0); depth]);
        shape.subscripts.iter_mut().for_each(|subscripts| _ = subscripts.splice(0..0, (0..depth).map(Expr::counter)));
    }
    if shape.strides.len() > MAX_RANK {
        return obstacle(loc, format!("`{name}` has more than {MAX_RANK} dimensions"));
    }
    if earlier.iter().any(|array| array.name == name) {
        name = format!("{name}.{}", earlier.len());
    }
    Ok((
        Array { name, storage, strides: shape.strides, unit: shape.unit, align: shape.align, tables },
        shape.subscripts,
    ))
}

/// The dimensions of each table of pointers, and then those of a row.
fn shape_through_tables(analysis: &mut Analysis, name: &str, accesses: &[&Found]) -> Result<(Shape, Vec<Table>)> {
    let (mut strides, mut subscripts, mut tables) = (Vec::new(), vec![Vec::new(); accesses.len()], Vec::new());
    loop {
        let table = accesses[0].path.tables.get(tables.len());
        let mut offsets = Vec::new();
        for Found { inst, domain, path, .. } in accesses {
            let (constant, ty) = if table.is_some() { (0, Type::PTR) } else { (path.offset, path.ty) };
            let (steps, loc) = (path.levels()[tables.len()], analysis.function[*inst].loc);
            offsets.push(Offset {
                steps: polynomial_steps(analysis, name, steps, *domain, loc)?,
                row_lengths: written_row_lengths(analysis, steps),
                constant,
                bytes: ty.bytes(),
                domain: *domain,
                loc,
            });
        }
        let shape = delinearize(analysis, name, &offsets)?;
        // A pointer that is a member of a struct needs no dimension of its own.
        let is_member = table.is_some() && shape.subscripts.iter().all(|own| own.last() == Some(&Expr::Int(0)));
        let rank = shape.strides.len() - usize::from(is_member);
        strides.extend_from_slice(&shape.strides[..rank]);
        subscripts.iter_mut().zip(&shape.subscripts).for_each(|(all, own)| all.extend_from_slice(&own[..rank]));
        match table {
            Some(&(_, offset)) => tables.push(Table { dimensions: strides.len() as u32, offset }),
            None => return Ok((Shape { strides, subscripts, ..shape }, tables)),
        }
    }
}

fn polynomial_steps(
    analysis: &mut Analysis,
    name: &str,
    steps: &[[Value; 2]],
    domain: usize,
    loc: Loc,
) -> Result<Vec<[Polynomial; 2]>> {
    let (mut needs, mut found) = (Vec::new(), Vec::new());
    for &step in steps {
        let index = match analysis.irregular.gathers {
            true => Some(analysis.index_with_data(step[0], &mut needs)),
            false => analysis.affine_operand(step[0], &mut needs),
        };
        match (index, analysis.affine_operand(step[1], &mut needs)) {
            (Some(index), Some(stride)) if !stride.varies() => found.push([index, stride]),
            _ => return obstacle(loc, format!("a subscript of `{name}` {}", non_affine::explain(analysis, step))),
        }
    }
    analysis.assume(domain, &needs, loc)?;
    Ok(found)
}
