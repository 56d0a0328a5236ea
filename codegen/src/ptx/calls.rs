//! Headers, parameters, calls and returns.
//!
//! A device function's results are one array with a slot for each, since the ABI has only one return value.

use polygpu_ir::{ANY_BLOCK, Bulk, Function, InstData, Linkage, Op, Type, Value};

use super::printer::{Printer, assign, emit};
use super::registers::{Class, Operand, Sign, exact_type};
use super::symbol_name;
use crate::device::SLOT_BYTES;

/// The one import that the driver defines.
pub const VPRINTF: &str = "vprintf";
pub const VPRINTF_DECLARATION: &str =
    "\n.extern .func (.param .b32 $count) vprintf(.param .b64 $format, .param .b64 $arguments);\n";

/// The PTX type in which a value is passed to or from a device function.
fn call_type(ty: Type) -> &'static str {
    if ty == Type::Bool { Class::B32 } else { Class::of(ty) }.untyped()
}

/// A kernel's narrow parameter is just the low bytes of its slot.
fn parameter_type(function: &Function, parameter: Value) -> &'static str {
    let ty = function.ty(parameter);
    if function.is_kernel() { exact_type(ty, Sign::Unsigned) } else { call_type(ty) }
}

fn results_declaration(name: &str, count: usize) -> String {
    format!(".param .align {SLOT_BYTES} .b8 {name}[{}]", count * SLOT_BYTES)
}

/// Left to itself, ptxas spills from a register tile to fit one more block on a multiprocessor. This says how few are
/// enough, from the most that a loop carries.
fn least_blocks(function: &Function, threads: u32) -> Option<u32> {
    /// So many threads can have 168 registers each.
    const RESIDENT_THREADS: u32 = 384;
    /// Shared memory keeps the blocks of a pipeline few anyway.
    const PIPELINED_THREADS: u32 = 640;
    let insts = function.walk(function.body()).into_iter();
    let is_pipelined = insts.clone().any(|inst| function[inst].op == Op::Bulk(Bulk::Commit));
    let loops = insts.filter(|&inst| function[inst].op.is_loop());
    let carried = |inst| function.types(&function[inst].args).into_iter().map(Type::bytes).sum::<u32>();
    match loops.map(carried).max()? {
        256.. => Some(1),
        128.. => Some((RESIDENT_THREADS / threads).max(1)),
        _ => is_pipelined.then_some((PIPELINED_THREADS / threads).max(1)),
    }
}

pub fn header(function: &Function) -> String {
    let declare = |(position, &value)| format!("\n\t.param .{} $parameter{position}", parameter_type(function, value));
    let parameters = function.params().iter().enumerate().map(declare).collect::<Vec<_>>().join(",");
    if function.linkage == (Linkage::Kernel { block: ANY_BLOCK }) {
        return format!(".visible .entry {}({parameters})", function.name);
    }
    if let Linkage::Kernel { block: [x, y, z] } = function.linkage {
        let blocks =
            least_blocks(function, x * y * z).map_or(String::new(), |least| format!("\n.minnctapersm {least}"));
        return format!(".visible .entry {}({parameters})\n.reqntid {x}, {y}, {z}{blocks}", function.name);
    }
    let results = match function.result_types.len() {
        0 => String::new(),
        count => format!("({}) ", results_declaration("$results", count)),
    };
    format!(".func {results}{}({parameters})", symbol_name(&function.name))
}

impl Printer<'_> {
    pub fn load_parameters(&mut self) {
        for (position, &value) in self.function.params().iter().enumerate() {
            if self.uses.is_used(value) {
                self.receive(value, parameter_type(self.function, value), &format!("[$parameter{position}]"));
            }
        }
    }

    fn receive(&mut self, value: Value, ty: &str, address: &str) {
        if self.class(value) == Class::Predicate {
            let number = assign!(self, self.fresh(Class::B32), "ld.param.{ty}", address);
            assign!(self, self.define(value), "setp.ne.u32", number, 0);
        } else {
            assign!(self, self.define(value), "ld.param.{ty}", address);
        }
    }

    /// `value` in a register of its [`call_type`].
    fn passed(&mut self, value: Value) -> Operand {
        let operand = self.register(value);
        if self.class(value) != Class::Predicate {
            return operand;
        }
        assign!(self, self.fresh(Class::B32), "selp.b32", 1, 0, operand)
    }

    pub fn call(&mut self, name: &str, data: &InstData) {
        let is_external = self.imports.contains(name);
        let operands: Vec<Operand> = data.args.iter().map(|&arg| self.passed(arg)).collect();
        let arguments: Vec<String> = (0..operands.len()).map(|position| format!("$argument{position}")).collect();
        self.code += "\t{\n";
        for ((argument, operand), &value) in arguments.iter().zip(operands).zip(&data.args) {
            let ty = call_type(self.function.ty(value));
            emit!(self, ".param .{ty} {argument}");
            emit!(self, "st.param.{ty} [{argument}], {operand}");
        }
        if is_external {
            emit!(self, ".param .b32 $returned");
        } else if !data.results.is_empty() {
            emit!(self, "{}", results_declaration("$returned", data.results.len()));
        }
        let results = if data.results.is_empty() { "" } else { "($returned), " };
        let callee = if is_external { name.into() } else { symbol_name(name) };
        emit!(self, "call {results}{callee}, ({})", arguments.join(", "));
        for (position, &value) in data.results.iter().enumerate() {
            self.receive(value, call_type(self.function.ty(value)), &format!("[$returned+{}]", position * SLOT_BYTES));
        }
        self.code += "\t}\n";
    }

    pub fn return_(&mut self, values: &[Value]) {
        for (position, &value) in values.iter().enumerate() {
            let (ty, operand) = (call_type(self.function.ty(value)), self.passed(value));
            emit!(self, "st.param.{ty} [$results+{}], {operand}", position * SLOT_BYTES);
        }
        emit!(self, "ret");
    }
}
