//! `polygpu cc`: compiles the regions of each source, and leaves the rest to the host compiler.

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};

use polygpu::cleanup::{Scratch, write_atomically};
use polygpu::host_compiler::{Argument, Arguments, HostCompiler, Role, Source, Step, is_listed};
use polygpu::ir::{Diagnostic, Loc};
use polygpu::runtime_library::ARCHIVE;
use polygpu::{Error, Input, Messages, Options, Stage, Target, runtime_library};

use super::device_link::link_devices;
use super::host_build::{HostBuild, Rewritten};
use super::options::SharedOptions;
use super::output::is_same_file;

/// Gives the host compiler's status.
pub fn cc(compiler: HostCompiler, arguments: Arguments, shared: &SharedOptions) -> Result<ExitStatus, Error> {
    // The host compiler refuses `-o prog.c prog.c`, but would not notice with a stand-in for the source.
    let is_an_input = |output| arguments.inputs().any(|input| is_same_file(input.path(), output));
    if arguments.last_step() == Step::NoCode || arguments.output().is_some_and(is_an_input) {
        return Ok(compiler.run(&arguments.words(), Stdio::inherit(), Stdio::inherit())?.status);
    }
    let mut driver = Driver {
        compiler,
        scratch: Scratch::new()?,
        options: shared.pipeline(),
        messages: Vec::new(),
        has_own_pragmas: false,
    };
    let status = driver.run(arguments)?;
    // What we have to say about a file that does not compile would only hide the host compiler's message.
    if status.success() {
        driver.messages.iter().try_for_each(|messages| shared.report(messages))?;
    }
    Ok(status)
}

struct Driver {
    compiler: HostCompiler,
    scratch: Scratch,
    options: Options,
    /// One for each source so far, or more.
    messages: Vec<Messages>,
    /// A source has `#pragma polygpu`, which the host compiler must not warn about.
    has_own_pragmas: bool,
}

impl Driver {
    fn run(&mut self, mut arguments: Arguments) -> Result<ExitStatus, Error> {
        self.compile_loop_sources(&mut arguments)?;
        let arguments = self.compiler.without_own_offloading(arguments)?;
        if arguments.last_step() == Step::NoCode {
            return Ok(ExitStatus::default());
        }
        if arguments.inputs().any(|input| input.path() == "-") {
            let mut text = Vec::new();
            std::io::stdin().read_to_end(&mut text).map_err(Error::io("read", "-"))?;
            self.compiler.stdin = Some(self.scratch.write("stdin", &text)?);
        }
        let mut rewrites = Vec::new();
        // A pipe can be read only once, and a missing file is for the host compiler to report.
        for source in arguments.inputs().filter(|input| input.path() == "-" || input.path().is_file()) {
            match source.role {
                Role::Input(Source::C | Source::PreprocessedC) => rewrites.extend(self.rewrite(source, &arguments)?),
                Role::Input(Source::Cxx) if arguments.uses_openmp() => {
                    self.compiler.refuse_target_constructs(source, &arguments)?
                }
                _ => {}
            }
        }
        let arguments = if self.has_own_pragmas { arguments.with("-Wno-unknown-pragmas") } else { arguments };
        let runtime = &self.runtime_arguments(&arguments)?;
        let mut build = HostBuild {
            compiler: &self.compiler,
            scratch: &self.scratch,
            rewrites: &rewrites,
            runtime,
            refused_rewrite: None,
        };
        let status = build.run(&arguments)?;
        if !runtime.is_empty() {
            self.messages.extend(link_devices(&build, &arguments, status, &self.options, &self.scratch)?);
        }
        if let Some(complaint) = build.refused_rewrite {
            let cause = complaint.lines().find(|line| line.contains("error")).unwrap_or(complaint.trim());
            self.messages.iter_mut().for_each(|messages| messages.remarks.clear());
            self.warn(format!("loops stay on the host because of a bug in polygpu: the rewritten C fails: {cause}"));
        }
        Ok(status)
    }

