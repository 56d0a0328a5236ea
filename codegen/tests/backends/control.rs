//! Control flow, calls and memory, on the host and on the simulator.

use polygpu_ir::MAX_NESTING;

use crate::support::{Input, Programs, combinations};

fn check(shared: &str, body: &str, expected: impl Fn(Input) -> i64) {
    let inputs = combinations(&[-3, 0, 1, 2, 7], 3);
    for (&input, found) in inputs.iter().zip(Programs::new(shared, &[body]).run(0, &inputs)) {
        assert_eq!(found, [expected(input); 3], "{input:?}");
    }
}

#[test]
fn carried_values_move_at_once() {
    let body = "
        _, %x, %y, %z = for %i = 0 to %a with (%p = %b, %q = %c, %r = i64 5) { yield %q, %r, %p }
        %tens = mul %y, 10
        %hundreds = mul %z, 100
        %sum = add %tens, %hundreds
        %all = add %sum, %x
        return %all";
    check("", body, |[a, b, c]| {
        let mut values = [b, c, 5];
        values.rotate_left(a.max(0) as usize % 3);
        values[0] + 10 * values[1] + 100 * values[2]
    });
}

#[test]
fn counters_end_past_the_bound() {
    check("", "%last = for %i = %a while sge %b step -2 {}\nreturn %last", |[a, b, _]| {
        (0..).map(|steps| a - 2 * steps).find(|&i| i < b).unwrap()
    });
    let wraps = "
        %start = trunc %a to i8
        _, %count = for %i = %start while ne -128 with (%n = i64 0) {
          %more = add %n, 1
          yield %more
        }
        return %count";
    check("", wraps, |[a, ..]| 128 - a);
}

#[test]
fn code_after_a_statement_that_never_finishes() {
    let body = "
        %less = slt %a, %b
        %never = scope ^out -> i64 {
          %inner = if %less -> i64 { return %a } else { return %b }
          %twice = for %i = 0 to %inner {}
          break ^out %twice
        }
        loop {}
        return %never";
    check("", body, |[a, b, _]| a.min(b));
}

#[test]
fn calls_pass_and_return_every_type() {
    let shared = "
        func @nothing() {}
        func @réverse.all(%p: bool, %q: i8, %r: i16, %s: i32, %t: f32, %u: f64) -> f64, f32, i32, i16, i8, bool {
          return %u, %t, %s, %r, %q, %p
        }
        func @triangle(%n: i64) -> i64 {
          %done = sle %n, 0
          if %done { return 0 }
          %less = sub %n, 1
          %rest = call @triangle(%less)
          %sum = add %rest, %n
          return %sum
        }";
    let body = "
        call @nothing()
        %negative = slt %a, 0
        %byte = trunc %b to i8
        %u, %t, %s, %r, %q, %p = call @réverse.all(%negative, %byte, -300, 70000, 2.0, 3.0)
        %0 = ftos %u to i64
        %1 = ftos %t to i64
        %2 = sext %s to i64
        %3 = sext %r to i64
        %4 = sext %q to i64
        %5 = call @triangle(%c)
        %6 = sub %0, %1
        %7 = add %2, %3
        %8 = mul %6, %7
        %9 = select %p, %4, %5
        %10 = add %8, %9
        return %10";
    check(shared, body, |[a, b, c]| 69_700 + if a < 0 { b } else { (1..=c).sum() });
}

#[test]
fn locals_and_data() {
    let shared = "
        data @squares = i16 [9, 4, 1, 0, 1, 4, 9, 16, 25, 36, -49]
        func @put(%at: ptr, %value: i64) { store %at, %value }";
    let body = "
        %room = alloca 96 align 64
        %middle = field %room, 24
        %narrow = trunc %a to i32
        %slot = index %middle, %narrow, 8
        call @put(%slot, %b)
        %far = field %slot, 0x100000000
        %back = index %far, -0x80000000, 2
        %stored = load i64, %back
        %zero = index @squares, 3, 2
        %entry = index %zero, 2, %c
        %square = load.invariant i16, %entry
        %wide = sext %square to i64
        %address = bitcast %room to i64
        %misalignment = and %address, 63
        %sum = add %stored, %wide
        %all = add %sum, %misalignment
        return %all";
    check(shared, body, |[_, b, c]| b + if c == 7 { -49 } else { c * c });
}

/// Writes random nests that end, and that hand many values to each other.
struct Generator {
    state: u64,
    text: String,
    names: usize,
}

