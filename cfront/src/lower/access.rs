//! A log of what the code reads and writes. It shows a range's outputs, and operands whose order matters.

use polygpu_ir::Type;

use super::{Lowered, Lowering};
use crate::ast::{Expr, ExprKind, Obstacle, Storage, VariableId};
use crate::source::Offset;

/// The object that an access falls in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Root {
    Variable(VariableId),
    /// What this parameter pointed to on entry.
    Through(VariableId),
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Access {
    pub root: Root,
    pub ty: Type,
    pub writes: bool,
    /// Or in a statement expression.
    pub in_call: bool,
}

impl Lowering<'_, '_> {
    pub(super) fn object_root(&self, object: &Expr) -> Root {
        match object.kind {
            ExprKind::Variable(variable) => Root::Variable(variable),
            ExprKind::Member(_) => self.object_root(&object.operands[0]),
            ExprKind::Deref => self.pointer_root(&object.operands[0]),
            _ => Root::Unknown,
        }
    }

    /// It follows all that [`escape`](crate::escape) does, or a write to a variable that does not escape would be missed.
    pub(super) fn pointer_root(&self, pointer: &Expr) -> Root {
        match (pointer.same_object(), &pointer.kind) {
            (Some(inner), _) => self.pointer_root(inner),
            (None, ExprKind::AddressOf) => self.object_root(&pointer.operands[0]),
            (None, ExprKind::Comma) => self.pointer_root(&pointer.operands[1]),
            (None, &ExprKind::Variable(id)) => {
                let variable = &self.unit.variables[id];
                if variable.storage == Storage::Parameter && !variable.loses_track {
                    Root::Through(id)
                } else {
                    Root::Unknown
                }
            }
            _ => Root::Unknown,
        }
    }

    /// Notes an access to an lvalue. One to an aggregate counts as one to bytes, which may be anything.
    pub(super) fn log(&mut self, object: &Expr, writes: bool) {
        // Device code need not follow the host compiler's order.
        if object.is_lvalue() && !self.is_on_device() {
            let ty = object.ty.scalar().unwrap_or(Type::I8);
            self.accesses.push(Access { root: self.object_root(object), ty, writes, in_call: false });
        }
    }

    fn may_overlap(&self, first: Root, second: Root) -> bool {
        match (first.min(second), first.max(second)) {
            (Root::Variable(first), Root::Variable(second)) => first == second,
            (Root::Variable(variable), _) => self.unit.variables[variable].escapes,
            _ => true,
        }
    }

    /// Lowers an operand that C may evaluate before or after those whose accesses were logged from `start` on.
    ///
    /// With a call, the host compiler's choice would show. Without one a conflict is undefined, but programs do rely on
    /// their compiler's `f(*p++, *p++)`.
    pub(super) fn unsequenced<T>(
        &mut self,
        start: usize,
        at: Offset,
        lower: impl FnOnce(&mut Self) -> Lowered<T>,
    ) -> Lowered<T> {
        let middle = self.accesses.len();
        let lowered = lower(self)?;
        let (earlier, later) = self.accesses[start..].split_at(middle - start);
        let conflicts = |calls: &[Access], others: &[Access]| {
            calls.iter().filter(|call| call.in_call).any(|call| {
                others.iter().any(|other| (call.writes || other.writes) && self.may_overlap(call.root, other.root))
            })
        };
        if conflicts(earlier, later) || conflicts(later, earlier) {
            let message = "the result may depend on the order in which a call or `({ })` and other operands run";
            return Err(Obstacle::new(at, message));
        }
        let changes_scalar = |writes: &[Access], others: &[Access]| {
            writes.iter().filter(|write| write.writes).find_map(|write| {
                let Root::Variable(id) = write.root else { return None };
                let variable = &self.unit.variables[id];
                (!variable.ty.is_aggregate() && others.iter().any(|other| other.root == write.root))
                    .then_some(&variable.name)
            })
        };
        match changes_scalar(earlier, later).or_else(|| changes_scalar(later, earlier)) {
            Some(name) => {
                Err(Obstacle::new(at, format!("one operand changes `{name}` and another uses it, in no set order")))
            }
            None => Ok(lowered),
        }
    }

    /// The values of operands that C evaluates in any order.
    pub(super) fn values(&mut self, operands: &[Expr], at: Offset) -> Lowered<Vec<polygpu_ir::Value>> {
        let start = self.accesses.len();
        operands.iter().map(|operand| self.unsequenced(start, at, |this| this.value(operand))).collect()
    }
}
