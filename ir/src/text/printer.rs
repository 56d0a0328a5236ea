//! Writes the text form. Constants appear where they are used, and locations are left out.

use std::fmt::{self, Display, Formatter};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{FORMAT_VERSION, is_name_character, literal, spelling};
use crate::{
    ANY_BLOCK, Atomic, Block, Compare, Data, Function, Global, Inst, InstData, Level, Linkage, Module, Omp, Op, Type,
    Value,
};

const DATA_ELEMENTS_PER_LINE: usize = 4;

impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.level {
            Level::Source => writeln!(f, "version {FORMAT_VERSION}")?,
            level => writeln!(f, "version {FORMAT_VERSION} {level}")?,
        }
        self.data.iter().try_for_each(|data| write!(f, "\n{data}"))?;
        self.globals.iter().try_for_each(|global| write!(f, "\n{global}"))?;
        self.functions.iter().try_for_each(|function| write!(f, "\n{function}"))
    }
}

impl Display for Data {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "data @{} = ", self.name)?;
        write_bytes(f, &self.bytes)?;
        writeln!(f)
    }
}

impl Display for Global {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str("global ")?;
        write_linkage(f, self.linkage)?;
        write!(f, "@{} {} align {}", self.name, self.size, self.align)?;
        if !self.bytes.is_empty() {
            f.write_str(" = ")?;
            write_bytes(f, &self.bytes)?;
        }
        if !self.addresses.is_empty() {
            let addresses = self.addresses.iter().map(|(offset, name, addend)| format!("{offset}: @{name} {addend}"));
            write!(f, " with ({})", join(addresses))?;
        }
        writeln!(f)
    }
}

fn write_linkage(f: &mut Formatter, linkage: Linkage) -> fmt::Result {
    match linkage {
        Linkage::Export => f.write_str("export "),
        Linkage::Import => f.write_str("import "),
        Linkage::Kernel { block: ANY_BLOCK } => f.write_str("kernel "),
        Linkage::Kernel { block } => write!(f, "kernel {block:?} "),
        Linkage::Internal => Ok(()),
    }
}

fn write_bytes(f: &mut Formatter, bytes: &[u8]) -> fmt::Result {
    if let Some(text) = literal::string_text(bytes) {
        return f.write_str(&text);
    }
    let divides = |ty: &Type| bytes.len().is_multiple_of(ty.bytes() as usize);
    let ty = [Type::I64, Type::I32].into_iter().find(divides).unwrap_or(Type::I8);
    writeln!(f, "{ty} [")?;
    for line in bytes.chunks(ty.bytes() as usize * DATA_ELEMENTS_PER_LINE) {
        let element = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        writeln!(f, "  {},", join(line.chunks(ty.bytes() as usize).map(|bytes| format!("{:#x}", element(bytes)))))?;
    }
    f.write_str("]")
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut printer = Printer::new(self);
        write_linkage(f, self.linkage)?;
        let is_import = self.linkage == Linkage::Import;
        let params = join(self.params().iter().map(|&param| {
            let name = if is_import { String::new() } else { printer.define(param) + ": " };
            format!("{name}{}{}", self.ty(param), if self.noalias.contains(&param) { " noalias" } else { "" })
        }));
        write!(f, "func @{}({params}){}", self.name, arrow(&self.result_types))?;
        if !is_import {
            printer.block(f, self.body(), 0)?;
        }
        writeln!(f)
    }
}

fn join(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn arrow(types: &[Type]) -> String {
    if types.is_empty() { String::new() } else { format!(" -> {}", join(types)) }
}

struct Printer<'f> {
    function: &'f Function,
    used: FxHashSet<Value>,
    labels: FxHashMap<Inst, String>,
    names: FxHashMap<Value, String>,
    /// For each name that is taken, the last suffix tried on it.
    suffixes: FxHashMap<String, u32>,
    next_number: u32,
}