impl Generator {
    fn below(&mut self, limit: usize) -> usize {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.state >> 33) as usize % limit
    }

    fn new_names(&mut self, count: usize) -> Vec<String> {
        self.names += count;
        (self.names - count..self.names).map(|number| format!("%{number}")).collect()
    }

    /// Recent values are the likeliest.
    fn pick(&mut self, visible: &[String]) -> String {
        let reach = if self.below(4) == 0 { visible.len() } else { visible.len().min(5) };
        visible[visible.len() - 1 - self.below(reach)].clone()
    }

    fn pick_two(&mut self, visible: &[String]) -> String {
        format!("{}, {}", self.pick(visible), self.pick(visible))
    }

    /// `labels` are those that a `break` may name. The block ends with a `yield` of `first` and two more values.
    fn block(&mut self, outer: &[String], labels: &[String], depth: usize, first: &str) {
        let mut visible = outer.to_vec();
        for _ in 0..1 + self.below(4) {
            let defined = self.statement(&visible, labels, depth);
            visible.extend(defined);
        }
        let values = self.pick_two(&visible);
        self.text += &format!("yield {first}{values}\n}}\n");
    }

    fn statement(&mut self, visible: &[String], labels: &[String], depth: usize) -> Vec<String> {
        let names = self.new_names(7);
        let [r, s, t, i, p, q, next] = &names[..] else { unreachable!() };
        let (x, y, pair) = (self.pick(visible), self.pick(visible), self.pick_two(visible));
        let inside = [visible, &names[3..6]].concat();
        let labelled = [labels, &[format!("^{}", &r[1..])]].concat();
        let label = &labelled[labels.len()];
        match self.below(if depth == 0 { 4 } else { 9 }) {
            0 if !labels.is_empty() => {
                let target = self.pick(labels);
                self.text += &format!("{t} = slt {x}, {y}\nif {t} {{ break {target} {pair} }}\n");
                return Vec::new();
            }
            0..=2 => {
                let op = ["add", "sub", "xor"][self.below(3)];
                self.text += &format!("{t} = mul {x}, 31\n{r} = {op} {t}, {y}\n");
                return vec![r.clone()];
            }
            // The result shares its operand's register.
            3 => {
                self.text += &format!("{t} = bitcast {x} to ptr\n{s} = field {t}, 0\n{r} = bitcast {s} to i64\n");
                return vec![r.clone()];
            }
            4 => {
                self.text += &format!("{t} = ult {x}, {y}\n{r}, {s} = if {t} -> i64, i64 {{\n");
                self.block(visible, labels, depth - 1, "");
                self.text += "else {\n";
                self.block(visible, labels, depth - 1, "");
            }
            5 => {
                self.text += &format!("{r}, {s} = scope {label} -> i64, i64 {{\n");
                self.block(visible, &labelled, depth - 1, "");
            }
            6 => {
                self.text +=
                    &format!("{r}, {s} = loop {label} with ({i} = i64 0, {p} = {x}, {q} = {y}) -> i64, i64 {{\n");
                self.text += &format!("{next} = add {i}, 1\n{t} = eq {i}, 2\nif {t} {{ break {label} {q}, {p} }}\n");
                self.block(&inside, &labelled, depth - 1, &format!("{next}, "));
            }
            _ => {
                let (bound, trips) = (self.pick(visible), self.below(4));
                self.text += &format!("{t} = sub {bound}, {trips}\n");
                self.text +=
                    &format!("{next}, {r}, {s} = for {i} = {t} while ne {bound} with ({p} = {x}, {q} = {y}) {{\n");
                self.block(&inside, &[], depth - 1, "");
                return vec![next.clone(), r.clone(), s.clone()];
            }
        }
        vec![r.clone(), s.clone()]
    }
}

#[test]
fn random_nests_agree() {
    let body = |seed| {
        let mut generator = Generator { state: seed, text: String::new(), names: 0 };
        generator.block(&["%a", "%b", "%c", "%u", "%v"].map(String::from), &[], 3, "");
        let nest = generator.text;
        format!("_, %x, %y = for %k = i64 0 to 3 with (%u = %a, %v = %b) {{\n{nest}%r = sub %x, %y\nreturn %r")
    };
    let bodies: Vec<String> = (0..150).map(body).collect();
    let mut programs = Programs::new("", &bodies);
    for (number, body) in bodies.iter().enumerate() {
        for [host, ptx, llvm] in programs.run(number, &combinations(&[-5, 3, 1000], 3)) {
            assert_eq!([ptx, llvm], [host; 2], "{body}");
        }
    }
}

#[test]
fn nesting_up_to_the_limit() {
    let opening = "if %positive {\n".repeat(MAX_NESTING - 1);
    let closing = "}\n".repeat(MAX_NESTING - 1);
    let body = format!("%positive = sgt %a, 0\n{opening}scope {{ return %b }}\n{closing}return %c");
    check("", &body, |[a, b, c]| if a > 0 { b } else { c });
}
