//! Compiles the loop nests of C files and of IR modules to GPU code.
//!
//! [`compile`] takes an [`Input`] to any [`Stage`], and [`load`] compiles a module into this process. Neither prints:
//! remarks and warnings come back as [`Messages`].
//!
//! ```
//! use polygpu::{Input, Options, Stage, ir};
//! use ir::{Binary, Builder, Compare, Counter, Flags, Function, Level, Linkage, Module, Type};
//!
//! // void double_all(long n, float *a) { for (long i = 0; i < n; i++) a[i] += a[i]; }
//! let mut function = Function::new("double_all", Linkage::Export, &[Type::I64, Type::PTR], &[]);
//! let (bound, array) = (function.params()[0], function.params()[1]);
//! let mut builder = Builder::new(&mut function);
//! let start = builder.int(Type::I64, 0);
//! let counter = Counter { start, compare: Compare::SLt, bound, step: 1, flags: Flags::NO_WRAP };
//! builder.for_(counter, &[], |builder, i, _| {
//!     let element = builder.element(array, i, 4);
//!     let value = builder.load(Type::F32, element);
//!     let sum = builder.binary(Binary::FAdd, value, value);
//!     builder.store(element, sum);
//!     Vec::new()
//! });
//! builder.return_(&[]);
//! let module = Module { functions: vec![function], ..Module::new(Level::Source, Vec::new()) };
//!
//! let output = polygpu::compile(Input::Module(module), Stage::Ptx, &Options::default(), None)?;
//! assert!(String::from_utf8_lossy(&output.bytes).contains(".entry"));
//! # Ok::<(), polygpu::Error>(())
//! ```
//!
//! A compiler driver is built from [`host_compiler`], [`rewrite_c`], [`link_device_code`], [`runtime_library`] and [`cleanup`].

pub mod amd_tools;
mod c_source;
pub mod cleanup;
mod compile;
mod confine;
mod device_code;
mod effort;
mod error;
mod explain;
pub mod guard;
mod guide;
pub mod host_compiler;
mod jit;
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
mod regions;
pub mod runtime_library;

pub use c_source::{Rewrite, rewrite_c};
pub use compile::{Input, Output, Stage, compile, read_loop};
pub use error::Error;
pub use explain::{Explanation, explain};
pub use jit::load;
pub use messages::Messages;
pub use omp_link::{LinkedDevice, link_device_code};
pub use pipeline::{Options, PASS_NAMES};
pub use polygpu_arch::{ARCHITECTURES, Arch, ContractionTile, Family};
pub use polygpu_codegen::native::{Jit, Target};
pub use polygpu_ir as ir;
