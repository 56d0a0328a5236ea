//! Source locations, errors and remarks.

use std::fmt;

/// A place in the source. `file` indexes [`Module::files`](crate::Module::files); line 0 means unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Loc {
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

impl Loc {
    /// `FILE:LINE:COL`
    pub fn describe(self, files: &[String]) -> String {
        let file = files.get(self.file as usize).map_or("<unknown>", String::as_str);
        format!("{file}:{}:{}", self.line, self.column)
    }
}

/// What is wrong with an input, or what keeps a loop on the host, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub loc: Loc,
    pub message: String,
}

impl Diagnostic {
    pub fn new(loc: Loc, message: impl Into<String>) -> Diagnostic {
        Diagnostic { loc, message: message.into() }
    }

    /// `FILE:LINE:COL: error: TEXT`
    pub fn render(&self, files: &[String]) -> String {
        format!("{}: error: {}", self.loc.describe(files), self.message)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}: {}", self.loc.line, self.loc.column, self.message)
    }
}

impl std::error::Error for Diagnostic {}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RemarkKind {
    Done,
    Missed,
}

/// What a pass did, or why it did not.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Remark {
    pub kind: RemarkKind,
    pub pass: &'static str,
    pub loc: Loc,
    pub message: String,
}

const STAYS_ON_HOST: &str = "loop stays on the host: ";

impl Remark {
    /// The obstacle, if [`Remarks::stays_on_host`] has made this remark.
    pub fn obstacle(&self) -> Option<&str> {
        self.message.strip_prefix(STAYS_ON_HOST)
    }

    /// `FILE:LINE:COL: remark: TEXT [-Rpass=PASS]`
    pub fn render(&self, files: &[String]) -> String {
        let flag = match self.kind {
            RemarkKind::Done => "-Rpass",
            RemarkKind::Missed => "-Rpass-missed",
        };
        format!("{}: remark: {} [{flag}={}]", self.loc.describe(files), self.message, self.pass)
    }
}

/// Remarks in the order in which they were made.
#[derive(Clone, Debug, Default)]
pub struct Remarks(pub Vec<Remark>);

impl Remarks {
    pub fn done(&mut self, pass: &'static str, loc: Loc, message: impl Into<String>) {
        self.0.push(Remark { kind: RemarkKind::Done, pass, loc, message: message.into() });
    }

    pub fn missed(&mut self, pass: &'static str, loc: Loc, message: impl Into<String>) {
        self.0.push(Remark { kind: RemarkKind::Missed, pass, loc, message: message.into() });
    }

    /// Says why the loop at `loc` is not offloaded, and where the obstacle is.
    pub fn stays_on_host(&mut self, pass: &'static str, loc: Loc, obstacle: &Diagnostic, files: &[String]) {
        let Diagnostic { loc: cause, message } = obstacle;
        let place = match files.get(cause.file as usize) {
            _ if cause.line == 0 => String::new(),
            Some(file) if cause.file != loc.file => format!(" ({file}:{})", cause.line),
            _ => format!(" (line {})", cause.line),
        };
        self.missed(pass, loc, format!("{STAYS_ON_HOST}{message}{place}"));
    }
}
