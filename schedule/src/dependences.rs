//! Exact dependences, and the one check of a schedule against them.

use std::collections::BTreeSet;

use polygpu_poly::{Expr, Map, Member, Result, Set, Tree};
use polygpu_scop::{Access, Scop};

#[derive(Clone)]
pub struct Dependence {
    pub source: usize,
    pub sink: usize,
    pub array: usize,
    /// `Source[i] -> Sink[j]`: the first must run before the second.
    pub relation: Map,
}

#[derive(Clone, Default)]
pub struct Dependences(pub Vec<Dependence>);

#[derive(Clone)]
pub struct Analysis {
    pub dependences: Dependences,
    /// For each array, the elements that may be read before the region has written them.
    pub live_in: Vec<Set>,
}

impl Analysis {
    pub(crate) fn new(scop: &Scop) -> Result<Analysis> {
        let order = scop.source_order();
        let (mut dependences, mut live_in) = (Vec::new(), Vec::new());
        for array in 0..scop.arrays.len() {
            let certain = scop.relations(array, Access::is_certain_write);
            let conditional = scop.relations(array, Access::is_conditional_write);
            let reads = scop.statements.iter().flat_map(|statement| statement.exposed_reads(array));
            let reads: Vec<&Map> = reads.map(|read| &read.relation).collect();

            let flow = order.flow(&reads, &certain, &conditional)?;
            let nothing = Set::empty(scop.arrays[array].rank());
            let may_not_be_written =
                |(statement, access): (usize, &Access)| access.is_write && scop.may_be_cut_short(statement);
            live_in.push(if scop.arrays[array].is_on_host() && scop.accesses_to(array).any(may_not_be_written) {
                crate::pauses::live_in(scop, &order, array, &reads)?
            } else {
                flow.without_source.iter().fold(nothing, |all, read| all.union(&read.range()))
            });
            // A write waits for the write before it, and for the reads since then.
            let writes = [&certain[..], &conditional].concat();
            let reuse = order.flow(&writes, &certain, &[reads, conditional].concat())?;
            for relation in flow.dependences.into_iter().chain(reuse.dependences) {
                let (source, sink) = relation.statements()?;
                dependences.push(Dependence { source, sink, array, relation });
            }
        }
        let dependences = crate::directives::drop_promised(scop, dependences)?;
        Ok(Analysis { dependences: Dependences(dependences), live_in })
    }
}

impl Dependence {
    /// The pairs of instances whose positions in `member` meet `wanted`, a condition on counters 0 and 1.
    fn pairs(&self, scop: &Scop, member: &Member, wanted: &Expr) -> Map {
        let position = |statement: usize| {
            scop.statements[statement].domain.everywhere().map_to(std::slice::from_ref(&member.position[&statement]))
        };
        position(self.source).then(&Map::between_numbers(wanted)).then(&position(self.sink).reverse())
    }

    fn always(&self, scop: &Scop, member: &Member, wanted: &Expr) -> Result<bool> {
        self.relation.is_subset(&self.pairs(scop, member, wanted))
    }
}

fn same_position() -> Expr {
    Expr::counter(0).equals(Expr::counter(1))
}

impl Dependences {
    pub fn among(&self, statements: &[usize]) -> Dependences {
        let is_inside =
            |dependence: &&Dependence| statements.contains(&dependence.source) && statements.contains(&dependence.sink);
        Dependences(self.0.iter().filter(is_inside).cloned().collect())
    }

    /// What is left within one iteration of `member`.
    pub fn within(&self, scop: &Scop, member: &Member) -> Result<Dependences> {
        self.such_that(scop, member, &same_position())
    }

    /// The same for nested loops.
    pub fn within_all<'m>(self, scop: &Scop, members: impl IntoIterator<Item = &'m Member>) -> Result<Dependences> {
        members.into_iter().try_fold(self, |left, member| left.within(scop, member))
    }

    /// What is left among `statements` within one iteration of their first `depth` loops in the source.
    pub fn within_source_loops(&self, scop: &Scop, statements: &[usize], depth: usize) -> Result<Dependences> {
        let loops: Vec<Member> = (0..depth).map(|outer| Member::counter(statements, outer)).collect();
        self.among(statements).within_all(scop, &loops)
    }

    /// What goes from one iteration of `member` to a later one.
    pub fn across(&self, scop: &Scop, member: &Member) -> Result<Dependences> {
        self.such_that(scop, member, &(Expr::counter(0) + Expr::Int(1)).at_most(Expr::counter(1)))
    }

    fn such_that(&self, scop: &Scop, member: &Member, wanted: &Expr) -> Result<Dependences> {
        let mut left = Vec::new();
        for dependence in &self.0 {
            let relation = dependence.relation.intersect(&dependence.pairs(scop, member, wanted));
            if !relation.is_empty()? {
                left.push(Dependence { relation, ..*dependence });
            }
        }
        Ok(Dependences(left))
    }

    /// A dependence that joins two iterations of `member`.
    pub fn carried_by(&self, scop: &Scop, member: &Member) -> Result<Option<&Dependence>> {
        self.first_that_breaks(scop, member, &same_position())
    }

    fn first_that_breaks(&self, scop: &Scop, member: &Member, wanted: &Expr) -> Result<Option<&Dependence>> {
        for dependence in &self.0 {
            if !dependence.always(scop, member, wanted)? {
                return Ok(Some(dependence));
            }
        }
        Ok(None)
    }

    /// The statements that depend on `start`, directly or not; with `backwards`, those that it depends on.
    pub fn reached_from(&self, start: &[usize], backwards: bool) -> BTreeSet<usize> {
        let (mut reached, mut pending) = (BTreeSet::new(), start.to_vec());
        while let Some(statement) = pending.pop() {
            for dependence in &self.0 {
                let (from, to) =
                    if backwards { (dependence.sink, dependence.source) } else { (dependence.source, dependence.sink) };
                if from == statement && reached.insert(to) {
                    pending.push(to);
                }
            }
        }
        reached
    }

    /// A dependence that `tree` does not keep, or that joins two iterations of a loop that it calls parallel.
    pub fn violated_by(&self, scop: &Scop, tree: &Tree) -> Result<Option<Dependence>> {
        let mut left = self.among(&tree.statements());
        match tree {
            Tree::Statement(_) => Ok(left.0.pop()),
            Tree::Sequence(parts) => {
                let statements: Vec<Vec<usize>> = parts.iter().map(Tree::statements).collect();
                let part_of = |statement| statements.iter().position(|part| part.contains(&statement));
                let mut violated =
                    left.0.iter().find(|dependence| part_of(dependence.source) > part_of(dependence.sink)).cloned();
                for part in parts {
                    violated = if violated.is_some() { violated } else { left.violated_by(scop, part)? };
                }
                Ok(violated)
            }
            Tree::Band(members, body) => {
                for member in members {
                    let wanted =
                        if member.parallel { same_position() } else { Expr::counter(0).at_most(Expr::counter(1)) };
                    if let Some(dependence) = left.first_that_breaks(scop, member, &wanted)? {
                        return Ok(Some(dependence.clone()));
                    }
                }
                left.within_all(scop, members.iter().filter(|member| !member.parallel))?.violated_by(scop, body)
            }
        }
    }
}
