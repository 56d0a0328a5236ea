//! The device runtime, and the step that joins it to a lowered module.

pub mod names;
