//! The models and plans that the pipeline would otherwise drop. They are studied afterwards, since work that came out of
//! a function's budget might change what is explained.

use std::rc::Rc;

use polygpu_arch::Arch;
use polygpu_ir::{Loc, Module};
use polygpu_schedule::{Analysis, Dependences, Plan};
use polygpu_scop::Scop;

use super::listing::loops_of;

/// By default it keeps nothing.
#[derive(Default)]
pub(crate) struct Evidence(Option<Vec<Attempt>>);

/// A candidate that has got as far as a model.
pub(super) struct Attempt {
    pub loc: Loc,
    /// The source's loops in it, before any was simplified away.
    pub loops: Vec<Loc>,
    /// Those of the functions that it calls.
    pub called_loops: Vec<Loc>,
    pub scop: Scop,
    pub dependences: Dependences,
    /// One for each family of GPUs.
    pub plans: Vec<Planned>,
}

pub(super) struct Planned {
    pub arch: &'static Arch,
    pub scop: Scop,
    pub plan: Rc<Plan>,
}

impl Evidence {
    pub fn wanted() -> Evidence {
        Evidence(Some(Vec::new()))
    }

    pub fn keep_model(&mut self, candidate: &Module, scop: &Scop, analysis: &Analysis) {
        let Some(attempts) = &mut self.0 else { return };
        let locs = |function| loops_of(function).map(move |inst| function[inst].loc);
        attempts.push(Attempt {
            loc: candidate.functions[0].loc,
            loops: locs(&candidate.functions[0]).collect(),
            called_loops: candidate.functions[1..].iter().flat_map(locs).collect(),
            scop: scop.clone(),
            dependences: analysis.dependences.clone(),
            plans: Vec::new(),
        });
    }

    /// Adds a plan to the last model.
    pub fn keep_plan(&mut self, arch: &'static Arch, scop: &Scop, plan: &Rc<Plan>) {
        if let Some(attempt) = self.0.as_mut().and_then(|attempts| attempts.last_mut()) {
            attempt.plans.push(Planned { arch, scop: scop.clone(), plan: plan.clone() });
        }
    }

    /// The smallest candidate that begins at `loc`. The larger ones were tried before it, and refused.
    pub(super) fn attempt_at(&self, loc: Loc) -> Option<&Attempt> {
        self.0.as_ref()?.iter().rfind(|attempt| attempt.loc == loc)
    }
}
