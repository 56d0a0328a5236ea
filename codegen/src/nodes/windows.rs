//! Subscripts that depend on data, in kernels: each is tested against its array's window, and misses are recorded.
//!
//! [`polygpu_abi::irregular`] describes the protocol, and [`Doubts`] what a thread leaves out after a miss.

use polygpu_abi::irregular::{IrregularInfo, MISS_BIASES, OTHER_STATUS};
use polygpu_ir::{Atomic, Binary, Builder, Cast, Compare, Flags, Inst, Op, Space, Type, Value};
use polygpu_poly::{Expr, Symbol};
use polygpu_scop::{Access, Doubts, Misses, Scop, miss_of};

use super::idioms::{give_up_if, zeros};
use super::index::Indices;
use super::memory::{Argument, Memory};

const GLOBAL: Type = Type::Ptr(Space::Global);

/// What the runtime tells a kernel about an array with a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WindowPart {
    /// The first subscript of this dimension that is on the device, and how many there are.
    First(usize),
    Count(usize),
    /// The first (0) or last (1) of them that is an `i32`, as one.
    NarrowEnd(usize, usize),
    Misses,
    RowLengths,
    Patience,
}

/// What a thread knows of its own misses.
pub struct Watch {
    doubts: Doubts,
    /// Holds the [`Misses`] so far.
    missed: Value,
    records: Vec<Record>,
}

#[derive(Clone, Copy)]
struct Record {
    array: usize,
    dimension: usize,
    /// `i32` where that holds every subscript, which takes a third of the instructions to test and to record.
    ty: Type,
    /// They hold the least and the greatest subscript that has missed.
    ends: [Value; 2],
}

/// An element that is on the device.
pub struct Element {
    subscripts: Vec<Expr>,
    /// The windowed dimensions, each with its subscript as an `i64`.
    pub windowed: Vec<(usize, Value)>,
    array: usize,
}

pub fn irregular_info(scop: &Scop, array: usize) -> IrregularInfo {
    let is_indirect = |is_write| scop.accesses_to(array).any(|(_, it)| it.is_write == is_write && it.is_indirect());
    IrregularInfo {
        tables: scop.arrays[array].tables.clone(),
        windowed: scop.windowed_dimensions(array).into_iter().map(|dimension| dimension as u32).collect(),
        is_gathered: is_indirect(false),
        is_scattered: is_indirect(true),
        is_slanted: false,
    }
}

fn integer_variable(builder: &mut Builder, ty: Type, initial: i64) -> Value {
    let initial = builder.int(ty, initial);
    builder.variable(Space::Generic, initial)
}

/// How many more subscripts than one an access covers in a dimension.
fn more_units(scop: &Scop, access: &Access, dimension: usize) -> u32 {
    let array = &scop.arrays[access.array];
    if dimension + 1 == array.rank() { array.units(access.ty) - 1 } else { 0 }
}

fn is_narrow(scop: &Scop, access: &Access, dimension: usize) -> bool {
    let (function, &Expr::Symbol(symbol)) = (&scop.function, &access.subscripts[dimension]) else { return false };
    let is_extended = |inst: Inst| {
        function[inst].op == Op::Cast(Cast::ZExt) && function.ty(function[inst].args[0]).bits() < i32::BITS
    };
    let fits = |value| function.ty(value).bits() <= i32::BITS || function.def_inst(value).is_some_and(is_extended);
    scop.data_value(symbol).is_some_and(fits) && more_units(scop, access, dimension) == 0
}

/// The start of every kernel. It returns if an earlier launch has missed.
pub fn start_watch(builder: &mut Builder, memory: &mut Memory) {
    let (scop, statements) = (memory.scop, &memory.kernel.statements);
    if !scop.has_windows() {
        return;
    }
    let own = builder.cast(Cast::Bits, builder.function.params()[0], Type::I64);
    let other = builder.binary_int(Binary::Xor, own, OTHER_STATUS as i64);
    let other = builder.cast(Cast::Bits, other, GLOBAL);
    let earlier = builder.load(Type::I32, other);
    let is_lost = builder.compare_int(Compare::Ne, earlier, 0);
    builder.if_then(is_lost, |builder| {
        builder.set_status();
        builder.return_(&[]);
    });

    let mut records = Vec::new();
    for array in 0..scop.arrays.len() {
        let is_own = |(statement, access): &(usize, &Access)| access.is_indirect() && statements.contains(statement);
        let own: Vec<(usize, &Access)> = scop.accesses_to(array).filter(is_own).collect();
        for dimension in scop.windowed_dimensions(array).into_iter().filter(|_| !own.is_empty()) {
            let ty =
                if own.iter().all(|(_, access)| is_narrow(scop, access, dimension)) { Type::I32 } else { Type::I64 };
            let greatest = i64::MAX >> (i64::BITS - ty.bits());
            let ends = [greatest, !greatest].map(|initial| integer_variable(builder, ty, initial));
            records.push(Record { array, dimension, ty, ends });
        }
    }
    if !records.is_empty() {
        memory.watch =
            Some(Watch { doubts: scop.doubts(statements), missed: integer_variable(builder, Type::I32, 0), records });
    }
}

