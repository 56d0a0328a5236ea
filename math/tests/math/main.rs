//! Runs the lowered IR: on the host through the JIT, and as PTX on the simulator.

mod accuracy;
mod device;
mod exact_cases;
mod inputs;
mod lowering;
mod reference;
mod subject;
