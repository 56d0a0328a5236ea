//! Overlapped time tiling: one launch takes several steps of a time loop around short-range parallel sweeps.
//!
//! Each block loads its tile with a halo, and computes again what its neighbours compute there. In two and three
//! dimensions it streams along the outermost one, with each sweep a row or two behind the one before it, and the rows
//! between them in registers (Matsumura and others, "AN5D", CGO 2020). A launch reads one buffer of each field and
//! writes another, so no block sees another's results. Launches come in pairs, which leaves the results in the arrays.

mod fields;
mod stages;
mod sweeps;

use polygpu_arch::{Arch, StencilTile};
use polygpu_poly::{Bounds, Expr, Operator, Piece, Result};
use polygpu_scop::Scop;

use crate::strategy::by_loop;
use crate::transform::Program;
use crate::{Axis, Footprint, Kernel, footprint};

use fields::Fields;
pub use fields::{Field, Home};
pub use stages::{Margins, Pipeline, Stage, Tap};
use sweeps::{Sweep, TimeLoop};

/// Along each axis, x first.
pub type Offset = [i64; 3];

/// The most operations of one thread for one row. With more, arithmetic is the limit, and the halo only adds to it.
const MAX_OPERATIONS: u32 = 1200;

#[derive(Clone)]
pub struct Stencil {
    /// The first and the last step of the time loop.
    pub times: [Expr; 2],
    pub fields: Vec<Field>,
    pub pipeline: Pipeline,
    /// These two are as in [`Fields`].
    pub cells: Bounds,
    pub is_interior: Expr,
    /// There is room for two exchanges in shared memory, so each takes one barrier and not two.
    pub alternates: bool,
}

/// Finds the time loops that gain from tiling, and settles their order.
pub fn tile_time_loops(program: &mut Program) -> Result<Vec<Stencil>> {
    let (all, mut stencils) = (program.scop.order.statements(), Vec::new());
    for nest in by_loop(&program.scop, &all, 0) {
        if program.chosen.iter().any(|tree| nest.contains(&tree.statements()[0])) {
            continue;
        }
        let Some((time_loop, pipeline)) = tiling(program, nest)? else { continue };
        let Some(Fields { fields, cells, is_interior }) = fields::place(program, &time_loop)? else { continue };
        stencils.push(Stencil {
            cells,
            is_interior,
            alternates: 2 * pipeline.exchange_bytes() <= program.options.arch.static_shared_bytes,
            times: time_loop.times,
            fields,
            pipeline,
        });
        program.chosen.push(time_loop.order);
    }
    Ok(stencils)
}

/// Coefficients are best loaded once and kept like any field. If that fails, each step loads them.
fn tiling(program: &Program, nest: &[usize]) -> Result<Option<(TimeLoop, Pipeline)>> {
    for keeps_inputs in [true, false] {
        if let Some(time_loop) = sweeps::recognize(&program.scop, &program.analysis.dependences, nest, keeps_inputs)?
            && let Some(pipeline) = deepest_pipeline(&program.scop, &time_loop, program.options.arch)
        {
            return Ok(Some((time_loop, pipeline)));
        }
    }
    Ok(None)
}

/// As many steps as the chip has room for, with fewer points for each thread if that is what it takes.
fn deepest_pipeline(scop: &Scop, time_loop: &TimeLoop, arch: &Arch) -> Option<Pipeline> {
    let widest = arch.stencil_tiles[time_loop.rank - 1];
    let most = match time_loop.times {
        [Expr::Int(first), Expr::Int(last)] => last.saturating_sub(first).saturating_add(1) / 2,
        _ => i64::MAX,
    };
    let depths = (1..=most.clamp(0, widest.reach.into()) as usize).rev().filter(|steps| steps % time_loop.period == 0);
    let fits = |pipeline: &Pipeline| {
        let operations = |stage: &Stage| -> u32 {
            scop.statements[pipeline.sweeps[stage.sweep].statement].work.iter().map(|work| work.operations).sum()
        };
        let words = |tap: &Tap| pipeline.versions[tap.version].ty.bytes().div_ceil(4);
        let cells = |along: fn(&Pipeline, usize) -> i64| -> i64 {
            pipeline.across().map(|axis| along(pipeline, axis).max(0)).product()
        };
        pipeline.halo.as_flattened().iter().all(|&halo| halo <= widest.reach.into())
            && 2 * cells(Pipeline::owned) >= cells(Pipeline::width)
            && pipeline.stages.iter().map(operations).sum::<u32>() * pipeline.points().len() as u32 <= MAX_OPERATIONS
            && pipeline.window(false).carried.iter().map(words).sum::<u32>() <= arch.stencil_registers
            && pipeline.exchange_bytes() <= arch.static_shared_bytes
    };
    let saves_a_pass = |pipeline: &Pipeline| {
        let reaches_out = |sweep: &&Sweep| sweep.touches.iter().any(|touch| touch.offset != Offset::default());
        pipeline.steps * pipeline.sweeps.iter().filter(|sweep| sweep.is_bulk).filter(reaches_out).count() > 1
    };
    let fewer_points = StencilTile { points: widest.points.map(|points| points.div_ceil(2)), ..widest };
    [widest, fewer_points].into_iter().find_map(|tile| {
        depths.clone().map(|steps| Pipeline::new(time_loop, tile, steps)).find(fits).filter(saves_a_pass)
    })
}

