//! The command line. The host compiler's flags are sorted out first, and clap sees only ours.

mod cc;
mod compile;
mod device_link;
mod doctor;
mod explain;
mod host_build;
mod options;
mod output;
mod run;
mod warnings;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use clap::Parser;
use polygpu::Error;
use polygpu::cleanup::write_atomically;
use polygpu::host_compiler::{Argument, Arguments, HostCompiler, Role, is_listed, response_file};
use polygpu::runtime_library::{ARCHIVE, link_flags};

use options::{SHARED_FLAGS, SharedOptions};

/// The commands that take a compiler's whole command line.
const DRIVERS: &str = "cc c++";

/// Compiles C loop nests to GPU code.
#[derive(Parser, Debug)]
#[command(name = "polygpu", version)]
enum Command {
    /// Compile and link as cc does, with the heavy loops offloaded. POLYGPU_CC names the host compiler
    #[command(override_usage = "polygpu cc [OPTIONS] ARGUMENTS_OF_CC...")]
    Cc(SharedOptions),
    /// The same for c++, to link C++ programs with what `polygpu cc` has built. POLYGPU_CXX names the host compiler
    #[command(name = "c++", override_usage = "polygpu c++ [OPTIONS] ARGUMENTS_OF_C++...")]
    Cxx(SharedOptions),
    /// Compile one file to one stage of the pipeline
    Compile(compile::Compile),
    /// Compile a program and run it
    Run(run::Run),
    /// Show each loop of a file: offloaded or why not, its tiles, transfers and run-time checks
    Explain(explain::Explain),
    /// Say which compilers, libraries and GPUs are found, and what to install
    Doctor,
    /// Write the runtime, for a link that another tool does, and print the flags that must follow it
    RuntimeLibrary {
        /// The archive to write
        #[arg(short, long, value_name = "OUT")]
        output: PathBuf,
    },
}

/// `words` are the process's arguments.
pub fn run(words: Vec<OsString>) -> Result<ExitStatus, Error> {
    let (ours, for_host_compiler) = sort_words(words)?;
    match Command::parse_from(ours) {
        Command::Cc(options) => return cc::cc(HostCompiler::from_environment()?, for_host_compiler, &options),
        Command::Cxx(options) => return cc::cc(HostCompiler::for_cxx()?, for_host_compiler.for_cxx_driver(), &options),
        Command::Doctor => return doctor::doctor(),
        Command::Run(command) => return command.run(&for_host_compiler),
        Command::Compile(command) => command.run(&for_host_compiler)?,
        Command::Explain(command) => command.run(&for_host_compiler)?,
        Command::RuntimeLibrary { output } => write_runtime_library(&output)?,
    }
    Ok(ExitStatus::default())
}

fn sort_words(mut ours: Vec<OsString>) -> Result<(Vec<OsString>, Arguments), Error> {
    // Some tools take only one word for a compiler.
    let name = ours.first().and_then(|word| Path::new(word).file_name()?.to_str()?.strip_prefix("polygpu-"));
    if let Some(driver) = name.filter(|name| is_listed(name, DRIVERS)).map(OsString::from) {
        ours.insert(1, driver);
    }
    let command = ours.get(1).and_then(|word| word.to_str()).unwrap_or_default().to_owned();
    let is_driver = is_listed(&command, DRIVERS);
    if !is_driver && !matches!(&*command, "compile" | "run" | "explain") {
        return Ok((ours, Arguments::default()));
    }
    let mut words = ours.split_off(2);
    let dashes = words.iter().position(|word| word == "--" && !is_driver);
    let after_dashes = words.split_off(dashes.unwrap_or(words.len()));
    let is_ours = |argument: &Argument| {
        let is_for_command = matches!(argument.role, Role::Input(_))
            || is_listed(&argument.flag(), "-o* --output* --emit* --target* --html* --json* -h --help");
        is_listed(&argument.flag(), SHARED_FLAGS) || is_for_command && !is_driver
    };
    let mut arguments = Arguments::parse(response_file::expand(&words)?);
    ours.extend(arguments.words_where(is_ours).into_iter().chain(after_dashes));
    arguments.0.retain(|argument| !is_ours(argument));
    Ok((ours, arguments))
}

fn write_runtime_library(output: &Path) -> Result<(), Error> {
    write_atomically(output, ARCHIVE)?;
    output::write_stdout(format!("{}\n", link_flags().join(" ")).as_bytes())
}
