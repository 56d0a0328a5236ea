//! Dataflow analysis: which earlier accesses reach each access.

use crate::objects::{AccessInfo, Schedule, UnionFlow, UnionMap, UnionSet, bind};
use crate::{Map, Result, Set, Tree};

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
        fn without(other: &UnionMap) -> UnionMap = takes isl_union_map_subtract;
        fn then(next: &UnionMap) -> UnionMap = takes isl_union_map_apply_range;
        fn reverse() -> UnionMap = takes isl_union_map_reverse;
        fn coalesce() -> UnionMap = takes isl_union_map_coalesce;
        fn paired_with(other: &UnionMap) -> UnionMap = takes isl_union_map_range_product;
        fn pairs_to_targets() -> UnionMap = takes isl_union_map_range_map;
        fn first_of_targets() -> UnionMap = takes isl_union_map_range_factor_domain;
    }
    UnionSet {
        fn unwrapped() -> UnionMap = takes isl_union_set_unwrap;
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
        let has_strides = !certain.is_empty() && any_has_strides(sinks.iter().chain(certain))?;
        let (sinks, certain, possible) = (all(sinks), all(certain), all(possible));
        let (dependences, without_source) = if has_strides {
            flow_by_subtraction(schedule, &sinks, &certain, &possible)
        } else {
            let accesses = AccessInfo::from_sinks(&sinks).with_must_sources(&certain);
            let flow = accesses.with_may_sources(&possible).with_schedule(schedule).compute();
            (flow.dependences(), flow.without_source())
        };
        Ok(Flow { dependences: dependences.maps().items()?, without_source: without_source.maps().items()? })
    }
}

fn any_has_strides<'a>(accesses: impl Iterator<Item = &'a &'a Map>) -> Result<bool> {
    for access in accesses {
        if access.wrap().has_divisions()? || access.range().has_divisions()? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The dependences and the sinks without a source: all pairs, less those with a certain source between them.
///
/// isl 0.27's faster search for the last source is not safe with strides. It can lose sinks, and it writes out of bounds
/// if those that are left over have one division twice (`align_context_divs`).
fn flow_by_subtraction(
    schedule: &Schedule,
    sinks: &UnionMap,
    certain: &UnionMap,
    possible: &UnionMap,
) -> (UnionMap, UnionMap) {
    // `Earlier[i] -> [Later[j] -> element]`
    let all_pairs = |earlier: &UnionMap, later: &UnionMap| {
        AccessInfo::from_sinks(later).with_may_sources(earlier).with_schedule(schedule).compute().by_element()
    };
    let (sources, from_certain) = (certain.joined(possible), all_pairs(certain, sinks));
    // `[Certain[k] -> element] -> [Sink[j] -> element]`
    let onwards = from_certain.reverse().paired_with(&sinks.pairs_to_targets()).reverse();
    let interrupted = all_pairs(&sources, certain).then(&onwards);
    let direct = from_certain.joined(&all_pairs(possible, sinks)).without(&interrupted.coalesce());
    (direct.first_of_targets().coalesce(), sinks.without(&from_certain.targets().unwrapped()).coalesce())
}
