//! A directive in the tree, with its typed expressions and its statement.

use super::{Clause, ClauseKind, Directive, Item, Leaf, SelectorKind};
use crate::ast::{Combiner, Expr, ExprKind, Obstacle, Stmt, Unit, VariableId};
use crate::source::Span;
use crate::types::CType;

pub struct Construct {
    pub directive: Directive,
    /// The expression of each clause and each item, by its span, in the order of the text. In an item, a section
    /// stands as a subscript: `lower, length` as a comma expression, or else the one that is written, or 0.
    pub expressions: Vec<(Span, Expr)>,
    /// None for a directive that stands alone. It may be another construct.
    pub body: Option<Stmt>,
}

impl Construct {
    /// From the `#` to the end of the statement, or of the line where there is none.
    pub fn span(&self) -> Span {
        self.directive.span.start..self.body.as_ref().map_or(self.directive.span.end, |body| body.span.end)
    }

    /// The construct that is all of its statement.
    pub fn sole_construct(&self) -> Option<&Construct> {
        self.body.as_ref().map(Stmt::unbraced)?.construct()
    }

    /// Of a target region: itself or its statement, if that is a `teams` construct.
    pub fn teams(&self) -> Option<&Construct> {
        let inner = self.sole_construct().filter(|_| self.directive.leaves == [Leaf::Target]);
        [Some(self), inner].into_iter().flatten().find(|construct| construct.directive.has(Leaf::Teams))
    }

    /// The typed form of a clause's expression, or of an item.
    pub fn expr(&self, span: &Span) -> &Expr {
        &self.expressions[self.expressions.partition_point(|(other, _)| other.start < span.start)].1
    }

    /// The item's variable, then the lvalue after each selector.
    pub fn selections(&self, item: &Item) -> Vec<&Expr> {
        let mut selected = vec![self.expr(&item.span)];
        for selector in item.selectors.iter().rev() {
            let steps = match selector.kind {
                SelectorKind::Dot => 1,
                SelectorKind::Arrow | SelectorKind::Element | SelectorKind::Section { .. } => 2,
            };
            let mut base = selected[selected.len() - 1];
            for _ in 0..steps {
                base = base.operands.first().unwrap_or(base);
            }
            while matches!(base.kind, ExprKind::Convert | ExprKind::AddressOf) {
                base = &base.operands[0];
            }
            selected.push(base);
        }
        selected.reverse();
        selected
    }

    /// The type of the item's variable, then the type after each selector. That of a section is its element's.
    pub fn selected_types(&self, item: &Item) -> Vec<&CType> {
        self.selections(item).into_iter().map(|selected| &selected.ty).collect()
    }

    /// Whether a member or an element points to the item, as in `s.p[:n]`.
    pub fn is_behind_inner_pointer(&self, item: &Item) -> bool {
        self.selected_types(item)[..item.selectors.len()].iter().skip(1).any(|ty| ty.is_pointer())
    }

    /// For each selector, its subscript or lower bound, and its length, where they are written.
    pub fn bounds(&self, item: &Item) -> Vec<[Option<&Expr>; 2]> {
        let selected = self.selections(item).into_iter().skip(1);
        let subscripts = selected.map(|element| element.operands.first()?.operands.get(1));
        let bounds = item.selectors.iter().zip(subscripts).map(|(selector, subscript)| match selector.kind {
            SelectorKind::Element | SelectorKind::Section { lower: Some(_), length: None, .. } => [subscript, None],
            SelectorKind::Section { lower: None, length: Some(_), .. } => [None, subscript],
            SelectorKind::Section { lower: Some(_), length: Some(_), .. } => {
                [0, 1].map(|position| subscript?.unconverted().operands.get(position))
            }
            _ => [None, None],
        });
        bounds.collect()
    }

    /// The items that begin with a variable, each with its clause.
    pub fn clauses_naming(&self, variable: VariableId) -> impl Iterator<Item = (&Clause, &Item)> {
        self.directive.items().filter(move |(_, item)| self.variable(item) == variable)
    }

    /// The innermost `declare reduction` for an item of a reduction. One that is not understood may be for any type.
    pub fn combiner<'u>(&self, clause: &Clause, item: &Item, unit: &'u Unit) -> Option<&'u Result<Combiner, Obstacle>> {
        let ClauseKind::Reduction(name, _) = &clause.kind else { return None };
        let ty = self.expr(&item.span).ty.element();
        let visible =
            unit.reductions.iter().filter(|found| found.name == *name && found.scope.contains(&item.span.start));
        let fitting = visible
            .filter(|found| found.combiner.iter().all(|combiner| unit.variables[combiner.variables[0]].ty == *ty));
        fitting.max_by_key(|found| found.scope.start).map(|found| &found.combiner)
    }

    pub fn variable(&self, item: &Item) -> VariableId {
        self.selections(item)[0].variable().expect("the importer has checked that an item begins with a variable")
    }
}
