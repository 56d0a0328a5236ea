//! A source with its options and schedules: the start of everything that the library does.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use polygpu_arch::Arch;
use polygpu_ir::Module;

use crate::compile::{check_source, compile_with, offload_module};
use crate::guard::guarded;
use crate::guide::Guide;
use crate::host_compiler::{Arguments, HostCompiler};
use crate::model::{Schedule, ScheduleError, Scop};
use crate::regions::Regions;
use crate::{Device, Error, Executable, Input, Messages, Options, Output, PASS_NAMES, Stage, confine};

/// Loops to be compiled. Each method compiles them anew, and any number of threads may do so at once.
#[derive(Clone, Debug)]
pub struct Program {
    source: Source,
    options: Options,
    schedules: Vec<(u64, Schedule)>,
}

#[derive(Clone, Debug)]
enum Source {
    Module(Module),
    C { path: PathBuf, flags: Arguments, compiler: HostCompiler },
}

impl Program {
    /// Takes a module from the [builder](crate::ir::Builder), and verifies it.
    ///
    /// If it has no locations, those in messages are lines of the module's `Display` form, under the name `<module>`.
    pub fn new(module: Module) -> Result<Program, Error> {
        let module = guarded(|| {
            check_source(&module)?;
            match module.files.is_empty() {
                true => parse(&module.to_string(), "<module>"),
                false => Ok(module),
            }
        })?;
        Ok(Program::of(Source::Module(module)))
    }

    /// Takes the text of a `.loop` file. Messages call it `<text>`.
    pub fn parse(text: &str) -> Result<Program, Error> {
        guarded(|| parse(text, "<text>")).map(Source::Module).map(Program::of)
    }

    /// Takes a C file, with flags for the host compiler. Only such a program needs a C compiler and libclang.
    ///
    /// The file is read by each method. It cannot be [compiled into this process](Program::jit).
    pub fn c_file(path: impl AsRef<Path>, flags: &[&str]) -> Result<Program, Error> {
        let (flags, compiler) = (Arguments::parse(flags.iter().map(OsString::from)), HostCompiler::from_environment()?);
        Ok(Program::of(Source::C { path: path.as_ref().to_owned(), flags, compiler }))
    }

    fn of(source: Source) -> Program {
        Program { source, options: Options::default(), schedules: Vec::new() }
    }

    /// Replaces the default options.
    pub fn with_options(self, options: Options) -> Result<Program, Error> {
        match options.disabled_passes.iter().chain(&options.print_after).find(|name| !PASS_NAMES.contains(&&***name)) {
            Some(name) => Err(Error::Unsupported(format!("there is no pass `{name}`"))),
            None => Ok(Program { options, ..self }),
        }
    }

    /// Every SCoP, outermost first, with its dependences and its plan.
    ///
    /// A loop that is in none has a remark that names the obstacle: see [`Program::messages`].
    pub fn scops(&self) -> Result<Vec<Scop>, Error> {
        let list = |regions: &mut Regions| {
            regions.report.guide.scops = Some(Vec::new());
            let messages = self.compile(regions)?.messages;
            Ok((regions.report.guide.scops.take().unwrap_or_default(), messages))
        };
        self.guided(Stage::Scop, &self.options, list).map(|(scops, _)| scops)
    }

    /// The remarks that say which loops are offloaded, and why the others are not.
    pub fn messages(&self) -> Result<Messages, Error> {
        self.emit(Stage::Scop).map(|output| output.messages)
    }

    /// Has `scop` compiled with this schedule from now on. If it is refused, nothing changes.
    ///
    /// It speaks of [`Scop::statements`], which no transformation changes then. It is refused with
    /// [`Error::Schedule`] if it is malformed, if it violates a dependence, or if it gives a nest no parallel loop.
    pub fn set_schedule(&mut self, scop: &Scop, schedule: Schedule) -> Result<(), Error> {
        let mut trial = self.clone();
        trial.schedules.retain(|(key, _)| *key != scop.key);
        trial.schedules.push((scop.key, schedule));
        trial.emit(Stage::Scop).map(|_| *self = trial)
    }

