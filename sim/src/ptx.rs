//! Reads PTX text into a [`Program`] in one pass, which works because PTX declares names before it uses them.

mod decode;
mod function;
mod lexer;
mod scopes;
mod statement;
mod variable;

use std::collections::{BTreeSet, HashMap};

use crate::error::{Error, Status};
use crate::hardware::{self, WARP_SIZE};
use crate::memory::GlobalMemory;
use crate::program::Program;
use crate::program::instruction::Operand;
use function::{Body, Uses};
use lexer::Lexer;
use scopes::Scopes;

/// The error is a message, to which `load` adds the line that the lexer has reached.
type Result<T> = std::result::Result<T, String>;

/// Each architecture, with the PTX version that introduced it.
const TARGETS: [(&str, u32, u32); 14] = [
    ("sm_50", 50, 40),
    ("sm_52", 52, 41),
    ("sm_53", 53, 42),
    ("sm_60", 60, 50),
    ("sm_61", 61, 50),
    ("sm_62", 62, 50),
    ("sm_70", 70, 60),
    ("sm_72", 72, 61),
    ("sm_75", 75, 63),
    ("sm_80", 80, 70),
    ("sm_86", 86, 71),
    ("sm_89", 89, 78),
    ("sm_90", 90, 78),
    ("sm_90a", 90, 80),
];

struct Loader<'a> {
    lexer: Lexer<'a>,
    memory: &'a mut GlobalMemory,
    program: Program,
    scopes: Scopes<'a>,
    constants: HashMap<u64, Operand>,
    /// Ten times major plus minor.
    version: u32,
    target: u32,
    constant_bytes: u64,
    /// The function being read.
    body: Body<'a>,
    /// What each function refers to.
    uses: Vec<Uses>,
    /// Functions whose address is in a variable's initialiser.
    stored_functions: BTreeSet<usize>,
}

pub fn load(text: &str, memory: &mut GlobalMemory) -> std::result::Result<Program, Error> {
    let mut loader = Loader {
        lexer: Lexer::new(text),
        memory,
        program: Program::default(),
        scopes: Scopes::new(),
        constants: HashMap::new(),
        version: 0,
        target: 0,
        constant_bytes: 0,
        body: Body::default(),
        uses: Vec::new(),
        stored_functions: BTreeSet::new(),
    };
    let Err(message) = loader.module() else { return Ok(loader.program) };
    loader.program.free_variables(loader.memory);
    let status =
        if loader.version > hardware::PTX_VERSION { Status::UnsupportedPtxVersion } else { Status::InvalidPtx };
    Err(Error::refused(status, format!("PTX line {}: {message}", loader.lexer.line)))
}

impl Loader<'_> {
    fn module(&mut self) -> Result<()> {
        self.header()?;
        self.constant(0); // `Operand::ZERO` is the first.
        self.reserve_shared_windows();
        while !self.lexer.peek().is_empty() {
            let external = self.lexer.eat(".extern");
            let _linkage = self.lexer.eat(".visible") || self.lexer.eat(".weak") || self.lexer.eat(".common");
            match self.lexer.next() {
                ".entry" => self.function(true)?,
                ".func" => self.function(false)?,
                space @ (".global" | ".const" | ".shared") => self.variables(space, external)?,
                ".file" => self.file()?,
                ".section" => self.lexer.skip_past("}")?,
                ".pragma" => self.lexer.skip_past(";")?,
                other => return Err(format!("expected a function or a variable, found `{other}`")),
            }
        }
        self.link()
    }

    fn header(&mut self) -> Result<()> {
        self.lexer.expect(".version")?;
        let version = self.lexer.next();
        let number = |digits: &str| digits.parse::<u8>().ok().map(u32::from);
        let parsed = version.split_once('.').and_then(|(major, minor)| Some(number(major)? * 10 + number(minor)?));
        self.version = parsed.ok_or_else(|| format!("`{version}` is not a version"))?;
        if self.version > hardware::PTX_VERSION {
            return Err(format!("version {version} is newer than the driver"));
        }
        self.lexer.expect(".target")?;
        let name = self.lexer.next();
        let Some(&(_, target, version)) = TARGETS.iter().find(|target| target.0 == name) else {
            return Err(format!("target `{name}` does not run on an sm_{} device", hardware::COMPUTE_CAPABILITY));
        };
        self.target = target;
        self.require(target, version)?;
        if self.lexer.eat(",") {
            self.lexer.expect("debug")?;
        }
        self.lexer.expect(".address_size")?;
        self.lexer.expect("64")
    }

    fn require(&self, target: u32, version: u32) -> Result<()> {
        if self.target < target || self.version < version {
            return Err(format!("this needs sm_{target} and PTX version {}.{}", version / 10, version % 10));
        }
        Ok(())
    }

    fn file(&mut self) -> Result<()> {
        let number = self.lexer.count()?;
        let name = self.lexer.next().strip_prefix('"').and_then(|name| name.strip_suffix('"'));
        self.program.code.files.insert(number, name.ok_or("expected a file name in quotes")?.into());
        while self.lexer.eat(",") {
            self.lexer.integer()?;
        }
        Ok(())
    }

    fn constant(&mut self, value: u64) -> Operand {
        let constants = &mut self.program.code.constants;
        *self.constants.entry(value).or_insert_with(|| {
            constants.push([value; WARP_SIZE]);
            Operand::Constant(constants.len() as u32 - 1)
        })
    }

    /// Checks that all that each kernel can reach is defined, and adds up its shared memory.
    fn link(&mut self) -> Result<()> {
        for entry in &mut self.program.entries {
            let mut reached = BTreeSet::from([entry.function]);
            let mut unvisited = vec![entry.function];
            let mut shared = BTreeSet::new();
            while let Some(index) = unvisited.pop() {
                let (function, uses) = (&self.program.code.functions[index], &self.uses[index]);
                if function.instructions.is_empty() {
                    self.lexer.line = uses.declared_at;
                    return Err(format!("`{}` needs `{}`, which is not defined", entry.name, function.name));
                }
                let stored = self.stored_functions.iter().filter(|_| uses.calls_indirectly);
                unvisited.extend(uses.functions.iter().chain(stored).filter(|&&callee| reached.insert(callee)));
                shared.extend(&uses.shared);
            }
            let bytes = shared.iter().fold(0u64, |bytes, &window: &usize| {
                let region = &self.program.shared[window];
                bytes.next_multiple_of(1 << region.base.trailing_zeros().min(4)) + region.size
            });
            if bytes > hardware::DEFAULT_SHARED_BYTES.into() {
                self.lexer.line = self.uses[entry.function].declared_at;
                return Err(format!("`{}` has {bytes} bytes of static shared memory, over the limit", entry.name));
            }
            entry.static_shared_bytes = bytes as u32;
            entry.max_dynamic_shared_bytes = hardware::DEFAULT_SHARED_BYTES - bytes as u32;
        }
        Ok(())
    }
}
