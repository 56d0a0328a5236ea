//! Structured control as labels and branches, and the moves that hand values from block to block.

use std::fmt;

use polygpu_ir::{Block, Compare, Diagnostic, Flags, Inst, InstData, Op, Value};

use super::printer::{Printer, assign, emit};
use super::registers::{Class, Operand, Register, Sign};

#[derive(Clone, Copy)]
pub struct Label(u32);

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "$L{}", self.0)
    }
}

impl Printer<'_> {
    fn new_label(&mut self) -> Label {
        self.label_count += 1;
        Label(self.label_count)
    }

    fn place_label(&mut self, label: Label) {
        self.code += &format!("{label}:\n");
    }

    fn define_all(&mut self, values: &[Value]) -> Vec<Register> {
        values.iter().map(|&value| self.define(value)).collect()
    }

    /// Prints `block`, and gives whether it yields. Then its values are in `receivers`, which in a loop hold the
    /// `carried` parameters until then.
    pub fn block(&mut self, block: Block, receivers: &[Register], carried: &[Value]) -> Result<bool, Diagnostic> {
        let function = self.function;
        let end = &function[function.end(block)];
        for (position, (&value, &receiver)) in end.args.iter().zip(receivers).enumerate() {
            if end.op == Op::Yield && self.uses.may_overwrite(function, block, value, carried.get(position).copied()) {
                self.wishes.insert(value, receiver);
            }
        }
        for &inst in function.insts(block) {
            let data = &function[inst];
            match data.op {
                Op::If => self.if_(data)?,
                Op::For { compare, step } => self.for_(data, compare, step)?,
                Op::Loop | Op::Scope => self.loop_or_scope(inst)?,
                Op::Yield => self.move_all(receivers, &data.args),
                Op::Break(target) => self.break_(target, &data.args),
                Op::Return => self.return_(&data.args),
                _ => self.operation(inst)?,
            }
        }
        Ok(end.op == Op::Yield)
    }

    /// The terminator of a block that does nothing else and hands on no values.
    fn bare_terminator(&self, block: Block) -> Option<&Op> {
        let [only] = *self.function.insts(block) else { return None };
        self.function[only].args.is_empty().then(|| &self.function[only].op)
    }

    fn if_(&mut self, data: &InstData) -> Result<(), Diagnostic> {
        let condition = self.register(data.args[0]);
        let results = self.define_all(&data.results);
        let is_empty = |block| self.bare_terminator(block) == Some(&Op::Yield);
        let ([skip, take], first, second) = match data.blocks[..] {
            [then, otherwise] if is_empty(then) => (["", "!"], otherwise, None),
            _ => (["!", ""], data.blocks[0], Some(data.blocks[1]).filter(|&block| !is_empty(block))),
        };
        if let (Some(Op::Break(target)), None) = (self.bare_terminator(first), second) {
            let exit = self.exits[target];
            emit!(self, "@{take}{condition} bra {exit}");
            return Ok(());
        }
        let after_first = self.new_label();
        emit!(self, "@{skip}{condition} bra {after_first}");
        let yields = self.block(first, &results, &[])?;
        let end = (yields && second.is_some()).then(|| self.new_label());
        if let Some(end) = end {
            emit!(self, "bra {end}");
        }
        self.place_label(after_first);
        if let Some(second) = second {
            self.block(second, &results, &[])?;
        }
        end.into_iter().for_each(|end| self.place_label(end));
        Ok(())
    }

    /// The test comes before the loop and at the end of its body, so that an iteration has one branch. The results are
    /// the registers of the counter and of the carried values.
    fn for_(&mut self, data: &InstData, compare: Compare, step: i64) -> Result<(), Diagnostic> {
        let (start, bound, body) = (data.args[0], data.args[1], data.blocks[0]);
        let params = self.function.block_params(body);
        let registers = self.define_all(&data.results);
        for (&param, &register) in params.iter().zip(&registers) {
            self.bind(param, Operand::Register(register));
        }
        self.move_all(&registers, &[&[start], &data.args[2..]].concat());
        let branch = |printer: &mut Self, negation: &str, label: Label| {
            let predicate = printer.fresh(Class::Predicate);
            printer.compare(compare, params[0], bound, predicate);
            emit!(printer, "@{negation}{predicate} bra {label}");
        };
        let constants = self.function.constant(start).zip(self.function.constant(bound));
        let surely_runs = compare == Compare::SLt && constants.is_some_and(|(start, bound)| start < bound);
        let (head, end) = (self.new_label(), (!surely_runs).then(|| self.new_label()));
        end.into_iter().for_each(|end| branch(self, "!", end));
        self.place_label(head);
        if data.flags.contains(Flags::ROLLED) {
            emit!(self, ".pragma \"nounroll\"");
        }
        self.block(body, &registers[1..], &params[1..])?;
        let (counter, ty) = (registers[0], registers[0].class.typed(Sign::Signed));
        assign!(self, counter, "add.{ty}", counter, step);
        branch(self, "", head);
        end.into_iter().for_each(|end| self.place_label(end));
        Ok(())
    }

    fn loop_or_scope(&mut self, inst: Inst) -> Result<(), Diagnostic> {
        let data = &self.function[inst];
        let (results, exit) = (self.define_all(&data.results), self.new_label());
        self.exits.insert(inst, exit);
        if data.op == Op::Scope {
            self.block(data.blocks[0], &results, &[])?;
        } else {
            let params = self.function.block_params(data.blocks[0]);
            let (registers, head) = (self.define_all(params), self.new_label());
            self.move_all(&registers, &data.args);
            self.place_label(head);
            if self.block(data.blocks[0], &registers, params)? {
                emit!(self, "bra {head}");
            }
        }
        self.place_label(exit);
        Ok(())
    }

    fn break_(&mut self, target: Inst, values: &[Value]) {
        let register_of = |result| match self.places[result].base {
            Operand::Register(register) => register,
            Operand::Immediate(..) => unreachable!("the results of control flow are in registers"),
        };
        let receivers: Vec<Register> = self.function[target].results.iter().map(register_of).collect();
        self.move_all(&receivers, values);
        let exit = self.exits[&target];
        emit!(self, "bra {exit}");
    }

    /// Moves all the values at once: one that an earlier move would overwrite is saved first.
    fn move_all(&mut self, receivers: &[Register], values: &[Value]) {
        let mut overwritten = rustc_hash::FxHashSet::default();
        let mut moves = Vec::new();
        for (&receiver, &value) in receivers.iter().zip(values) {
            let source = match self.operand(value) {
                Operand::Register(source) if source == receiver => continue,
                Operand::Register(source) if overwritten.contains(&source) => {
                    let ty = source.class.untyped();
                    assign!(self, self.fresh(source.class), "mov.{ty}", source)
                }
                source => source,
            };
            overwritten.insert(receiver);
            moves.push((receiver, source));
        }
        for (receiver, source) in moves {
            let ty = receiver.class.untyped();
            assign!(self, receiver, "mov.{ty}", source);
        }
    }
}
