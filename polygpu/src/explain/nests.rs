//! Groups loops, regions and remarks by the lines that they cover.

use polygpu_cfront::DeviceSynopsis;
use polygpu_ir::{Loc, Remark, RemarkKind};

use super::listing::Listing;
use super::loops::{Accepted, Judge};
use super::{Explanation, Loop, Nest, Note, Region, Verdict, constructs, distinct, regions};
use crate::Messages;
use crate::regions::Regions;

/// A longer nest is shown only around its loops, constructs and remarks.
const LONGEST_LISTING: u32 = 40;
const CONTEXT_LINES: u32 = 3;

/// Passes whose success is told in other words, or is routine.
const QUIET_WHEN_DONE: &[&str] = &[
    "address-space",
    "barrier-elim",
    "contraction",
    "execution-domain",
    "fold-launches",
    "fold-runtime",
    "gather",
    "induction",
    "inline",
    "internalize",
    "invariant-load",
    "licm",
    "offload",
    "offload-arrays",
    "reduce-strength",
    "row-pointers",
    "scop",
    "spmd",
    "stream",
    "time-tile",
    "unroll",
    "wavefront",
];

/// Something that covers lines of a file.
struct Part {
    first: Loc,
    last: Loc,
    function: String,
    content: Content,
}

enum Content {
    Loop(Box<Loop>),
    Region(Region),
}

pub fn gather(listing: &Listing, compiled: &Regions, device: &DeviceSynopsis, messages: Messages) -> Explanation {
    let evidence = &compiled.report.evidence;
    let accepted = compiled.accepted.iter().filter_map(|region| evidence.attempt_at(region.host.loc));
    let warning = messages.warnings.iter().find(|warning| warning.loc.line == 0).map(|warning| &*warning.message);
    // Its advice need not be repeated for each loop.
    let warning = warning.and_then(|text| text.split_once(": ").map_or(text, |it| it.1).split(". ").next());
    let accepted = accepted.map(Accepted::new).collect();
    let judge = Judge { listing, evidence, device, remarks: &messages.remarks, accepted, warning };
    let mut parts = parts(&judge);
    parts.sort_by_key(|part| part.first);

    let mut groups: Vec<(Loc, u32, Vec<Part>)> = Vec::new();
    for part in parts {
        // What ends in another file, by an `#include`, is shown as far as this one tells.
        let last =
            if part.last.file == part.first.file { part.last.line.max(part.first.line) } else { part.first.line };
        match groups.last_mut().filter(|(first, end, _)| first.file == part.first.file && part.first.line <= *end) {
            Some((_, end, members)) => {
                *end = last.max(*end);
                members.push(part);
            }
            None => groups.push((part.first, last, vec![part])),
        }
    }
    let mut remarks: Vec<&Remark> = messages.remarks.iter().filter(|remark| is_noteworthy(remark)).collect();
    let nests = groups.into_iter().map(|(first, last, parts)| {
        let is_inside = |it: &mut &Remark| it.loc.file == first.file && (first.line..=last).contains(&it.loc.line);
        nest(listing, first, last, parts, notes(listing, remarks.extract_if(.., is_inside)))
    });
    let nests = nests.collect();
    Explanation { nests, other_notes: notes(listing, remarks.into_iter()), messages }
}

fn parts(judge: &Judge) -> Vec<Part> {
    let (listing, mut parts) = (judge.listing, Vec::new());
    for source in &listing.loops {
        let judged = judge.judge(source);
        // Headers are full of functions that this file has no use for.
        if judged.verdict != Verdict::Unused || source.loc.file == 0 {
            let (function, content) = (source.function.clone(), Content::Loop(judged.into()));
            parts.push(Part { first: source.loc, last: source.end, function, content });
        }
    }
    for construct in &judge.device.constructs {
        let (function, content) = (construct.function.clone(), Content::Region(constructs::describe(construct)));
        parts.push(Part { first: construct.loc, last: construct.end, function, content });
    }
    for attempt in judge.accepted.iter().map(|accepted| accepted.attempt) {
        let loops = listing.loops.iter().filter(|source| attempt.loops.contains(&source.loc));
        let last = loops.map(|source| source.end).max().unwrap_or(attempt.loc);
        for planned in &attempt.plans {
            let kind = if attempt.scop.is_resident { "Tiled form of the region" } else { "Region" };
            let title = format!("{kind}{}", if planned.arch.is_amd() { " for AMD GPUs" } else { "" });
            let content = Content::Region(regions::describe(listing, attempt.loc, title, planned));
            parts.push(Part { first: attempt.loc, last, function: String::new(), content });
        }
    }
    parts
}

fn is_noteworthy(remark: &Remark) -> bool {
    match remark.kind {
        RemarkKind::Done => !QUIET_WHEN_DONE.contains(&remark.pass),
        RemarkKind::Missed => remark.obstacle().is_none() && remark.pass != "licm",
    }
}

fn notes<'r>(listing: &Listing, remarks: impl Iterator<Item = &'r Remark>) -> Vec<Note> {
    let mut notes = distinct(remarks.map(|remark| Note {
        place: listing.place(remark.loc),
        is_missed: remark.kind == RemarkKind::Missed,
        pass: remark.pass,
        text: remark.message.clone(),
    }));
    notes.dedup_by(|next, last| (next.place.line, &next.text) == (last.place.line, &last.text));
    notes
}

fn nest(listing: &Listing, first: Loc, last: u32, parts: Vec<Part>, notes: Vec<Note>) -> Nest {
    let function = parts.iter().map(|part| &part.function).find(|name| !name.is_empty()).cloned().unwrap_or_default();
    let (file, mut loops, mut regions) = (listing.file_name(first).to_owned(), Vec::new(), Vec::new());
    let mut marked: Vec<u32> = notes.iter().map(|note| note.place.line).collect();
    for part in parts {
        marked.push(part.first.line);
        match part.content {
            Content::Loop(judged) => loops.push(*judged),
            Content::Region(region) => regions.push(region),
        }
    }
    let accesses = loops.iter().flat_map(|it| &it.dependence).flat_map(|it| [&it.earlier.place, &it.later.place]);
    marked.extend(accesses.filter(|place| place.file == file).map(|place| place.line));
    // A `#line` inside a loop can put its end millions of lines on, so the shown lines are found from the marks.
    let reach = if last - first.line < LONGEST_LISTING { LONGEST_LISTING } else { CONTEXT_LINES };
    let around = |&line: &u32| line.saturating_sub(reach).max(first.line)..=line.saturating_add(reach).min(last);
    let shown: std::collections::BTreeSet<u32> = marked.iter().flat_map(around).collect();
    let lines = shown.into_iter().map(|line| (line, listing.line(Loc { line, ..first }))).collect();
    Nest { file, function, lines, loops, regions, notes }
}
