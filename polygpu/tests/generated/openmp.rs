//! Target regions inside nested data constructs. They have no races, and their sums are exact, so the host's result
//! is the only right one.

use crate::arrays::{ArrayId, Subscript};
use crate::program::{M, N, P, Program, SIZES, STEPS, Size};

const HELPERS: &str = "#pragma omp declare target
static unsigned key(T value) { return value > 0 ? 3 + (value > 20) : 1; }
static void bump(T *place, T by) { *place += by; }
#pragma omp end declare target
";

/// All arrays have sides of `n` and `m`, except `wide`, which has `p` for a third.
struct Data {
    vectors: [ArrayId; 2],
    matrices: [ArrayId; 2],
    wide: [ArrayId; 2],
    total: String,
}

impl Data {
    fn all(&self) -> Vec<ArrayId> {
        [self.vectors, self.matrices, self.wide].concat()
    }
}

pub fn openmp(program: &mut Program) {
    program.element = program.pick(&["double", "float", "unsigned", "unsigned long", "unsigned char"]);
    program.use_openmp(HELPERS);
    program.largest_size = 130;
    program.largest_volume = 60_000;
    let [vectors, matrices, wide] = [1, 2, 2].map(|rank| [(); 2].map(|()| program.mapped_array(rank)));
    let data = Data { vectors, matrices, wide, total: program.shown_variable("r", "unsigned") };
    constructs(program, &data, &[], 0);
}

fn sections(program: &Program, arrays: &[ArrayId]) -> String {
    Vec::from_iter(arrays.iter().map(|&array| program.section(array))).join(", ")
}

/// `present` are the arrays whose current values are on the device.
fn constructs(program: &mut Program, data: &Data, present: &[ArrayId], depth: usize) {
    for _ in 0..program.pick(&[1, 1, 2]) {
        let count = program.rng.usize(1..5);
        let some = program.rng.choose_multiple(data.all(), count);
        let (list, now_present) = (sections(program, &some), [present, &some].concat());
        let inside = |program: &mut Program| constructs(program, data, &now_present, depth + 1);
        match program.rng.u8(..10) {
            0..3 if depth < 3 => program.block(format!("_Pragma(\"omp target data map(tofrom: {list})\")"), inside),
            3 if depth < 3 => program.block("", |program| {
                program.directive(format!("target enter data map(to: {list})"));
                inside(program);
                program.directive(format!("target exit data map(from: {list})"));
            }),
            4 if depth == 1 => {
                let t = program.name("t");
                program.open_loops.push(STEPS);
                program.block(format!("for (S {t} = 0; {t} < steps / 4; {t}++)"), |program| {
                    constructs(program, data, present, depth + 1);
                });
                program.open_loops.pop();
            }
            5 if present.contains(&data.vectors[0]) => change_on_host(program, data),
            _ => program.pick(&[combined, combined, teams_with_locals, teams_with_locals, one_team, product])(
                program, data,
            ),
        }
    }
    if depth == 0 {
        combined(program, data);
    }
}

fn change_on_host(program: &mut Program, data: &Data) {
    let section = program.section(data.vectors[0]);
    program.block("", |program| {
        program.directive(format!("target update from({section})"));
        canonical_loop(program, String::new(), N, |program, i| {
            let element = program.written(data.vectors[0], &[i]);
            program.line(format!("{element} += 1;"));
        });
        program.directive(format!("target update to({section})"));
    });
}

fn pragma(text: &str) -> String {
    format!("_Pragma(\"omp {}\") ", text.trim_end())
}

fn maybe(program: &mut Program, percent: u8, choices: &[&str]) -> String {
    if program.chance(percent) { format!("{} ", program.pick(choices)) } else { String::new() }
}

fn maps(program: &Program, data: &Data) -> String {
    format!("map(tofrom: {}, {})", sections(program, &data.all()), data.total)
}

fn launch_shape(program: &mut Program) -> String {
    maybe(program, 25, &["num_teams(1)", "num_teams(3)", "num_teams(40)"])
        + &maybe(program, 25, &["thread_limit(1)", "thread_limit(20)", "thread_limit(33)", "thread_limit(96)"])
}

