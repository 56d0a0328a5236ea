//! From an input to any stage of the pipeline.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use polygpu_arch::Arch;
use polygpu_codegen::native::{self, Target};
use polygpu_ir::{Diagnostic, Level, Loc, Module};

use crate::cleanup::{Scratch, run_tool};
use crate::guard::guarded;
use crate::host_compiler::{Argument, Arguments, HostCompiler, Preprocessed, is_listed};
use crate::link::link;
use crate::regions::Regions;
use crate::{Error, Messages, Options, amd_tools, c_source, device_code, limits, outline};

/// What a compilation gives. All but `Cubin`, `Hsaco` and `Object` are text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The source-level module. For C, a function for each range of statements that was tried.
    Ir,
    /// Each region's statements, accesses, invariant loads and assumptions.
    Scop,
    /// Each region's schedule tree.
    Schedule,
    /// The kernels of all regions, as one module.
    KernelIr,
    Ptx,
    /// Needs NVIDIA's `ptxas`, in `POLYGPU_CUDA_BIN` or on the `PATH`.
    Cubin,
    /// The kernels for an AMD GPU, as they are given to clang.
    LlvmIr,
    /// AMD's assembly. Like all machine code for AMD, it needs clang.
    Amdgcn,
    /// An AMD code object.
    Hsaco,
    /// The host code, as Cranelift's IR. For C, that is only the regions.
    Clif,
    /// An ELF object, to be linked with the runtime.
    Object,
}

/// What [`compile`] takes.
pub enum Input<'a> {
    /// A C file, with flags for the host compiler. [`Program::c_file`](crate::Program::c_file) is the shorter way.
    C { path: &'a Path, flags: &'a Arguments, compiler: &'a HostCompiler },
    /// A source-level module, from [`read_loop`] or from a builder.
    Module(Module),
}

/// What a compilation gives.
#[derive(Clone, Debug)]
pub struct Output {
    pub bytes: Vec<u8>,
    pub messages: Messages,
}

/// Reads and parses a `.loop` file.
pub fn read_loop(path: &Path) -> Result<Module, Error> {
    let files = [path.display().to_string()];
    let mut bytes = Vec::new();
    let read = |file: File| file.take(limits::MAX_SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes);
    File::open(path).and_then(read).map_err(Error::io("read", path))?;
    let start = Loc { file: 0, line: 1, column: 1 };
    limits::check_text(&bytes).map_err(|cause| Error::input(&files)(Diagnostic::new(start, cause)))?;
    let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    if text.len() < bytes.len() {
        let (line, before) = text.split('\n').enumerate().last().unwrap_or_default();
        let loc = Loc { file: 0, line: line as u32 + 1, column: before.chars().count() as u32 + 1 };
        return Err(Error::input(&files)(Diagnostic::new(loc, "the file is not UTF-8 text")));
    }
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    guarded(|| polygpu_ir::parse(text, &files[0]).map_err(Error::input(&files)))
}

/// Compiles `input` as far as `stage`. Host code is for `target`, by default the machine that the host compiler builds
/// for, or this one.
pub fn compile(input: Input, stage: Stage, options: &Options, target: Option<Target>) -> Result<Output, Error> {
    guarded(|| compile_with(input, &mut Regions::new(options, stage), target))
}

pub(crate) fn compile_with(input: Input, regions: &mut Regions, target: Option<Target>) -> Result<Output, Error> {
    check_architectures(regions.stage, &regions.options.archs)?;
    match input {
        Input::C { path, flags, compiler } => compile_c(path, flags, compiler, regions, target),
        Input::Module(module) => compile_module(module, regions, target.unwrap_or(Target::HOST)),
    }
}

pub(crate) fn check_source(module: &Module) -> Result<(), Error> {
    if module.level != Level::Source {
        let loc = module.functions.first().map_or(Loc::default(), |function| function.loc);
        return Err(Error::input(&module.files)(Diagnostic::new(loc, "only a source-level module can be compiled")));
    }
    polygpu_ir::verify(module).and_then(|()| limits::check_functions(module)).map_err(Error::input(&module.files))
}

