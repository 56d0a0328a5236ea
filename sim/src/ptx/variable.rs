//! Declarations of registers and variables, and their initialisers.

use super::scopes::Symbol;
use super::{Loader, Result};
use crate::hardware;
use crate::memory::region::Region;
use crate::memory::{FUNCTION_WINDOW, SHARED_VARIABLE_BITS};
use crate::program::instruction::{Slot, Space};
use crate::program::types::Type;
use crate::program::{DYNAMIC_SHARED, Variable};

/// Far above what the host could hold, and low enough that sums of sizes cannot overflow.
const MAX_VARIABLE_BYTES: u64 = 1 << 32;
const MAX_DIMENSIONS: usize = 16;
const MAX_ALIGNMENT: u32 = 1 << 16;

/// What a declaration says before the names.
#[derive(Clone, Copy)]
pub struct Layout {
    pub element: Type,
    lanes: u64,
    pub alignment: u32,
}

pub struct Declarator<'a> {
    pub name: &'a str,
    /// The bytes of the whole, then of an element at each level down to a scalar. The first is 0 for `name[]`.
    sizes: Vec<u64>,
}

impl Declarator<'_> {
    pub fn bytes(&self) -> u64 {
        self.sizes[0]
    }
}

impl<'a> Loader<'a> {
    pub fn layout(&mut self) -> Result<Layout> {
        let mut alignment = None;
        let mut lanes = 1;
        let element = loop {
            match self.lexer.next() {
                ".align" => alignment = Some(self.lexer.count()?),
                ".v2" => lanes = 2,
                ".v4" => lanes = 4,
                word => break Type::parse(word).ok_or_else(|| format!("expected a type, found `{word}`"))?,
            }
        };
        // What a pointer parameter points to changes nothing here.
        if self.lexer.eat(".ptr") {
            let _space = [".global", ".shared", ".local", ".const"].iter().any(|space| self.lexer.eat(space));
            if self.lexer.eat(".align") {
                self.lexer.count()?;
            }
        }
        let alignment = alignment.unwrap_or(element.bytes() * lanes);
        if !alignment.is_power_of_two() || alignment > MAX_ALIGNMENT {
            return Err(format!("{alignment} is not a usable alignment"));
        }
        Ok(Layout { element, lanes: lanes.into(), alignment })
    }

