//! Answers "may this move there?" for every pass that moves, speculates or drops an operation.
//!
//! Queries change nothing. They try the structure of the operations first, then alias information, then the
//! dependence oracle; without the last two they are only more cautious.

use polygpu_ir::{Binary, Bulk, Flags, Function, Inst, Math, Omp, Op, Unary};

use crate::alias::{Access, AliasInfo};

/// What running an operation may do, besides giving its results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    /// Reads memory that may change. An invariant load only traps.
    pub reads: bool,
    pub writes: bool,
    pub traps: bool,
    pub errno: bool,
    /// Waits for or talks to other threads.
    pub convergent: bool,
    /// Control leaves by a `break` or `return`.
    pub exits: bool,
    /// Gives new memory each time.
    pub allocates: bool,
    /// May never finish.
    pub may_spin: bool,
}

impl Effects {
    /// The effects of the operation itself, without those of its blocks.
    pub fn own(f: &Function, inst: Inst) -> Effects {
        let (data, none) = (&f[inst], Effects::default());
        match data.op {
            Op::Binary(op @ (Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem)) => {
                let is_signed = matches!(op, Binary::SDiv | Binary::SRem);
                Effects { traps: f.constant(data.args[1]).is_none_or(|by| by == 0 || (is_signed && by == -1)), ..none }
            }
            Op::Math(_) => Effects { errno: data.flags.contains(Flags::ERRNO), ..none },
            Op::Load => Effects { reads: !data.flags.contains(Flags::INVARIANT), traps: true, ..none },
            Op::Store => Effects { writes: true, traps: true, ..none },
            Op::Alloca { .. } => Effects { allocates: true, ..none },
            Op::Call(_) | Op::CallIndirect => {
                let convergent = data.flags.contains(Flags::CONVERGENT);
                Effects { reads: true, writes: true, traps: true, errno: true, may_spin: true, convergent, ..none }
            }
            Op::Barrier | Op::BarrierAny | Op::Fence => Effects { reads: true, writes: true, convergent: true, ..none },
            Op::Omp(Omp::Last) | Op::ShuffleDown => Effects { convergent: true, ..none },
            Op::Omp(_) | Op::Atomic(_) => Effects { reads: true, writes: true, traps: true, convergent: true, ..none },
            Op::Bulk(Bulk::Load) => Effects { reads: true, traps: true, ..none },
            Op::Bulk(Bulk::Multiply) => Effects { convergent: true, ..none },
            Op::Bulk(_) => Effects { reads: true, writes: true, traps: true, ..none },
            Op::Trap => Effects { reads: true, writes: true, traps: true, may_spin: true, ..none },
            Op::Loop => Effects { may_spin: true, ..none },
            Op::Break(_) | Op::Return => Effects { exits: true, ..none },
            Op::Const(_)
            | Op::Binary(_)
            | Op::Unary(_)
            | Op::Fma
            | Op::Compare(_)
            | Op::Select
            | Op::Cast(_)
            | Op::Index
            | Op::Field(_)
            | Op::Address(_)
            | Op::If
            | Op::For { .. }
            | Op::Scope
            | Op::Yield
            | Op::Overflows(_)
            | Op::IsLocal
            | Op::Grid(..) => none,
        }
    }

    /// Whether the results depend on the operands alone, and nothing else happens, except perhaps a trap.
    pub fn is_pure(self) -> bool {
        Effects { traps: false, ..self } == Effects::default()
    }

    /// Whether nothing is lost if the operation does not run and its results are not used.
    pub fn is_removable(self) -> bool {
        Effects { reads: false, allocates: false, ..self }.is_pure()
    }

    /// Whether what follows the operation runs whenever it does. Traps do not count: the source may not trap.
    pub fn always_continues(self) -> bool {
        !self.exits && !self.may_spin
    }

    fn or(self, other: Effects) -> Effects {
        Effects {
            reads: self.reads || other.reads,
            writes: self.writes || other.writes,
            traps: self.traps || other.traps,
            errno: self.errno || other.errno,
            convergent: self.convergent || other.convergent,
            exits: self.exits || other.exits,
            allocates: self.allocates || other.allocates,
            may_spin: self.may_spin || other.may_spin,
        }
    }
}

/// The effects of `inst` and of all that it holds. A `break` that stays inside it is no exit.
pub fn effects(f: &Function, inst: Inst) -> Effects {
    let own = Effects::own(f, inst);
    if f[inst].blocks.is_empty() {
        return own;
    }
    let is_inside = |target: Inst| target == inst || f.is_inside(target, inst);
    let nested = f.walk_inst(inst).into_iter();
    let counted = nested.filter(|&inner| !matches!(f[inner].op, Op::Break(target) if is_inside(target)));
    counted.fold(own, |all, inner| all.or(Effects::own(f, inner)))
}

