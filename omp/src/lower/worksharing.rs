//! Shared loops become ordinary ones over the iterations that fall to this thread.
//!
//! The iterations of a nest are numbered, and the numbers are dealt out in turn, one by one unless a clause asks for
//! chunks: neighbouring threads then touch neighbouring elements. A nest that is not rectangular is numbered by the
//! box around it. Nothing is kept in the runtime, so dynamic and guided schedules are static too.

use polygpu_ir::{
    Binary, Builder, Compare, EVEN_CHUNKS, Flags, Function, Inst, Omp, Op, Sharing, Type, Value, ValueMap,
};
use polygpu_opt::Rewriter;

use super::nest::{Level, Range, levels};
use crate::device_runtime::names;
use crate::regions::move_block;

/// The most loops that are numbered together, since a box has two corners for each. Deeper ones stay sequential.
const MAX_COLLAPSED: usize = 6;

pub(super) fn lower(f: &mut Function) {
    Rewriter::run_inside_out(f, |r, inst| {
        let Op::Omp(Omp::For { sharing, .. }) = r.f[inst].op else { return r.keep(inst) };
        r.resolve_inside(inst);
        for (old, new) in lower_loop(&mut r.builder(), inst, sharing) {
            r.replace(old, new);
        }
    });
    for inst in f.walk(f.body()) {
        f[inst].flags.remove(Flags::COLLAPSE);
    }
}

/// One of those who share a loop: its number, and how many they are.
#[derive(Clone, Copy)]
struct Member {
    number: Value,
    count: Value,
}

impl Member {
    fn ask(b: &mut Builder, queries: [&str; 2]) -> Member {
        let [number, count] = queries.map(|query| b.call(query, &[], &[Type::I32])[0]);
        Member { number, count }
    }

    fn resize(self, b: &mut Builder, ty: Type) -> Member {
        Member { number: b.resize(self.number, ty, false), count: b.resize(self.count, ty, false) }
    }
}

const THREAD: [&str; 2] = [names::THREAD_NUM, names::NUM_THREADS];
const TEAM: [&str; 2] = [names::TEAM_NUM, names::NUM_TEAMS];

/// Gives the values that stand for the counters, and for the arithmetic between the loops, in the body.
fn lower_loop(b: &mut Builder, inst: Inst, sharing: Sharing) -> ValueMap {
    let mut nest = levels(b.function, inst);
    // Bounds are affine, so a count is largest at a corner, provided that the loops it depends on form a box.
    let has_corners =
        |level: &Level| (0..nest.len()).all(|n| level.depends_on >> n & 1 == 0 || nest[n].depends_on == 0);
    let depth = nest.iter().take_while(|level| has_corners(level)).count().min(MAX_COLLAPSED);
    nest.truncate(depth);

    let [chunk, team_chunk] = [2, 3].map(|position| b.function[inst].args[position]);
    let is_single = |b: &Builder, chunk| matches!(b.function.constant(chunk), Some(0 | 1));
    let is_cyclic = match sharing {
        Sharing::Teams => is_single(b, team_chunk),
        Sharing::Threads => is_single(b, chunk),
        Sharing::Both => is_single(b, chunk) && b.function.constant(team_chunk) == Some(0),
    };
    let ty = if is_cyclic && depth == 1 && nest[0].is_short(b.function) { Type::I32 } else { Type::I64 };
    let extents = extents(b, &nest, ty);
    let total = extents.iter().copied().reduce(|left, right| b.binary(Binary::Mul, left, right)).expect("a loop");

    let mut values = ValueMap::default();
    let body = &mut |b: &mut Builder, number| {
        let numbers = split(b, number, &extents);
        enter(b, &nest, &numbers, &mut values);
    };
    let zero = b.int(ty, 0);
    let all = Range { start: zero, bound: total };
    let member = Member::ask(b, if sharing == Sharing::Threads { THREAD } else { TEAM });
    match sharing {
        Sharing::Teams => deal(b, all, member, team_chunk, body),
        Sharing::Threads => deal(b, all, member, chunk, body),
        // A launch has at most 2^31 threads.
        Sharing::Both if is_cyclic => {
            let thread = Member::ask(b, THREAD);
            let first = b.binary(Binary::Mul, member.number, thread.count);
            let number = b.binary(Binary::Add, first, thread.number);
            let count = b.binary(Binary::Mul, member.count, thread.count);
            deal(b, all, Member { number, count }, chunk, body);
        }
        Sharing::Both => {
            let thread = Member::ask(b, THREAD);
            let team_chunk = chunk_for_teams(b, team_chunk, chunk, thread, total);
            deal_chunks(b, all, member, team_chunk, &mut |b, part| deal(b, part, thread, chunk, body));
        }
    }
    values
}

