//! C's types, with the layout that libclang has worked out.

use std::rc::Rc;

use cranelift_entity::entity_impl;
use polygpu_ir::Type;

use crate::source::Offset;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RecordId(u32);
entity_impl!(RecordId);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    Fixed(i64),
    /// Also the length of any array whose elements have a variable size.
    Variable,
    Unknown,
}

/// Without qualifiers and typedefs. An enum is its integer type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CType {
    Void,
    /// Held as an `i8` that is 0 or 1.
    Bool,
    Int {
        ty: Type,
        signed: bool,
    },
    Float(Type),
    Pointer(Rc<CType>),
    Array(Rc<CType>, Length),
    Record {
        id: RecordId,
        size: i64,
        align: i64,
    },
    /// With the reason why its values stay on the host.
    Unsupported(Rc<str>),
}

impl CType {
    pub const INT: CType = CType::Int { ty: Type::I32, signed: true };
    pub const LONG: CType = CType::Int { ty: Type::I64, signed: true };

    pub fn scalar(&self) -> Option<Type> {
        match *self {
            CType::Bool => Some(Type::I8),
            CType::Int { ty, .. } | CType::Float(ty) => Some(ty),
            CType::Pointer(_) => Some(Type::PTR),
            _ => None,
        }
    }

    pub fn is_signed(&self) -> bool {
        matches!(self, CType::Int { signed: true, .. })
    }

    pub fn is_pointer(&self) -> bool {
        matches!(self, CType::Pointer(_))
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self, CType::Array(..) | CType::Record { .. })
    }

    pub fn is_variable_array(&self) -> bool {
        matches!(self, CType::Array(_, Length::Variable))
    }

    pub fn length(&self) -> Option<i64> {
        if let CType::Array(_, Length::Fixed(length)) = *self { Some(length) } else { None }
    }

    /// What a pointer points to or an array holds.
    pub fn inner(&self) -> Option<&CType> {
        match self {
            CType::Pointer(inner) | CType::Array(inner, _) => Some(inner),
            _ => None,
        }
    }

    /// This type, then what each `[0]` makes of it.
    pub fn levels(&self) -> impl Iterator<Item = &CType> {
        std::iter::successors(Some(self), |ty| ty.inner())
    }

    /// How many of its [`levels`](Self::levels) have a size that is known only at run time.
    pub fn variable_levels(&self) -> usize {
        self.levels().filter(|ty| ty.is_variable_array()).count()
    }

    /// How many `[0]` lead to the array that has this many variable levels.
    pub fn depth_of_variable_level(&self, level: usize) -> usize {
        let is_outside = |ty: &&CType| !ty.is_variable_array() || ty.variable_levels() > level;
        self.levels().take_while(is_outside).count()
    }

    /// The type of a scalar, or of the innermost elements of an array.
    pub fn element(&self) -> &CType {
        self.levels().find(|ty| !matches!(ty, CType::Array(..))).unwrap_or(self)
    }

    pub fn decayed(self) -> CType {
        match self {
            CType::Array(element, _) => CType::Pointer(element),
            other => other,
        }
    }

    pub fn size(&self) -> Option<i64> {
        match self {
            CType::Array(element, Length::Fixed(length)) => element.size()?.checked_mul(*length),
            CType::Record { size, .. } => Some(*size),
            _ => self.scalar().map(|ty| ty.bytes().into()),
        }
    }

    pub fn align(&self) -> i64 {
        match self.element() {
            CType::Record { align, .. } => *align,
            element => element.size().unwrap_or(1),
        }
    }

    /// The integer promotions.
    pub fn promoted(&self) -> CType {
        match self {
            CType::Bool | CType::Int { ty: Type::I8 | Type::I16, .. } => CType::INT,
            other => other.clone(),
        }
    }

    /// The usual arithmetic conversions.
    pub fn common(&self, other: &CType) -> CType {
        let rank = |ty: &CType| (matches!(ty, CType::Float(_)), ty.size(), !ty.is_signed());
        std::cmp::max_by_key(self.promoted(), other.promoted(), rank)
    }
}

/// Where a bit-field lies, counted from the byte that holds its lowest bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BitField {
    pub shift: i64,
    pub width: i64,
    pub is_signed: bool,
}

#[derive(Clone, Debug)]
pub struct Field {
    /// Empty for an anonymous struct or union.
    pub name: String,
    pub offset: i64,
    /// Of a bit-field: the type that its value is promoted to.
    pub ty: CType,
    pub bits: Option<BitField>,
}

/// Where the rewritten text can mention a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    EndOfFile,
    /// Just after a declaration in a block.
    After(Offset),
}

/// A struct or a union.
#[derive(Clone, Debug, Default)]
pub struct Record {
    pub is_union: bool,
    pub size: i64,
    pub fields: Vec<Field>,
    /// C text that means this type, and where it does.
    pub spelling: Option<(String, Site)>,
}
