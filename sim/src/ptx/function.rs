//! Kernels and device functions: signatures, blocks, labels and source positions.

use std::collections::BTreeSet;
use std::ops::Range;

use super::lexer::Lexer;
use super::scopes::{Scope, Symbol};
use super::statement::{self, Statement};
use super::{Loader, Result, decode};
use crate::hardware;
use crate::program::instruction::{Guard, Instruction, Kind, Register, Slot, Space};
use crate::program::types::Type;
use crate::program::{Entry, Function, Position, flow};

/// Bounds the cost of looking up a name.
const MAX_BLOCK_DEPTH: usize = 256;
/// Frames start at multiples of the largest access.
const FRAME_ALIGNMENT: u32 = 16;

#[derive(Default)]
pub struct Uses {
    pub declared_at: u32,
    pub functions: BTreeSet<usize>,
    /// Windows of shared variables.
    pub shared: BTreeSet<usize>,
    pub calls_indirectly: bool,
}

#[derive(Default)]
pub struct Body<'a> {
    pub function: Function,
    pub is_kernel: bool,
    pub uses: Uses,
    pub frame_top: u32,
    pub branch_targets: Vec<Vec<&'a str>>,
    /// Each branch, with the labels that it names and the scope to find them in.
    pub branches: Vec<(usize, Vec<&'a str>, Scope)>,
    source: Option<[u32; 3]>,
}

impl<'a> Loader<'a> {
    /// Reads what follows `.entry` or `.func`.
    pub fn function(&mut self, is_kernel: bool) -> Result<()> {
        self.body = Body { is_kernel, ..Body::default() };
        self.body.uses.declared_at = self.lexer.line;
        self.scopes.registers = Register::SCRATCH.end;
        self.scopes.open();
        let results = if is_kernel { Vec::new() } else { self.parenthesised(Self::device_parameter)? };
        let name = self.lexer.name()?;
        let mut entry = Entry {
            name: name.into(),
            function: self.declare_function(name)?,
            parameters: Vec::new(),
            static_shared_bytes: 0,
            max_dynamic_shared_bytes: 0,
            max_threads: hardware::MAX_BLOCK_THREADS,
            required_block: None,
        };
        let index = entry.function;
        self.program.code.functions[index].results = results;
        if is_kernel {
            let mut end = 0;
            entry.parameters = self.parenthesised(|loader| loader.kernel_parameter(&mut end))?;
        } else {
            self.program.code.functions[index].parameters = self.parenthesised(Self::device_parameter)?;
        }
        self.tuning_directives(&mut entry)?;
        if self.lexer.eat(";") {
            self.scopes.close();
            // The driver supplies the functions behind CUDA's `assert` and `printf`.
            return match name {
                "__assertfail" => self.finish_function(index, Kind::Trap),
                "vprintf" => self.finish_function(index, Kind::Print),
                _ => Ok(()),
            };
        }
        self.blocks()?;
        self.finish_function(index, if is_kernel { Kind::Exit } else { Kind::Return })?;
        self.program.entries.extend(is_kernel.then_some(entry));
        Ok(())
    }

    fn declare_function(&mut self, name: &'a str) -> Result<usize> {
        let inner = std::mem::take(&mut self.scopes.current);
        let functions = &mut self.program.code.functions;
        let index = match self.scopes.find(name) {
            Ok(Symbol::Function(index)) if functions[index].instructions.is_empty() => index,
            _ => {
                self.scopes.declare(name, Symbol::Function(functions.len()))?;
                functions.push(Function { name: name.into(), ..Function::default() });
                self.uses.push(Uses { declared_at: self.lexer.line, ..Uses::default() });
                functions.len() - 1
            }
        };
        self.scopes.current = inner;
        Ok(index)
    }

