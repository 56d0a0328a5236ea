//! The iterations of loops whose bounds are read from arrays, for the cost model: the host reads a few of the bounds.

use polygpu_ir::{Binary, Builder, Cast, Compare, Counter, Def, Flags, Op, Type, Value, ValueMap};
use polygpu_poly::Symbol;
use polygpu_scop::{Scop, Statement};
use rustc_hash::{FxHashMap, FxHashSet};

use super::idioms::speculate;
use super::preload::Invariants;
use super::runtime::allocate;

/// Each read is a system call. There is one sample for this many operations, which keeps them to a hundredth of the time.
const OPERATIONS_PER_SAMPLE: f64 = 2e6;
const MOST_SAMPLES: f64 = 16.0;
/// What a region that is too small for one sample is taken to have. Too few only keep it on the host.
const UNSAMPLED_TRIPS: f64 = 4.0;

/// What some values are computed from.
#[derive(Default)]
struct Slice {
    /// Each after its operands.
    values: Vec<Value>,
    seen: FxHashSet<Value>,
    /// The depths of the affine loops whose counters it uses.
    counters: FxHashSet<u32>,
}

impl Slice {
    /// `None` if the host cannot compute the values at the start of the region.
    fn of(scop: &Scop, values: &[Value]) -> Option<Slice> {
        let mut slice = Slice::default();
        values.iter().try_for_each(|&value| slice.add(scop, value))?;
        Some(slice)
    }

    fn add(&mut self, scop: &Scop, value: Value) -> Option<()> {
        if !self.seen.insert(value) {
            return Some(());
        }
        if let Some(products) = scop.counters.get(&value) {
            let depth = |symbol| if let Symbol::Counter(depth) = symbol { Some(depth) } else { None };
            self.counters.extend(products.iter().flatten().flat_map(|factor| factor.symbols()).filter_map(depth));
        } else if let Some(start) = start_of_counter(scop, value) {
            self.add(scop, start)?;
        } else if !scop.invariants.contains(&value) {
            let inst = scop.function.def_inst(value)?;
            let mut accesses = scop.statements.iter().flat_map(|statement| &statement.accesses);
            let array = accesses.find(|access| access.inst == inst).map(|access| access.array);
            let is_written = array.is_some_and(|array| scop.is_written(array));
            let is_simple = matches!(
                scop.function[inst].op,
                Op::Load | Op::Binary(_) | Op::Compare(_) | Op::Select | Op::Cast(_) | Op::Index | Op::Field(_)
            );
            (is_simple && !is_written).then_some(())?;
            scop.function[inst].args.iter().try_for_each(|&arg| self.add(scop, arg))?;
        }
        self.values.push(value);
        Some(())
    }
}

/// The first value of a `for`'s counter.
fn start_of_counter(scop: &Scop, value: Value) -> Option<Value> {
    let Def::Param(block, 0) = scop.function.def(value) else { return None };
    let looping = &scop.function[scop.function.owner(block)?];
    matches!(looping.op, Op::For { .. }).then(|| looping.args[0])
}

/// The loops around an operation of `statement` that is in the loop `index`, up to that one.
fn loops_around(statement: &Statement, index: usize) -> Option<&[usize]> {
    statement.work.iter().find_map(|work| Some(&work.loops[..work.loops.iter().position(|&own| own == index)?]))
}

/// The mean iterations of those loops of a region with windows that can be sampled. `work` is a first guess at its work.
pub fn sample_trips(builder: &mut Builder, invariants: &mut Invariants, work: Value) -> FxHashMap<usize, Value> {
    let (scop, mut trips) = (invariants.scop, FxHashMap::default());
    for (index, model) in scop.loops.iter().enumerate().filter(|(_, model)| model.range.is_none() && scop.has_windows())
    {
        let data = &scop.function[model.inst];
        if let Op::For { step, .. } = data.op
            && let Some(slice) = Slice::of(scop, &data.args[..2])
            && let Some(outer) = scop.statements.iter().find_map(|statement| loops_around(statement, index))
        {
            let sampler = Sampler { outer, slice, ends: [data.args[0], data.args[1]], step };
            trips.insert(index, sampler.mean(builder, invariants, work));
        }
    }
    trips
}

/// If an inner loop walks along the first windowed dimension of `array`: the affine loops around it, and then that
/// one. Each comes with whether it moves the walk, so that its iterations are a factor of the window's extent.
pub fn loops_along_window(scop: &Scop, array: usize) -> Option<Vec<(usize, bool)>> {
    let dimension = *scop.windowed_dimensions(array).first()?;
    scop.accesses_to(array).find_map(|(statement, access)| {
        let mut values = access.subscripts[dimension].symbols().into_iter().filter_map(|it| scop.data_value(it));
        let mut value = values.next()?;
        while let Some(inst) = scop.function.def_inst(value) {
            value = *scop.function[inst].args.first().filter(|_| matches!(scop.function[inst].op, Op::Cast(_)))?;
        }
        let looping = scop.function.owner(scop.function.def_block(value))?;
        let index = scop.loops.iter().position(|model| model.inst == looping)?;
        let start = start_of_counter(scop, value).and_then(|start| Slice::of(scop, &[start]));
        let outer =
            loops_around(&scop.statements[statement], index)?.iter().filter(|&&it| scop.loops[it].range.is_some());
        // Where nothing is known of the start, it moves with the innermost loop, as in a sparse row.
        let last = outer.clone().count().checked_sub(1);
        let moves =
            |depth: usize| start.as_ref().map_or(Some(depth) == last, |it| it.counters.contains(&(depth as u32)));
        Some(outer.enumerate().map(|(depth, &it)| (it, moves(depth))).chain([(index, true)]).collect())
    })
}