/// For each loop, the most iterations that it has anywhere in the nest.
fn extents(b: &mut Builder, nest: &[Level], ty: Type) -> Vec<Value> {
    if let [only] = nest {
        return vec![only.count(b, only.own_range(), ty)];
    }
    let mut corners = vec![ValueMap::default()];
    let mut extents = Vec::new();
    for (depth, level) in nest.iter().enumerate() {
        let ranges: Vec<Range> = corners.iter_mut().map(|corner| level.range(b, corner)).collect();
        let zero = b.int(ty, 0);
        let distinct = if level.depends_on == 0 { &ranges[..1] } else { &ranges[..] };
        let extent = distinct.iter().fold(zero, |most, &range| {
            let count = level.count(b, range, ty);
            b.binary(Binary::SMax, most, count)
        });
        extents.push(extent);
        for (corner, range) in corners.iter_mut().zip(&ranges) {
            corner.insert(level.counter, range.start);
        }
        if nest.iter().any(|inner| inner.depends_on >> depth & 1 == 1) {
            let last = b.binary_int(Binary::Sub, extent, 1);
            let (last, first_ends) = (level.counter_at(b, ranges[0], last), corners.len());
            corners.extend_from_within(..);
            corners[first_ends..].iter_mut().for_each(|corner| _ = corner.insert(level.counter, last));
        }
    }
    extents
}

/// Each loop's iteration number, from that of the whole nest.
fn split(b: &mut Builder, mut number: Value, extents: &[Value]) -> Vec<Value> {
    let mut numbers = Vec::new();
    for &extent in extents[1..].iter().rev() {
        let outer = b.binary(Binary::UDiv, number, extent);
        let before = b.binary(Binary::Mul, outer, extent);
        numbers.push(b.binary(Binary::Sub, number, before));
        number = outer;
    }
    numbers.push(number);
    numbers.reverse();
    numbers
}

/// Computes the counters, and runs the body if they lie inside their ranges.
fn enter(b: &mut Builder, nest: &[Level], numbers: &[Value], values: &mut ValueMap) {
    let level = &nest[0];
    let range = level.range(b, values);
    let mut inside = |b: &mut Builder| {
        let counter = level.counter_at(b, range, numbers[0]);
        values.insert(level.counter, counter);
        if nest.len() == 1 { move_block(b, level.body) } else { enter(b, &nest[1..], &numbers[1..], values) }
    };
    if level.depends_on == 0 {
        return inside(b);
    }
    let count = level.count(b, range, Type::I64);
    let is_inside = b.compare(Compare::SLt, numbers[0], count);
    b.if_then(is_inside, inside);
}

/// Without a clause of its own, a team takes one chunk for each of its threads.
fn chunk_for_teams(b: &mut Builder, team_chunk: Value, chunk: Value, thread: Member, total: Value) -> Value {
    if b.function.constant(team_chunk) != Some(0) {
        return team_chunk;
    }
    if b.function.constant(chunk) == Some(EVEN_CHUNKS) {
        return chunk;
    }
    let (chunk, threads) = (clamp(b, chunk, total), b.resize(thread.count, Type::I64, false));
    b.binary(Binary::Mul, chunk, threads)
}

fn clamp(b: &mut Builder, chunk: Value, length: Value) -> Value {
    let chunk = b.binary(Binary::SMin, chunk, length);
    b.binary_int(Binary::SMax, chunk, 1)
}

/// Runs `body` for each number of `range` that falls to `member`.
fn deal(b: &mut Builder, range: Range, member: Member, chunk: Value, body: &mut dyn FnMut(&mut Builder, Value)) {
    if matches!(b.function.constant(chunk), Some(0 | 1)) {
        let member = member.resize(b, b.ty(range.start));
        let first = b.binary(Binary::Add, range.start, member.number);
        return stride(b, Range { start: first, ..range }, member.count, body);
    }
    deal_chunks(b, range, member, chunk, &mut |b, part| {
        let one = b.int(Type::I64, 1);
        stride(b, part, one, body);
    });
}

/// Runs `body` for each chunk of `range` that falls to `member`.
fn deal_chunks(b: &mut Builder, range: Range, member: Member, chunk: Value, body: &mut dyn FnMut(&mut Builder, Range)) {
    let member = member.resize(b, Type::I64);
    let length = b.binary(Binary::Sub, range.bound, range.start);
    let chunk = if b.function.constant(chunk) == Some(EVEN_CHUNKS) {
        let padded = b.binary(Binary::Add, length, member.count);
        let padded = b.binary_int(Binary::Sub, padded, 1);
        b.binary(Binary::SDiv, padded, member.count)
    } else {
        chunk
    };
    let chunk = clamp(b, chunk, length);
    let [offset, step] = [member.number, member.count].map(|factor| b.binary(Binary::Mul, factor, chunk));
    let first = b.binary(Binary::Add, range.start, offset);
    stride(b, Range { start: first, ..range }, step, &mut |b, start| {
        let end = b.binary(Binary::Add, start, chunk);
        let bound = b.binary(Binary::SMin, end, range.bound);
        body(b, Range { start, bound });
    });
}

/// A loop with a variable step, from a start that is not negative. The number may pass the signed range on its last
/// step, but not the unsigned one.
fn stride(b: &mut Builder, range: Range, step: Value, body: &mut dyn FnMut(&mut Builder, Value)) {
    let is_entered = b.compare(Compare::SLt, range.start, range.bound);
    b.if_then(is_entered, |b| {
        b.loop_(&[range.start], &[], |b, exit, number| {
            body(b, number[0]);
            let next = b.binary(Binary::Add, number[0], step);
            let is_done = b.compare(Compare::UGe, next, range.bound);
            b.if_then(is_done, |b| b.break_(exit, &[]));
            vec![next]
        });
    });
}
