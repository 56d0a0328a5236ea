//! Turns the markers that stand for OpenMP directives into constructs.

use clang_sys::*;

use super::expression::implicitly_converted;
use super::{Imported, Importer, not_understood};
use crate::ast::{Obstacle, Stmt, StmtKind};
use crate::clang::Cursor;
use crate::openmp::{Construct, Directive, Leaf};

fn unconverted(cursor: Cursor) -> Cursor {
    std::iter::successors(Some(cursor), |&outer| implicitly_converted(outer)).last().unwrap_or(cursor)
}

impl<'a> Importer<'a> {
    /// The directive that a statement is the marker of.
    pub(super) fn marked(&self, cursor: Cursor) -> Option<&'a Directive> {
        matches!(cursor.kind(), CXCursor_ForStmt | CXCursor_CompoundStmt)
            .then(|| self.directives.at(cursor.offset()))?
    }

    pub(super) fn construct(
        &mut self,
        marker: Cursor<'a>,
        directive: &Directive,
        import_body: impl FnOnce(&mut Self, Cursor<'a>) -> Imported<Stmt>,
    ) -> Imported<Stmt> {
        let at = directive.span.start;
        if directive.has(Leaf::DeclareReduction) {
            self.declare_reduction(marker, directive);
            return Ok(Stmt::new(StmtKind::Block(Vec::new()), directive.span.clone()));
        }
        let [mut list, body] = marker.children()[..] else { return Err(not_understood(at)) };
        let mut expressions = Vec::new();
        for span in directive.operands().collect::<Vec<_>>().into_iter().rev() {
            let [earlier, last] = unconverted(list).operands()[..] else { return Err(not_understood(span.start)) };
            if last.span() != *span {
                return Err(not_understood(span.start));
            }
            expressions.push((span.clone(), self.expression(unconverted(last))?));
            list = earlier;
        }
        expressions.reverse();
        let body = (!directive.stands_alone()).then(|| import_body(self, body)).transpose()?;
        let construct = Construct { directive: directive.clone(), expressions, body };
        match directive.items().find(|(_, item)| construct.selections(item)[0].variable().is_none()) {
            Some((_, item)) => Err(Obstacle::new(item.span.start, "expected a variable")),
            None => {
                let span = construct.span();
                Ok(Stmt::new(StmtKind::Directive(construct.into()), span))
            }
        }
    }
}
