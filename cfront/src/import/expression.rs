//! Expressions. What cannot be translated becomes an unsupported node that still shows which variables it uses.

use clang_sys::*;
use polygpu_ir::Type;

use super::{Imported, Importer, not_understood};
use crate::ast::{Expr, ExprKind, Operator, Place, Relation, Unit, VariableId};
use crate::clang::{Cursor, Number};
use crate::source::Offset;
use crate::types::CType;

/// The bits of the value that libclang finds for a cursor of this type.
pub fn evaluate(cursor: Cursor, ty: &CType) -> Option<i64> {
    // libclang crashes on some initialiser lists, as they are written.
    ty.scalar()?;
    match (cursor.evaluate()?, ty) {
        (Number::Integer(value), CType::Int { .. } | CType::Bool) => Some(ty.scalar()?.wrap(value)),
        (Number::Float(value), CType::Float(ty)) => Some(ty.float_bits(value)),
        _ => None,
    }
}

/// An implicit conversion has no kind of its own, and no token.
pub fn implicitly_converted(cursor: Cursor) -> Option<Cursor> {
    match (cursor.kind() == CXCursor_UnexposedExpr).then(|| cursor.children())?[..] {
        [operand] if operand.span() == cursor.span() => Some(operand),
        _ => None,
    }
}

/// The choice of a `_Generic`, where only one has the type of the result.
fn generic_choice(cursor: Cursor) -> Option<Cursor> {
    let mut choices = cursor.operands().into_iter().skip(1).filter(|choice| choice.ty().is_same_as(cursor.ty()));
    choices.next().filter(|_| choices.next().is_none())
}

/// The operand of an expression that does nothing of its own.
fn wrapped(cursor: Cursor) -> Option<Cursor> {
    match cursor.kind() {
        CXCursor_ParenExpr => cursor.operands().pop(),
        CXCursor_UnaryOperator if cursor.unary_operator() == CXUnaryOperator_Extension => cursor.operands().pop(),
        CXCursor_GenericSelectionExpr => generic_choice(cursor),
        _ => None,
    }
}

/// An expression without its parentheses and implicit conversions.
fn bare(cursor: Cursor) -> Cursor {
    wrapped(cursor).or(implicitly_converted(cursor)).map_or(cursor, bare)
}

/// The declaration of the function that a call names.
fn direct_callee(callee: Cursor) -> Option<Cursor> {
    let named = bare(callee);
    named.referenced().filter(|found| named.kind() == CXCursor_DeclRefExpr && found.kind() == CXCursor_FunctionDecl)
}

fn operator(kind: CXBinaryOperatorKind) -> Option<Operator> {
    Some(match kind {
        CXBinaryOperator_Add | CXBinaryOperator_AddAssign => Operator::Add,
        CXBinaryOperator_Sub | CXBinaryOperator_SubAssign => Operator::Subtract,
        CXBinaryOperator_Mul | CXBinaryOperator_MulAssign => Operator::Multiply,
        CXBinaryOperator_Div | CXBinaryOperator_DivAssign => Operator::Divide,
        CXBinaryOperator_Rem | CXBinaryOperator_RemAssign => Operator::Remainder,
        CXBinaryOperator_Shl | CXBinaryOperator_ShlAssign => Operator::ShiftLeft,
        CXBinaryOperator_Shr | CXBinaryOperator_ShrAssign => Operator::ShiftRight,
        CXBinaryOperator_And | CXBinaryOperator_AndAssign => Operator::And,
        CXBinaryOperator_Or | CXBinaryOperator_OrAssign => Operator::Or,
        CXBinaryOperator_Xor | CXBinaryOperator_XorAssign => Operator::Xor,
        _ => return None,
    })
}

