//! The tree's expressions.

use super::{FunctionId, Stmt, Unit, VariableId, preorder};
use crate::source::Offset;
use crate::types::{BitField, CType, RecordId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// One step from an aggregate to a part of it.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    Field(i64),
    Element { index: i64, stride: i64 },
    Bits(i64, BitField),
}

impl Step {
    pub fn offset(self) -> i64 {
        match self {
            Step::Field(offset) | Step::Bits(offset, _) => offset,
            Step::Element { index, stride } => index * stride,
        }
    }
}

/// How an lvalue is read and written. Only the import for OpenMP has others than the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Plain,
    Volatile,
    Bits(BitField),
}

pub struct Expr {
    pub kind: ExprKind,
    pub operands: Vec<Expr>,
    pub ty: CType,
    pub at: Offset,
    pub place: Place,
}

/// Each comment names the operands.
pub enum ExprKind {
    /// The bits of a scalar.
    Constant(i64),
    /// `sizeof` or `offsetof`: a constant that depends on this record's layout.
    Layout(i64, RecordId),
    Variable(VariableId),
    /// A pointer. A subscript is this around an addition.
    Deref,
    /// A record, and the member's offset in it.
    Member(i64),
    /// A compound literal's initialiser.
    Literal,
    /// An initialiser for each of these parts. The other parts are zero.
    List(Vec<Vec<Step>>),
    /// An object; also an array that decays.
    AddressOf,
    /// A scalar.
    Convert,
    /// A pointer, then the lengths of the variable levels of the type that it is cast to.
    Reshape,
    /// A variable-length array.
    SizeOf,
    Negate,
    Complement,
    Not,
    /// Two operands. A pointer comes first.
    Binary(Operator),
    Compare(Relation),
    LogicalAnd,
    LogicalOr,
    Comma,
    /// The condition and both values.
    Conditional,
    /// The target and the value.
    Assign,
    /// A compound assignment, `++` or `--`: the target and the right operand.
    Update {
        operator: Operator,
        gives_old_value: bool,
    },
    /// The arguments.
    Call(FunctionId),
    /// A pointer to a function, then the arguments. Only the import for OpenMP has this and the next two.
    CallIndirect,
    Function(FunctionId),
    /// An array of these bytes.
    String(Vec<u8>),
    /// `({ ... })`
    Statements(Box<Stmt>),
    /// With the reason, and whatever it may evaluate.
    Unsupported(String),
}

impl ExprKind {
    /// Whether both do the same with their operands, and nothing else.
    pub fn is_same_as(&self, other: &ExprKind) -> bool {
        use ExprKind::*;
        match (self, other) {
            (Constant(left), Constant(right)) | (Member(left), Member(right)) | (Layout(left, _), Layout(right, _)) => {
                left == right
            }
            (Variable(left), Variable(right)) => left == right,
            (Binary(left), Binary(right)) => left == right,
            (Compare(left), Compare(right)) => left == right,
            (Call(left), Call(right)) => left == right,
            (Deref | AddressOf | Convert | Negate | Complement | Not | LogicalAnd | LogicalOr | Conditional, _) => {
                std::mem::discriminant(self) == std::mem::discriminant(other)
            }
            _ => false,
        }
    }
}

impl Expr {
    /// This expression and all its operands, but not what is inside statement expressions.
    pub fn walk(&self) -> impl Iterator<Item = &Expr> {
        preorder(self, |expr| expr.operands.iter())
    }

    pub fn variable(&self) -> Option<VariableId> {
        if let ExprKind::Variable(variable) = self.kind { Some(variable) } else { None }
    }

    pub fn mentions(&self, variable: VariableId) -> bool {
        self.walk().any(|part| part.variable() == Some(variable))
    }

    pub fn is_lvalue(&self) -> bool {
        matches!(self.kind, ExprKind::Variable(_) | ExprKind::Deref | ExprKind::Member(_))
    }

    /// The variable that this lvalue is or is a part of, where the expression alone shows that.
    pub fn storage(&self) -> Option<VariableId> {
        match self.kind {
            ExprKind::Member(_) => self.operands[0].storage(),
            ExprKind::Deref => {
                let pointer = std::iter::successors(self.operands.first(), |pointer| pointer.same_object()).last()?;
                matches!(pointer.kind, ExprKind::AddressOf).then(|| pointer.operands[0].storage())?
            }
            _ => self.variable(),
        }
    }

    /// The operand under any conversions.
    pub fn unconverted(&self) -> &Expr {
        if let ExprKind::Convert = self.kind { self.operands[0].unconverted() } else { self }
    }

    /// Whether evaluating it may do more than give a value.
    pub fn has_effects(&self) -> bool {
        use ExprKind::*;
        self.walk().any(|part| {
            matches!(part.kind, Assign | Update { .. } | Call(_) | CallIndirect | Statements(_) | Unsupported(_))
        })
    }

    /// The value of an integer expression of constants, in the form of [`Type::wrap`](polygpu_ir::Type::wrap).
    pub fn integer(&self, unit: &Unit) -> Option<i64> {
        let CType::Int { ty, .. } = self.ty else { return None };
        let operand = |position: usize| self.operands[position].widened_integer(unit);
        let value = match self.kind {
            ExprKind::Constant(bits) | ExprKind::Layout(bits, _) => bits,
            ExprKind::Variable(variable) => unit.variables[variable].constant?,
            ExprKind::Convert => operand(0)?,
            ExprKind::Negate => operand(0)?.wrapping_neg(),
            ExprKind::Binary(Operator::Add) => operand(0)?.wrapping_add(operand(1)?),
            ExprKind::Binary(Operator::Subtract) => operand(0)?.wrapping_sub(operand(1)?),
            ExprKind::Binary(Operator::Multiply) => operand(0)?.wrapping_mul(operand(1)?),
            ExprKind::Binary(Operator::Divide) => (operand(0)?.try_into().ok())
                .and_then(|left: u64| left.checked_div(operand(1)?.try_into().ok()?).map(|quotient| quotient as i64))?,
            ExprKind::Binary(Operator::ShiftLeft) => operand(0)?.checked_shl(operand(1)?.try_into().ok()?)?,
            _ => return None,
        };
        Some(ty.wrap(value))
    }

    /// The same, converted to `long`.
    pub fn widened_integer(&self, unit: &Unit) -> Option<i64> {
        let (bits, ty) = (self.integer(unit)?, self.ty.scalar()?);
        Some(if self.ty.is_signed() { bits } else { ty.unsigned(bits) as i64 })
    }

    /// What it assigns to.
    pub fn target(&self) -> Option<&Expr> {
        matches!(self.kind, ExprKind::Assign | ExprKind::Update { .. }).then(|| &self.operands[0])
    }

    pub fn is_zero(&self) -> bool {
        matches!(self.kind, ExprKind::Constant(0))
    }

    /// The operand whose object this pointer or lvalue lies in, where the expression alone shows that.
    pub fn same_object(&self) -> Option<&Expr> {
        let first = self.operands.first()?;
        let is_same = match self.kind {
            ExprKind::Convert | ExprKind::Reshape | ExprKind::Binary(_) | ExprKind::Update { .. } => {
                self.ty.is_pointer() && first.ty.is_pointer()
            }
            _ => false,
        };
        is_same.then_some(first)
    }
}
