//! A small safe layer over isl, and the integer expressions that go into it and come out.
//!
//! Each thread has one isl context. An operation that fails gives a null object, which every later operation passes
//! on; so only the questions that leave isl return a [`Result`].

// Linked for the library that it builds. Its wrappers lack the AST options and mishandle null objects.
extern crate isl_rs as _;

mod ast;
mod bounds;
mod budget;
mod context;
mod convert;
mod expr;
mod flow;
mod interval;
mod objects;
mod scheduler;
mod stray_instances;
mod tree;
mod watchdog;

pub use ast::{Ast, generate};
pub use bounds::{Bounds, Piece};
pub use budget::{Allowance, with_budget};
pub use context::{Error, Result};
pub use expr::{Expr, Linear, Operator, Symbol};
pub use flow::{Flow, Order};
pub use objects::{Map, Set};
pub use scheduler::{Goal, compute_schedule};
pub use tree::{Member, Tree};
