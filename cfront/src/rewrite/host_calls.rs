//! The C function through which a region prints and reads clocks, and what keeps its output from being made twice.
//!
//! The function counts the output that it makes. If the device then fails, the original code starts over, and leaves
//! out as many of its output statements.

use super::prelude::slot_member;
use super::{Additions, Edit, Region};
use crate::ast::Unit;
use crate::lower::{Argument, HostCall};
use crate::source::Offset;

/// A local of the call site.
pub const OUTPUT_COUNT: &str = "__polygpu_printed";

/// For the range that starts at this offset.
pub fn function_name(start: Offset) -> String {
    format!("__polygpu_host_{start}")
}

impl Additions {
    pub(super) fn add_host_calls(&mut self, unit: &Unit, region: &Region) {
        if region.host_calls.is_empty() {
            return;
        }
        let name = function_name(region.span.start);
        let header = format!("static void {name}(union __polygpu_slot *__slots, unsigned long *__printed)");
        let cases = region.host_calls.iter().enumerate();
        let cases: String =
            cases.map(|(number, call)| format!("  case {number}: {} break;\n", case(unit, call))).collect();
        self.prelude += &format!("{header};\n");
        self.epilogue +=
            &format!("{header} {{\n  switch (__slots[0].{}) {{\n{cases}  }}\n}}\n", slot_member(polygpu_ir::Type::I64));
        for statement in region.host_calls.iter().flat_map(|call| &call.output) {
            self.insert((statement.start, format!("{OUTPUT_COUNT} ? (void){OUTPUT_COUNT}-- : (void)(")));
            self.edits.push(Edit { span: statement.end - 1..statement.end, text: ");".into() });
        }
    }
}

fn case(unit: &Unit, call: &HostCall) -> String {
    let mut slot = 0;
    let spell = |argument: &Argument| match argument {
        Argument::Text(text) => text.clone(),
        Argument::Value(ty) => {
            slot += 1;
            format!("__slots[{slot}].{}", slot_member(*ty))
        }
        Argument::Results => "(void *)__slots".into(),
    };
    let text = format!(
        "{}({})",
        unit.functions[call.callee].name,
        call.arguments.iter().map(spell).collect::<Vec<_>>().join(", ")
    );
    match call.result {
        Some(ty) => format!("__slots[0].{} = {text};", slot_member(ty)),
        None if call.output.is_some() => format!("{text}; ++*__printed;"),
        None => format!("{text};"),
    }
}
