//! Random programs in the naive shape that a C front end gives them, rich in counted loops of every spelling.
//!
//! `main(int *restrict a, int *b, int *c, int n, int m, long w)` gives a hash of its variables.

use fastrand::Rng;
use polygpu_ir::{Binary, Builder, Cast, Compare, Flags, Function, Inst, Level, Linkage, Module, Space, Type, Value};

/// A C type: its bits, and whether it is signed.
type CType = (Type, bool);
const INT: CType = (Type::I32, true);
const LONG: CType = (Type::I64, true);
const PARAMS: [Type; 6] = [Type::PTR, Type::PTR, Type::PTR, Type::I32, Type::I32, Type::I64];

/// A value, or the alloca of a variable, with its C type.
type Typed = (Value, CType);

pub fn program(seed: u64) -> Module {
    let mut module = Module::new(Level::Source, Vec::new());
    for (name, linkage) in [("main", Linkage::Export), ("helper", Linkage::Internal)] {
        let mut function = Function::new(name, linkage, &PARAMS, &[Type::I64]);
        let params = function.params().to_vec();
        let is_main = linkage == Linkage::Export;
        function.noalias.extend(is_main.then_some(params[0]));
        let rng = Rng::with_seed(2 * seed + u64::from(is_main));
        let (variables, counters, targets) = Default::default();
        let mut generator = Generator { rng, cursor: params[0], params, variables, counters, targets, is_main };
        generator.body(&mut Builder::new(&mut function));
        module.functions.push(function);
    }
    module
}

struct Generator {
    rng: Rng,
    params: Vec<Value>,
    variables: Vec<Typed>,
    counters: Vec<Typed>,
    /// A pointer variable.
    cursor: Value,
    /// What `break` and `continue` leave.
    targets: Vec<[Inst; 2]>,
    is_main: bool,
}

fn convert(b: &mut Builder, (value, from): Typed, to: CType) -> Value {
    b.resize(value, to.0, from.1)
}

/// C's usual arithmetic conversions.
fn balance(b: &mut Builder, left: Typed, right: Typed) -> (Value, Value, CType) {
    let common = [INT, left.1, right.1].into_iter().max_by_key(|&(ty, signed)| (ty.bits(), !signed)).unwrap_or(INT);
    (convert(b, left, common), convert(b, right, common), common)
}

fn arithmetic(b: &mut Builder, op: Binary, left: Typed, right: Typed) -> Typed {
    let (left, right, ty) = balance(b, left, right);
    let unsigned = match op {
        Binary::SDiv => Binary::UDiv,
        Binary::SRem => Binary::URem,
        Binary::AShr => Binary::LShr,
        _ => op,
    };
    let value = b.binary(if ty.1 { op } else { unsigned }, left, right);
    let no_wrap = ty.1 && matches!(op, Binary::Add | Binary::Sub | Binary::Mul);
    (b.flagged(value, if no_wrap { Flags::NO_WRAP } else { Flags::empty() }), ty)
}

/// `relation` is `lt`, `ne` and so on.
fn relate(b: &mut Builder, relation: &str, left: Value, right: Value, signed: bool) -> Value {
    let ordered = Compare::from_name(&format!("{}{relation}", if signed { 's' } else { 'u' }));
    let truth = b.compare(ordered.or(Compare::from_name(relation)).expect("a relation"), left, right);
    let number = b.cast(Cast::ZExt, truth, Type::I32);
    b.compare_int(Compare::Ne, number, 0)
}

fn compare(b: &mut Builder, relation: &str, left: Typed, right: Typed) -> Value {
    let (left, right, ty) = balance(b, left, right);
    relate(b, relation, left, right, ty.1)
}

fn literal(b: &mut Builder, number: i64) -> Typed {
    (b.int(Type::I32, number), INT)
}

fn read(b: &mut Builder, (place, ty): Typed) -> Typed {
    (b.load(ty.0, place), ty)
}

fn assign(b: &mut Builder, (place, ty): Typed, value: Typed) {
    let value = convert(b, value, ty);
    b.store(place, value);
}

fn add_to(b: &mut Builder, place: Typed, amount: Typed) {
    let old = read(b, place);
    let sum = arithmetic(b, Binary::Add, old, amount);
    assign(b, place, sum);
}

fn advance(b: &mut Builder, pointer: Value, count: Typed) {
    let (old, count) = (b.load(Type::PTR, pointer), convert(b, count, LONG));
    let new = b.element(old, count, 4);
    b.store(pointer, new);
}

