//! A kernel's statements as one point of its grid sees them.

use std::collections::BTreeMap;

use polygpu_poly::{Expr, Linear, Map, Member, Order, Result, Set, Symbol};
use polygpu_scop::{Access, Scop};

use crate::Symbols;
use crate::positions::pinned;

/// Each subscript of an access, if the `counters` that have a value fix it.
pub fn fixed_subscripts(access: &Access, counters: &[Option<Expr>]) -> impl Iterator<Item = Option<Expr>> {
    let value = |symbol| match symbol {
        Symbol::Counter(depth) => counters.get(depth as usize)?.clone(),
        _ => None,
    };
    access.subscripts.iter().map(move |subscript| Some(subscript.substitute(&value)).filter(|it| !it.uses_counters()))
}

pub struct Thread<'a> {
    pub scop: &'a Scop,
    pub symbols: Symbols,
    /// The host loops, then the axes.
    pub members: Vec<Member>,
    /// The instances of each statement that the point runs.
    pub instances: BTreeMap<usize, Set>,
    /// The value of each of a statement's counters, if the point's coordinates fix it.
    pub counters: BTreeMap<usize, Vec<Option<Expr>>>,
}

impl<'a> Thread<'a> {
    pub fn new(scop: &'a Scop, statements: &[usize], host: &[Member], axes: &[Member]) -> Result<Thread<'a>> {
        let members = [host, axes].concat();
        let (mut instances, mut counters) = (BTreeMap::new(), BTreeMap::new());
        for &statement in statements {
            let own = pinned(scop, statement, &members);
            let value = |depth: usize| {
                let mut positions = members.iter().map(|member| &member.position[&statement]);
                match positions.clone().position(|position| *position == Expr::counter(depth)) {
                    Some(time) => Ok(Some(Expr::time(time))),
                    None if positions.any(|position| position.uses(Symbol::Counter(depth as u32))) => {
                        own.only_value(Expr::counter(depth))
                    }
                    None => Ok(None),
                }
            };
            counters.insert(statement, (0..scop.statements[statement].depth()).map(value).collect::<Result<_>>()?);
            instances.insert(statement, own);
        }
        Ok(Thread { scop, symbols: Symbols { host_loops: host.len(), axes: axes.len() }, members, instances, counters })
    }

    pub fn statements(&self) -> Vec<usize> {
        self.instances.keys().copied().collect()
    }

    pub fn accesses_to(&self, array: usize) -> impl Iterator<Item = (usize, &Access)> {
        self.scop.accesses_to(array).filter(|(statement, _)| self.instances.contains_key(statement))
    }

    /// Whether a point runs any part of a statement more than once.
    pub fn repeats(&self, statement: usize) -> bool {
        !self.scop.statements[statement].is_flat() || self.counters[&statement].contains(&None)
    }

    /// A statement's counters with the loop at depth `stripped`, if any, fixed to the strip's counter.
    pub fn counters_in_strip(&self, statement: usize, stripped: Option<usize>) -> Vec<Option<Expr>> {
        let mut counters = self.counters[&statement].clone();
        stripped.inspect(|&depth| counters[depth] = Some(Expr::Symbol(self.symbols.strip_counter())));
        counters
    }

    /// The subscripts of an access in terms of the point's coordinates, if they are linear in them.
    pub fn subscripts(&self, statement: usize, access: &Access, stripped: Option<usize>) -> Option<Vec<Linear>> {
        let counters = self.counters_in_strip(statement, stripped);
        fixed_subscripts(access, &counters).map(|subscript| subscript?.linear()).collect()
    }

    /// The part of the point's `reads` of an array that none of its own `writes` comes before.
    pub fn reads_from_outside(&self, reads: &[Map], writes: &[Map]) -> Result<Vec<Map>> {
        let order = Order::new(&self.scop.order.restricted(&self.statements()), &|statement| {
            self.instances[&statement].clone()
        });
        Ok(order.flow(&reads.iter().collect::<Vec<_>>(), &writes.iter().collect::<Vec<_>>(), &[])?.without_source)
    }

    /// The condition on the symbols under which the point has an instance of one of `statements`.
    pub fn runs_any(&self, statements: &[usize]) -> Set {
        statements.iter().fold(Set::never(), |any, statement| any.union(&self.instances[statement].params())).coalesce()
    }

    /// An access, in the point's instances.
    pub fn relation(&self, statement: usize, access: &Access) -> Map {
        access.relation.intersect_domain(&self.instances[&statement])
    }

    /// The subscripts that such relations to one array reach in one launch. None without relations.
    pub fn elements(&self, relations: &[Map]) -> Option<Set> {
        relations.iter().map(Map::range).reduce(|all, next| all.union(&next)).map(|all| self.for_any_point(&all))
    }

    /// The points of `set` that belong to some point of the launch.
    pub fn for_any_point(&self, set: &Set) -> Set {
        (0..self.symbols.axes).fold(set.clone(), |set, axis| set.for_some(self.symbols.coordinate(axis))).coalesce()
    }

    /// The points of `set` that belong to some point of a block of these sizes.
    pub fn for_any_point_of_block(&self, set: &Set, sizes: impl Iterator<Item = u32>) -> Set {
        let inside = sizes.enumerate().map(|(axis, size)| {
            let offset = Expr::Symbol(self.symbols.coordinate(axis)) - Expr::Symbol(self.symbols.origin(axis));
            Expr::Int(0).at_most(offset.clone()).and(offset.below(Expr::Int(size.into())))
        });
        self.for_any_point(&set.such_that(&Expr::all(inside)))
    }
}
