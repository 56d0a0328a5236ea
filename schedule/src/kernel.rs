//! Plans one kernel: its grid, what it keeps on chip, and the code of one point.

use polygpu_ir::{Loc, Op};
use polygpu_poly::{Ast, Bounds, Expr, Member, Result, Set, generate};
use polygpu_scop::{Access, Scop};

use crate::staging::{self, Benefit, Step};
use crate::thread::{Thread, image};
use crate::{Accumulator, Axis, Kernel, Options, Phase, Strips, Tile, axes, promotion};

/// The rows of a transposed tile that each thread moves, which makes the tile square.
const TRANSPOSED_POINTS: u32 = 4;

struct Planner<'a> {
    thread: Thread<'a>,
    /// What is known of the symbols in every launch.
    launched: Set,
    axes: Vec<Axis>,
    private: Vec<usize>,
    accumulators: Vec<Accumulator>,
}

pub fn plan(
    scop: &Scop,
    statements: Vec<usize>,
    host: &[Member],
    parallel: Vec<Member>,
    options: &Options,
) -> Result<Kernel> {
    let (members, extents, bounds) = choose_axes(scop, &statements, host, parallel)?;
    let thread = Thread::new(scop, &statements, host, &members)?;
    let has_work = thread.runs_any(&statements);
    let launched = thread.for_any_point(&has_work).hull();
    let private = promotion::private_arrays(&thread);
    let accumulators =
        if options.registers { promotion::accumulators(&thread, &private, &launched)? } else { Vec::new() };
    let threads_loop = statements.iter().any(|&statement| thread.repeats(statement));
    let axes = axes::plain_shape(options.arch, &extents, threads_loop);
    let mut planner = Planner { thread, launched, axes, private, accumulators };

    let phases = planner.phases(&extents, options)?;
    let Planner { thread, launched, axes, private, accumulators } = planner;
    let block_has_work = if phases.iter().all(|phase| phase.tiles.is_empty()) {
        Expr::Bool(true)
    } else {
        thread.for_any_point_of_block(&has_work, axes.iter().map(|axis| axis.size())).gist(&launched).condition()?
    };
    let (loc, symbols) = (location(scop, &statements, host.len()), thread.symbols);
    Ok(Kernel { loc, statements, symbols, axes, bounds, block_has_work, private, accumulators, phases, team: None })
}

/// Where the deepest of `statements` has its loop at `depth`.
pub fn location(scop: &Scop, statements: &[usize], depth: usize) -> Loc {
    let deepest =
        statements.iter().map(|&statement| &scop.statements[statement]).rev().max_by_key(|own| own.deepest_nest());
    deepest.map_or(scop.function.loc, |own| own.loops.get(depth).map_or(own.loc, |&index| scop.loops[index].loc))
}

/// The axes, their extents where constant, and their bounds.
fn choose_axes(
    scop: &Scop,
    statements: &[usize],
    host: &[Member],
    parallel: Vec<Member>,
) -> Result<(Vec<Member>, Vec<Option<i64>>, Bounds)> {
    let all = image(scop, statements, host, &parallel).bounds()?;
    let with_extents = parallel.iter().cloned().enumerate().map(|(index, member)| (member, all.constant_extent(index)));
    let (members, extents): (Vec<Member>, _) =
        axes::choose(scop, statements, with_extents.collect()).into_iter().unzip();
    let order: Vec<usize> =
        members.iter().filter_map(|chosen| parallel.iter().position(|member| member == chosen)).collect();
    Ok((members, extents, all.select(&order)))
}

