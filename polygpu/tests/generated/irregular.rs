//! Reductions, histograms, gathers, and time loops that swap their buffers or stop by themselves.

use crate::arrays::{Content, Subscript};
use crate::loops::Range;
use crate::program::{M, N, P, Program, STEPS};
use crate::stencils::neighbourhood;

pub fn reduction(program: &mut Program) {
    program.avoid_signed_data();
    program.largest_size = 5000;
    let is_reordered = program.is_real() && program.chance(60);
    if is_reordered {
        program.use_exact_reals("-fassociative-math -fno-signed-zeros -fno-trapping-math");
        program.largest_volume = 100_000;
    }
    let sizes = program.pick(&[&[N][..], &[N], &[N, M], &[N, M, P]]);
    let ranges = Vec::from_iter(sizes.iter().map(|&size| {
        let range = Range { step: program.pick(&[1, 1, 1, 2]), ..Range::interior(size, program.pick(&[0, 0, 1])) };
        range.descending(program.chance(15))
    }));
    let updates = Vec::from_iter((0..program.pick(&[1, 1, 2, 3])).map(|_| update(program)));
    program.nest(&ranges, &mut |program, point| {
        for update in &updates {
            let mut value = program.input(point);
            if program.chance(30) {
                value = format!("({value} * {})", program.input(&point[point.len() - 1..]));
            }
            let guard = if program.chance(20) { format!("if ({} > 1) ", program.input(point)) } else { String::new() };
            let update = update.replace("$v", &format!("(T){value}")).replace("$i", &point[0].text);
            program.line(format!("{guard}{update}"));
        }
        if program.chance(25) {
            let (target, value) = (program.output(point), program.input(point));
            program.line(format!("{target} = {value};"));
        }
    });
}

/// A statement that takes the value `$v` of iteration `$i` into a result.
fn update(program: &mut Program) -> String {
    let integer = program.pick(&["unsigned", "unsigned long", "unsigned short", "unsigned char", "long"]);
    let result = |program: &mut Program, ty| match program.chance(25) && ty == program.element {
        true => program.output(&[&Subscript::constant(1)]),
        false => program.shown_variable("r", ty),
    };
    let comparison = program.pick(&["<", ">", "<=", ">="]);
    match program.rng.u8(..10) {
        0..3 => format!("{} {}= $v;", result(program, program.element), program.pick(&["+", "+", "-"])),
        3 => format!("{} += $v {comparison} 1;", result(program, integer)),
        4 => format!("{} {}= (int)$v;", result(program, integer), program.pick(&["^", "|", "&"])),
        5 => format!("{} *= (unsigned long)((int)$v | 1);", result(program, "unsigned long")),
        6 => format!("if ($v {comparison} {0}) {0} = $v;", result(program, program.element)),
        7 => format!("{0} = {1}({0}, $v);", result(program, program.element), program.pick(&["MIN", "MAX"])),
        8 => {
            let [best, place] = [program.element, "long"].map(|ty| program.shown_variable("r", ty));
            format!("if ($v {comparison} {best}) {{ {best} = $v; {place} = $i; }}")
        }
        _ => format!("if ($v {comparison} 2) {} = 1;", result(program, integer)),
    }
}

pub fn histogram(program: &mut Program) {
    program.element = program.pick(&["unsigned", "int", "unsigned long", "unsigned short", "unsigned char"]);
    program.largest_size = 5000;
    let sizes = program.pick(&[&[N][..], &[N, M]]);
    program.nest(&Vec::from_iter(sizes.iter().map(|&size| Range::all(size))), &mut |program, point| {
        let bin = index(program, point);
        let other = program.chance(20).then(|| index(program, point));
        let target = program.output(&Vec::from_iter([&bin].into_iter().chain(&other)));
        let statement = match program.rng.u8(..6) {
            0 => format!("{target} += {};", program.input(point)),
            1 => format!("if ({} > 30) {target}++;", program.input(point)),
            2 => format!("if ({0} > {target}) {target} = {0};", program.input(point)),
            3 => format!("{target} = {};", program.input(point)),
            _ => format!("{target}++;"),
        };
        program.line(statement);
    });
}

/// A subscript that is read from a new array.
fn index(program: &mut Program, at: &[&Subscript]) -> Subscript {
    let element = program.pick(&["int", "int", "unsigned", "long", "short", "unsigned char"]);
    let indices = program.index_array(at.len(), element, Content::Integers);
    let text = program.read(indices, at);
    let (text, last) = match program.rng.u8(..6) {
        0 => (format!("{text} / 10"), 9),
        1 => (format!("({text} & 15)"), 15),
        2 => (format!("3 * {text} + 1"), 298),
        _ => (text, 99),
    };
    Subscript { text, ..Subscript::constant(last) }
}

