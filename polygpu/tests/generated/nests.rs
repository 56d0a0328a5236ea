//! Nests of no particular kind: imperfect, with conditions, scalars and whatever dependences come about.

use crate::arrays::{ArrayId, Subscript};
use crate::loops::Range;
use crate::program::{M, N, P, Program, SIZES, STEPS};

/// What a statement can use.
#[derive(Clone, Default)]
struct Scope {
    /// With how far each stays from the ends of its size.
    counters: Vec<(Subscript, usize)>,
    scalars: Vec<String>,
}

pub fn nests(program: &mut Program) {
    let mut scope = Scope::default();
    if program.chance(20) {
        scope.scalars.push(program.outer_variable("s", program.element));
    }
    let several = |program: &mut Program| (0..program.pick(&[1, 1, 2, 3])).for_each(|_| nest(program, &scope));
    match program.rng.u8(..10) {
        0 | 1 => program.each(Range::all(STEPS), |program, _| several(program)),
        _ => several(program),
    }
}

fn nest(program: &mut Program, scope: &Scope) {
    let size = program.pick(&[N, M, P]);
    let inside = |program: &mut Program, range: Range| {
        let margin = range.margin;
        program.each(range, |program, i| {
            let mut scope = scope.clone();
            scope.counters.push((i.clone(), margin));
            statements(program, scope);
        });
    };
    let outer = program.rng.choice(&scope.counters).map(|(outer, _)| outer);
    let extra = program.rng.i32(0..2);
    let mut range = match (program.rng.u8(..16), outer) {
        (0 | 1, Some(outer)) => Range::before(outer, extra),
        (2 | 3, Some(outer)) => Range::after(outer, extra),
        (4, Some(outer)) => {
            let (i, end) = (&outer.text, SIZES[size]);
            Range {
                lower: format!("({i} > 2 ? {i} - 2 : 0)"),
                upper: format!("MIN({i} + 3, {end})"),
                ..Range::all(size)
            }
        }
        (5, _) => Range { upper: format!("{} / 2", SIZES[size]), ..Range::all(size) },
        (6, _) => return program.tiles(&[size], &mut |program, within| inside(program, within[0].clone())),
        (10, None) => return flat_nest(program, scope),
        (7..10, _) => Range::interior(size, program.rng.usize(1..3)),
        _ => Range::all(size),
    };
    range.step = program.pick(&[1, 1, 1, 1, 1, 1, 1, 2, 3]);
    range.is_descending = program.chance(15);
    inside(program, range);
}

/// One loop over rows and columns, or one whose step is a variable.
fn flat_nest(program: &mut Program, scope: &Scope) {
    let ([rows, columns], i) = ([(); 2].map(|()| program.pick(&[N, M, P])), program.name("i"));
    let (height, width, mut scope) = (SIZES[rows], SIZES[columns], scope.clone());
    let (head, counters) = if program.chance(30) {
        (format!("for (int {i} = 0; {i} < (int){height}; {i} += mode + 2)"), vec![Subscript::below(i, rows)])
    } else {
        let counters =
            [("/", rows), ("%", columns)].map(|(by, size)| Subscript::below(format!("({i} {by} {width})"), size));
        (format!("for (S {i} = 0; {i} < {height} * {width}; {i}++)"), counters.to_vec())
    };
    let outer = program.open_loops.len();
    program.open_loops.extend(counters.iter().map(|counter| counter.sizes[0]));
    program.volumes.push(program.open_loops.clone());
    scope.counters.extend(counters.into_iter().map(|counter| (counter, 0)));
    program.block(head, |program| statements(program, scope));
    program.open_loops.truncate(outer);
}

fn statements(program: &mut Program, mut scope: Scope) {
    let depth = scope.counters.len();
    for _ in 0..program.pick(&[1, 1, 2, 2, 3]) {
        match program.rng.u8(..20) {
            0..10 if depth == 1 => nest(program, &scope),
            0..4 if depth == 2 => nest(program, &scope),
            10..13 => {
                let value = stored_value(program, &scope);
                scope.scalars.push(program.scalar(&value));
            }
            13 if !scope.scalars.is_empty() => {
                let scalar = program.pick(&scope.scalars);
                assign(program, &scope, &scalar);
            }
            14 | 15 => {
                let test = condition(program, &scope);
                program.block(format!("if ({test})"), |program| statements(program, scope.clone()));
                if program.chance(40) {
                    program.block("else", |program| store(program, &scope));
                }
            }
            16 | 18 if program.chance(50) => {
                let (test, exit) = (condition(program, &scope), program.pick(&["continue", "break"]));
                program.line(format!("if ({test}) {exit};"));
            }
            17 => program.block("if (mode)", |program| {
                let mut scope = scope.clone();
                scope.scalars.push(program.scalar("settings->optional->gain"));
                store(program, &scope);
            }),
            _ => store(program, &scope),
        }
    }
    if !scope.scalars.is_empty() || program.arrays.is_empty() {
        store(program, &scope);
    }
}

fn store(program: &mut Program, scope: &Scope) {
    let (array, subscripts) = element(program, scope, 25);
    let target = program.written(array, &Vec::from_iter(&subscripts));
    assign(program, scope, &target);
}

fn assign(program: &mut Program, scope: &Scope, target: &str) {
    let may_grow = !program.may_overflow();
    let operator = if may_grow { program.pick(&["=", "=", "+=", "-="]) } else { "=" };
    let value = stored_value(program, scope);
    program.line(format!("{target} {operator} {value};"));
}