impl Planner<'_> {
    fn phases(&mut self, extents: &[Option<i64>], options: &Options) -> Result<Vec<Phase>> {
        let steps = staging::steps(&self.thread);
        let groups: Vec<_> = steps
            .iter()
            .map(|step| if options.shared_memory { staging::groups(&self.thread, step) } else { Vec::new() })
            .collect();
        // Tiles of a few rows or columns would be mostly padding.
        let is_wide = |axis: usize| {
            extents.get(axis).is_some_and(|extent| extent.is_none_or(|extent| extent >= options.arch.warp_size.into()))
        };
        let benefit = |groups: &Vec<staging::Group>| match staging::benefit(groups) {
            Benefit::RowSweep if is_wide(0) && extents.len() == 1 => Benefit::RowSweep,
            benefit @ (Benefit::Transposition | Benefit::TwoWayReuse) if is_wide(0) && is_wide(1) => benefit,
            _ => Benefit::None,
        };
        let benefits: Vec<Benefit> = groups.iter().map(benefit).collect();
        let strip_length = self.reshape(&steps, &benefits, options);

        let (mut phases, mut plain) = (Vec::new(), Vec::new());
        let mut shared_bytes = options.arch.static_shared_bytes;
        for ((step, groups), benefit) in steps.iter().zip(&groups).zip(benefits) {
            let length = if step.depth.is_some() { strip_length } else { 1 };
            let mut tiles = Vec::new();
            for group in groups.iter().filter(|group| benefit != Benefit::None && group.gains(&self.axes)) {
                let tile = group.tile(&self.thread, &self.axes, length, &self.launched, shared_bytes)?;
                shared_bytes -= tile.as_ref().map_or(0, |tile| tile.bytes().next_multiple_of(16).min(shared_bytes));
                tiles.extend(tile);
            }
            if tiles.is_empty() {
                plain.extend(&step.statements);
                continue;
            }
            phases.extend(self.plain_phase(std::mem::take(&mut plain))?);
            phases.push(self.staged_phase(step, tiles, length)?);
        }
        phases.extend(self.plain_phase(plain)?);
        Ok(phases)
    }

    /// Gives the block the shape that its tiles call for, and says how long strips are.
    fn reshape(&mut self, steps: &[Step], benefits: &[Benefit], options: &Options) -> u32 {
        let scop = self.thread.scop;
        let reusing = steps.iter().zip(benefits).filter(|&(_, &benefit)| benefit == Benefit::TwoWayReuse);
        let accesses: Vec<&Access> = reusing
            .flat_map(|(step, _)| &step.statements)
            .flat_map(|&statement| &scop.statements[statement].accesses)
            .collect();
        let is_register = |array: usize| self.is_in_registers(array);
        let has_small_locals = self.private.iter().all(|&array| is_register(array));
        if !accesses.is_empty()
            && has_small_locals
            && accesses.iter().all(|access| !access.is_write || is_register(access.array))
        {
            let written: std::collections::BTreeMap<usize, u32> = accesses
                .iter()
                .filter(|access| access.is_write)
                .map(|access| (access.array, access.ty.bytes()))
                .collect();
            let bytes =
                accesses.iter().map(|access| access.ty.bytes()).chain([written.values().sum()]).max().unwrap_or(0);
            let shapes = options.arch.contraction_tiles;
            let tile = options.tile.unwrap_or(shapes[((bytes.max(4) / 4).ilog2() as usize).min(shapes.len() - 1)]);
            self.axes.fill(Axis { threads: 1, points: 1 });
            for (axis, side) in [(0, 1), (1, 0)] {
                self.axes[axis] = Axis { threads: tile.block[side] / tile.thread[side], points: tile.thread[side] };
            }
            return tile.depth;
        }
        if benefits.contains(&Benefit::Transposition) {
            self.axes[1].points = TRANSPOSED_POINTS;
        }
        options.arch.warp_size
    }

    /// Whether a point's part of `array` is a few values at constant places.
    fn is_in_registers(&self, array: usize) -> bool {
        let polygpu_scop::Storage::Local { depth, .. } = self.thread.scop.arrays[array].storage else {
            return self.accumulators.iter().any(|accumulator| accumulator.array == array);
        };
        let is_fixed =
            |access: &Access| access.subscripts[depth..].iter().all(|subscript| matches!(subscript, Expr::Int(_)));
        self.accumulators.iter().any(|accumulator| accumulator.array == array)
            || self.private.contains(&array) && self.thread.accesses_to(array).all(|(_, access)| is_fixed(access))
    }

    fn point_code(&self, statements: &[usize], instances: &dyn Fn(usize) -> Set) -> Result<Ast> {
        generate(
            &self.thread.scop.order.restricted(statements),
            instances,
            &self.launched,
            self.thread.symbols.first_free(),
        )
    }

    fn plain_phase(&self, statements: Vec<usize>) -> Result<Option<Phase>> {
        if statements.is_empty() {
            return Ok(None);
        }
        let body = self.point_code(&statements, &|statement| self.thread.instances[&statement].clone())?;
        Ok(Some(Phase { statements, strips: None, tiles: Vec::new(), body }))
    }

    fn staged_phase(&self, step: &Step, tiles: Vec<Tile>, length: u32) -> Result<Phase> {
        let (thread, statements) = (&self.thread, step.statements.clone());
        let Some(depth) = step.depth else {
            let body = self.point_code(&statements, &|statement| thread.instances[&statement].clone())?;
            return Ok(Phase { statements, strips: None, tiles, body });
        };
        let of_point = statements.iter().fold(Set::empty(1), |all, statement| {
            all.union(&thread.instances[statement].map_to(&[Expr::counter(depth)]).range())
        });
        let of_launch = thread.for_any_point(&of_point);

        // If every point with work runs the same iterations, the points without may as well compute on zeros: they
        // store nothing, and the main loop is left without a test.
        let is_uniform = statements.len() == 1
            && of_launch.is_box()?
            && of_launch.when(&thread.runs_any(&thread.statements())).is_subset(&of_point)?;
        let counters: Option<Vec<Expr>> = thread.counters_in_strip(statements[0], step.depth).into_iter().collect();
        let (iterations, body) = match counters.filter(|_| is_uniform && self.is_harmless(statements[0], &tiles)) {
            Some(counters) => (of_launch, Ast::Instance { statement: statements[0], counters }),
            None => {
                let in_strip = Expr::counter(depth).equals(Expr::Symbol(thread.symbols.strip_counter()));
                let body =
                    self.point_code(&statements, &|statement| thread.instances[&statement].such_that(&in_strip))?;
                (thread.for_any_point_of_block(&of_point, self.axes.iter().map(|axis| axis.size())), body)
            }
        };
        Ok(Phase { statements, strips: Some(Strips { bounds: iterations.bounds()?, length }), tiles, body })
    }

    /// Whether a statement can run outside its domain: it touches only tiles and registers, and cannot get stuck.
    fn is_harmless(&self, index: usize, tiles: &[Tile]) -> bool {
        let (statement, function) = (&self.thread.scop.statements[index], &self.thread.scop.function);
        let is_staged = |access: &Access| {
            tiles.iter().flat_map(|tile| &tile.reads).any(|read| (read.0, read.1) == (index, access.inst))
        };
        let mut insts = statement.insts.iter().flat_map(|&inst| function.walk_inst(inst));
        !statement.may_set_errno
            && statement.accesses.iter().all(|access| is_staged(access) || self.is_in_registers(access.array))
            && insts.all(|inst| !matches!(function[inst].op, Op::For { .. } | Op::Loop | Op::Alloca { .. }))
    }
}
