//! Builds the schedule tree: contractions by their own strategy, and everything else by a general one.
//!
//! Only the loops down to the first parallel ones matter. Below them a thread keeps the source's order, which is
//! always right, because no dependence joins two threads.

use polygpu_poly::{Error, Expr, Map, Member, Result, Set, Tree, compute_schedule};
use polygpu_scop::Scop;

use crate::{Dependences, Options, contraction};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum General {
    /// isl's scheduler: fusion, distribution, interchange and skewing.
    Isl,
    /// The source's loops as they are, for when that is past its budget.
    SourceOrder,
}

pub fn arrange(scop: &Scop, dependences: &Dependences, options: &Options, general: General) -> Result<Tree> {
    let mut statements = Vec::new();
    for (index, statement) in scop.statements.iter().enumerate() {
        if !statement.domain.is_empty()? {
            statements.push(index);
        }
    }
    let tree = Arranger { scop, options, general }.arrange(&statements, dependences, 0)?;
    if dependences.violated_by(scop, &tree)?.is_some() { Err(Error) } else { Ok(tree) }
}

struct Arranger<'a> {
    scop: &'a Scop,
    options: &'a Options,
    general: General,
}

impl Arranger<'_> {
    /// Orders `statements` within one iteration of the `depth` source loops that they share.
    fn arrange(&self, statements: &[usize], dependences: &Dependences, depth: usize) -> Result<Tree> {
        if statements.is_empty() {
            return Ok(Tree::Sequence(Vec::new()));
        }
        let dependences = dependences.among(statements);
        if let Some(tree) = self.around_contraction(statements, &dependences, depth)? {
            return Ok(tree);
        }
        match self.general {
            General::Isl => {
                // The enclosing loops run on the host, so their counters are constants here.
                let fixed = Expr::all((0..depth).map(|outer| Expr::counter(outer).equals(Expr::time(outer))));
                let domain = |&statement: &usize| self.scop.statements[statement].domain.such_that(&fixed);
                let domains: Vec<Set> = statements.iter().map(domain).collect();
                let relations: Vec<&Map> = dependences.0.iter().map(|dependence| &dependence.relation).collect();
                let tree = compute_schedule(&domains, &relations)?;
                Ok(with_counters_for_times(tree))
            }
            General::SourceOrder => self.in_source_order(statements, &dependences, depth),
        }
    }

    /// The order in which some contraction is a kernel of its own, if there is one.
    fn around_contraction(
        &self,
        statements: &[usize],
        dependences: &Dependences,
        depth: usize,
    ) -> Result<Option<Tree>> {
        let around = |group: &[usize], before: Vec<usize>, middle: Tree| {
            let after: Vec<usize> =
                statements.iter().copied().filter(|other| !group.contains(other) && !before.contains(other)).collect();
            Ok(Some(Tree::sequence([
                self.arrange(&before, dependences, depth)?,
                middle,
                self.arrange(&after, dependences, depth)?,
            ])))
        };
        let candidates: Vec<usize> = statements.iter().copied().filter(|_| self.options.contractions).collect();
        for &statement in &candidates {
            if let Some((group, band)) = contraction::find(self.scop, statement, statements, dependences, depth)? {
                let before = dependences.reached_from(&group, true).into_iter().filter(|other| !group.contains(other));
                return around(&group, before.collect(), band);
            }
        }
        // A product inside a time loop only shows once that loop is on the host.
        for group in self.by_loop(&candidates, depth) {
            let is_inner_product = |&statement: &usize| contraction::has_shape_below(self.scop, statement, depth + 1);
            if group.iter().any(is_inner_product) {
                let member = Member::counter(group, depth);
                let inner = dependences.among(group).within(self.scop, &member)?;
                if let Some(body) = self.around_contraction(group, &inner, depth + 1)? {
                    let before = statements.iter().copied().filter(|&other| other < group[0]);
                    return around(group, before.collect(), Tree::band(member, body));
                }
            }
        }
        Ok(None)
    }

    /// The runs of statements that share their loop at `depth`. One with no such loop is a run of its own.
    fn by_loop<'s>(&self, statements: &'s [usize], depth: usize) -> Vec<&'s [usize]> {
        let loop_of = |statement: usize| self.scop.statements[statement].loops.get(depth);
        statements.chunk_by(|&first, &next| loop_of(first).is_some() && loop_of(first) == loop_of(next)).collect()
    }

    fn in_source_order(&self, statements: &[usize], dependences: &Dependences, depth: usize) -> Result<Tree> {
        let mut parts = Vec::new();
        for group in self.by_loop(statements, depth) {
            if self.scop.statements[group[0]].depth() == depth {
                parts.push(Tree::Statement(group[0]));
                continue;
            }
            let (mut member, dependences) = (Member::counter(group, depth), dependences.among(group));
            member.parallel = dependences.carried_by(self.scop, &member)?.is_none();
            let body = self.in_source_order(group, &dependences.within(self.scop, &member)?, depth + 1)?;
            parts.push(Tree::band(member, body));
        }
        Ok(Tree::sequence(parts))
    }
}

/// Undoes the fixing of outer counters in positions that isl has expressed through them.
fn with_counters_for_times(tree: Tree) -> Tree {
    match tree {
        Tree::Statement(_) => tree,
        Tree::Sequence(parts) => Tree::Sequence(parts.into_iter().map(with_counters_for_times).collect()),
        Tree::Band(mut members, body) => {
            for position in members.iter_mut().flat_map(|member| member.position.values_mut()) {
                *position = position.substitute(&|symbol| match symbol {
                    polygpu_poly::Symbol::Time(depth) => Some(Expr::counter(depth as usize)),
                    _ => None,
                });
            }
            Tree::Band(members, Box::new(with_counters_for_times(*body)))
        }
    }
}
