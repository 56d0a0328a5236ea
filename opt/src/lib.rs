//! General passes on polygpu IR, and the one module that answers "may this move there?".
//!
//! Each pass is a function that gives whether it changed anything. Passes leave the operations that they make unused to
//! [`dce`].
//!
//! An operation flagged `NO_WRAP` may be moved to where it does wrap, provided that its result then decides nothing.
//! So the flag lets a reader take the result for the exact number, and proves nothing about the operands.

pub mod alias;
pub mod motion;

mod call_graph;
mod carry_keys;
mod choose_rows;
mod comparison;
mod count_pointer_steps;
mod cse;
mod dce;
mod fold;
mod fuse_multiply_add;
mod induction;
mod inline;
mod licm;
mod peel_first_step;
mod promote_scalars;
mod range;
mod reduce_strength;
mod remove_unused;
mod rewriter;
mod shape;
mod split_choices;
mod structure_exits;
mod unroll;

pub use call_graph::CallGraph;
pub use carry_keys::carry_keys;
pub use choose_rows::choose_rows;
pub use count_pointer_steps::count_pointer_steps;
pub use cse::{cse, cse_memory};
pub use dce::dce;
pub use fold::conditions::implied;
pub use fold::fold;
pub use fuse_multiply_add::fuse_multiply_add;
pub use induction::{flag_early_exits, induction, induction_with_variable_steps, quadratic_induction, rotate_buffers};
pub use inline::inline;
pub use licm::{LicmMode, licm};
pub use peel_first_step::peel_first_step;
pub use promote_scalars::promote_scalars;
pub use reduce_strength::reduce_strength;
pub use remove_unused::remove_unused;
pub use rewriter::Rewriter;
pub use shape::{constant_step, size};
pub use split_choices::split_pointer_choices;
pub use structure_exits::structure_exits;
pub use unroll::{constant_trips, unroll};
