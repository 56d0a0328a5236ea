//! What Rust passes to compiled code, and gets back.

use std::fmt;
use std::marker::PhantomData;

use polygpu_ir::Type;
use polygpu_runtime::embedded::Memory;

use super::Buffer;

mod sealed {
    pub trait Sealed {}
}

/// A number that arrays can hold. The IR's integers have no sign, so `u32` and `i32` are both its `i32`.
pub trait Element: sealed::Sealed + Copy + Default + Send + Sync + 'static {
    const TYPE: Type;
}

/// A number or a truth value, as an argument or a result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Bool(bool),
    I8(i8),
    I16(i16),
    I32(i32),
    I64(i64),
    F32(f32),
    F64(f64),
}

/// One argument of a call or of a launch: see [`args!`](crate::args).
pub struct Argument<'a> {
    pub(super) passed: Passed<'a>,
    /// It may stand for a `&mut`, so it cannot be copied.
    borrow: PhantomData<&'a mut ()>,
}

pub(super) enum Passed<'a> {
    Scalar(Scalar),
    Array(Type, Memory<'a>),
}

/// What a function takes in one position.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its position, if the module does not name it.
    pub name: String,
    pub kind: ParameterKind,
}

/// A parameter's type, with what the function does through it if it is a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    Scalar(Type),
    /// `element` is the type of all accesses. If they have several types, or there are none, any array will do.
    Array {
        element: Option<Type>,
        is_written: bool,
    },
}

/// The arguments of a call or of a launch: numbers, and references to slices, arrays, vectors and [`Buffer`]s.
///
/// A `usize` is passed as an `i64`.
///
/// ```
/// let (x, mut y) = (vec![1.0f32; 8], [0.0f32; 8]);
/// let arguments = polygpu::args![x.len(), 2.0f32, &x, &mut y[..4]];
/// assert_eq!(arguments.len(), 4);
/// ```
#[macro_export]
macro_rules! args {
    ($($argument:expr),* $(,)?) => {
        [$($crate::Argument::from($argument)),*]
    };
}

macro_rules! elements {
    ($($rust:ty => $variant:ident,)*) => {$(
        impl sealed::Sealed for $rust {}

        impl Element for $rust {
            const TYPE: Type = Type::$variant;
        }

        impl From<$rust> for Scalar {
            fn from(value: $rust) -> Scalar {
                Scalar::$variant(value as _)
            }
        }
    )*};
}

elements! {
    i8 => I8, u8 => I8, i16 => I16, u16 => I16, i32 => I32, u32 => I32, i64 => I64, u64 => I64, isize => I64, usize => I64,
    f32 => F32, f64 => F64,
}

impl From<bool> for Scalar {
    fn from(value: bool) -> Scalar {
        Scalar::Bool(value)
    }
}

impl Scalar {
    pub fn ty(self) -> Type {
        self.parts().0
    }

    /// With the bits in the low part of a slot.
    pub(super) fn parts(self) -> (Type, u64) {
        match self {
            Scalar::Bool(value) => (Type::Bool, value.into()),
            Scalar::I8(value) => (Type::I8, value as u64),
            Scalar::I16(value) => (Type::I16, value as u64),
            Scalar::I32(value) => (Type::I32, value as u64),
            Scalar::I64(value) => (Type::I64, value as u64),
            Scalar::F32(value) => (Type::F32, value.to_bits().into()),
            Scalar::F64(value) => (Type::F64, value.to_bits()),
        }
    }

    pub(super) fn from_slot(ty: Type, bits: u64) -> Scalar {
        match ty {
            Type::Bool => Scalar::Bool(bits as u8 != 0),
            Type::I8 => Scalar::I8(bits as i8),
            Type::I16 => Scalar::I16(bits as i16),
            Type::I32 => Scalar::I32(bits as i32),
            Type::I64 | Type::Ptr(_) => Scalar::I64(bits as i64),
            Type::F32 => Scalar::F32(f32::from_bits(bits as u32)),
            Type::F64 => Scalar::F64(f64::from_bits(bits)),
        }
    }
}

impl<'a> Argument<'a> {
    fn array<T: Element>(memory: Memory<'a>) -> Argument<'a> {
        Argument { passed: Passed::Array(T::TYPE, memory), borrow: PhantomData }
    }

    /// The narrowest parameter that it suits, with `is_written` for one that may be written.
    pub(super) fn kind(&self) -> ParameterKind {
        match &self.passed {
            Passed::Scalar(scalar) => ParameterKind::Scalar(scalar.ty()),
            Passed::Array(ty, memory) => ParameterKind::Array { element: Some(*ty), is_written: memory.is_writable() },
        }
    }
}

impl ParameterKind {
    pub(super) fn accepts(self, argument: ParameterKind) -> bool {
        match (self, argument) {
            (
                ParameterKind::Array { element, is_written },
                ParameterKind::Array { element: given, is_written: may_write },
            ) => (element.is_none() || element == given) && (may_write || !is_written),
            _ => self == argument,
        }
    }
}

impl<T: Into<Scalar>> From<T> for Argument<'_> {
    fn from(value: T) -> Self {
        Argument { passed: Passed::Scalar(value.into()), borrow: PhantomData }
    }
}

impl<'a, T: Element> From<&'a [T]> for Argument<'a> {
    fn from(slice: &'a [T]) -> Argument<'a> {
        Argument::array::<T>(Memory::Slice(as_bytes(slice)))
    }
}

impl<'a, T: Element> From<&'a mut [T]> for Argument<'a> {
    fn from(slice: &'a mut [T]) -> Argument<'a> {
        Argument::array::<T>(Memory::SliceMut(as_bytes_mut(slice)))
    }
}

impl<'a, T: Element> From<&'a Buffer<T>> for Argument<'a> {
    fn from(buffer: &'a Buffer<T>) -> Argument<'a> {
        Argument::array::<T>(Memory::Storage(&buffer.storage))
    }
}

impl<'a, T: Element> From<&'a mut Buffer<T>> for Argument<'a> {
    fn from(buffer: &'a mut Buffer<T>) -> Argument<'a> {
        Argument::array::<T>(Memory::StorageMut(&mut buffer.storage))
    }
}

macro_rules! as_slices {
    ($([$($generics:tt)*] $reference:ty => $method:ident,)*) => {$(
        impl<'a, T: Element, $($generics)*> From<$reference> for Argument<'a> {
            fn from(elements: $reference) -> Argument<'a> {
                elements.$method().into()
            }
        }
    )*};
}

as_slices! {
    [] &'a Vec<T> => as_slice,
    [] &'a mut Vec<T> => as_mut_slice,
    [const N: usize] &'a [T; N] => as_slice,
    [const N: usize] &'a mut [T; N] => as_mut_slice,
}

pub(super) fn as_bytes<T: Element>(slice: &[T]) -> &[u8] {
    // SAFETY: an element has no padding.
    unsafe { slice.align_to().1 }
}

pub(super) fn as_bytes_mut<T: Element>(slice: &mut [T]) -> &mut [u8] {
    // SAFETY: an element has no padding, and any bytes are one.
    unsafe { slice.align_to_mut().1 }
}

/// As Rust would write it: `i32`, `&[f32]`, `&mut [_]`.
impl fmt::Display for ParameterKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            ParameterKind::Scalar(ty) => write!(f, "{ty}"),
            ParameterKind::Array { element, is_written } => {
                let element = element.map_or("_".to_owned(), |ty| ty.to_string());
                write!(f, "&{}[{element}]", if is_written { "mut " } else { "" })
            }
        }
    }
}
