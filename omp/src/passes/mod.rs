//! The optional passes on a kernel module. Each is one function in a file of its own, and gives whether it changed
//! anything.
//!
//! [`infer_address_spaces`] and [`eliminate_barriers`] take any kernel module. [`internalize`] comes before the
//! lowering, and the others between the lowering and the link with the device runtime, while parallel regions are still
//! blocks and runtime functions still calls.

mod address_spaces;
mod barrier_elim;
mod calls;
mod control_variables;
mod deduplicate_calls;
mod domains;
mod early_inlining;
mod fold_runtime;
mod heap_sites;
mod heap_to_shared;
mod heap_to_stack;
mod internalize;
mod pointer_flow;
mod spmd;
mod state_machine;

pub use address_spaces::infer_address_spaces;
pub use barrier_elim::eliminate_barriers;
pub use control_variables::track_control_variables;
pub use deduplicate_calls::deduplicate_calls;
pub use domains::report_execution_domains;
pub use early_inlining::inlines_early;
pub use fold_runtime::fold_runtime;
pub use heap_to_shared::heap_to_shared;
pub use heap_to_stack::heap_to_stack;
pub use internalize::internalize;
pub use spmd::convert_to_spmd;
pub use state_machine::specialize_state_machines;

use polygpu_ir::{Block, Builder, Function, Inst, Loc, Op};

/// A pass that runs twice says what it has missed only when no later run can do it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Run {
    Early,
    Last,
}

/// Refills every block of `f`, inner ones first. `visit` builds what goes before an instruction, and gives whether the
/// instruction itself stays.
fn rewrite(f: &mut Function, mut visit: impl FnMut(&mut Builder, Inst) -> bool) {
    fn refill(f: &mut Function, block: Block, visit: &mut impl FnMut(&mut Builder, Inst) -> bool) {
        for inst in f.take_insts(block) {
            f[inst].blocks.clone().into_iter().for_each(|inner| refill(f, inner, visit));
            if visit(&mut Builder { block, loc: f[inst].loc, function: f }, inst) {
                f.append(block, inst);
            }
        }
    }
    refill(f, f.body(), &mut visit);
}

/// Puts what `build` builds before `next`.
fn build_before<T>(f: &mut Function, next: Inst, build: impl FnOnce(&mut Builder) -> T) -> T {
    let (block, position, loc) = (f.parent(next), f.position(next), f[next].loc);
    let insts = f.take_insts(block);
    insts[..position].iter().for_each(|&inst| f.append(block, inst));
    let built = build(&mut Builder { function: f, block, loc });
    insts[position..].iter().for_each(|&inst| f.append(block, inst));
    built
}

/// The first instruction of `block` before which a runtime function may be called.
fn first_place(f: &Function, block: Block) -> Inst {
    let init = crate::device_runtime::names::Mode::of(f).filter(|_| block == f.body());
    let rest = &f.insts(block)[init.map_or(0, |(_, init)| f.position(init) + 1)..];
    rest.iter().copied().find(|&inst| !matches!(f[inst].op, Op::Const(_))).expect("a block ends with a terminator")
}

/// ` (line N)`, to follow the cause that a remark names.
fn on_line(loc: Loc) -> String {
    if loc.line == 0 { String::new() } else { format!(" (line {})", loc.line) }
}