impl std::fmt::Display for Stencil {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let pipeline = &self.pipeline;
        let [owned, width] = [Pipeline::owned, Pipeline::width]
            .map(|along| pipeline.across().map(|axis| along(pipeline, axis).to_string()).collect::<Vec<_>>().join("x"));
        let (steps, threads) = (pipeline.steps, pipeline.threads());
        write!(f, "time tiles of depth {steps}, in blocks of {threads} threads that store {owned} of {width} cells")?;
        pipeline.stream().map_or(Ok(()), |_| write!(f, " and stream along the outermost dimension"))
    }
}

fn ceiling(dividend: Expr, divisor: i64) -> Expr {
    (dividend + Expr::Int(divisor - 1)).apply(Operator::FloorDiv, Expr::Int(divisor))
}

impl Stencil {
    pub fn statements(&self) -> Vec<usize> {
        self.pipeline.sweeps.iter().map(|sweep| sweep.statement).collect()
    }

    /// The numbers of the launches. The last may have no step left to take, and then only copies.
    pub fn launches(&self) -> Bounds {
        let [first, last] = self.times.clone();
        let pairs = ceiling(last.clone() - first.clone() + Expr::Int(1), 2 * self.pipeline.steps as i64);
        let ranges = vec![[Expr::Int(0), Expr::Int(2) * pairs - Expr::Int(1)]];
        Bounds { dimensions: 1, pieces: vec![Piece { present: first.at_most(last), ranges }] }
    }

    /// Into how many runs, each a block's, so many rows are cut. Short ones fill the chip, and long ones repeat less.
    pub fn runs(&self, rows: Expr) -> Expr {
        let StencilTile { run_rows: [least, most], runs, .. } = self.pipeline.tile;
        let wanted = ceiling(rows.clone(), least.into()).apply(Operator::Min, Expr::Int(runs.into()));
        // A small grid leaves the chip idle, so repeated work costs nothing and short runs end sooner.
        let is_small = rows.clone().below(Expr::Int((2 * least).into()));
        let few = is_small.select(ceiling(rows.clone(), 2), Expr::Int(1));
        wanted.apply(Operator::Max, few).apply(Operator::Max, ceiling(rows, most.into()))
    }

    /// Gives each spare buffer the extents of its array.
    pub(crate) fn size_spares(&self, footprints: &mut [Option<Footprint>]) {
        for (array, spare) in self.fields.iter().filter_map(|field| Some((field.grid.array, field.spare()?))) {
            footprints[spare] = footprints[array].as_ref().map(|own| footprint::scratch(own.accessed.clone()));
        }
    }

    pub(crate) fn describe_stages(&self) -> impl Iterator<Item = (usize, String)> {
        self.pipeline.stages.iter().map(|stage| {
            let (statement, step) = (self.pipeline.sweeps[stage.sweep].statement, stage.step);
            let behind = self.pipeline.stream().map(|_| format!(", at row -{} of the stream", stage.lag));
            (statement, format!("S{statement} in step {step}{}", behind.unwrap_or_default()))
        })
    }

    /// Along the stream, the kernel's coordinate is the number of a run.
    pub(crate) fn kernel(&self, scop: &Scop) -> Kernel {
        let (statements, pipeline) = (self.statements(), &self.pipeline);
        let mut axes: Vec<Axis> =
            pipeline.across().map(|axis| Axis { threads: 1, points: pipeline.owned(axis) as u32 }).collect();
        let mut bounds = self.cells.clone();
        if let Some(stream) = pipeline.stream() {
            axes.push(Axis { threads: 1, points: 1 });
            let [first, last] = self.cells.widest_range(stream);
            let last_run = self.runs(last - first + Expr::Int(1)) - Expr::Int(1);
            bounds.pieces.iter_mut().for_each(|piece| piece.ranges[stream] = [Expr::Int(0), last_run.clone()]);
        }
        let locals = self.fields.iter().filter(|field| field.home == Home::Nowhere);
        let loc = scop.loops[scop.statements[statements[0]].loops[0]].loc;
        Kernel {
            private: locals.map(|field| field.grid.array).collect(),
            stencil: Some(self.clone()),
            ..Kernel::new(loc, statements, 1, axes, bounds)
        }
    }
}