/// Verifies a source-level module, and gives a host-level one whose loops call their regions.
pub(crate) fn offload_module(module: Module, regions: &mut Regions) -> Result<(Module, Messages), Error> {
    check_source(&module)?;
    let (host, remarks) = outline::offload(module, regions)?;
    let messages = regions.take_messages(host.files.clone(), remarks);
    Ok((host, messages))
}

fn compile_module(module: Module, regions: &mut Regions, target: Target) -> Result<Output, Error> {
    let source = (regions.stage == Stage::Ir).then(|| module.clone());
    let (host, messages) = offload_module(module, regions)?;
    let bytes = match regions.stage {
        Stage::Ir => source.unwrap_or(host).to_string().into_bytes(),
        Stage::Clif => native::clif(&host, target).map_err(Error::input(&host.files))?.into_bytes(),
        Stage::Object => native::object(&host, target).map_err(Error::input(&host.files))?,
        _ => device_stage(regions, &host.files)?,
    };
    Ok(Output { bytes, messages })
}

/// Gives the host compiler's warnings too. Where no level is given and no object made, the loops are those of `-O2`.
pub(crate) fn check_and_preprocess(
    source: &Argument,
    flags: &Arguments,
    compiler: &HostCompiler,
    makes_object: bool,
) -> Result<(Preprocessed, String), Error> {
    // Some warnings come from the optimizer, which -fsyntax-only does not run.
    let check: &[&str] = if flags.asks_for_warnings() { &["-S", "-o", "/dev/null"] } else { &["-fsyntax-only"] };
    let checked = compiler.run_on(source, flags, &check.iter().map(OsStr::new).collect::<Vec<_>>())?;
    let mut preprocessed = compiler.preprocess(source, flags)?;
    let dialect = &mut preprocessed.dialect;
    dialect.strict_aliasing |=
        !makes_object && !dialect.flags.iter().any(|it| is_listed(it, "-O* -fno-strict-aliasing"));
    Ok((preprocessed, String::from_utf8_lossy(&checked.stderr).into_owned()))
}

fn compile_c(
    path: &Path,
    flags: &Arguments,
    compiler: &HostCompiler,
    regions: &mut Regions,
    target: Option<Target>,
) -> Result<Output, Error> {
    let (source, flags) = (Argument::input(path), &compiler.without_own_offloading(flags.clone())?);
    let (preprocessed, warnings) = check_and_preprocess(&source, flags, compiler, regions.stage == Stage::Object)?;
    if regions.stage == Stage::Object && target.is_some_and(|target| target != preprocessed.target()) {
        let advice =
            "the host compiler builds for another machine than the target; name a cross compiler in POLYGPU_CC";
        return Err(Error::Unsupported(advice.to_owned()));
    }
    let c_source::Rewrite { text, mut messages, .. } = c_source::rewrite(&preprocessed, regions)?;
    messages.from_host_compiler = warnings;
    let files = &messages.files;
    let bytes = match regions.stage {
        Stage::Ir => {
            // The target regions come last.
            let level = regions.candidates.last().map_or(Level::Source, |last| last.level);
            link(level, files, std::mem::take(&mut regions.candidates)).to_string().into_bytes()
        }
        Stage::Clif => {
            let hosts = regions.accepted.iter().map(|region| {
                let mut host = region.host.clone();
                host.name = format!("{}_line{}", region.image.function, region.image.line).into();
                Module { functions: vec![host], ..Module::default() }
            });
            let module = link(Level::Host, files, hosts.collect());
            native::clif(&module, target.unwrap_or(preprocessed.target())).map_err(bug)?.into_bytes()
        }
        Stage::Object => {
            let scratch = Scratch::new()?;
            let rewritten = text.map(|text| scratch.write("rewritten.i", &text)).transpose()?;
            let (source, object) = (rewritten.map_or(source, |path| Argument::input(&path)), scratch.path("out.o"));
            compiler.run_on(&source, flags, &["-w".as_ref(), "-c".as_ref(), "-o".as_ref(), object.as_ref()])?;
            std::fs::read(&object).map_err(Error::io("read", object))?
        }
        _ => device_stage(regions, files)?,
    };
    Ok(Output { bytes, messages })
}

