//! Tells by which operator a new value follows from an old one, whatever form the source gives it.

use polygpu_ir::{self as ir, Binary, Cast, Compare, Op, Type};

use super::terms::{Id, Term, Terms};
use super::{Operator, Rule};

/// How many cases of its conditions a choice may have.
const MAX_CASES: u32 = 512;

pub struct Classified {
    pub operator: Operator,
    /// It is a floating-point sum or product that the user's flags keep in order.
    pub must_keep_order: bool,
    /// For a choice: whether the new values are taken.
    pub taken: Option<Taken>,
}

/// A condition, as a tree.
#[derive(Clone)]
pub enum Taken {
    Always(bool),
    Depending(Id, Box<[Taken; 2]>),
    /// The rule prefers the second term to the first, or an earlier candidate was taken.
    Beats([Id; 2], Box<Taken>),
}

/// `old` and `new` have a key first, and then the values that go with it.
pub fn classify(terms: &mut Terms, old: &[Id], new: &[Id]) -> Option<Classified> {
    if let ([old], [new]) = (old, new)
        && let Some(fold) = fold(terms, *old, *new)
    {
        return Some(fold);
    }
    let (ty, is_alone) = (terms[old[0]].ty, old.len() == 1);
    let mut choice = Choice { terms, old, rule: None, cases: 0, passes_loop: false };
    let plain = |operator| Some(Classified { operator, must_keep_order: false, taken: None });
    match (choice.follow(new), choice.rule) {
        // Equal integers are the same bits, so it does not matter which is taken.
        (Some(_), Some(Some(rule))) if is_alone && ty.is_int() => plain(Operator::Fold(rule.extreme())),
        (Some(taken), Some(rule)) if !choice.passes_loop => {
            Some(Classified { operator: Operator::Choice(rule), must_keep_order: false, taken: Some(taken) })
        }
        _ if is_alone && ty.is_int() => plain(truth(terms, old[0], new[0])?),
        _ => None,
    }
}

/// Whether `new` is `old` with free operands combined into it by one operation, under free conditions.
fn fold(terms: &Terms, old: Id, new: Id) -> Option<Classified> {
    let (mut found, mut must_keep_order) = (None, false);
    for id in terms.dependent(&[new]).into_iter().filter(|&id| id != old) {
        // Only low bits reach a narrow accumulator, and only low bits decide them.
        let (ty, own) = (terms[id].ty, terms[old].ty);
        (ty.bits() >= own.bits() && ty.is_float() == own.is_float() && !ty.is_ptr()).then_some(())?;
        let free: Vec<bool> = terms.operands(id).iter().map(|&operand| terms.is_free(operand)).collect();
        let (op, may_reorder) = match &terms[id].term {
            Term::Carried(_) => continue,
            Term::Apply { op, may_reorder, .. } => (op, may_reorder),
            _ => return None,
        };
        let reduction = match (op, &free[..]) {
            (Op::Select, [true, false, false]) => continue,
            (Op::Cast(Cast::SExt | Cast::ZExt | Cast::Trunc | Cast::FConvert), _) => continue,
            (Op::Binary(Binary::Sub | Binary::FSub), [false, true]) | (Op::Fma, [true, true, false]) => {
                ir::Reduction::Add
            }
            (Op::Binary(binary), [false, true] | [true, false]) => match binary {
                Binary::Add | Binary::FAdd => ir::Reduction::Add,
                Binary::Mul | Binary::FMul => ir::Reduction::Mul,
                Binary::And => ir::Reduction::And,
                Binary::Or => ir::Reduction::Or,
                Binary::Xor => ir::Reduction::Xor,
                _ => return None,
            },
            _ => return None,
        };
        must_keep_order |= ty.is_float() && !may_reorder;
        (*found.get_or_insert(reduction) == reduction).then_some(())?;
    }
    Some(Classified { operator: Operator::Fold(found?), must_keep_order, taken: None })
}

/// Whether one truth value stays as it is, and the other becomes a truth value.
fn truth(terms: &mut Terms, old: Id, new: Id) -> Option<Operator> {
    let cases = [0, 1].map(|bits| terms.assuming(&[new], &[(old, bits)])[0]);
    let is_looped = terms.dependent(&[new]).iter().any(|&id| matches!(terms[id].term, Term::Carried(_)));
    let stays = |bits: usize| terms.constant(cases[bits]) == Some(bits as i64);
    match cases.iter().all(|&case| terms.is_free(case) && terms.is_truth(case)) && !is_looped {
        true if stays(1) => Some(Operator::Truth(ir::Reduction::Or)),
        true if stays(0) => Some(Operator::Truth(ir::Reduction::And)),
        _ => None,
    }
}

/// How a candidate compares with the key.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Situation {
    Less,
    Equal,
    Greater,
    CandidateIsNan,
    KeyIsNan,
    BothAreNan,
}

const SITUATIONS: [Situation; 6] = {
    use Situation::*;
    [Less, Equal, Greater, CandidateIsNan, KeyIsNan, BothAreNan]
};

