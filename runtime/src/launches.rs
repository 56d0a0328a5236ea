//! The launches of one run. Those that repeat exactly, as in a time loop, are replayed from a graph, which queues
//! each in about half the time.

use std::collections::VecDeque;

use polygpu_abi::KernelInfo;
use polygpu_sim::Counters;
use smallvec::SmallVec;

use crate::device::{Device, Entry};
use crate::driver::{self, Handle, output};
use crate::failure::Result;
use crate::lane::Lane;

/// The most launches in one iteration of a loop that is recognized.
const LONGEST_PERIOD: usize = 16;
/// So many launches must have repeated before a graph is made, which takes about as long as they did.
const PROOF: usize = 192;
/// A graph has whole periods, and about this many nodes.
const NODES: usize = 48;

#[derive(Clone, PartialEq, Eq)]
pub struct Launch {
    pub kernel: usize,
    pub grid: [u32; 3],
    /// The status pointer, then the kernel's arguments.
    pub parameters: SmallVec<[u64; 16]>,
}

struct Graph {
    device: &'static Device,
    executable: Handle,
    nodes: Vec<Launch>,
}

pub struct Launches {
    kernels: &'static [KernelInfo],
    functions: &'static [Entry],
    /// For each kernel.
    pub counters: Vec<Counters>,
    /// The latest first.
    recent: VecDeque<Launch>,
    /// For each period from 1 on, how many launches in a row have been the same as one period before.
    repeats: [usize; LONGEST_PERIOD],
    /// The last one is being matched. They live until their launches have run.
    graphs: Vec<Graph>,
    /// How many nodes of that graph have been asked for and held back.
    matched: Option<usize>,
}

impl Launches {
    pub fn new(kernels: &'static [KernelInfo], functions: &'static [Entry]) -> Launches {
        let counters = vec![Counters::default(); kernels.len()];
        Launches {
            kernels,
            functions,
            counters,
            recent: VecDeque::new(),
            repeats: [0; LONGEST_PERIOD],
            graphs: Vec::new(),
            matched: None,
        }
    }

    /// Queues `launch`, now or with a later call.
    pub fn push(&mut self, lane: &Lane, launch: Launch) -> Result<()> {
        if let (Some(matched), Some(graph)) = (&mut self.matched, self.graphs.last())
            && graph.nodes[*matched] == launch
        {
            *matched = (*matched + 1) % graph.nodes.len();
            return if *matched == 0 { self.replay(lane) } else { Ok(()) };
        }
        self.flush(lane)?;
        self.launch(lane, &launch)?;

        for (period, repeats) in self.repeats.iter_mut().enumerate() {
            *repeats = if self.recent.get(period) == Some(&launch) { *repeats + 1 } else { 0 };
        }
        self.recent.truncate(LONGEST_PERIOD - 1);
        self.recent.push_front(launch);
        match self.repeats.iter().position(|&repeats| repeats >= PROOF) {
            Some(index) => self.capture(lane, index + 1),
            None => Ok(()),
        }
    }

    /// Queues the launches that are held back.
    pub fn flush(&mut self, lane: &Lane) -> Result<()> {
        let (Some(matched), Some(graph)) = (self.matched.take(), self.graphs.last()) else { return Ok(()) };
        let held = graph.nodes[..matched].to_vec();
        held.iter().try_for_each(|launch| self.launch(lane, launch))
    }

    /// Queues `launch` now, and never in a graph.
    pub fn launch(&mut self, lane: &Lane, launch: &Launch) -> Result<()> {
        let counters = self.queue(lane, launch)?;
        self.counters[launch.kernel].merge(&counters);
        Ok(())
    }

    fn queue(&self, lane: &Lane, launch: &Launch) -> Result<Counters> {
        // SAFETY: a launch has a slot for each parameter of its kernel.
        unsafe {
            lane.launch(self.functions[launch.kernel], launch.grid, &self.kernels[launch.kernel], &launch.parameters)
        }
    }

    /// The same where the host will wait. No graph can reach across that.
    pub fn interrupt(&mut self, lane: &Lane) -> Result<()> {
        self.repeats = [0; LONGEST_PERIOD];
        self.flush(lane)
    }

    /// Makes a graph of what will follow if the last `period` launches go on repeating.
    fn capture(&mut self, lane: &Lane, period: usize) -> Result<()> {
        let nodes: Vec<Launch> =
            self.recent.iter().take(period).rev().cycle().take(NODES / period * period).cloned().collect();
        let (device, driver) = (lane.device, &lane.device.driver);
        // SAFETY: the stream is the lane's, each pointer is a place for a result, and the graph is not used again.
        let executable = unsafe {
            driver.stream_begin_capture(lane.stream, driver::CAPTURE_THREAD_LOCAL)?;
            let queued = nodes.iter().try_for_each(|node| self.queue(lane, node).map(drop));
            let graph = output(|graph| driver.stream_end_capture(lane.stream, graph))?;
            let executable =
                queued.and_then(|()| output(|executable| driver.graph_instantiate_with_flags(executable, graph, 0)));
            let _ = driver.graph_destroy(graph);
            executable?
        };
        self.graphs.push(Graph { device, executable, nodes });
        (self.matched, self.repeats) = (Some(0), [0; LONGEST_PERIOD]);
        self.recent.clear();
        Ok(())
    }

    fn replay(&mut self, lane: &Lane) -> Result<()> {
        let Some(graph) = self.graphs.last() else { return Ok(()) };
        // SAFETY: the graph is this run's, and the stream the lane's.
        unsafe { lane.device.driver.graph_launch(graph.executable, lane.stream) }?;
        let mut simulated = lane
            .simulated_counters()
            .map(|_| polygpu_sim::driver::take_node_counters())
            .unwrap_or_default()
            .into_iter();
        for node in &graph.nodes {
            let counters =
                simulated.next().unwrap_or_else(|| crate::lane::known_counters(node.grid, &self.kernels[node.kernel]));
            self.counters[node.kernel].merge(&counters);
        }
        Ok(())
    }

    /// Frees the graphs. Needs a current context.
    pub fn release(&mut self) {
        for graph in self.graphs.drain(..) {
            // SAFETY: the graph is not used again. A failure means that the context and all it held are gone.
            let _ = unsafe { graph.device.driver.graph_exec_destroy(graph.executable) };
        }
    }
}
