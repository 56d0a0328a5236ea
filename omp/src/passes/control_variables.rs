//! Follows the number of threads from `omp_set_num_threads` to `omp_get_max_threads` and to the parallel regions.
//!
//! A parallel region inherits the setting, and what is set inside it ends with it.

use polygpu_ir::{Binary, Block, Function, Inst, Loc, Module, Op, Remarks, Value, ValueMap};

use super::calls::Calls;
use super::{build_before, on_line};
use crate::device_runtime::names::{self, MAX_THREADS, SET_NUM_THREADS, THREAD_LIMIT};

const PASS: &str = "fold-control-variables";

pub fn track_control_variables(module: &mut Module, remarks: &mut Remarks) -> bool {
    names::declare(module);
    let calls = Calls::new(module);
    let mut changed = false;
    for f in &mut module.functions {
        let start = if f.is_kernel() { Setting::Default } else { Setting::OfCaller };
        let mut tracker = Tracker { calls: &calls, remarks, replacements: ValueMap::default(), changed: false };
        tracker.visit_block(f, f.body(), start);
        f.replace_uses(&tracker.replacements);
        changed |= tracker.changed;
    }
    changed
}

#[derive(Clone, Copy)]
enum Setting {
    /// Nothing has been set, so the variable holds the thread limit.
    Default,
    /// The operand of the last setter.
    Given(Value),
    OfCaller,
    /// What is at this place may have changed it.
    Lost(Loc),
}

struct Tracker<'a> {
    calls: &'a Calls,
    remarks: &'a mut Remarks,
    replacements: ValueMap,
    changed: bool,
}

impl Tracker<'_> {
    fn visit_block(&mut self, f: &mut Function, block: Block, mut setting: Setting) {
        for inst in f.insts(block).to_vec() {
            match self.calls.routine(f, inst) {
                Some(SET_NUM_THREADS) => setting = Setting::Given(f[inst].args[0]),
                Some(MAX_THREADS) => self.visit_getter(f, inst, setting),
                Some(_) => {}
                None if f[inst].op.is_parallel_region() => {
                    self.visit_region(f, inst, setting);
                    self.visit_block(f, f[inst].blocks[0], setting);
                }
                None => {
                    let after = self.change_inside(f, inst).map_or(setting, Setting::Lost);
                    let inside = if matches!(f[inst].op, Op::If | Op::Scope) { setting } else { after };
                    f[inst].blocks.clone().into_iter().for_each(|inner| self.visit_block(f, inner, inside));
                    setting = after;
                }
            }
        }
    }

    /// Where `inst`, or something that it holds outside parallel regions, may set a variable.
    fn change_inside(&self, f: &Function, inst: Inst) -> Option<Loc> {
        if f[inst].op.is_parallel_region() {
            return None;
        }
        let mut inner = f[inst].blocks.iter().flat_map(|&block| f.insts(block));
        self.calls.sets(f, inst).then_some(f[inst].loc).or_else(|| inner.find_map(|&it| self.change_inside(f, it)))
    }

    fn visit_getter(&mut self, f: &mut Function, getter: Inst, setting: Setting) {
        let loc = f[getter].loc;
        let what = match setting {
            Setting::Default => {
                f[getter].op = Op::Call(THREAD_LIMIT.into());
                "the thread limit"
            }
            Setting::Given(operand) => {
                let threads = stored_value(f, getter, operand);
                self.replacements.insert(f[getter].results[0], threads);
                f.remove(getter);
                "the value that was set"
            }
            Setting::OfCaller | Setting::Lost(_) => {
                let reason = match setting {
                    Setting::Lost(cause) => format!("a branch, loop or call may have set it{}", on_line(cause)),
                    _ => format!("a caller of `{}` may have set it", f.name),
                };
                let message = format!("`{MAX_THREADS}` is not folded: {reason}; keep the number in a variable");
                return self.remarks.missed(PASS, loc, message);
            }
        };
        self.remarks.done(PASS, loc, format!("replaced `{MAX_THREADS}` by {what}"));
        self.changed = true;
    }

    fn visit_region(&mut self, f: &mut Function, region: Inst, setting: Setting) {
        if let (Setting::Given(operand), Some(0)) = (setting, f.constant(f[region].args[0])) {
            f[region].args[0] = stored_value(f, region, operand);
            self.remarks.done(PASS, f[region].loc, "the region asks directly for the number of threads that was set");
            self.changed = true;
        }
    }
}

/// What the setter makes of its operand, built before `user`.
fn stored_value(f: &mut Function, user: Inst, operand: Value) -> Value {
    build_before(f, user, |builder| builder.binary_int(Binary::SMax, operand, 1))
}
