//! `declare reduction`, whose marker is a block that declares its four variables.

use clang_sys::*;

use super::{Imported, Importer, not_understood};
use crate::ast::{Combiner, DeclaredReduction};
use crate::clang::Cursor;
use crate::openmp::{ClauseKind, Directive};
use crate::source::Offset;

impl<'a> Importer<'a> {
    pub(super) fn declare_reduction(&mut self, block: Cursor<'a>, directive: &Directive) {
        let ClauseKind::Combiner { name, .. } = &directive.clauses[0].kind else { return };
        let start = directive.span.start;
        let combiner = self.check_parsed(&directive.span).and_then(|()| self.combiner(block));
        let end = if self.outline.is_in_body(start) { self.source.end_of_block(start) } else { Offset::MAX };
        self.unit.reductions.push(DeclaredReduction { name: name.clone(), scope: start..end, combiner });
    }

    fn combiner(&mut self, block: Cursor<'a>) -> Imported<Combiner> {
        let (mut variables, mut expressions, mut first_value) = (Vec::new(), Vec::new(), None);
        for child in block.children() {
            if child.is_expression() {
                expressions.push(self.expression(child)?);
            }
            let declared = child.children().into_iter().filter(|found| found.kind() == CXCursor_VarDecl);
            for declaration in declared {
                let declarator = self.declarator(declaration)?;
                variables.push(declarator.variable);
                first_value = declarator.initializer;
            }
        }
        let mut expressions = expressions.into_iter();
        let (Some(&names), Some(combine)) = (variables.first_chunk::<4>(), expressions.next()) else {
            return Err(not_understood(block.offset()));
        };
        Ok(Combiner { variables: names, combine, first_value, initialize: expressions.next() })
    }
}
