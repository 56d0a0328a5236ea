//! `polygpu compile`: one file to one stage.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use polygpu::host_compiler::{Argument, Arguments, HostCompiler, Role, Source};
use polygpu::{Error, Input, Stage, Target};

use super::options::SharedOptions;
use super::output::{is_same_file, write_to};

#[derive(clap::Args, Debug)]
pub struct Compile {
    /// A .c or .loop file. For C, flags such as -I, -D, -O and -f go to the host compiler
    file: PathBuf,
    /// The stage to write
    #[arg(long, value_name = "KIND", default_value = "obj", value_parser = kind_parser())]
    emit: Kind,
    /// Where to write it. By default text goes to stdout, and the others to FILE's stem with .o, .cubin or .hsaco
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// The machine of the host code: x86_64 or aarch64, or a Linux triple of either
    #[arg(long, value_name = "MACHINE", value_parser = parse_target)]
    target: Option<Target>,
    #[command(flatten)]
    shared: SharedOptions,
}

/// A stage, with its extension if it is not text.
type Kind = (Stage, Option<&'static str>);

const KINDS: [(&str, Kind); 11] = [
    ("ir", (Stage::Ir, None)),
    ("scop", (Stage::Scop, None)),
    ("schedule", (Stage::Schedule, None)),
    ("kernel-ir", (Stage::KernelIr, None)),
    ("ptx", (Stage::Ptx, None)),
    ("cubin", (Stage::Cubin, Some("cubin"))),
    ("llvm-ir", (Stage::LlvmIr, None)),
    ("amdgcn", (Stage::Amdgcn, None)),
    ("hsaco", (Stage::Hsaco, Some("hsaco"))),
    ("clif", (Stage::Clif, None)),
    ("obj", (Stage::Object, Some("o"))),
];

fn kind_parser() -> impl TypedValueParser<Value = Kind> {
    let named = |name: String| KINDS.iter().find(|(own, _)| *own == name).expect("clap has checked the name").1;
    PossibleValuesParser::new(KINDS.map(|(name, _)| name)).map(named)
}

impl Compile {
    pub fn run(&self, flags: &Arguments) -> Result<(), Error> {
        let (stage, extension) = self.emit;
        let default_output = extension.map(|extension| Argument::input(&self.file).renamed(extension));
        let output = self.output.clone().or(default_output);
        refuse_to_overwrite(&self.file, output.as_deref())?;
        let compile = |input: Input| polygpu::compile(input, stage, &self.shared.pipeline(), self.target);
        let compiled = with_input(&self.file, flags, compile)?;
        self.shared.report(&compiled.messages)?;
        write_to(output.as_deref(), &compiled.bytes)
    }
}

pub fn refuse_to_overwrite(file: &Path, output: Option<&Path>) -> Result<(), Error> {
    if output.is_some_and(|output| is_same_file(output, file)) {
        return Err(Error::Unsupported(format!("'{}' is both the input and the output", file.display())));
    }
    Ok(())
}

/// Hands a C or `.loop` file to `work`.
pub fn with_input<T>(path: &Path, flags: &Arguments, work: impl FnOnce(Input) -> Result<T, Error>) -> Result<T, Error> {
    if is_c(path, flags)? {
        return work(Input::C { path, flags, compiler: &HostCompiler::from_environment()? });
    }
    work(Input::Module(polygpu::read_loop(path)?))
}

/// Whether `file` is C. Otherwise it is a `.loop` file, for which no flag but `-O` may be given.
pub fn is_c(file: &Path, flags: &Arguments) -> Result<bool, Error> {
    let is_c = match Argument::input(file).role {
        Role::Input(Source::C) => true,
        Role::Input(Source::Loop) => false,
        _ => return Err(Error::Unsupported(format!("'{}' is neither a .c nor a .loop file", file.display()))),
    };
    let is_out_of_place = |flag: &&Argument| match flag.role {
        Role::Stop(_) | Role::Output | Role::Language | Role::Dependencies => true,
        _ => !is_c && !flag.flag().starts_with("-O"),
    };
    match flags.0.iter().find(is_out_of_place) {
        Some(flag) => Err(Error::Unsupported(format!("'{}' does not apply here", flag.flag()))),
        None => Ok(is_c),
    }
}

fn parse_target(name: &str) -> Result<Target, String> {
    match name.split_once('-').filter(|(_, system)| system.contains("linux")).map_or(name, |(machine, _)| machine) {
        "x86_64" | "x86-64" => Ok(Target::X86_64),
        "aarch64" | "arm64" => Ok(Target::Aarch64),
        _ => Err("choose x86_64 or aarch64".to_owned()),
    }
}
