//! The two accesses behind a dependence, for those who must be told why an order is kept.

use polygpu_ir::Loc;
use polygpu_poly::{Expr, Map, Member, Result, with_budget};
use polygpu_scop::{Access, Scop};

use crate::{BUDGET, Dependence, Dependences};

/// The part of a dependence that is due to one pair of accesses.
pub struct Conflict {
    /// Among the accesses of the dependence's source.
    pub earlier: usize,
    /// Among those of its sink.
    pub later: usize,
    /// `Source[i] -> Sink[j]`
    pub relation: Map,
    source_depth: usize,
}

/// Why the iterations of a loop of the source cannot simply run at once.
#[derive(Clone, Debug)]
pub struct Carried {
    pub earlier: Touch,
    pub later: Touch,
    /// How many iterations lie between the two, if that is always the same.
    pub distance: Option<i64>,
    /// It depends on data whether the two touch the same element.
    pub is_possible_only: bool,
}

/// One end of a dependence.
#[derive(Clone, Debug)]
pub struct Touch {
    pub loc: Loc,
    pub is_write: bool,
    /// As the model has it: `a[i - 1][j]`, or the name of a variable.
    pub text: String,
    /// The source keeps it in a variable, so `loc` is that of an operation on it and not of its name.
    pub is_variable: bool,
}

impl Dependence {
    /// Each pair of accesses that touch one element.
    pub fn conflicts(&self, scop: &Scop) -> Result<Vec<Conflict>> {
        let [source, sink] = [self.source, self.sink].map(|statement| &scop.statements[statement]);
        let is_own = |(_, access): &(usize, &Access)| access.array == self.array;
        let mut conflicts = Vec::new();
        for (earlier, first) in source.accesses.iter().enumerate().filter(is_own) {
            let others = sink.accesses.iter().enumerate().filter(is_own);
            for (later, second) in others.filter(|(_, second)| first.is_write || second.is_write) {
                let relation = self.relation.intersect(&first.relation.then(&second.relation.reverse()));
                if !relation.is_empty()? {
                    conflicts.push(Conflict { earlier, later, relation, source_depth: source.depth() });
                }
            }
        }
        Ok(conflicts)
    }
}

impl Conflict {
    /// By how much the counter of the shared loop at `depth` has grown from the one access to the other, if that is
    /// a constant.
    pub fn distance(&self, depth: usize) -> Result<Option<i64>> {
        let growth = Expr::counter(self.source_depth + depth) - Expr::counter(depth);
        let bounds = self.relation.pairs().map_to(&[growth]).range().bounds()?;
        Ok(match bounds.pieces.first().map(|piece| &piece.ranges[0][0]) {
            Some(&Expr::Int(distance)) if bounds.constant_extent(0) == Some(1) => Some(distance),
            _ => None,
        })
    }
}

/// For each loop of the SCoP, the most telling dependence between its iterations. Past the budget there are none.
pub fn carried_by_loops(scop: &Scop, dependences: &Dependences) -> Vec<Option<Carried>> {
    let all = || (0..scop.loops.len()).map(|index| carried_by_loop(scop, dependences, index)).collect::<Result<_>>();
    with_budget(BUDGET, all).unwrap_or_default()
}

fn carried_by_loop(scop: &Scop, dependences: &Dependences, index: usize) -> Result<Option<Carried>> {
    let depth_in = |statement: usize| scop.statements[statement].loops.iter().position(|&own| own == index);
    let inside: Vec<usize> = (0..scop.statements.len()).filter(|&statement| depth_in(statement).is_some()).collect();
    let Some(depth) = inside.first().and_then(|&first| depth_in(first)) else { return Ok(None) };
    let left = dependences.within_source_loops(scop, &inside, depth)?;
    let mut found = Vec::new();
    for dependence in left.across(scop, &Member::counter(&inside, depth))?.0 {
        for conflict in dependence.conflicts(scop)? {
            let earlier = touch(scop, dependence.source, conflict.earlier);
            let later = touch(scop, dependence.sink, conflict.later);
            let ends = [(dependence.source, conflict.earlier), (dependence.sink, conflict.later)];
            let is_possible_only = ends.iter().any(|&(end, access)| scop.statements[end].accesses[access].conditional);
            found.push(Carried { earlier, later, distance: conflict.distance(depth)?, is_possible_only });
        }
    }
    // A value that is passed on binds the order for good. Memory that is only reused might be copied.
    Ok(found
        .into_iter()
        .min_by_key(|carried| (carried.later.is_write, carried.earlier.is_write, carried.is_possible_only)))
}

fn touch(scop: &Scop, statement: usize, position: usize) -> Touch {
    let (function, access) = (&scop.function, &scop.statements[statement].accesses[position]);
    let (data, array) = (&function[access.inst], &scop.arrays[access.array]);
    let is_variable = scop.is_variable(access.array);
    // The load of a variable stands at the top of its loop, so it is the first use that says where it is read.
    let first_use =
        scop.instructions(statement).find(|&inst| function[inst].args.iter().any(|arg| data.results.contains(arg)));
    Touch {
        loc: first_use.filter(|_| is_variable).map_or(data.loc, |inst| function[inst].loc),
        is_write: access.is_write,
        text: if is_variable { array.source_name().into() } else { scop.describe_access(statement, access) },
        is_variable,
    }
}
