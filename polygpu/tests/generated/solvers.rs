//! Factorizations and substitutions, and outer loops that reuse a scratch array.

use crate::arrays::{ArrayId, Subscript};
use crate::loops::Range;
use crate::program::{M, N, P, Program, STEPS};

pub fn solver(program: &mut Program) {
    program.use_reals();
    // Enough for several blocks.
    program.largest_volume = 2_200_000;
    let matrix = program.array(2);
    // A heavy diagonal keeps the values finite.
    program.each(Range::all(N), |program, i| {
        let diagonal = program.written(matrix, &[i, i]);
        program.line(format!("{diagonal} += 100;"));
    });
    if program.chance(70) {
        program.line("show(\"diagonal\", 0);");
    }
    let kinds = [elimination, elimination, by_rows, by_rows, substitution, substitution, shortest_paths];
    program.pick(&kinds)(program, matrix);
}

/// Right-looking LU or Cholesky.
fn elimination(program: &mut Program, a: ArrayId) {
    let (is_symmetric, is_fused) = (program.chance(35), program.chance(50));
    program.each(Range::all(N), |program, k| {
        let pivot = program.written(a, &[k, k]);
        if is_symmetric {
            program.line(format!("{pivot} = sqrt({pivot});"));
        }
        let scale = |program: &mut Program, i: &Subscript| {
            let factor = program.written(a, &[i, k]);
            program.line(format!("{factor} /= {pivot};"));
        };
        if is_symmetric || !is_fused {
            program.each(Range::after(k, 1), scale);
        }
        program.each(Range::after(k, 1), |program, i| {
            let mut factor = program.read(a, &[i, k]);
            if is_fused && !is_symmetric && program.chance(50) {
                factor = program.scalar(&format!("{factor} / {pivot}"));
            } else if is_fused && !is_symmetric {
                scale(program, i);
            }
            let upper = if is_symmetric { i.offset(1).text } else { "n".to_owned() };
            program.each(Range { upper, ..Range::after(k, 1) }, |program, j| {
                let other = program.read(a, &if is_symmetric { [j, k] } else { [k, j] });
                let target = program.written(a, &[i, j]);
                program.line(format!("{target} -= {factor} * {other};"));
            });
            if program.chance(20) {
                let side = program.array(1);
                let (target, other) = (program.written(side, &[i]), program.read(side, &[k]));
                program.line(format!("{target} -= {factor} * {other};"));
            }
        });
    });
}

/// Subtracts products from `target` over `range`, in place or in a scalar, and then finishes it.
fn reduce(
    program: &mut Program,
    target: &str,
    range: Range,
    finish: &str,
    term: impl Fn(&mut Program, &Subscript) -> String,
) {
    let sum = if program.chance(50) { program.scalar(target) } else { target.to_owned() };
    program.each(range, |program, k| {
        let term = term(program, k);
        program.line(format!("{sum} -= {term};"));
    });
    program.line(format!("{target} = {};", finish.replace('$', &sum)));
}

/// Doolittle's LU, or Cholesky and Banachiewicz's factorization.
fn by_rows(program: &mut Program, a: ArrayId) {
    let is_symmetric = program.chance(50);
    let result = if is_symmetric && program.chance(30) { program.array(2) } else { a };
    let entry = |program: &mut Program, [i, j]: [&Subscript; 2], terms: Range, finish: &str| {
        let (target, source) = (program.written(result, &[i, j]), program.read(a, &[i, j]));
        if result != a {
            program.line(format!("{target} = {source};"));
        }
        reduce(program, &target, terms, finish, |program, k| {
            let other = program.read(result, &if is_symmetric { [j, k] } else { [k, j] });
            format!("{} * {other}", program.read(result, &[i, k]))
        });
    };
    program.each(Range::all(N), |program, i| {
        program.each(Range::before(i, 0), |program, j| {
            let finish = format!("$ / {}", program.read(result, &[j, j]));
            entry(program, [i, j], Range::before(j, 0), &finish);
        });
        match is_symmetric {
            true => entry(program, [i, i], Range::before(i, 0), "sqrt($)"),
            false => program.each(Range::after(i, 0), |program, j| entry(program, [i, j], Range::before(i, 0), "$")),
        }
    });
}

/// A triangular solve with many right-hand sides.
fn substitution(program: &mut Program, a: ArrayId) {
    let (x, is_back, sides_first) = (program.array(2), program.chance(50), program.chance(50));
    let mut ranges = [Range::all(N).descending(is_back), Range::all(M)];
    ranges.rotate_left(usize::from(sides_first));
    program.nest(&ranges, &mut |program, counters| {
        let (i, side) = (counters[usize::from(sides_first)], counters[usize::from(!sides_first)]);
        let (target, finish) = (program.written(x, &[i, side]), format!("$ / {}", program.read(a, &[i, i])));
        let solved = if is_back { Range::after(i, 1) } else { Range::before(i, 0) };
        reduce(program, &target, solved, &finish, |program, k| {
            format!("{} * {}", program.read(a, &[i, k]), program.read(x, &[k, side]))
        });
    });
}

fn shortest_paths(program: &mut Program, a: ArrayId) {
    program.nest(&[N, N, N].map(Range::all), &mut |program, counters| {
        let &[k, i, j] = counters else { unreachable!() };
        let detour = format!("fabs({}) + fabs({})", program.read(a, &[i, k]), program.read(a, &[k, j]));
        let direct = program.written(a, &[i, j]);
        let forms =
            [format!("if ({detour} < {direct}) {direct} = {detour};"), format!("{direct} = MIN({direct}, {detour});")];
        let statement = program.pick(&forms);
        program.line(statement);
    });
}

pub fn scratch(program: &mut Program) {
    program.avoid_signed_data();
    let outer = program.pick(&[&[N][..], &[N], &[N, P], &[STEPS, N]]);
    let (data, scratch) = (program.array(outer.len() + 1), program.scratch_array(1));
    program.nest(&Vec::from_iter(outer.iter().map(|&size| Range::all(size))), &mut |program, row| {
        // The last iteration need not write the elements that earlier ones wrote.
        let filled = program.pick(&[Range::all(M), Range::all(M), Range::all(M), Range::after(row[0], 0)]);
        let element = |program: &mut Program, j: &Subscript| program.read(data, &[row, &[j]].concat());
        program.each(filled.clone(), |program, j| {
            let (slot, value) = (program.written(scratch, &[j]), element(program, j));
            program.line(format!("{slot} = {value} * alpha;"));
            if program.chance(50) {
                program.each(filled.clone(), |program, k| {
                    let term = format!("{} * {}", element(program, k), program.input(&[k, j]));
                    program.line(format!("{slot} += {term};"));
                });
            }
        });
        let later = Range { lower: format!("{} + 1", filled.lower), ..filled.clone() };
        if program.chance(30) {
            program.each(later.clone(), |program, j| {
                let (slot, previous) = (program.written(scratch, &[j]), program.read(scratch, &[&j.offset(-1)]));
                let guard = if program.chance(30) { format!("if ({previous} > {slot}) ") } else { String::new() };
                program.line(format!("{guard}{slot} += {previous} / 2;"));
            });
        }
        let result = if program.chance(50) { data } else { program.array(row.len() + 1) };
        let is_shifted = program.chance(30);
        program.each(if is_shifted { later } else { filled }, |program, j| {
            let (target, mut value) = (program.written(result, &[row, &[j]].concat()), program.read(scratch, &[j]));
            if is_shifted {
                value = format!("{value} - {}", program.read(scratch, &[&j.offset(-1)]));
            }
            program.line(format!("{target} = {value};"));
        });
    });
}
