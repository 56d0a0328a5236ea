//! What names mean in nested blocks.

use std::collections::HashMap;

use super::Result;
use crate::program::instruction::{Register, Space};
use crate::program::types::Type;

#[derive(Clone, Copy)]
pub enum Symbol {
    Register(Register, Type),
    /// Local addresses are relative to the frame.
    Variable {
        space: Space,
        address: u64,
        bytes: u64,
    },
    Function(usize),
    Label(u32),
    /// An index into the body's lists of `.branchtargets`.
    BranchTargets(usize),
    /// A `.callprototype` or `.calltargets`.
    Prototype,
}

pub type Scope = usize;

pub struct Scopes<'a> {
    /// Closed scopes stay, since labels are looked up at the end of the function.
    parents: Vec<Option<Scope>>,
    pub current: Scope,
    symbols: HashMap<(Scope, &'a str), Symbol>,
    /// Declarations like `%r<100>`, whose members get a register when they are first used.
    families: HashMap<(Scope, &'a str), (u32, Type)>,
    /// How many registers the current function has.
    pub registers: u32,
}

impl<'a> Scopes<'a> {
    pub fn new() -> Scopes<'a> {
        Scopes { parents: vec![None], current: 0, symbols: HashMap::new(), families: HashMap::new(), registers: 0 }
    }

    pub fn open(&mut self) {
        self.parents.push(Some(self.current));
        self.current = self.parents.len() - 1;
    }

    pub fn close(&mut self) {
        self.current = self.parents[self.current].unwrap_or(0);
    }

    pub fn declare(&mut self, name: &'a str, symbol: Symbol) -> Result<()> {
        match self.symbols.insert((self.current, name), symbol) {
            Some(_) if name != "_" => Err(format!("`{name}` is declared twice")),
            _ => Ok(()),
        }
    }

    pub fn declare_family(&mut self, prefix: &'a str, count: u32, element: Type) -> Result<()> {
        match self.families.insert((self.current, prefix), (count, element)) {
            Some(_) => Err(format!("`{prefix}<>` is declared twice")),
            None => Ok(()),
        }
    }

    pub fn new_register(&mut self) -> Register {
        self.registers += 1;
        Register(self.registers - 1)
    }

    pub fn find(&mut self, name: &'a str) -> Result<Symbol> {
        self.find_from(self.current, name)
    }

    pub fn find_from(&mut self, innermost: Scope, name: &'a str) -> Result<Symbol> {
        let prefix = name.trim_end_matches(|character: char| character.is_ascii_digit());
        let number = name[prefix.len()..].parse().unwrap_or(u32::MAX);
        let mut next = Some(innermost);
        while let Some(scope) = next {
            if let Some(&symbol) = self.symbols.get(&(scope, name)) {
                return Ok(symbol);
            }
            if let Some(&(_, element)) = self.families.get(&(scope, prefix)).filter(|family| number < family.0) {
                let symbol = Symbol::Register(self.new_register(), element);
                self.symbols.insert((scope, name), symbol);
                return Ok(symbol);
            }
            next = self.parents[scope];
        }
        Err(format!("`{name}` is not declared"))
    }
}
