//! The lowering and the device runtime: what they make of small programs, and what those do on the simulator.

mod files;
mod loops;
mod memory;
mod regions;
mod support;
mod synchronization;
