//! What statements compute, as expressions of the accumulators' old values. Equal expressions share one number.

use polygpu_ir::{Binary, Cast, Compare, Math, Op, Type, Unary, Value};
use polygpu_poly::Expr;
use rustc_hash::{FxHashMap, FxHashSet};

/// A term's operands have lower numbers.
pub type Id = usize;

/// The bit of [`Node::cells`] for what is read from any table of bins.
pub const BINS: u64 = 1 << 63;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Term {
    /// What a cell holds before the statements run.
    Old(usize),
    /// An element, after so many stores to its array.
    Load {
        array: usize,
        subscripts: Vec<Expr>,
        version: u32,
    },
    /// A value that is not looked into, and owes nothing to an accumulator.
    Opaque(Value),
    /// Its operand after some iterations of an inner loop.
    Carried(Id),
    Apply {
        op: Op,
        args: Vec<Id>,
        may_reorder: bool,
    },
}

pub struct Node {
    pub term: Term,
    pub ty: Type,
    /// A bit for each cell that it depends on. With none, the term is *free*.
    pub cells: u64,
}

#[derive(Default)]
pub struct Terms {
    nodes: Vec<Node>,
    numbers: FxHashMap<(Term, Type), Id>,
}

impl std::ops::Index<Id> for Terms {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id]
    }
}

impl Terms {
    pub fn intern(&mut self, term: Term, ty: Type, cells: u64) -> Id {
        *self.numbers.entry((term.clone(), ty)).or_insert_with(|| {
            self.nodes.push(Node { term, ty, cells });
            self.nodes.len() - 1
        })
    }

    pub fn int(&mut self, ty: Type, bits: i64) -> Id {
        self.intern(Term::Apply { op: Op::Const(ty.wrap(bits)), args: Vec::new(), may_reorder: false }, ty, 0)
    }

    pub fn is_free(&self, id: Id) -> bool {
        self[id].cells == 0
    }

    pub fn operation(&self, id: Id) -> Option<(&Op, &[Id])> {
        if let Term::Apply { op, args, .. } = &self[id].term { Some((op, args)) } else { None }
    }

    pub fn constant(&self, id: Id) -> Option<i64> {
        if let Some((&Op::Const(bits), _)) = self.operation(id) { Some(bits) } else { None }
    }

    pub fn operands(&self, id: Id) -> &[Id] {
        match &self[id].term {
            Term::Apply { args, .. } => args,
            Term::Carried(inner) => std::slice::from_ref(inner),
            _ => &[],
        }
    }

    /// The terms below `roots` that are not free, the latest first.
    pub fn dependent(&self, roots: &[Id]) -> Vec<Id> {
        let (mut seen, mut pending) = (FxHashSet::default(), roots.to_vec());
        while let Some(id) = pending.pop() {
            if !self.is_free(id) && seen.insert(id) {
                pending.extend(self.operands(id));
            }
        }
        let mut found = Vec::from_iter(seen);
        found.sort_by(|first, next| next.cmp(first));
        found
    }

    /// `roots` with some terms known to be constants. Free terms are not looked into.
    pub fn assuming(&mut self, roots: &[Id], known: &[(Id, i64)]) -> Vec<Id> {
        let mut changed: FxHashMap<Id, Id> =
            known.iter().map(|&(id, bits)| (id, self.int(self[id].ty, bits))).collect();
        for id in self.dependent(roots).into_iter().rev() {
            let args: Vec<Id> = self.operands(id).iter().map(|arg| *changed.get(arg).unwrap_or(arg)).collect();
            if changed.contains_key(&id) || args == self.operands(id) {
                continue;
            }
            let rebuilt = match self[id].term.clone() {
                Term::Apply { op, may_reorder, .. } => self.apply_flagged(op, &args, self[id].ty, may_reorder),
                _ => self.carried(args[0]),
            };
            changed.insert(id, rebuilt);
        }
        roots.iter().map(|root| *changed.get(root).unwrap_or(root)).collect()
    }

    pub fn carried(&mut self, id: Id) -> Id {
        self.intern(Term::Carried(id), self[id].ty, self[id].cells)
    }

    pub fn select(&mut self, condition: Id, if_true: Id, if_false: Id) -> Id {
        self.apply(Op::Select, &[condition, if_true, if_false], self[if_true].ty)
    }

    fn compare(&mut self, compare: Compare, left: Id, right: Id) -> Id {
        self.apply(Op::Compare(compare), &[left, right], Type::Bool)
    }

    pub fn apply(&mut self, op: Op, args: &[Id], ty: Type) -> Id {
        self.apply_flagged(op, args, ty, false)
    }

    pub fn apply_flagged(&mut self, op: Op, args: &[Id], ty: Type, may_reorder: bool) -> Id {
        let simpler = self.as_selection(&op, args);
        simpler.or_else(|| self.with_constants(&op, args, ty)).or_else(|| self.narrowed(&op, args, ty)).unwrap_or_else(
            || {
                let cells = args.iter().fold(0, |cells, &arg| cells | self[arg].cells);
                self.intern(Term::Apply { op, args: args.to_vec(), may_reorder }, ty, cells)
            },
        )
    }

