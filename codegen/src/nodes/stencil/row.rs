//! What a thread does for one row of the stream, or for the whole launch in one dimension: it loads, runs each stage at
//! its points, and stores.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use polygpu_ir::{Binary, Builder, Flags, Inst, Op, Space, Value};
use polygpu_poly::Expr;
use polygpu_schedule::{Margins, Offset, Pipeline, Stage, Tap};

use super::Place;
use super::buffers::Buffer;
use super::conditions::test;
use crate::nodes::idioms::barrier;
use crate::nodes::index::Indices;
use crate::nodes::memory::{Memory, Point, ResidentBox};
use crate::nodes::statement::build_instance;

/// Loads or stores some neighbouring points at an address, and gives what it has loaded.
type Access<'a> = dyn Fn(&mut Builder, Value, Range<usize>) -> Vec<Value> + 'a;

pub struct Row<'a, 'k> {
    place: &'a Place<'a>,
    pipeline: &'a Pipeline,
    indices: &'a mut Indices,
    memory: &'a mut Memory<'k>,
    is_interior: bool,
    /// The offset in shared memory of the next exchange.
    pub half: Value,
    pub values: BTreeMap<Tap, Value>,
    /// The addresses of values that other threads have handed over. Loaded at their first use, they take few registers.
    offered: BTreeMap<Tap, Value>,
}

impl<'a, 'k> Row<'a, 'k> {
    pub fn new(
        place: &'a Place<'a>,
        indices: &'a mut Indices,
        memory: &'a mut Memory<'k>,
        is_interior: bool,
        half: Value,
    ) -> Row<'a, 'k> {
        let (pipeline, values, offered) = (&place.stencil.pipeline, BTreeMap::new(), BTreeMap::new());
        Row { place, pipeline, indices, memory, is_interior, half, values, offered }
    }

    pub fn build(&mut self, builder: &mut Builder, received: &[BTreeSet<Tap>]) {
        let (points, fields) = (self.pipeline.points(), 0..self.place.buffers.len());
        let neighbours = points.chunks(self.pipeline.tile.points[0] as usize);
        for field in fields.clone() {
            neighbours.clone().for_each(|points| self.load(builder, field, points));
        }
        for (stage, received) in self.pipeline.stages.iter().zip(received) {
            if !received.is_empty() {
                self.exchange(builder, received);
            }
            points.iter().for_each(|&point| self.update(builder, stage, point));
        }
        for field in fields {
            neighbours.clone().for_each(|points| self.store(builder, field, points));
        }
    }

    /// `points` are neighbours along x.
    fn load(&mut self, builder: &mut Builder, field: usize, points: &[Offset]) {
        let (place, version) = (self.place, &self.pipeline.versions[field]);
        let mut values = vec![builder.int(version.ty, 0); points.len()];
        if let Some(buffers) = &place.buffers[field] {
            let cells: Vec<Vec<Expr>> = points.iter().map(|&point| place.cell(point, version.lag)).collect();
            let wanted: Vec<Expr> = cells.iter().map(|cell| buffers.source.moves(cell, self.is_interior)).collect();
            values = self.transfer(builder, &buffers.source, &cells, &wanted, &values, &|builder, address, points| {
                builder.load_many(version.ty, points.len() as u32, address)
            });
        }
        self.values.extend(points.iter().map(|&point| Tap { version: field, point, age: 0 }).zip(values));
    }

    fn store(&mut self, builder: &mut Builder, field: usize, points: &[Offset]) {
        let (place, version) = (self.place, self.pipeline.results[field]);
        let (Some(buffers), lag) = (&place.buffers[field], self.pipeline.versions[version].lag) else { return };
        let cells: Vec<Vec<Expr>> = points.iter().map(|&point| place.cell(point, lag)).collect();
        // The halo ends between two threads.
        let mut is_owned = self.is_within(&self.pipeline.halo, points[0], lag);
        if let Some(([_, last], row)) = place.rows.clone().zip(cells[0].last()) {
            is_owned = is_owned.and(row.clone().at_most(last));
        }
        let wanted = cells.iter().map(|cell| is_owned.clone().and(buffers.target.moves(cell, self.is_interior)));
        let wanted: Vec<Expr> = wanted.collect();
        let values: Vec<Value> = points.iter().map(|&point| self.values[&Tap { version, point, age: 0 }]).collect();
        self.transfer(builder, &buffers.target, &cells, &wanted, &[], &|builder, address, points| {
            builder.store_many(address, &values[points]);
            Vec::new()
        });
    }

