//! Reads the body of a function. It resolves names and gives literals their types; the verifier checks the rest.

mod openmp;

use rustc_hash::FxHashMap;

use super::cursor::{Cursor, Parsed};
use super::lexer::Token;
use super::{literal, spelling};
use crate::verify::{check_operand_count, counted};
use crate::{
    Binary, Block, Builder, Cast, Compare, Counter, Diagnostic, Flags, Function, GridRegister, Inst, Level, Loc,
    MAX_NESTING, Math, Name, Op, Space, Type, Unary, Value,
};

/// What an `@name` of the module stands for.
pub enum Meaning {
    Data,
    Function { params: Vec<Type>, results: Vec<Type> },
}

/// An operand as written.
#[derive(Clone, Copy)]
enum Operand<'t> {
    Value(&'t str),
    Literal(&'t str, Option<Type>),
    Address(&'t str),
}

type Located<T> = (T, Loc);

/// A value that a loop carries: its name in the block, and its initial value.
type Carried<'t> = (Located<&'t str>, Value);

struct BodyParser<'t, 'f> {
    cursor: Cursor<'t>,
    builder: Builder<'f>,
    symbols: &'f FxHashMap<Name, Meaning>,
    level: Level,
    /// The visible values by name, and those names in the order of their definitions.
    values: FxHashMap<&'t str, Value>,
    definitions: Vec<&'t str>,
    labels: Vec<(&'t str, Inst)>,
    /// For each open block, the types that it yields.
    yields: Vec<Vec<Type>>,
}

pub fn parse_body<'t>(
    cursor: Cursor<'t>,
    function: &mut Function,
    parameters: &[Located<&'t str>],
    symbols: &FxHashMap<Name, Meaning>,
    level: Level,
) -> Parsed<()> {
    let (body, builder) = (function.body(), Builder::new(function));
    let (values, definitions, labels, yields) = Default::default();
    BodyParser { cursor, builder, symbols, level, values, definitions, labels, yields }.block(body, parameters, &[])
}

fn operand<'t>(cursor: &mut Cursor<'t>) -> Parsed<Located<Operand<'t>>> {
    let loc = cursor.loc();
    let operand = match cursor.optional_type() {
        Some(ty) => Operand::Literal(cursor.word("a literal", Some)?, Some(ty)),
        None => cursor.require("an operand", |token| match token {
            Token::Value(name) => Some(Operand::Value(name)),
            Token::Symbol(name) => Some(Operand::Address(name)),
            Token::Word(word) if literal::is_literal(word) => Some(Operand::Literal(word, literal::own_type(word))),
            _ => None,
        })?,
    };
    Ok((operand, loc))
}

/// The operations that are written as their name and their operands.
fn plain_operation(name: &str) -> Option<Op> {
    let others = [Op::Fma, Op::Select, Op::Index, Op::Store, Op::Yield, Op::Return, Op::Barrier];
    (Binary::from_name(name).map(Op::Binary))
        .or_else(|| Unary::from_name(name).map(Op::Unary))
        .or_else(|| Compare::from_name(name).map(Op::Compare))
        .or_else(|| Math::from_name(name).map(Op::Math))
        .or_else(|| others.into_iter().find(|op| spelling::mnemonic(op) == name))
}