/// The stages that are the same for every kind of input.
fn device_stage(regions: &mut Regions, files: &[String]) -> Result<Vec<u8>, Error> {
    let stage = regions.stage;
    if matches!(stage, Stage::Scop | Stage::Schedule) {
        let sections = regions.accepted.iter().map(|region| {
            let (image, text) = (&region.image, if stage == Stage::Scop { &region.scop } else { &region.schedule });
            format!("// {}:{} in {}\n{}\n", image.file, image.line, image.function, text.trim_end())
        });
        return Ok(sections.collect::<Vec<_>>().join("\n").into_bytes());
    }
    let scheduled = regions.accepted.drain(..).map(|region| region.kernels);
    let kernels = link(Level::Kernel, files, regions.target_kernels.drain(..).chain(scheduled).collect());
    if stage == Stage::KernelIr {
        return Ok(kernels.to_string().into_bytes());
    }
    let arch = regions.options.archs.first().copied().unwrap_or(Arch::DEFAULT);
    let text = device_code::print(&kernels, arch).map_err(bug)?.text;
    match stage {
        Stage::Cubin => assemble(text.as_bytes(), arch),
        Stage::Amdgcn => amd_tools::assembly(&text, arch),
        Stage::Hsaco => amd_tools::code_object(&text, arch),
        _ => Ok(text.into_bytes()),
    }
}

/// Refuses architectures that have no such stage.
fn check_architectures(stage: Stage, archs: &[&Arch]) -> Result<(), Error> {
    let (is_nvidias, is_amds) =
        (matches!(stage, Stage::Ptx | Stage::Cubin), matches!(stage, Stage::LlvmIr | Stage::Amdgcn | Stage::Hsaco));
    let names_amd = archs.iter().any(|arch| arch.is_amd());
    let objection = if (is_nvidias || is_amds || stage == Stage::KernelIr) && archs.len() > 1 {
        "this output holds code for one architecture, and several are named"
    } else if is_amds && !names_amd {
        "this output is for AMD GPUs; name one of their architectures, as in --offload-arch=gfx942"
    } else if is_nvidias && names_amd {
        "this output is for NVIDIA GPUs; for AMD's, emit llvm-ir, amdgcn or hsaco"
    } else {
        return Ok(());
    };
    Err(Error::Unsupported(objection.into()))
}

/// NVIDIA's assembler: in `POLYGPU_CUDA_BIN`, or else a bare name for the `PATH`.
pub fn ptxas() -> PathBuf {
    PathBuf::from(std::env::var_os("POLYGPU_CUDA_BIN").unwrap_or_default()).join("ptxas")
}

fn assemble(ptx: &[u8], arch: &Arch) -> Result<Vec<u8>, Error> {
    let scratch = Scratch::new()?;
    let (source, cubin) = (scratch.write("kernels.ptx", ptx)?, scratch.path("kernels.cubin"));
    let mut command = Command::new(ptxas());
    command.args(["-arch", arch.name, "-o"]).args([&cubin, &source]).stdout(Stdio::null()).stderr(Stdio::piped());
    let output = run_tool(&mut command).map_err(|error| match error {
        Error::Io { path, source, .. } => Error::Unsupported(format!(
            "a cubin needs NVIDIA's ptxas, in POLYGPU_CUDA_BIN or on the PATH; cannot run '{}': {source}",
            path.display()
        )),
        other => other,
    })?;
    Error::unless_successful(output)?;
    std::fs::read(&cubin).map_err(Error::io("read", cubin))
}

/// For a back end that refuses code that we generated.
fn bug(diagnostic: Diagnostic) -> Error {
    Error::Bug(diagnostic.to_string())
}