fn logical_and(b: &mut Builder, left: Value, right: impl FnOnce(&mut Builder) -> Value) -> Value {
    b.if_else(left, |b| vec![right(b)], |b| vec![b.bool(false)])[0]
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn declare(&mut self, b: &mut Builder, initial: Typed) -> Typed {
        let ty = (self.pick(&[Type::I8, Type::I16, Type::I32, Type::I32, Type::I32, Type::I64]), !self.one_in(3));
        let variable = (b.alloca(Space::Generic, ty.0.bytes(), ty.0.bytes()), ty);
        assign(b, variable, initial);
        variable
    }

    fn body(&mut self, b: &mut Builder) {
        for _ in 0..3 {
            let initial = self.invariant(b);
            let variable = self.declare(b, initial);
            self.variables.push(variable);
        }
        self.cursor = b.alloca(Space::Generic, 8, 8);
        b.store(self.cursor, self.params[1]);
        self.statements(b, if self.is_main { 3 } else { 2 });
        self.leave(b);
    }

    fn leave(&mut self, b: &mut Builder) {
        let cursor = b.load(Type::PTR, self.cursor);
        let [cursor, start] = [cursor, self.params[1]].map(|pointer| b.cast(Cast::Bits, pointer, Type::I64));
        let mut hash = b.binary(Binary::Sub, cursor, start);
        for &variable in &self.variables {
            let value = read(b, variable);
            let (value, scaled) = (convert(b, value, LONG), b.binary_int(Binary::Mul, hash, 1_000_003));
            hash = b.binary(Binary::Add, scaled, value);
        }
        b.return_(&[hash]);
    }

    fn invariant(&mut self, b: &mut Builder) -> Typed {
        match self.rng.u32(..7) {
            0 => (self.params[3], INT),
            1 => (self.params[4], INT),
            2 => (self.params[5], (Type::I64, self.rng.bool())),
            3 => literal(b, 0),
            _ => literal(b, self.rng.i64(-2..9)),
        }
    }

    fn operand(&mut self, b: &mut Builder) -> Typed {
        let places = [&self.variables[..], &self.counters[..], &self.counters[..]].concat();
        if self.one_in(3) { self.invariant(b) } else { read(b, self.pick(&places)) }
    }

    fn element(&mut self, b: &mut Builder) -> Typed {
        if self.one_in(5) {
            return (b.load(Type::PTR, self.cursor), INT);
        }
        let index = if self.rng.bool() { self.invariant(b) } else { self.operand(b) };
        let mask = literal(b, 7);
        let index = arithmetic(b, Binary::And, index, mask);
        let index = convert(b, index, LONG);
        (b.element(self.params[self.rng.usize(..3)], index, 4), INT)
    }

    fn expression(&mut self, b: &mut Builder, depth: u32) -> Typed {
        use Binary::*;
        match if depth == 0 { 0 } else { self.rng.u32(..10) } {
            0..3 => self.operand(b),
            3..5 => {
                let element = self.element(b);
                read(b, element)
            }
            5 => {
                let (left, right) = (self.expression(b, depth - 1), self.expression(b, depth - 1));
                let (left, right, ty) = balance(b, left, right);
                let condition = match self.rng.bool() {
                    true => relate(b, self.pick(&["lt", "le", "gt", "ge", "ne"]), left, right, ty.1),
                    false => self.condition(b),
                };
                (b.if_else(condition, |_| vec![left], |_| vec![right])[0], ty)
            }
            6 => {
                let (left, right) = (self.expression(b, depth - 1), literal(b, self.rng.i64(1..5)));
                arithmetic(b, self.pick(&[Add, Sub, Mul, SDiv, SRem, AShr, And]), left, right)
            }
            _ => {
                let (left, right) = (self.expression(b, depth - 1), self.expression(b, depth - 1));
                arithmetic(b, self.pick(&[Add, Add, Sub, Sub, Xor, Or, Mul, SDiv]), left, right)
            }
        }
    }

    fn condition(&mut self, b: &mut Builder) -> Value {
        let (left, right) = (if self.one_in(3) { self.invariant(b) } else { self.expression(b, 1) }, self.invariant(b));
        let truth = compare(b, self.pick(&["lt", "le", "gt", "ge", "eq", "ne"]), left, right);
        match self.rng.u32(..6) {
            0 => logical_and(b, truth, |b| self.condition(b)),
            1 => b.not(truth),
            _ => truth,
        }
    }

    fn statements(&mut self, b: &mut Builder, depth: u32) {
        for _ in 0..self.rng.u32(1..4) {
            self.statement(b, depth);
        }
    }

    fn statement(&mut self, b: &mut Builder, depth: u32) {
        let variable = self.variables[self.rng.usize(..self.variables.len())];
        match self.rng.u32(if depth == 0 { 0..8 } else { 0..18 }) {
            0 => {
                let value = self.expression(b, 2);
                assign(b, variable, value);
            }
            1 | 2 => {
                let amount = self.invariant(b);
                add_to(b, variable, amount);
            }
            3 => {
                let count = literal(b, self.pick(&[1, 1, 2, -1]));
                advance(b, self.cursor, count);
            }
            4..8 => {
                let (element, value) = (self.element(b), self.expression(b, 1));
                if self.rng.bool() { add_to(b, element, value) } else { assign(b, element, value) }
            }
            8..11 => {
                let branch = self.condition(b);
                let branch = b.inst(polygpu_ir::Op::If, &[branch], &[]);
                for _ in 0..2 {
                    b.nested(branch, &[], |b, _| self.branch(b, depth - 1));
                }
            }
            11 if self.is_main => {
                let result = b.call("helper", &self.params, &[Type::I64])[0];
                assign(b, variable, (result, LONG));
            }
            12 => self.pointer_loop(b, depth - 1),
            _ => self.integer_loop(b, depth - 1),
        }
    }

    fn branch(&mut self, b: &mut Builder, depth: u32) -> Vec<Value> {
        if !self.one_in(3) {
            self.statements(b, depth);
        }
        match (self.rng.u32(..10), self.targets.last().copied()) {
            (0, Some([looping, _])) => b.break_(looping, &[]),
            (1..4, Some([_, scope])) => b.break_(scope, &[]),
            (4..7, _) if !self.is_main => self.leave(b),
            _ => {}
        }
        Vec::new()
    }

    /// A loop that tests at its top or bottom, with `step` before the test or after the body.
    fn repeat(
        &mut self,
        b: &mut Builder,
        depth: u32,
        test: &dyn Fn(&mut Builder) -> Value,
        step: &dyn Fn(&mut Builder),
    ) {
        let order = self.pick(&["tebs", "tebs", "tebs", "tseb", "steb", "bste", "btse"]);
        b.loop_(&[], &[], |b, looping, _| {
            let mut condition = None;
            for part in order.chars() {
                match (part, condition) {
                    ('t', _) => condition = Some(test(b)),
                    ('s', _) => step(b),
                    ('e', Some(goes_on)) => {
                        let stops = b.not(goes_on);
                        b.if_then(stops, |b| b.break_(looping, &[]));
                    }
                    _ => drop(b.scope(&[], |b, scope| {
                        self.targets.push([looping, scope]);
                        self.statements(b, depth);
                        self.targets.pop();
                        Vec::new()
                    })),
                }
            }
            Vec::new()
        });
    }

    fn step_and_relation(&mut self) -> (i64, &'static str) {
        let step = self.pick(&[1, 1, 1, 1, 2, 3, 4, -1, -1, -1, -2, -3]);
        (step, self.pick(if step > 0 { &["lt", "lt", "le", "ne"] } else { &["gt", "ge", "ge", "ne"] }))
    }

    fn integer_loop(&mut self, b: &mut Builder, depth: u32) {
        let (step, relation) = self.step_and_relation();
        let start = if self.one_in(4) { self.operand(b) } else { self.invariant(b) };
        let counter = self.declare(b, start);
        // A bound near the start keeps the loop short even at the ends of a type's range.
        let tests = [(); 2].map(|()| {
            let distance = literal(b, step.signum() * self.rng.i64(-1..7));
            let bound = if self.rng.bool() { arithmetic(b, Binary::Add, start, distance) } else { self.invariant(b) };
            (self.one_in(4).then(|| self.invariant(b)), bound)
        });
        let scale = self.one_in(6).then(|| literal(b, self.rng.i64(2..4)));
        let moving_bound = self.one_in(8).then(|| self.declare(b, tests[0].1));
        let second_relation = self.one_in(4).then(|| self.pick(&[relation, if step > 0 { "le" } else { "gt" }]));
        let test = |b: &mut Builder, relation, (offset, bound): (Option<Typed>, Typed)| {
            let value = read(b, counter);
            let value = scale.map_or(value, |scale| arithmetic(b, Binary::Mul, value, scale));
            let bound = moving_bound.map_or(bound, |variable| read(b, variable));
            let value = offset.map_or(value, |offset| arithmetic(b, Binary::Add, value, offset));
            compare(b, relation, value, bound)
        };
        let both = |b: &mut Builder| {
            let first = test(b, relation, tests[0]);
            second_relation.map_or(first, |relation| logical_and(b, first, |b| test(b, relation, tests[1])))
        };
        let (amount, closing) = (literal(b, step), literal(b, -step.signum()));
        self.counters.push(counter);
        self.repeat(b, depth, &both, &|b| {
            add_to(b, counter, amount);
            moving_bound.into_iter().for_each(|variable| add_to(b, variable, closing));
        });
        self.counters.pop();
        if self.one_in(3) {
            let last = read(b, counter);
            assign(b, self.variables[0], last);
        }
    }

    fn pointer_loop(&mut self, b: &mut Builder, depth: u32) {
        let ((step, relation), cursor) = (self.step_and_relation(), self.cursor);
        let base = if self.rng.bool() { b.load(Type::PTR, cursor) } else { self.params[self.rng.usize(1..3)] };
        let count = b.int(Type::I64, step.signum() * self.rng.i64(-1..8));
        let (end, amount) = (b.element(base, count, 4), literal(b, step));
        let test = |b: &mut Builder| {
            let pointer = b.load(Type::PTR, cursor);
            relate(b, relation, pointer, end, false)
        };
        self.repeat(b, depth, &test, &|b| advance(b, cursor, amount));
    }
}
