//! Schedule trees, as plain data.

use std::collections::BTreeMap;

use crate::objects::{MultiUnionPwAff, PwAff, Schedule, UnionPwAff, UnionSet, bind};
use crate::{Expr, Set};

/// One loop of a schedule.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Member {
    /// For each statement, the iteration in which an instance runs, as a function of its counters.
    pub position: BTreeMap<usize, Expr>,
    /// No dependence that is left by the enclosing bands joins two iterations.
    pub parallel: bool,
    /// Its iterations are parallel, and each is the work of a whole block of threads.
    pub for_blocks: bool,
}

/// An order for the instances of statements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Tree {
    Statement(usize),
    Sequence(Vec<Tree>),
    /// Nested loops that may be interchanged.
    Band(Vec<Member>, Box<Tree>),
}

bind! {
    Schedule {
        fn from_domain(domain: &UnionSet) -> Schedule = makes isl_schedule_from_domain;
        fn followed_by(next: &Schedule) -> Schedule = takes isl_schedule_sequence;
        fn inside(band: &MultiUnionPwAff) -> Schedule = takes isl_schedule_insert_partial_schedule;
    }
    UnionPwAff {
        fn of(function: &PwAff) -> UnionPwAff = makes isl_union_pw_aff_from_pw_aff;
        fn join(other: &UnionPwAff) -> UnionPwAff = takes isl_union_pw_aff_union_add;
        fn band() -> MultiUnionPwAff = takes isl_multi_union_pw_aff_from_union_pw_aff;
    }
}

impl Member {
    /// The source loop at `depth`, for statements that it encloses.
    pub fn counter(statements: &[usize], depth: usize) -> Member {
        Member {
            position: statements.iter().map(|&statement| (statement, Expr::counter(depth))).collect(),
            ..Member::default()
        }
    }
}

impl Tree {
    pub fn band(member: Member, body: Tree) -> Tree {
        Tree::Band(vec![member], Box::new(body))
    }

    /// The statements, in their order in the tree.
    pub fn statements(&self) -> Vec<usize> {
        match self {
            Tree::Statement(statement) => vec![*statement],
            Tree::Sequence(parts) => parts.iter().flat_map(Tree::statements).collect(),
            Tree::Band(_, body) => body.statements(),
        }
    }

    /// The parts in order, with nested sequences flattened and a single part standing for itself.
    pub fn sequence(parts: impl IntoIterator<Item = Tree>) -> Tree {
        let mut flat: Vec<Tree> = parts.into_iter().flat_map(Tree::into_parts).collect();
        if flat.len() == 1 { flat.remove(0) } else { Tree::Sequence(flat) }
    }

    /// The parts of a sequence, or else the tree itself.
    pub fn into_parts(self) -> Vec<Tree> {
        match self {
            Tree::Sequence(parts) => parts,
            tree => vec![tree],
        }
    }

    /// The same order for some of the statements.
    pub fn restricted(&self, statements: &[usize]) -> Tree {
        match self {
            Tree::Statement(statement) if statements.contains(statement) => self.clone(),
            Tree::Statement(_) => Tree::Sequence(Vec::new()),
            Tree::Sequence(parts) => Tree::sequence(parts.iter().map(|part| part.restricted(statements))),
            Tree::Band(members, body) => match body.restricted(statements) {
                Tree::Sequence(parts) if parts.is_empty() => Tree::Sequence(parts),
                body => {
                    let mut members = members.clone();
                    members.iter_mut().for_each(|member| member.position.retain(|key, _| statements.contains(key)));
                    Tree::Band(members, Box::new(body))
                }
            },
        }
    }

    /// None for a tree without statements.
    pub(crate) fn to_isl(&self, domain: &dyn Fn(usize) -> Set) -> Option<Schedule> {
        match self {
            Tree::Statement(statement) => Some(Schedule::from_domain(&UnionSet::of(&domain(*statement)))),
            Tree::Sequence(parts) => {
                parts.iter().filter_map(|part| part.to_isl(domain)).reduce(|first, next| first.followed_by(&next))
            }
            Tree::Band(members, body) => members.iter().rev().try_fold(body.to_isl(domain)?, |inner, member| {
                let position = |statement| UnionPwAff::of(&domain(statement).function(&member.position[&statement]));
                let positions = body.statements().into_iter().map(position).reduce(|all, next| all.join(&next))?;
                Some(inner.inside(&positions.band()))
            }),
        }
    }
}
