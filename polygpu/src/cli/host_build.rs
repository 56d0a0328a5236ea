//! Runs the user's command, with each source that has a region swapped for its rewrite.
//!
//! Diagnostics must be those of the original source, and a second compile doubles the time. So the original only has
//! its syntax checked, and is compiled too only when the compiler has more to say of the rewrite than of that.

use std::ffi::{OsStr, OsString};
use std::io::{IsTerminal, Write, stderr};
use std::path::PathBuf;
use std::process::{ExitStatus, Output, Stdio};

use polygpu::Error;
use polygpu::cleanup::{Provisional, Scratch};
use polygpu::host_compiler::{Argument, Arguments, HostCompiler, Role, Source, Step};

use super::output::write_stdout;
use super::warnings;

/// A source that has regions.
pub struct Rewritten {
    pub source: Argument,
    pub path: PathBuf,
    pub preprocessor_warned: bool,
    pub for_clang: bool,
    /// It runs device constructs, so the original must not be built in its place.
    pub is_required: bool,
}

pub struct HostBuild<'a> {
    pub compiler: &'a HostCompiler,
    pub scratch: &'a Scratch,
    pub rewrites: &'a [Rewritten],
    /// What a link needs after the user's arguments.
    pub runtime: &'a [OsString],
    /// The host compiler's complaint about a rewrite whose original it accepts. The original has been built instead.
    pub refused_rewrite: Option<String>,
}