pub fn gather(program: &mut Program) {
    program.avoid_signed_data();
    let repeats = Vec::from_iter(program.chance(20).then(|| Range::all(STEPS)));
    let kind = program.pick(&[sparse_rows, sparse_rows, gathered_elements, gathered_rows]);
    program.nest(&repeats, &mut |program, _| program.each(Range::all(N), kind));
}

fn sparse_rows(program: &mut Program, row: &Subscript) {
    let element = program.pick(&["int", "long", "unsigned"]);
    let starts = program.index_array(1, element, Content::Ascending);
    let next = Subscript { extra: 1, ..row.offset(1) };
    let (first, end) = (program.read(starts, &[row]), program.read(starts, &[&next]));
    let (sum, e) = (program.scalar("0"), program.name("e"));
    program.block(format!("for ({element} {e} = {first}; {e} < {end}; {e}++)"), |program| {
        let entry = Subscript { text: e, sizes: vec![N; 3], extra: 3 };
        let column = index(program, &[&entry]);
        let (value, operand) = (program.input(&[&entry]), program.input(&[&column]));
        program.line(format!("{sum} += {value} * {operand};"));
    });
    let target = program.output(&[row]);
    program.line(format!("{target} = {sum};"));
}

fn gathered_elements(program: &mut Program, i: &Subscript) {
    let mut place = index(program, &[i]);
    if program.chance(30) {
        place = index(program, &[&place]);
    }
    let guard = if program.chance(30) { format!("if ({} < 50) ", place.text) } else { String::new() };
    let (target, value) = (program.output(&[i]), program.input(&[&place]));
    program.line(format!("{guard}{target} += {value};"));
}

fn gathered_rows(program: &mut Program, i: &Subscript) {
    let row = index(program, &[i]);
    program.each(Range::all(M), |program, j| {
        let (target, value) = (program.output(&[i, j]), program.input(&[&row, j]));
        program.line(format!("{target} = alpha * {value};"));
    });
}

pub fn iteration(program: &mut Program) {
    program.avoid_signed_data();
    let rank = program.pick(&[1, 2, 2]);
    program.largest_size = program.pick(&[200, 1100]);
    let buffers = Vec::from_iter((0..program.pick(&[2, 2, 2, 3])).map(|_| program.array(rank)));
    let interior = Vec::from_iter([N, M][..rank].iter().map(|&size| Range::interior(size, 1)));
    let residual = program.chance(40).then(|| program.shown_variable("r", program.element));
    let (round, trades_places) = (program.shown_variable("t", "int"), program.chance(75));
    let tests_first = program.chance(50);
    let more = residual.iter().filter(|_| tests_first).map(|it| format!(" && {it} > alpha / 8")).collect::<String>();
    program.open_loops.push(STEPS);
    let guard = program.pick(&["", "", "", "", "if (mode) ", "if (n > m) ", "if (steps % 2) "]);
    program.block(format!("{guard}for ({round} = 0; {round} < (int)steps{more}; {round}++)"), |program| {
        residual.iter().for_each(|residual| program.line(format!("{residual} = 0;")));
        program.nest(&interior, &mut |program, point| {
            let value = neighbourhood(program, &buffers[1..], point, 1, false);
            let (new, old) = (program.written(buffers[0], point), program.read(buffers[1], point));
            program.line(format!("{new} = {value} / 5;"));
            if let Some(residual) = &residual {
                program.line(format!("{residual} = MAX({residual}, (T)({new} - {old}));"));
            }
        });
        if trades_places {
            program.rotate(&buffers);
        } else {
            program.nest(&interior, &mut |program, point| {
                let (old, new) = (program.written(buffers[1], point), program.read(buffers[0], point));
                program.line(format!("{old} = {new};"));
            });
        }
        if program.chance(20) {
            program.helpers = "#include <stdio.h>\n";
            program.line(format!("printf(\"round %d\\n\", {round});"));
        }
        if let Some(residual) = residual.as_ref().filter(|_| !tests_first) {
            program.line(format!("if ({residual} < alpha / 8) break;"));
        }
    });
    program.open_loops.pop();
    if trades_places {
        program.make_alike(&buffers);
    }
}
