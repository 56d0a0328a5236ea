//! Dependences between two accesses. The scheduler's own are between statements.

use std::collections::BTreeMap;
use std::fmt;

use polygpu_poly::{self as poly, Map, Result};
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
            let accesses = |statement: usize| {
                scop.statements[statement].accesses.iter().enumerate().filter(|(_, access)| access.array == array)
            };
            for (from, first) in accesses(source) {
                for (to, second) in accesses(sink).filter(|(_, second)| first.is_write || second.is_write) {
                    let relation = relation.intersect(&first.relation.then(&second.relation.reverse()));
                    if !relation.is_empty()? {
                        list.push(Dependence::between(scop, [(source, from), (sink, to)], &relation, files)?);
                    }
                }
            }
        }
        Ok(list)
    }

    /// Each end is a statement and one of its accesses.
    fn between(scop: &Scop, ends: [(usize, usize); 2], relation: &Map, files: &[String]) -> Result<Dependence> {
        let [(source, source_access), (sink, sink_access)] = ends;
        let [first, second] = ends.map(|(statement, access)| &scop.statements[statement].accesses[access]);
        let [outer, other] = [source, sink].map(|statement| &scop.statements[statement].loops);
        let pairs = relation.pairs().coalesce();
        let mut distance = Vec::new();
        for depth in 0..outer.iter().zip(other).take_while(|(one, other)| one == other).count() {
            let difference = poly::Expr::counter(outer.len() + depth) - poly::Expr::counter(depth);
            distance.push(match pairs.only_value(difference)? {
                Some(poly::Expr::Int(steps)) => Some(steps),
                _ => None,
            });
        }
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
            source_access,
            sink,
            sink_access,
            pairs: Expr::of(&pairs.condition()?),
            distance,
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
