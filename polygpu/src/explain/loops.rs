//! The verdict on each loop, and the dependence that keeps it in order.

use std::collections::HashMap;

use polygpu_cfront::{DeviceSynopsis, SourceLoop};
use polygpu_ir::{Flags, Loc, Remark};
use polygpu_schedule::{Carried, Touch, carried_by_loops};

use super::evidence::{Attempt, Evidence};
use super::listing::Listing;
use super::roles::{Role, Roles};
use super::{Access, Dependence, Loop, Verdict, distinct};

/// What is known of a file's loops.
pub struct Judge<'a> {
    pub listing: &'a Listing<'a>,
    pub evidence: &'a Evidence,
    pub device: &'a DeviceSynopsis,
    pub remarks: &'a [Remark],
    pub accepted: Vec<Accepted<'a>>,
    /// Why loops that have no remark stay on the host, if the compilation has warned.
    pub warning: Option<&'a str>,
}

pub struct Accepted<'a> {
    pub attempt: &'a Attempt,
    roles: Vec<Roles>,
    carried: HashMap<Loc, Carried>,
}

fn carried_in(attempt: &Attempt) -> HashMap<Loc, Carried> {
    let loops = attempt.scop.loops.iter().zip(carried_by_loops(&attempt.scop, &attempt.dependences));
    loops.filter_map(|(looping, carried)| Some((looping.loc, carried?))).collect()
}

/// A remark without its clause that two lines access "the same `a`".
fn without_accesses(remark: &str) -> Option<String> {
    let (before, after) = remark.split_once("the same `")?;
    Some(format!("{}{}", before.rsplit_once(": ")?.0, after.split_once('`')?.1))
}

impl<'a> Accepted<'a> {
    pub fn new(attempt: &'a Attempt) -> Accepted<'a> {
        let roles = attempt.plans.first().map(|it| it.plan.kernels.iter().map(|kernel| Roles::of(&it.scop, kernel)));
        Accepted { attempt, roles: roles.into_iter().flatten().collect(), carried: carried_in(attempt) }
    }

    /// The parts that a loop plays in the deepest nests, where the time goes.
    fn roles(&self, loc: Loc) -> Vec<Role> {
        let is_own = |&&(index, ..): &&(usize, Role, usize)| self.attempt.plans[0].scop.loops[index].loc == loc;
        let all = || self.roles.iter().flat_map(|roles| &roles.loops).filter(is_own);
        let deepest = all().map(|&(.., depth)| depth).max();
        distinct(all().filter(|&&(.., depth)| Some(depth) == deepest).map(|&(_, role, _)| role))
    }
}

impl Judge<'_> {
    pub fn judge(&self, source: &SourceLoop) -> Loop {
        let loc = source.loc;
        let own = self.accepted.iter().find(|region| region.attempt.loops.contains(&loc));
        let callers: Vec<_> = self.accepted.iter().filter(|it| it.attempt.called_loops.contains(&loc)).collect();
        let obstacle = self.obstacle(source);
        let mut carried = None;
        let (verdict, reason) = if let Some(region) = own.or(callers.first().copied()) {
            let roles = region.roles(loc);
            let is_parallel = !roles.is_empty() && roles.iter().all(|role| role.is_parallel());
            let keeps_order = roles.iter().any(|&role| !role.is_parallel() || role == Role::Diagonals);
            carried = region.carried.get(&loc).filter(|_| keeps_order).cloned();
            let mut reason = match &roles[..] {
                [] => "it is unrolled, or merged with another loop".to_owned(),
                _ => roles.iter().map(|role| role.words()).collect::<Vec<_>>().join("; in another kernel, "),
            };
            let scop = &region.attempt.scop;
            if scop.loops.iter().any(|it| it.loc == loc && scop.function[it.inst].flags.contains(Flags::INDEPENDENT)) {
                reason += "; `#pragma polygpu independent` is taken on trust, and `--verify` tests it";
            }
            if own.is_none() {
                let caller = self.listing.place(region.attempt.loc).seen_from(self.listing.file_name(loc));
                reason = format!("called from the region at {caller}, {reason}");
                reason.extend(obstacle.map(|obstacle| format!(". In other calls it stays on the host: {obstacle}")));
            }
            let in_order = if roles.is_empty() { Verdict::Merged } else { Verdict::InOrder };
            (if is_parallel { Verdict::Parallel } else { in_order }, reason)
        } else if let Some((_, directive)) = self.device.shared_loops.iter().find(|(shared, _)| *shared == loc) {
            (Verdict::Parallel, format!("`{directive}` shares out its iterations"))
        } else if self.device.device_code.iter().any(|[first, last]| (first..=last).contains(&&loc)) {
            (Verdict::InOrder, "each GPU thread that reaches it runs it".to_owned())
        } else if let Some(obstacle) = obstacle.or(self.warning) {
            carried = self.evidence.attempt_at(loc).and_then(|attempt| carried_in(attempt).remove(&loc));
            (Verdict::Host, obstacle.to_owned())
        } else {
            (Verdict::Unused, "nothing calls its function, or nothing reaches it".to_owned())
        };
        let dependence = carried.map(|carried| self.dependence(source, &carried));
        // The dependence says the same, and better.
        let reason = dependence.as_ref().and_then(|_| without_accesses(&reason)).unwrap_or(reason);
        let reason = reason.strip_suffix(&format!(" (line {})", loc.line)).unwrap_or(&reason).to_owned();
        Loop { place: self.listing.place(loc), counter: source.counter.clone(), verdict, reason, dependence }
    }

    fn obstacle(&self, source: &SourceLoop) -> Option<&str> {
        // In a function that cannot be read, a `do` has its remark at its `while`.
        let at = |is_here: &dyn Fn(Loc) -> bool| {
            self.remarks.iter().filter(|remark| is_here(remark.loc)).find_map(Remark::obstacle)
        };
        let is_on_last_line = |loc: Loc| (loc.file, loc.line) == (source.end.file, source.end.line);
        at(&|loc| loc == source.loc).or_else(|| at(&is_on_last_line))
    }

    fn dependence(&self, source: &SourceLoop, carried: &Carried) -> Dependence {
        let access = |touch: &Touch| {
            let written = if touch.is_variable { None } else { self.listing.access(touch.loc) };
            let text = written.unwrap_or_else(|| touch.text.clone());
            Access { place: self.listing.place(touch.loc), text, is_write: touch.is_write }
        };
        let (earlier, later) = (access(&carried.earlier), access(&carried.later));
        let [first, second] = [(&earlier, &carried.earlier), (&later, &carried.later)].map(|(access, touch)| {
            let is_loop = self.listing.loops.iter().any(|looping| looping.loc == touch.loc);
            let place = access.place.seen_from(self.listing.file_name(source.loc));
            if is_loop { format!("the loop at {place}") } else { place }
        });
        let when = match carried.distance {
            Some(1) => "in the iteration before".to_owned(),
            Some(distance) => format!("{distance} iterations before"),
            None => "in an earlier iteration".to_owned(),
        };
        let now = if later.is_write { "overwrites" } else { "reads" };
        let then = match (carried.is_possible_only, earlier.is_write) {
            (false, true) => "wrote",
            (false, false) => "read",
            (true, true) => "may have written",
            (true, false) => "may have read",
        };
        let spelt = if earlier.text == later.text { String::new() } else { format!(" as `{}`", earlier.text) };
        let sentence = format!("{second} {now} `{}`, which {first} {then}{spelt} {when}", later.text);
        Dependence { earlier, later, distance: carried.distance, sentence }
    }
}