/// An element of an array that is in use, with a chance of `reuse` percent, or of a new one.
fn element(program: &mut Program, scope: &Scope, reuse: u8) -> (ArrayId, Vec<Subscript>) {
    let (depth, count) = (scope.counters.len(), program.arrays.len());
    let array = if count > 7 || count > 0 && program.chance(reuse) {
        program.rng.usize(..count)
    } else {
        let rank = if program.chance(75) { depth } else { program.rng.usize(1..=depth) };
        program.array(rank)
    };
    let mut counters = scope.counters.clone();
    if program.chance(25) {
        program.rng.shuffle(&mut counters);
    }
    let rank = program.rank(array);
    let each = |dimension: usize| match counters.get(dimension) {
        Some((i, margin)) => subscript(program, scope, i, *margin, rank),
        None => Subscript::constant(program.rng.usize(..3)),
    };
    (array, (0..rank).map(each).collect())
}

fn subscript(program: &mut Program, scope: &Scope, counter: &Subscript, margin: usize, rank: usize) -> Subscript {
    let (i, size) = (&counter.text, counter.sizes[0]);
    let (end, (other, _)) = (SIZES[size], program.pick(&scope.counters));
    let wider = |text: String, second, extra| Subscript { text, sizes: vec![size, second], extra };
    match program.rng.u8(..45) {
        0 => Subscript { extra: 2, ..counter.offset(2) },
        1 | 2 => Subscript::below(format!("{end} - 1 - {i}"), size),
        3 if rank < 3 => wider(format!("{i} + {}", other.text), other.sizes[0], 0),
        4 if rank < 3 => wider(format!("2 * {i} + {}", program.rng.u8(..2)), size, 0),
        5 => Subscript::below(format!("{i} / 2"), size),
        6 => Subscript { text: format!("{i} % 3"), ..Subscript::constant(2) },
        7 => Subscript::below(format!("{i} > 0 ? {i} - 1 : 0"), size),
        8 => Subscript::below(format!("MIN({i} + 1, {end} - 1)"), size),
        9 => Subscript::below(format!("({i} + {}) % {end}", program.pick(&["1", "2", &format!("{end} - 1")])), size),
        30 => Subscript { extra: 1, ..Subscript::below(format!("({i} ^ 1)"), size) },
        10..30 => counter.offset(program.rng.i32(-(margin as i32)..=margin as i32)),
        _ => counter.clone(),
    }
}

fn condition(program: &mut Program, scope: &Scope) -> String {
    let [i, j] = [(); 2].map(|()| program.pick(&scope.counters).0.text);
    let (size, comparison) = (program.pick(&SIZES), program.pick(&["<", "<=", "==", "!=", ">", ">="]));
    match program.rng.u8(..10) {
        0 if i != j => format!("{i} {comparison} {j}"),
        0 | 1 => format!("{i} + {j} {comparison} {size}"),
        2 => format!("({i} + {j} * 2) % {} == 0", program.rng.u8(2..5)),
        3 => format!("{i} & 1"),
        4 if program.chance(30) => format!("(unsigned)({i} - {j} + 3) < (unsigned){size}"),
        4 => format!("{i} {comparison} {}", program.rng.u8(..20)),
        5 => {
            let [first, second] = [(); 2].map(|()| condition(program, scope));
            format!("({first}) {} ({second})", program.pick(&["&&", "||"]))
        }
        _ => format!("{} {} {}", operand(program, scope), program.pick(&["<", ">="]), operand(program, scope)),
    }
}

fn operand(program: &mut Program, scope: &Scope) -> String {
    match program.rng.u8(..12) {
        0 | 1 => program.coefficient(),
        2 => format!("(T){}", program.pick(&scope.counters).0.text),
        3..7 if !scope.scalars.is_empty() => program.pick(&scope.scalars),
        7 if program.chance(50) => {
            // The array ends where the condition says.
            let (i, _) = program.pick(&scope.counters);
            format!("({} + 1 < {} ? {} : 1)", i.text, SIZES[i.sizes[0]], program.input(&[&i.offset(1)]))
        }
        _ => {
            let (array, subscripts) = element(program, scope, 20);
            program.read(array, &Vec::from_iter(&subscripts))
        }
    }
}

fn value(program: &mut Program, scope: &Scope, depth: u8) -> String {
    let inner = |program: &mut Program| value(program, scope, depth - 1);
    match program.rng.u8(..12) {
        _ if depth == 0 => operand(program, scope),
        0..4 => format!("({} {} {})", inner(program), program.pick(&["+", "-"]), inner(program)),
        4..7 => format!("{} * {}", operand(program, scope), operand(program, scope)),
        7 => format!("({} ? {} : {})", condition(program, scope), inner(program), inner(program)),
        8 if program.is_real() => format!("(T)sqrt(fabs({}))", inner(program)),
        8 => format!("({} ^ {} >> 1)", inner(program), inner(program)),
        9 => format!("{} / 3", inner(program)),
        _ => operand(program, scope),
    }
}

fn stored_value(program: &mut Program, scope: &Scope) -> String {
    let value = value(program, scope, 2);
    match program.element {
        "unsigned short" => format!("({value}) & 1023"),
        _ if program.may_overflow() => format!("({value}) % 1000"),
        _ => value,
    }
}
