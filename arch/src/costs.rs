//! The numbers behind the runtime's choice between host and device.

/// Times are in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Costs {
    /// Simple operations a second on one host core.
    pub host_rate: f64,
    /// The same for one device thread, which waits for memory.
    pub thread_rate: f64,
    /// The same for a full device.
    pub device_rate: f64,
    /// Bytes a second between pageable host memory and the device.
    pub bus_rate: f64,
    /// What a copy takes whatever its size.
    pub copy: f64,
    /// A launch in a queue.
    pub launch: f64,
    /// What every run of a region takes: the first launch's latency and the final wait.
    pub run: f64,
    /// Loading and initialising the driver.
    pub start_up: f64,
    /// Loading a region's module and allocating its first buffers.
    pub module: f64,
    /// Bytes of PTX that the driver compiles in a second.
    pub compile_rate: f64,
}

impl Costs {
    /// An H100 beside a fast core. None of these was measured: each is published by others, or assumed.
    pub const H100: Costs = Costs {
        host_rate: 6e9,    // Assumed: two operations a cycle.
        thread_rate: 5e7,  // Assumed.
        device_rate: 1e12, // Assumed: what the published 3 TB/s can feed, with little reuse.
        bus_rate: 8e9,     // Published.
        copy: 10e-6,       // Assumed.
        launch: 2.5e-6,    // Published.
        run: 20e-6,        // Assumed.
        start_up: 0.5,     // Published.
        module: 0.02,      // Assumed.
        compile_rate: 3e5, // Assumed.
    };

    /// A device whose memory moves this many bytes a second, as published for a typical card of its architecture.
    pub const fn with_bandwidth(bandwidth: f64) -> Costs {
        Costs { device_rate: Costs::H100.device_rate * bandwidth / 3e12, ..Costs::H100 }
    }
}
