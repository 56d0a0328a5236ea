//! The user's C compiler: its command line, how to run it, and what it makes of a source.

mod arguments;
mod dialect;
pub mod response_file;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use polygpu_cfront::Dialect;

pub use arguments::{Argument, Arguments, Role, Source, Step, is_listed};

use crate::Error;
use crate::cleanup::{Scratch, run_tool};

/// Set for the host compiler, so that we notice when that is polygpu again.
const NESTING_VARIABLE: &str = "POLYGPU_INSIDE_HOST_COMPILER";

const PROBE_NAME: &str = "polygpu-probe.h";

/// A command line of more bytes goes through a response file.
const LONGEST_COMMAND_LINE: usize = 100_000;

#[derive(Clone, Debug)]
pub struct HostCompiler {
    program: OsString,
    /// The other words of `ccache gcc -m64`.
    leading_words: Vec<OsString>,
    /// A copy of the standard input, for a source that is read more than once.
    pub stdin: Option<PathBuf>,
}

/// A C source after the preprocessor.
pub struct Preprocessed {
    pub path: PathBuf,
    pub text: Vec<u8>,
    pub dialect: Dialect,
    /// Why every loop must stay on the host, if so.
    pub obstacle: Option<String>,
    /// The program may run with subnormal numbers flushed to zero.
    pub allows_flush_to_zero: bool,
    pub has_warnings: bool,
    pub by_clang: bool,
}

impl HostCompiler {
    /// The compiler that `POLYGPU_CC` names, else `cc`.
    pub fn from_environment() -> Result<HostCompiler, Error> {
        HostCompiler::named_by("POLYGPU_CC", "cc")
    }

    /// The compiler that `POLYGPU_CXX` names, else `c++`.
    pub fn for_cxx() -> Result<HostCompiler, Error> {
        HostCompiler::named_by("POLYGPU_CXX", "c++")
    }

    fn named_by(variable: &str, default: &str) -> Result<HostCompiler, Error> {
        if std::env::var_os(NESTING_VARIABLE).is_some() {
            let advice = format!("the host compiler is polygpu itself; set {variable} to a real compiler");
            return Err(Error::Unsupported(advice));
        }
        let command = std::env::var_os(variable).unwrap_or_default();
        let is_one_path = Path::new(&command).is_file();
        let words = command.as_bytes().split(|byte| byte.is_ascii_whitespace() && !is_one_path);
        let mut words = words.filter(|word| !word.is_empty()).map(|word| OsStr::from_bytes(word).to_owned());
        Ok(HostCompiler {
            program: words.next().unwrap_or(default.into()),
            leading_words: words.collect(),
            stdin: None,
        })
    }

    pub fn run(&self, words: &[OsString], stdout: Stdio, stderr: Stdio) -> Result<Output, Error> {
        let mut command = Command::new(&self.program);
        command.args(&self.leading_words).env(NESTING_VARIABLE, "1").stdout(stdout).stderr(stderr);
        if let Some(path) = &self.stdin {
            command.stdin(File::open(path).map_err(Error::io("read", path))?);
        }
        if words.iter().map(|word| word.len() + 1).sum::<usize>() <= LONGEST_COMMAND_LINE {
            return run_tool(command.args(words));
        }
        let scratch = Scratch::new()?;
        let mut word = OsString::from("@");
        word.push(scratch.write("arguments", &response_file::join(words))?);
        run_tool(command.arg(word))
    }

    pub fn run_captured(&self, words: &[OsString]) -> Result<Output, Error> {
        self.run(words, Stdio::piped(), Stdio::piped())
    }

    /// Under `-fopenmp`, gcc would compile the target regions for the devices of its own that are installed.
    pub fn without_own_offloading(&self, arguments: Arguments) -> Result<Arguments, Error> {
        if arguments.flags().any(|flag| flag == "-fopenmp") {
            let version = self.run_captured(&["--version".into()])?.stdout;
            if memchr::memmem::find(&version, b"Free Software Foundation").is_some() {
                return Ok(arguments.with("-foffload=disable"));
            }
        }
        Ok(arguments)
    }