/// See [`Effects::is_pure`]. Invariant loads and divisions are pure.
pub fn is_pure(f: &Function, inst: Inst) -> bool {
    f[inst].op != Op::Yield && effects(f, inst).is_pure()
}

/// Whether `inst` may run wherever its operands are defined, even where the source would not run it.
pub fn is_speculatable(f: &Function, inst: Inst) -> bool {
    f[inst].blocks.is_empty() && f[inst].op != Op::Yield && Effects::own(f, inst) == Effects::default()
}

/// Whether `inst` is speculatable, and costs so little that running it in vain beats a branch.
pub fn is_cheap_to_speculate(f: &Function, inst: Inst) -> bool {
    let is_cheap = match f[inst].op {
        Op::Math(function) => matches!(function, Math::Fmin | Math::Fmax | Math::Copysign),
        Op::Binary(Binary::FDiv) | Op::Unary(Unary::FSqrt) => false,
        _ => true,
    };
    is_cheap && is_speculatable(f, inst)
}

pub fn writes_memory(f: &Function, inst: Inst) -> bool {
    effects(f, inst).writes
}

/// Knowledge of dependences that alias analysis lacks.
pub trait DependenceOracle {
    /// Whether no run of `first` touches a byte that a run of `second` touches. Both are loads, stores or calls.
    fn are_independent(&self, f: &Function, first: Inst, second: Inst) -> bool;
}

/// An operation whose place among others matters, prepared for many queries.
#[derive(Clone, Debug)]
pub struct Ordered {
    pub inst: Inst,
    pub effects: Effects,
    /// Only a load or a store has one.
    pub access: Option<Access>,
}

impl Ordered {
    pub fn new(f: &Function, inst: Inst) -> Ordered {
        Ordered { inst, effects: Effects::own(f, inst), access: Access::of(f, inst) }
    }

    /// Those of `inst` and all that it holds whose own effects `wanted` accepts, in program order.
    pub fn all(f: &Function, inst: Inst, wanted: impl Fn(Effects) -> bool) -> Vec<Ordered> {
        let found = f.walk_inst(inst).into_iter().filter(|&inner| wanted(Effects::own(f, inner)));
        found.map(|inner| Ordered::new(f, inner)).collect()
    }
}

/// The optional information with which questions of order are answered.
#[derive(Clone, Copy, Default)]
pub struct Motion<'a> {
    pub aliases: Option<&'a AliasInfo>,
    pub dependences: Option<&'a dyn DependenceOracle>,
}

impl Motion<'_> {
    /// Whether two neighbouring instructions, of which neither uses the other's results, may change places.
    pub fn may_reorder(&self, f: &Function, first: Inst, second: Inst) -> bool {
        let (a, b) = (effects(f, first), effects(f, second));
        if a == Effects::default() || b == Effects::default() {
            return true;
        }
        if !a.always_continues() || !b.always_continues() || (a.errno && b.errno) {
            return false;
        }
        let [moved, crossed] = [first, second].map(|inst| Ordered::all(f, inst, |own| own.reads || own.writes));
        moved.iter().all(|one| self.obstacle(f, one, &crossed).is_none())
    }

    /// The first of `crossed` whose use of memory keeps `moved` from passing it.
    pub fn obstacle<'o>(
        &self,
        f: &Function,
        moved: &Ordered,
        crossed: impl IntoIterator<Item = &'o Ordered>,
    ) -> Option<Inst> {
        crossed.into_iter().find(|other| self.conflict(f, moved, other)).map(|other| other.inst)
    }

    fn conflict(&self, f: &Function, first: &Ordered, second: &Ordered) -> bool {
        let disturbs = |a: Effects, b: Effects| a.writes && (b.reads || b.writes);
        if !disturbs(first.effects, second.effects) && !disturbs(second.effects, first.effects) {
            return false;
        }
        // Here other threads read and write, which no analysis of this thread sees.
        if first.effects.convergent || second.effects.convergent {
            return true;
        }
        let are_apart = self.aliases.is_some_and(|aliases| match (&first.access, &second.access) {
            (Some(a), Some(b)) => !aliases.may_alias(f, a, b),
            (Some(access), None) | (None, Some(access)) => aliases.is_private(f, access.object),
            (None, None) => false,
        });
        !are_apart && !self.dependences.is_some_and(|oracle| oracle.are_independent(f, first.inst, second.inst))
    }
}
