//! Instructions that the lanes of a warp execute together.

use super::{Decoder, Result};
use crate::lanes::{ALL_LANES, LaneFunction};
use crate::program::instruction::{
    Access, Address, Collective, Kind, Mode, Operand, Reduction, Register, Shuffle, Space, Special, WarpOperation,
};
use crate::program::types::{Class, Type};

/// Where an element of a lane's fragment is in its matrix.
type RowAndColumn = fn(u64, u64) -> [u64; 2];

impl Decoder<'_, '_> {
    /// Finishes an instruction whose last operand is the mask of members.
    pub fn collective(
        &mut self,
        operation: WarpOperation,
        destinations: Vec<Register>,
        sources: Vec<Operand>,
    ) -> Result<()> {
        let members = self.source(Type::B32)?;
        self.emit(Kind::Collective(Collective { operation, members, destinations, sources }))
    }

    fn with_results(&mut self, operation: WarpOperation, result: Type, sources: &[Type]) -> Result<()> {
        self.need(".sync")?;
        let (value, predicate) = self.destination_pair(result)?;
        if predicate.is_some() && !matches!(operation, WarpOperation::Shuffle(_) | WarpOperation::MatchAll(_)) {
            return Err("it has only one result".into());
        }
        let sources = sources.iter().map(|&wanted| self.source(wanted)).collect::<Result<_>>()?;
        self.collective(operation, std::iter::once(value).chain(predicate).collect(), sources)
    }

    pub fn shuffle(&mut self) -> Result<()> {
        self.need(".b32")?;
        let mode = match self.need_any(&[".up", ".down", ".bfly", ".idx"])? {
            ".up" => Shuffle::Up,
            ".down" => Shuffle::Down,
            ".bfly" => Shuffle::Butterfly,
            _ => Shuffle::Index,
        };
        self.with_results(WarpOperation::Shuffle(mode), Type::B32, &[Type::B32; 3])
    }

    pub fn vote(&mut self) -> Result<()> {
        let (operation, result, source) = match self.opcode {
            "vote" => {
                let (operation, result) = match self.need_any(&[".all", ".any", ".uni", ".ballot"])? {
                    ".all" => (WarpOperation::VoteAll, ".pred"),
                    ".any" => (WarpOperation::VoteAny, ".pred"),
                    ".uni" => (WarpOperation::VoteUniform, ".pred"),
                    _ => (WarpOperation::Ballot, ".b32"),
                };
                self.need(result)?;
                (operation, if result == ".b32" { Type::B32 } else { Type::PREDICATE }, Type::PREDICATE)
            }
            "match" => {
                let element = self.take_type(|candidate| candidate.class == Class::Bits && candidate.bits >= 32)?;
                let all = self.need_any(&[".any", ".all"])? == ".all";
                let operation = if all { WarpOperation::MatchAll } else { WarpOperation::MatchAny };
                (operation(element.width()), Type::B32, element)
            }
            _ => {
                self.loader.require(80, 70)?;
                let element = self.take_type(|candidate| candidate.bits == 32 && !candidate.is_float())?;
                let names = if element.is_integer() { [".add", ".min", ".max"] } else { [".and", ".or", ".xor"] };
                let reduction = match self.need_any(&names)? {
                    ".add" => Reduction::Add,
                    ".min" => Reduction::Min,
                    ".max" => Reduction::Max,
                    ".and" => Reduction::And,
                    ".or" => Reduction::Or,
                    _ => Reduction::Xor,
                };
                (WarpOperation::Reduce(reduction, element.width()), element, element)
            }
        };
        self.with_results(operation, result, &[source])
    }

    fn fragment_destinations(&mut self, count: usize) -> Result<Vec<Register>> {
        self.elements(count)?.iter().map(|syntax| self.resolve_destination(syntax, Type::F64, false)).collect()
    }

