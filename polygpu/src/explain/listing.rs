//! The source as its author wrote it. Locations are those of the preprocessed text, where macros are expanded and
//! blanks are fewer.

use std::cell::OnceCell;
use std::path::Path;

use polygpu_cfront::{SourceLoop, Survey};
use polygpu_ir::{Function, Inst, Loc, Module};

use super::Place;

pub struct Listing<'t> {
    files: Vec<File>,
    /// Only C has one.
    preprocessed: Option<Survey<'t>>,
    pub loops: Vec<SourceLoop>,
}

struct File {
    name: String,
    /// Empty if the file cannot be read, as when a `#line` has made its name up.
    lines: OnceCell<Vec<String>>,
}

/// The loops of a function that have a place in the source, OpenMP's too.
pub fn loops_of(function: &Function) -> impl Iterator<Item = Inst> {
    let is_loop = |&inst: &Inst| {
        function[inst].op.is_loop() || matches!(function[inst].op, polygpu_ir::Op::Omp(polygpu_ir::Omp::For { .. }))
    };
    function.walk(function.body()).into_iter().filter(is_loop)
}

/// What is not UTF-8 is taken for Latin-1.
fn decode(bytes: &[u8]) -> String {
    let chunks = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).utf8_chunks();
    let text: String =
        chunks.flat_map(|chunk| chunk.valid().chars().chain(chunk.invalid().iter().copied().map(char::from))).collect();
    text.replace("\r\n", "\n").replace('\r', "\n")
}

impl<'t> Listing<'t> {
    pub fn of_c(preprocessed: &'t [u8], files: &[String]) -> Listing<'t> {
        let survey = Survey::new(preprocessed);
        Listing::new(files, survey.loops(), Some(survey))
    }

    pub fn of_module(module: &Module) -> Listing<'t> {
        let describe = |function: &Function, inst: Inst| {
            let (data, loc) = (&function[inst], function[inst].loc);
            let inner = function.walk_inst(inst).into_iter().map(|inner| function[inner].loc);
            let counter = data.blocks.first().and_then(|&body| function.block_params(body).first());
            let counter = counter.filter(|_| data.op != polygpu_ir::Op::Loop).and_then(|it| function.names.get(it));
            SourceLoop {
                loc,
                end: inner.filter(|inner| inner.file == loc.file).max().unwrap_or(loc),
                counter: counter.map(ToString::to_string),
                function: function.name.to_string(),
            }
        };
        let loops = module.functions.iter().flat_map(|it| loops_of(it).map(move |inst| describe(it, inst)));
        Listing::new(&module.files, loops.collect(), None)
    }

    fn new(files: &[String], loops: Vec<SourceLoop>, preprocessed: Option<Survey<'t>>) -> Listing<'t> {
        let files = files.iter().map(|name| File { name: name.clone(), lines: OnceCell::new() }).collect();
        Listing { files, preprocessed, loops }
    }

    pub fn file_name(&self, loc: Loc) -> &str {
        self.files.get(loc.file as usize).map_or("<unknown>", |file| &file.name)
    }

    /// The lines of a file from that of `loc` on.
    fn lines_from(&self, loc: Loc) -> Option<&[String]> {
        let file = self.files.get(loc.file as usize)?;
        let lines = file.lines.get_or_init(|| {
            let bytes = Some(Path::new(&file.name)).filter(|path| path.is_file()).and_then(|it| std::fs::read(it).ok());
            decode(&bytes.unwrap_or_default()).lines().map(str::to_owned).collect()
        });
        lines.get((loc.line as usize).checked_sub(1)?..)
    }

    /// The line that `loc` is in.
    pub fn line(&self, loc: Loc) -> String {
        let written = self.lines_from(loc).and_then(<[String]>::first);
        written.cloned().or_else(|| Some(self.preprocessed.as_ref()?.line(loc))).unwrap_or_default()
    }

    /// Looks at the written form of the token at `loc`, unless a macro has made it.
    fn with_written<T>(&self, loc: Loc, look: impl FnOnce(&Survey, Loc) -> Option<T>) -> Option<T> {
        // An expression may go on for a few lines.
        let lines = self.lines_from(loc)?;
        let text = lines[..lines.len().min(8)].join("\n");
        let written = Survey::new(text.as_bytes());
        look(&written, self.preprocessed.as_ref()?.counterpart(loc, &written)?)
    }

    /// What a macro has made stands at the start of its line.
    pub fn place(&self, loc: Loc) -> Place {
        let line = self.line(loc);
        let characters_before = |at: Loc| Some(line.get(..at.column as usize - 1)?.chars().count());
        let before = match self.preprocessed {
            Some(_) => self.with_written(loc, |_, at| characters_before(at)),
            None => (loc.column as usize).checked_sub(1),
        };
        let before = before.unwrap_or_else(|| line.chars().take_while(|it| it.is_whitespace()).count());
        Place { file: self.file_name(loc).to_owned(), line: loc.line, column: before as u32 + 1 }
    }

    /// The line from `loc` to the end of its statement. In a `.loop` file, the whole line.
    pub fn statement(&self, loc: Loc) -> String {
        let (skipped, mut depth) = (self.preprocessed.as_ref().map_or(0, |_| self.place(loc).column - 1), 0);
        let is_inside = |character: &char| {
            depth += i32::from(*character == '(') - i32::from(*character == ')');
            depth > 0 || *character != ';'
        };
        self.line(loc).chars().skip(skipped as usize).take_while(is_inside).collect::<String>().trim().to_owned()
    }

    /// The text of the access that is located at `loc`.
    pub fn access(&self, loc: Loc) -> Option<String> {
        self.with_written(loc, |written, at| written.access(at)).or_else(|| self.preprocessed.as_ref()?.access(loc))
    }
}
