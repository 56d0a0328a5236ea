//! Matrix products and their relatives, and transposes.

use crate::arrays::{ArrayId, Subscript};
use crate::loops::Range;
use crate::program::{M, N, P, Program, STEPS};

/// `result[batch][i][j]` gathers a term of `left[batch][i][k]` and `right[k][j]` over `k`.
struct Contraction {
    left: ArrayId,
    right: ArrayId,
    result: ArrayId,
    /// Of the three arrays, in that order.
    is_transposed: [bool; 3],
    batch: Option<Subscript>,
    /// A statement with `$sum`, `$left` and `$right`.
    update: String,
}

impl Contraction {
    fn subscripts<'a>(&'a self, operand: usize, row: &'a Subscript, column: &'a Subscript) -> Vec<&'a Subscript> {
        let pair = if self.is_transposed[operand] { [column, row] } else { [row, column] };
        self.batch.iter().filter(|_| operand != 1 || self.left == self.right).chain(pair).collect()
    }

    fn target(&self, program: &mut Program, i: &Subscript, j: &Subscript) -> String {
        program.written(self.result, &self.subscripts(2, i, j))
    }

    fn accumulate(&self, program: &mut Program, sum: &str, [i, j, k]: [&Subscript; 3]) {
        let left = program.read_window(self.left, &self.subscripts(0, i, k));
        let right = program.read_window(self.right, &self.subscripts(1, k, j));
        let mut update = self.update.replace("$sum", sum).replace("$left", &left).replace("$right", &right);
        if program.chance(8) {
            update = update.replace(&left, &format!("({left} - {})", program.input(&[k])));
        }
        program.line(update);
    }
}

pub fn contraction(program: &mut Program) {
    program.avoid_signed_data();
    let mut previous = None;
    match program.chance(25) {
        true => program.each(Range::all(STEPS), |program, batch| _ = product(program, Some(batch.clone()), None)),
        false => (0..program.pick(&[1, 1, 1, 2])).for_each(|_| previous = Some(product(program, None, previous))),
    }
}

/// Every product of two values is exact, so a fused multiply-add gives what gcc's two operations give.
pub fn fused_contraction(program: &mut Program) {
    program.element = program.pick(&["double", "double", "float"]);
    program.use_exact_reals("-ffp-contract=fast");
    product(program, None, None);
}

fn product(program: &mut Program, batch: Option<Subscript>, left: Option<ArrayId>) -> ArrayId {
    let rank = 2 + usize::from(batch.is_some());
    let left = left.unwrap_or_else(|| program.array(rank));
    let right = if program.chance(15) { left } else { program.array(2) };
    let update = match program.rng.u8(..12) {
        0 => "$sum = MIN($sum, (T)($left + $right));".to_owned(),
        1 => "if ($left + $right > $sum) $sum = $left + $right;".to_owned(),
        2 => "{ T d = $left - $right; $sum += d * d; }".to_owned(),
        3 => "$sum = $sum / 2 - $left * $right;".to_owned(),
        4 => "if ($left > alpha / 4) $sum += $left * $right;".to_owned(),
        5 | 6 => format!("$sum += {} * $left * $right;", program.coefficient()),
        _ => "$sum += $left * $right;".to_owned(),
    };
    let is_transposed = [25, 40, 10].map(|percent| program.chance(percent));
    let it = Contraction { left, right, result: program.array(rank), is_transposed, batch, update };
    match program.rng.u8(..10) {
        0..6 => sum_innermost(program, &it),
        6 | 7 => rows_innermost(program, &it),
        8 => any_order(program, &it, &[N, M, P].map(Range::all)),
        _ => program.tiles(&[N, M, P], &mut |program, within| any_order(program, &it, within)),
    }
    it.result
}

fn columns(program: &mut Program, i: &Subscript) -> Range {
    let others = [Range::before(i, 1), Range::after(i, 0), Range::all(N), Range::interior(M, 1)];
    if program.chance(30) { program.pick(&others) } else { Range::all(M) }
}

fn terms(program: &mut Program, outer: &Subscript) -> Range {
    let others = [Range::before(outer, 0), Range::after(outer, 1), Range { step: 2, ..Range::all(P) }];
    let range = if program.chance(25) { program.pick(&others) } else { Range::all(P) };
    range.descending(program.chance(8))
}

