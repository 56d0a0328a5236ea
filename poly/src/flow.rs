//! Dataflow analysis: which earlier accesses reach each access.

use crate::objects::{AccessInfo, Schedule, UnionFlow, UnionMap, UnionSet, bind};
use crate::{Error, Map, Result, Set, Tree};

bind! {
    AccessInfo {
        fn from_sinks(sinks: &UnionMap) -> AccessInfo = makes isl_union_access_info_from_sink;
        fn with_must_sources(sources: &UnionMap) -> AccessInfo = takes isl_union_access_info_set_must_source;
        fn with_may_sources(sources: &UnionMap) -> AccessInfo = takes isl_union_access_info_set_may_source;
        fn with_schedule(schedule: &Schedule) -> AccessInfo = takes isl_union_access_info_set_schedule;
        fn compute() -> UnionFlow = takes isl_union_access_info_compute_flow;
    }
    UnionFlow {
        fn dependences() -> UnionMap = keeps isl_union_flow_get_may_dependence;
        fn without_source() -> UnionMap = keeps isl_union_flow_get_may_no_source;
        fn by_element() -> UnionMap = keeps isl_union_flow_get_full_may_dependence;
    }
    UnionMap {
        fn targets() -> UnionSet = takes isl_union_map_range;
        fn joined(other: &UnionMap) -> UnionMap = takes isl_union_map_union;
        fn is_within(other: &UnionMap) -> Result<bool> = keeps isl_union_map_is_subset;
    }
    UnionSet {
        fn unwrapped() -> UnionMap = takes isl_union_set_unwrap;
    }
    Set {
        fn has_divisions() -> Result<bool> = keeps isl_set_involves_locals;
    }
}

/// The order in which instances run.
pub struct Order(Option<Schedule>);

#[derive(Default)]
pub struct Flow {
    /// `Source[i] -> Sink[j]`
    pub dependences: Vec<Map>,
    /// `Sink[j] -> [element]`: what no certain source comes before.
    pub without_source: Vec<Map>,
}

impl Order {
    pub fn new(tree: &Tree, domain: &dyn Fn(usize) -> Set) -> Order {
        Order(tree.to_isl(domain))
    }

    /// Joins each sink to the last certain source of its element, and to the possible sources since then.
    /// All relations are `Statement[i] -> [element]`, for one array.
    pub fn flow(&self, sinks: &[&Map], certain: &[&Map], possible: &[&Map]) -> Result<Flow> {
        let Some(schedule) = &self.0 else { return Ok(Flow::default()) };
        let all = |maps: &[&Map]| UnionMap::of(maps.iter().copied());
        if certain.is_empty() && possible.is_empty() {
            return Ok(Flow { dependences: Vec::new(), without_source: sinks.iter().copied().cloned().collect() });
        }
        let accesses = AccessInfo::from_sinks(&all(sinks)).with_must_sources(&all(certain));
        let flow = accesses.with_may_sources(&all(possible)).with_schedule(schedule).compute();
        // With divisions, isl 0.27 can lose sinks: it gives them no source, and does not list them as having none.
        if sinks.iter().chain(certain).any(|access| access.wrap().has_divisions() != Ok(false))
            && !all(sinks).is_within(&flow.by_element().targets().unwrapped().joined(&flow.without_source()))?
        {
            return Err(Error);
        }
        Ok(Flow {
            dependences: flow.dependences().maps().items()?,
            without_source: flow.without_source().maps().items()?,
        })
    }
}
