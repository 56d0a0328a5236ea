//! Reads OpenMP constructs, and the operations by which device threads work together.

use super::{BodyParser, operand};
use crate::text::cursor::Parsed;
use crate::text::lexer::Token;
use crate::text::mnemonic;
use crate::verify::check_operand_count;
use crate::{Atomic, Binary, Bulk, Counter, Inst, Omp, Op, Reduction, Sharing, Type};

/// Those that are written as their name and their operands.
const PLAIN: [Op; 10] = [
    Op::BarrierAny,
    Op::ShuffleDown,
    Op::IsLocal,
    Op::Fence,
    Op::Trap,
    Op::Omp(Omp::Last),
    Op::Omp(Omp::Barrier),
    Op::Atomic(Atomic::Store),
    Op::Atomic(Atomic::Exchange),
    Op::Atomic(Atomic::CompareSwap),
];

impl BodyParser<'_, '_> {
    /// None if `name` is another operation.
    pub(super) fn device_operation(&mut self, name: &str) -> Parsed<Option<Inst>> {
        let inst = match name {
            "omp_parallel" => self.construct(Omp::Parallel),
            "omp_aligned_parallel" => self.construct(Omp::AlignedParallel),
            "omp_critical" => {
                let is_named = matches!(self.cursor.peek(), Token::Symbol(_));
                let name = if is_named { self.cursor.symbol()? } else { "" };
                self.construct(Omp::Critical(name.into()))
            }
            "omp_for" => self.shared_loop(),
            "omp_reduce" => {
                let reduction = self.cursor.word("a reduction such as `add`", Reduction::from_name)?;
                self.with_operands(Op::Omp(Omp::Reduce(reduction)))
            }
            "atomic_update" => {
                let op = self.cursor.word("an operation such as `add`", Binary::from_name)?;
                self.with_operands(Op::Atomic(Atomic::Update(op)))
            }
            "atomic_load" => {
                let ty = self.cursor.ty()?;
                self.cursor.expect(",")?;
                let pointer = self.one_operand(None)?;
                Ok(self.builder.inst(Op::Atomic(Atomic::Load), &[pointer], &[ty]))
            }
            _ if let Some(op) = Bulk::from_name(name) => {
                let operands = self.cursor.list(["(", ")"], operand)?;
                let args = self.resolve_all(&operands, &[])?;
                Ok(self.builder.inst(Op::Bulk(op), &args, &self.cursor.result_types()?))
            }
            _ => match PLAIN.into_iter().find(|op| mnemonic(op) == name) {
                Some(op) => self.with_operands(op),
                None => return Ok(None),
            },
        };
        inst.map(Some)
    }

    fn with_operands(&mut self, op: Op) -> Parsed<Inst> {
        let operands = self.operands()?;
        check_operand_count(&op, operands.len()).or_else(|message| self.error(message))?;
        let args = self.resolve_all(&operands, &[])?;
        let result = match op {
            Op::BarrierAny | Op::IsLocal | Op::Omp(Omp::Last) => Some(Type::Bool),
            Op::ShuffleDown => Some(Type::I32),
            Op::Atomic(atomic) if atomic != Atomic::Store => Some(self.builder.ty(args[1])),
            _ => None,
        };
        Ok(self.builder.inst(op, &args, result.as_slice()))
    }

    fn construct(&mut self, construct: Omp) -> Parsed<Inst> {
        let threads =
            if matches!(construct, Omp::Critical(_)) { None } else { Some(self.one_operand(Some(Type::I32))?) };
        let inst = self.builder.inst(Op::Omp(construct), threads.as_slice(), &[]);
        let block = self.builder.function.add_block(inst, &[]);
        self.block(block, &[], &[])?;
        Ok(inst)
    }

    fn shared_loop(&mut self) -> Parsed<Inst> {
        let sharing = self.cursor.word("`teams`, `threads` or `both`", Sharing::from_name)?;
        let (name, Counter { start, compare, bound, step, .. }) = self.counter()?;
        let [chunk, team_chunk] = if self.cursor.eat("chunks") {
            let chunk = self.one_operand(Some(Type::I64))?;
            self.cursor.expect(",")?;
            [chunk, self.one_operand(Some(Type::I64))?]
        } else {
            [self.builder.int(Type::I64, 0); 2]
        };
        let op = Op::Omp(Omp::For { sharing, compare, step });
        let inst = self.builder.inst(op, &[start, bound, chunk, team_chunk], &[]);
        let block = self.builder.function.add_block(inst, &[self.builder.ty(start)]);
        self.block(block, &[name], &[])?;
        Ok(inst)
    }
}
