//! A loaded module: PTX decoded into arrays of instructions whose operands are plain indices.

pub mod flow;
pub mod instruction;
pub mod types;

use std::collections::BTreeMap;
use std::ops::Range;

use crate::lanes::Lanes;
use crate::memory::GlobalMemory;
use crate::memory::region::Region;
use instruction::{Instruction, Slot};

#[derive(Default)]
pub struct Program {
    pub code: Code,
    pub entries: Vec<Entry>,
    pub variables: Vec<Variable>,
    /// Shared variables by window. Every block uses the same regions; their shadow tells whose data they hold.
    pub shared: Vec<Region>,
}

/// The window of all `.extern .shared` arrays. Window 0 is empty, so that null is out of bounds.
pub const DYNAMIC_SHARED: usize = 1;

/// The part of a module that no launch changes.
#[derive(Default)]
pub struct Code {
    pub functions: Vec<Function>,
    /// Literals, spread over the lanes so that they read like registers.
    pub constants: Vec<Lanes>,
    /// The names that `.file` gave.
    pub files: BTreeMap<u32, String>,
}

#[derive(Default)]
pub struct Function {
    pub name: String,
    /// Empty if the function is only declared.
    pub instructions: Vec<Instruction>,
    /// Where each instruction was written.
    pub positions: Vec<Position>,
    pub registers: usize,
    /// The size of its `.local` and `.param` variables.
    pub frame_bytes: u32,
    /// The largest alignment of those variables, or 0.
    pub frame_alignment: u32,
    pub results: Vec<Slot>,
    pub parameters: Vec<Slot>,
}

#[derive(Clone, Copy, Default)]
pub struct Position {
    pub ptx_line: u32,
    /// File number, line and column from the latest `.loc`.
    pub source: Option<[u32; 3]>,
}

/// What makes a function a kernel.
pub struct Entry {
    pub name: String,
    pub function: usize,
    /// Where each parameter lies in the packed arguments.
    pub parameters: Vec<Range<usize>>,
    pub static_shared_bytes: u32,
    pub max_dynamic_shared_bytes: u32,
    pub max_threads: u32,
    pub required_block: Option<[u32; 3]>,
}

/// A `.global` or `.const` variable.
pub struct Variable {
    pub name: String,
    pub address: u64,
    pub size: u64,
}

impl Program {
    pub fn free_variables(&self, memory: &mut GlobalMemory) {
        self.variables.iter().for_each(|variable| memory.free(variable.address));
    }
}

impl Entry {
    /// `argument` gives the bytes of a parameter from its index and size.
    pub fn pack_arguments<'a>(&self, argument: impl Fn(usize, usize) -> &'a [u8]) -> Vec<u8> {
        let mut packed = vec![0; self.parameters.last().map_or(0, |last| last.end)];
        for (index, place) in self.parameters.iter().enumerate() {
            packed[place.clone()].copy_from_slice(argument(index, place.len()));
        }
        packed
    }
}

impl Code {
    pub fn describe(&self, function: usize, index: usize) -> String {
        let Position { ptx_line, source } = self.functions[function].positions[index];
        match source {
            Some([file, line, column]) => {
                let file = self.files.get(&file).map_or("?", String::as_str);
                format!("PTX line {ptx_line} ({file}:{line}:{column})")
            }
            None => format!("PTX line {ptx_line}"),
        }
    }
}
