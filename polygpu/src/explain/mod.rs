//! What becomes of each loop of a source, in words for its author.
//!
//! The source is compiled as for a build, and the pipeline leaves its models and plans in an [`Evidence`]. `nests` turns
//! those and the remarks into the plain data below, which `text`, `html` and `json` print. In all prose, what is code
//! stands between backquotes.

mod constructs;
mod evidence;
mod html;
mod json;
mod kernels;
mod listing;
mod loops;
mod nests;
mod notation;
mod picture;
mod regions;
mod roles;
mod text;

use polygpu_cfront::DeviceSynopsis;

use crate::compile::{check_and_preprocess, offload_module};
use crate::guard::guarded;
use crate::host_compiler::Argument;
use crate::regions::Regions;
use crate::{Error, Input, Messages, Options, c_source};
pub(crate) use evidence::Evidence;
use listing::Listing;
use picture::Picture;

/// Each loop of a source: where it runs, and why.
pub struct Explanation {
    /// What the compilation had to say.
    pub messages: Messages,
    nests: Vec<Nest>,
    /// Remarks about code outside all loops, such as the functions that kernels call.
    other_notes: Vec<Note>,
}

/// An outermost loop or OpenMP construct, or several that form one region.
struct Nest {
    file: String,
    function: String,
    /// Each with its number. Long stretches without loops are left out.
    lines: Vec<(u32, String)>,
    loops: Vec<Loop>,
    regions: Vec<Region>,
    notes: Vec<Note>,
}

/// A place in the text as it was written. Columns count characters from 1.
#[derive(Clone, PartialEq, Eq)]
struct Place {
    file: String,
    line: u32,
    column: u32,
}

struct Loop {
    place: Place,
    counter: Option<String>,
    verdict: Verdict,
    reason: String,
    /// What keeps its iterations in order.
    dependence: Option<Dependence>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Parallel,
    /// Inside a region, but one iteration after the other.
    InOrder,
    /// Inside a region, but no longer a loop of its own.
    Merged,
    Host,
    /// No code is made for it.
    Unused,
}

struct Dependence {
    earlier: Access,
    later: Access,
    distance: Option<i64>,
    sentence: String,
}

struct Access {
    place: Place,
    text: String,
    is_write: bool,
}

/// An automatic region for one family of GPUs, or an OpenMP construct.
struct Region {
    line: u32,
    title: String,
    facts: Vec<Fact>,
    kernels: Vec<Kernel>,
    schedule: Vec<Branch>,
}

struct Kernel {
    /// In the plan. Kernels of which the same would be said are told once.
    numbers: Vec<usize>,
    line: u32,
    facts: Vec<Fact>,
    picture: Option<Picture>,
}

#[derive(PartialEq, Eq)]
struct Fact {
    topic: &'static str,
    items: Vec<String>,
}

/// A node of the schedule tree. Its children are the deeper ones that follow it.
struct Branch {
    depth: usize,
    text: String,
    is_source: bool,
}

/// A remark of a pass.
#[derive(PartialEq, Eq)]
struct Note {
    place: Place,
    is_missed: bool,
    pass: &'static str,
    text: String,
}

/// Compiles `input` as a build would, and tells what became of each loop.
pub fn explain(input: Input, options: &Options) -> Result<Explanation, Error> {
    guarded(|| {
        let mut regions = Regions::for_explanation(options);
        match input {
            Input::C { path, flags, compiler } => {
                let flags = &compiler.without_own_offloading(flags.clone())?;
                let (preprocessed, warnings) = check_and_preprocess(&Argument::input(path), flags, compiler, false)?;
                let c_source::Rewrite { mut messages, device, .. } = c_source::rewrite(&preprocessed, &mut regions)?;
                messages.from_host_compiler = warnings;
                if messages.files.is_empty() {
                    messages.files.push(path.display().to_string());
                }
                let listing = Listing::of_c(&preprocessed.text, &messages.files);
                Ok(nests::gather(&listing, &regions, &device, messages))
            }
            Input::Module(module) => {
                let listing = Listing::of_module(&module);
                let (_, messages) = offload_module(module, &mut regions)?;
                Ok(nests::gather(&listing, &regions, &DeviceSynopsis::default(), messages))
            }
        }
    })
}