    /// Every minimum and maximum becomes a comparison and a `select`.
    fn as_selection(&mut self, op: &Op, args: &[Id]) -> Option<Id> {
        let (first_wins, second_wins) = match op {
            Op::Binary(Binary::SMin) => (Compare::SLt, None),
            Op::Binary(Binary::SMax) => (Compare::SGt, None),
            Op::Binary(Binary::UMin) => (Compare::ULt, None),
            Op::Binary(Binary::UMax) => (Compare::UGt, None),
            Op::Math(Math::Fmin) => (Compare::FLt, Some(Compare::FGe)),
            Op::Math(Math::Fmax) => (Compare::FGt, Some(Compare::FLe)),
            _ => return None,
        };
        // Of floats, the accumulator is the one that is tested for a NaN, so that all tests are on it.
        let (wins, winner, loser) = match second_wins {
            Some(second_wins) if self.is_free(args[1]) => {
                (self.compare(second_wins, args[0], args[1]), args[1], args[0])
            }
            _ => (self.compare(first_wins, args[0], args[1]), args[0], args[1]),
        };
        let is_nan =
            if second_wins.is_some() { self.compare(Compare::FNe, loser, loser) } else { self.int(Type::Bool, 0) };
        let wins = self.apply(Op::Binary(Binary::Or), &[wins, is_nan], Type::Bool);
        Some(self.select(wins, winner, loser))
    }

    /// Enough of constant folding to follow a condition or a truth value through.
    fn with_constants(&mut self, op: &Op, args: &[Id], ty: Type) -> Option<Id> {
        let constants: Vec<Option<i64>> = args.iter().map(|&arg| self.constant(arg)).collect();
        Some(match (op, &constants[..]) {
            (Op::Select, &[Some(truth), ..]) => args[if truth == 1 { 1 } else { 2 }],
            (Op::Select, _) if args[1] == args[2] => args[1],
            (Op::Cast(Cast::ZExt), &[Some(bits)]) => self.int(ty, self[args[0]].ty.unsigned(bits) as i64),
            (Op::Cast(Cast::SExt | Cast::Trunc), &[Some(bits)]) => self.int(ty, bits),
            (Op::Binary(Binary::And), &[Some(left), Some(right)]) => self.int(ty, left & right),
            (Op::Binary(Binary::Or), &[Some(left), Some(right)]) => self.int(ty, left | right),
            (Op::Binary(Binary::Xor), &[Some(left), Some(right)]) => self.int(ty, left ^ right),
            (&Op::Binary(logic @ (Binary::And | Binary::Or)), &[Some(bits), None] | &[None, Some(bits)]) => {
                let (constant, other) = if constants[0].is_some() { (args[0], args[1]) } else { (args[1], args[0]) };
                let is_truth = bits == 1 && self.is_truth(other);
                match (logic, bits) {
                    (Binary::And, 0) => constant,
                    (Binary::Or, 0) => other,
                    (Binary::And, _) if is_truth => other,
                    _ if is_truth => constant,
                    _ => return None,
                }
            }
            (&Op::Compare(test @ (Compare::Eq | Compare::Ne)), &[left, Some(right)]) => {
                let is_equal = match self.operation(args[0]) {
                    _ if left.is_some() => left == Some(right),
                    Some((Op::Binary(Binary::Or), parts))
                        if parts.iter().any(|&part| self.constant(part).is_some_and(|bits| bits & !right != 0)) =>
                    {
                        false
                    }
                    Some((Op::Select, &[condition, if_true, if_false]))
                        if self.constant(if_true).or(self.constant(if_false)).is_some() =>
                    {
                        let [if_true, if_false] = [if_true, if_false].map(|case| self.compare(test, case, args[1]));
                        return Some(self.select(condition, if_true, if_false));
                    }
                    _ => return None,
                };
                self.int(ty, (is_equal == (test == Compare::Eq)).into())
            }
            _ => return None,
        })
    }

    /// Whether the term is 0 or 1.
    pub fn is_truth(&self, id: Id) -> bool {
        match self.operation(id) {
            _ if self[id].ty == Type::Bool => true,
            Some((Op::Const(bits), _)) => matches!(bits, 0 | 1),
            Some((Op::Cast(Cast::ZExt | Cast::SExt | Cast::Trunc), &[inner])) => self.is_truth(inner),
            Some((Op::Select, &[_, if_true, if_false])) => self.is_truth(if_true) && self.is_truth(if_false),
            Some((Op::Binary(Binary::And), parts)) => parts.iter().any(|&part| self.constant(part) == Some(1)),
            _ => false,
        }
    }

    /// The cast that made a term wider without loss, and what it took.
    fn widening(&self, id: Id) -> Option<(Cast, Id)> {
        let (&Op::Cast(cast @ (Cast::SExt | Cast::ZExt | Cast::FConvert)), &[inner]) = self.operation(id)? else {
            return None;
        };
        (self[inner].ty != Type::Bool && self[inner].ty.bits() < self[id].ty.bits()).then_some((cast, inner))
    }

    /// Undoes C's promotions, so that a `short` or a `float` is compared and chosen in its own type.
    fn narrowed(&mut self, op: &Op, args: &[Id], ty: Type) -> Option<Id> {
        let (cast, last) = self.widening(*args.last()?)?;
        let narrow = self[last].ty;
        let other = args.len().checked_sub(2).and_then(|position| self.widening(args[position]));
        let other = other.filter(|&(own, inner)| own == cast && self[inner].ty == narrow).map(|(_, inner)| inner);
        let result = match *op {
            Op::Cast(Cast::Trunc | Cast::FConvert) => return (narrow == ty).then_some(last),
            Op::Compare(compare) => {
                let compare = if cast == Cast::ZExt { unsigned(compare) } else { compare };
                return Some(self.compare(compare, other?, last));
            }
            Op::Unary(Unary::FAbs | Unary::FNeg) => self.apply(op.clone(), &[last], narrow),
            Op::Select => self.select(args[0], other?, last),
            _ => return None,
        };
        Some(self.apply(Op::Cast(cast), &[result], ty))
    }
}

fn unsigned(compare: Compare) -> Compare {
    match compare {
        Compare::SLt => Compare::ULt,
        Compare::SLe => Compare::ULe,
        Compare::SGt => Compare::UGt,
        Compare::SGe => Compare::UGe,
        other => other,
    }
}