    pub fn declarator(&mut self, layout: Layout) -> Result<Declarator<'a>> {
        let name = self.lexer.name()?;
        let mut extents = Vec::new();
        while extents.len() < MAX_DIMENSIONS && self.lexer.eat("[") {
            extents.push(if extents.is_empty() && self.lexer.peek() == "]" { 0 } else { self.lexer.integer()? });
            self.lexer.expect("]")?;
        }
        extents.extend((layout.lanes > 1).then_some(layout.lanes));
        let mut sizes = vec![u64::from(layout.element.bytes())];
        for extent in extents.into_iter().rev() {
            let size = sizes[0].checked_mul(extent).filter(|&size| size <= MAX_VARIABLE_BYTES);
            sizes.insert(0, size.ok_or_else(|| format!("`{name}` is too large"))?);
        }
        Ok(Declarator { name, sizes })
    }

    /// Reads a declaration from after its state space to its semicolon.
    pub fn variables(&mut self, space: &str, external: bool) -> Result<()> {
        let layout = self.layout()?;
        loop {
            match space {
                ".reg" => self.register(layout).map(drop),
                ".local" => self.frame_variable(Space::Local, layout).map(drop),
                ".param" => self.frame_variable(Space::CallParameter, layout).map(drop),
                ".shared" => self.shared_variable(layout, external),
                _ if external => Err("an external variable has no definition to link with".into()),
                ".const" => self.global_variable(Space::Constant, layout),
                _ => self.global_variable(Space::Global, layout),
            }?;
            if !self.lexer.eat(",") {
                return self.lexer.expect(";");
            }
        }
    }

    /// Returns the slot of a single register, and none for a family like `%r<9>`.
    pub fn register(&mut self, layout: Layout) -> Result<Option<Slot>> {
        if layout.lanes > 1 {
            return Err("vector registers are not simulated".into());
        }
        let name = self.lexer.name()?;
        if self.lexer.eat("<") {
            self.scopes.declare_family(name, self.lexer.count()?, layout.element)?;
            return self.lexer.expect(">").map(|()| None);
        }
        let register = self.scopes.new_register();
        self.scopes.declare(name, Symbol::Register(register, layout.element))?;
        Ok(Some(Slot::Value { operand: register.into(), bytes: layout.element.bytes() }))
    }

    pub fn frame_variable(&mut self, space: Space, layout: Layout) -> Result<Slot> {
        let declarator = self.declarator(layout)?;
        let (offset, bytes) = (self.body.frame_top.next_multiple_of(layout.alignment), declarator.bytes());
        if u64::from(offset) + bytes > hardware::LOCAL_BYTES.into() {
            return Err(format!("`{}` does not fit in local memory", declarator.name));
        }
        self.body.frame_top = offset + bytes as u32;
        self.body.function.frame_alignment = self.body.function.frame_alignment.max(layout.alignment);
        self.body.function.frame_bytes = self.body.function.frame_bytes.max(self.body.frame_top);
        self.scopes.declare(declarator.name, Symbol::Variable { space, address: offset.into(), bytes })?;
        Ok(Slot::Frame { offset, bytes: bytes as u32 })
    }

    pub fn reserve_shared_windows(&mut self) {
        self.program.shared.push(Region::new(0, 0, "nothing"));
        self.add_shared_window(0, "dynamic shared memory", 1024);
    }

    /// The variable gets exactly the alignment that it asks for, so that relying on more is found.
    fn add_shared_window(&mut self, bytes: u64, name: &str, alignment: u32) -> usize {
        let window = self.program.shared.len();
        let base =
            (window as u64) << SHARED_VARIABLE_BITS | 1 << (SHARED_VARIABLE_BITS - 1) | u64::from(alignment.min(1024));
        self.program.shared.push(Region::new(base, bytes, name));
        window
    }

    fn shared_variable(&mut self, layout: Layout, external: bool) -> Result<()> {
        let declarator = self.declarator(layout)?;
        let (name, bytes) = (declarator.name, declarator.bytes());
        if bytes > hardware::OPT_IN_SHARED_BYTES.into() || self.program.shared.len() >> (32 - SHARED_VARIABLE_BITS) != 0
        {
            return Err(format!("there is no room in shared memory for `{name}`"));
        }
        let window = if external { DYNAMIC_SHARED } else { self.add_shared_window(bytes, name, layout.alignment) };
        let address = self.program.shared[window].base;
        self.scopes.declare(name, Symbol::Variable { space: Space::Shared, address, bytes })
    }

    fn global_variable(&mut self, space: Space, layout: Layout) -> Result<()> {
        let declarator = self.declarator(layout)?;
        let (name, mut bytes) = (declarator.name, declarator.bytes());
        let mut values = Vec::new();
        if self.lexer.eat("=") {
            bytes = bytes.max(self.initialiser(layout.element, &declarator.sizes, 0, &mut values)?);
        }
        if space == Space::Constant {
            self.constant_bytes += bytes;
            if self.constant_bytes > hardware::CONSTANT_BYTES.into() {
                return Err(format!("`{name}` does not fit in constant memory"));
            }
        }
        let region = self.memory.allocate(bytes, name).map_err(|error| error.to_string())?;
        region.read_only = space == Space::Constant;
        let address = region.base;
        let (contents, size) = (region.host_write(address, bytes as usize), layout.element.bytes() as usize);
        for (offset, value) in values {
            contents[offset as usize..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
        }
        self.program.variables.push(Variable { name: name.into(), address, size: bytes });
        self.scopes.declare(name, Symbol::Variable { space, address, bytes })
    }

    /// Collects offsets and values for an object of `sizes[0]` bytes at `start`, and returns where they end.
    fn initialiser(&mut self, element: Type, sizes: &[u64], start: u64, values: &mut Vec<(u64, u64)>) -> Result<u64> {
        let [whole, part, ..] = *sizes else {
            values.push((start, self.initial_value(element)?));
            return Ok(start + sizes[0]);
        };
        self.lexer.expect("{")?;
        let mut end = start;
        loop {
            if part == 0 || end - start >= if whole == 0 { MAX_VARIABLE_BYTES } else { whole } {
                return Err("the initialiser has too many values".into());
            }
            self.initialiser(element, &sizes[1..], end, values)?;
            end += part;
            if !self.lexer.eat(",") {
                return self.lexer.expect("}").map(|()| end);
            }
        }
    }

    fn initial_value(&mut self, element: Type) -> Result<u64> {
        if !self.lexer.at_name() {
            return self.lexer.literal()?.bits_as(element);
        }
        // Global and constant addresses are generic ones already.
        let generic = self.lexer.eat("generic") && self.lexer.eat("(");
        let name = self.lexer.name()?;
        let address = match self.scopes.find(name)? {
            Symbol::Variable { space: Space::Global | Space::Constant, address, .. } => address,
            Symbol::Function(index) => {
                self.stored_functions.insert(index);
                FUNCTION_WINDOW + index as u64
            }
            _ => return Err(format!("the address of `{name}` cannot be in an initialiser")),
        };
        if generic {
            self.lexer.expect(")")?;
        }
        Ok(address.wrapping_add_signed(self.lexer.offset()?))
    }
}
