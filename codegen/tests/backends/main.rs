//! Tests of both back ends. Most run one `.loop` text through the JIT and through PTX on the simulator.

mod control;
mod native;
mod operations;
mod ptx;
mod support;