impl<'f> Printer<'f> {
    fn new(function: &'f Function) -> Printer<'f> {
        let (mut used, mut labels) = (FxHashSet::default(), FxHashMap::default());
        for inst in function.walk(function.body()) {
            used.extend(function[inst].args.iter().copied());
            if let Op::Break(target) = function[inst].op {
                let label = format!("^{}{}", spelling::mnemonic(&function[target].op), labels.len());
                labels.entry(target).or_insert(label);
            }
        }
        Printer { function, used, labels, names: Default::default(), suffixes: Default::default(), next_number: 0 }
    }

    /// Gives `value` a name that no other value of the function has.
    fn define(&mut self, value: Value) -> String {
        let wish = self.function.names.get(&value).map(|name| name.replace(|c| !is_name_character(c), "_"));
        let name = match wish.filter(|wish| wish.starts_with(|first: char| !first.is_ascii_digit())) {
            Some(wish) => {
                let mut name = wish.clone();
                while self.suffixes.contains_key(&name) {
                    let suffix = self.suffixes.entry(wish.clone()).or_default();
                    *suffix += 1;
                    name = format!("{wish}.{suffix}");
                }
                self.suffixes.insert(name.clone(), 0);
                format!("%{name}")
            }
            None => {
                self.next_number += 1;
                format!("%{}", self.next_number - 1)
            }
        };
        self.names.insert(value, name.clone());
        name
    }

    /// A literal shows its type unless that is `evident` from its place.
    fn operand(&self, value: Value, evident: bool) -> String {
        let ty = self.function.ty(value);
        match self.function.constant(value) {
            Some(bits) if evident || ty == Type::Bool => literal::constant_text(bits, ty),
            Some(bits) => format!("{ty} {}", literal::constant_text(bits, ty)),
            None => self.names.get(&value).cloned().unwrap_or_else(|| format!("%undefined.{value}")),
        }
    }

    fn operands(&self, values: &[Value], evident: bool) -> Vec<String> {
        values.iter().map(|&value| self.operand(value, evident)).collect()
    }

    /// Operands of one type, which the first shows if all are literals.
    fn alike(&self, values: &[Value]) -> Vec<String> {
        let any_named = values.iter().any(|&value| self.function.constant(value).is_none());
        values.iter().enumerate().map(|(position, &value)| self.operand(value, any_named || position > 0)).collect()
    }

    /// Whether the parser supplies `inst` by itself.
    fn is_implied(&self, inst: Inst) -> bool {
        let data = &self.function[inst];
        match data.op {
            Op::Const(_) => data.results.iter().any(|result| self.used.contains(result)),
            Op::Yield => data.args.is_empty(),
            Op::Return => data.args.is_empty() && self.function.parent(inst) == self.function.body(),
            _ => false,
        }
    }

    fn block(&mut self, f: &mut Formatter, block: Block, depth: usize) -> fmt::Result {
        writeln!(f, " {{")?;
        for &inst in self.function.insts(block) {
            if !self.is_implied(inst) {
                self.statement(f, inst, depth + 1)?;
            }
        }
        write!(f, "{}}}", "  ".repeat(depth))
    }

    fn statement(&mut self, f: &mut Formatter, inst: Inst, depth: usize) -> fmt::Result {
        let data = &self.function[inst];
        f.write_str(&"  ".repeat(depth))?;
        let may_skip = matches!(data.op, Op::For { .. } | Op::Call(_) | Op::CallIndirect);
        let mut result = |&value| if may_skip && !self.used.contains(&value) { "_".into() } else { self.define(value) };
        let results: Vec<String> = data.results.iter().map(&mut result).collect();
        if results.iter().any(|name| name != "_") {
            write!(f, "{} = ", join(results))?;
        }
        f.write_str(spelling::mnemonic(&data.op))?;
        for (_, name) in spelling::FLAG_NAMES.iter().filter(|entry| data.flags.contains(entry.0)) {
            write!(f, ".{name}")?;
        }
        let details = if data.blocks.is_empty() { self.details(data) } else { self.header(inst) };
        if !details.trim().is_empty() {
            write!(f, " {}", details.trim())?;
        }
        for (position, &block) in data.blocks.iter().enumerate() {
            if position > 0 && self.function.insts(block).iter().all(|&inst| self.is_implied(inst)) {
                continue;
            }
            f.write_str(if position > 0 { " else" } else { "" })?;
            self.block(f, block, depth)?;
        }
        writeln!(f)
    }

    /// What follows the name of an operation without blocks.
    fn details(&self, data: &InstData) -> String {
        let types = self.function.types(&data.results);
        let (first, rest) = data.args.split_at(data.args.len().min(1));
        let typed = |values| join(self.operands(values, false));
        match &data.op {
            Op::Const(bits) => join(types.iter().map(|&ty| format!("{ty} {}", literal::constant_text(*bits, ty)))),
            Op::Select => join([self.operands(first, true), self.alike(rest)].concat()),
            Op::Cast(_) => format!("{} to {}", typed(first), join(types)),
            Op::Index => join(data.args.iter().map(|&arg| self.operand(arg, self.function.ty(arg) == Type::I64))),
            Op::Field(offset) => format!("{}, {offset}", typed(first)),
            Op::Load | Op::Atomic(Atomic::Load) => format!("{}, {}", join(types), typed(first)),
            Op::Atomic(Atomic::Update(op)) => format!("{} {}", op.name(), typed(&data.args)),
            Op::Omp(Omp::Reduce(reduction)) => format!("{} {}", reduction.name(), typed(&data.args)),
            Op::Store | Op::Atomic(_) | Op::ShuffleDown => typed(&data.args),
            Op::Bulk(_) => format!("({}){}", typed(&data.args), arrow(&types)),
            Op::Alloca { bytes, align } if types == [Type::PTR] => format!("{bytes} align {align}"),
            Op::Alloca { bytes, align } => format!("{bytes} align {align}{}", arrow(&types)),
            Op::Address(name) => format!("@{name}"),
            Op::Call(name) => format!("@{name}({})", join(self.operands(&data.args, true))),
            Op::CallIndirect => format!("{}({}){}", typed(first), typed(rest), arrow(&types)),
            Op::Yield | Op::Return => join(self.operands(&data.args, true)),
            Op::Break(target) => format!("{} {}", self.labels[target], join(self.operands(&data.args, true))),
            Op::Overflows(op) => format!("{} {}", op.name(), join(self.alike(&data.args))),
            Op::Grid(_, axis) => spelling::name_in(&spelling::AXIS_NAMES, *axis).into(),
            _ => join(self.alike(&data.args)),
        }
    }

    /// What is between the name of an operation and its first block.
    fn header(&mut self, inst: Inst) -> String {
        let data = &self.function[inst];
        let params = self.function.block_params(data.blocks[0]);
        let results = arrow(&self.function.types(&data.results));
        match (&data.op, params, &data.args[..]) {
            (&Op::For { compare, step }, [counter, carried @ ..], [start, bound, initial @ ..]) => {
                self.counter(*counter, [*start, *bound], compare, step) + &self.carried(carried, initial)
            }
            (&Op::Omp(Omp::For { sharing, compare, step }), [counter], [start, bound, chunks @ ..]) => {
                let header = format!("{} {}", sharing.name(), self.counter(*counter, [*start, *bound], compare, step));
                let is_free = chunks.iter().all(|&chunk| self.function.constant(chunk) == Some(0));
                if is_free { header } else { format!("{header} chunks {}", join(self.operands(chunks, true))) }
            }
            (Op::Omp(Omp::Critical(name)), ..) if !name.is_empty() => format!("@{name}"),
            (Op::Omp(_), _, args) => join(self.operands(args, true)),
            (Op::If, _, condition) => join(self.operands(condition, true)) + &results,
            (_, carried, initial) => {
                self.labels.get(&inst).cloned().unwrap_or_default() + &self.carried(carried, initial) + &results
            }
        }
    }

    fn counter(&mut self, counter: Value, limits: [Value; 2], compare: Compare, step: i64) -> String {
        let (counter, limits) = (self.define(counter), self.alike(&limits));
        let test = if compare == Compare::SLt { "to".into() } else { format!("while {}", compare.name()) };
        let step = if step == 1 { String::new() } else { format!(" step {step}") };
        format!("{counter} = {} {test} {}{step}", limits[0], limits[1])
    }

    fn carried(&mut self, params: &[Value], initial: &[Value]) -> String {
        if params.is_empty() {
            return String::new();
        }
        let pairs = params.iter().zip(self.operands(initial, false));
        format!(" with ({})", join(pairs.map(|(&param, initial)| format!("{} = {initial}", self.define(param)))))
    }
}
