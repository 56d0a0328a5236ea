//! Reductions: shuffles within each warp, shared memory across the warps, and one atomic update for each team.

use polygpu_ir::{
    Binary, Builder, Compare, Counter, Flags, Function, GridRegister, Linkage, Op, Reduction, Space, Type, Value,
};

use super::{library, names};

/// No device has larger blocks.
const MAX_THREADS: u32 = 1024;

pub(super) fn function_name(reduction: Reduction, ty: Type) -> String {
    format!("__omp_reduce_{}_{ty}", reduction.name())
}

/// `(context, value) -> total, whether this is the one thread that has the total`
pub(super) fn define(reduction: Reduction, ty: Type, warp_size: u32) -> Function {
    let name = function_name(reduction, ty);
    let mut f = Function::new(name, Linkage::Internal, &[Type::PTR, ty], &[ty, Type::Bool]);
    let (context, value, stride) = (f.params()[0], f.params()[1], i64::from(ty.bytes()));
    let mut b = Builder::new(&mut f);
    let threads = library::call(&mut b, names::NUM_THREADS, &[context])[0];
    let is_alone = b.compare_int(Compare::Eq, threads, 1);
    b.if_then(is_alone, |b| b.return_(&[value, is_alone]));

    let thread = b.value(Op::Grid(GridRegister::ThreadIndex, 0), &[], Type::I32);
    let warp_of = |b: &mut Builder, thread| b.binary_int(Binary::LShr, thread, warp_size.ilog2().into());
    let lane = b.binary_int(Binary::And, thread, i64::from(warp_size) - 1);
    let first = b.binary(Binary::Sub, thread, lane);
    let lanes = b.binary(Binary::Sub, threads, first);
    let lanes = b.binary_int(Binary::SMin, lanes, warp_size.into());
    let above = b.binary(Binary::Sub, lanes, lane);
    let partial = (0..warp_size.ilog2()).rev().fold(value, |partial, power| {
        let distance = b.int(Type::I32, 1 << power);
        let other = b.shuffle_down(partial, distance, lanes);
        let (combined, has_partner) = (b.combine(reduction, partial, other), b.compare(Compare::SLt, distance, above));
        b.select(has_partner, combined, partial)
    });

    let partials = b.alloca(Space::Shared, MAX_THREADS / warp_size * ty.bytes(), ty.bytes());
    let leads_warp = b.compare_int(Compare::Eq, lane, 0);
    b.if_then(leads_warp, |b| {
        let warp = warp_of(b, thread);
        let slot = b.element(partials, warp, stride);
        b.store(slot, partial);
    });
    library::call(&mut b, "__omp_barrier", &[context]);
    let leads_team = b.compare_int(Compare::Eq, thread, 0);
    let gather = |b: &mut Builder| {
        let last = b.binary_int(Binary::Sub, threads, 1);
        let (start, bound) = (b.int(Type::I32, 1), warp_of(b, last));
        let warps = Counter { start, compare: Compare::SLe, bound, step: 1, flags: Flags::NO_WRAP };
        b.for_(warps, &[partial], |b, warp, total| {
            let slot = b.element(partials, warp, stride);
            let other = b.load(ty, slot);
            vec![b.combine(reduction, total[0], other)]
        })
    };
    let total = b.if_else(leads_team, gather, |_| vec![partial])[0];
    // The slots are free for the next time.
    library::call(&mut b, "__omp_barrier", &[context]);
    b.return_(&[total, leads_team]);
    f
}

/// The team's part of `omp_reduce`, and the update of memory.
pub(super) fn expand(b: &mut Builder, reduction: Reduction, context: Value, pointer: Value, value: Value) {
    let ty = b.ty(value);
    let results = b.call(function_name(reduction, ty), &[context, value], &[ty, Type::Bool]);
    b.if_then(results[1], |b| b.combine_atomically(reduction, pointer, results[0]));
}
