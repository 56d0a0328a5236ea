//! Stencils stepped through time, and recurrences along rows.

use crate::arrays::{ArrayId, Subscript};
use crate::loops::Range;
use crate::program::{M, N, P, Program, SIZES, STEPS};

pub fn stencil(program: &mut Program) {
    program.avoid_signed_data();
    let rank = program.pick(&[1, 2, 2, 2, 3]);
    if rank < 3 && program.chance(50) {
        // Enough for several tiles.
        program.largest_size = 1100;
    }
    let fields = Vec::from_iter((0..program.pick(&[2, 2, 3])).map(|_| program.array(rank)));
    let margin = program.pick(&[1, 1, 1, 2]);
    let sizes = program.pick(&[[N, M, P], [N, N, N]]);
    let interior = Vec::from_iter(sizes[..rank].iter().map(|&size| Range::interior(size, margin)));
    let copies_back = fields.len() == 2 && program.chance(35);
    program.each(Range::all(STEPS), |program, step| {
        if program.chance(20) {
            let edge = Vec::from_iter(sizes[1..rank].iter().map(|&size| Range::all(size)));
            program.nest(&edge, &mut |program, rest| {
                let target = program.written(fields[0], &[&[&Subscript::constant(0)], rest].concat());
                let source = program.input(&[step]);
                program.line(format!("{target} = {source};"));
            });
        }
        for (index, &field) in fields.iter().enumerate() {
            let is_clamped = program.chance(12);
            let whole = Vec::from_iter(interior.iter().map(|range| Range::all(range.size)));
            program.nest(if is_clamped { &whole } else { &interior }, &mut |program, point| {
                let mut sources = fields.clone();
                if !program.chance(5) {
                    sources.remove(index);
                }
                let target = program.written(field, point);
                let value = match copies_back && index == 1 {
                    true => program.read(fields[0], point),
                    false => neighbourhood(program, &sources, point, margin as i32, is_clamped),
                };
                let operator = program.pick(&["=", "=", "=", "-="]);
                program.line(format!("{target} {operator} {value};"));
            });
        }
    });
}

pub fn neighbourhood(
    program: &mut Program,
    fields: &[ArrayId],
    point: &[&Subscript],
    reach: i32,
    clamps: bool,
) -> String {
    let term = |program: &mut Program| {
        let (axis, is_diagonal) = (program.rng.usize(..point.len()), program.chance(25));
        let neighbour = Vec::from_iter(point.iter().enumerate().map(|(dimension, &i)| {
            let by = if dimension == axis || is_diagonal { program.rng.i32(-reach..=reach) } else { 0 };
            let (text, end) = (&i.text, SIZES[i.sizes[0]]);
            match by {
                ..=-1 if clamps => Subscript::below(format!("{text} > 0 ? {text} - 1 : 0"), i.sizes[0]),
                1.. if clamps => Subscript::below(format!("{text} + 1 < {end} ? {text} + 1 : {text}"), i.sizes[0]),
                _ => i.offset(by),
            }
        }));
        let field = program.pick(fields);
        program.read(field, &Vec::from_iter(&neighbour))
    };
    let terms = Vec::from_iter((0..program.rng.usize(2..7)).map(|_| term(program)));
    let weight = if program.chance(20) { program.input(point) } else { program.coefficient() };
    format!("{weight} * ({})", terms.join(" + "))
}

pub fn sweep(program: &mut Program) {
    program.avoid_signed_data();
    let mut source = program.array(2);
    let repeats = Vec::from_iter(program.chance(20).then(|| Range::all(STEPS)));
    program.nest(&repeats, &mut |program, _| {
        for _ in 0..program.pick(&[1, 1, 2]) {
            let along_columns = program.chance(25);
            let result = if program.chance(25) { source } else { program.array(2) };
            program.each(Range::all(if along_columns { M } else { N }), |program, i| {
                for pass in 0..program.pick(&[1, 1, 2]) {
                    recurrence(program, i, [source, result], along_columns, pass == 1);
                }
            });
            source = result;
        }
    });
}

fn recurrence(program: &mut Program, i: &Subscript, [source, result]: [ArrayId; 2], transposed: bool, is_back: bool) {
    let size = if transposed { N } else { M };
    let at = |j: &Subscript| if transposed { [j.clone(), i.clone()] } else { [i.clone(), j.clone()] };
    let gain = program.coefficient();
    if program.chance(40) {
        let range = if is_back {
            Range { margin: 1, ..Range::all(size) }
        } else {
            Range { margin: 0, ..Range::interior(size, 1) }
        };
        return program.each(range.descending(is_back), |program, j| {
            let (target, input) = (program.written(result, &at(j).each_ref()), program.read(source, &at(j).each_ref()));
            let previous = program.read(result, &at(&j.offset(if is_back { 1 } else { -1 })).each_ref());
            program.line(format!("{target} = {input} + {gain} * {previous};"));
        });
    }
    let (state, older) = (program.scalar("0"), program.scalar("1"));
    let range = program.pick(&[Range::all(size), Range::all(size), Range::all(size), Range::before(i, 1)]);
    let (keeps_steps, is_second_order) = (program.chance(65), program.chance(30));
    program.each(range.descending(is_back), |program, j| {
        let mut input = program.read_window(source, &at(j).each_ref());
        if program.chance(30) {
            input = format!("{input} * {}", program.input(&[j]));
        }
        let update = match program.rng.u8(..4) {
            _ if is_second_order => {
                format!("T next = {input} + {gain} * {state} - {older} / 4; {older} = {state}, {state} = next;")
            }
            0 => format!("if ({input} > {state}) {state} = {input};"),
            1 => format!("{state} += {input};"),
            _ => format!("{state} = {input} + {gain} * {state};"),
        };
        program.line(update);
        if keeps_steps {
            let target = program.written(result, &at(j).each_ref());
            let guard = if program.chance(15) { format!("if ({state} > alpha / 4) ") } else { String::new() };
            program.line(format!("{guard}{target} = {state};"));
        }
    });
    if !keeps_steps || program.chance(30) {
        let total = program.output(&[i]);
        program.line(format!("{total} = {state};"));
    }
}
