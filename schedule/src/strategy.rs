//! Builds the schedule tree: contractions and wavefronts by strategies of their own, the rest by a general one.
//!
//! Only the loops down to the first parallel ones matter. Below them a thread keeps the source's order, which is
//! always right, because no dependence joins two threads.

use polygpu_poly::{Error, Expr, Goal, Map, Member, Result, Set, Tree, compute_schedule};
use polygpu_scop::{Access, Scop};

use crate::positions::{pinned, unpinned};
use crate::transform::Program;
use crate::{Dependences, Options, contraction, pauses, reduction, wavefront};

const STEEPEST_SKEW: i64 = 8;
/// A product this small leaves most of the chip idle.
const WIDEST_TILE: i64 = 256;
/// One operation of isl's scheduler takes longer the more dependences there are, so the budget alone does not bound
/// its time.
const MAX_COMPLEXITY: u32 = 900;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum General {
    /// isl's scheduler: fusion, distribution, interchange and skewing.
    Isl,
    /// The source's loops as they are, for when that is past its budget.
    SourceOrder,
}

pub fn arrange(program: &Program, general: General) -> Result<Tree> {
    let (scop, dependences, mut statements) = (&program.scop, &program.analysis.dependences, Vec::new());
    for statement in scop.order.statements() {
        if !scop.statements[statement].domain.is_empty()? {
            statements.push(statement);
        }
    }
    let arranger = Arranger { scop, options: &program.options, general, chosen: &program.chosen, host: Vec::new() };
    let tree = pauses::arrange(&arranger, &statements, dependences, 0)?;
    if dependences.violated_by(scop, &tree)?.is_some() { Err(Error) } else { Ok(tree) }
}

#[derive(Clone)]
pub struct Arranger<'a> {
    pub scop: &'a Scop,
    pub options: &'a Options,
    pub general: General,
    /// Orders that are settled already, each for a whole cycle of dependences.
    pub chosen: &'a [Tree],
    /// The sequential loops around what is being arranged.
    pub host: Vec<Member>,
}

/// The runs of statements that share their loop at `depth`. One with no such loop is a run of its own.
pub fn by_loop<'s>(scop: &Scop, statements: &'s [usize], depth: usize) -> Vec<&'s [usize]> {
    let loop_of = |statement: usize| scop.statements[statement].loops.get(depth);
    statements.chunk_by(|&first, &next| loop_of(first).is_some() && loop_of(first) == loop_of(next)).collect()
}

