//! The state of printing one function, and the choice of code for each instruction.

use std::fmt::{self, Write};

use polygpu_arch::Arch;
use polygpu_ir::{Diagnostic, Function, GridRegister, Inst, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::VPRINTF;
use super::coalesce::Uses;
use super::control::Label;
use super::registers::{Class, Operand, Place, Register, Sign, exact_type};
use crate::device::unprintable;

/// Prints one instruction.
macro_rules! emit {
    ($printer:expr, $($format:tt)*) => { $printer.line(format_args!($($format)*)) };
}

/// Prints an instruction that writes its first operand: `assign!(printer, register, "add.s32", a, b)`.
macro_rules! assign {
    ($printer:expr, $destination:expr, $opcode:literal $(, $operand:expr)+) => {{
        let destination = $destination;
        $printer.assign(destination, format_args!($opcode), &[$(&$operand),+])
    }};
}

pub(super) use {assign, emit};

pub struct Printer<'m> {
    pub arch: &'m Arch,
    pub imports: &'m FxHashSet<&'m str>,
    pub function: &'m Function,
    pub uses: Uses,
    /// The declarations of local and shared memory.
    pub variables: Vec<String>,
    pub code: String,
    pub places: FxHashMap<Value, Place>,
    /// The registers that values which are yet to be defined should go to.
    pub wishes: FxHashMap<Value, Register>,
    /// Where a `break` out of each instruction goes.
    pub exits: FxHashMap<Inst, Label>,
    pub label_count: u32,
    register_counts: [u32; Class::ALL.len()],
}

impl<'m> Printer<'m> {
    /// The body of `function`, in its braces.
    pub fn body(arch: &'m Arch, imports: &'m FxHashSet<&str>, function: &'m Function) -> Result<String, Diagnostic> {
        let (variables, code, places, wishes, exits, label_count, register_counts) = Default::default();
        let uses = Uses::of(function);
        let mut printer = Printer {
            arch,
            imports,
            function,
            uses,
            variables,
            code,
            places,
            wishes,
            exits,
            label_count,
            register_counts,
        };
        printer.load_parameters();
        printer.block(function.body(), &[], &[])?;
        let classes = Class::ALL.into_iter().zip(printer.register_counts).filter(|&(_, count)| count > 0);
        let registers = classes.map(|(class, count)| format!(".reg .{} {}<{count}>", class.untyped(), class.prefix()));
        let declarations: String = registers.chain(printer.variables).map(|line| format!("\t{line};\n")).collect();
        Ok(format!("{{\n{declarations}\n{}}}\n", printer.code))
    }

    pub fn line(&mut self, instruction: fmt::Arguments) {
        writeln!(self.code, "\t{instruction};").expect("a string takes any text");
    }

    pub fn assign(&mut self, destination: Register, opcode: fmt::Arguments, operands: &[&dyn fmt::Display]) -> Operand {
        let operands = fmt::from_fn(|f| operands.iter().try_for_each(|operand| write!(f, ", {operand}")));
        emit!(self, "{opcode} {destination}{operands}");
        Operand::Register(destination)
    }

    pub fn fresh(&mut self, class: Class) -> Register {
        let count = &mut self.register_counts[class as usize];
        *count += 1;
        Register { class, number: *count - 1 }
    }

    pub fn class(&self, value: Value) -> Class {
        Class::of(self.function.ty(value))
    }

    pub fn bind(&mut self, value: Value, base: Operand) {
        self.places.insert(value, Place { base, offset: 0 });
    }

    /// The register in which `value` is to be computed.
    pub fn define(&mut self, value: Value) -> Register {
        let register = self.wishes.remove(&value).unwrap_or_else(|| self.fresh(self.class(value)));
        self.bind(value, Operand::Register(register));
        register
    }

    pub fn operand(&mut self, value: Value) -> Operand {
        let Place { base, offset } = self.places[&value];
        if offset == 0 {
            return base;
        }
        let class = self.class(value);
        let ty = class.typed(Sign::Signed);
        assign!(self, self.fresh(class), "add.{ty}", base, offset)
    }

    /// For the positions that take no immediate.
    pub fn in_register(&mut self, operand: Operand) -> Operand {
        let Operand::Immediate(class, _) = operand else { return operand };
        let ty = class.untyped();
        assign!(self, self.fresh(class), "mov.{ty}", operand)
    }

    pub fn register(&mut self, value: Value) -> Operand {
        let operand = self.operand(value);
        self.in_register(operand)
    }

