//! `polygpu doctor`: the compilers, libraries and devices that polygpu finds, and what to install.
//!
//! Each is looked for by the code that builds and programs use, and where it can be, it is tried.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Output, Stdio};

use polygpu::cleanup::{Scratch, run_tool};
use polygpu::host_compiler::{Argument, Arguments, HostCompiler};
use polygpu::{Error, amd_tools};
use polygpu_runtime::{InstalledGpu, Inventory};

use super::output::write_stdout;

#[derive(Default)]
struct Report {
    text: String,
    /// Without these, no C is offloaded.
    faults: usize,
}

/// What was found, or why nothing was.
type Finding = Result<String, String>;

/// Fails if C cannot be compiled for any device.
pub fn doctor() -> Result<ExitStatus, Error> {
    let (mut report, scratch) = (Report::default(), Scratch::new()?);
    report.text = format!("polygpu {} on {}\n", env!("CARGO_PKG_VERSION"), std::env::consts::ARCH);

    report.text += "\nTo compile C\n";
    let advice = "install gcc or clang (Debian: apt install gcc), or name one in POLYGPU_CC";
    report.needed("C compiler", c_compiler(&scratch), advice);
    let libclang = polygpu_cfront::load_libclang().map(|path| path.display().to_string()).map_err(|it| it.to_string());
    report.needed("libclang", libclang, "");

    report.text += "\nOptional\n";
    let advice = "-fopenmp needs the C compiler's OpenMP library: gcc has it, and for clang install libomp-dev";
    report.optional("OpenMP", openmp(&scratch), advice);
    let advice = "`polygpu c++` needs one: install g++, or name one in POLYGPU_CXX";
    report.optional("C++ compiler", HostCompiler::for_cxx().map_err(cause).and_then(|it| version_of(&it)), advice);
    let advice = "only --emit=cubin needs it: put the CUDA toolkit's on the PATH, or its folder in POLYGPU_CUDA_BIN";
    report.optional("ptxas", ptxas(), advice);
    report.optional("clang for AMD", amd_clang(), "");
    if amd_tools::clang().is_ok() {
        report.optional(
            "lld for AMD",
            amd_tools::try_linking().map(|()| "links code objects".into()).map_err(cause),
            "",
        );
    }

    report.text += "\nTo run kernels\n";
    let [nvidia, amd] = polygpu_runtime::inventory();
    let usable = |found: &Inventory| found.iter().flatten().flatten().filter(|gpu| gpu.arch.is_some()).count();
    let gpus = usable(&nvidia) + usable(&amd);
    report.vendor("CUDA driver", nvidia, "for an NVIDIA GPU, install NVIDIA's driver; no CUDA toolkit is needed");
    report.vendor("HIP runtime", amd, "");
    report.optional("simulator", Ok("built in: POLYGPU_DEVICE=sim".into()), "");

    report.variables();
    report.text += match (report.faults, gpus) {
        (0, 0) => "\npolygpu can compile. There is no GPU to use, so programs run their loops on the host.\n",
        (0, _) => "\npolygpu can compile, and programs can use a GPU.\n",
        _ => "\npolygpu cannot offload C until what is marked MISSING is installed.\n",
    };
    write_stdout(report.text.as_bytes())?;
    Ok(ExitStatus::from_raw(i32::from(report.faults > 0) << 8))
}

impl Report {
    fn line(&mut self, mark: &str, subject: &str, text: &str) {
        self.text += &format!("  {mark:8}{subject:15}{text}\n");
    }

    fn finding(&mut self, mark_of_lack: &str, subject: &str, finding: Finding, advice: &str) {
        match finding {
            Ok(found) => self.line("ok", subject, &found),
            Err(cause) => {
                self.line(mark_of_lack, subject, &cause);
                if !advice.is_empty() {
                    self.line("", "", advice);
                }
            }
        }
    }

    fn needed(&mut self, subject: &str, finding: Finding, advice: &str) {
        self.faults += usize::from(finding.is_err());
        self.finding("MISSING", subject, finding, advice);
    }

    fn optional(&mut self, subject: &str, finding: Finding, advice: &str) {
        self.finding("absent", subject, finding, advice);
    }