fn first_value(program: &mut Program, target: &str, j: &Subscript) -> String {
    match program.rng.u8(..5) {
        0 => format!("{target} * {}", program.coefficient()),
        1 => program.input(&[j]),
        2 => target.to_owned(),
        _ => "0".to_owned(),
    }
}

fn sum_innermost(program: &mut Program, it: &Contraction) {
    program.each(Range::all(N), |program, i| {
        let columns = columns(program, i);
        let is_square = columns.size == N;
        program.each(columns, |program, j| {
            let target = it.target(program, i, j);
            let first = first_value(program, &target, j);
            let sum = if program.chance(60) { program.scalar(&first) } else { target.clone() };
            if sum == target && first != target {
                program.line(format!("{target} = {first};"));
            }
            let outer = program.pick(&[i, j]);
            let terms = terms(program, outer);
            program.each(terms, |program, k| it.accumulate(program, &sum, [i, j, k]));
            let last = match program.rng.u8(..8) {
                0 => format!("{target} = {sum} > 0 ? {sum} : 0;"),
                1 => format!("{target} = alpha * {sum} + {} * {target};", program.coefficient()),
                2 => format!("{target} = {sum} + {};", program.input(&[i])),
                3 => format!("if ({sum} > alpha) {target} = {sum} / 2;"),
                4 if is_square => format!("{} = {target} = {sum};", it.target(program, j, i)),
                _ if sum == target => return,
                _ => format!("{target} = {sum};"),
            };
            program.line(last.replacen(&format!("= {target} = {sum};"), &format!("= {sum}, {target} = {sum};"), 1));
        });
    });
}

fn rows_innermost(program: &mut Program, it: &Contraction) {
    program.each(Range::all(N), |program, i| {
        let (columns, terms) = (columns(program, i), terms(program, i));
        if program.chance(70) {
            program.each(columns.clone(), |program, j| {
                let target = it.target(program, i, j);
                let first = first_value(program, &target, j);
                program.line(format!("{target} = {first};"));
            });
        }
        program.nest(&[terms, columns], &mut |program, counters| {
            let target = it.target(program, i, counters[1]);
            it.accumulate(program, &target, [i, counters[1], counters[0]]);
        });
    });
}

fn any_order(program: &mut Program, it: &Contraction, ranges: &[Range]) {
    let mut ranges = ranges.to_vec();
    program.rng.shuffle(&mut ranges);
    program.nest(&ranges, &mut |program, counters| {
        let [i, j, k] = [N, M, P].map(|size| *counters.iter().find(|it| it.sizes[0] == size).unwrap());
        let target = it.target(program, i, j);
        it.accumulate(program, &target, [i, j, k]);
    });
}

pub fn transpose(program: &mut Program) {
    if program.chance(25) {
        let array = program.array(2);
        return program.each(Range::all(N), |program, i| {
            let half = program.pick(&[Range::before(i, 0), Range::after(i, 1)]);
            program.each(half, |program, j| {
                let (upper, lower) = (program.written(array, &[i, j]), program.written(array, &[j, i]));
                let held = program.scalar(&upper);
                program.line(format!("{upper} = {lower}, {lower} = {held};"));
            });
        });
    }
    let sizes = program.pick(&[&[N, M][..], &[N, M], &[N, N], &[N, M, P], &[STEPS, N, M]]);
    let mut copy = |program: &mut Program, ranges: &[Range]| {
        program.nest(ranges, &mut |program, counters| {
            let mut permuted = counters.to_vec();
            permuted.rotate_left(program.rng.usize(1..counters.len()));
            let (to, from) = program.pick(&[(counters, &permuted[..]), (&permuted[..], counters)]);
            let (target, source) = (program.output(to), program.input(from));
            let statement = match program.rng.u8(..6) {
                0 => format!("{target} += {} * {source};", program.coefficient()),
                1 => format!("{target} = {source} + {};", program.input(to)),
                2 => format!("if ({source} > alpha / 4) {target} = {source};"),
                // In a tiled nest, that is a tile's counter.
                3 => format!("{target} = {source} + (T)({});", program.pick(ranges).lower),
                _ => format!("{target} = {source};"),
            };
            program.line(statement);
        });
    };
    match program.chance(25) {
        true => program.tiles(sizes, &mut copy),
        false => copy(program, &Vec::from_iter(sizes.iter().map(|&size| Range::all(size)))),
    }
}
