//! Dependences between two accesses. The scheduler's own are between statements.

use std::collections::BTreeMap;
use std::fmt;

use polygpu_poly::{Map, Result, Tree};
use polygpu_schedule::{Conflict, Dependences};
use polygpu_scop::Scop;

use super::{Expr, Location};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DependenceKind {
    /// A write, then a read.
    Flow,
    /// A read, then a write.
    Anti,
    /// Two writes.
    Output,
}

/// Instances of two statements that access the same element, and must keep their order.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Dependence {
    pub kind: DependenceKind,
    pub array: usize,
    /// The statement that must run first.
    pub source: usize,
    /// Which of its accesses.
    pub source_access: usize,
    /// The statement that must wait.
    pub sink: usize,
    pub sink_access: usize,
    /// Which pairs of instances: a condition on the source's counters followed by the sink's.
    pub pairs: Expr,
    /// For each loop around both statements, how many iterations later the sink runs, if that is a constant.
    pub distance: Vec<Option<i64>>,
    /// Where the sink's access is.
    pub location: Location,
    text: String,
}

impl Dependence {
    pub(super) fn list(scop: &Scop, all: &[polygpu_schedule::Dependence], files: &[String]) -> Result<Vec<Dependence>> {
        let mut joined: BTreeMap<[usize; 3], Map> = BTreeMap::new();
        for each in all {
            let entry = joined.entry([each.source, each.sink, each.array]);
            entry.and_modify(|known| *known = known.union(&each.relation)).or_insert_with(|| each.relation.clone());
        }
        let mut list = Vec::new();
        for ([source, sink, array], relation) in joined {
            let whole = polygpu_schedule::Dependence { source, sink, array, relation };
            for conflict in whole.conflicts(scop)? {
                list.push(Dependence::between(scop, [source, sink], &conflict, files)?);
            }
        }
        Ok(list)
    }

    /// One that `tree` does not keep, if there is any.
    pub(super) fn violated(
        scop: &Scop,
        all: &Dependences,
        tree: &Tree,
        files: &[String],
    ) -> Result<Option<Dependence>> {
        let Some(whole) = all.violated_by(scop, tree)? else { return Ok(None) };
        // It may stand for several pairs of accesses, of which the tree keeps some.
        for conflict in whole.conflicts(scop)? {
            let part = Dependences(vec![polygpu_schedule::Dependence { relation: conflict.relation.clone(), ..whole }]);
            if part.violated_by(scop, tree)?.is_some() {
                return Dependence::between(scop, [whole.source, whole.sink], &conflict, files).map(Some);
            }
        }
        Err(polygpu_poly::Error)
    }

    fn between(scop: &Scop, ends: [usize; 2], conflict: &Conflict, files: &[String]) -> Result<Dependence> {
        let ([source, sink], [from, to]) = (ends, ends.map(|end| &scop.statements[end]));
        let (first, second) = (&from.accesses[conflict.earlier], &to.accesses[conflict.later]);
        let shared_loops = from.loops.iter().zip(&to.loops).take_while(|(one, other)| one == other).count();
        let [earlier, later] = [(source, first), (sink, second)].map(|(statement, access)| {
            let (verb, line) = (if access.is_write { "writes" } else { "reads" }, scop.function[access.inst].loc.line);
            format!("S{statement} {verb} `{}` (line {line})", scop.describe_access(statement, access))
        });
        Ok(Dependence {
            kind: match (first.is_write, second.is_write) {
                (true, false) => DependenceKind::Flow,
                (false, _) => DependenceKind::Anti,
                (true, true) => DependenceKind::Output,
            },
            array: first.array,
            source,
            source_access: conflict.earlier,
            sink,
            sink_access: conflict.later,
            pairs: Expr::of(&conflict.relation.pairs().coalesce().condition()?),
            distance: (0..shared_loops).map(|depth| conflict.distance(depth)).collect::<Result<_>>()?,
            location: Location::of(scop.function[second.inst].loc, files),
            text: format!("{earlier} before {later}"),
        })
    }
}

impl fmt::Display for Dependence {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)?;
        let steps = self.distance.iter().map(|steps| steps.map_or("*".to_owned(), |steps| steps.to_string()));
        match steps.collect::<Vec<_>>().join(", ") {
            steps if steps.is_empty() => Ok(()),
            steps => write!(f, ", at distance ({steps})"),
        }
    }
}