    /// Reads a list of parameters, which may be absent.
    fn parenthesised<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        if self.lexer.eat("(") && !self.lexer.eat(")") {
            items.push(item(self)?);
            while self.lexer.eat(",") {
                items.push(item(self)?);
            }
            self.lexer.expect(")")?;
        }
        Ok(items)
    }

    fn kernel_parameter(&mut self, end: &mut u64) -> Result<Range<usize>> {
        self.lexer.expect(".param")?;
        let layout = self.layout()?;
        let declarator = self.declarator(layout)?;
        let (address, bytes) = (end.next_multiple_of(layout.alignment.into()), declarator.bytes());
        *end = address + bytes;
        if *end > hardware::PARAMETER_BYTES.into() {
            return Err(format!("the parameters take more than {} bytes", hardware::PARAMETER_BYTES));
        }
        self.scopes.declare(declarator.name, Symbol::Variable { space: Space::Parameter, address, bytes })?;
        Ok(address as usize..*end as usize)
    }

    fn device_parameter(&mut self) -> Result<Slot> {
        if self.lexer.eat(".reg") {
            let layout = self.layout()?;
            return self.register(layout)?.ok_or_else(|| "a parameter must be a single register".into());
        }
        self.lexer.expect(".param")?;
        let layout = self.layout()?;
        self.frame_variable(Space::CallParameter, layout)
    }

    fn tuning_directives(&mut self, entry: &mut Entry) -> Result<()> {
        while self.lexer.peek().starts_with('.') {
            match self.lexer.next() {
                ".maxntid" => {
                    let threads = self.block_extents()?.into_iter().fold(1, u32::saturating_mul);
                    entry.max_threads = threads.min(hardware::MAX_BLOCK_THREADS);
                }
                ".reqntid" => entry.required_block = Some(self.block_extents()?),
                ".minnctapersm" | ".maxnreg" => self.lexer.count().map(drop)?,
                ".pragma" => self.lexer.skip_past(";")?,
                ".noreturn" => {}
                other => return Err(format!("unknown directive `{other}`")),
            }
        }
        Ok(())
    }

    fn block_extents(&mut self) -> Result<[u32; 3]> {
        let mut extents = [self.lexer.count()?, 1, 1];
        for extent in &mut extents[1..] {
            if self.lexer.eat(",") {
                *extent = self.lexer.count()?;
            }
        }
        Ok(extents)
    }

    /// Reads the body, whose outermost block shares the parameters' scope and closes it.
    fn blocks(&mut self) -> Result<()> {
        self.lexer.expect("{")?;
        let mut frame_tops = vec![self.body.frame_top];
        while let Some(&frame_top) = frame_tops.last() {
            if self.lexer.at_name() || self.lexer.peek() == "@" {
                self.label_or_instruction()?;
                continue;
            }
            match self.lexer.next() {
                "{" if frame_tops.len() == MAX_BLOCK_DEPTH => return Err("blocks are nested too deeply".into()),
                "{" => {
                    frame_tops.push(self.body.frame_top);
                    self.scopes.open();
                }
                "}" => {
                    frame_tops.pop();
                    self.body.frame_top = frame_top;
                    self.scopes.close();
                }
                space @ (".reg" | ".local" | ".param" | ".shared" | ".global" | ".const") => {
                    self.variables(space, false)?
                }
                ".loc" => self.source_position()?,
                ".pragma" => self.lexer.skip_past(";")?,
                "" => return Err("the text ends inside a function".into()),
                other => return Err(format!("expected an instruction, found `{other}`")),
            }
        }
        Ok(())
    }

    fn source_position(&mut self) -> Result<()> {
        self.body.source = Some([self.lexer.count()?, self.lexer.count()?, self.lexer.count()?]);
        if self.lexer.eat(",") {
            self.lexer.skip_past("inlined_at")?;
            (0..3).try_for_each(|_| self.lexer.count().map(drop))?;
        }
        Ok(())
    }

    fn label_or_instruction(&mut self) -> Result<()> {
        let guard = self.guard()?;
        let word = self.lexer.name()?;
        if guard.is_none() && self.lexer.eat(":") {
            return self.label(word);
        }
        let position = Position { ptx_line: self.lexer.line, source: self.body.source };
        let statement = Statement::parse(word, &mut self.lexer)?;
        self.lexer.line = position.ptx_line;
        decode::decode(self, statement, guard)?;
        let function = &mut self.body.function;
        function.positions.resize(function.instructions.len(), position);
        Ok(())
    }

    fn guard(&mut self) -> Result<Option<Guard>> {
        if !self.lexer.eat("@") {
            return Ok(None);
        }
        let negated = self.lexer.eat("!");
        let name = self.lexer.name()?;
        match self.scopes.find(name)? {
            Symbol::Register(predicate, Type::PREDICATE) => Ok(Some(Guard { predicate, negated })),
            _ => Err(format!("`{name}` is not a predicate")),
        }
    }

    fn label(&mut self, name: &'a str) -> Result<()> {
        let symbol = if self.lexer.eat(".branchtargets") {
            self.body.branch_targets.push(statement::list(&mut self.lexer, ";", Lexer::name)?);
            Symbol::BranchTargets(self.body.branch_targets.len() - 1)
        } else if self.lexer.eat(".callprototype") || self.lexer.eat(".calltargets") {
            // An indirect call is checked against the function that it actually reaches.
            self.lexer.skip_past(";")?;
            Symbol::Prototype
        } else {
            Symbol::Label(self.body.function.instructions.len() as u32)
        };
        self.scopes.declare(name, symbol)
    }

    /// `kind` is what happens to a thread that runs off the end.
    fn finish_function(&mut self, index: usize, kind: Kind) -> Result<()> {
        let Body { mut function, uses, branches, source, .. } = std::mem::take(&mut self.body);
        function.instructions.push(Instruction { kind, guard: None, counted: false, rank: 0 });
        function.positions.push(Position { ptx_line: self.lexer.line, source });
        for (branch, labels, scope) in branches {
            let Kind::Branch { targets, .. } = &mut function.instructions[branch].kind else { continue };
            for label in labels {
                let Ok(Symbol::Label(target)) = self.scopes.find_from(scope, label) else {
                    self.lexer.line = function.positions[branch].ptx_line;
                    return Err(format!("`{label}` is not a label"));
                };
                targets.push(target);
            }
        }
        flow::assign_ranks(&mut function.instructions);
        let declared = &mut self.program.code.functions[index];
        *declared = Function {
            name: std::mem::take(&mut declared.name),
            results: std::mem::take(&mut declared.results),
            parameters: std::mem::take(&mut declared.parameters),
            registers: self.scopes.registers as usize,
            frame_bytes: function.frame_bytes.next_multiple_of(FRAME_ALIGNMENT),
            ..function
        };
        self.uses[index] = uses;
        Ok(())
    }
}
