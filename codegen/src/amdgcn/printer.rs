//! The state of printing one function, and the choice of code for each instruction.

use std::collections::BTreeSet;
use std::fmt::{self, Write};

use polygpu_ir::{Bulk, Diagnostic, Function, Inst, Op, Space, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::control::{Edge, Label};
use crate::device::{symbol_name, unprintable};

/// Prints one instruction.
macro_rules! emit {
    ($printer:expr, $($format:tt)*) => {{
        let instruction = format!($($format)*);
        $printer.line(&instruction)
    }};
}

/// Prints an instruction with a result, and gives the result's name.
macro_rules! compute {
    ($printer:expr, $($format:tt)*) => {{
        let instruction = format!($($format)*);
        $printer.named(&instruction)
    }};
}

pub(super) use {compute, emit};

/// What the functions of a module have in common, and add to.
pub struct Shared<'m> {
    pub imports: FxHashSet<&'m str>,
    pub variables: String,
    pub declarations: BTreeSet<String>,
    /// Numbered from 1.
    pub metadata: Vec<String>,
}

pub struct Printer<'p, 'm> {
    pub shared: &'p mut Shared<'m>,
    pub function: &'m Function,
    /// The `alloca`s, which must come first.
    pub entry: String,
    pub code: String,
    /// The block that is being printed.
    pub label: Label,
    /// Where a `break` out of each instruction goes, and the edges that lead there so far.
    pub exits: FxHashMap<Inst, (Label, Vec<Edge>)>,
    /// How many loops enclose this place in which a lane may wait for another.
    pub waiting_loops: u32,
    /// How many temporaries and labels there are.
    pub count: u32,
}

pub fn type_name(ty: Type) -> &'static str {
    match ty {
        Type::Bool => "i1",
        Type::I8 => "i8",
        Type::I16 => "i16",
        Type::I32 => "i32",
        Type::I64 => "i64",
        Type::F32 => "float",
        Type::F64 => "double",
        Type::Ptr(Space::Generic) => "ptr",
        Type::Ptr(Space::Global) => "ptr addrspace(1)",
        Type::Ptr(Space::Shared) => "ptr addrspace(3)",
        Type::Ptr(Space::Local) => "ptr addrspace(5)",
    }
}

pub fn symbol(name: &str) -> String {
    format!("@\"{}\"", symbol_name(name))
}

pub fn joined(parts: impl IntoIterator<Item = impl fmt::Display>) -> String {
    parts.into_iter().map(|part| part.to_string()).collect::<Vec<_>>().join(", ")
}

impl Printer<'_, '_> {
    pub fn line(&mut self, instruction: &str) {
        writeln!(self.code, "  {instruction}").expect("a string takes any text");
    }

    pub fn number(&mut self) -> u32 {
        self.count += 1;
        self.count
    }

    pub fn named(&mut self, instruction: &str) -> String {
        let name = format!("%t{}", self.number());
        emit!(self, "{name} = {instruction}");
        name
    }

    pub fn define(&mut self, value: Value, instruction: &str) {
        emit!(self, "%{value} = {instruction}");
    }

    pub fn ty(&self, value: Value) -> &'static str {
        type_name(self.function.ty(value))
    }

    /// A value's name is known before it is defined, as a loop's first block needs.
    pub fn operand(&self, value: Value) -> String {
        match (self.function.constant(value), self.function.ty(value)) {
            (None, _) => format!("%{value}"),
            (Some(bits), Type::F32) => format!("bitcast (i32 {bits} to float)"),
            (Some(bits), Type::F64) => format!("0x{bits:016X}"),
            (Some(0), Type::Ptr(_)) => "null".into(),
            (Some(bits), Type::Ptr(_)) => format!("inttoptr (i64 {bits} to {})", self.ty(value)),
            (Some(bits), _) => bits.to_string(),
        }
    }

    pub fn typed(&self, value: Value) -> String {
        format!("{} {}", self.ty(value), self.operand(value))
    }

    /// The call of `llvm.NAME`, which is declared with it.
    pub fn intrinsic(&mut self, result: &str, name: &str, arguments: &[(&str, String)]) -> String {
        let types = joined(arguments.iter().map(|(ty, _)| ty));
        self.shared.declarations.insert(format!("declare {result} @llvm.{name}({types})"));
        format!("call {result} @llvm.{name}({})", joined(arguments.iter().map(|(ty, value)| format!("{ty} {value}"))))
    }

    /// The name of a new metadata node. `node` is given that name.
    pub fn metadata(&mut self, node: impl FnOnce(&str) -> String) -> String {
        let name = format!("!{}", self.shared.metadata.len() + 1);
        self.shared.metadata.push(node(&name));
        name
    }

    /// Any instruction that is not control flow.
    pub fn operation(&mut self, inst: Inst) -> Result<(), Diagnostic> {
        let data = &self.function[inst];
        let (args, result) = (&data.args[..], || data.results[0]);
        let instruction = match data.op {
            Op::Const(_) => return Ok(()),
            Op::Binary(op) => self.binary(op, args[0], args[1]),
            Op::Unary(op) => self.unary(op, args[0]),
            Op::Fma => self.overloaded("fma", args),
            Op::Compare(op) => self.compare(op, &self.operand(args[0]), args[1]),
            Op::Select => format!("select {}", joined(args.iter().map(|&arg| self.typed(arg)))),
            Op::Cast(op) => self.cast(op, args[0], self.function.ty(result())),
            Op::Index => self.index(args[0], args[1], args[2]),
            Op::Field(offset) => format!("getelementptr i8, {}, i64 {offset}", self.typed(args[0])),
            Op::Load => self.load(data),
            Op::Store => self.store(args[0], args[1]),
            Op::Alloca { bytes, align } => self.alloca(bytes, align, result()),
            Op::Call(ref name) | Op::Address(ref name) if self.shared.imports.contains(&**name) => {
                return Err(unprintable(data));
            }
            Op::Address(ref name) => self.convert_pointer(Space::Global, &symbol(name), result()),
            Op::Call(ref name) => self.call(name, data),
            Op::Grid(register, axis) => self.grid(register, axis),
            Op::Barrier => "call void @polygpu.barrier()".into(),
            Op::BarrierAny => format!("call i1 @polygpu.barrier_any({})", self.typed(args[0])),
            Op::ShuffleDown => {
                format!("call i32 @polygpu.shuffle_down({})", joined(args.iter().map(|&arg| self.typed(arg))))
            }
            Op::IsLocal => self.intrinsic("i1", "amdgcn.is.private", &[("ptr", self.operand(args[0]))]),
            Op::Atomic(atomic) => self.atomic(atomic, data)?,
            Op::Bulk(Bulk::Load) => self.load_vector(args[0], &data.results),
            Op::Bulk(Bulk::Store) => self.store_vector(args[0], &args[1..]),
            Op::Fence => "fence syncscope(\"agent\") seq_cst".into(),
            // At a real trap, HIP ends the process before we can say why. The device runtime has noted the failure.
            // If LLVM knew that this is the end, it would put it off until the other lanes have finished, and they may be
            // waiting for this one.
            Op::Trap => "call void asm sideeffect \"s_endpgm\", \"~{memory}\"() nounwind".into(),
            _ => return Err(unprintable(data)),
        };
        match data.results[..] {
            [] => self.line(&instruction),
            [only] => self.define(only, &instruction),
            _ => self.take_apart(data, &instruction),
        }
        Ok(())
    }
}
