//! Regions that are built to be verified.
//!
//! Such a region never finds its work too small. Its `end` leaves host memory as it is, and gives the address of a
//! [`Comparison`] in place of 1. The caller then runs the original code, stores that code's outputs in the slots in which
//! the region would have left its own, and calls [`Comparison::finish`].

use crate::encoding::{Reader, Writer};

/// The device's results of one run.
#[repr(C)]
pub struct Comparison {
    /// Takes the address of this, and frees it. Stops the program if host memory holds other results.
    pub finish: unsafe extern "C" fn(comparison: *mut Comparison),
}

/// A store of the source to a host array.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Store {
    /// Among the image's arrays.
    pub array: u32,
    pub line: u32,
    /// Its last subscript if that is a constant, as for a member of a struct.
    pub member: Option<u32>,
    pub bytes: u32,
    pub is_float: bool,
    /// Its value depends on device math, or on operations that the flags let fuse or regroup.
    pub is_inexact: bool,
    /// The array stands for a scalar variable.
    pub is_variable: bool,
}

impl Store {
    pub(crate) fn write(body: &mut Writer, store: &Store) {
        body.numbers(&[store.array, store.line, store.member.unwrap_or(u32::MAX), store.bytes]);
        body.flags(&[store.is_float, store.is_inexact, store.is_variable]);
    }

    pub(crate) fn read(body: &mut Reader) -> Option<Store> {
        Some(Store {
            array: body.number()?,
            line: body.number()?,
            member: Some(body.number()?).filter(|&member| member != u32::MAX),
            bytes: body.number().filter(|bytes| [1, 2, 4, 8].contains(bytes))?,
            is_float: body.flag()?,
            is_inexact: body.flag()?,
            is_variable: body.flag()?,
        })
    }
}
