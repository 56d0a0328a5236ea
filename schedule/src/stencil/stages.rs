//! The sweeps of several steps as a pipeline: which row each works on, and which values a thread keeps or is given.

use std::collections::{BTreeMap, BTreeSet};

use polygpu_arch::StencilTile;
use polygpu_ir::Type;

use super::Offset;
use super::sweeps::{Sweep, TimeLoop};

/// For each axis, how many cells at the low end and at the high end of a tile are wrong for lack of neighbours.
pub type Margins = [[i64; 2]; 3];

/// A field as it is loaded, or as one stage leaves it.
#[derive(Clone)]
pub struct Version {
    pub ty: Type,
    /// How many rows it is behind the front of the stream.
    pub lag: i64,
    pub margins: Margins,
}

/// One sweep in one of a launch's steps.
#[derive(Clone)]
pub struct Stage {
    pub sweep: usize,
    pub step: usize,
    pub lag: i64,
    pub margins: Margins,
    /// For each of the sweep's touches, the version that it finds, and the one that it makes if it is a write.
    pub versions: Vec<(usize, Option<usize>)>,
}

/// One value that a thread uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tap {
    pub version: usize,
    /// From the thread's first point, across the tile. It may be another thread's.
    pub point: Offset,
    /// How many rows ago it was computed.
    pub age: i64,
}

#[derive(Clone)]
pub struct Pipeline {
    pub rank: usize,
    pub tile: StencilTile,
    pub steps: usize,
    pub sweeps: Vec<Sweep>,
    pub stages: Vec<Stage>,
    /// The first are the fields as they are loaded.
    pub versions: Vec<Version>,
    /// The last version of each field.
    pub results: Vec<usize>,
    pub halo: Margins,
}

/// What a thread needs beside the values that it has just computed.
pub struct Window {
    /// Kept in registers from one row to the next. With the oldest first, they move up without temporaries.
    pub carried: Vec<Tap>,
    /// For each stage, what other threads hand over before it. A stream has one such exchange for each row.
    pub received: Vec<BTreeSet<Tap>>,
}

fn widen(margins: &mut Margins, by: &Margins, offset: Offset) {
    for ((margin, [low, high]), offset) in margins.iter_mut().zip(by).zip(offset) {
        *margin = [margin[0].max(low - offset), margin[1].max(high + offset)];
    }
}

impl Pipeline {
    pub fn new(time_loop: &TimeLoop, tile: StencilTile, steps: usize) -> Pipeline {
        let (fields, none) = (time_loop.grids.len(), Margins::default());
        let mut pipeline = Pipeline {
            rank: time_loop.rank,
            tile,
            steps,
            sweeps: time_loop.sweeps.clone(),
            stages: Vec::new(),
            versions: time_loop.grids.iter().map(|grid| Version { ty: grid.ty, lag: 0, margins: none }).collect(),
            results: (0..fields).collect(),
            halo: none,
        };
        for step in 0..steps {
            (0..time_loop.sweeps.len()).for_each(|sweep| pipeline.add_stage(sweep, step, step % time_loop.period));
        }
        for &result in &pipeline.results {
            widen(&mut pipeline.halo, &pipeline.versions[result].margins, Offset::default());
        }
        // A thread's neighbouring points stay aligned in every tile, and can move as one vector.
        pipeline.halo[0] = pipeline.halo[0].map(|halo| i64::from((halo as u32).next_multiple_of(tile.points[0])));
        // Each field is loaded one row before its first use, which hides the wait and takes no more registers.
        let taps: Vec<Tap> = pipeline.stages.iter().flat_map(|stage| pipeline.taps(stage, false)).collect();
        for (field, version) in pipeline.versions[..fields].iter_mut().enumerate() {
            let youngest = taps.iter().filter(|tap| tap.version == field).map(|tap| tap.age).min();
            version.lag = youngest.map_or(0, |age| (age - 1).max(0));
        }
        pipeline
    }

    fn add_stage(&mut self, sweep: usize, step: usize, phase: usize) {
        let (touches, mut lag, mut margins) = (&self.sweeps[sweep].touches, 0, Margins::default());
        let found: Vec<usize> = touches.iter().map(|touch| self.results[touch.fields[phase]]).collect();
        for (touch, &version) in touches.iter().zip(&found) {
            widen(&mut margins, &self.versions[version].margins, touch.offset);
            if let Some(stream) = self.stream() {
                // What comes from memory or from another thread must be a row old.
                let waits = version < self.results.len() || touch.offset[..stream].iter().any(|&offset| offset != 0);
                lag = lag.max(self.versions[version].lag + touch.offset[stream] + i64::from(waits));
            }
        }
        let mut versions = Vec::new();
        for (touch, version) in touches.iter().zip(found) {
            versions.push((version, touch.is_write.then_some(self.versions.len())));
            if touch.is_write {
                self.results[touch.fields[phase]] = self.versions.len();
                self.versions.push(Version { ty: self.versions[version].ty, lag, margins });
            }
        }
        self.stages.push(Stage { sweep, step, lag, margins, versions });
    }

