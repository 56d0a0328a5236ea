//! Tells the runtime about a region's arrays: what to check, to copy in, and to copy back.

use std::collections::BTreeMap;
use std::mem::offset_of;

use polygpu_abi::irregular::{Irregular, IrregularInfo};
use polygpu_abi::{Array, ArrayInfo, ArrayKind, Dimension, Runtime, Span};
use polygpu_ir::{Binary, Builder, Compare, Type, Value};
use polygpu_poly::{Ast, Bounds, Expr, Piece};
use polygpu_schedule::{Elements, Footprint, Plan};
use polygpu_scop::Storage;
use rustc_hash::FxHashMap;

use super::index::Indices;
use super::preload::Invariants;
use super::runtime::{Link, allocate, load_at, slots, store_at};
use super::sample::loops_along_window;
use super::windows::{WindowPart, irregular_info};

/// The runtime's descriptors: the arrays that are in device memory, and then the invariant loads.
pub struct Descriptors {
    pub address: Value,
    pub infos: Vec<ArrayInfo>,
    /// The descriptor of each array of the SCoP that has one.
    numbers: FxHashMap<usize, usize>,
    /// As in the plan. The runtime makes room for one subscript of each, and kernels get a pitch of zero.
    reused_dimensions: BTreeMap<usize, usize>,
}

fn dimension_offset(descriptor: usize, dimension: usize) -> usize {
    descriptor * size_of::<Array>() + offset_of!(Array, dimensions) + dimension * size_of::<Dimension>()
}

fn irregular_offset(descriptor: usize) -> usize {
    descriptor * size_of::<Array>() + offset_of!(Array, irregular)
}

impl Descriptors {
    pub fn build(builder: &mut Builder, invariants: &mut Invariants, plan: &Plan) -> Descriptors {
        let scop = invariants.scop;
        let address = allocate::<Array>(builder, plan.footprints.iter().flatten().count() + scop.invariant_loads.len());
        let mut descriptors = Descriptors {
            address,
            infos: Vec::new(),
            numbers: FxHashMap::default(),
            reused_dimensions: plan.reused_dimensions.clone(),
        };
        for (index, (array, footprint)) in scop.arrays.iter().zip(&plan.footprints).enumerate() {
            let Some(footprint) = footprint else { continue };
            let (kind, base) = match array.storage {
                Storage::Host { base } => (ArrayKind::Host, invariants.value(builder, base)),
                Storage::Local { .. } | Storage::Device => (ArrayKind::Scratch, builder.int(Type::PTR, 0)),
            };
            let accesses = || scop.accesses_to(index).map(|(_, access)| access);
            let info = ArrayInfo {
                name: array.source_name().into(),
                kind,
                rank: array.rank() as u32,
                unit: array.unit,
                align: array.align,
                conditional_reads: array.is_on_host()
                    && accesses().any(|access| access.conditional && !access.is_write),
                live_in_is_exact: footprint.live_in_is_exact,
                masked: scop.is_masked(index),
                irregular: IrregularInfo { is_slanted: footprint.slants.is_some(), ..irregular_info(scop, index) },
            };
            let (mut accessed, reused) = (footprint.accessed.clone(), descriptors.reused_dimensions(index));
            accessed.pieces.iter_mut().for_each(|piece| piece.ranges[..reused].fill([0, 0].map(Expr::Int)));
            descriptors.numbers.insert(index, descriptors.infos.len());
            descriptors.add(
                builder,
                invariants,
                info,
                base,
                &array.strides,
                [&accessed, &footprint.live_in, &footprint.written],
            );
            descriptors.add_irregular(builder, invariants, index, footprint);
        }
        for load in &scop.invariant_loads {
            let data = &scop.function[load.inst];
            let (base, bytes) = (invariants.value(builder, data.args[0]), scop.function.ty(data.results[0]).bytes());
            let info = ArrayInfo {
                name: load.name.clone(),
                kind: ArrayKind::Preloaded,
                rank: 1,
                unit: bytes,
                align: bytes,
                conditional_reads: false,
                live_in_is_exact: true,
                masked: false,
                irregular: Default::default(),
            };
            let present = load.context.clone().and(load.unchanged_if.clone());
            let element = Piece { present, ranges: vec![[Expr::Int(0), Expr::Int(0)]] };
            let (accessed, nothing) = (Bounds { dimensions: 1, pieces: vec![element] }, Bounds::default());
            descriptors.add(
                builder,
                invariants,
                info,
                base,
                &[Expr::Int(bytes.into())],
                [&accessed, &nothing, &nothing],
            );
        }
        descriptors
    }