    /// Makes an object of each `.loop` source. It takes the source's place in a link, and is the output of `-c`.
    fn compile_loop_sources(&mut self, arguments: &mut Arguments) -> Result<(), Error> {
        let is_loop = |argument: &Argument| argument.role == Role::Input(Source::Loop);
        let (step, given) = (arguments.last_step(), arguments.clone());
        for source in arguments.0.iter_mut().filter(|argument| is_loop(argument)) {
            if step == Step::Assembly {
                return Err(Error::Unsupported(
                    "-S cannot take a .loop file; try `polygpu compile --emit=clif`".into(),
                ));
            }
            if step == Step::Object && given.has(Role::Output) && given.inputs().count() > 1 {
                return Err(Error::Unsupported("-c with -o takes one source".into()));
            }
            let input = Input::Module(polygpu::read_loop(source.path())?);
            let object = polygpu::compile(input, Stage::Object, &self.options, None)?;
            self.messages.push(object.messages);
            if step == Step::Link {
                *source = Argument::input(&self.write_stand_in(source, "o", &object.bytes)?);
            } else {
                write_atomically(&given.output_of(source), &object.bytes)?;
            }
        }
        arguments.0.retain(|argument| !is_loop(argument));
        Ok(())
    }

    fn rewrite(&mut self, source: &Argument, arguments: &Arguments) -> Result<Option<Rewritten>, Error> {
        let mut preprocessed = match self.compiler.preprocess(source, arguments) {
            Ok(preprocessed) => preprocessed,
            Err(cause) => {
                // Printed only if the user's own command succeeds after all.
                let path = source.path().display();
                self.warn(format!("the loops of '{path}' stay on the host, since preprocessing failed:\n{cause}"));
                return Ok(None);
            }
        };
        let holds = |text: &str| memchr::memmem::find(&preprocessed.text, text.as_bytes()).is_some();
        self.has_own_pragmas |= holds("#pragma polygpu");
        if preprocessed.target() != Target::HOST {
            preprocessed.obstacle.get_or_insert("polygpu has a runtime only for the machine that it runs on".into());
        }
        let rewrite = polygpu::rewrite_c(&preprocessed, &self.options);
        // Invalid C is for the host compiler to explain.
        let rewrite = rewrite.or_else(|error| self.compiler.check(source, arguments).and(Err(error)))?;
        self.messages.push(rewrite.messages);
        let Some(text) = rewrite.text else { return Ok(None) };
        Ok(Some(Rewritten {
            source: source.clone(),
            path: self.write_stand_in(source, "i", &text)?,
            preprocessor_warned: preprocessed.has_warnings,
            for_clang: preprocessed.by_clang,
            is_required: rewrite.is_required,
        }))
    }

    /// It keeps its source's stem, from which the host compiler names its outputs, so it gets a folder of its own.
    fn write_stand_in(&self, source: &Argument, extension: &str, bytes: &[u8]) -> Result<PathBuf, Error> {
        self.scratch.write(Path::new(&self.messages.len().to_string()).join(source.renamed(extension)), bytes)
    }

    fn runtime_arguments(&self, arguments: &Arguments) -> Result<Vec<OsString>, Error> {
        if arguments.last_step() != Step::Link || arguments.flags().any(|flag| flag == "-r") {
            return Ok(Vec::new());
        }
        // CMake reads from a verbose link which libraries C needs, and gives them to the links of other languages.
        let lasting = arguments.flags().any(|flag| flag == "-v").then(runtime_library::lasting_copy).flatten();
        let archive = lasting.map_or_else(|| self.scratch.write(runtime_library::FILE_NAME, ARCHIVE), Ok)?;
        // Under -nostdlib, as libtool links C++, these have come too early for the runtime.
        let repeated = arguments.words_where(|argument| is_listed(&argument.flag(), "-lc -lgcc -lgcc_s -lgcc_eh"));
        let flags = runtime_library::link_flags().into_iter().map(OsString::from);
        Ok(["-x".into(), "none".into(), archive.into()].into_iter().chain(flags).chain(repeated).collect())
    }

    fn warn(&mut self, message: String) {
        let warnings = vec![Diagnostic::new(Loc::default(), message)];
        self.messages.push(Messages { warnings, ..Messages::default() });
    }
}
