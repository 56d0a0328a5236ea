//! Says what keeps a subscript from being affine.

use polygpu_ir::{Binary, Def, Function, Inst, Op, Value};

use crate::affine::Analysis;
use crate::paths::sources;
use crate::{Access, Scop};

impl Scop {
    /// The end of a sentence about the subscript of an indirect access.
    pub fn why_indirect(&self, access: &Access) -> &'static str {
        let is_data = |value: &Value| {
            !self.invariants.contains(value)
                && self.function.def_inst(*value).is_some_and(|inst| loads_data(&self.function, inst))
        };
        let parts = sources(&self.function, self.data_of(access));
        if parts.iter().any(is_data) { "depends on data" } else { "is not affine" }
    }
}

/// The end of a sentence about the subscript.
pub fn explain(analysis: &mut Analysis, subscript: [Value; 2]) -> String {
    let mut values = sources(&analysis.function, subscript);
    values.retain(|value| !analysis.invariants.contains(value));
    let cause = values.into_iter().rev().find_map(|value| cause(analysis, value));
    cause.unwrap_or_else(|| "is not an affine function of the loop counters".into())
}

/// A load from a slot does not count: what a loop carries may be in one by now.
fn loads_data(function: &Function, inst: Inst) -> bool {
    let is_slot = |address: Inst| {
        matches!(function[address].op, Op::Alloca { .. }) || function[address].args.first() == function.params().last()
    };
    function[inst].op == Op::Load && !function.def_inst(function[inst].args[0]).is_some_and(is_slot)
}

fn cause(analysis: &mut Analysis, value: Value) -> Option<String> {
    if analysis.affine(value).is_some() {
        return None;
    }
    let function = &analysis.function;
    let name = function.names.get(&value).map_or("a value".into(), |name| format!("`{name}`"));
    let (inst, position) = match function.def(value) {
        Def::Result(inst, position) => (inst, position),
        Def::Param(block, position) => (function.owner(block)?, position),
    };
    let (data, varies) = (&function[inst], |value: &Value| !analysis.invariants.contains(value));
    Some(match data.op {
        Op::Loop => format!("uses {name} from a loop whose number of iterations is not known when it starts"),
        Op::For { .. } if position == 0 => format!("uses {name} from a loop whose bounds are not affine"),
        _ if loads_data(function, inst) => "depends on data that is read in the loop".into(),
        Op::For { .. } | Op::Load => format!("uses {name}, which does not change by the same amount in each iteration"),
        Op::Binary(Binary::Mul) if data.args.iter().all(varies) => "multiplies loop counters".into(),
        Op::Binary(Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem)
            if function.constant(data.args[1]).is_none() =>
        {
            "has a division or remainder by a variable".into()
        }
        _ => return None,
    })
}
