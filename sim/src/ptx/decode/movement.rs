//! Moves, special registers, and conversions between address spaces.

use super::{Decoder, Result, copy};
use crate::hardware::{self, WARP_SIZE};
use crate::lanes::LaneFunction;
use crate::memory;
use crate::program::instruction::{Address, Kind, Operand, Register, Space, Special};
use crate::program::types::{Class, Type};
use crate::ptx::scopes::Symbol;
use crate::ptx::statement::Syntax;

fn special_register(syntax: &Syntax) -> Option<Special> {
    match *syntax {
        Syntax::Component(name, component) => {
            let axis = [".x", ".y", ".z"].iter().position(|&axis| axis == component)?;
            match name {
                "%tid" => Some(Special::ThreadIndex(axis)),
                "%ntid" => Some(Special::BlockSize(axis)),
                "%ctaid" => Some(Special::BlockIndex(axis)),
                "%nctaid" => Some(Special::GridSize(axis)),
                _ => None,
            }
        }
        Syntax::Name("%laneid") => Some(Special::Lane),
        Syntax::Name("%warpid") => Some(Special::Warp),
        Syntax::Name("%dynamic_smem_size") => Some(Special::DynamicSharedBytes),
        Syntax::Name("%clock" | "%clock64" | "%globaltimer") => Some(Special::Clock),
        _ => None,
    }
}

/// The special registers that are functions of the lane's number.
fn lane_function(syntax: &Syntax) -> Option<fn(u64) -> u64> {
    let &Syntax::Name(name) = syntax else { return None };
    Some(match name {
        "%lanemask_eq" => |lane| 1 << lane,
        "%lanemask_lt" => |lane| (1 << lane) - 1,
        "%lanemask_le" => |lane| (2 << lane) - 1,
        "%lanemask_gt" => |lane| u64::MAX << lane << 1,
        "%lanemask_ge" => |lane| u64::MAX << lane,
        "%smid" => |_| 0,
        "%nsmid" => |_| hardware::MULTIPROCESSORS.into(),
        "%nwarpid" => |_| 2 * u64::from(hardware::MAX_BLOCK_THREADS) / WARP_SIZE as u64,
        _ => return None,
    })
}

impl<'a> Decoder<'_, 'a> {
    /// Reads `syntax` into `destination` if it is a special register.
    pub fn read_special(&mut self, syntax: &Syntax, destination: Register) -> Result<bool> {
        if let Some(special) = special_register(syntax) {
            self.emit(Kind::ReadSpecial { destination, special })?;
        } else if let Some(function) = lane_function(syntax) {
            self.emit(Kind::ReadSpecial { destination, special: Special::Lane })?;
            self.compute(
                LaneFunction::scalar(move |lane, _, _, _| function(lane)),
                destination,
                &[destination.into()],
            )?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    pub fn active_mask(&mut self) -> Result<()> {
        self.loader.require(30, 62)?;
        self.need(".b32")?;
        let destination = self.destination(Type::B32)?;
        self.emit(Kind::ReadSpecial { destination, special: Special::ActiveMask })
    }

    /// A source that may also be the address of a variable or function.
    fn source_or_address(&mut self, syntax: &Syntax<'a>, wanted: Type) -> Result<Address> {
        let (name, offset) = match *syntax {
            Syntax::Displaced(name, offset) => (name, offset),
            Syntax::Name(name) if !matches!(self.symbol(name)?, Symbol::Register(..)) => (name, 0),
            _ => return Ok(Address { base: self.resolve_source(syntax, wanted, false)?, offset: 0, narrow: false }),
        };
        match self.address_of(name, offset)? {
            (_, Some(Space::Global | Space::Constant | Space::Generic)) if wanted.bits < 64 => {
                Err(format!("the address of `{name}` needs 64 bits"))
            }
            (address, _) => Ok(address),
        }
    }

    pub fn movement(&mut self) -> Result<()> {
        let element =
            self.take_type(|candidate| candidate.bits != 8 && (!candidate.is_float() || candidate.bits > 16))?;
        let (target, source) = (self.operand()?, self.operand()?);
        if let Syntax::List(parts) = &target {
            let part = part_of(element, parts.len())?;
            let whole = self.resolve_source(&source, element, false)?;
            for (index, syntax) in parts.iter().enumerate() {
                let (destination, shift) = (self.resolve_destination(syntax, part, false)?, index as u8 * part.bits);
                self.compute(LaneFunction::vector(move |a, _, _| a >> shift), destination, &[whole])?;
            }
            return Ok(());
        }
        let destination = self.resolve_destination(&target, element, false)?;
        if let Syntax::List(parts) = &source {
            return self.pack(destination, part_of(element, parts.len())?, parts);
        }
        if self.read_special(&source, destination)? {
            let is_wide = matches!(source, Syntax::Name("%clock64" | "%globaltimer"));
            return if is_wide == (element.bits == 64) { Ok(()) } else { Err("the register has another size".into()) };
        }
        match self.source_or_address(&source, element)? {
            Address { base, offset: 0, .. } => self.compute(copy(), destination, &[base]),
            address => self.compute_address(destination, address),
        }
    }

    fn pack(&mut self, destination: Register, part: Type, parts: &[Syntax<'a>]) -> Result<()> {
        let sources: Vec<Operand> =
            parts.iter().map(|syntax| self.resolve_source(syntax, part, false)).collect::<Result<_>>()?;
        let (mask, bits) = (part.width().mask, part.bits);
        let pair = move |low: u64, high: u64| low & mask | (high & mask) << bits;
        let function = match parts.len() {
            2 => LaneFunction::vector(move |a, b, _| pair(a, b)),
            _ => LaneFunction::scalar(move |a, b, c, d| pair(a, b) | pair(c, d) << (2 * bits)),
        };
        self.compute(function, destination, &sources)
    }

    pub fn convert_address(&mut self) -> Result<()> {
        let to_space = self.take(".to");
        let window = memory::window_of(self.named_space()?) as i64;
        self.need(".u64")?;
        let destination = self.destination(Type::U64)?;
        let mut address = self.operand().and_then(|syntax| self.source_or_address(&syntax, Type::U64))?;
        address.offset = address.offset.wrapping_add(if to_space { -window } else { window });
        self.compute_address(destination, address)
    }

    pub fn test_address(&mut self) -> Result<()> {
        let space = self.named_space()?;
        if space == Space::Constant {
            return Err("constant addresses cannot be told from global ones".into());
        }
        let function = LaneFunction::scalar(move |a, _, _, _| (memory::space_of(a) == space).into());
        self.apply(function, Type::PREDICATE, &[Type::U64])
    }

    fn named_space(&mut self) -> Result<Space> {
        Some(self.space()).filter(|&space| space != Space::Generic).ok_or_else(|| "a state space is missing".into())
    }
}

fn part_of(whole: Type, count: usize) -> Result<Type> {
    if whole.class != Class::Bits || !matches!(count, 2 | 4) || usize::from(whole.bits) < 8 * count {
        return Err(format!("a {whole} does not have {count} parts"));
    }
    Ok(Type { class: Class::Bits, bits: whole.bits / count as u8 })
}