impl HostBuild<'_> {
    pub fn run(&mut self, arguments: &Arguments) -> Result<ExitStatus, Error> {
        if self.rewrites.is_empty() || arguments.last_step() == Step::Link || arguments.has(Role::Output) {
            return self.run_one(arguments);
        }
        // Each input has its own output, which must be right even when another input fails.
        let mut status = ExitStatus::default();
        for input in arguments.inputs() {
            let options = arguments.words_where(|option| !matches!(option.role, Role::Input(_) | Role::Language));
            let own = self.run_one(&Arguments::parse([options, input.words_on_its_own()].concat()))?;
            status = if status.success() { own } else { status };
        }
        Ok(status)
    }

    fn run_one(&mut self, arguments: &Arguments) -> Result<ExitStatus, Error> {
        let original = [&arguments.words(), self.runtime].concat();
        let rewrites: Vec<&Rewritten> = arguments.inputs().filter_map(|input| self.rewrite_of(input)).collect();
        if rewrites.is_empty() {
            return Ok(self.compiler.run(&original, Stdio::inherit(), Stdio::inherit())?.status);
        }
        let mut rewritten = self.rewritten_command(arguments);
        // The original's output lacks the regions, and a build tool would take it for finished.
        let path = arguments.output_of(&rewrites[0].source);
        let writes_to_stdout = path == *"-" || path == *"/dev/stdout";
        let unfinished = Provisional::new(path);
        let mut has_output = false;
        if !warnings::needs_the_original(arguments) {
            let needs_check = arguments.asks_for_warnings()
                || arguments.has(Role::Dependencies)
                || rewrites.iter().any(|rewrite| rewrite.preprocessor_warned);
            let quiet = warnings::without_front_end(self.is_for_clang()).filter(|_| needs_check);
            let output =
                self.compiler.run_captured(&[rewritten.clone(), quiet.map(OsString::from).collect()].concat())?;
            has_output = output.status.success();
            if has_output
                && (output.stderr.is_empty() && !needs_check || self.check_originals(arguments, &output.stderr)?)
            {
                unfinished.keep();
                return write_stdout(&output.stdout).map(|()| output.status);
            }
        }

        let stdout = if writes_to_stdout { Stdio::null() } else { Stdio::inherit() };
        let status = self.compiler.run(&original, stdout, Stdio::inherit())?.status;
        if !status.success() {
            if !has_output {
                // It is an earlier build's, if it exists, and the host compiler has chosen to leave it.
                unfinished.keep();
            }
            return Ok(status);
        }
        rewritten.push("-w".into());
        let mut output = self.compiler.run_captured(&rewritten)?;
        if output.status.code().is_some_and(|code| code != 0) {
            let complaint = String::from_utf8_lossy(&output.stderr).into_owned();
            if rewrites.iter().any(|rewrite| rewrite.is_required) {
                return Err(Error::Bug(format!("the C for the OpenMP constructs fails: {}", complaint.trim())));
            }
            self.refused_rewrite = Some(complaint);
            output = self.compiler.run_captured(&original)?;
        }
        if writes_to_stdout {
            write_stdout(&output.stdout)?;
        }
        if output.status.success() {
            unfinished.keep();
        }
        Ok(output.status)
    }

    /// Checks the syntax of the sources, which writes their dependency files too. If that does not account for what the
    /// compiler has said of the rewrite, compiles more and more of the original. Gives whether one of these runs has
    /// succeeded and had all warnings, which are then printed.
    fn check_originals(&self, arguments: &Arguments, of_rewrite: &[u8]) -> Result<bool, Error> {
        let links = arguments.last_step() == Step::Link;
        let is_for_linker = |argument: &Argument| {
            matches!(argument.role, Role::Input(Source::Other) | Role::Linker | Role::LinkerInput)
        };
        // The linker's warnings would be lost.
        if links && !of_rewrite.is_empty() {
            return Ok(false);
        }
        let mut words = arguments.words_where(|argument| !links || !is_for_linker(argument));
        words.extend(["-fsyntax-only".into()].into_iter().chain(self.allow_unused_flags()));
        let mut check = self.compiler.run_captured(&words)?;
        for step in warnings::later_steps(self.is_for_clang()) {
            if !check.status.success() || warnings::adds_nothing(of_rewrite, &check.stderr) {
                break;
            }
            words = arguments.words_where(|it| !matches!(it.role, Role::Output | Role::Dependencies | Role::Stop(_)));
            words.extend(step.split(' ').map(OsString::from));
            words.extend(["-o".into(), self.scratch.path("original").into()]);
            check = self.compiler.run_captured(&words)?;
        }
        if check.status.success() && !check.stderr.is_empty() {
            if stderr().is_terminal() {
                // Only this way do they get their colours.
                self.compiler.run(&words, Stdio::null(), Stdio::inherit())?;
            } else {
                // Nobody is left to tell if stderr is closed.
                let _ = stderr().write_all(&check.stderr);
            }
        }
        Ok(check.status.success())
    }

    fn is_for_clang(&self) -> bool {
        self.rewrites.iter().any(|rewrite| rewrite.for_clang)
    }

    /// clang warns about flags for a step that does not run.
    fn allow_unused_flags(&self) -> Option<OsString> {
        self.is_for_clang().then(|| "-Qunused-arguments".into())
    }

    /// Runs a link again, with no warnings, and with more words at its end.
    pub fn link_again(&self, arguments: &Arguments, more: &[&OsStr]) -> Result<Output, Error> {
        let more = more.iter().map(OsString::from).chain(["-w".into()]);
        self.compiler.run_captured(&self.rewritten_command(arguments).into_iter().chain(more).collect::<Vec<_>>())
    }

    fn rewrite_of(&self, input: &Argument) -> Option<&Rewritten> {
        self.rewrites.iter().find(|rewrite| rewrite.source == *input)
    }

    fn rewritten_command(&self, arguments: &Arguments) -> Vec<OsString> {
        let (mut words, mut language) = (Vec::new(), OsStr::new("none"));
        let mut follows_include = false;
        for argument in &arguments.0 {
            // CMake gives clang a precompiled header this way, and the text holds it already.
            let to_front_end = argument.words.get(1).filter(|_| argument.flag() == "-Xclang");
            let includes = to_front_end.is_some_and(|word| word == "-include" || word == "-include-pch");
            if std::mem::replace(&mut follows_include, includes) || includes {
                continue;
            }
            match argument.role {
                Role::Input(_) => {
                    let rewrite = self.rewrite_of(argument);
                    let wanted = if rewrite.is_some() { OsStr::new("cpp-output") } else { &argument.language };
                    if std::mem::replace(&mut language, wanted) != wanted {
                        words.extend(["-x".into(), wanted.to_owned()]);
                    }
                    words.push(rewrite.map_or(argument.path(), |rewrite| &rewrite.path).into());
                }
                Role::Language | Role::Dependencies => {}
                // -w does not silence all of these. The -W flags stay, for -Wwrite-strings changes types.
                Role::Warnings if !argument.flag().starts_with("-W") => {}
                _ => words.extend_from_slice(&argument.words),
            }
        }
        words.extend(self.allow_unused_flags());
        [&words, self.runtime].concat()
    }
}
