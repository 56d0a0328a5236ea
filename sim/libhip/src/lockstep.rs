//! Finds the places in LLVM IR at which the lanes of a wavefront must wait for each other.
//!
//! A wavefront runs the branches of an `if` one after the other and joins after them, and leaves a loop when all its
//! lanes have. The back end prints blocks in just that order. So it is enough that lanes stop at each operation that
//! others can observe the order of, and where control flow around such an operation joins, and that those on the
//! earliest line go on first.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::variables::split_symbol;

const COOPERATIVE: [&str; 7] = [
    "@llvm.amdgcn.s.barrier(",
    "@llvm.amdgcn.ds.bpermute(",
    "\"s_endpgm\"",
    " atomicrmw ",
    " cmpxchg ",
    " load atomic ",
    " store atomic ",
];

/// The function of the module that an instruction calls.
pub fn callee(line: &str) -> Option<&str> {
    let call = &line[line.find(" call ")?..];
    Some(split_symbol(&call[call.find('@')?..]).0).filter(|name| !name.starts_with("llvm."))
}

/// The positions of the calls after which lanes join, of the labels at which they do, and of the branches before which.
pub fn joins(lines: &[&str]) -> BTreeSet<usize> {
    let mut functions = BTreeMap::new();
    for (start, header) in lines.iter().enumerate().filter(|(_, line)| line.starts_with("define ")) {
        let length = lines[start..].iter().position(|&line| line == "}").unwrap_or(0);
        functions.extend(header.find('@').map(|at| (split_symbol(&header[at..]).0, start + 1..start + length)));
    }
    let is_cooperative = |line: &str| line.starts_with(' ') && COOPERATIVE.iter().any(|part| line.contains(part));
    let mut stops: BTreeSet<usize> = (0..lines.len()).filter(|&position| is_cooperative(lines[position])).collect();
    let mut calls: Vec<_> = (0..lines.len()).filter_map(|at| Some((at, functions.get(callee(lines[at])?)?))).collect();
    let mut joins = BTreeSet::new();
    while let Some(index) = calls.iter().position(|(_, body)| stops.range((*body).clone()).next().is_some()) {
        let (call, _) = calls.swap_remove(index);
        stops.insert(call);
        joins.insert(call);
    }
    for body in functions.into_values() {
        let edges = edges(lines, body);
        // Back edges come first, since a `break` must wait for the lanes that go round again.
        for is_back in [true, false] {
            for &(from, to) in edges.iter().filter(|(from, to)| (to < from) == is_back) {
                if stops.range(from.min(to)..from.max(to)).next().is_some() {
                    joins.insert(from.max(to));
                    stops.extend(is_back.then_some(from));
                }
            }
        }
    }
    joins
}

/// The positions of each branch and of its target.
fn edges(lines: &[&str], body: Range<usize>) -> Vec<(usize, usize)> {
    let labels: BTreeMap<_, _> = body.clone().filter_map(|at| Some((lines[at].strip_suffix(':')?, at))).collect();
    let branches = body.filter(|&at| lines[at].starts_with("  br "));
    let targets = |at: usize| lines[at].split("label %").skip(1).filter_map(|rest| rest.split(',').next());
    branches.flat_map(|at| targets(at).map(move |label| (at, label))).map(|(at, label)| (at, labels[label])).collect()
}