impl Arranger<'_> {
    /// Orders `statements`, which come in the source's order. Their first `depth` loops are among the host's.
    pub fn arrange(&self, statements: &[usize], dependences: &Dependences, depth: usize) -> Result<Tree> {
        if statements.is_empty() {
            return Ok(Tree::Sequence(Vec::new()));
        }
        let dependences = dependences.among(statements);
        if let Some(tree) = self.chosen.iter().find(|tree| statements.contains(&tree.statements()[0])) {
            return self.around(tree.clone(), statements, &dependences, depth);
        }
        if let Some(tree) = self.around_contraction(statements, &dependences, depth)? {
            return Ok(tree);
        }
        match self.with_isl(statements, &dependences, Goal::OuterParallelism)? {
            Some(tree) if reduction::keeps_source_loops(self, &tree, statements, &dependences, depth)? => {
                self.by_source_loops(statements, &dependences, depth)
            }
            Some(tree) => {
                let parts = tree.into_parts().into_iter().map(|part| self.refine(part, &dependences, depth));
                Ok(Tree::sequence(parts.collect::<Result<Vec<_>>>()?))
            }
            None => self.by_source_loops(statements, &dependences, depth),
        }
    }

    pub fn inside(&self, members: &[Member]) -> Self {
        Arranger { host: [&self.host, members].concat(), ..self.clone() }
    }

    /// Asks isl again about one part of its answer, where another question may find more to do at once.
    fn refine(&self, part: Tree, dependences: &Dependences, depth: usize) -> Result<Tree> {
        let statements = self.scop.in_source_order(&part.statements());
        if self.options.wavefronts && wavefront::is_wavefront(self.scop, &part, depth) {
            let permutable = self.with_isl(&statements, dependences, Goal::Tiling)?;
            return Ok(permutable
                .and_then(|band| wavefront::tile(self.scop, band, depth, self.options.arch))
                .unwrap_or(part));
        }
        // Inside a parallel loop, isl prefers a skewed band to a sequential loop around parallel ones.
        let Tree::Band(members, _) = &part else { return Ok(part) };
        let (parallel, sequential): (Vec<Member>, Vec<Member>) =
            members.iter().cloned().partition(|member| member.parallel);
        if !self.options.teams || parallel.is_empty() || sequential.len() < 2 {
            return Ok(part);
        }
        let inner = self.inside(&parallel).with_isl(&statements, dependences, Goal::OuterParallelism)?;
        Ok(inner.map_or(part, |inner| Tree::Band(parallel, Box::new(inner))))
    }

    /// None where isl would take too long, or its answer is of no use.
    fn with_isl(&self, statements: &[usize], dependences: &Dependences, goal: Goal) -> Result<Option<Tree>> {
        let dependences = dependences.among(statements);
        let relations: Vec<&Map> = dependences.0.iter().map(|dependence| &dependence.relation).collect();
        if self.general == General::SourceOrder
            || relations.iter().map(|relation| relation.complexity()).sum::<Result<u32>>()? > MAX_COMPLEXITY
        {
            return Ok(None);
        }
        let domains: Vec<Set> = statements.iter().map(|&statement| pinned(self.scop, statement, &self.host)).collect();
        let mut tree = compute_schedule(&domains, &relations, goal)?;
        let is_tame = is_tame(&tree);
        self.unpin(&mut tree);
        Ok(is_tame.then_some(tree))
    }

    /// Puts the host loops' positions back where isl has used their symbols.
    fn unpin(&self, tree: &mut Tree) {
        match tree {
            Tree::Statement(_) => {}
            Tree::Sequence(parts) => parts.iter_mut().for_each(|part| self.unpin(part)),
            Tree::Band(members, body) => {
                for (statement, position) in members.iter_mut().flat_map(|member| &mut member.position) {
                    *position = unpinned(position, *statement, &self.host);
                }
                self.unpin(body);
            }
        }
    }

    /// `middle`, after the statements that it needs and before the others.
    fn around(&self, middle: Tree, statements: &[usize], dependences: &Dependences, depth: usize) -> Result<Tree> {
        let (inside, needed) = (middle.statements(), dependences.reached_from(&middle.statements(), true));
        let others = statements.iter().filter(|other| !inside.contains(other));
        let (before, after): (Vec<usize>, Vec<usize>) = others.partition(|other| needed.contains(other));
        Ok(Tree::sequence([
            self.arrange(&before, dependences, depth)?,
            middle,
            self.arrange(&after, dependences, depth)?,
        ]))
    }

    /// The order in which some contraction is a kernel of its own, if there is one.
    fn around_contraction(
        &self,
        statements: &[usize],
        dependences: &Dependences,
        depth: usize,
    ) -> Result<Option<Tree>> {
        if !self.options.contractions {
            return Ok(None);
        }
        for &statement in statements {
            if let Some(band) = contraction::find(self.scop, statement, statements, dependences, depth)? {
                return self.around(band, statements, dependences, depth).map(Some);
            }
        }
        // A product inside a time loop only shows once that loop is on the host.
        for group in by_loop(self.scop, statements, depth) {
            if group.iter().any(|&statement| contraction::has_shape_below(self.scop, statement, depth + 1)) {
                let member = Member::counter(group, depth);
                if self.is_tile_loop(group, depth)? {
                    continue;
                }
                let inner = dependences.among(group).within(self.scop, &member)?;
                let arranger = self.inside(std::slice::from_ref(&member));
                if let Some(body) = arranger.around_contraction(group, &inner, depth + 1)? {
                    return self.around(Tree::band(member, body), statements, dependences, depth).map(Some);
                }
            }
        }
        Ok(None)
    }

    /// Whether the loop at `depth` only picks a tile, so that a launch for each iteration would be a small one.
    fn is_tile_loop(&self, group: &[usize], depth: usize) -> Result<bool> {
        let loops: Vec<Member> = (0..=depth).map(|outer| Member::counter(group, outer)).collect();
        for &statement in group {
            let instances = pinned(self.scop, statement, &loops);
            let moves_with_it = |write: &Access| self.scop.arrays[write.array].is_on_host() && write.moves_with(depth);
            for inner in depth + 1..self.scop.statements[statement].depth() {
                let is_narrow = instances.greatest_extent(inner)?.is_some_and(|extent| extent <= WIDEST_TILE);
                let own = &self.scop.statements[statement];
                if is_narrow
                    && (own.writes().any(moves_with_it)
                        || own.domain.greatest_extent(inner)?.is_none_or(|extent| extent > WIDEST_TILE))
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Keeps the source's outermost loops as they are, and arranges what is inside each.
    fn by_source_loops(&self, statements: &[usize], dependences: &Dependences, depth: usize) -> Result<Tree> {
        let groups = by_loop(self.scop, statements, depth);
        if groups.len() > 1 {
            return Ok(Tree::sequence(
                groups.iter().map(|group| self.arrange(group, dependences, depth)).collect::<Result<Vec<_>>>()?,
            ));
        }
        if self.scop.statements[statements[0]].depth() == depth {
            return Ok(Tree::Statement(statements[0]));
        }
        let mut member = Member::counter(statements, depth);
        member.parallel = dependences.carried_by(self.scop, &member)?.is_none();
        let body = self.inside(std::slice::from_ref(&member)).arrange(
            statements,
            &dependences.within(self.scop, &member)?,
            depth + 1,
        )?;
        Ok(Tree::band(member, body))
    }
}

/// Steep skews only arise where constant sizes let isl merge loops into one. They make for sparse grids, and for sets
/// on which isl's count of operations says little of its time.
fn is_tame(tree: &Tree) -> bool {
    let is_gentle = |position: &Expr| {
        position
            .linear()
            .is_some_and(|linear| linear.coefficients.values().all(|coefficient| coefficient.abs() <= STEEPEST_SKEW))
    };
    match tree {
        Tree::Statement(_) => true,
        Tree::Sequence(parts) => parts.iter().all(is_tame),
        Tree::Band(members, body) => {
            members.iter().flat_map(|member| member.position.values()).all(is_gentle) && is_tame(body)
        }
    }
}
