//! What every [`Runtime`](polygpu_abi::Runtime) table does alike: it reads the caller's arrays, and runs the steps of a
//! session between its own `begin` and `end`.

use std::ffi::c_void;
use std::slice;

use polygpu_abi::irregular::Irregular;
use polygpu_abi::{Array, ArrayInfo, Dimension, HostFunction, MAX_RANK, Progression};

use crate::caller::undisturbed;
use crate::failure::{Reason, Result};
use crate::session::Session;

/// What generated code holds between `begin` and `end`. The steps see the same layout whatever `Own` is.
#[repr(C)]
pub struct Attempt<Own> {
    pub session: Session,
    /// The first failure of a step.
    pub outcome: Result<()>,
    /// What only the table that began it needs.
    pub own: Own,
}

impl<Own> Attempt<Own> {
    pub fn begin(session: Session, own: Own) -> polygpu_abi::Session {
        Box::into_raw(Box::new(Attempt { session, outcome: Ok(()), own })).cast()
    }

    /// # Safety
    ///
    /// `session` must come from [`Attempt::begin`] with this `Own`, and must not be used again.
    pub unsafe fn end(session: polygpu_abi::Session) -> Attempt<Own> {
        // SAFETY: the caller's promise.
        *unsafe { Box::from_raw(session.cast()) }
    }
}

/// Runs a step of a session unless an earlier one has failed.
///
/// # Safety
///
/// `session` must come from [`Attempt::begin`] on this thread, and not have ended.
pub unsafe fn step(session: polygpu_abi::Session, run: impl FnOnce(&mut Session) -> Result<()>) {
    // SAFETY: the caller's promise.
    let attempt = unsafe { &mut *session.cast::<Attempt<()>>() };
    if attempt.outcome.is_ok() {
        attempt.outcome = undisturbed(|| run(&mut attempt.session));
    }
}

pub unsafe extern "C" fn launch(session: polygpu_abi::Session, kernel: i64, blocks: *const i64, arguments: *const u64) {
    // SAFETY: the caller passes its session, three counts, and the kernel's arguments.
    unsafe { step(session, |session| session.launch(kernel as usize, *blocks.cast(), arguments)) }
}

/// For the tables of regions that have no windows.
pub extern "C" fn never_again(_: polygpu_abi::Session) -> i64 {
    0
}

pub unsafe extern "C" fn written(session: polygpu_abi::Session, array: i64, subscripts: *const Progression) {
    // SAFETY: the caller passes its session, and a progression for each dimension.
    unsafe {
        step(session, |session| {
            let rank = session.region.image.arrays[array as usize].rank as usize;
            session.note_written(array as usize, slice::from_raw_parts(subscripts, rank))
        });
    }
}

pub unsafe extern "C" fn leaves(session: polygpu_abi::Session, record: u64) -> i64 {
    let mut leaves = true;
    // SAFETY: the caller passes its session.
    unsafe { step(session, |session| session.leaves(record).map(|answer| leaves = answer)) };
    leaves.into()
}

pub unsafe extern "C" fn call(
    session: polygpu_abi::Session,
    record: u64,
    arguments: i64,
    results: i64,
    function: HostFunction,
    context: *mut c_void,
) {
    let counts = [arguments as usize, results as usize];
    // SAFETY: the caller passes its session, and a function that suits the record.
    unsafe { step(session, |session| session.call(record, counts, function, context)) }
}

pub unsafe extern "C" fn abandon(session: polygpu_abi::Session) {
    // SAFETY: the caller passes its session.
    unsafe { step(session, |_| Err(Reason::Assumption.into())) }
}

/// Reads only what the caller must initialise.
///
/// # Safety
///
/// `array` must be as `begin` requires.
unsafe fn read(array: *const Array, info: &ArrayInfo) -> Array {
    let mut dimensions = [Dimension::default(); MAX_RANK];
    // SAFETY: the caller's promise.
    unsafe {
        for (index, to) in dimensions[..info.rank as usize].iter_mut().enumerate() {
            let from = &raw const (*array).dimensions[index];
            (to.stride, to.accessed, to.live_in, to.written) =
                ((*from).stride, (*from).accessed, (*from).live_in, (*from).written);
        }
        let mut irregular = Irregular::default();
        if !info.irregular.is_regular() {
            (irregular.expected, irregular.slants) = ((*array).irregular.expected, (*array).irregular.slants);
        }
        Array { base: (*array).base, origin: 0, mask: 0, dimensions, irregular }
    }
}

/// # Safety
///
/// `arrays` must be as `begin` requires.
pub unsafe fn read_arrays(arrays: *const Array, infos: &[ArrayInfo]) -> Vec<Array> {
    // SAFETY: the caller's promise.
    infos.iter().enumerate().map(|(index, info)| unsafe { read(arrays.add(index), info) }).collect()
}

/// # Safety
///
/// `arrays` must be as `begin` requires.
pub unsafe fn write_places(arrays: *mut Array, placed: &[Array], infos: &[ArrayInfo]) {
    for (index, (placed, info)) in placed.iter().zip(infos).enumerate() {
        // SAFETY: the caller's promise.
        unsafe {
            let to = arrays.add(index);
            ((*to).origin, (*to).mask) = (placed.origin, placed.mask);
            for (index, Dimension { pitch, accessed, .. }) in placed.dimensions[..info.rank as usize].iter().enumerate()
            {
                ((*to).dimensions[index].pitch, (*to).dimensions[index].accessed) = (*pitch, *accessed);
            }
            (*to).irregular = placed.irregular;
        }
    }
}