    /// Compiles as far as `stage`.
    pub fn emit(&self, stage: Stage) -> Result<Output, Error> {
        self.emit_with(stage, &self.options)
    }

    /// The kernels as PTX, for an NVIDIA architecture such as `sm_90`.
    pub fn ptx(&self, arch: &str) -> Result<String, Error> {
        self.text_for(Stage::Ptx, arch)
    }

    /// The kernels as assembly, for an AMD architecture such as `gfx942`. It needs clang.
    pub fn amdgcn(&self, arch: &str) -> Result<String, Error> {
        self.text_for(Stage::Amdgcn, arch)
    }

    /// An ELF object with the host code and the kernels. `polygpu cc` links it with the runtime.
    pub fn object(&self) -> Result<Vec<u8>, Error> {
        self.emit(Stage::Object).map(|output| output.bytes)
    }

    /// Compiles the exported functions into this process, for `device` and for safe calls.
    ///
    /// Integers then wrap whatever their flags promise, and `errno` is unspecified. A module is refused if no check
    /// could make it safe: if it calls an import or itself, keeps pointers in memory, or makes them from integers.
    pub fn jit(&self, device: Device) -> Result<Executable, Error> {
        let Source::Module(module) = &self.source else {
            return Err(Error::Unsupported("a C file cannot be compiled into this process".into()));
        };
        guarded(|| {
            let mut messages = Messages { files: module.files.clone(), ..Messages::default() };
            let offload = |module| {
                let Some(arch) = device.arch() else { return Ok(module) };
                let options = Options { archs: vec![arch], verify: false, ..self.options.clone() };
                let (host, own) = self.guided(Stage::Object, &options, |regions| {
                    regions.report.guide.confines = true;
                    offload_module(module, regions)
                })?;
                messages = own;
                Ok(host)
            };
            let confined = confine::confine(module.clone(), offload)?;
            Executable::new(confined, device, messages)
        })
    }

    fn text_for(&self, stage: Stage, name: &str) -> Result<String, Error> {
        let arch = Arch::named(name).ok_or_else(|| Error::Unsupported(format!("there is no architecture `{name}`")))?;
        let output = self.emit_with(stage, &Options { archs: vec![arch], ..self.options.clone() })?;
        Ok(String::from_utf8_lossy(&output.bytes).into_owned())
    }

    fn emit_with(&self, stage: Stage, options: &Options) -> Result<Output, Error> {
        let emit = |regions: &mut Regions| self.compile(regions).map(|output| (output.bytes, output.messages));
        self.guided(stage, options, emit).map(|(bytes, messages)| Output { bytes, messages })
    }

    fn compile(&self, regions: &mut Regions) -> Result<Output, Error> {
        let input = match &self.source {
            Source::Module(module) => Input::Module(module.clone()),
            Source::C { path, flags, compiler } => Input::C { path, flags, compiler },
        };
        compile_with(input, regions, None)
    }

    /// Runs a compilation, which must follow each supplied schedule and give no warning.
    ///
    /// A warning is a bug of ours or a missing libclang. A build goes on without the loops, but a tool wants to know.
    fn guided<T: Send>(
        &self,
        stage: Stage,
        options: &Options,
        work: impl FnOnce(&mut Regions) -> Result<(T, Messages), Error> + Send,
    ) -> Result<(T, Messages), Error> {
        guarded(|| {
            let mut regions = Regions::new(options, stage);
            regions.report.guide.schedules = self.schedules.clone();
            let (result, messages) = work(&mut regions)?;
            if let Some(warning) = messages.warnings.first() {
                return Err(Error::Unsupported(warning.message.clone()));
            }
            let Guide { fault, followed, .. } = regions.report.guide;
            let is_left_over = self.schedules.iter().any(|(key, _)| !followed.contains(key));
            fault
                .or(is_left_over.then_some(ScheduleError::UnknownScop))
                .map_or(Ok((result, messages)), |fault| Err(fault.into()))
        })
    }
}

fn parse(text: &str, name: &str) -> Result<Module, Error> {
    polygpu_ir::parse_source(text, name).map_err(Error::input(&[name.to_owned()]))
}
