//! The library's part in the pipeline: it records what each region is, and steers how it is compiled.

use std::hash::{DefaultHasher, Hash, Hasher};

use polygpu_ir::{Diagnostic, Module};
use polygpu_poly::{Tree, with_budget};
use polygpu_schedule::{self as schedule, Analysis, BUDGET, Scheduled};
use polygpu_scop::Scop;

use crate::confine;
use crate::model::{self, Schedule, ScheduleError};
use crate::pipeline::{Refusal, Region};

/// By default it does nothing.
#[derive(Default)]
pub struct Guide {
    /// Supplied schedules, each with the key of its SCoP.
    pub schedules: Vec<(u64, Schedule)>,
    /// The keys of those that have given a region.
    pub followed: Vec<u64>,
    /// The first fault of one of them.
    pub fault: Option<ScheduleError>,
    /// With a list to begin with, every SCoP is added to it.
    pub scops: Option<Vec<model::Scop>>,
    /// Regions are for safe calls.
    pub confines: bool,
    candidate: Candidate,
}

/// The one that is being compiled.
#[derive(Default)]
struct Candidate {
    key: u64,
    files: Vec<String>,
    is_listed: bool,
    supplied: Option<Tree>,
}

impl Guide {
    /// Takes a candidate's model, before it is scheduled.
    pub fn review_model(
        &mut self,
        candidate: &Module,
        function: &str,
        scop: &mut Scop,
        analysis: &Analysis,
    ) -> Result<(), Refusal> {
        if self.confines {
            with_budget(BUDGET, || confine::restrict_model(&candidate.functions[0], scop))?;
        }
        if self.scops.is_none() && self.schedules.is_empty() {
            return Ok(());
        }
        let (key, files) = (key(candidate, function), &candidate.files);
        self.candidate = Candidate { key, files: files.clone(), ..Candidate::default() };
        if let Some(scops) = &mut self.scops {
            let view = with_budget(BUDGET, || model::Scop::of(key, function, scop, analysis, files));
            self.candidate.is_listed = view.map(|view| scops.push(view)).is_ok();
        }
        if let Some((_, schedule)) = self.schedules.iter().find(|(own, _)| *own == key) {
            let checked = with_budget(BUDGET, || schedule.check(scop, &analysis.dependences, files));
            self.candidate.supplied = checked.map_err(|fault| _ = self.fault.get_or_insert(fault)).ok();
        }
        Ok(())
    }

    /// Runs the scheduler, on the supplied schedule if there is one.
    pub fn schedule(
        &mut self,
        scop: &Scop,
        analysis: &Analysis,
        options: &schedule::Options,
    ) -> polygpu_poly::Result<Scheduled> {
        let scheduled = match &self.candidate.supplied {
            Some(tree) => schedule::follow(scop, analysis, tree, options)?,
            None => schedule::schedule(scop, analysis, options)?,
        };
        if let Some(view) = self.scops.as_mut().and_then(|scops| scops.last_mut()).filter(|_| self.candidate.is_listed)
        {
            let plan = with_budget(BUDGET, || model::Plan::of(&scheduled, &self.candidate.files));
            view.plan = plan.map_err(|error| error.to_string());
        }
        Ok(scheduled)
    }

    /// Takes what has become of a candidate.
    pub fn review_outcome(&mut self, mut outcome: Result<Region, Refusal>) -> Result<Region, Refusal> {
        if self.confines {
            outcome = outcome.and_then(confine::restrict_region);
        }
        let Candidate { key, is_listed, supplied, .. } = std::mem::take(&mut self.candidate);
        match &outcome {
            Ok(_) => self.followed.extend(supplied.map(|_| key)),
            Err(Refusal { obstacle: Diagnostic { message, .. }, .. }) => {
                if supplied.is_some() {
                    self.fault.get_or_insert(ScheduleError::Unusable(message.clone()));
                }
                if let Some(view) = self.scops.as_mut().and_then(|scops| scops.last_mut()).filter(|_| is_listed) {
                    view.plan = Err(message.clone());
                }
            }
        }
        outcome
    }
}

/// Names a candidate in every compilation of its source. It ignores flags, of which safe calls drop some.
fn key(candidate: &Module, source_function: &str) -> u64 {
    let (region, mut hasher) = (&candidate.functions[0], DefaultHasher::new());
    source_function.hash(&mut hasher);
    for inst in region.walk(region.body()) {
        (&region[inst].op, &region[inst].args, region[inst].loc).hash(&mut hasher);
    }
    hasher.finish()
}
