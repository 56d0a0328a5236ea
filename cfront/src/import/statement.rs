//! Statements. Their spans are checked against the tokens, so that none that libclang has dropped goes unnoticed.

use clang_sys::*;

use super::types::is_variably_modified;
use super::{Imported, Importer, not_understood};
use crate::ast::{Expr, Loop, Stmt, StmtKind, span_of};
use crate::clang::{Cursor, Number};
use crate::source::{Offset, Span};
use crate::types::CType;

impl<'a> Importer<'a> {
    /// A statement that stands alone, such as a loop's body.
    pub(super) fn statement(&mut self, cursor: Cursor<'a>) -> Imported<Stmt> {
        let mut statements = Vec::new();
        self.append_statement(cursor, &mut statements)?;
        if statements.len() == 1 {
            return Ok(statements.remove(0));
        }
        let span = span_of(&statements);
        Ok(Stmt::new(StmtKind::Block(statements), span))
    }

    /// Appends the statement's labels, then the statement.
    fn append_statement(&mut self, mut cursor: Cursor<'a>, statements: &mut Vec<Stmt>) -> Imported<()> {
        while matches!(cursor.kind(), CXCursor_LabelStmt | CXCursor_CaseStmt | CXCursor_DefaultStmt) {
            let (start, mut children) = (cursor.offset(), cursor.children());
            let marked = children.pop().ok_or(not_understood(start))?;
            let value = |bound: Option<&Cursor<'a>>| match bound.and_then(|bound| bound.evaluate()) {
                Some(Number::Integer(value)) => Ok(value),
                _ => Err(not_understood(start)),
            };
            let kind = match cursor.kind() {
                CXCursor_LabelStmt => StmtKind::Label(start),
                CXCursor_CaseStmt => StmtKind::Case(Some((value(children.first())?, value(children.last())?))),
                _ => StmtKind::Case(None),
            };
            statements.push(Stmt::new(kind, start..start + 1));
            cursor = marked;
        }
        self.nested(cursor, |this| {
            let statement = match this.marked(cursor) {
                None => this.unlabelled(cursor)?,
                Some(directive) if this.for_device => this.construct(cursor, directive, Self::statement)?,
                Some(directive) if directive.stands_alone() => {
                    Stmt::new(StmtKind::Block(Vec::new()), directive.span.clone())
                }
                Some(directive) => {
                    let governed = cursor.children().pop().ok_or(not_understood(directive.span.start))?;
                    return this.append_statement(governed, statements);
                }
            };
            statements.push(statement);
            Ok(())
        })
    }

    /// The end of the `;` that must follow `offset`.
    pub(super) fn semicolon_after(&self, offset: Offset) -> Imported<Offset> {
        let semicolon = self.source.token_from(offset).filter(|token| token.kind == b';');
        semicolon.map(|token| token.end).ok_or(not_understood(offset))
    }

    fn unlabelled(&mut self, cursor: Cursor<'a>) -> Imported<Stmt> {
        let Span { start, end } = cursor.span();
        let ending = |kind, end| Ok(Stmt::new(kind, start..end));
        if cursor.is_expression() {
            return ending(StmtKind::Expr(self.expression(cursor)?), self.semicolon_after(end)?);
        }
        let simple = match (cursor.kind(), &cursor.children()[..]) {
            (CXCursor_CompoundStmt, children) => return ending(self.block(children, start..end)?, end),
            (CXCursor_DeclStmt, children) => return ending(self.declaration(children)?, end),
            // After a label at the end of a block, the empty statement is at the colon.
            (CXCursor_NullStmt, _) if matches!(self.source.spelling_from(start), b";" | b":") => {
                return ending(StmtKind::Block(Vec::new()), end);
            }
            // A statement with attributes.
            (CXCursor_UnexposedStmt, &[inner]) => {
                let inner = self.statement(inner)?;
                return ending(inner.kind, inner.span.end);
            }
            (CXCursor_IfStmt, &[condition, then, ref otherwise @ ..]) if otherwise.len() <= 1 => {
                let (condition, then) = (self.expression(condition)?, self.statement(then)?);
                let otherwise = otherwise.first().map(|&otherwise| self.statement(otherwise)).transpose()?;
                let end = otherwise.as_ref().unwrap_or(&then).span.end;
                return ending(StmtKind::If(condition, then.into(), otherwise.map(Box::new)), end);
            }
            (CXCursor_SwitchStmt, &[value, body]) => {
                let (value, body) = (self.expression(value)?, self.statement(body)?);
                let end = body.span.end;
                return ending(StmtKind::Switch(value, body.into()), end);
            }
            (CXCursor_WhileStmt, &[condition, body]) => return self.loop_(start, [None, Some(condition), None], body),
            (CXCursor_ForStmt, &[ref parts @ .., body]) => {
                return self.loop_(start, self.for_parts(start, parts)?, body);
            }
            (CXCursor_DoStmt, &[body, condition]) => {
                let (body, condition) = (self.statement(body)?, self.expression(condition)?);
                if condition.is_zero() {
                    StmtKind::Once(body.into())
                } else {
                    let condition = Some(condition);
                    StmtKind::Loop(Loop { start: None, condition, step: None, body, tests_first: false }.into())
                }
            }
            (CXCursor_GotoStmt, &[label]) => StmtKind::Goto(label.referenced().ok_or(not_understood(start))?.offset()),
            (CXCursor_BreakStmt, _) => StmtKind::Break,
            (CXCursor_ContinueStmt, _) => StmtKind::Continue,
            (CXCursor_ReturnStmt, value) => StmtKind::Return(self.expressions(value)?.pop()),
            (kind @ (CXCursor_AsmStmt | CXCursor_IndirectGotoStmt), _) => {
                let what = if kind == CXCursor_AsmStmt { "inline assembly" } else { "a computed `goto`" };
                let operands = self.expressions(&cursor.operands())?;
                StmtKind::Opaque(Expr::unsupported(format!("{what} is not supported"), operands, CType::Void, start))
            }
            _ => return Err(not_understood(start)),
        };
        ending(simple, self.semicolon_after(end)?)
    }

    fn block(&mut self, children: &[Cursor<'a>], span: Span) -> Imported<StmtKind> {
        let mut statements: Vec<Stmt> = Vec::new();
        let mut covered = self.source.token_from(span.start).map_or(span.start, |brace| brace.end);
        for &child in children {
            if !self.for_device && self.marked(child).is_some_and(|directive| directive.stands_alone()) {
                continue;
            } else if child.kind() == CXCursor_DeclStmt {
                self.declaration_spans.push(child.span());
            }
            let first = statements.len();
            self.append_statement(child, &mut statements)?;
            let gap = self.source.tokens_in(&(covered..statements[first].span.start));
            if gap.iter().any(|token| self.source.spelling(token) != b"__extension__") {
                return Err(not_understood(gap[0].start));
            }
            covered = statements[statements.len() - 1].span.end;
        }
        match self.source.tokens_in(&(covered..span.end)) {
            [first, _, ..] => Err(not_understood(first.start)),
            _ => Ok(StmtKind::Block(statements)),
        }
    }

    fn declaration(&mut self, children: &[Cursor<'a>]) -> Imported<StmtKind> {
        let (mut variables, mut lengths) = (Vec::new(), Vec::new());
        for &child in children {
            if matches!(child.kind(), CXCursor_VarDecl | CXCursor_TypedefDecl)
                && let Some(site) = self.site(child)
            {
                self.name_untagged_record(child, site);
            }
            match child.kind() {
                CXCursor_VarDecl => variables.push(self.declarator(child)?),
                CXCursor_TypedefDecl if is_variably_modified(child.ty()) => {
                    lengths.extend(self.expressions(&child.operands())?);
                }
                _ => {}
            }
        }
        let reason = "a `typedef` of a variable-length array is not supported here";
        let typedef_lengths =
            lengths.first().map(|first| first.at).map(|at| Expr::unsupported(reason, lengths, CType::Void, at));
        Ok(StmtKind::Declare { declares_more: variables.len() < children.len(), variables, typedef_lengths })
    }

    /// libclang has no placeholder for a missing part of a `for`, so the semicolons tell which are there.
    fn for_parts<'u>(&self, keyword: Offset, present: &[Cursor<'u>]) -> Imported<[Option<Cursor<'u>>; 3]> {
        let tokens = &self.source.tokens;
        let open = self.source.token_index(keyword) + 1;
        let close = self.source.closing(open.min(tokens.len() - 1));
        let mut is_written = vec![false];
        let mut index = open + 1;
        while index < close {
            match (tokens[index].kind, is_written.last_mut()) {
                (b';', _) | (_, None) => is_written.push(false),
                (_, Some(is_written)) => *is_written = true,
            }
            index = self.source.closing(index) + 1;
        }
        if is_written.len() != 3 || is_written.iter().filter(|&&is_written| is_written).count() != present.len() {
            return Err(not_understood(keyword));
        }
        let mut present = present.iter().copied();
        Ok(std::array::from_fn(|part| is_written[part].then(|| present.next()).flatten()))
    }

    fn loop_(
        &mut self,
        keyword: Offset,
        [start, condition, step]: [Option<Cursor<'a>>; 3],
        body: Cursor<'a>,
    ) -> Imported<Stmt> {
        let parts = Loop {
            start: start.map(|start| self.statement(start)).transpose()?,
            condition: condition.map(|condition| self.expression(condition)).transpose()?,
            step: step.map(|step| self.expression(step)).transpose()?,
            body: self.statement(body)?,
            tests_first: true,
        };
        let span = keyword..parts.body.span.end;
        Ok(Stmt::new(StmtKind::Loop(parts.into()), span))
    }
}