    /// Accesses the wanted ones of neighbouring cells: all at once if it can, or else one by one. A load gives the
    /// `unloaded` values for the others.
    fn transfer(
        &mut self,
        builder: &mut Builder,
        buffer: &Buffer,
        cells: &[Vec<Expr>],
        wanted: &[Expr],
        unloaded: &[Value],
        access: &Access,
    ) -> Vec<Value> {
        if wanted.iter().all(|wanted| *wanted == Expr::Bool(false)) {
            return unloaded.to_vec();
        }
        let addresses: Vec<Value> = cells.iter().map(|cell| buffer.address(builder, self.indices, cell)).collect();
        let wanted: Vec<Value> = wanted.iter().map(|wanted| test(builder, self.indices, self.place, wanted)).collect();
        let one_by_one = |builder: &mut Builder| {
            let one = |point: usize| {
                let others = unloaded.get(point).into_iter().copied().collect();
                builder.if_else(
                    wanted[point],
                    |builder| access(builder, addresses[point], point..point + 1),
                    |_| others,
                )
            };
            (0..cells.len()).flat_map(one).collect()
        };
        let Some(is_vector) = buffer.holds_vector(builder, self.indices, &cells[0], cells.len()) else {
            return one_by_one(builder);
        };
        let at_once = wanted.iter().fold(is_vector, |all, &wanted| builder.binary(Binary::And, all, wanted));
        builder.if_else(at_once, |builder| access(builder, addresses[0], 0..cells.len()), one_by_one)
    }

    /// Whether a point is inside these margins of the tile with its halo.
    fn is_within(&self, margins: &Margins, point: Offset, lag: i64) -> Expr {
        let across = self.place.in_tile.iter().enumerate().map(|(axis, first)| {
            let (own, [low, high]) = (first.clone() + Expr::Int(point[axis]), margins[axis]);
            Expr::Int(low).at_most(own.clone()).and(own.below(Expr::Int(self.pipeline.width(axis) - high)))
        });
        let along = self.pipeline.stream().zip(self.place.rows.clone()).map(|(stream, [first, _])| {
            let least = first + Expr::Int(margins[stream][0] - self.pipeline.halo[stream][0]);
            least.at_most(self.place.cell(point, lag).swap_remove(stream))
        });
        Expr::all(across.chain(along))
    }

    /// Each thread stores what its neighbours need. Those at the rim get values of the other rim, and make no use of them.
    fn exchange(&mut self, builder: &mut Builder, received: &BTreeSet<Tap>) {
        let (place, pipeline) = (self.place, self.pipeline);
        let ((slots, _), start) = (pipeline.slots(received), builder.element(place.shared, self.half, 1));
        let address = |builder: &mut Builder, own: Tap, further: i64| {
            let thread = builder.binary_int(Binary::Add, place.thread, further.rem_euclid(pipeline.threads().into()));
            let thread = builder.binary_int(Binary::URem, thread, pipeline.threads().into());
            let first = builder.element(start, thread, pipeline.versions[own.version].ty.bytes().into());
            builder.field(first, slots[&own].into())
        };
        if place.stencil.alternates {
            self.half = builder.binary_int(Binary::Xor, self.half, place.exchange_bytes.into());
        } else {
            barrier(builder);
        }
        for own in slots.keys() {
            let slot = address(builder, *own, 0);
            builder.store(slot, self.values[own]);
        }
        barrier(builder);
        for &tap in received {
            let (own, further) = pipeline.owner(tap);
            self.offered.insert(tap, address(builder, own, further));
        }
    }

    fn value(&mut self, builder: &mut Builder, tap: Tap) -> Value {
        let ty = self.pipeline.versions[tap.version].ty;
        *self.values.entry(tap).or_insert_with(|| builder.load(ty, self.offered[&tap]))
    }