impl Explanation {
    fn file(&self) -> &str {
        self.messages.files.first().map_or("", String::as_str)
    }

    /// How many loops are offloaded, and how many stay on the host.
    fn counts(&self) -> [usize; 2] {
        let loops = || self.nests.iter().flat_map(|nest| &nest.loops);
        [
            loops().filter(|it| it.verdict.is_offloaded()).count(),
            loops().filter(|it| it.verdict == Verdict::Host).count(),
        ]
    }

    fn summary(&self) -> String {
        match self.counts() {
            [0, 0] => "no loops".to_owned(),
            [offloaded, others] => {
                format!("{} offloaded to the GPU, {others} left on the host", counted(offloaded, "loop"))
            }
        }
    }
}

impl Nest {
    fn first_line(&self) -> u32 {
        self.lines.first().map_or(0, |&(number, _)| number)
    }

    fn loops_at(&self, line: u32) -> impl Iterator<Item = &Loop> {
        self.loops.iter().filter(move |it| it.place.line == line)
    }
}

impl Loop {
    /// Its verdict, which names the counter if other loops begin on its line.
    fn label(&self, nest: &Nest) -> String {
        let counter = self.counter.as_ref().filter(|_| nest.loops_at(self.place.line).count() > 1);
        format!("{}{}", counter.map(|counter| format!("`{counter}` ")).unwrap_or_default(), self.verdict.words())
    }
}

impl Kernel {
    fn title(&self) -> String {
        let numbers: Vec<String> = self.numbers.iter().map(usize::to_string).collect();
        format!("Kernel{} {}, line {}", if numbers.len() > 1 { "s" } else { "" }, numbers.join(" and "), self.line)
    }
}

impl Verdict {
    fn is_offloaded(self) -> bool {
        matches!(self, Verdict::Parallel | Verdict::InOrder | Verdict::Merged)
    }

    fn words(self) -> &'static str {
        match self {
            Verdict::Parallel => "offloaded, parallel",
            Verdict::InOrder => "offloaded, in order",
            Verdict::Merged => "offloaded",
            Verdict::Host => "stays on the host",
            Verdict::Unused => "not compiled",
        }
    }

    /// For programs and style sheets.
    fn name(self) -> &'static str {
        match self {
            Verdict::Parallel => "parallel",
            Verdict::InOrder => "sequential",
            Verdict::Merged => "merged",
            Verdict::Host => "host",
            Verdict::Unused => "unused",
        }
    }
}

impl Place {
    /// How to refer to it in a text about `file`.
    fn seen_from(&self, file: &str) -> String {
        if self.file == file { format!("line {}", self.line) } else { format!("{}:{}", self.file, self.line) }
    }
}

impl Fact {
    /// None without items.
    fn new(topic: &'static str, items: impl IntoIterator<Item = String>) -> Option<Fact> {
        let items = distinct(items);
        (!items.is_empty()).then_some(Fact { topic, items })
    }
}

/// Each once, in the order of its first appearance.
fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}

/// `1 loop`, `2 loops`
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `` `a`, `b` and `c` ``
fn quoted_list<Name: AsRef<str>>(names: impl IntoIterator<Item = Name>) -> String {
    let mut names = distinct(names.into_iter().map(|name| format!("`{}`", name.as_ref())));
    let last = names.pop().unwrap_or_default();
    if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) }
}

/// `text` with no character that a terminal would obey or that would turn the reading order round.
fn printable(text: &str) -> String {
    let steers =
        |it: char| it.is_control() && it != '\t' || matches!(it, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(steers, "\u{fffd}")
}
