//! Induction variables: finds the counter of a `loop`, and computes from it whatever else steps along.

mod closed_form;
mod counting;
mod early_exit;
mod exit_test;
mod linear_test;
mod period;
mod quadratic;
mod recurrence;
mod rotation;

use polygpu_ir::{Function, Op, Remarks};

pub use self::early_exit::flag_early_exits;
pub use self::quadratic::quadratic_induction;
pub use self::rotation::rotate_buffers;
use crate::rewriter::Rewriter;

/// Turns each `loop` whose one exit tests a counter into a `for`, and replaces the carried integers and pointers of
/// every `for` that have an invariant step by closed forms. It expects [`fold`](crate::fold) to have run.
///
/// Inner loops go first. Their final values are closed forms too, so a variable that steps through a whole nest
/// has an invariant step in the outer loop if the inner trip count is invariant.
pub fn induction(f: &mut Function, _: &mut Remarks) -> bool {
    count_loops(f, false)
}

/// As [`induction`], and for loops whose step is a variable too. Counting those takes a division, which pays only
/// where it makes subscripts affine.
pub fn induction_with_variable_steps(f: &mut Function, _: &mut Remarks) -> bool {
    count_loops(f, true)
}

fn count_loops(f: &mut Function, may_divide: bool) -> bool {
    Rewriter::run_inside_out(f, |r, inst| {
        if !r.f[inst].op.is_loop() {
            return r.keep(inst);
        }
        r.resolve_inside(inst);
        if r.f[inst].op != Op::Loop {
            closed_form::place_with_closed_forms(r, inst);
        } else if counting::count(r, inst, may_divide).is_none() {
            r.keep(inst);
        }
    })
}
