//! Where the instances of statements are in the loops of a schedule, which are its *members*.

use polygpu_poly::{Bounds, Expr, Map, Member, Result, Set, Symbol};
use polygpu_scop::Scop;

/// The loops around the body of `member`.
pub fn entering(outer: &[Member], member: &Member) -> Vec<Member> {
    [outer, std::slice::from_ref(member)].concat()
}

/// The instances of a statement at which member `d` is at `Symbol::Time(d)`.
pub fn pinned(scop: &Scop, statement: usize, members: &[Member]) -> Set {
    let at_time = |(time, member): (usize, &Member)| member.position[&statement].clone().equals(Expr::time(time));
    let instances = scop.statements[statement].domain.such_that(&Expr::all(members.iter().enumerate().map(at_time)));
    // Within one tile, the division that finds the tile is a constant.
    if members.iter().all(|member| member.position[&statement].linear().is_some()) {
        instances
    } else {
        instances.with_equalities()
    }
}

/// `expr` for an instance of a statement, with the position in member `d` in place of `Symbol::Time(d)`.
pub fn unpinned(expr: &Expr, statement: usize, members: &[Member]) -> Expr {
    expr.substitute(&|symbol| match symbol {
        Symbol::Time(member) => Some(members[member as usize].position[&statement].clone()),
        _ => None,
    })
}

/// The positions in `members` that statements have during one iteration of the `outer` loops.
pub fn image(scop: &Scop, statements: &[usize], outer: &[Member], members: &[Member]) -> Set {
    statements.iter().fold(Set::empty(members.len()), |all, &statement| {
        let positions: Vec<Expr> = members.iter().map(|member| member.position[&statement].clone()).collect();
        all.union(&pinned(scop, statement, outer).map_to(&positions).range())
    })
}

/// Those of a loop over `member` that runs these statements.
pub fn loop_bounds(scop: &Scop, statements: &[usize], outer: &[Member], member: &Member) -> Result<Bounds> {
    image(scop, statements, outer, std::slice::from_ref(member)).rough_bounds()
}

/// A constant bound on the points of a launch, or the greatest number.
pub fn most_points(scop: &Scop, statements: &[usize], outer: &[Member], parallel: &[Member]) -> Result<i64> {
    let points = image(scop, statements, outer, parallel);
    (0..parallel.len())
        .try_fold(1i64, |count, axis| Ok(count.saturating_mul(points.greatest_extent(axis)?.unwrap_or(i64::MAX))))
}

/// How many of a statement's loops still move within one iteration of the `outer` members.
pub fn free_loops(scop: &Scop, statement: usize, outer: &[Member]) -> Result<usize> {
    let (own, mut instances, mut free) = (&scop.statements[statement], pinned(scop, statement, outer), 0);
    for counter in (0..own.depth()).map(Expr::counter) {
        if !instances.map_to(std::slice::from_ref(&counter)).range().is_singleton()? {
            instances = instances.such_that(&counter.equals(Expr::time(outer.len() + free)));
            free += 1;
        }
    }
    Ok(free + own.deepest_nest() - own.depth())
}

/// What is known inside loops over `bounds`, which count from `Symbol::Time(first_time)` on.
pub fn known_inside(known: &Set, bounds: &Bounds, first_time: usize) -> Set {
    let [piece] = &bounds.pieces[..] else { return known.clone() };
    let inside = piece.ranges.iter().enumerate().map(|(dimension, [first, last])| {
        let counter = Expr::time(first_time + dimension);
        first.clone().at_most(counter.clone()).and(counter.at_most(last.clone()))
    });
    known.such_that(&Expr::all(inside)).without_divisions().coalesce().hull()
}

/// The condition on the symbols under which one of these accesses has an instance.
pub fn any_happens(accesses: impl IntoIterator<Item = Map>) -> Set {
    accesses.into_iter().fold(Set::never(), |any, access| any.union(&access.domain().params())).coalesce()
}