    /// Makes a stage's versions at one point: new values where its statement runs, and the old ones elsewhere.
    fn update(&mut self, builder: &mut Builder, stage: &Stage, point: Offset) {
        let (pipeline, sweep) = (self.pipeline, &self.pipeline.sweeps[stage.sweep]);
        let mut instance = self.place.cell(point, stage.lag);
        instance.push(self.place.time.clone() + Expr::Int(stage.step as i64));
        let mut runs = if self.is_interior { Expr::Bool(sweep.is_bulk) } else { sweep.runs_if.at(&instance) };
        if sweep.is_delicate {
            runs = runs.and(self.is_within(&stage.margins, point, stage.lag));
        }
        let (mut inputs, mut old) = (BTreeMap::<Inst, Value>::new(), Vec::new());
        for (touch, &(version, _)) in sweep.touches.iter().zip(&stage.versions) {
            let tap = pipeline.tap(stage, version, point, touch.offset);
            match &touch.overrides_if {
                _ if runs == Expr::Bool(touch.is_write) => {}
                None if touch.is_write => old.push(self.value(builder, tap)),
                None => _ = inputs.insert(touch.inst, self.value(builder, tap)),
                Some(_) if self.is_interior => {}
                Some(condition) => {
                    let holds = test(builder, self.indices, self.place, &condition.at(&instance));
                    let value = self.value(builder, tap);
                    inputs.insert(touch.inst, builder.select(holds, value, inputs[&touch.inst]));
                }
            }
        }
        // Without branches, the points and stages of a row can overlap.
        let is_harmless = sweep.is_bulk && !sweep.is_delicate && !sweep.has_inputs;
        let new = match runs {
            Expr::Bool(true) => self.compute(builder, stage, &instance, &inputs),
            Expr::Bool(false) => old,
            _ if is_harmless => {
                let (runs, new) =
                    (test(builder, self.indices, self.place, &runs), self.compute(builder, stage, &instance, &inputs));
                new.into_iter().zip(old).map(|(new, old)| builder.select(runs, new, old)).collect()
            }
            _ => {
                let runs = test(builder, self.indices, self.place, &runs);
                builder.if_else(runs, |builder| self.compute(builder, stage, &instance, &inputs), |_| old)
            }
        };
        let made = stage.versions.iter().filter_map(|&(_, made)| made);
        self.values.extend(made.map(|version| Tap { version, point, age: 0 }).zip(new));
    }

    /// Runs the statement on variables that scalar promotion turns into registers, and gives what it writes.
    fn compute(
        &mut self,
        builder: &mut Builder,
        stage: &Stage,
        instance: &[Expr],
        inputs: &BTreeMap<Inst, Value>,
    ) -> Vec<Value> {
        let (sweep, mut written) = (&self.pipeline.sweeps[stage.sweep], Vec::<(usize, Value)>::new());
        let touches = sweep.touches.iter().zip(&stage.versions).filter(|(touch, _)| touch.overrides_if.is_none());
        for (touch, &(version, _)) in touches {
            let bytes = self.pipeline.versions[version].ty.bytes();
            let own_write = written.iter().find(|&&(known, _)| known == version && touch.offset == Offset::default());
            let address = own_write.map(|&(_, address)| address).unwrap_or_else(|| {
                let address = builder.alloca(Space::Local, bytes, bytes);
                inputs.get(&touch.inst).inspect(|&&value| builder.store(address, value));
                address
            });
            let variable = ResidentBox { address, origin: Vec::new(), pitches: Vec::new(), element_bytes: bytes };
            self.memory.resident.insert((sweep.statement, touch.inst), variable);
            written.extend(touch.is_write.then_some((version, address)));
        }
        let counters: Vec<Expr> = sweep.counters.iter().map(|counter| counter.at(instance)).collect();
        let before = builder.function.insts(builder.block).len();
        build_instance(builder, self.indices, self.memory, &Point::default(), sweep.statement, &counters);
        round_stored_products(builder, before, &written.iter().map(|&(_, address)| address).collect::<Vec<_>>());
        written
            .into_iter()
            .map(|(version, address)| builder.load(self.pipeline.versions[version].ty, address))
            .collect()
    }
}

/// The source rounds a product when it stores it, so it must not fuse with a sum of a later stage. Looks at the block's
/// instructions from `first` on.
fn round_stored_products(builder: &mut Builder, first: usize, variables: &[Value]) {
    let function = &mut *builder.function;
    let insts = function.insts(builder.block)[first..].iter().flat_map(|&inst| function.walk_inst(inst));
    let stores =
        insts.map(|inst| &function[inst]).filter(|data| data.op == Op::Store && variables.contains(&data.args[0]));
    for stored in stores.filter_map(|store| function.def_inst(store.args[1])).collect::<Vec<_>>() {
        if function[stored].op == Op::Binary(Binary::FMul) {
            function[stored].flags.remove(Flags::MAY_FUSE);
        }
    }
}
