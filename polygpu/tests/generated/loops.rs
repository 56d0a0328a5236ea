//! Loops, in the ways that C programs spell them.

use crate::arrays::Subscript;
use crate::program::{Program, SIZES, Size};

/// The counter runs while `lower <= counter` and `counter + margin < upper`, where `0 <= lower` and `upper <= size`.
#[derive(Clone)]
pub struct Range {
    pub size: Size,
    pub lower: String,
    pub upper: String,
    pub margin: usize,
    pub step: usize,
    pub is_descending: bool,
}

impl Range {
    pub fn all(size: Size) -> Range {
        Range::interior(size, 0)
    }

    pub fn interior(size: Size, margin: usize) -> Range {
        let (lower, upper) = (margin.to_string(), SIZES[size].to_owned());
        Range { size, lower, upper, margin, step: 1, is_descending: false }
    }

    /// Up to an outer counter, with it if `extra` is 1.
    pub fn before(outer: &Subscript, extra: i32) -> Range {
        Range { upper: outer.offset(extra).text, ..Range::all(outer.sizes[0]) }
    }

    /// From an outer counter on, without it if `skipped` is 1.
    pub fn after(outer: &Subscript, skipped: i32) -> Range {
        Range { lower: outer.offset(skipped).text, ..Range::all(outer.sizes[0]) }
    }

    pub fn descending(self, is_descending: bool) -> Range {
        Range { is_descending, ..self }
    }
}

const COUNTER_TYPES: [&str; 10] = [
    "int",
    "int",
    "long",
    "long long",
    "unsigned",
    "size_t",
    "short",
    "unsigned short",
    "signed char",
    "unsigned char",
];

fn is_signed(ty: &str) -> bool {
    ty != "size_t" && !ty.starts_with("unsigned")
}

impl Program {
    pub fn each(&mut self, range: Range, body: impl FnOnce(&mut Program, &Subscript)) {
        let ty = self.counter_type.unwrap_or_else(|| self.pick(&COUNTER_TYPES));
        if ty.ends_with("char") {
            self.largest_size = self.largest_size.min(if is_signed(ty) { 100 } else { 200 });
        }
        let is_outer = self.chance(15);
        let i = if is_outer { self.outer_variable("i", ty) } else { self.name("i") };
        let declared = if is_outer { i.clone() } else { format!("{ty} {i}") };
        let Range { size, lower, upper, margin, step, is_descending } = range;
        // Only then may a bound be negative.
        let is_all_signed = self.counter_type.is_some_and(is_signed);
        let mut first_line = None;
        let head = if is_descending && is_all_signed {
            let advance = if step == 1 { format!("{i}--") } else { format!("{i} -= {step}") };
            format!("for ({declared} = {upper} - {}; {i} >= {lower}; {advance})", margin + 1)
        } else if is_descending && margin == 0 && is_outer == is_signed(ty) {
            first_line = Some(format!("{i}--;"));
            format!("for ({declared} = {upper}; {i} > {lower};)")
        } else if is_descending && margin == 0 {
            format!("for ({declared} = {upper}; {i}-- > {lower};)")
        } else {
            let test = match self.rng.u8(..10) {
                0 if is_all_signed => format!("{i} <= {upper} - {}", margin + 1),
                1 if margin == 0 && step == 1 && lower == "0" => format!("{i} != {upper}"),
                _ if margin == 0 => format!("{i} < {upper}"),
                2.. if is_all_signed => format!("{i} < {upper} - {margin}"),
                _ => format!("{i} + {margin} < {upper}"),
            };
            let advance = if step == 1 { format!("{i}++") } else { format!("{i} += {step}") };
            format!("for ({declared} = {lower}; {test}; {advance})")
        };
        self.open_loops.push(size);
        self.volumes.push(self.open_loops.clone());
        self.block(head, |program| {
            first_line.into_iter().for_each(|line| program.line(line));
            body(program, &Subscript::below(i, size));
        });
        self.open_loops.pop();
    }

    /// A perfect nest.
    pub fn nest(&mut self, ranges: &[Range], body: &mut dyn FnMut(&mut Program, &[&Subscript])) {
        let Some((outer, inner)) = ranges.split_first() else { return body(self, &[]) };
        self.each(outer.clone(), |program, i| {
            program.nest(inner, &mut |program, rest| body(program, &[&[i], rest].concat()));
        });
    }

    /// Loops over the tiles of some sizes. The body gets the ranges within one tile.
    pub fn tiles(&mut self, sizes: &[Size], body: &mut dyn FnMut(&mut Program, &[Range])) {
        let Some((&size, inner)) = sizes.split_first() else { return body(self, &[]) };
        let (tile, start, end) = (self.pick(&[4, 5, 16, 32]), self.name("tile"), SIZES[size]);
        self.block(format!("for (S {start} = 0; {start} < {end}; {start} += {tile})"), |program| {
            let within =
                [Range { lower: start.clone(), upper: format!("MIN({start} + {tile}, {end})"), ..Range::all(size) }];
            program.tiles(inner, &mut |program, rest| body(program, &[&within, rest].concat()));
        });
    }
}
