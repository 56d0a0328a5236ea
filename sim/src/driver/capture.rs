//! Stream capture, and the calls that it forbids meanwhile. Such a call fails, and spoils the capture.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ptr;

use super::Handle;
use super::module::PackedLaunch;
use super::state::{non_null, output, with_context, with_driver};
use crate::error::{Error, Result, Status};

const GLOBAL: i32 = 0;
const RELAXED: i32 = 2;

thread_local! {
    static MODE: Cell<i32> = const { Cell::new(GLOBAL) };
}

/// Unlike `thread::current`, it works in exit handlers.
fn this_thread() -> usize {
    MODE.with(|mode| ptr::from_ref(mode).addr())
}

struct Capture {
    launches: Vec<PackedLaunch>,
    mode: i32,
    thread: usize,
    is_spoilt: bool,
}

/// By their streams.
#[derive(Default)]
pub struct Captures(BTreeMap<usize, Capture>);

impl Captures {
    pub(super) fn launches_of(&mut self, stream: Handle) -> Option<&mut Vec<PackedLaunch>> {
        self.0.get_mut(&stream.addr()).map(|capture| &mut capture.launches)
    }

    fn refuse(&mut self, reason: &str, conflicts: impl Fn(usize, &Capture) -> bool) -> Result<()> {
        let mut outcome = Ok(());
        for (_, capture) in self.0.iter_mut().filter(|(stream, capture)| conflicts(**stream, capture)) {
            capture.is_spoilt = true;
            outcome = Err(Error::refused(Status::CaptureUnsupported, reason));
        }
        outcome
    }

    /// Only launches are captured here, and a stream that is being captured cannot be waited for.
    pub(super) fn refuse_use_of(&mut self, stream: Handle) -> Result<()> {
        self.refuse("the stream is being captured", |captured, _| captured == stream.addr())
    }

    /// For allocations and waits, which only a thread in the relaxed mode may make at any time.
    pub(super) fn refuse_unsafe_call(&mut self) -> Result<()> {
        self.refuse("the thread's mode forbids the call during a capture", |_, capture| match MODE.get() {
            RELAXED => false,
            _ if capture.thread == this_thread() => capture.mode != RELAXED,
            mode => mode == GLOBAL && capture.mode == GLOBAL,
        })
    }

    /// No mode allows it.
    pub(super) fn refuse_wait_for_device(&mut self) -> Result<()> {
        self.refuse("the device cannot be waited for during a capture", |_, _| true)
    }
}

fn check_mode(mode: i32) -> Result<()> {
    if (GLOBAL..=RELAXED).contains(&mode) { Ok(()) } else { Err(Error::invalid_value("unknown mode of capture")) }
}

pub unsafe extern "C" fn thread_exchange_stream_capture_mode(mode: *mut i32) -> i32 {
    // SAFETY: the caller passes the place of its mode.
    with_driver(|_| unsafe {
        non_null(mode)?;
        check_mode(*mode)?;
        output(mode, MODE.replace(*mode))
    })
}

pub unsafe extern "C" fn stream_begin_capture(stream: Handle, mode: i32) -> i32 {
    with_context(|driver| {
        driver.streams.end_of(stream).and(check_mode(mode))?;
        if stream.addr() <= 1 {
            return Err(Error::refused(Status::CaptureUnsupported, "the legacy stream cannot be captured"));
        }
        let capture = Capture { launches: Vec::new(), mode, thread: this_thread(), is_spoilt: false };
        driver.streams.captures.0.insert(stream.addr(), capture);
        Ok(())
    })
}

pub unsafe extern "C" fn stream_end_capture(stream: Handle, graph: *mut Handle) -> i32 {
    with_context(|driver| {
        non_null(graph)?;
        let capture = driver.streams.captures.0.remove(&stream.addr());
        let capture = capture.ok_or_else(|| Error::invalid_value("the stream is not being captured"))?;
        if capture.is_spoilt {
            return Err(Error::refused(Status::CaptureInvalidated, "a forbidden call was made during the capture"));
        }
        // SAFETY: the caller passes a place for the result.
        unsafe { output(graph, driver.streams.graphs.add(capture.launches, false)) }
    })
}
