//! Gives a statement its meaning. Each family of instructions takes the modifiers and operands that it knows, and
//! whatever is left over is an error.

mod bits;
mod compare;
mod control;
mod convert;
mod float;
mod integer;
mod memory;
mod movement;
mod operands;
mod warp;

use super::statement::{Statement, Syntax};
use super::{Loader, Result};
use crate::lanes::LaneFunction;
use crate::program::instruction::{Guard, Instruction, Kind, Operand, Register};
use crate::program::types::Type;

struct Decoder<'l, 'a> {
    loader: &'l mut Loader<'a>,
    opcode: &'a str,
    modifiers: Vec<&'a str>,
    operands: std::vec::IntoIter<Syntax<'a>>,
    scratch: std::ops::Range<u32>,
    decoded: Vec<Kind>,
    /// The labels of the branch, which is the last decoded instruction.
    labels: Vec<&'a str>,
}

pub fn decode<'a>(loader: &mut Loader<'a>, statement: Statement<'a>, mut guard: Option<Guard>) -> Result<()> {
    let Statement { opcode, modifiers, operands } = statement;
    let mut decoder = Decoder {
        loader,
        opcode,
        modifiers: modifiers.clone(),
        operands: operands.into_iter(),
        scratch: Register::SCRATCH.start + 1..Register::SCRATCH.end,
        decoded: Vec::new(),
        labels: Vec::new(),
    };
    decoder.instruction().map_err(|message| format!("`{opcode}{}`: {message}", modifiers.concat()))?;
    let Decoder { decoded, labels, .. } = decoder;

    let instructions = &mut loader.body.function.instructions;
    if let Some(guard) = guard.as_mut().filter(|_| decoded.len() > 1) {
        // An early part could overwrite the guard of the later ones.
        let saved = Register(Register::SCRATCH.start);
        let kind = computation(copy(), saved, &[guard.predicate.into()]);
        instructions.push(Instruction { kind, guard: None, counted: false, rank: 0 });
        guard.predicate = saved;
    }
    for (part, kind) in decoded.into_iter().enumerate() {
        instructions.push(Instruction { kind, guard, counted: part == 0, rank: 0 });
    }
    if !labels.is_empty() {
        loader.body.branches.push((instructions.len() - 1, labels, loader.scopes.current));
    }
    Ok(())
}

fn computation(function: LaneFunction, destination: Register, given: &[Operand]) -> Kind {
    let mut sources = [Operand::ZERO; 4];
    sources[..given.len()].copy_from_slice(given);
    Kind::Compute { function, destination, sources }
}

fn copy() -> LaneFunction {
    LaneFunction::vector(|a, _, _| a)
}

fn sum() -> LaneFunction {
    LaneFunction::vector(|a, b, _| a.wrapping_add(b))
}