/// The end of every kernel.
pub fn report_misses(builder: &mut Builder, memory: &mut Memory) {
    let Some(watch) = memory.watch.take() else { return };
    let has_missed = watch.has_missed(builder, Misses::MAX);
    builder.if_then(has_missed, |builder| {
        builder.set_status();
        for Record { array, dimension, ty, ends } in watch.records {
            let (words, ends) =
                (memory.window(builder, array, WindowPart::Misses), ends.map(|it| builder.load(ty, it)));
            let has_any = builder.compare(Compare::SLe, ends[0], ends[1]);
            for (side, end) in ends.into_iter().enumerate() {
                let (word, end) =
                    (builder.field(words, 8 * (2 * dimension + side) as i64), builder.resize(end, Type::I64, true));
                let own = builder.binary_int(Binary::Xor, end, MISS_BIASES[side]);
                // In the first round every thread comes here, and few have anything to add.
                let known = builder.atomic(Atomic::Load, Type::I64, &[word]);
                let is_further = builder.compare(Compare::UGt, own, known);
                let is_further = builder.binary(Binary::And, is_further, has_any);
                builder.if_then(is_further, |builder| {
                    builder.atomic(Atomic::Update(Binary::UMax), Type::I64, &[word, own]);
                });
            }
        }
    });
}

impl Watch {
    fn has_missed(&self, builder: &mut Builder, misses: Misses) -> Value {
        let missed = builder.load(Type::I32, self.missed);
        let relevant = builder.binary_int(Binary::And, missed, misses.into());
        builder.compare_int(Compare::Ne, relevant, 0)
    }
}

impl Element {
    /// Its address, or that of its flag in the array's mask.
    pub fn address(&self, builder: &mut Builder, indices: &mut Indices, memory: &mut Memory, of_mask: bool) -> Value {
        let mut pointer = memory.global(builder, indices, self.array, &self.subscripts, of_mask);
        for &(dimension, subscript) in &self.windowed {
            let pitch = memory.pitch(builder, self.array, dimension, of_mask);
            pointer = builder.index(pointer, subscript, pitch);
        }
        pointer
    }
}

