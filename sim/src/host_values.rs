//! Typed values that cross between a test and a [`Device`](crate::Device).

/// A number that can be copied to and from device memory, or passed to a kernel.
pub trait Scalar: Copy {
    fn append_to(self, bytes: &mut Vec<u8>);
    /// `bytes` has exactly the size of the type.
    fn from_bytes(bytes: &[u8]) -> Self;
}

macro_rules! scalars {
    ($($type:ty)*) => {$(
        impl Scalar for $type {
            fn append_to(self, bytes: &mut Vec<u8>) {
                bytes.extend_from_slice(&self.to_le_bytes());
            }

            fn from_bytes(bytes: &[u8]) -> Self {
                Self::from_le_bytes(bytes.try_into().expect("one value's bytes"))
            }
        }
    )*};
}

scalars!(u8 u16 u32 u64 i8 i16 i32 i64 f32 f64);

/// The bytes of one kernel parameter. Numbers and device addresses convert with `into`.
#[derive(Clone, Debug)]
pub struct Argument(pub Vec<u8>);

impl<T: Scalar> From<T> for Argument {
    fn from(value: T) -> Argument {
        let mut bytes = Vec::new();
        value.append_to(&mut bytes);
        Argument(bytes)
    }
}
