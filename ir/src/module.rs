//! Functions and constant data that refer to each other by name.

use crate::Function;

pub type Name = std::sync::Arc<str>;

/// Which operations a module may use. Only the source level is a public format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Level {
    #[default]
    Source,
    Host,
    Kernel,
}

/// Read-only bytes, aligned to 16.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Data {
    pub name: Name,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub level: Level,
    /// The paths that locations refer to.
    pub files: Vec<String>,
    pub functions: Vec<Function>,
    pub data: Vec<Data>,
}

impl Module {
    pub fn new(level: Level, files: Vec<String>) -> Module {
        Module { level, files, ..Module::default() }
    }

    pub fn function(&self, name: &str) -> Option<&Function> {
        self.functions.iter().find(|function| &*function.name == name)
    }

    pub fn function_mut(&mut self, name: &str) -> Option<&mut Function> {
        self.functions.iter_mut().find(|function| &*function.name == name)
    }
}