fn schedule(program: &mut Program) -> String {
    maybe(program, 30, &["schedule(static)", "schedule(static, 1)", "schedule(static, 7)", "schedule(dynamic, 2)"])
}

fn canonical_loop(program: &mut Program, before: String, size: Size, body: impl FnOnce(&mut Program, &Subscript)) {
    let (i, end) = (program.name("i"), SIZES[size]);
    let ty = program.pick(&["int", "int", "long", "unsigned", "short"]);
    let head = match program.rng.u8(..8) {
        0 if ty != "unsigned" => format!("for ({ty} {i} = ({ty}){end} - 1; {i} >= 0; {i}--)"),
        1 => format!("for ({ty} {i} = 1; {i} < ({ty}){end}; {i} += 3)"),
        _ => format!("for ({ty} {i} = 0; {i} < ({ty}){end}; {i}++)"),
    };
    program.open_loops.push(size);
    program.volumes.push(program.open_loops.clone());
    program.block(before + &head, |program| body(program, &Subscript::below(i, size)));
    program.open_loops.pop();
}

/// Writes one element of a matrix from the other matrix and a vector, and gives that element.
fn matrix_statement(program: &mut Program, data: &Data, [i, j]: [&Subscript; 2], side: usize, extra: &str) -> String {
    let mirrored = Subscript::below(format!("m - 1 - {}", j.text), M);
    let column = program.pick(&[j, &mirrored]);
    let (target, source) =
        (program.written(data.matrices[side], &[i, j]), program.read(data.matrices[1 - side], &[i, column]));
    let (weight, operator) = (program.read(data.vectors[1], &[i]), program.pick(&["=", "+=", "-="]));
    let guard = if program.chance(20) { format!("if ({source} > {weight}) ") } else { String::new() };
    program.line(format!("{guard}{target} {operator} {source} / 2 + {weight} + {extra};"));
    target
}

fn reduction(program: &mut Program, variable: &str) -> (String, String) {
    let (operator, update) = program.pick(&[
        ("+", "$r += $k;"),
        ("+", "$r += $k;"),
        ("^", "$r ^= $k;"),
        ("*", "$r *= $k | 1;"),
        ("max", "if ($k > $r) $r = $k;"),
        ("min", "$r = MIN($r, $k);"),
    ]);
    (format!("reduction({operator}: {variable}) "), update.replace("$r", variable))
}

fn combined(program: &mut Program, data: &Data) {
    let kinds = ["distribute parallel for", "distribute parallel for", "distribute parallel for simd", "distribute"];
    let (kind, side) = (program.pick(&kinds), program.rng.usize(..2));
    let (reduces, update) = if program.chance(50) { reduction(program, &data.total) } else { Default::default() };
    let mut clauses = reduces + &launch_shape(program) + &maybe(program, 60, &["collapse(2)"]);
    clauses += &maybe(program, 15, &["dist_schedule(static)", "dist_schedule(static, 5)"]);
    if kind != "distribute" {
        clauses += &schedule(program);
    }
    let directive = pragma(&format!("target teams {kind} {} {clauses}", maps(program, data)));
    canonical_loop(program, directive, N, |program, i| {
        canonical_loop(program, String::new(), M, |program, j| {
            let element = matrix_statement(program, data, [i, j], side, "alpha");
            program.line(update.replace("$k", &format!("(key({element}) * ({} + 1u))", i.text)));
        });
    });
}

