//! Splits a loop over all `rows * columns` elements of a matrix into one over rows and one over columns.
//!
//! That makes `i / columns` and `i % columns` affine, and gives the loop's arrays the shape that they have in the
//! region's other loops.

use polygpu_ir::{Binary, Builder, Cast, Compare, Function, Inst, Op, Value};
use polygpu_poly::{Expr, Operator};

use crate::affine::{Affine, Analysis, Need, is_unsigned};
use crate::delinearize::written_row_lengths;
use crate::domains::{Guard, LoopModel};
use crate::invariant_load::Site;
use crate::paths::{Path, sources};
use crate::polynomial::Polynomial;

/// It must run before any loop is modelled.
pub fn split(analysis: &mut Analysis, sites: &mut [Site]) {
    let function = &analysis.function;
    let insts = function.walk(function.body());
    let paths: Vec<(Inst, Path)> = insts.iter().filter_map(|&inst| Some((inst, Path::of(function, inst)?))).collect();
    for outer in insts {
        if let Some(inner) = split_loop(analysis, outer, &paths) {
            for site in &mut *sites {
                if let Some(position) = site.guards.iter().position(|&guard| guard == Guard::Body(outer)) {
                    site.guards.insert(position + 1, Guard::Body(inner));
                }
            }
        }
    }
}

/// Gives the new inner loop.
fn split_loop(analysis: &mut Analysis, outer: Inst, paths: &[(Inst, Path)]) -> Option<Inst> {
    let data = analysis.function[outer].clone();
    let Op::For { compare: compare @ (Compare::SLt | Compare::ULt), step: 1 } = data.op else { return None };
    if analysis.function.constant(data.args[0]) != Some(0) || !analysis.invariants.contains(&data.args[1]) {
        return None;
    }
    let (signed, mut needs) = (!is_unsigned(compare), Vec::new());
    let total = analysis.exact(data.args[1], signed, &mut needs).filter(|total| total.degree() > 1)?;
    let divisions = divisions_of_counter(analysis, outer, paths);
    let mut candidates = Vec::new();
    for &division in &divisions {
        candidates.push(divisor(analysis, division, &mut needs)?);
    }
    if candidates.is_empty() {
        candidates = row_lengths_elsewhere(analysis, outer, paths);
    }
    let columns = candidates.pop().filter(|last| last.degree() > 0 && candidates.iter().all(|other| other == last))?;
    let (rows, _) = total.divided_by(&columns).filter(|(rows, rest)| rest.is_zero() && rows.degree() > 0)?;
    // Two negative factors would make iterations too.
    needs.push(Need::not_negative(columns.clone()));

    let depth = analysis.depth_of(outer);
    let [row, column] = [depth, depth + 1].map(|depth| Polynomial::varying(Expr::counter(depth)));
    let exact = |value| Affine::exact(value, signed, Vec::new());
    let after = exact(Polynomial::varying(analysis.expr(&total)?.apply(Operator::Max, Expr::Int(0))));
    let whole = exact(row.times(&columns)?.plus(&column)?);
    let by_rows = LoopModel::from_zero(analysis.expr(&rows)?, exact(row.clone()), after.clone(), needs);
    let by_columns = LoopModel::from_zero(analysis.expr(&columns)?, whole, after, Vec::new());

    let inner = nest(&mut analysis.function, outer);
    analysis.loop_models.extend([(outer, Some(by_rows)), (inner, Some(by_columns))]);
    for division in divisions {
        let data = &analysis.function[division];
        let value = if matches!(data.op, Op::Binary(Binary::SDiv | Binary::UDiv)) { &row } else { &column };
        analysis.values.insert(data.results[0], Some(Affine { is_signed_value: true, ..exact(value.clone()) }));
    }
    Some(inner)
}

fn divisor(analysis: &mut Analysis, division: Inst, needs: &mut Vec<Need>) -> Option<Polynomial> {
    let data = &analysis.function[division];
    analysis.exact(data.args[1], matches!(data.op, Op::Binary(Binary::SDiv | Binary::SRem)), needs)
}

/// The divisions of the loop's counter by a variable that subscripts use.
fn divisions_of_counter(analysis: &Analysis, looping: Inst, paths: &[(Inst, Path)]) -> Vec<Inst> {
    let function = &analysis.function;
    let counter = function.block_params(function[looping].blocks[0])[0];
    let is_signed = function[looping].op == Op::For { compare: Compare::SLt, step: 1 };
    let is_division = |&inst: &Inst| {
        let (data, args) = (&function[inst], &function[inst].args);
        let extends_counter = |value| {
            function.def_inst(value).map(|def| &function[def]).is_some_and(|def| {
                def.op == Op::Cast(if is_signed { Cast::SExt } else { Cast::ZExt }) && def.args[0] == counter
            })
        };
        let keeps_sign = matches!(data.op, Op::Binary(Binary::UDiv | Binary::URem))
            || is_signed && matches!(data.op, Op::Binary(Binary::SDiv | Binary::SRem));
        keeps_sign
            && (args[0] == counter || extends_counter(args[0]))
            && analysis.invariants.contains(&args[1])
            && function.constant(args[1]).is_none()
    };
    let subscripts = paths.iter().flat_map(|(_, path)| &path.steps).map(|&[index, _]| index);
    sources(function, subscripts).into_iter().filter_map(|value| function.def_inst(value)).filter(is_division).collect()
}

/// What counters are multiplied by where other loops access the arrays of this one.
fn row_lengths_elsewhere(analysis: &mut Analysis, looping: Inst, paths: &[(Inst, Path)]) -> Vec<Polynomial> {
    let function = &analysis.function;
    let (inside, outside): (Vec<_>, Vec<_>) = paths.iter().partition(|(inst, _)| function.is_inside(*inst, looping));
    let shared = outside.iter().filter(|(_, path)| inside.iter().any(|(_, own)| own.root == path.root));
    let steps: Vec<[Value; 2]> = shared.flat_map(|(_, path)| path.steps.iter().copied()).collect();
    written_row_lengths(analysis, &steps)
}

/// Moves the body of a `for` into a second one inside it. The operands of both are left to their models to replace.
fn nest(function: &mut Function, outer: Inst) -> Inst {
    let (data, block) = (function[outer].clone(), function.parent(outer));
    let types = function.types(&data.results);
    let inner = function.create(data.op, &data.args[..2], &types, data.loc);
    function[outer].blocks.clear();
    function.attach_block(inner, data.blocks[0]);
    Builder { function, block, loc: data.loc }.nested(outer, &types, |builder, params| {
        builder.function[inner].args.extend_from_slice(&params[1..]);
        builder.function.append(builder.block, inner);
        builder.function[inner].results[1..].to_vec()
    });
    inner
}
