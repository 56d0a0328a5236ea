//! The choice of a region's model. Which loops are the host's, and which scopes stay whole, depends on the dependences,
//! so detection may run again after them.

use polygpu_abi::HOST_CALL_PREFIX;
use polygpu_ir::{Function, Inst, Op};
use polygpu_schedule::{self as schedule, Analysis};
use polygpu_scop::{self as scop, Scop};

use crate::passes::Passes;
use crate::pipeline::Refusal;

pub fn model(region: &Function, is_resident: bool, passes: &mut Passes) -> Result<(Scop, Analysis), Refusal> {
    passes.require("scop", region.loc)?;
    let past_budget = |_| Refusal::past_budget(region);
    // A target region has no original code to fall back on.
    let [gathers, row_pointers] = ["gather", "row-pointers"].map(|pass| passes.is_enabled(pass) && !is_resident);
    let irregular = scop::Irregular { gathers, row_pointers };
    let is_for_host = |inst: &Inst| matches!(&region[*inst].op, Op::Call(name) if name.starts_with(HOST_CALL_PREFIX));
    let host_calls: Vec<Inst> = region.walk(region.body()).into_iter().filter(is_for_host).collect();
    if let Some(&call) = host_calls.first() {
        passes.require("host-calls", region[call].loc).map_err(|refusal| refusal.obstacle)?;
    }
    let loops =
        if !is_resident && passes.is_enabled("convergence") { scop::convergence_loops(region) } else { Vec::new() };
    let mut detect = |indivisible: &[_], open: &[Inst]| {
        let scop = polygpu_poly::with_budget(schedule::BUDGET, || {
            scop::detect(region, indivisible, open, irregular, &mut passes.remarks)
        });
        let mut scop = scop.map_err(|error| match error {
            scop::Error::Obstacle(obstacle) => obstacle.into(),
            scop::Error::Budget => Refusal::past_budget(region),
        })?;
        if is_resident {
            scop.make_resident();
        }
        let analysis = schedule::analyze(&scop).map_err(past_budget)?;
        Ok::<_, Refusal>((scop, analysis))
    };
    let (mut open, inner): (Vec<Inst>, Vec<Inst>) =
        loops.iter().partition(|&&inst| !region.is_in_loop(region.parent(inst)));
    let mut found = detect(&[], &open);
    // A loop in a parallel one is left to each thread. Any other is the host's, if the loops around it can be.
    let is_the_hosts = |&inst: &Inst| {
        let Ok((scop, analysis)) = &found else { return true };
        schedule::is_in_parallel_loop(scop, &analysis.dependences, inst) == Ok(false)
    };
    let wider = [open.clone(), inner.into_iter().filter(is_the_hosts).collect()].concat();
    if wider != open
        && let Ok(model) = detect(&[], &wider)
    {
        (found, open) = (Ok(model), wider);
    }
    let (mut scop, mut analysis) = found?;
    let indivisible = schedule::scopes_to_keep_whole(&scop, &analysis.dependences).map_err(past_budget)?;
    if !indivisible.is_empty() {
        (scop, analysis) = detect(&indivisible, &open)?;
    }
    passes.print("scop", &scop);
    passes.remarks.done(
        "scop",
        region.loc,
        format!("found an affine region with {} statements", scop.statements.len()),
    );
    Ok((scop, analysis))
}

/// The model in which the affine loops inside loops and conditions on data come first, if they are parallel there.
pub fn model_with_raised_loops(region: &Function, scop: &Scop, passes: &mut Passes) -> Option<(Scop, Analysis)> {
    let (raised, loops) = passes.is_enabled("raise-loops").then(|| scop::raise_inner_loops(region, scop))??;
    let (scop, analysis) = model(&raised, false, passes).ok()?;
    loops
        .iter()
        .all(|&inst| schedule::is_parallel_loop(&scop, &analysis.dependences, inst) == Ok(true))
        .then_some(())?;
    for inst in loops {
        passes.remarks.done(
            "raise-loops",
            raised[inst].loc,
            "moved out of a loop or condition on data, to run in parallel",
        );
    }
    Some((scop, analysis))
}
