//! Conversion to SPMD: all threads of a block run the code between the parallel regions, in place of one main thread
//! that wakes the others.
//!
//! Every thread then computes the values that the regions need, and nothing is passed through memory. What must happen
//! once is guarded.

mod guards;

use polygpu_ir::{Function, Inst, Module, Remarks, Type};

use super::calls::Calls;
use super::{build_before, on_line};
use crate::device_runtime::names::{self, Mode};
use crate::regions::is_in_region;

const PASS: &str = "spmd";

pub fn convert_to_spmd(module: &mut Module, remarks: &mut Remarks) -> bool {
    names::declare(module);
    let calls = Calls::new(module);
    let mut changed = false;
    for (index, f) in module.functions.iter_mut().enumerate() {
        let Some((Mode::Generic | Mode::Specialized, init)) = Mode::of(f) else { continue };
        // Without a parallel region there are no workers to do away with.
        if !calls.function_forks(index) {
            continue;
        }
        if let Some(obstacle) = obstacle(f, &calls) {
            remarks.missed(PASS, f.loc, format!("the target region keeps its main thread: {obstacle}"));
            continue;
        }
        let guards = match guards::guard_sequential_code(f, &calls) {
            0 => String::new(),
            1 => ", with 1 guard around side effects".into(),
            count => format!(", with {count} guards around side effects"),
        };
        remarks.done(PASS, f.loc, format!("the target region runs as SPMD{guards}"));
        set_mode(f, init, Mode::Spmd);
        changed = true;
    }
    changed
}

pub fn set_mode(f: &mut Function, init: Inst, mode: Mode) {
    f[init].args[0] = build_before(f, init, |builder| builder.int(Type::I32, mode as i64));
}

/// A call outside the parallel regions is made by one thread, so it must do nothing that the others need.
fn obstacle(f: &Function, calls: &Calls) -> Option<String> {
    f.walk(f.body()).into_iter().find_map(|inst| {
        let callee = calls.defined_callee(f, inst).filter(|_| !is_in_region(f, inst))?;
        let what = match (calls.function_forks(callee), calls.function_sets(callee)) {
            (true, _) => "starts a parallel region",
            (_, true) => "sets a control variable",
            _ => return None,
        };
        let (name, line) = (names::callee(f, inst)?, on_line(f[inst].loc));
        Some(format!("`{name}`{line} {what} and is not inlined; do that in a smaller function that is not recursive"))
    })
}