    fn vendor(&mut self, library: &str, found: Inventory, advice: &str) {
        self.optional(library, found.as_ref().map(|_| "loads".into()).map_err(Clone::clone), advice);
        match found {
            Ok(Ok(gpus)) if !gpus.is_empty() => {
                gpus.iter().enumerate().for_each(|(index, it)| self.optional(&format!("  GPU {index}"), gpu(it), ""))
            }
            Ok(others) => self.optional("  GPU", Err(others.err().unwrap_or("it shows none".into())), ""),
            Err(_) => {}
        }
    }

    /// One that was left set explains many a surprise.
    fn variables(&mut self) {
        let matters = |name: &str| {
            name.starts_with("POLYGPU_")
                || name.ends_with("_VISIBLE_DEVICES")
                || ["LIBCLANG_PATH", "ROCM_PATH", "OMP_TARGET_OFFLOAD", "OMP_DEFAULT_DEVICE"].contains(&name)
        };
        let set = std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(matters));
        let mut lines: Vec<String> =
            set.map(|(name, value)| format!("  {}={}\n", name.display(), value.display())).collect();
        lines.sort();
        self.text.extend((!lines.is_empty()).then(|| format!("\nVariables\n{}", lines.concat())));
    }
}

fn gpu(InstalledGpu { name, model, arch, memory_bytes }: &InstalledGpu) -> Finding {
    let found = format!("{name}, {model}, {:.0} GiB", *memory_bytes as f64 / f64::from(1 << 30));
    match arch {
        Some(arch) if arch.is_amd() => Ok(format!("{found}; build with --offload-arch={}", arch.name)),
        Some(_) => Ok(format!("{found}; the default build runs on it")),
        None => Err(format!("{found}; polygpu has no --offload-arch for it")),
    }
}

/// The line of an error that says most.
fn cause(error: Error) -> String {
    let text = error.to_string();
    let line = text.lines().find(|line| line.contains("error")).or(text.lines().next());
    line.unwrap_or("it fails without a message").split("error: ").last().unwrap_or_default().to_owned()
}

/// The first line of a tool's `--version` that has a number.
fn version(output: Result<Output, Error>) -> Finding {
    let text = String::from_utf8_lossy(&output.map_err(cause)?.stdout).into_owned();
    let line = text.lines().find(|line| line.split('.').skip(1).any(|rest| rest.starts_with(char::is_numeric)));
    line.map(str::to_owned).ok_or_else(|| "it does not tell its version".to_owned())
}

fn version_of(compiler: &HostCompiler) -> Finding {
    version(compiler.run_captured(&["--version".into()]))
}

fn version_of_tool(path: &std::path::Path) -> Finding {
    let output = run_tool(Command::new(path).arg("--version").stdout(Stdio::piped()).stderr(Stdio::null()));
    Ok(format!("{}: {}", path.display(), version(output)?))
}

/// Builds a program that has this text.
fn try_building(scratch: &Scratch, text: &str, flags: &[&str]) -> Result<(HostCompiler, Argument), Error> {
    let (compiler, source) = (HostCompiler::from_environment()?, scratch.write("probe.c", text.as_bytes())?);
    let words = [source.clone().into(), "-o".into(), scratch.path("probe").into()];
    let output = compiler.run_captured(&words.into_iter().chain(flags.iter().map(Into::into)).collect::<Vec<_>>())?;
    Error::unless_successful(output).map(|_| (compiler, Argument::input(&source)))
}

fn c_compiler(scratch: &Scratch) -> Finding {
    let (compiler, source) = try_building(scratch, "#include <stdio.h>\nint main(void) {}\n", &[]).map_err(cause)?;
    let version = version_of(&compiler)?;
    match compiler.preprocess(&source, &Arguments::default()).map_err(cause)?.obstacle {
        Some(obstacle) => Err(format!("{version}, with which all loops stay on the host: {obstacle}")),
        None => Ok(version),
    }
}

fn openmp(scratch: &Scratch) -> Finding {
    let text = "#include <omp.h>\nint main(void) { return omp_get_thread_num(); }\n";
    try_building(scratch, text, &["-fopenmp"]).map(|_| "the C compiler builds with -fopenmp".into()).map_err(cause)
}

fn ptxas() -> Finding {
    version_of_tool(&polygpu::ptxas())
}

fn amd_clang() -> Finding {
    version_of_tool(amd_tools::clang().map_err(cause)?)
}