impl<'t> BodyParser<'t, '_> {
    fn error<T>(&self, message: impl Into<String>) -> Parsed<T> {
        Err(Diagnostic::new(self.builder.loc, message))
    }

    fn define(&mut self, (name, loc): Located<&'t str>, value: Value) -> Parsed<()> {
        if self.values.insert(name, value).is_some() {
            return Err(Diagnostic::new(loc, format!("`%{name}` is already defined")));
        }
        self.definitions.push(name);
        if !name.starts_with(|first: char| first.is_ascii_digit()) {
            self.builder.function.names.insert(value, name.into());
        }
        Ok(())
    }

    fn block(&mut self, block: Block, parameters: &[Located<&'t str>], yields: &[Type]) -> Parsed<()> {
        if self.yields.len() > MAX_NESTING {
            return self.cursor.error(format!("blocks are nested more than {MAX_NESTING} deep"));
        }
        self.cursor.expect("{")?;
        let outer_block = std::mem::replace(&mut self.builder.block, block);
        let outer_definitions = self.definitions.len();
        self.yields.push(yields.to_vec());
        for (&name, value) in parameters.iter().zip(self.builder.function.block_params(block).to_vec()) {
            self.define(name, value)?;
        }
        self.cursor.skip_newlines();
        while !self.cursor.at("}") {
            self.statement()?;
            self.cursor.end_statement()?;
        }
        if self.builder.function.terminator(block).is_none() {
            self.builder.loc = self.cursor.loc();
            self.builder.inst(if block == self.builder.function.body() { Op::Return } else { Op::Yield }, &[], &[]);
        }
        self.cursor.advance();
        self.yields.pop();
        for name in self.definitions.drain(outer_definitions..) {
            self.values.remove(name);
        }
        self.builder.block = outer_block;
        Ok(())
    }

    fn statement(&mut self) -> Parsed<()> {
        let mut names = Vec::new();
        if self.cursor.at("_") || matches!(self.cursor.peek(), Token::Value(_)) {
            names = self.cursor.separated(|cursor| (!cursor.eat("_")).then(|| cursor.value_name()).transpose())?;
            self.cursor.expect("=")?;
        }
        let loc = self.cursor.loc();
        self.builder.loc = loc;
        let mut parts = self.cursor.word("an operation", Some)?.split('.');
        let name = parts.next().unwrap_or_default();
        let flag = |part| {
            spelling::look_up(&spelling::FLAG_NAMES, part)
                .map_or_else(|| self.error(format!("unknown flag `{part}`")), Ok)
        };
        let flags = parts.map(flag).collect::<Parsed<Flags>>()?;
        let inst = match name {
            "if" => self.if_(),
            "for" => self.for_(),
            "loop" => self.labelled(Op::Loop),
            "scope" => self.labelled(Op::Scope),
            _ => self.device_operation(name).transpose().unwrap_or_else(|| self.operation(name)),
        }?;
        self.builder.function[inst].flags = flags;
        let results = self.builder.function[inst].results.clone();
        if !names.is_empty() && names.len() != results.len() {
            let hint = if name == "for" { " (the first is the final counter; `_` skips one)" } else { "" };
            let message = format!("this `{name}` has {}, not {}{hint}", counted(results.len(), "result"), names.len());
            return Err(Diagnostic::new(loc, message));
        }
        names
            .into_iter()
            .zip(results)
            .try_for_each(|(name, value)| name.map_or(Ok(()), |name| self.define(name, value)))
    }

    fn address_type(&self) -> Type {
        Type::Ptr(if self.level == Level::Kernel { Space::Global } else { Space::Generic })
    }

    fn value_named(&self, name: &str, loc: Loc) -> Parsed<Value> {
        self.values.get(name).copied().ok_or_else(|| Diagnostic::new(loc, format!("`%{name}` is not defined here")))
    }

    /// The type of the first operand that has one of its own.
    fn common_type(&self, operands: &[Located<Operand>]) -> Parsed<Option<Type>> {
        let own_type = |&(operand, loc): &Located<Operand>| match operand {
            Operand::Value(name) => Some(self.value_named(name, loc).map(|value| self.builder.ty(value))),
            Operand::Literal(_, ty) => ty.map(Ok),
            Operand::Address(_) => Some(Ok(self.address_type())),
        };
        operands.iter().find_map(own_type).transpose()
    }

    /// A literal without a type gets the one that is `evident` from its place.
    fn resolve(&mut self, (operand, loc): Located<Operand>, evident: Option<Type>) -> Parsed<Value> {
        let error = |message| Diagnostic::new(loc, message);
        match operand {
            Operand::Value(name) => self.value_named(name, loc),
            Operand::Literal(word, ty) => {
                let example = if literal::parse_constant(word, Type::I64).is_ok() { "i64" } else { "f64" };
                let unknown = || error(format!("`{word}` needs a type here, as in `{example} {word}`"));
                let ty = ty.or(evident).ok_or_else(unknown)?;
                Ok(self.builder.int(ty, literal::parse_constant(word, ty).map_err(error)?))
            }
            Operand::Address(name) if self.symbols.contains_key(name) => {
                Ok(self.builder.value(Op::Address(name.into()), &[], self.address_type()))
            }
            Operand::Address(name) => Err(error(format!("`@{name}` is not defined"))),
        }
    }

    fn resolve_all(&mut self, operands: &[Located<Operand>], evident: &[Type]) -> Parsed<Vec<Value>> {
        let positions = operands.iter().enumerate();
        positions.map(|(position, &operand)| self.resolve(operand, evident.get(position).copied())).collect()
    }

    fn one_operand(&mut self, evident: Option<Type>) -> Parsed<Value> {
        let operand = operand(&mut self.cursor)?;
        self.resolve(operand, evident)
    }

    fn operands(&mut self) -> Parsed<Vec<Located<Operand<'t>>>> {
        let operands = if self.cursor.at_statement_end() { Vec::new() } else { self.cursor.separated(operand)? };
        if self.cursor.at_statement_end() { Ok(operands) } else { self.cursor.expected("`,` or the end of the line") }
    }

    /// Any operation without blocks.
    fn operation(&mut self, name: &str) -> Parsed<Inst> {
        if let Some(op) = plain_operation(name) {
            return self.plain(op);
        }
        let (op, args, ty) = match name {
            "call" => return self.call(),
            "call_indirect" => return self.call_indirect(),
            "break" => return self.break_(),
            "overflows" => {
                let op = self.cursor.word("`add`, `sub` or `mul`", Binary::from_name)?;
                return self.plain(Op::Overflows(op));
            }
            "const" => {
                let ty = self.cursor.ty()?;
                (Op::Const(self.cursor.constant(ty)?), None, ty)
            }
            "load" => {
                let ty = self.cursor.ty()?;
                self.cursor.expect(",")?;
                (Op::Load, Some(self.one_operand(None)?), ty)
            }
            "field" => {
                let pointer = self.one_operand(None)?;
                self.cursor.expect(",")?;
                (Op::Field(self.cursor.constant(Type::I64)?), Some(pointer), self.builder.ty(pointer))
            }
            "alloca" => {
                let bytes = self.cursor.count()?;
                self.cursor.expect("align")?;
                let op = Op::Alloca { bytes, align: self.cursor.count()? };
                (op, None, if self.cursor.eat("->") { self.cursor.ty()? } else { Type::PTR })
            }
            "address" => (Op::Address(self.cursor.symbol()?.into()), None, self.address_type()),
            _ => match (Cast::from_name(name), GridRegister::from_name(name)) {
                (Some(cast), _) => {
                    let value = self.one_operand(None)?;
                    self.cursor.expect("to")?;
                    (Op::Cast(cast), Some(value), self.cursor.ty()?)
                }
                (_, Some(register)) => {
                    let axis =
                        self.cursor.word("`x`, `y` or `z`", |word| spelling::look_up(&spelling::AXIS_NAMES, word))?;
                    (Op::Grid(register, axis), None, Type::I32)
                }
                _ => return self.error(format!("unknown operation `{name}`")),
            },
        };
        Ok(self.builder.inst(op, args.as_slice(), &[ty]))
    }

    fn plain(&mut self, op: Op) -> Parsed<Inst> {
        let operands = self.operands()?;
        check_operand_count(&op, operands.len()).or_else(|message| self.error(message))?;
        let evident = match op {
            Op::Select => {
                [Some(Type::Bool)].into_iter().chain([self.common_type(&operands[1..])?; 2]).flatten().collect()
            }
            Op::Index => vec![Type::PTR, Type::I64, Type::I64],
            Op::Store => Vec::new(),
            Op::Yield => self.yields.last().cloned().unwrap_or_default(),
            Op::Return => self.builder.function.result_types.clone(),
            _ => self.common_type(&operands)?.map_or(Vec::new(), |ty| vec![ty; operands.len()]),
        };
        let args = self.resolve_all(&operands, &evident)?;
        let result = match op {
            Op::Store | Op::Yield | Op::Return | Op::Barrier => None,
            Op::Compare(_) | Op::Overflows(_) => Some(Type::Bool),
            Op::Select => Some(self.builder.ty(args[1])),
            _ => Some(self.builder.ty(args[0])),
        };
        Ok(self.builder.inst(op, &args, result.as_slice()))
    }

    fn call(&mut self) -> Parsed<Inst> {
        let start = self.cursor;
        let name = self.cursor.symbol()?;
        let Some(Meaning::Function { params, results }) = self.symbols.get(name) else {
            return start.error(format!("no function `@{name}` is defined or imported"));
        };
        let operands = self.cursor.list(["(", ")"], operand)?;
        if operands.len() != params.len() {
            return self.error(format!(
                "`@{name}` takes {}, not {}",
                counted(params.len(), "argument"),
                operands.len()
            ));
        }
        let args = self.resolve_all(&operands, params)?;
        Ok(self.builder.inst(Op::Call(name.into()), &args, results))
    }

    fn call_indirect(&mut self) -> Parsed<Inst> {
        let mut operands = vec![operand(&mut self.cursor)?];
        operands.extend(self.cursor.list(["(", ")"], operand)?);
        let args = self.resolve_all(&operands, &[])?;
        Ok(self.builder.inst(Op::CallIndirect, &args, &self.cursor.result_types()?))
    }

    fn break_(&mut self) -> Parsed<Inst> {
        let start = self.cursor;
        let Some(label) = self.cursor.label() else { return start.expected("a label such as `^outer`") };
        let Some(&(_, target)) = self.labels.iter().rfind(|entry| entry.0 == label) else {
            return start.error(format!("no enclosing `loop` or `scope` has the label `^{label}`"));
        };
        let operands = self.operands()?;
        let function = &self.builder.function;
        let args = self.resolve_all(&operands, &function.types(&function[target].results))?;
        Ok(self.builder.inst(Op::Break(target), &args, &[]))
    }

    fn if_(&mut self) -> Parsed<Inst> {
        let condition = self.one_operand(Some(Type::Bool))?;
        let types = self.cursor.result_types()?;
        let inst = self.builder.inst(Op::If, &[condition], &types);
        let [then, otherwise] = [(); 2].map(|()| self.builder.function.add_block(inst, &[]));
        self.block(then, &[], &types)?;
        let mut ahead = self.cursor;
        ahead.skip_newlines();
        if ahead.eat("else") {
            self.cursor = ahead;
            self.block(otherwise, &[], &types)?;
        } else if types.is_empty() {
            let function = &mut *self.builder.function;
            let end = function.create(Op::Yield, &[], &[], function[inst].loc);
            function.append(otherwise, end);
        } else {
            return self.cursor.error("an `if` with results needs an `else`");
        }
        Ok(inst)
    }

    /// `with (%name = initial, ...)`, or nothing.
    fn carried(&mut self) -> Parsed<Vec<Carried<'t>>> {
        if !self.cursor.eat("with") {
            return Ok(Vec::new());
        }
        let pairs = self.cursor.list(["(", ")"], |cursor| {
            let name = cursor.value_name()?;
            cursor.expect("=")?;
            Ok((name, operand(cursor)?))
        })?;
        pairs.into_iter().map(|(name, initial)| Ok((name, self.resolve(initial, None)?))).collect()
    }

    /// `%name = start to bound step 2`, or its like.
    fn counter(&mut self) -> Parsed<(Located<&'t str>, Counter)> {
        let counter = self.cursor.value_name()?;
        self.cursor.expect("=")?;
        let start = operand(&mut self.cursor)?;
        let compare = if self.cursor.eat("while") {
            self.cursor.word("a comparison such as `sge`", Compare::from_name)?
        } else {
            self.cursor.word("`to` or `while`", |word| (word == "to").then_some(Compare::SLt))?
        };
        let limits = [start, operand(&mut self.cursor)?];
        let evident = self.common_type(&limits)?;
        let (start, bound) = (self.resolve(limits[0], evident)?, self.resolve(limits[1], evident)?);
        let step = if self.cursor.eat("step") { self.cursor.constant(Type::I64)? } else { 1 };
        Ok((counter, Counter { start, compare, bound, step, flags: Flags::empty() }))
    }

    fn for_(&mut self) -> Parsed<Inst> {
        let (counter, Counter { start, compare, bound, step, .. }) = self.counter()?;
        let (names, mut args): (Vec<_>, Vec<_>) = [(counter, start)].into_iter().chain(self.carried()?).unzip();
        let types = self.builder.function.types(&args);
        args.insert(1, bound);
        let inst = self.builder.inst(Op::For { compare, step }, &args, &types);
        let block = self.builder.function.add_block(inst, &types);
        self.block(block, &names, &types[1..])?;
        Ok(inst)
    }

    /// A `loop` or a `scope`.
    fn labelled(&mut self, op: Op) -> Parsed<Inst> {
        let is_loop = op == Op::Loop;
        let label = self.cursor.label();
        let (names, args): (Vec<_>, Vec<_>) = if is_loop { self.carried()? } else { Vec::new() }.into_iter().unzip();
        let (params, results) = (self.builder.function.types(&args), self.cursor.result_types()?);
        let inst = self.builder.inst(op, &args, &results);
        let block = self.builder.function.add_block(inst, &params);
        self.labels.push((label.unwrap_or_default(), inst));
        self.block(block, &names, if is_loop { &params } else { &results })?;
        self.labels.pop();
        Ok(inst)
    }
}
