//! Branches, calls and block-wide barriers.

use super::{Decoder, Result};
use crate::memory::FUNCTION_WINDOW;
use crate::program::instruction::{Barrier, BarrierAction, Call, Kind, Operand, Register, Slot, Space, WarpOperation};
use crate::program::types::Type;
use crate::ptx::lexer::Literal;
use crate::ptx::scopes::Symbol;
use crate::ptx::statement::Syntax;

impl<'a> Decoder<'_, 'a> {
    pub fn branch(&mut self) -> Result<()> {
        self.take(".uni");
        if self.opcode == "bra" {
            self.labels = vec![self.name()?];
            return self.emit(Kind::Branch { targets: Vec::new(), index: None });
        }
        self.need(".idx")?;
        let (index, list) = (self.source(Type::U32)?, self.name()?);
        let Symbol::BranchTargets(list) = self.symbol(list)? else { return Err(format!("`{list}` lists no targets")) };
        self.labels = self.loader.body.branch_targets[list].clone();
        self.emit(Kind::Branch { targets: Vec::new(), index: Some(index) })
    }

    pub fn stop(&mut self) -> Result<()> {
        let _uniform = self.opcode == "ret" && self.take(".uni");
        self.emit(match self.opcode {
            "trap" => Kind::Trap,
            "ret" if !self.loader.body.is_kernel => Kind::Return,
            _ => Kind::Exit,
        })
    }

    pub fn sleep(&mut self) -> Result<()> {
        self.loader.require(70, 63)?;
        self.need(".u32")?;
        self.source(Type::U32)?;
        self.emit(Kind::Sleep)
    }

    fn optional_list(&mut self) -> Vec<Syntax<'a>> {
        let Some(Syntax::List(list)) = self.operands.as_slice().first().cloned() else { return Vec::new() };
        self.operands.next();
        list
    }

    /// `formals` gives literals their size, where the callee is known.
    fn slots(&mut self, actuals: &[Syntax<'a>], formals: &[Slot]) -> Result<Vec<Slot>> {
        let mut slot = |(index, actual): (usize, &Syntax<'a>)| match *actual {
            Syntax::Name(name) => match self.symbol(name)? {
                Symbol::Register(register, declared) => {
                    Ok(Slot::Value { operand: register.into(), bytes: declared.bytes() })
                }
                Symbol::Variable { space: Space::CallParameter, address, bytes } => {
                    Ok(Slot::Frame { offset: address as u32, bytes: bytes as u32 })
                }
                _ => Err(format!("`{name}` cannot be passed")),
            },
            Syntax::Literal(literal) if formals.get(index).is_some_and(|formal| formal.bytes() <= 8) => {
                let bytes = formals[index].bytes() as u32;
                let bits = match literal {
                    Literal::Integer(value) => value,
                    _ => literal.bits_as(if bytes == 4 { Type::F32 } else { Type::F64 })?,
                };
                Ok(Slot::Value { operand: self.loader.constant(bits), bytes })
            }
            _ => Err("this operand cannot be passed".into()),
        };
        actuals.iter().enumerate().map(&mut slot).collect()
    }

    pub fn call(&mut self) -> Result<()> {
        self.take(".uni");
        let (results, name, arguments) = (self.optional_list(), self.name()?, self.optional_list());
        let results = self.slots(&results, &[])?;
        let Symbol::Function(index) = self.symbol(name)? else {
            let callee = self.resolve_source(&Syntax::Name(name), Type::U64, false)?;
            self.name().and_then(|prototype| self.symbol(prototype))?;
            self.loader.body.uses.calls_indirectly = true;
            let arguments = self.slots(&arguments, &[])?;
            return self.emit(Kind::Call(Call { callee, results, arguments }));
        };
        let formals = self.loader.program.code.functions[index].parameters.clone();
        let callee = self.loader.constant(FUNCTION_WINDOW + index as u64);
        let call = Call { callee, results, arguments: self.slots(&arguments, &formals)? };
        if !call.matches(&self.loader.program.code.functions[index]) {
            return Err(format!("the arguments or results do not match those of `{name}`"));
        }
        self.emit(Kind::Call(call))
    }

    pub fn barrier(&mut self) -> Result<()> {
        if self.opcode == "bar" && self.take(".warp") {
            self.need(".sync")?;
            return self.collective(WarpOperation::Synchronize, Vec::new(), Vec::new());
        }
        self.take(".cta");
        let aligned = self.opcode == "bar" || self.take(".aligned");
        let action = match self.need_any(&[".sync", ".arrive", ".red"])? {
            ".sync" => BarrierAction::Wait,
            ".arrive" => BarrierAction::Arrive,
            _ => match self.need_any(&[".popc", ".and", ".or"])? {
                ".popc" => BarrierAction::Count,
                ".and" => BarrierAction::All,
                _ => BarrierAction::Any,
            },
        };
        let destination = match action {
            BarrierAction::Wait | BarrierAction::Arrive => None,
            BarrierAction::Count => Some(self.need(".u32").and(self.destination(Type::U32))?),
            BarrierAction::All | BarrierAction::Any => Some(self.need(".pred").and(self.destination(Type::PREDICATE))?),
        };
        let number = self.source(Type::U32)?;
        let has_count = action == BarrierAction::Arrive || self.operands.len() > usize::from(destination.is_some());
        let threads = if has_count { self.source(Type::U32)? } else { Operand::ZERO };
        let predicate = if destination.is_some() { self.source(Type::PREDICATE)? } else { Operand::ZERO };
        let destination = destination.unwrap_or(Register::SINK);
        self.emit(Kind::Barrier(Barrier { action, aligned, number, threads, predicate, destination }))
    }
}