fn teams_with_locals(program: &mut Program, data: &Data) {
    let (reduces, update) = if program.chance(40) { reduction(program, &data.total) } else { Default::default() };
    let directive =
        pragma(&format!("target teams distribute {} {reduces}{}", maps(program, data), launch_shape(program)));
    canonical_loop(program, directive, N, |program, i| {
        let [shared, table, count] = ["s", "table", "count"].map(|stem| program.name(stem));
        let own = program.written(data.vectors[0], &[i]);
        program.line(format!("T {shared} = {own} / 2, {table}[3] = {{alpha, {shared}, 2}}; unsigned {count} = 5;"));
        for _ in 0..program.pick(&[1, 1, 2]) {
            let sequential = program.pick(&[
                format!("{own} += 1;"),
                format!("bump(&{shared}, alpha);"),
                format!("bump({table} + {} % 3, {own});", i.text),
                format!("if ({own} > alpha) {shared} = 1;"),
            ]);
            program.line(sequential);
            let (clause, inner_update) = match program.rng.u8(..4) {
                0 => (String::new(), format!("{}{count} += $k;", pragma("atomic"))),
                1 => (format!("firstprivate({shared}) "), String::new()),
                _ => reduction(program, &count),
            };
            let guard = if program.chance(20) { format!("if ({} % 3) ", i.text) } else { String::new() };
            let clauses = clause + &schedule(program) + &maybe(program, 20, &["num_threads(5)", "num_threads(48)"]);
            let side = program.rng.usize(..2);
            canonical_loop(program, guard + &pragma(&format!("parallel for {clauses}")), M, |program, j| {
                let local = program.name("own");
                program.line(format!("T {local} = {shared}; bump(&{local}, {table}[{} % 3]);", j.text));
                let element = matrix_statement(program, data, [i, j], side, &local);
                program.line(inner_update.replace("$k", &format!("key({element})")));
            });
        }
        program.line(format!("{own} = {shared} + (T)({count} % 7);"));
        program.line(update.replace("$k", &count));
    });
}

fn one_team(program: &mut Program, data: &Data) {
    program.block(pragma(&format!("target {}", maps(program, data))), |program| {
        let (shared, total) = (program.name("s"), &data.total);
        program.line(format!("T {shared} = alpha;"));
        let threads = maybe(program, 60, &["num_threads(2)", "num_threads(31)", "num_threads(70)"]);
        program.block(pragma(&format!("parallel {threads}")), |program| {
            for _ in 0..program.rng.usize(2..5) {
                match program.rng.u8(..6) {
                    0 => program.line(format!("{}{shared} += 1;", pragma("single"))),
                    1 => program.block("", |program| {
                        program.line(format!("{}{total} += key({shared});", pragma("master")));
                        program.directive("barrier");
                    }),
                    2 => program.block(pragma("sections"), |program| {
                        program.line(format!("{}{shared} += 2;", pragma("section")));
                        program.line(format!("{}{total} *= 3;", pragma("section")));
                    }),
                    _ => shared_loop(program, data, &shared),
                }
            }
        });
        program.line(format!("{total} += key({shared});"));
    });
}

fn shared_loop(program: &mut Program, data: &Data, shared: &str) {
    let (clause, update) = match program.rng.u8(..4) {
        0 => (String::new(), format!("{}{} += $k;", pragma("critical"), data.total)),
        1 => reduction(program, &data.total),
        _ => Default::default(),
    };
    let (directive, side) = (pragma(&format!("for {clause}{}", schedule(program))), program.rng.usize(..2));
    canonical_loop(program, directive, N, |program, i| {
        let mirrored = Subscript::below(format!("n - 1 - {}", i.text), N);
        let (target, source) =
            (program.written(data.vectors[side], &[i]), program.read(data.vectors[1 - side], &[&mirrored]));
        program.line(format!("{target} = {source} + {shared};"));
        program.line(update.replace("$k", &format!("key({target})")));
    });
}

/// A nest that the polyhedral scheduler takes.
fn product(program: &mut Program, data: &Data) {
    let directive = pragma(&format!("target teams distribute parallel for collapse(2) {}", maps(program, data)));
    canonical_loop(program, directive, N, |program, i| {
        canonical_loop(program, String::new(), M, |program, j| {
            let (sum, target) = (program.name("s"), program.written(data.matrices[0], &[i, j]));
            program.line(format!("T {sum} = {target};"));
            canonical_loop(program, String::new(), P, |program, k| {
                let (left, right) = (program.read(data.wide[0], &[i, k]), program.read(data.wide[1], &[k, j]));
                program.line(format!("{sum} += {left} * {right};"));
            });
            program.line(format!("{target} = {sum};"));
        });
    });
}
