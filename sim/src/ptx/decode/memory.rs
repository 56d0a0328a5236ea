//! Loads, stores, atomics, fences and asynchronous copies.

use super::{Decoder, Result, bits, compare, float, integer, sum};
use crate::lanes::LaneFunction;
use crate::program::instruction::{Access, Kind, Mode, Operand, Register, Space};
use crate::program::types::{Class, Type};
use crate::ptx::scopes::Symbol;
use crate::ptx::statement::Syntax;

const SCOPES: [&str; 3] = [".cta", ".gpu", ".sys"];
const EVICTION_HINTS: [&str; 5] =
    [".L1::evict_normal", ".L1::evict_unchanged", ".L1::evict_first", ".L1::evict_last", ".L1::no_allocate"];
const PREFETCH_HINTS: [&str; 3] = [".L2::64B", ".L2::128B", ".L2::256B"];
const MAX_ACCESS_BYTES: u32 = 16;

impl Decoder<'_, '_> {
    pub fn space(&mut self) -> Space {
        match self.take_any(&[".global", ".const", ".shared", ".shared::cta", ".local", ".param"]) {
            None => Space::Generic,
            Some(".global") => Space::Global,
            Some(".const") => Space::Constant,
            Some(".local") => Space::Local,
            Some(".param") => Space::Parameter,
            Some(_) => Space::Shared,
        }
    }

    /// Takes the vector size and the type.
    fn vector_type(&mut self) -> Result<(u8, Type)> {
        let elements = self.take_any(&[".v2", ".v4"]).map_or(1, |vector| if vector == ".v2" { 2 } else { 4 });
        let element = self.take_type(|candidate| candidate.bits >= if candidate.is_float() { 32 } else { 8 })?;
        if element.bytes() * u32::from(elements) > MAX_ACCESS_BYTES {
            return Err(format!("a vector has at most {MAX_ACCESS_BYTES} bytes"));
        }
        Ok((elements, element))
    }

    /// Takes the memory order of a load or store.
    fn mode(&mut self, space: Space, ordering: &'static str) -> Result<Mode> {
        if !matches!(space, Space::Generic | Space::Global | Space::Shared) {
            self.take(".weak");
            return Ok(Mode::Weak);
        }
        match self.take_any(&[".weak", ".volatile", ".relaxed", ordering]) {
            None | Some(".weak") => Ok(Mode::Weak),
            Some(".volatile") => Ok(Mode::Strong),
            Some(order) => {
                self.need_any(&SCOPES)?;
                if order == ".release" {
                    self.emit(Kind::Fence)?;
                }
                Ok(Mode::Strong)
            }
        }
    }

    pub fn load(&mut self) -> Result<()> {
        let space = self.space();
        let mode =
            if space == Space::Global && self.take(".nc") { Mode::NonCoherent } else { self.mode(space, ".acquire")? };
        self.take_any(&[".ca", ".cg", ".cs", ".lu", ".cv"]);
        self.take_any(&EVICTION_HINTS);
        self.take_any(&PREFETCH_HINTS);
        let (elements, element) = self.vector_type()?;
        let mut destinations = [Register::SINK; 4];
        for (destination, syntax) in destinations.iter_mut().zip(self.elements(elements.into())?) {
            *destination = self.resolve_destination(&syntax, element, true)?;
        }
        let is_parameter =
            space == Space::Parameter && self.names_part_of_parameter(element.bytes() * u32::from(elements))?;
        let (address, space) = self.address(space)?;
        if is_parameter
            && space == Space::Parameter
            && elements == 1
            && address.offset % i64::from(element.bytes()) == 0
        {
            return self.emit(Kind::ReadParameter {
                destination: destinations[0],
                offset: address.offset as u32,
                element,
            });
        }
        self.emit(Kind::Load { access: Access { space, address, element, elements, mode }, destinations })
    }

    /// Whether the next operand is an address in a variable. If it is, the access must stay inside the variable.
    fn names_part_of_parameter(&mut self, size: u32) -> Result<bool> {
        let Some(&Syntax::Address(Some(name), offset)) = self.operands.as_slice().first() else { return Ok(false) };
        let Symbol::Variable { bytes, .. } = self.symbol(name)? else { return Ok(false) };
        if offset < 0 || offset as u64 + u64::from(size) > bytes {
            return Err(format!("it reaches outside the {bytes} bytes of `{name}`"));
        }
        Ok(true)
    }

    pub fn store(&mut self) -> Result<()> {
        let space = self.space();
        let mode = self.mode(space, ".release")?;
        self.take_any(&[".wb", ".cg", ".cs", ".wt"]);
        self.take_any(&EVICTION_HINTS);
        let (elements, element) = self.vector_type()?;
        if space == Space::Parameter {
            self.names_part_of_parameter(element.bytes() * u32::from(elements))?;
        }
        let (address, space) = self.address(space)?;
        if matches!(space, Space::Constant | Space::Parameter) {
            return Err("this state space is read-only".into());
        }
        let mut sources = [Operand::ZERO; 4];
        for (source, syntax) in sources.iter_mut().zip(self.elements(elements.into())?) {
            *source = self.resolve_source(&syntax, element, true)?;
        }
        self.emit(Kind::Store { access: Access { space, address, element, elements, mode }, sources })
    }

