//! Resolves operands and checks their types, as ptxas would.

use super::{Decoder, Result, sum};
use crate::lanes::LaneFunction;
use crate::memory::{FUNCTION_WINDOW, SHARED_VARIABLE_BITS};
use crate::program::instruction::{Address, Operand, Register, Space};
use crate::program::types::Type;
use crate::ptx::scopes::Symbol;
use crate::ptx::statement::Syntax;

impl<'a> Decoder<'_, 'a> {
    pub fn operand(&mut self) -> Result<Syntax<'a>> {
        self.operands.next().ok_or_else(|| "too few operands".into())
    }

    pub fn name(&mut self) -> Result<&'a str> {
        match self.operand()? {
            Syntax::Name(name) => Ok(name),
            _ => Err("expected a name".into()),
        }
    }

    pub fn immediate(&mut self) -> Result<u64> {
        match self.operand()? {
            Syntax::Literal(literal) => literal.bits_as(Type::U64),
            _ => Err("expected a number".into()),
        }
    }

    /// The elements of a vector operand. A single element needs no braces.
    pub fn elements(&mut self, count: usize) -> Result<Vec<Syntax<'a>>> {
        let elements = match self.operand()? {
            Syntax::List(elements) => elements,
            single => vec![single],
        };
        if elements.len() == count { Ok(elements) } else { Err(format!("expected {count} elements in an operand")) }
    }

    /// Looks up a name, and notes that this function uses it.
    pub fn symbol(&mut self, name: &'a str) -> Result<Symbol> {
        let symbol = self.loader.scopes.find(name)?;
        let uses = &mut self.loader.body.uses;
        match symbol {
            Symbol::Function(index) => uses.functions.insert(index),
            Symbol::Variable { space: Space::Shared, address, bytes: 1.. } => {
                uses.shared.insert((address >> SHARED_VARIABLE_BITS) as usize)
            }
            _ => false,
        };
        Ok(symbol)
    }

    pub fn resolve_destination(&mut self, syntax: &Syntax<'a>, wanted: Type, relaxed: bool) -> Result<Register> {
        let &Syntax::Name(name) = syntax else { return Err("expected a register".into()) };
        if name == "_" {
            return Ok(Register::SINK);
        }
        match self.symbol(name)? {
            Symbol::Register(register, declared) if wanted.accepts(declared, relaxed) => Ok(register),
            Symbol::Register(_, declared) => Err(format!("`{name}` is a {declared}, where a {wanted} is needed")),
            _ => Err(format!("`{name}` is not a register")),
        }
    }

    pub fn resolve_source(&mut self, syntax: &Syntax<'a>, wanted: Type, relaxed: bool) -> Result<Operand> {
        match *syntax {
            Syntax::Literal(literal) => Ok(self.loader.constant(literal.bits_as(wanted)?)),
            Syntax::Negated(name) if wanted == Type::PREDICATE => {
                let predicate = self.resolve_source(&Syntax::Name(name), wanted, false)?;
                self.temporary(LaneFunction::vector(|a, _, _| !a), &[predicate])
            }
            Syntax::Name("_") => Err("`_` has no value".into()),
            _ => self.resolve_destination(syntax, wanted, relaxed).map(Operand::from),
        }
    }

    pub fn destination(&mut self, wanted: Type) -> Result<Register> {
        self.operand().and_then(|syntax| self.resolve_destination(&syntax, wanted, false))
    }

    pub fn source(&mut self, wanted: Type) -> Result<Operand> {
        self.operand().and_then(|syntax| self.resolve_source(&syntax, wanted, false))
    }

    /// A destination with an optional predicate after a bar.
    pub fn destination_pair(&mut self, wanted: Type) -> Result<(Register, Option<Register>)> {
        match self.operand()? {
            Syntax::Pair(first, second) => Ok((
                self.resolve_destination(&Syntax::Name(first), wanted, false)?,
                Some(self.resolve_destination(&Syntax::Name(second), Type::PREDICATE, false)?),
            )),
            single => Ok((self.resolve_destination(&single, wanted, false)?, None)),
        }
    }

    /// The address that a name stands for, and the state space of that address if the name tells it.
    pub fn address_of(&mut self, name: &'a str, offset: i64) -> Result<(Address, Option<Space>)> {
        let (base, start, narrow, space) = match self.symbol(name)? {
            Symbol::Register(register, declared) if declared.bits >= 32 && !declared.is_float() => {
                (register.into(), 0, declared.bits == 32, None)
            }
            Symbol::Variable { space: space @ (Space::Local | Space::CallParameter), address, .. } => {
                (Register::FRAME.into(), address, false, Some(space))
            }
            Symbol::Variable { space, address, .. } => (Operand::ZERO, address, false, Some(space)),
            Symbol::Function(index) => (Operand::ZERO, FUNCTION_WINDOW + index as u64, false, Some(Space::Generic)),
            _ => return Err(format!("`{name}` is not an address")),
        };
        Ok((Address { base, offset: offset.wrapping_add_unsigned(start), narrow }, space))
    }

    pub fn compute_address(&mut self, destination: Register, address: Address) -> Result<()> {
        let offset = self.loader.constant(address.offset as u64);
        self.compute(sum(), destination, &[address.base, offset])
    }

    /// An operand in brackets, and the space that it is in: a variable's own, if the instruction leaves that open.
    pub fn address(&mut self, space: Space) -> Result<(Address, Space)> {
        let Syntax::Address(name, offset) = self.operand()? else { return Err("expected an address".into()) };
        let Some(name) = name else { return Ok((Address { base: Operand::ZERO, offset, narrow: false }, space)) };
        match (self.address_of(name, offset)?, space) {
            ((Address { narrow: true, .. }, _), Space::Generic | Space::Global) => {
                Err(format!("`{name}` is too narrow for a 64-bit address"))
            }
            ((address, None), Space::Parameter) if !self.loader.body.is_kernel => Ok((address, Space::CallParameter)),
            ((address, None), _) => Ok((address, space)),
            ((address, Some(own @ Space::CallParameter)), Space::Parameter)
            | ((address, Some(own)), Space::Generic) => Ok((address, own)),
            ((address, Some(own)), _) if own == space => Ok((address, space)),
            _ => Err(format!("`{name}` is in another state space")),
        }
    }
}
