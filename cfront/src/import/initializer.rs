//! Initialiser lists. libclang shows them as written, so designators and missing braces are worked out here.

use std::ops::Range;

use clang_sys::*;
use rustc_hash::FxHashMap;

use super::{Imported, Importer};
use crate::ast::{Expr, ExprKind, Step};
use crate::clang::{Cursor, Number};
use crate::types::{CType, Length};

/// The aggregates around the part that is initialised next, outermost first, each with the position in it.
type Position = Vec<(CType, usize)>;

impl<'a> Importer<'a> {
    pub(super) fn initializer(&mut self, cursor: Cursor<'a>, ty: &CType) -> Imported<Expr> {
        if cursor.kind() != CXCursor_InitListExpr {
            return Ok(self.expression(cursor)?.converted(ty));
        }
        let list = self.nested(cursor, |this| match cursor.operands()[..] {
            [only] if only.kind() == CXCursor_StringLiteral && this.ctype(only.ty()) == *ty => {
                this.expression(only).map(Some)
            }
            _ if ty.is_aggregate() => this.list(cursor, ty),
            [] => Ok(Some(Expr::new(ExprKind::Constant(0), Vec::new(), ty.clone(), cursor.offset()))),
            [only] => this.initializer(only, ty).map(Some),
            _ => Ok(None),
        })?;
        list.map_or_else(|| self.unsupported(cursor, "this form of initialiser list is not supported", ty.clone()), Ok)
    }

    /// The step to the part of an aggregate at `index`, and the part's type.
    fn part(&self, aggregate: &CType, index: usize) -> Option<(Step, CType)> {
        match aggregate {
            CType::Array(element, Length::Fixed(length)) if (index as i64) < *length => {
                Some((Step::Element { index: index as i64, stride: element.size()? }, (**element).clone()))
            }
            CType::Record { id, .. } => {
                let field = self.unit.records[*id].fields.get(index)?;
                let step = field.bits.map_or(Step::Field(field.offset), |bits| Step::Bits(field.offset, bits));
                Some((step, field.ty.clone()))
            }
            _ => None,
        }
    }

    fn current(&self, position: &Position) -> Option<CType> {
        position.last().and_then(|(aggregate, index)| self.part(aggregate, *index)).map(|(_, ty)| ty)
    }

    fn is_union(&self, ty: &CType) -> bool {
        matches!(ty, &CType::Record { id, .. } if self.unit.records[id].is_union)
    }

    fn advance(&self, position: &mut Position) {
        while let Some((aggregate, index)) = position.pop() {
            if !self.is_union(&aggregate) && self.part(&aggregate, index + 1).is_some() {
                position.push((aggregate, index + 1));
                return;
            }
        }
    }

    /// The position that designators name. Gives none for a range of elements.
    fn designated(&self, ty: &CType, designators: &[Cursor<'a>]) -> Option<Position> {
        let mut position = Position::new();
        for designator in designators {
            let aggregate = if position.is_empty() { ty.clone() } else { self.current(&position)? };
            let index = match (&aggregate, designator.referenced()) {
                (CType::Record { id, .. }, Some(field)) => {
                    let (name, offset) = (field.name(), field.field_offset_in_bits() / 8);
                    let fields = &self.unit.records[*id].fields;
                    let anonymous = || fields.iter().position(|found| found.name.is_empty() && found.offset == offset);
                    let named = fields.iter().position(|found| !name.is_empty() && found.name == name);
                    named.or_else(|| anonymous().filter(|_| !self.unit.records[*id].is_union))?
                }
                _ if self.source.spelling_from(designator.span().end) != b"]" => return None,
                _ => match designator.evaluate()? {
                    Number::Integer(index) => index.try_into().ok()?,
                    Number::Float(_) => return None,
                },
            };
            position.push((aggregate, index));
        }
        Some(position)
    }

    /// Gives none for a list with a range, with too many items, or with an item that overrides another.
    fn list(&mut self, list: Cursor<'a>, ty: &CType) -> Imported<Option<Expr>> {
        let mut position = vec![(ty.clone(), 0)];
        let (mut paths, mut values) = (Vec::new(), Vec::new());
        let mut covered: Vec<Range<i128>> = Vec::new();
        let mut members = FxHashMap::default();
        for mut item in list.operands() {
            if item.kind() == CXCursor_UnexposedExpr && item.ty().kind() == CXType_Void {
                let children = item.children();
                let Some((&value, designators)) = children.split_last() else { return Ok(None) };
                let Some(designated) = self.designated(ty, designators) else { return Ok(None) };
                (position, item) = (designated, value);
            }
            let Some(mut part) = self.current(&position) else { return Ok(None) };
            if item.kind() != CXCursor_InitListExpr {
                let given = self.ctype(item.ty());
                while part.is_aggregate() && part != given {
                    position.push((part, 0));
                    let Some(first) = self.current(&position) else { return Ok(None) };
                    part = first;
                }
            }
            let path: Vec<Step> =
                position.iter().filter_map(|(aggregate, index)| Some(self.part(aggregate, *index)?.0)).collect();
            let start = path.iter().map(|step| i128::from(step.offset()) * 8).sum();
            // To name another member of a union drops all that the earlier one was given.
            for (depth, (_, member)) in position.iter().enumerate().filter(|(_, (outer, _))| self.is_union(outer)) {
                let union: Vec<usize> = position[..depth].iter().map(|(_, index)| *index).collect();
                if members.insert(union, *member).is_some_and(|earlier| earlier != *member) {
                    return Ok(None);
                }
            }
            covered.push(match path.last() {
                Some(Step::Bits(_, bits)) => {
                    start + i128::from(bits.shift)..start + i128::from(bits.shift + bits.width)
                }
                _ => start..start + i128::from(part.size().unwrap_or(0)) * 8,
            });
            values.push(self.initializer(item, &part)?);
            paths.push(path);
            self.advance(&mut position);
        }
        covered.sort_by_key(|bits| bits.start);
        let is_disjoint = covered.windows(2).all(|pair| pair[0].end <= pair[1].start);
        Ok(is_disjoint.then(|| Expr::new(ExprKind::List(paths), values, ty.clone(), list.offset())))
    }
}