    fn fragment_sources(&mut self, count: usize) -> Result<Vec<Operand>> {
        self.elements(count)?.iter().map(|syntax| self.resolve_source(syntax, Type::F64, false)).collect()
    }

    /// The f64 forms of `mma` and `wmma`. The layout of `wmma`'s fragments is unspecified, so they use that of `mma`.
    pub fn matrix(&mut self) -> Result<()> {
        self.loader.require(80, 70)?;
        self.need(".sync").and(self.need(".aligned")).and(self.need(".f64"))?;
        let shapes = [".m8n8k4", ".m16n8k4", ".m16n8k8", ".m16n8k16"];
        let (rows, depth) = match self.need_any(&shapes[..if self.opcode == "mma" { 4 } else { 1 }])? {
            ".m8n8k4" => (8, 4),
            ".m16n8k4" => (16, 4),
            ".m16n8k8" => (16, 8),
            _ => (16, 16),
        };
        if rows == 16 {
            self.loader.require(90, 78)?;
        }
        if self.opcode == "mma" {
            self.need(".row").and(self.need(".col"))?;
        } else if self.take(".mma") {
            self.need_any(&[".row", ".col"]).and(self.need_any(&[".row", ".col"]))?;
        } else {
            return self.fragment_transfer();
        }
        (0..3).try_for_each(|_| self.need(".f64"))?;
        self.take(".rn");
        let destinations = self.fragment_destinations(rows / 4)?;
        let mut sources = Vec::new();
        for count in [rows * depth / 32, depth / 4, rows / 4] {
            sources.extend(self.fragment_sources(count)?);
        }
        let (operation, members) =
            (WarpOperation::MatrixMultiply { rows, depth }, self.loader.constant(ALL_LANES.into()));
        self.emit(Kind::Collective(Collective { operation, members, destinations, sources }))
    }

    /// `wmma.load` and `wmma.store` become an ordinary access for each element of the fragment.
    fn fragment_transfer(&mut self) -> Result<()> {
        let is_load = self.need_any(&[".load", ".store"])? == ".load";
        let matrix = if is_load { self.need_any(&[".a", ".b", ".c"]) } else { self.need_any(&[".d"]) }?;
        let row_major = self.need_any(&[".row", ".col"])? == ".row";
        let (count, extents, place): (usize, _, RowAndColumn) = match matrix {
            ".a" => (1, [8, 4], |lane, _| [lane / 4, lane % 4]),
            ".b" => (1, [4, 8], |lane, _| [lane % 4, lane / 4]),
            _ => (2, [8, 8], |lane, element| [lane / 4, lane % 4 * 2 + element]),
        };
        let destinations = if is_load { self.fragment_destinations(count)? } else { Vec::new() };
        let space = self.space();
        let (start, space) = self.address(space)?;
        if !matches!(space, Space::Generic | Space::Global | Space::Shared) {
            return Err("matrices are in global or shared memory".into());
        }
        let sources = if is_load { Vec::new() } else { self.fragment_sources(count)? };
        let packed = self.loader.constant(extents[usize::from(row_major)]);
        let stride = if self.operands.len() > 0 { self.source(Type::U32)? } else { packed };
        let lane = self.scratch()?;
        self.emit(Kind::ReadSpecial { destination: lane, special: Special::Lane })?;
        for element in 0..count {
            let function = LaneFunction::scalar(move |base, lane, stride, _| {
                let [row, column] = place(lane, element as u64);
                let (major, minor) = if row_major { (row, column) } else { (column, row) };
                base.wrapping_add(8 * (major * u64::from(stride as u32) + minor))
            });
            let address = Address { base: self.temporary(function, &[start.base, lane.into(), stride])?, ..start };
            let access = Access { space, address, element: Type::F64, elements: 1, mode: Mode::Weak };
            self.emit(match is_load {
                true => Kind::Load { access, destinations: [destinations[element]; 4] },
                false => Kind::Store { access, sources: [sources[element]; 4] },
            })?;
        }
        Ok(())
    }
}