    /// `operand`, of type `ty`, with the upper bits of its register set as `sign` says.
    pub fn extend(&mut self, operand: Operand, ty: Type, sign: Sign) -> Operand {
        match operand {
            _ if !matches!(ty, Type::I8 | Type::I16) => operand,
            Operand::Immediate(class, bits) => {
                Operand::Immediate(class, if sign == Sign::Signed { ty.wrap(bits) } else { ty.unsigned(bits) as i64 })
            }
            Operand::Register(_) => {
                let (to, from) = (Class::B32.typed(sign), exact_type(ty, sign));
                assign!(self, self.fresh(Class::B32), "cvt.{to}.{from}", operand)
            }
        }
    }

    pub fn extended(&mut self, value: Value, sign: Sign) -> Operand {
        let operand = self.operand(value);
        self.extend(operand, self.function.ty(value), sign)
    }

    /// An integer or a pointer in a register of another width: truncated or extended.
    pub fn resized(&mut self, value: Value, class: Class, sign: Sign) -> Operand {
        match self.extended(value, sign) {
            operand if self.class(value) == class => operand,
            Operand::Immediate(Class::B32, bits) if sign == Sign::Unsigned => {
                Operand::Immediate(class, (bits as u32).into())
            }
            Operand::Immediate(_, bits) => Operand::Immediate(class, (bits as i32).into()),
            operand => {
                let sign = if class == Class::B32 { Sign::Unsigned } else { sign };
                let (to, from) = (class.typed(sign), self.class(value).typed(sign));
                assign!(self, self.fresh(class), "cvt.{to}.{from}", operand)
            }
        }
    }

    /// Any instruction that is not control flow.
    pub fn operation(&mut self, inst: Inst) -> Result<(), Diagnostic> {
        let data = &self.function[inst];
        let (args, result) = (&data.args[..], || data.results[0]);
        match data.op {
            Op::Const(bits) => self.bind(result(), Operand::Immediate(self.class(result()), bits)),
            Op::Binary(op) if self.divide_by_constant(op, args[0], args[1], result()) => {}
            Op::Binary(op) => self.binary(op, args[0], args[1], result()),
            Op::Unary(op) => self.unary(op, args[0], result()),
            Op::Fma => {
                let [a, b, c] = [0, 1, 2].map(|position| self.operand(args[position]));
                let ty = self.class(result()).untyped();
                assign!(self, self.define(result()), "fma.rn.{ty}", a, b, c);
            }
            Op::Compare(op) => {
                let destination = self.define(result());
                self.compare(op, args[0], args[1], destination);
            }
            Op::Select => self.select(args[0], args[1], args[2], result()),
            Op::Cast(op) => self.cast(op, args[0], result()),
            Op::Index => self.index(args[0], args[1], args[2], result()),
            Op::Field(offset) => self.field(args[0], offset, result()),
            Op::Load => self.load(args[0], data.flags, result()),
            Op::Store => self.store(args[0], args[1]),
            Op::Alloca { bytes, align } => self.alloca(bytes, align, result()),
            Op::Call(ref name) | Op::Address(ref name) if self.imports.contains(&**name) && &**name != VPRINTF => {
                return Err(unprintable(data));
            }
            Op::Address(ref name) => _ = assign!(self, self.define(result()), "mov.u64", super::symbol_name(name)),
            Op::Call(ref name) => self.call(name, data),
            Op::Grid(register, axis) => {
                let name = match register {
                    GridRegister::ThreadIndex => "tid",
                    GridRegister::BlockIndex => "ctaid",
                    GridRegister::BlockCount => "nctaid",
                    GridRegister::BlockSize => "ntid",
                };
                assign!(self, self.define(result()), "mov.u32", format!("%{name}.{}", char::from(b'x' + axis)));
            }
            Op::Barrier => emit!(self, "bar.sync 0"),
            Op::BarrierAny => self.barrier_any(args[0], result()),
            Op::ShuffleDown => self.shuffle_down(args[0], args[1], args[2], result()),
            Op::IsLocal => {
                let pointer = self.register(args[0]);
                assign!(self, self.define(result()), "isspacep.local", pointer);
            }
            Op::Atomic(atomic) => self.atomic(atomic, data)?,
            Op::Bulk(op) => self.bulk(op, data)?,
            Op::Fence => emit!(self, "fence.sc.gpu"),
            Op::Trap => emit!(self, "trap"),
            _ => return Err(unprintable(data)),
        }
        Ok(())
    }
}