fn binary_kind(kind: CXBinaryOperatorKind) -> Option<ExprKind> {
    Some(match kind {
        CXBinaryOperator_EQ => ExprKind::Compare(Relation::Equal),
        CXBinaryOperator_NE => ExprKind::Compare(Relation::NotEqual),
        CXBinaryOperator_LT => ExprKind::Compare(Relation::Less),
        CXBinaryOperator_LE => ExprKind::Compare(Relation::LessOrEqual),
        CXBinaryOperator_GT => ExprKind::Compare(Relation::Greater),
        CXBinaryOperator_GE => ExprKind::Compare(Relation::GreaterOrEqual),
        CXBinaryOperator_LAnd => ExprKind::LogicalAnd,
        CXBinaryOperator_LOr => ExprKind::LogicalOr,
        CXBinaryOperator_Comma => ExprKind::Comma,
        CXBinaryOperator_Assign => ExprKind::Assign,
        CXBinaryOperator_MulAssign..=CXBinaryOperator_OrAssign => {
            ExprKind::Update { operator: operator(kind)?, gives_old_value: false }
        }
        _ => ExprKind::Binary(operator(kind)?),
    })
}

impl Expr {
    pub(super) fn new(kind: ExprKind, operands: Vec<Expr>, ty: CType, at: Offset) -> Expr {
        Expr { kind, operands, ty, at, place: Place::Plain }
    }

    pub fn unsupported(reason: impl Into<String>, operands: Vec<Expr>, ty: CType, at: Offset) -> Expr {
        Expr::new(ExprKind::Unsupported(reason.into()), operands, ty, at)
    }

    pub fn of_variable(variable: VariableId, unit: &Unit, at: Offset) -> Expr {
        Expr::new(ExprKind::Variable(variable), Vec::new(), unit.variables[variable].ty.clone(), at)
    }

    /// Its value as the type `ty`.
    pub(super) fn converted(self, ty: &CType) -> Expr {
        let at = self.at;
        let value = match &self.ty {
            CType::Array(..) if !ty.is_aggregate() => {
                let pointer = self.ty.clone().decayed();
                Expr::new(ExprKind::AddressOf, vec![self], pointer, at)
            }
            // It may be a volatile array that decays.
            CType::Unsupported(_) if ty.is_pointer() => Expr::new(ExprKind::AddressOf, vec![self], ty.clone(), at),
            _ => self,
        };
        if value.ty == *ty { value } else { Expr::new(ExprKind::Convert, vec![value], ty.clone(), at) }
    }
}

