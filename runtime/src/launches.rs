//! The launches of one run. Those that repeat exactly, as in a time loop, are replayed from a graph, which queues
//! each in about half the time.

use std::collections::VecDeque;

use polygpu_abi::KernelInfo;
use polygpu_sim::Counters;
use smallvec::SmallVec;

use crate::device::{Device, Entry};
use crate::driver::Handle;
use crate::failure::Result;
use crate::lane::{Lane, kernel_call};

/// The most launches in one iteration of a loop that is recognized.
const LONGEST_PERIOD: usize = 16;
/// So many launches must have repeated before a graph is made, which takes about as long as they did.
const PROOF: usize = 192;
/// A graph has whole periods, and about this many nodes.
const NODES: usize = 48;
/// Each takes device memory, and an outer loop may ask for another in every iteration.
const MOST_GRAPHS: usize = 8;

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
            Some(index) => self.make_graph(lane, index + 1),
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
        let (entry, info) = (self.functions[launch.kernel], &self.kernels[launch.kernel]);
        // SAFETY: a launch has a slot for each parameter of its kernel.
        let counters = unsafe { lane.launch(entry, launch.grid, info, &launch.parameters) }?;
        self.counters[launch.kernel].merge(&counters);
        Ok(())
    }

    /// The same where the host will wait. No graph can reach across that.
    pub fn interrupt(&mut self, lane: &Lane) -> Result<()> {
        self.repeats = [0; LONGEST_PERIOD];
        self.flush(lane)
    }

    /// Makes a graph of what will follow if the last `period` launches go on repeating.
    fn make_graph(&mut self, lane: &Lane, period: usize) -> Result<()> {
        let nodes: Vec<Launch> =
            self.recent.iter().take(period).rev().cycle().take(NODES / period * period).cloned().collect();
        self.repeats = [0; LONGEST_PERIOD];
        self.recent.clear();
        if self.graphs.len() == MOST_GRAPHS {
            lane.wait()?;
            self.release();
        }
        let calls = nodes.iter().map(|Launch { kernel, grid, parameters }| {
            kernel_call(self.functions[*kernel], *grid, &self.kernels[*kernel], parameters)
        });
        // SAFETY: a launch has a slot for each parameter of its kernel.
        match unsafe { lane.device.driver.make_graph(calls) } {
            Ok(executable) => {
                self.graphs.push(Graph { device: lane.device, executable, nodes });
                self.matched = Some(0);
                Ok(())
            }
            Err(failure) if lane.device.driver.simulated => Err(failure),
            // The launches go on one by one.
            Err(_) => Ok(()),
        }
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