    pub fn atomic(&mut self) -> Result<()> {
        if let Some(".release" | ".acq_rel") = self.take_any(&[".relaxed", ".acquire", ".release", ".acq_rel"]) {
            self.emit(Kind::Fence)?;
        }
        self.take_any(&SCOPES);
        let operations = [".add", ".min", ".max", ".inc", ".dec", ".and", ".or", ".xor", ".exch", ".cas"];
        let returns = self.opcode == "atom";
        let operation = self.need_any(&operations[..if returns { 10 } else { 8 }])?;
        let (space, element) = (self.space(), self.take_type(|candidate| candidate.bits >= 16)?);
        let destination = if returns { self.destination(element)? } else { Register::SINK };
        let (address, space) = self.address(space)?;
        if !matches!(space, Space::Generic | Space::Global | Space::Shared) {
            return Err("atomics work on global and shared memory".into());
        }
        let update = atomic_update(operation, element, space).ok_or("its operation does not suit its type")?;
        let operands = [self.source(element)?, if operation == ".cas" { self.source(element)? } else { Operand::ZERO }];
        let access = Access { space, address, element, elements: 1, mode: Mode::Strong };
        self.emit(Kind::Atomic { access, update, destination, operands })
    }

    pub fn fence(&mut self) -> Result<()> {
        if self.opcode == "membar" {
            self.need_any(&[".cta", ".gl", ".sys"])?;
        } else {
            self.take_any(&[".sc", ".acq_rel"]);
            self.need_any(&SCOPES)?;
        }
        self.emit(Kind::Fence)
    }

    /// A prefetch cannot fault, so only its address is computed.
    pub fn prefetch(&mut self) -> Result<()> {
        self.need_any(&[".L1", ".L2"])?;
        let space = self.space();
        let (address, _) = self.address(space)?;
        self.compute_address(Register::SINK, address)
    }

    pub fn asynchronous_copy(&mut self) -> Result<()> {
        self.need(".async")?;
        self.loader.require(80, 70)?;
        let form = self.need_any(&[".ca", ".cg", ".commit_group", ".wait_group", ".wait_all"])?;
        match form {
            ".commit_group" => return self.emit(Kind::AsyncCommit),
            ".wait_group" => {
                return self.immediate().and_then(|count| self.emit(Kind::AsyncWait { pending_groups: count as u32 }));
            }
            ".wait_all" => return self.emit(Kind::AsyncCommit).and(self.emit(Kind::AsyncWait { pending_groups: 0 })),
            _ => {}
        }
        self.need_any(&[".shared", ".shared::cta"])?;
        self.need(".global")?;
        self.take_any(&PREFETCH_HINTS);
        let (destination, source) = (self.address(Space::Shared)?, self.address(Space::Global)?);
        let bytes = self.immediate()?;
        if !matches!((form, bytes), (_, 16) | (".ca", 4 | 8)) {
            return Err(format!("it cannot copy {bytes} bytes"));
        }
        let all = self.loader.constant(bytes);
        let source_bytes = match self.operands.next() {
            None => all,
            Some(syntax) => match self.resolve_source(&syntax, Type::U32, false) {
                Ok(count) => count,
                Err(_) => {
                    let ignore = self.resolve_source(&syntax, Type::PREDICATE, false)?;
                    self.loader.require(80, 75)?;
                    self.temporary(compare::selection(), &[Operand::ZERO, all, ignore])?
                }
            },
        };
        let access = |(address, space)| Access {
            space,
            address,
            element: Type::B32,
            elements: bytes as u8 / 4,
            mode: Mode::Weak,
        };
        self.emit(Kind::AsyncCopy { destination: access(destination), source: access(source), source_bytes })
    }
}

fn atomic_update(operation: &str, element: Type, space: Space) -> Option<LaneFunction> {
    let width = element.width();
    Some(match (operation, element.class, element.bits) {
        (".add", Class::Float, 32) if space != Space::Shared => {
            float::flushing(float::nearest("add", element), Some(element.format()), Some(element.format()))
        }
        (".add", Class::Float, 32..) => float::nearest("add", element),
        (".add", Class::Unsigned, 32..) | (".add", Class::Signed, 32) => sum(),
        (".min", Class::Unsigned | Class::Signed, 32..) => integer::minimum(width),
        (".max", Class::Unsigned | Class::Signed, 32..) => integer::maximum(width),
        (".inc", Class::Unsigned, 32) => {
            LaneFunction::scalar(move |old, b, _, _| if old >= b & width.mask { 0 } else { old + 1 })
        }
        (".dec", Class::Unsigned, 32) => {
            LaneFunction::scalar(move |old, b, _, _| if old == 0 || old > b & width.mask { b } else { old - 1 })
        }
        (".and" | ".or" | ".xor", Class::Bits, 32..) => bits::bitwise(&operation[1..]),
        (".exch", Class::Bits, 32..) => LaneFunction::scalar(|_, b, _, _| b),
        (".cas", Class::Bits, _) => {
            LaneFunction::scalar(move |old, b, c, _| if old == b & width.mask { c } else { old })
        }
        _ => return None,
    })
}
