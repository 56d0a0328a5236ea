//! Graphs of kernel launches, made by capturing a stream.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ptr;

use super::Handle;
use super::module::PackedLaunch;
use super::state::{non_null, output, with_context};
use crate::Counters;
use crate::error::{Error, Result, Status};

/// `CU_STREAM_CAPTURE_MODE_RELAXED` is the last mode.
const LAST_CAPTURE_MODE: i32 = 2;

#[derive(Default)]
pub struct Graphs {
    /// The launches so far of each stream that is being captured.
    pub(super) captures: BTreeMap<usize, Vec<PackedLaunch>>,
    /// Each with whether it has been instantiated.
    graphs: BTreeMap<usize, (Vec<PackedLaunch>, bool)>,
    made: usize,
}

thread_local! {
    static NODE_COUNTERS: RefCell<Vec<Counters>> = RefCell::default();
}

/// What each node of this host thread's last graph counted. They are part of [`take_counters`](super::take_counters).
pub fn take_node_counters() -> Vec<Counters> {
    // In an exit handler the list is gone already.
    NODE_COUNTERS.try_with(RefCell::take).unwrap_or_default()
}

impl Graphs {
    fn add(&mut self, launches: Vec<PackedLaunch>, is_executable: bool) -> Handle {
        self.made += 1;
        self.graphs.insert(self.made << 4, (launches, is_executable));
        ptr::without_provenance_mut(self.made << 4)
    }

    fn find(&self, handle: Handle, is_executable: bool) -> Result<Vec<PackedLaunch>> {
        let graph = self.graphs.get(&handle.addr()).filter(|graph| graph.1 == is_executable);
        graph.map(|graph| graph.0.clone()).ok_or_else(|| Error::invalid_value("no such graph"))
    }

    fn destroy(&mut self, handle: Handle, is_executable: bool) -> Result<()> {
        self.find(handle, is_executable).map(|_| _ = self.graphs.remove(&handle.addr()))
    }

    /// Only launches are captured here, and a stream that is being captured cannot be waited for.
    pub(super) fn refuse_while_captured(&self, stream: Handle) -> Result<()> {
        let refusal = || Err(Error::refused(Status::NotSupported, "the stream is being captured"));
        if self.captures.contains_key(&stream.addr()) { refusal() } else { Ok(()) }
    }
}

pub unsafe extern "C" fn stream_begin_capture(stream: Handle, mode: i32) -> i32 {
    with_context(|driver| {
        driver.streams.find(stream)?;
        driver.streams.graphs.refuse_while_captured(stream)?;
        if stream.addr() <= 1 || !(0..=LAST_CAPTURE_MODE).contains(&mode) {
            return Err(Error::invalid_value("the legacy stream cannot be captured, nor any in an unknown mode"));
        }
        driver.streams.graphs.captures.insert(stream.addr(), Vec::new());
        Ok(())
    })
}

pub unsafe extern "C" fn stream_end_capture(stream: Handle, graph: *mut Handle) -> i32 {
    with_context(|driver| {
        non_null(graph)?;
        let graphs = &mut driver.streams.graphs;
        let launches = graphs
            .captures
            .remove(&stream.addr())
            .ok_or_else(|| Error::invalid_value("the stream is not being captured"))?;
        // SAFETY: the caller passes a place for the result.
        unsafe { output(graph, graphs.add(launches, false)) }
    })
}

pub unsafe extern "C" fn graph_instantiate_with_flags(executable: *mut Handle, graph: Handle, flags: u64) -> i32 {
    with_context(|driver| {
        non_null(executable)?;
        if flags != 0 {
            return Err(Error::refused(Status::NotSupported, "graphs take no flags"));
        }
        let launches = driver.streams.graphs.find(graph, false)?;
        // SAFETY: the caller passes a place for the result.
        unsafe { output(executable, driver.streams.graphs.add(launches, true)) }
    })
}

pub unsafe extern "C" fn graph_launch(executable: Handle, stream: Handle) -> i32 {
    with_context(|driver| {
        driver.catch_up(stream)?;
        let launches = driver.streams.graphs.find(executable, true)?;
        let counted = launches.iter().map(|launch| driver.run(launch)).collect::<Result<Vec<Counters>>>()?;
        let _ = NODE_COUNTERS.try_with(|counters| counters.replace(counted));
        Ok(())
    })
}

pub unsafe extern "C" fn graph_destroy(graph: Handle) -> i32 {
    with_context(|driver| driver.streams.graphs.destroy(graph, false))
}

pub unsafe extern "C" fn graph_exec_destroy(executable: Handle) -> i32 {
    with_context(|driver| driver.streams.graphs.destroy(executable, true))
}