impl Situation {
    /// Whether `left compare right` holds, where each is the key or else the candidate.
    fn holds(self, compare: Compare, is_key: [bool; 2]) -> bool {
        use {Compare::*, Situation::*};
        let is_nan = |is_key: bool| self == BothAreNan || self == if is_key { KeyIsNan } else { CandidateIsNan };
        if is_key.into_iter().any(is_nan) {
            return compare == FNe;
        }
        let [left, right] =
            is_key.map(|is_key| if is_key { 0 } else { i32::from(self == Greater) - i32::from(self == Less) });
        match compare {
            Eq | FEq => left == right,
            Ne | FNe => left != right,
            SLt | ULt | FLt => left < right,
            SLe | ULe | FLe => left <= right,
            SGt | UGt | FGt => left > right,
            SGe | UGe | FGe => left >= right,
        }
    }
}

/// The `<` and `>` of the order that a comparison asks about.
fn order_of(compare: Compare) -> Option<[Compare; 2]> {
    use Compare::*;
    match compare {
        SLt | SLe | SGt | SGe => Some([SLt, SGt]),
        ULt | ULe | UGt | UGe => Some([ULt, UGt]),
        FLt | FLe | FGt | FGe => Some([FLt, FGt]),
        Eq | Ne | FEq | FNe => None,
    }
}

/// Goes through the cases of a choice: in each, all cells keep their values or all take free ones, by one rule.
struct Choice<'a> {
    terms: &'a mut Terms,
    old: &'a [Id],
    /// Once some case has taken values.
    rule: Option<Option<Rule>>,
    cases: u32,
    passes_loop: bool,
}

impl Choice<'_> {
    fn follow(&mut self, state: &[Id]) -> Option<Taken> {
        self.cases += 1;
        (self.cases <= MAX_CASES).then_some(())?;
        if state == self.old {
            return Some(Taken::Always(false));
        }
        let dependent = self.terms.dependent(state);
        if let ([_], []) = (state, &dependent[..]) {
            return self.agree(None).map(|()| Taken::Always(true));
        }
        if let [key] = *state
            && let Term::Carried(earlier) = self.terms[key].term
        {
            self.passes_loop = true;
            return self.follow(&[earlier]);
        }
        let is_guard =
            |&&id: &&Id| self.terms.is_free(id) && self.terms[id].ty == Type::Bool && self.terms.constant(id).is_none();
        match dependent.iter().flat_map(|&id| self.terms.operands(id)).find(is_guard) {
            Some(&guard) => {
                let [if_true, if_false] = [1, 0].map(|bits| self.terms.assuming(state, &[(guard, bits)]));
                Some(Taken::Depending(guard, Box::new([self.follow(&if_true)?, self.follow(&if_false)?])))
            }
            None => self.last_comparison(state, &dependent),
        }
    }

    fn agree(&mut self, rule: Option<Rule>) -> Option<()> {
        (*self.rule.get_or_insert(rule) == rule).then_some(())
    }

    /// Finds the rule by which the last candidate is taken, and goes on with what is kept otherwise.
    fn last_comparison(&mut self, state: &[Id], dependent: &[Id]) -> Option<Taken> {
        let as_comparison = |&id: &Id| match self.terms.operation(id)? {
            (&Op::Compare(compare), &[left, right]) => Some((id, compare, [left, right])),
            _ => None,
        };
        let mut comparisons: Vec<(Id, Compare, [Id; 2])> = dependent.iter().filter_map(as_comparison).collect();
        let (order, [left, right]) =
            comparisons.iter().find_map(|&(_, compare, pair)| Some((order_of(compare)?, pair)))?;
        let [key, candidate] = if self.terms.is_free(left) { [right, left] } else { [left, right] };
        self.terms.is_free(candidate).then_some(())?;
        comparisons.retain(|(_, compare, pair)| {
            order_of(*compare).is_none_or(|own| own == order) && pair.iter().all(|id| [key, candidate].contains(id))
        });

        let is_float = self.terms[key].ty.is_float();
        let (mut takes, mut kept) = ([false; SITUATIONS.len()], None);
        for (takes, situation) in takes.iter_mut().zip(SITUATIONS).take(if is_float { 6 } else { 3 }) {
            let holds = |&(id, compare, pair): &(Id, Compare, [Id; 2])| {
                (id, situation.holds(compare, pair.map(|side| side == key)).into())
            };
            let mut outcome = self.terms.assuming(state, &comparisons.iter().map(holds).collect::<Vec<_>>());
            let has_new_values = outcome[1..].iter().all(|&id| self.terms.is_free(id));
            if !is_float && situation == Situation::Equal && [key, candidate].contains(&outcome[0]) {
                outcome[0] = if has_new_values && state.len() > 1 { candidate } else { key };
            }
            *takes = outcome[0] == candidate && has_new_values;
            (*takes || outcome[0] == key && *kept.get_or_insert(outcome.clone()) == outcome).then_some(())?;
        }
        let [less, takes_equal, greater, takes_nan, replaces_nan, renews_nan] = takes;
        // Otherwise no value that a thread could start from is beaten by just the candidates that matter.
        let has_start = if replaces_nan { renews_nan || !takes_nan } else { !renews_nan };
        (less != greater && has_start).then_some(())?;
        self.agree(Some(Rule {
            better: order[usize::from(greater)],
            takes_equal,
            takes_nan,
            replaces_nan,
            renews_nan,
        }))?;
        Some(Taken::Beats([key, candidate], Box::new(self.follow(&kept?)?)))
    }
}
