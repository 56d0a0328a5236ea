//! Compiles loop nests to GPU code, and runs them.
//!
//! ```
//! use polygpu::ir::{Binary, Function, Type};
//! use polygpu::{Device, DeviceKind, Policy, Program, args};
//!
//! // for (i = 0; i < n; i++) a[i] *= factor;
//! let params = [("n", Type::I64), ("factor", Type::F32), ("a", Type::PTR)];
//! let scale = Function::export("scale", params, |builder, [n, factor, a]| {
//!     builder.count("i", n, |builder, i| {
//!         let old = builder.get(Type::F32, a, i);
//!         let new = builder.binary(Binary::FMul, old, factor);
//!         builder.set(a, i, new);
//!     });
//! });
//! let program = Program::new(scale.into())?;
//! assert!(program.ptx("sm_90")?.contains(".entry"));
//!
//! let device = Device::open(DeviceKind::Simulator)?.with_policy(Policy::Always);
//! let mut a = [1.0f32, 2.0, 3.0];
//! let run = program.jit(device)?.call("scale", args![a.len(), 2.0f32, &mut a])?;
//! assert!(run.ran_on_device());
//! assert_eq!(a, [2.0, 4.0, 6.0]);
//! # Ok::<(), polygpu::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Build or parse loops | [`ir::Function::export`] and [`Program::new`]; [`Program::parse`]; [`Program::c_file`] |
//! | See SCoPs, dependences and schedules | [`Program::scops`] and [`model`] |
//! | Supply a schedule | [`Program::set_schedule`] |
//! | Get code | [`Program::ptx`], [`Program::amdgcn`], [`Program::object`], [`Program::emit`] |
//! | Run it | [`Device`], [`Program::jit`], [`Executable::call`] |
//! | Keep arrays on the device | [`Buffer`] |
//! | Launch a kernel of your own | [`Kernel`] |
//!
//! Failures are [`Error`]s, and remarks come back as [`Messages`]: nothing prints or ends the process. Any number of
//! threads may compile and call at once.
//!
//! [`compile`], [`read_loop`] and [`load`] do in one call what the commands `polygpu compile` and `polygpu run` do.

#[doc(hidden)]
pub mod amd_tools;
mod c_source;
mod call;
#[doc(hidden)]
pub mod cleanup;
mod compile;
mod confine;
mod detection;
mod device_code;
mod effort;
mod error;
mod explain;
#[doc(hidden)]
pub mod guard;
mod guide;
#[doc(hidden)]
pub mod host_compiler;
mod jit;
mod limits;
mod link;
mod messages;
pub mod model;
mod omp_device;
mod omp_link;
mod omp_pipeline;
mod omp_polyhedral;
mod outline;
mod passes;
mod pipeline;
mod plans;
mod program;
mod regions;
#[doc(hidden)]
pub mod runtime_library;
mod tiny_loops;
mod verification;

#[doc(hidden)]
pub use c_source::{Rewrite, rewrite_c};
pub use call::{Argument, Buffer, CallError, Element, Executable, Grid, Kernel, Parameter, ParameterKind, Run, Scalar};
#[doc(hidden)]
pub use compile::ptxas;
pub use compile::{Input, Output, Stage, compile, read_loop};
pub use error::Error;
pub use explain::{Explanation, explain};
pub use jit::load;
pub use messages::Messages;
#[doc(hidden)]
pub use omp_link::{LinkedDevice, link_device_code};
pub use pipeline::{Options, PASS_NAMES};
pub use polygpu_arch::{ARCHITECTURES, Arch, ContractionTile, Family};
pub use polygpu_codegen::native::{Jit, Target};
pub use polygpu_ir as ir;
pub use polygpu_runtime::embedded::{Activity, Decline, Device, DeviceError, DeviceKind, Policy};
pub use program::Program;

/// Makes doctests of the documents' examples.
#[cfg(doctest)]
mod documents {
    #[doc = include_str!("../../README.md")]
    struct Readme;
    #[doc = include_str!("../../docs/library.md")]
    struct Library;
}
