//! Says what keeps a subscript from being affine.

use polygpu_ir::{Binary, Def, Function, Inst, Op, Value};

use crate::affine::Analysis;
use crate::paths::sources;

/// The end of a sentence about the subscript.
pub fn explain(analysis: &mut Analysis, subscript: [Value; 2]) -> String {
    let mut values = sources(&analysis.function, subscript);
    values.retain(|value| !analysis.invariants.contains(value));
    let cause = values.into_iter().rev().find_map(|value| cause(analysis, value));
    cause.unwrap_or_else(|| "is not an affine function of the loop counters".into())
}

fn is_slot(function: &Function, inst: Inst) -> bool {
    matches!(function[inst].op, Op::Alloca { .. }) || function[inst].args.first() == function.params().last()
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
        // What a loop carries may be in a slot by now.
        Op::Load if function.def_inst(data.args[0]).is_none_or(|slot| !is_slot(function, slot)) => {
            "depends on data that is read in the loop".into()
        }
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