    fn reused_dimensions(&self, array: usize) -> usize {
        self.reused_dimensions.get(&array).copied().unwrap_or(0)
    }

    /// `boxes` are what is accessed, live-in and written.
    fn add(
        &mut self,
        builder: &mut Builder,
        invariants: &mut Invariants,
        info: ArrayInfo,
        base: Value,
        strides: &[Expr],
        boxes: [&Bounds; 3],
    ) {
        let number = self.infos.len();
        self.infos.push(info);
        store_at(builder, self.address, number * size_of::<Array>() + offset_of!(Array, base), base);
        for (dimension, stride) in strides.iter().enumerate() {
            let (start, stride) = (dimension_offset(number, dimension), invariants.polynomial(builder, stride));
            store_at(builder, self.address, start + offset_of!(Dimension, stride), stride);
            let spans =
                [offset_of!(Dimension, accessed), offset_of!(Dimension, live_in), offset_of!(Dimension, written)];
            for (span, bounds) in spans.into_iter().zip(boxes) {
                self.store_span(builder, invariants, start + span, bounds.range(dimension));
            }
        }
    }

    fn store_span(&self, builder: &mut Builder, invariants: &mut Invariants, offset: usize, ends: [Expr; 2]) {
        for (side, end) in ends.iter().enumerate() {
            let end = invariants.expr(builder, end);
            store_at(builder, self.address, offset + side * size_of::<i64>(), end);
        }
    }

    /// Completes the descriptor of an array that has windows or tables.
    fn add_irregular(&self, builder: &mut Builder, invariants: &mut Invariants, array: usize, footprint: &Footprint) {
        let (scop, number) = (invariants.scop, self.numbers[&array]);
        let info = &self.infos[number];
        if info.irregular.is_regular() {
            return;
        }
        for dimension in (0..info.rank).filter(|dimension| !info.irregular.windowed.contains(dimension)) {
            let Some(bounds) = &footprint.beside_windows else { break };
            let offset = dimension_offset(number, dimension as usize) + offset_of!(Dimension, accessed);
            self.store_span(builder, invariants, offset, bounds.range(dimension as usize));
        }
        for slant in 0..2 {
            let ends = footprint.slants.as_ref().map_or([0, -1].map(Expr::Int), |bounds| bounds.range(slant));
            let offset = irregular_offset(number) + offset_of!(Irregular, slants) + slant * size_of::<Span>();
            self.store_span(builder, invariants, offset, ends);
        }
        let expected = match loops_along_window(scop, array) {
            Some(loops) => invariants.estimate(|estimator| estimator.repeat(builder, scop, 1.0, loops)),
            None => builder.float(Type::F64, 0.0),
        };
        store_at(builder, self.address, irregular_offset(number) + offset_of!(Irregular, expected), expected);
    }

    /// What the runtime has chosen for this round.
    pub fn window(&self, builder: &mut Builder, array: usize, part: WindowPart) -> Value {
        let number = self.numbers[&array];
        let span = |dimension| dimension_offset(number, dimension) + offset_of!(Dimension, accessed);
        let load = |builder: &mut Builder, offset| load_at(builder, self.address, offset, Type::I64);
        let ends = |builder: &mut Builder, dimension| {
            [offset_of!(Span, first), offset_of!(Span, last)].map(|end| load(builder, span(dimension) + end))
        };
        match part {
            WindowPart::First(dimension) => ends(builder, dimension)[0],
            WindowPart::Count(dimension) => {
                let [first, last] = ends(builder, dimension);
                let distance = builder.binary(Binary::Sub, last, first);
                let count = builder.binary_int(Binary::Add, distance, 1);
                builder.binary_int(Binary::SMax, count, 0)
            }
            WindowPart::NarrowEnd(dimension, side) => {
                let [first, last] = ends(builder, dimension);
                let first = builder.binary_int(Binary::SMax, first, i32::MIN.into());
                let last = builder.binary_int(Binary::SMin, last, i32::MAX.into());
                let is_empty = builder.compare(Compare::SGt, first, last);
                let of_nothing = builder.int(Type::I64, [0, -1][side]);
                builder.select(is_empty, of_nothing, [first, last][side])
            }
            WindowPart::Misses => load(builder, irregular_offset(number) + offset_of!(Irregular, misses)),
            WindowPart::RowLengths => load(builder, irregular_offset(number) + offset_of!(Irregular, row_lengths)),
            WindowPart::Patience => load(builder, irregular_offset(number) + offset_of!(Irregular, patience)),
        }
    }