    /// The axis along which a block moves, row by row. A grid of one dimension has none.
    pub fn stream(&self) -> Option<usize> {
        (self.rank > 1).then(|| self.rank - 1)
    }

    /// The axes across a tile.
    pub fn across(&self) -> std::ops::Range<usize> {
        0..self.stream().unwrap_or(1)
    }

    pub fn threads(&self) -> u32 {
        self.tile.threads.iter().product()
    }

    /// The cells across a tile, with its halo.
    pub fn width(&self, axis: usize) -> i64 {
        (self.tile.threads[axis] * self.tile.points[axis]).into()
    }

    /// The cells across a tile that its block stores.
    pub fn owned(&self, axis: usize) -> i64 {
        self.width(axis) - self.halo[axis][0] - self.halo[axis][1]
    }

    pub fn greatest_lag(&self) -> i64 {
        self.versions.iter().map(|version| version.lag).max().unwrap_or(0)
    }

    /// A thread's points. They are neighbours, so that most of what they read is the thread's own.
    pub fn points(&self) -> Vec<Offset> {
        let [x, y] = self.tile.points.map(i64::from);
        (0..x * y).map(|number| [number % x, number / x, 0]).collect()
    }

    /// The value that a stage finds at `offset` from a point.
    pub fn tap(&self, stage: &Stage, version: usize, point: Offset, offset: Offset) -> Tap {
        let mut point = [0, 1, 2].map(|axis| point[axis] + offset[axis]);
        let ahead = self.stream().map_or(0, |stream| std::mem::take(&mut point[stream]));
        Tap { version, point, age: stage.lag - ahead - self.versions[version].lag }
    }

    /// The same value as its own thread knows it, and how many threads further that one is.
    pub fn owner(&self, tap: Tap) -> (Tap, i64) {
        let ([x, y, _], [width, height]) = (tap.point, self.tile.points.map(i64::from));
        let further = x.div_euclid(width) + y.div_euclid(height) * i64::from(self.tile.threads[0]);
        (Tap { point: [x.rem_euclid(width), y.rem_euclid(height), 0], ..tap }, further)
    }

    /// What a stage reads where it runs, and what it passes on where it does not.
    fn taps(&self, stage: &Stage, is_interior: bool) -> Vec<Tap> {
        let (sweep, mut taps) = (&self.sweeps[stage.sweep], Vec::new());
        let always_runs = sweep.is_bulk && !sweep.is_delicate;
        for (touch, &(version, _)) in sweep.touches.iter().zip(&stage.versions) {
            let is_used_inside =
                if touch.is_write { !always_runs } else { sweep.is_bulk && touch.overrides_if.is_none() };
            if !is_interior || is_used_inside {
                taps.extend(self.points().into_iter().map(|point| self.tap(stage, version, point, touch.offset)));
            }
        }
        taps
    }

    pub fn window(&self, is_interior: bool) -> Window {
        // The youngest and the oldest use of each version at each point, and the first stage that has one.
        let mut uses: BTreeMap<(usize, Offset), (i64, i64, usize)> = BTreeMap::new();
        for (index, stage) in self.stages.iter().enumerate() {
            for tap in self.taps(stage, is_interior) {
                let known = uses.entry((tap.version, tap.point)).or_insert((tap.age, tap.age, index));
                *known = (known.0.min(tap.age), known.1.max(tap.age), known.2);
            }
        }
        let (mut carried, mut received) = (BTreeSet::new(), vec![BTreeSet::new(); self.stages.len()]);
        for ((version, point), (youngest, oldest, first)) in uses {
            let (tap, mut arrives) = (Tap { version, point, age: youngest }, 0);
            let (own, _) = self.owner(tap);
            if own != tap {
                received[if self.stream().is_some() { 0 } else { first }].insert(tap);
                carried.extend((1..=youngest).map(|age| Tap { age, ..own }));
                arrives = youngest;
            }
            carried.extend((arrives + 1..=oldest).map(|age| Tap { age, ..tap }));
        }
        Window { carried: carried.into_iter().rev().collect(), received }
    }

    /// The place in shared memory of the first thread's copy of each value that is handed over, and the bytes of all.
    pub fn slots(&self, received: &BTreeSet<Tap>) -> (BTreeMap<Tap, u32>, u32) {
        let (mut slots, mut bytes) = (BTreeMap::new(), 0);
        for (own, _) in received.iter().map(|&tap| self.owner(tap)) {
            slots.entry(own).or_insert_with(|| {
                let next = bytes + self.threads() * self.versions[own.version].ty.bytes();
                std::mem::replace(&mut bytes, next)
            });
        }
        (slots, bytes)
    }

    /// The shared memory of the largest exchange in any block.
    pub fn exchange_bytes(&self) -> u32 {
        let exchanges = [false, true].into_iter().flat_map(|is_interior| self.window(is_interior).received);
        exchanges.map(|received| self.slots(&received).1).max().unwrap_or(0)
    }
}
