//! Headers, parameters, calls and returns.

use polygpu_ir::{ANY_BLOCK, Diagnostic, Function, InstData, Linkage, Module, Op, Space, Type, Value};
use polygpu_opt::CallGraph;

use super::control::Label;
use super::printer::{Printer, Shared, compute, emit, joined, symbol, type_name};

/// If the copies of a function added more instructions than this, they would take too long to compile.
const MAX_GROWTH: usize = 8_000;

/// Whether each function of the module is to be inlined everywhere. A call needs a stack in scratch memory, and saves
/// registers there.
pub fn are_inlined(module: &Module) -> Vec<bool> {
    let graph = CallGraph::new(module);
    let (mut sizes, mut inlined) = (vec![0; module.functions.len()], vec![false; module.functions.len()]);
    let mut calls = vec![0usize; module.functions.len()];
    for function in &module.functions {
        for inst in function.walk(function.body()) {
            if let Op::Call(callee) = &function[inst].op {
                calls[graph.indices[callee]] += 1;
            }
        }
    }
    for index in graph.reached_from(0..module.functions.len()) {
        let function = &module.functions[index];
        let size = |inst| match &function[inst].op {
            Op::Call(callee) if inlined[graph.indices[callee]] => sizes[graph.indices[callee]],
            _ => 1,
        };
        sizes[index] = function.walk(function.body()).into_iter().map(size).sum();
        inlined[index] = sizes[index] * calls[index].saturating_sub(1) <= MAX_GROWTH && !graph.is_recursive(index);
    }
    inlined
}

/// Several results are one struct.
fn result_type(types: &[Type]) -> String {
    match *types {
        [] => "void".into(),
        [only] => type_name(only).into(),
        _ => format!("{{ {} }}", joined(types.iter().map(|&ty| type_name(ty)))),
    }
}

/// LLVM moves the accesses through a `noalias` pointer across barriers, which know nothing of it.
fn may_hear_from_other_threads(function: &Function) -> bool {
    let listens = |inst| matches!(function[inst].op, Op::Barrier | Op::BarrierAny | Op::Fence | Op::Call(_));
    function.walk(function.body()).into_iter().any(listens)
}

impl<'m> Printer<'_, 'm> {
    pub fn definition(shared: &mut Shared<'m>, function: &'m Function, is_inlined: bool) -> Result<String, Diagnostic> {
        let (entry, code, exits, waiting_loops, count) = Default::default();
        let mut printer = Printer { shared, function, entry, code, label: Label(0), exits, waiting_loops, count };
        let header = match function.linkage {
            Linkage::Kernel { block } => printer.kernel_header(block),
            _ => {
                let (result, name) = (result_type(&function.result_types), symbol(&function.name));
                let parameters = joined(function.params().iter().map(|&parameter| printer.typed(parameter)));
                let inlining = if is_inlined { "alwaysinline" } else { "noinline" };
                format!("internal {result} {name}({parameters}) {inlining} convergent nounwind")
            }
        };
        printer.block(function.body(), Label(0))?;
        Ok(format!("\ndefine {header} {{\nb0:\n{}{}}}\n", printer.entry, printer.code))
    }

    fn kernel_header(&mut self, block @ [x, y, z]: [u32; 3]) -> String {
        let function = self.function;
        let keeps_promises = !may_hear_from_other_threads(function);
        let parameters = joined(function.params().iter().map(|&parameter| self.slot(parameter, keeps_promises)));
        let sizes = match block {
            ANY_BLOCK => "\"1,1024\"".into(),
            _ => format!("\"{0},{0}\" !reqd_work_group_size !{{i32 {x}, i32 {y}, i32 {z}}}", x * y * z),
        };
        format!(
            "protected amdgpu_kernel void @{}({parameters}) convergent nounwind \"uniform-work-group-size\"=\"true\" \
             \"amdgpu-flat-work-group-size\"={sizes}",
            function.name
        )
    }

    /// Declares the eight bytes of a kernel's parameter, of which a narrow one takes the lowest.
    fn slot(&mut self, parameter: Value, keeps_promises: bool) -> String {
        let (ty, slot) = (self.function.ty(parameter), format!("%{parameter}.slot"));
        let instruction = match ty {
            Type::Ptr(Space::Generic | Space::Global) => {
                self.define(parameter, &self.convert_pointer(Space::Global, &slot, parameter));
                let is_alone = keeps_promises && self.function.noalias.contains(&parameter);
                return format!("ptr addrspace(1) {}{slot}", if is_alone { "noalias " } else { "" });
            }
            Type::Ptr(_) => format!("inttoptr i64 {slot}"),
            Type::I64 | Type::F64 => format!("bitcast i64 {slot}"),
            Type::F32 => format!("bitcast i32 {}", compute!(self, "trunc i64 {slot} to i32")),
            Type::Bool | Type::I8 | Type::I16 | Type::I32 => format!("trunc i64 {slot}"),
        };
        self.define(parameter, &format!("{instruction} to {}", type_name(ty)));
        format!("i64 {slot}")
    }

    pub fn call(&self, name: &str, data: &InstData) -> String {
        let arguments = joined(data.args.iter().map(|&argument| self.typed(argument)));
        format!("call {} {}({arguments})", result_type(&self.function.types(&data.results)), symbol(name))
    }

    /// Defines the several results of a call or of a vector's load.
    pub fn take_apart(&mut self, data: &InstData, instruction: &str) {
        let whole = self.named(instruction);
        let extraction = match data.op {
            Op::Call(_) => format!("extractvalue {} {whole},", result_type(&self.function.types(&data.results))),
            _ => format!("extractelement {} {whole}, i32", self.vector_type(&data.results)),
        };
        for (position, &result) in data.results.iter().enumerate() {
            self.define(result, &format!("{extraction} {position}"));
        }
    }

    pub fn return_(&mut self, values: &[Value]) {
        let ty = result_type(&self.function.types(values));
        let operand = match *values {
            [] => return self.line("ret void"),
            [only] => self.operand(only),
            _ => values.iter().enumerate().fold("poison".to_owned(), |whole, (position, &value)| {
                compute!(self, "insertvalue {ty} {whole}, {}, {position}", self.typed(value))
            }),
        };
        emit!(self, "ret {ty} {operand}");
    }
}
