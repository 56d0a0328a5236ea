//! Divides a point's work into phases, and finds the tiles and the code of each.

use polygpu_ir::Op;
use polygpu_poly::{Ast, Bounds, Expr, Result, Set, generate};
use polygpu_scop::Access;

use crate::promotion::Promoted;
use crate::shapes::{Shape, code_size, is_light};
use crate::staging::{Elements, Group, Step};
use crate::thread::Thread;
use crate::{Options, Phase, Strips, Tile, Unguarded, product};

/// Strips are shortened to this before a tile is given up.
const LEAST_LENGTH: u32 = 4;
/// The most steps, and about the most instructions, of an unrolled part of a strip.
const MAX_UNROLLED: u32 = 32;
const MAX_UNROLLED_SIZE: u32 = 2048;

pub struct Phaser<'a> {
    pub thread: &'a Thread<'a>,
    pub promoted: &'a Promoted,
    pub options: &'a Options,
    /// What is known of the symbols in every launch.
    pub launched: &'a Set,
    /// The condition under which a point runs anything.
    pub has_work: &'a Set,
}

/// A phase before it has a shape.
pub struct Draft<'a> {
    statements: Vec<usize>,
    groups: Vec<(&'a Group<'a>, Elements)>,
    iterations: Option<Iterations>,
    body: Ast,
    unguarded: Option<Unguarded>,
    /// It computes on tiles and registers alone.
    is_harmless: bool,
}

/// Those of a loop that is run in strips.
struct Iterations {
    of_point: Set,
    /// Their bounds, if those are the same for all blocks.
    uniform: Option<Bounds>,
    most: Option<i64>,
}

impl Draft<'_> {
    /// Whether it has strips, and constants bound their loop to `count` iterations.
    pub fn is_shorter_than(&self, count: u32) -> bool {
        self.iterations.as_ref().and_then(|iterations| iterations.most).is_some_and(|most| most <= count.into())
    }

    pub fn is_staged(&self) -> bool {
        !self.groups.is_empty()
    }
}

