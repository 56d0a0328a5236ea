//! Streams and events.
//!
//! Device work runs when it is issued. What the host can see of it is late: the host's side of an asynchronous copy
//! stays pending until a synchronisation covers it, so a missing wait shows. Pageable memory is not even read before
//! that, or before later work of the same stream.

use std::collections::BTreeMap;
use std::ptr;

use super::Handle;
use super::capture::Captures;
use super::copy::PendingCopy;
use super::graph::Graphs;
use super::running::Running;
use super::state::{Driver, non_null, output, with_context};
use crate::error::{Error, Result, Status};

const DEFAULT_STREAM: usize = 0;
/// Handles up to this one all name a default stream.
const PER_THREAD_STREAM: usize = 2;
const STREAM_NON_BLOCKING: u32 = 1;
const EVENT_DISABLE_TIMING: u32 = 2;

#[derive(Clone, Copy)]
pub struct Stream {
    id: usize,
    /// Whether it is ordered with the default stream.
    blocking: bool,
}

/// A position in a stream.
#[derive(Clone, Copy)]
pub struct Point {
    stream: Stream,
    sequence: u64,
}

impl Point {
    pub fn follows(&self, earlier: &Point) -> bool {
        let (one, other) = (self.stream, earlier.stream);
        let through_default = one.blocking && other.blocking && one.id.min(other.id) == DEFAULT_STREAM;
        earlier.sequence <= self.sequence && (one.id == other.id || through_default)
    }
}

struct Event {
    timed: bool,
    recorded: Option<Point>,
}

#[derive(Default)]
pub struct Streams {
    created: BTreeMap<usize, Stream>,
    events: BTreeMap<usize, Event>,
    sequence: u64,
    pub(super) pending: Vec<PendingCopy>,
    pub(super) running: Running,
    pub(super) graphs: Graphs,
    pub(super) captures: Captures,
}

fn stale_handle(what: &str) -> Error {
    Error::refused(Status::InvalidHandle, format!("no such {what}"))
}

impl Streams {
    pub fn find(&self, handle: Handle) -> Result<Stream> {
        if handle.addr() <= PER_THREAD_STREAM {
            return Ok(Stream { id: DEFAULT_STREAM, blocking: true });
        }
        self.created.get(&handle.addr()).copied().ok_or_else(|| stale_handle("stream"))
    }

    /// The point after all that was issued to a stream.
    pub fn end_of(&mut self, handle: Handle) -> Result<Point> {
        self.captures.refuse_use_of(handle)?;
        self.sequence += 1;
        Ok(Point { stream: self.find(handle)?, sequence: self.sequence })
    }

    pub fn live_objects(&self) -> usize {
        self.created.len() + self.events.len() + self.graphs.graphs.len()
    }

    fn new_handle(&mut self) -> usize {
        self.sequence += 1;
        (self.sequence as usize) << 4
    }

    fn event(&mut self, handle: Handle) -> Result<&mut Event> {
        self.events.get_mut(&handle.addr()).ok_or_else(|| stale_handle("event"))
    }
}

impl Driver {
    pub(super) fn complete(&mut self, mut is_due: impl FnMut(&PendingCopy) -> bool) -> Result<()> {
        let mut due = self.streams.pending.extract_if(.., |copy| is_due(copy));
        // SAFETY: whoever issued a copy promised its rows until now.
        due.try_for_each(|copy| unsafe { copy.complete(&mut self.device) })
    }

    fn wait_for(&mut self, point: Point) -> Result<()> {
        self.streams.captures.refuse_unsafe_call()?;
        self.streams.running.end(|issued| point.follows(issued));
        self.complete(|copy| point.follows(&copy.issued))
    }

    pub(super) fn wait_for_all(&mut self) -> Result<()> {
        self.streams.running.end(|_| true);
        self.complete(|_| true)
    }

    /// Brings device memory to where the next work of a stream finds it, and gives the point of that work.
    pub fn catch_up(&mut self, stream: Handle) -> Result<Point> {
        let end = self.streams.end_of(stream)?;
        self.complete(|copy| copy.is_unread() && end.follows(&copy.issued)).map(|()| end)
    }
}

pub unsafe extern "C" fn stream_create(stream: *mut Handle, flags: u32) -> i32 {
    with_context(|driver| {
        non_null(stream)?;
        if flags > STREAM_NON_BLOCKING {
            return Err(Error::invalid_value("unknown flags for a stream"));
        }
        let id = driver.streams.new_handle();
        driver.streams.created.insert(id, Stream { id, blocking: flags != STREAM_NON_BLOCKING });
        // SAFETY: the caller passes a place for the result.
        unsafe { output(stream, ptr::without_provenance_mut(id)) }
    })
}

pub unsafe extern "C" fn stream_destroy(stream: Handle) -> i32 {
    with_context(|driver| driver.streams.created.remove(&stream.addr()).map(drop).ok_or_else(|| stale_handle("stream")))
}

pub unsafe extern "C" fn stream_synchronize(stream: Handle) -> i32 {
    with_context(|driver| driver.streams.end_of(stream).and_then(|end| driver.wait_for(end)))
}

pub unsafe extern "C" fn event_create(event: *mut Handle, flags: u32) -> i32 {
    with_context(|driver| {
        non_null(event)?;
        if flags > 7 {
            return Err(Error::invalid_value("unknown flags for an event"));
        }
        let id = driver.streams.new_handle();
        driver.streams.events.insert(id, Event { timed: flags & EVENT_DISABLE_TIMING == 0, recorded: None });
        // SAFETY: the caller passes a place for the result.
        unsafe { output(event, ptr::without_provenance_mut(id)) }
    })
}

pub unsafe extern "C" fn event_destroy(event: Handle) -> i32 {
    with_context(|driver| driver.streams.events.remove(&event.addr()).map(drop).ok_or_else(|| stale_handle("event")))
}

pub unsafe extern "C" fn event_record(event: Handle, stream: Handle) -> i32 {
    with_context(|driver| {
        driver.streams.event(event)?.recorded = Some(driver.streams.end_of(stream)?);
        Ok(())
    })
}

pub unsafe extern "C" fn event_synchronize(event: Handle) -> i32 {
    with_context(|driver| driver.streams.event(event)?.recorded.map_or(Ok(()), |point| driver.wait_for(point)))
}

/// Always 0: the simulator counts, and does not predict time.
pub unsafe extern "C" fn event_elapsed_time(milliseconds: *mut f32, start: Handle, end: Handle) -> i32 {
    with_context(|driver| {
        for handle in [start, end] {
            let &mut Event { timed: true, recorded: Some(point) } = driver.streams.event(handle)? else {
                return Err(Error::refused(Status::InvalidHandle, "the event is not recorded, or has no timing"));
            };
            if driver.streams.pending.iter().any(|copy| point.follows(&copy.issued)) {
                return Err(Error::refused(Status::NotReady, "the event has not been waited for"));
            }
        }
        // SAFETY: the caller passes a place for the result.
        unsafe { output(milliseconds, 0.0) }
    })
}
