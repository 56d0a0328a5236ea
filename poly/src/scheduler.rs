//! isl's scheduler.

use crate::objects::{
    Ctx, MultiUnionPwAff, PwAff, PwAffList, Schedule, ScheduleConstraints, ScheduleNode, UnionMap, UnionPwAff,
    UnionSet, bind,
};
use crate::{Error, Map, Member, Result, Set, Tree};

bind! {
    ScheduleConstraints {
        fn on(domain: &UnionSet) -> ScheduleConstraints = makes isl_schedule_constraints_on_domain;
        fn with_validity(dependences: &UnionMap) -> ScheduleConstraints = takes isl_schedule_constraints_set_validity;
        fn with_coincidence(dependences: &UnionMap) -> ScheduleConstraints = takes isl_schedule_constraints_set_coincidence;
        fn with_proximity(dependences: &UnionMap) -> ScheduleConstraints = takes isl_schedule_constraints_set_proximity;
        fn compute() -> Schedule = takes isl_schedule_constraints_compute_schedule;
    }
    Schedule {
        fn root() -> ScheduleNode = keeps isl_schedule_get_root;
    }
    ScheduleNode {
        fn kind() -> Result<u32> = keeps isl_schedule_node_get_type;
        fn child_count() -> Result<u32> = keeps isl_schedule_node_n_children;
        fn child(position: u32) -> ScheduleNode = keeps isl_schedule_node_get_child;
        fn statements() -> UnionSet = keeps isl_schedule_node_get_universe_domain;
        fn member_count() -> Result<u32> = keeps isl_schedule_node_band_n_member;
        fn is_permutable() -> Result<bool> = keeps isl_schedule_node_band_get_permutable;
        fn is_coincident(member: u32) -> Result<bool> = keeps isl_schedule_node_band_member_get_coincident;
        fn members() -> MultiUnionPwAff = keeps isl_schedule_node_band_get_partial_schedule;
    }
    MultiUnionPwAff {
        fn get(position: u32) -> UnionPwAff = keeps isl_multi_union_pw_aff_get_at;
    }
    UnionPwAff {
        fn functions() -> PwAffList = keeps isl_union_pw_aff_get_pw_aff_list;
    }
    PwAff {
        fn domain() -> Set = takes isl_pw_aff_domain;
    }
}

// From `enum isl_schedule_node_type`.
const BAND: u32 = 0;
const LEAF: u32 = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// Each band of several loops starts with a parallel one.
    OuterParallelism,
    /// Bands are as deep as they can be.
    Tiling,
}

/// An order that respects `dependences`, with as many parallel loops and as much fusion as they allow.
pub fn compute_schedule(domains: &[Set], dependences: &[&Map], goal: Goal) -> Result<Tree> {
    crate::context::require_outer_parallelism(goal == Goal::OuterParallelism);
    let domain = domains.iter().fold(UnionSet::empty(Ctx), |all, domain| all.add(domain));
    let dependences = UnionMap::of(dependences.iter().copied());
    let constraints = ScheduleConstraints::on(&domain).with_validity(&dependences);
    read(&constraints.with_coincidence(&dependences).with_proximity(&dependences).compute().root())
}

fn read(node: &ScheduleNode) -> Result<Tree> {
    match node.kind()? {
        LEAF => {
            let sets = node.statements().sets().items()?;
            let mut statements = sets.iter().map(|set| set.tuple().statement()).collect::<Result<Vec<_>>>()?;
            statements.sort_unstable();
            Ok(Tree::sequence(statements.into_iter().map(Tree::Statement)))
        }
        BAND => {
            let body = read(&node.child(0))?;
            let statements = body.statements();
            let members = (0..node.member_count()?).map(|position| read_member(node, position, &statements));
            let members = members.collect::<Result<Vec<_>>>()?;
            Ok(if node.is_permutable()? {
                Tree::Band(members, Box::new(body))
            } else {
                members.into_iter().rev().fold(body, |inner, member| Tree::band(member, inner))
            })
        }
        _ => {
            let children = (0..node.child_count()?).map(|position| read(&node.child(position)));
            Ok(Tree::sequence(children.collect::<Result<Vec<_>>>()?))
        }
    }
}

fn read_member(band: &ScheduleNode, position: u32, statements: &[usize]) -> Result<Member> {
    let mut member = Member { parallel: band.is_coincident(position)?, ..Member::default() };
    for function in band.members().get(position).functions().items()? {
        member.position.insert(function.domain().tuple().statement()?, function.expr()?);
    }
    if statements.iter().all(|statement| member.position.contains_key(statement)) { Ok(member) } else { Err(Error) }
}
