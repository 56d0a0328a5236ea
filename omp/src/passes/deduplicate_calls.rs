//! Asks each question whose answer is fixed within a function or a parallel region once, at the start of it.
//!
//! To the general passes a call may do anything, so this also clears the loops that held one.

use polygpu_ir::{Block, Inst, Module, Remarks, ValueMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::Calls;
use super::{build_before, first_place, rewrite};
use crate::device_runtime::names::{
    ACTIVE_LEVEL, IN_PARALLEL, LEVEL, NUM_TEAMS, NUM_THREADS, TEAM_NUM, THREAD_LIMIT, THREAD_NUM,
};
use crate::regions::enclosing_region;

const PASS: &str = "deduplicate-calls";
const FIXED: &[&str] = &[THREAD_NUM, NUM_THREADS, TEAM_NUM, NUM_TEAMS, LEVEL, ACTIVE_LEVEL, IN_PARALLEL, THREAD_LIMIT];

pub fn deduplicate_calls(module: &mut Module, remarks: &mut Remarks) -> bool {
    let calls = Calls::new(module);
    let mut changed = false;
    for f in &mut module.functions {
        let mut numbers: FxHashMap<(Block, &str), usize> = FxHashMap::default();
        let mut groups: Vec<(Block, &str, Vec<Inst>)> = Vec::new();
        for inst in f.walk(f.body()) {
            let Some(&name) = FIXED.iter().find(|&&name| calls.routine(f, inst) == Some(name)) else { continue };
            let home = enclosing_region(f, inst).map_or(f.body(), |region| f[region].blocks[0]);
            let number = *numbers.entry((home, name)).or_insert_with(|| {
                groups.push((home, name, Vec::new()));
                groups.len() - 1
            });
            groups[number].2.push(inst);
        }
        groups.retain(|(home, _, group)| group.len() > 1 || f.parent(group[0]) != *home);

        let (mut replaced, mut replacements) = (FxHashSet::default(), ValueMap::default());
        for (home, name, group) in groups {
            let types = f.types(&f[group[0]].results);
            let answers = build_before(f, first_place(f, home), |builder| builder.call(name, &[], &types));
            if group.len() > 1 {
                remarks.done(PASS, f[group[0]].loc, format!("made {} calls of `{name}` one", group.len()));
            }
            replacements.extend(group.iter().flat_map(|&inst| f[inst].results.iter().copied().zip(answers.clone())));
            replaced.extend(group);
        }
        if !replaced.is_empty() {
            rewrite(f, |_, inst| !replaced.contains(&inst));
            f.replace_uses(&replacements);
            changed = true;
        }
    }
    changed
}