impl<'a> Phaser<'a> {
    /// Each step comes with the groups that it might stage. Those are taken that fit blocks of this shape.
    pub fn drafts(&self, steps: &[(&Step, &'a [Group<'a>])], shape: &Shape) -> Result<Vec<Draft<'a>>> {
        let (mut drafts, mut plain) = (Vec::new(), Vec::new());
        for &(step, candidates) in steps {
            let (length, stages) = if step.depth.is_some() { (shape.length.min(LEAST_LENGTH), 2) } else { (1, 1) };
            let (mut groups, mut room) = (Vec::new(), self.options.arch.static_shared_bytes / stages);
            for group in candidates.iter().filter(|group| group.gains(&shape.axes)) {
                let elements = group.elements(self.thread, self.launched)?;
                let tile = group.tile(self.thread, &shape.axes, length, &elements);
                if let Some(left) = room.checked_sub(tile.layout(false).bytes) {
                    room = left;
                    groups.push((group, elements));
                }
            }
            if groups.is_empty() {
                plain.push(step);
                continue;
            }
            drafts.extend(self.plain_draft(&std::mem::take(&mut plain), shape)?);
            drafts.push(self.draft(step.statements.clone(), step.depth, groups)?);
        }
        drafts.extend(self.plain_draft(&plain, shape)?);
        Ok(drafts)
    }

    fn plain_draft(&self, steps: &[&Step], shape: &Shape) -> Result<Option<Draft<'a>>> {
        let statements: Vec<usize> = steps.iter().flat_map(|step| &step.statements).copied().collect();
        if statements.is_empty() {
            return Ok(None);
        }
        if shape.points() > 1 && steps.iter().all(|step| step.depth.is_none()) {
            return self.draft(statements, None, Vec::new()).map(Some);
        }
        let body = self.point_code(&statements, &Expr::Bool(true))?;
        Ok(Some(Draft { statements, groups: Vec::new(), iterations: None, body, unguarded: None, is_harmless: false }))
    }

    /// The code of the point's instances that meet `condition`.
    fn point_code(&self, statements: &[usize], condition: &Expr) -> Result<Ast> {
        let (thread, order) = (self.thread, self.thread.scop.order.restricted(statements));
        let instances = |statement| thread.instances[&statement].such_that(condition);
        generate(&order, &instances, self.launched, thread.symbols.first_free())
    }

    /// `depth` is that of the loop to be run in strips. Without one, the point runs each statement at most once.
    fn draft(
        &self,
        statements: Vec<usize>,
        depth: Option<usize>,
        groups: Vec<(&'a Group<'a>, Elements)>,
    ) -> Result<Draft<'a>> {
        let thread = self.thread;
        let counter = Expr::Symbol(thread.symbols.strip_counter());
        let in_strip = depth.map_or(Expr::Bool(true), |depth| Expr::counter(depth).equals(counter));
        let is_harmless = statements.iter().all(|&statement| self.is_harmless(statement, &groups));
        let instance = |&statement: &usize| {
            let counters = thread.counters_in_strip(statement, depth).into_iter().collect::<Option<Vec<_>>>()?;
            let keeps_order = statements.len() == 1 || depth.is_none_or(|depth| counters.len() == depth + 1);
            keeps_order.then_some(Ast::Instance { statement, counters })
        };

        let (mut body, unguarded) = match statements.iter().map(instance).collect::<Option<Vec<Ast>>>() {
            None => (self.point_code(&statements, &in_strip)?, None),
            Some(instances) => {
                // A point without work may as well compute on zeros, since it stores nothing.
                let point_if =
                    if is_harmless { Expr::Bool(true) } else { self.has_work.gist(self.launched).condition()? };
                let known = if self.has_work.piece_count()? == 1 { self.has_work } else { self.launched };
                let runs = |statement: &usize| {
                    thread.instances[statement].such_that(&in_strip).params().coalesce().gist(known).condition()
                };
                let conditions: Vec<Expr> = statements.iter().map(runs).collect::<Result<_>>()?;
                let guarded = instances.iter().zip(&conditions).map(|(ast, condition)| when(condition, ast.clone()));
                let body = when(&point_if, block(guarded.collect()));
                let unguarded = match depth {
                    Some(_) => Unguarded { condition: Expr::all(conditions), body: when(&point_if, block(instances)) },
                    None => Unguarded { condition: point_if.and(Expr::all(conditions)), body: block(instances) },
                };
                // Outside a loop, a second copy of the code pays only where it lets loads run together.
                let pays = depth.is_some() || !is_harmless && is_light(thread.scop, &statements);
                (body, pays.then_some(unguarded))
            }
        };

        let iterations = |depth: usize| {
            let of_point = statements.iter().fold(Set::empty(1), |all, statement| {
                all.union(&thread.instances[statement].map_to(&[Expr::counter(depth)]).range())
            });
            let of_launch = thread.for_any_point(&of_point);
            let is_uniform = unguarded.as_ref().is_some_and(|unguarded| {
                (0..thread.symbols.axes).all(|axis| !unguarded.condition.uses(thread.symbols.coordinate(axis)))
            });
            // Then the loop's bounds say it all.
            if let Some(unguarded) = unguarded.as_ref().filter(|_| is_uniform && statements.len() == 1)
                && of_launch.is_box()?
            {
                body = unguarded.body.clone();
            }
            let uniform = is_uniform.then(|| of_launch.bounds()).transpose()?;
            Ok(Iterations { of_point, uniform, most: of_launch.greatest_extent(0)? })
        };
        let iterations = depth.map(iterations).transpose()?;
        Ok(Draft { statements, groups, iterations, body, unguarded, is_harmless })
    }

    /// Whether a statement can run outside its domain: it touches only tiles and registers, and cannot get stuck.
    fn is_harmless(&self, index: usize, groups: &[(&Group, Elements)]) -> bool {
        let (statement, function) = (&self.thread.scop.statements[index], &self.thread.scop.function);
        let is_on_chip = |access: &Access| {
            !access.is_write && groups.iter().any(|(group, _)| group.serves(index, access))
                || self.promoted.is_in_register(self.thread, index, access)
        };
        let mut insts = self.thread.scop.instructions(index);
        !statement.may_set_errno
            && statement.accesses.iter().all(is_on_chip)
            && insts.all(|inst| !matches!(function[inst].op, Op::For { .. } | Op::Loop | Op::Alloca { .. }))
    }

    /// The shape must be no larger than that of the drafts.
    pub fn phase(&self, draft: &Draft, shape: &Shape) -> Result<Phase> {
        let (thread, scop) = (self.thread, self.thread.scop);
        let tiles = |length: u32| -> Vec<Tile> {
            draft.groups.iter().map(|(group, elements)| group.tile(thread, &shape.axes, length, elements)).collect()
        };
        let (statements, body, unguarded) = (draft.statements.clone(), draft.body.clone(), draft.unguarded.clone());
        let Some(iterations) = &draft.iterations else {
            return Ok(Phase { statements, strips: None, tiles: tiles(1), body, unguarded, longer: None });
        };

        let may_prefetch = !draft.groups.iter().any(|(group, _)| group.carries_values());
        let may_multiply =
            self.options.tensor_cores && draft.is_harmless && statements.len() == 1 && shape.points() > 1;
        let mut product = may_multiply.then(|| product::find(scop, statements[0], &tiles(1))).flatten();
        let fits = |length: u32, is_product: bool| {
            let bytes = tiles(length).iter().map(|tile| u64::from(tile.layout(is_product).bytes)).sum::<u64>();
            bytes * u64::from(if may_prefetch { shape.stages } else { 1 })
                <= self.options.arch.static_shared_bytes.into()
        };
        let mut length = shape.length;
        while length > LEAST_LENGTH
            && (iterations.most.is_some_and(|most| most < length.into())
                || !fits(length, false)
                || !fits(length, product.is_some()))
        {
            length = (length / 2).max(LEAST_LENGTH);
        }
        product = product.filter(|_| fits(length, true));

        let sizes = shape.axes.iter().map(|axis| axis.size());
        let bounds = match &iterations.uniform {
            Some(bounds) => bounds.clone(),
            None => thread.for_any_point_of_block(&iterations.of_point, sizes).bounds()?,
        };
        let unrolled = |length: u32, size: u32| {
            let affordable = (size / shape.points().max(4) / code_size(scop, &statements)).clamp(1, MAX_UNROLLED);
            1 << affordable.ilog2().min(length.trailing_zeros())
        };
        let phase = |length: u32, size: u32, longer| {
            let unrolled = unrolled(length, size);
            let strips = Strips { bounds: bounds.clone(), length, unrolled, may_prefetch, product: product.clone() };
            let (statements, body, unguarded) = (statements.clone(), body.clone(), unguarded.clone());
            Phase { statements, strips: Some(strips), tiles: tiles(length), body, unguarded, longer }
        };
        let may_be_longer = shape.runs_alone && iterations.most.is_none_or(|most| most >= (8 * length).into());
        // With 4-byte elements it is issue slots that run out, so the loop's own instructions count.
        let is_narrow = draft.groups.iter().all(|(group, _)| group.element_bytes() <= 4);
        let size = if is_narrow { 4 * MAX_UNROLLED_SIZE } else { MAX_UNROLLED_SIZE };
        Ok(phase(length, MAX_UNROLLED_SIZE, may_be_longer.then(|| Box::new(phase(2 * length, size, None)))))
    }
}

fn when(condition: &Expr, then: Ast) -> Ast {
    match condition {
        Expr::Bool(true) => then,
        _ => Ast::If { condition: condition.clone(), then: then.into(), otherwise: Ast::Block(Vec::new()).into() },
    }
}

fn block(mut parts: Vec<Ast>) -> Ast {
    if parts.len() == 1 { parts.remove(0) } else { Ast::Block(parts) }
}
