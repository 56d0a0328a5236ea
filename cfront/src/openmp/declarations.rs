//! What `declare target` directives say about the names at file scope.

use rustc_hash::FxHashMap;

use super::{ClauseKind, Directives, Leaf};
use crate::ast::Obstacle;
use crate::source::{Offset, Source, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Declared {
    To,
    Link,
    HostOnly,
}

#[derive(Default)]
pub struct Declarations<'t> {
    /// The names in lists, with where they stand.
    names: FxHashMap<&'t [u8], (Declared, Offset)>,
    /// From each of these offsets on, what the innermost open `declare target` says.
    changes: Vec<(Offset, Option<Declared>)>,
}

impl<'t> Declarations<'t> {
    pub fn new(source: &Source<'t>, directives: &Directives) -> Result<Declarations<'t>, Obstacle> {
        let mut declarations = Declarations::default();
        let mut open: Vec<(Declared, &Span)> = Vec::new();
        for directive in directives.all() {
            let at = directive.span.start;
            let usual = directive.clause(&ClauseKind::HostOnly).map_or(Declared::To, |_| Declared::HostOnly);
            match directive.leaves[0] {
                Leaf::DeclareTarget if directive.items().next().is_none() => open.push((usual, &directive.span)),
                Leaf::DeclareTarget => {
                    for (clause, item) in directive.items() {
                        let declared = if clause.kind == ClauseKind::Link { Declared::Link } else { usual };
                        declarations.names.insert(source.slice(&item.name), (declared, item.name.start));
                    }
                }
                Leaf::EndDeclareTarget => {
                    open.pop().ok_or(Obstacle::new(at, "this `end declare target` has no `declare target`"))?;
                }
                _ => continue,
            }
            declarations.changes.push((at, open.last().map(|&(declared, _)| declared)));
        }
        match open.pop() {
            Some((_, line)) => Err(Obstacle::new(line.start, "this `declare target` has no `end declare target`")),
            None => Ok(declarations),
        }
    }

    pub fn named(&self) -> impl Iterator<Item = (&'t [u8], Offset)> {
        self.names.iter().map(|(&name, &(_, at))| (name, at))
    }

    /// What holds for a declaration of `name` at `at`. What a system header declares is needed only where it is used.
    pub fn find(&self, name: &[u8], at: Offset, in_system_header: bool) -> Option<Declared> {
        let earlier = &self.changes[..self.changes.partition_point(|&(start, _)| start <= at)];
        let around = earlier.last().and_then(|&(_, declared)| declared).filter(|_| !in_system_header);
        self.names.get(name).map(|&(declared, _)| declared).or(around)
    }
}