struct Sampler<'a> {
    outer: &'a [usize],
    slice: Slice,
    /// The loop's start and bound.
    ends: [Value; 2],
    step: i64,
}

impl Sampler<'_> {
    fn mean(&self, builder: &mut Builder, invariants: &mut Invariants, work: Value) -> Value {
        let scop = invariants.scop;
        // Invariants are built outside all loops.
        (0..scop.parameters.len()).for_each(|parameter| _ = invariants.parameter(builder, parameter));
        let fixed = self.slice.values.iter().filter(|value| scop.invariants.contains(value));
        let mut values: ValueMap = fixed.map(|&value| (value, invariants.value(builder, value))).collect();

        let [share, most] = [OPERATIONS_PER_SAMPLE.recip(), MOST_SAMPLES].map(|it| builder.float(Type::F64, it));
        let affordable = builder.binary(Binary::FMul, work, share);
        let are_few = builder.compare(Compare::FLt, affordable, most);
        let count = builder.select(are_few, affordable, most);
        let (start, count) = (builder.int(Type::I64, 0), builder.cast(Cast::FToS, count, Type::I64));
        let header = Counter { start, compare: Compare::SLt, bound: count, step: 1, flags: Flags::NO_WRAP };
        let (zero, samples) = (builder.float(Type::F64, 0.0), builder.cast(Cast::SToF, count, Type::F64));
        let sum = builder.for_(header, &[zero], |builder, number, sum| {
            self.choose_point(builder, invariants, number, samples);
            for &value in self.slice.values.iter().filter(|value| !scop.invariants.contains(value)) {
                let computed = compute(builder, invariants, value, &values);
                values.insert(value, computed);
            }
            let distance = builder.binary(Binary::Sub, values[&self.ends[1]], values[&self.ends[0]]);
            let (distance, step) = (builder.resize(distance, Type::I64, true), builder.int(Type::I64, self.step));
            let trips = speculate(builder, &Op::Binary(Binary::SDiv), &[distance, step], Type::I64);
            let trips = builder.binary_int(Binary::SMax, trips, 0);
            let trips = builder.cast(Cast::SToF, trips, Type::F64);
            vec![builder.binary(Binary::FAdd, sum[0], trips)]
        });
        let (mean, guess) = (builder.binary(Binary::FDiv, sum[0], samples), builder.float(Type::F64, UNSAMPLED_TRIPS));
        let has_samples = builder.compare_int(Compare::SGt, count, 0);
        builder.select(has_samples, mean, guess)
    }

    /// Puts the counters of the outer loops in the middle of one of equal parts of their ranges.
    fn choose_point(&self, builder: &mut Builder, invariants: &mut Invariants, number: Value, samples: Value) {
        let (scop, indices) = (invariants.scop, &mut invariants.indices);
        let (number, half) = (builder.cast(Cast::SToF, number, Type::F64), builder.float(Type::F64, 0.5));
        let middle = builder.binary(Binary::FAdd, number, half);
        let fraction = builder.binary(Binary::FDiv, middle, samples);
        let ranges = self.outer.iter().filter_map(|&index| scop.loops[index].range.as_ref());
        for (depth, [first, last]) in ranges.enumerate() {
            let (start, length) =
                (indices.value(builder, first), indices.value(builder, &(last.clone() - first.clone())));
            let length = builder.cast(Cast::SToF, length, Type::F64);
            let part = builder.binary(Binary::FMul, length, fraction);
            let part = builder.cast(Cast::FToS, part, Type::I64);
            let (counter, magnitude) =
                (builder.binary(Binary::Add, start, part), indices.counter_magnitude(first, last, 1));
            indices.bind(Symbol::Counter(depth as u32), counter, magnitude);
        }
    }
}

/// A value of the source. What cannot be read is zero.
fn compute(builder: &mut Builder, invariants: &mut Invariants, value: Value, values: &ValueMap) -> Value {
    let (scop, ty) = (invariants.scop, invariants.scop.function.ty(value));
    if let Some(products) = scop.counters.get(&value) {
        return invariants.indices.sum_of_products(builder, products, &[], ty);
    }
    let Some(data) = scop.function.def_inst(value).map(|inst| &scop.function[inst]) else {
        return values[&start_of_counter(scop, value).expect("a slice has no other parameters of blocks")];
    };
    let args: Vec<Value> = data.args.iter().map(|arg| values[arg]).collect();
    if data.op != Op::Load {
        return speculate(builder, &data.op, &args, ty);
    }
    let (copy, zero) = (allocate::<u64>(builder, 1), builder.int(ty, 0));
    builder.store(copy, zero);
    invariants.link.try_read(builder, copy, args[0], ty);
    builder.load(ty, copy)
}