impl<'a> Importer<'a> {
    pub(super) fn expressions(&mut self, cursors: &[Cursor<'a>]) -> Imported<Vec<Expr>> {
        cursors.iter().map(|&cursor| self.expression(cursor)).collect()
    }

    pub(super) fn expression(&mut self, cursor: Cursor<'a>) -> Imported<Expr> {
        self.nested(cursor, |this| match wrapped(cursor) {
            Some(inner) => this.expression(inner),
            None if cursor.ty().kind() == CXType_Dependent => Err(not_understood(cursor.offset())),
            None if this.folds_constants
                && let ty = this.ctype(cursor.ty())
                && let Some(bits) = evaluate(cursor, &ty) =>
            {
                Ok(Expr::new(ExprKind::Constant(bits), Vec::new(), ty, cursor.offset()))
            }
            None => {
                let mut expr = this.operation(cursor)?;
                if this.for_device && expr.place == Place::Plain && cursor.ty().canonical().is_volatile() {
                    expr.place = Place::Volatile;
                }
                Ok(expr)
            }
        })
    }

    fn operation(&mut self, cursor: Cursor<'a>) -> Imported<Expr> {
        let at = cursor.offset();
        // Wherever the type of an array parameter turns up, libclang gives it as it was written. No value is an array,
        // and lvalues take their types from their declarations.
        let ty = self.ctype(cursor.ty()).decayed();
        if let Some(operand) = implicitly_converted(cursor) {
            return self.conversion(cursor, operand, ty);
        }
        match cursor.kind() {
            CXCursor_FloatingLiteral if self.dialect.single_precision_constant && ty == CType::Float(Type::F64) => {
                Ok(Expr::unsupported("`-fsingle-precision-constant` changes this constant", Vec::new(), ty, at))
            }
            CXCursor_UnaryOperator
            | CXCursor_BinaryOperator
            | CXCursor_CompoundAssignOperator
            | CXCursor_ConditionalOperator
                if cursor.binary_operator() != CXBinaryOperator_Assign
                    && cursor.operands().into_iter().any(|operand| self.is_too_wide(bare(operand))) =>
            {
                self.unsupported(cursor, "a constant is too large for a `long`, and compilers differ on its type", ty)
            }
            CXCursor_IntegerLiteral | CXCursor_FloatingLiteral | CXCursor_CharacterLiteral => self.constant(cursor, ty),
            CXCursor_CXXBoolLiteralExpr => self.constant(cursor, ty),
            CXCursor_CXXNullPtrLiteralExpr => {
                Ok(Expr::new(ExprKind::Constant(0), Vec::new(), CType::Pointer(CType::Void.into()), at))
            }
            CXCursor_UnaryExpr => self.size(cursor, ty),
            CXCursor_UnexposedExpr if self.source.spelling_from(at) == b"__builtin_offsetof" => self.size(cursor, ty),
            CXCursor_DeclRefExpr => self.reference(cursor, ty),
            CXCursor_MemberRefExpr => self.member(cursor, ty),
            CXCursor_CStyleCastExpr => self.cast(cursor, ty),
            CXCursor_CallExpr => self.call(cursor, ty),
            CXCursor_UnaryOperator => self.unary(cursor, ty),
            CXCursor_ArraySubscriptExpr => {
                let address = pointer_first(self.expressions(&cursor.operands())?, at);
                Ok(self.dereference(cursor, address))
            }
            CXCursor_BinaryOperator | CXCursor_CompoundAssignOperator => {
                let kind = binary_kind(cursor.binary_operator()).ok_or(not_understood(at))?;
                let operands = self.expressions(&cursor.operands())?;
                Ok(match kind {
                    ExprKind::Binary(Operator::Add) if ty.is_pointer() => pointer_first(operands, at),
                    _ => Expr::new(kind, operands, ty, at),
                })
            }
            CXCursor_ConditionalOperator => {
                Ok(Expr::new(ExprKind::Conditional, self.expressions(&cursor.operands())?, ty, at))
            }
            CXCursor_CompoundLiteralExpr if !super::types::is_variably_modified(cursor.ty()) => {
                let ty = self.ctype(cursor.ty());
                let list = self.initializer(cursor.operands().pop().ok_or(not_understood(at))?, &ty)?;
                Ok(Expr::new(ExprKind::Literal, vec![list], ty, at))
            }
            CXCursor_StmtExpr => {
                let body = self.statement(cursor.children().pop().ok_or(not_understood(at))?)?;
                Ok(Expr::new(ExprKind::Statements(body.into()), Vec::new(), ty, at))
            }
            CXCursor_StringLiteral if self.for_device => self.string(cursor),
            CXCursor_StringLiteral => self.unsupported(cursor, "a string literal is not supported", ty),
            _ => {
                let reason = match self.source.spelling_from(at) {
                    word if word.starts_with(b"_") => format!("`{}` is not supported", String::from_utf8_lossy(word)),
                    _ => "this kind of expression is not supported".into(),
                };
                self.unsupported(cursor, reason, ty)
            }
        }
    }

    /// Whether this is a constant that is an `__int128` to gcc and unsigned to clang. Only operators can tell.
    fn is_too_wide(&self, cursor: Cursor) -> bool {
        cursor.kind() == CXCursor_IntegerLiteral && matches!(cursor.ty().kind(), CXType_ULong | CXType_ULongLong) && {
            let literal = self.source.spelling_from(cursor.offset());
            !literal.starts_with(b"0") && !literal.iter().any(|letter| letter.eq_ignore_ascii_case(&b'u'))
        }
    }

    pub(super) fn unsupported(&mut self, cursor: Cursor<'a>, reason: impl Into<String>, ty: CType) -> Imported<Expr> {
        let mut operands = cursor.operands();
        // In `a ?: b`, libclang visits `a` three times.
        operands.dedup_by_key(|operand| operand.span());
        Ok(Expr::unsupported(reason, self.expressions(&operands)?, ty, cursor.offset()))
    }

    fn constant(&mut self, cursor: Cursor<'a>, ty: CType) -> Imported<Expr> {
        match (evaluate(cursor, &ty), &ty) {
            (Some(bits), _) => Ok(Expr::new(ExprKind::Constant(bits), Vec::new(), ty, cursor.offset())),
            (None, CType::Unsupported(reason)) => self.unsupported(cursor, reason.to_string(), ty),
            (None, _) => self.unsupported(cursor, "this size or offset is not a constant", ty),
        }
    }

    /// `sizeof`, `_Alignof` or `offsetof`.
    fn size(&mut self, cursor: Cursor<'a>, ty: CType) -> Imported<Expr> {
        let (at, children) = (cursor.offset(), cursor.children());
        if let Some(bits) = evaluate(cursor, &ty) {
            let measured = children.first().map(|child| self.ctype(child.ty()));
            let kind = match measured.as_ref().map(CType::element) {
                Some(&CType::Record { id, .. }) => ExprKind::Layout(bits, id),
                _ => ExprKind::Constant(bits),
            };
            return Ok(Expr::new(kind, Vec::new(), ty, at));
        }
        match children[..] {
            [operand] if operand.is_expression() && operand.span().end == cursor.span().end => {
                Ok(Expr::new(ExprKind::SizeOf, vec![self.expression(operand)?], ty, at))
            }
            _ => self.constant(cursor, ty),
        }
    }

    fn reference(&mut self, cursor: Cursor<'a>, ty: CType) -> Imported<Expr> {
        let at = cursor.offset();
        let declaration = cursor.referenced().filter(|found| !found.is_invalid()).ok_or(not_understood(at))?;
        match declaration.kind() {
            CXCursor_VarDecl | CXCursor_ParmDecl => Ok(Expr::of_variable(self.variable(declaration), &self.unit, at)),
            CXCursor_EnumConstantDecl => {
                Ok(Expr::new(ExprKind::Constant(declaration.enum_value()), Vec::new(), ty, at))
            }
            CXCursor_FunctionDecl if self.for_device => {
                Ok(Expr::new(ExprKind::Function(self.function(declaration)), Vec::new(), ty, at))
            }
            _ => self.unsupported(cursor, format!("the function `{}` is used as a value", declaration.name()), ty),
        }
    }

    fn dereference(&self, cursor: Cursor<'a>, pointer: Expr) -> Expr {
        let at = cursor.offset();
        let ty = match &pointer.ty {
            CType::Pointer(_) if cursor.ty().align() < cursor.ty().canonical().align() => {
                CType::Unsupported(format!("the type `{}` may be misaligned", cursor.ty().name()).into())
            }
            CType::Pointer(target) => (**target).clone(),
            other => other.clone(),
        };
        Expr::new(ExprKind::Deref, vec![pointer], ty, at)
    }

    fn member(&mut self, cursor: Cursor<'a>, ty: CType) -> Imported<Expr> {
        let at = cursor.offset();
        let mut base = self.expression(cursor.operands().pop().ok_or(not_understood(at))?)?;
        if let CType::Pointer(target) = &base.ty {
            let target = (**target).clone();
            base = Expr::new(ExprKind::Deref, vec![base], target, at);
        }
        // The members of an anonymous member count as those of the record around it.
        if cursor.referenced().is_some_and(super::types::is_anonymous) {
            return Ok(base);
        }
        let name = cursor.name();
        let member = match &base.ty {
            CType::Record { id, .. } => self.unit.members(*id).into_iter().find(|member| member.name == name),
            CType::Unsupported(reason) => return Ok(Expr::unsupported(reason.to_string(), vec![base], ty, at)),
            _ => None,
        };
        Ok(match member {
            Some(member) => Expr {
                place: member.bits.map_or(Place::Plain, Place::Bits),
                ..Expr::new(ExprKind::Member(member.offset), vec![base], member.ty, at)
            },
            None => Expr::unsupported(
                format!("the struct that holds `{name}` is packed, or not understood"),
                vec![base],
                ty,
                at,
            ),
        })
    }

    fn cast(&mut self, cursor: Cursor<'a>, ty: CType) -> Imported<Expr> {
        let mut written = cursor.operands();
        let operand = written.pop().ok_or(not_understood(cursor.offset()))?;
        let lengths = self.lengths(cursor, written, &ty)?;
        let value = self.conversion(cursor, operand, ty.clone())?;
        if lengths.is_empty() {
            return Ok(value);
        }
        Ok(Expr::new(ExprKind::Reshape, std::iter::once(value).chain(lengths).collect(), ty, cursor.offset()))
    }

    fn conversion(&mut self, cursor: Cursor<'a>, operand: Cursor<'a>, ty: CType) -> Imported<Expr> {
        let value = self.expression(operand)?;
        // `DBL_MAX` is a `long double` constant that is cast.
        let is_literal_part = |part: &Expr| match part.kind {
            ExprKind::Unsupported(_) => part.operands.is_empty() && matches!(part.ty, CType::Unsupported(_)),
            ExprKind::Constant(_) | ExprKind::Convert | ExprKind::Negate | ExprKind::Binary(_) => true,
            _ => false,
        };
        if matches!(value.ty, CType::Unsupported(_))
            && value.walk().all(is_literal_part)
            && let Some(bits) = evaluate(cursor, &ty)
        {
            return Ok(Expr::new(ExprKind::Constant(bits), Vec::new(), ty, value.at));
        }
        Ok(value.converted(&ty))
    }

    fn call(&mut self, cursor: Cursor<'a>, ty: CType) -> Imported<Expr> {
        let operands = cursor.operands();
        let Some(declaration) = operands.first().copied().and_then(direct_callee) else {
            if self.for_device {
                return Ok(Expr::new(ExprKind::CallIndirect, self.expressions(&operands)?, ty, cursor.offset()));
            }
            return self.unsupported(cursor, "a call through a function pointer is not supported", ty);
        };
        let function = self.function(declaration);
        let built_in = self.unit.functions[function].name.strip_prefix("__builtin_");
        let is_constant = matches!(built_in, Some("inf" | "inff" | "huge_val" | "huge_valf" | "nan" | "nanf"));
        if is_constant && evaluate(cursor, &ty).is_some() {
            return self.constant(cursor, ty);
        }
        Ok(Expr::new(ExprKind::Call(function), self.expressions(&operands[1..])?, ty, cursor.offset()))
    }

    fn unary(&mut self, cursor: Cursor<'a>, ty: CType) -> Imported<Expr> {
        let at = cursor.offset();
        // A constant whose address is taken is still an object.
        let folds_constants = self.folds_constants;
        self.folds_constants &= cursor.unary_operator() != CXUnaryOperator_AddrOf;
        let operand = self.expression(cursor.operands().pop().ok_or(not_understood(at))?)?;
        self.folds_constants = folds_constants;
        let kind = match cursor.unary_operator() {
            CXUnaryOperator_Plus => return Ok(operand.converted(&ty)),
            CXUnaryOperator_Deref => return Ok(self.dereference(cursor, operand)),
            CXUnaryOperator_AddrOf => ExprKind::AddressOf,
            CXUnaryOperator_Minus => ExprKind::Negate,
            CXUnaryOperator_Not => ExprKind::Complement,
            CXUnaryOperator_LNot => ExprKind::Not,
            step @ CXUnaryOperator_PostInc..=CXUnaryOperator_PreDec => {
                let is_increment = matches!(step, CXUnaryOperator_PostInc | CXUnaryOperator_PreInc);
                let kind = ExprKind::Update {
                    operator: if is_increment { Operator::Add } else { Operator::Subtract },
                    gives_old_value: matches!(step, CXUnaryOperator_PostInc | CXUnaryOperator_PostDec),
                };
                let one = Expr::new(ExprKind::Constant(1), Vec::new(), CType::INT, at);
                return Ok(Expr::new(kind, vec![operand, one], ty, at));
            }
            _ => ExprKind::Unsupported("complex numbers are not supported".into()),
        };
        Ok(Expr::new(kind, vec![operand], ty, at))
    }
}

/// The sum of a pointer and an integer, in either order.
fn pointer_first(mut operands: Vec<Expr>, at: Offset) -> Expr {
    if operands.last().is_some_and(|last| last.ty.is_pointer()) {
        operands.reverse();
    }
    let ty = operands.first().map_or(CType::Void, |pointer| pointer.ty.clone());
    Expr::new(ExprKind::Binary(Operator::Add), operands, ty, at)
}
