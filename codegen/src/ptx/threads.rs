//! The operations by which threads work together: atomics, shuffles and the barrier with a vote.

use polygpu_ir::{Atomic, Binary, Diagnostic, InstData, Space, Type, Value};

use super::memory::space_suffix;
use super::printer::{Printer, assign, emit};
use super::registers::{Class, Sign, exact_type};
use crate::device::{space_of, unprintable};

/// The operation and type of the `atom` that does it, if there is one.
fn atom_suffix(atomic: Atomic, ty: Type) -> Option<String> {
    let (operation, class) = match atomic {
        Atomic::Exchange => ("exch", 'b'),
        Atomic::CompareSwap => ("cas", 'b'),
        Atomic::Update(Binary::Add) => ("add", 'u'),
        Atomic::Update(Binary::FAdd) => ("add", 'f'),
        Atomic::Update(op @ (Binary::And | Binary::Or | Binary::Xor)) => (op.name(), 'b'),
        Atomic::Update(Binary::SMin) => ("min", 's'),
        Atomic::Update(Binary::SMax) => ("max", 's'),
        Atomic::Update(Binary::UMin) => ("min", 'u'),
        Atomic::Update(Binary::UMax) => ("max", 'u'),
        _ => return None,
    };
    (ty.bits() >= 32).then(|| format!("{operation}.{class}{}", ty.bits()))
}

impl Printer<'_> {
    pub fn atomic(&mut self, atomic: Atomic, data: &InstData) -> Result<(), Diagnostic> {
        let unsupported = || unprintable(data);
        let space = match space_of(self.function.ty(data.args[0])) {
            Space::Local => return Err(unsupported()),
            space => space_suffix(space),
        };
        let ty = self.function.ty(if atomic == Atomic::Store { data.args[1] } else { data.results[0] });
        let (address, exact) = (self.address(data.args[0]), exact_type(ty, Sign::Unsigned));
        let operands: Vec<String> = data.args[1..].iter().map(|&arg| self.operand(arg).to_string()).collect();
        let operands = operands.join(", ");
        match atomic {
            Atomic::Load => _ = assign!(self, self.define(data.results[0]), "ld.relaxed.gpu{space}.{exact}", address),
            Atomic::Store => emit!(self, "st.relaxed.gpu{space}.{exact} {address}, {operands}"),
            _ => {
                let suffix = atom_suffix(atomic, ty).ok_or_else(unsupported)?;
                assign!(self, self.define(data.results[0]), "atom{space}.{suffix}", address, operands);
            }
        }
        Ok(())
    }

    pub fn shuffle_down(&mut self, value: Value, distance: Value, lanes: Value, result: Value) {
        let (value, distance, lanes) = (self.register(value), self.operand(distance), self.operand(lanes));
        // A shift by 32 gives 0.
        let absent = assign!(self, self.fresh(Class::B32), "shl.b32", -1, lanes);
        let members = assign!(self, self.fresh(Class::B32), "not.b32", absent);
        assign!(self, self.define(result), "shfl.sync.down.b32", value, distance, 31, members);
    }

    pub fn barrier_any(&mut self, vote: Value, result: Value) {
        let vote = self.register(vote);
        assign!(self, self.define(result), "barrier.red.or.pred", 0, vote);
    }
}