impl Memory<'_> {
    pub fn window(&mut self, builder: &mut Builder, array: usize, part: WindowPart) -> Value {
        let ty = match part {
            WindowPart::Misses | WindowPart::RowLengths => GLOBAL,
            WindowPart::NarrowEnd(..) => Type::I32,
            _ => Type::I64,
        };
        self.argument(builder, Argument::Window { array, part }, ty)
    }

    /// Whether an earlier miss forbids the thread to run `inst`. `None` if none can.
    pub fn is_in_doubt(&self, builder: &mut Builder, inst: Inst) -> Option<Value> {
        let watch = self.watch.as_ref()?;
        Some(watch.doubts.of(inst)).filter(|&misses| misses != 0).map(|misses| watch.has_missed(builder, misses))
    }

    /// Asks for the host if the source's loop `inst` has so many iterations that the device would wait for this thread.
    pub fn limit_trips(&mut self, builder: &mut Builder, statement: usize, inst: Inst, [start, bound]: [Value; 2]) {
        let (scop, Op::For { step, .. }) = (self.scop, &self.scop.function[inst].op) else { return };
        let Some(&Record { array, .. }) = self.watch.as_ref().and_then(|watch| watch.records.first()) else { return };
        let is_inside = |loops: &[usize]| loops.iter().any(|&index| scop.loops[index].inst == inst);
        let work = scop.statements[statement].work.iter().filter(|work| is_inside(&work.loops));
        let operations: i64 = work.map(|work| i64::from(work.operations)).sum();
        let distance = builder.binary(Binary::Sub, bound, start);
        let distance = builder.resize(distance, Type::I64, true);
        let trips = builder.binary_int(Binary::SDiv, distance, *step);
        let (work, patience) =
            (builder.binary_int(Binary::Mul, trips, operations), self.window(builder, array, WindowPart::Patience));
        let is_long = builder.compare(Compare::SGt, work, patience);
        give_up_if(builder, is_long);
    }

    /// Runs `inside` if the element of an indirect access is on the device. Otherwise the results are zeros.
    ///
    /// `subscripts` are the access's at this instance, and `data` has the value of each [`Symbol::Data`] in them.
    pub fn guard(
        &mut self,
        builder: &mut Builder,
        indices: &mut Indices,
        access: &Access,
        (subscripts, data): (&[Expr], &[(Symbol, Value)]),
        inside: impl FnOnce(&mut Builder, &mut Indices, &mut Memory, &Element) -> Vec<Value>,
    ) -> Vec<Value> {
        let (array, info) = (access.array, irregular_info(self.scop, access.array));
        let mut element = Element { subscripts: subscripts.to_vec(), windowed: Vec::new(), array };
        // The first and the last subscript that the access covers, for each record.
        let (mut covered, mut is_inside) = (Vec::new(), builder.bool(true));
        let watch = self.watch.as_ref().expect("a kernel with an indirect access has a watch");
        for record in watch.records.clone().into_iter().filter(|record| record.array == array) {
            let dimension = record.dimension;
            let subscript = evaluate(builder, indices, &subscripts[dimension], data);
            element.subscripts[dimension] = Expr::Int(0);
            element.windowed.push((dimension, subscript));
            let ends = [
                subscript,
                builder.binary_int(Binary::Add, subscript, more_units(self.scop, access, dimension).into()),
            ];
            for (side, end) in ends.into_iter().enumerate() {
                let holds = if record.ty == Type::I32 {
                    let limit = self.window(builder, array, WindowPart::NarrowEnd(dimension, side));
                    let end = builder.resize(end, Type::I32, true);
                    builder.compare([Compare::SGe, Compare::SLe][side], end, limit)
                } else {
                    let count = self.window(builder, array, WindowPart::Count(dimension));
                    let position = self.position(builder, array, dimension, end);
                    builder.compare(Compare::ULt, position, count)
                };
                is_inside = builder.binary(Binary::And, is_inside, holds);
            }
            covered.push((record, ends));
        }
        if let Some(ragged) = info.ragged_dimension() {
            let last = covered[info.windowed.partition_point(|&dimension| (dimension as usize) < ragged)].1[1];
            let is_in_row = |builder: &mut Builder| {
                let row: Vec<Value> =
                    subscripts[..ragged].iter().map(|it| evaluate(builder, indices, it, data)).collect();
                let (length, position) =
                    (self.row_length(builder, array, &row), self.position(builder, array, ragged, last));
                vec![builder.compare(Compare::ULt, position, length)]
            };
            is_inside = builder.if_else(is_inside, is_in_row, |builder| vec![builder.bool(false)])[0];
        }
        // An element in doubt may be another thread's.
        if let Some(is_in_doubt) = self.is_in_doubt(builder, access.inst).filter(|_| self.is_written(array)) {
            let is_sure = builder.not(is_in_doubt);
            is_inside = builder.binary(Binary::And, is_inside, is_sure);
        }

        let choice = builder.inst(Op::If, &[is_inside], &[]);
        let types = builder.nested(choice, &[], |builder, _| inside(builder, indices, self, &element));
        builder.nested(choice, &[], |builder, _| {
            self.note_miss(builder, access, &covered);
            zeros(builder, &types)
        });
        types.into_iter().map(|ty| builder.function.add_result(choice, ty)).collect()
    }

    /// How far a subscript is from the first that is on the device.
    fn position(&mut self, builder: &mut Builder, array: usize, dimension: usize, subscript: Value) -> Value {
        let first = self.window(builder, array, WindowPart::First(dimension));
        builder.binary(Binary::Sub, subscript, first)
    }

    fn row_length(&mut self, builder: &mut Builder, array: usize, row: &[Value]) -> Value {
        let mut number = builder.int(Type::I64, 0);
        for (dimension, &subscript) in row.iter().enumerate() {
            let count = self.window(builder, array, WindowPart::Count(dimension));
            let (before, position) =
                (builder.binary(Binary::Mul, number, count), self.position(builder, array, dimension, subscript));
            number = builder.binary(Binary::Add, before, position);
        }
        let lengths = self.window(builder, array, WindowPart::RowLengths);
        let address = builder.element(lengths, number, size_of::<i64>() as i64);
        let length = builder.load(Type::I64, address);
        builder.flagged(length, Flags::INVARIANT)
    }

    fn note_miss(&self, builder: &mut Builder, access: &Access, covered: &[(Record, [Value; 2])]) {
        let watch = self.watch.as_ref().expect("a kernel with an indirect access has a watch");
        let is_in_doubt = watch.has_missed(builder, watch.doubts.of(access.inst));
        let is_sure = builder.not(is_in_doubt);
        builder.if_then(is_sure, |builder| {
            for (record, ends) in covered {
                for (side, op) in [Binary::SMin, Binary::SMax].into_iter().enumerate() {
                    let own = builder.resize(ends[side], record.ty, true);
                    let known = builder.load(record.ty, record.ends[side]);
                    let furthest = builder.binary(op, known, own);
                    builder.store(record.ends[side], furthest);
                }
            }
        });
        let missed = builder.load(Type::I32, watch.missed);
        let missed = builder.binary_int(Binary::Or, missed, miss_of(access.array).into());
        builder.store(watch.missed, missed);
    }
}

/// A subscript as an `i64`. It wraps as the source's address does.
fn evaluate(builder: &mut Builder, indices: &mut Indices, subscript: &Expr, data: &[(Symbol, Value)]) -> Value {
    let affine = subscript.substitute(&|symbol| matches!(symbol, Symbol::Data(_)).then_some(Expr::Int(0)));
    let sum = indices.value(builder, &affine);
    let mut sum = builder.resize(sum, Type::I64, true);
    for &(symbol, value) in data {
        let factor = subscript.coefficient(symbol).expect("a subscript is linear in its data");
        let value = builder.resize(value, Type::I64, true);
        let term = builder.binary_int(Binary::Mul, value, factor);
        sum = builder.binary(Binary::Add, sum, term);
    }
    sum
}