    /// Fails with the compiler's own messages if it refuses a source.
    pub fn check(&self, source: &Argument, arguments: &Arguments) -> Result<(), Error> {
        self.run_on(source, arguments, &["-fsyntax-only".as_ref()]).map(drop)
    }

    /// Runs the compiler on one source with those of `arguments` that bear on its meaning, and then `extra`.
    pub(crate) fn run_on(&self, source: &Argument, arguments: &Arguments, extra: &[&OsStr]) -> Result<Output, Error> {
        let mut words = arguments.words_where(|argument| matches!(argument.role, Role::Other | Role::Warnings));
        words.extend(extra.iter().map(OsString::from).chain(source.words_on_its_own()));
        Error::unless_successful(self.run_captured(&words)?)
    }

    /// With a line marker first, if it has none.
    fn read_preprocessed(&self, source: &Argument) -> Result<Vec<u8>, Error> {
        let path = self.stdin.as_deref().filter(|_| source.path() == "-").unwrap_or(source.path());
        let text = std::fs::read(path).map_err(Error::io("read", path))?;
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        let marker = format!("# 1 {}\n", polygpu_cfront::string_literal(source.path().as_os_str().as_bytes()));
        Ok(if matches!(text, [b'#', b' ', b'0'..=b'9', ..]) {
            text.to_vec()
        } else {
            [marker.as_bytes(), text].concat()
        })
    }

    /// The host compiler would run the `target` constructs of a C++ source on the host, and say nothing.
    pub fn refuse_target_constructs(&self, source: &Argument, arguments: &Arguments) -> Result<(), Error> {
        let text = if source.path().extension().is_some_and(|extension| extension == "ii") {
            self.read_preprocessed(source)?
        } else {
            // If this fails, so will the user's command, with the host compiler's message.
            self.run_on(source, arguments, &["-E".as_ref()]).map(|output| output.stdout).unwrap_or_default()
        };
        let message = "a `target` construct can be compiled only in C; move it to a C file, or build this file without \
            polygpu to run it on the host";
        let (diagnostics, files) = polygpu_cfront::refuse_target_constructs(&text, message);
        if diagnostics.is_empty() { Ok(()) } else { Err(Error::Constructs { diagnostics, files }) }
    }

    /// Preprocesses one source, and in the same run learns what the compiler would make of it.
    pub fn preprocess(&self, source: &Argument, arguments: &Arguments) -> Result<Preprocessed, Error> {
        let scratch = Scratch::new()?;
        let probe = scratch.write(PROBE_NAME, dialect::probe_text().as_bytes())?;
        // The probe is first, so that the user's own -include cannot change its answers.
        let mut words = vec!["-include".into(), probe.into()];
        words.extend(arguments.words_where(|argument| argument.role == Role::Other));
        // -g3 would keep the macro definitions in the text.
        let is_ready = source.role == Role::Input(Source::PreprocessedC);
        let input = if is_ready { vec!["-xc".into(), "/dev/null".into()] } else { source.words_on_its_own() };
        words.extend(["-g0".into(), "-E".into()].into_iter().chain(input));
        let Output { stdout: mut text, stderr, .. } = Error::unless_successful(self.run_captured(&words)?)?;
        let facts = dialect::Facts::take(&mut text, PROBE_NAME)
            .ok_or_else(|| Error::Unsupported("the host compiler's preprocessor prints no line markers".to_owned()))?;
        if is_ready {
            text = self.read_preprocessed(source)?;
        }
        let flags: Vec<String> =
            Arguments::parse(self.leading_words.clone()).flags().chain(arguments.flags()).collect();
        Ok(Preprocessed {
            path: source.path().to_owned(),
            text,
            dialect: facts.dialect(&flags),
            obstacle: facts.obstacle(&flags),
            allows_flush_to_zero: facts.allows_flush_to_zero(&flags),
            has_warnings: !stderr.is_empty(),
            by_clang: facts.is_clang(),
        })
    }
}