impl Decoder<'_, '_> {
    fn instruction(&mut self) -> Result<()> {
        let has_float_type = self.modifiers.iter().any(|modifier| Type::parse(modifier).is_some_and(Type::is_float));
        match self.opcode {
            "add" | "sub" | "mul" | "mad" | "fma" | "div" | "rcp" | "sqrt" | "rsqrt" | "sin" | "cos" | "lg2"
            | "ex2" | "tanh" | "abs" | "neg" | "min" | "max" | "copysign"
                if has_float_type =>
            {
                self.float_arithmetic()
            }
            "addc" | "subc" | "madc" => self.carry_arithmetic(),
            "add" | "sub" | "mad" if self.modifiers.contains(&".cc") => self.carry_arithmetic(),
            "mul" | "mad" | "mul24" | "mad24" => self.integer_product(),
            "add" | "sub" | "div" | "rem" | "abs" | "neg" | "min" | "max" | "sad" => self.integer_arithmetic(),
            "and" | "or" | "xor" | "not" | "cnot" => self.logic(),
            "shl" | "shr" => self.shift(),
            "shf" => self.funnel_shift(),
            "popc" | "clz" | "brev" | "bfind" => self.bit_scan(),
            "bfe" | "bfi" => self.bit_field(),
            "lop3" | "prmt" => self.bit_table(),
            "setp" => self.set_predicate(),
            "set" => self.set(),
            "selp" => self.select(),
            "slct" => self.select_by_sign(),
            "testp" => self.test_float(),
            "cvt" => self.convert(),
            "mov" => self.movement(),
            "cvta" => self.convert_address(),
            "isspacep" => self.test_address(),
            "activemask" => self.active_mask(),
            "ld" | "ldu" => self.load(),
            "st" => self.store(),
            "atom" | "red" => self.atomic(),
            "membar" | "fence" => self.fence(),
            "prefetch" => self.prefetch(),
            "cp" => self.asynchronous_copy(),
            "bra" | "brx" => self.branch(),
            "call" => self.call(),
            "ret" | "exit" | "trap" => self.stop(),
            "nanosleep" => self.sleep(),
            "bar" | "barrier" => self.barrier(),
            "shfl" => self.shuffle(),
            "vote" | "match" | "redux" => self.vote(),
            "mma" | "wmma" => self.matrix(),
            _ => Err("unknown instruction".into()),
        }?;
        if let Some(modifier) = self.modifiers.first() {
            return Err(format!("the modifier `{modifier}` is unknown here"));
        }
        if self.operands.len() > 0 { Err("too many operands".into()) } else { Ok(()) }
    }

    fn take(&mut self, modifier: &str) -> bool {
        let found = self.modifiers.iter().position(|&candidate| candidate == modifier);
        found.map(|index| self.modifiers.remove(index)).is_some()
    }

    /// Takes the first modifier that is among `choices`.
    fn take_any(&mut self, choices: &[&'static str]) -> Option<&'static str> {
        let found = self.modifiers.iter().find_map(|modifier| choices.iter().find(|&choice| choice == modifier));
        found.copied().filter(|choice| self.take(choice))
    }

    fn need_any(&mut self, choices: &[&'static str]) -> Result<&'static str> {
        self.take_any(choices).ok_or_else(|| format!("`{}` is missing", choices.join("` or `")))
    }

    fn need(&mut self, modifier: &'static str) -> Result<()> {
        self.need_any(&[modifier]).map(drop)
    }

    /// Takes the first type, which must be one that `allowed` accepts.
    fn take_type(&mut self, allowed: fn(Type) -> bool) -> Result<Type> {
        let found = self.modifiers.iter().enumerate().find_map(|(index, name)| Some((index, Type::parse(name)?)));
        let (index, found) = found.ok_or("it has no type that is simulated")?;
        self.modifiers.remove(index);
        if allowed(found) { Ok(found) } else { Err(format!("the type {found} is not allowed here")) }
    }

    fn emit(&mut self, kind: Kind) -> Result<()> {
        self.decoded.push(kind);
        Ok(())
    }

    fn compute(&mut self, function: LaneFunction, destination: Register, sources: &[Operand]) -> Result<()> {
        self.emit(computation(function, destination, sources))
    }

    fn scratch(&mut self) -> Result<Register> {
        self.scratch.next().map(Register).ok_or_else(|| "too many operands need computing".into())
    }

    /// Computes a value that only the rest of this instruction sees.
    fn temporary(&mut self, function: LaneFunction, sources: &[Operand]) -> Result<Operand> {
        let scratch = self.scratch()?;
        self.compute(function, scratch, sources).map(|()| scratch.into())
    }

    /// Finishes an instruction whose operands are a destination and sources of the given types.
    fn apply(&mut self, function: LaneFunction, result: Type, sources: &[Type]) -> Result<()> {
        let destination = self.destination(result)?;
        let sources = sources.iter().map(|&wanted| self.source(wanted)).collect::<Result<Vec<_>>>()?;
        self.compute(function, destination, &sources)
    }
}