    /// Where the runtime has put an array or its mask.
    pub fn origin(&self, builder: &mut Builder, array: usize, of_mask: bool) -> Value {
        let field = if of_mask { offset_of!(Array, mask) } else { offset_of!(Array, origin) };
        load_at(builder, self.address, self.numbers[&array] * size_of::<Array>() + field, Type::I64)
    }

    pub fn pitch(&self, builder: &mut Builder, array: usize, dimension: usize, of_mask: bool) -> Value {
        if dimension < self.reused_dimensions(array) {
            return builder.int(Type::I64, 0);
        }
        let number = self.numbers[&array];
        let pitch = load_at(
            builder,
            self.address,
            dimension_offset(number, dimension) + offset_of!(Dimension, pitch),
            Type::I64,
        );
        if of_mask { builder.binary_int(Binary::AShr, pitch, self.infos[number].unit.ilog2().into()) } else { pitch }
    }

    /// Names to the runtime every element that the region certainly wrote.
    pub fn report_writes(&self, builder: &mut Builder, invariants: &mut Invariants, plan: &Plan, session: Value) {
        for (array, footprint) in plan.footprints.iter().enumerate() {
            for elements in footprint.iter().flat_map(|footprint| &footprint.certainly_written) {
                self.report(builder, &mut invariants.indices, (invariants.link, session), array, elements);
            }
        }
    }

    pub fn report(
        &self,
        builder: &mut Builder,
        indices: &mut Indices,
        (link, session): (Link, Value),
        array: usize,
        elements: &Elements,
    ) {
        indices.ast(builder, &as_progressions(elements), &mut |builder, indices, _, progressions| {
            let values: Vec<Value> = progressions.iter().map(|part| indices.value(builder, part)).collect();
            let (number, subscripts) = (builder.int(Type::I64, self.numbers[&array] as i64), slots(builder, &values));
            link.call(builder, offset_of!(Runtime, written), &[session, number, subscripts]);
        });
    }
}

/// Code whose instances have a first subscript, a last one and a step for each dimension.
fn as_progressions(elements: &Elements) -> Ast {
    match elements {
        Elements::Box(bounds) => {
            let dense =
                (0..bounds.dimensions).flat_map(|dimension| bounds.range(dimension).into_iter().chain([Expr::Int(1)]));
            Ast::Instance { statement: 0, counters: dense.collect() }
        }
        Elements::Scan(ast) => absorb_loops(ast),
    }
}

/// Turns each innermost loop that just counts one subscript into a progression.
fn absorb_loops(ast: &Ast) -> Ast {
    match ast {
        Ast::Instance { statement, counters } => {
            let single = counters.iter().flat_map(|subscript| [subscript.clone(), subscript.clone(), Expr::Int(1)]);
            Ast::Instance { statement: *statement, counters: single.collect() }
        }
        Ast::Block(parts) => Ast::Block(parts.iter().map(absorb_loops).collect()),
        Ast::If { condition, then, otherwise } => Ast::If {
            condition: condition.clone(),
            then: Box::new(absorb_loops(then)),
            otherwise: Box::new(absorb_loops(otherwise)),
        },
        Ast::For { iterator, first, last, step, body } => {
            let mut body = absorb_loops(body);
            if let Ast::Instance { counters, .. } = &mut body {
                let mut moving =
                    counters.chunks_mut(3).filter(|progression| progression.iter().any(|part| part.uses(*iterator)));
                if let (Some(only), None) = (moving.next(), moving.next())
                    && only[..2].iter().all(|end| *end == Expr::Symbol(*iterator))
                {
                    only.clone_from_slice(&[first.clone(), last.clone(), Expr::Int(*step)]);
                    return body;
                }
            }
            Ast::For {
                iterator: *iterator,
                first: first.clone(),
                last: last.clone(),
                step: *step,
                body: Box::new(body),
            }
        }
    }
}
