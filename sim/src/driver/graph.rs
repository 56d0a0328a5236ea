//! Graphs of kernel launches, each of which follows the one before.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr;

use super::Handle;
use super::module::PackedLaunch;
use super::state::{non_null, output, with_context};
use crate::error::{Error, Result, Status};
use crate::{Counters, Shape, foreign};

/// Has the layout of `CUDA_KERNEL_NODE_PARAMS_v1`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct KernelNode {
    pub function: Handle,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared_bytes: u32,
    pub arguments: *mut *mut c_void,
    pub extra: *mut *mut c_void,
}

#[derive(Default)]
pub struct Graphs {
    /// Each with whether it has been instantiated.
    pub(super) graphs: BTreeMap<usize, (Vec<PackedLaunch>, bool)>,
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
    pub(super) fn add(&mut self, launches: Vec<PackedLaunch>, is_executable: bool) -> Handle {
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

    /// A node's handle is its position, plus 1.
    ///
    /// # Safety
    ///
    /// `earlier` must have `count` handles, and `node` be a place for the result.
    unsafe fn append(
        &mut self,
        node: *mut Handle,
        graph: Handle,
        (earlier, count): (*const Handle, usize),
        launch: PackedLaunch,
    ) -> Result<()> {
        let found = self.graphs.get_mut(&graph.addr()).filter(|graph| !graph.1);
        let (launches, _) = found.ok_or_else(|| Error::invalid_value("no such graph"))?;
        if count > 0 {
            non_null(earlier)?;
        }
        // SAFETY: the caller's promise.
        let latest = (0..count).map(|index| unsafe { *earlier.add(index) }.addr()).max();
        if latest.unwrap_or(0) != launches.len() {
            return Err(Error::refused(Status::NotSupported, "a node must depend on the one that was added last"));
        }
        // SAFETY: the caller's promise.
        unsafe { output(node, ptr::without_provenance_mut(launches.len() + 1)) }.map(|()| launches.push(launch))
    }
}

fn check_no_flags(flags: u64) -> Result<()> {
    if flags == 0 { Ok(()) } else { Err(Error::refused(Status::NotSupported, "graphs take no flags")) }
}

pub unsafe extern "C" fn graph_create(graph: *mut Handle, flags: u32) -> i32 {
    with_context(|driver| {
        non_null(graph).and(check_no_flags(flags.into()))?;
        // SAFETY: the caller passes a place for the result.
        unsafe { output(graph, driver.streams.graphs.add(Vec::new(), false)) }
    })
}

pub unsafe extern "C" fn graph_add_kernel_node(
    node: *mut Handle,
    graph: Handle,
    earlier: *const Handle,
    count: usize,
    launch: *const KernelNode,
) -> i32 {
    // SAFETY: the caller passes a launch with its arguments, so many handles, and a place for the result.
    with_context(|driver| unsafe {
        non_null(launch)?;
        let KernelNode { function, grid, block, dynamic_shared_bytes, arguments, extra } = *launch;
        let launch = driver.pack(function, Shape { grid, block, dynamic_shared_bytes }, arguments, extra)?;
        driver.streams.graphs.append(node, graph, (earlier, count), launch)
    })
}

/// The same for a kernel that is not PTX.
pub unsafe fn graph_add_foreign_node(
    node: *mut Handle,
    graph: Handle,
    earlier: *const Handle,
    count: usize,
    kernel: foreign::Kernel,
) -> i32 {
    // SAFETY: the caller passes so many handles, and a place for the result.
    with_context(|driver| unsafe {
        driver.streams.graphs.append(node, graph, (earlier, count), PackedLaunch::Foreign(kernel))
    })
}

pub unsafe extern "C" fn graph_instantiate_with_flags(executable: *mut Handle, graph: Handle, flags: u64) -> i32 {
    with_context(|driver| {
        non_null(executable).and(check_no_flags(flags))?;
        let launches = driver.streams.graphs.find(graph, false)?;
        // SAFETY: the caller passes a place for the result.
        unsafe { output(executable, driver.streams.graphs.add(launches, true)) }
    })
}

pub unsafe extern "C" fn graph_launch(executable: Handle, stream: Handle) -> i32 {
    with_context(|driver| {
        let issued = driver.catch_up(stream)?;
        let launches = driver.streams.graphs.find(executable, true)?;
        let counted = driver.start(issued, |driver| launches.iter().map(|it| driver.run(it)).collect::<Result<_>>())?;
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
