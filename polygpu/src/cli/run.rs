//! `polygpu run`: compiles a program, and becomes it.

use std::ffi::{CString, OsString, c_char, c_int};
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

use polygpu::Error;
use polygpu::cleanup::Scratch;
use polygpu::host_compiler::{Arguments, HostCompiler};
use polygpu::ir::{Diagnostic, Linkage, Type};

use super::cc::cc;
use super::compile::is_c;
use super::options::SharedOptions;

#[derive(clap::Args, Debug)]
pub struct Run {
    /// A .c or .loop file with a `main`. C is built with -O2 and -lm, and other flags go to the host compiler
    file: PathBuf,
    #[command(flatten)]
    shared: SharedOptions,
    /// The program's arguments
    #[arg(last = true)]
    arguments: Vec<OsString>,
}

impl Run {
    pub fn run(&self, flags: &Arguments) -> Result<ExitStatus, Error> {
        if is_c(&self.file, flags)? { self.run_c(flags) } else { self.run_loop() }
    }

    /// Returns only if the program could not be built or started.
    fn run_c(&self, flags: &Arguments) -> Result<ExitStatus, Error> {
        let scratch = Scratch::new()?;
        let path = scratch.path("program");
        let first = vec!["-O2".into(), self.file.clone().into()];
        let words = [first, flags.words(), vec!["-lm".into(), "-o".into(), path.clone().into()]].concat();
        let status = cc(HostCompiler::from_environment()?, Arguments::parse(words), &self.shared)?;
        if !status.success() {
            return Ok(status);
        }
        // Started from its descriptor, the program replaces this process and still leaves no file behind.
        let program = File::open(&path).map_err(Error::io("read", &path))?;
        drop(scratch);
        let mut command = Command::new(format!("/proc/self/fd/{}", program.as_raw_fd()));
        Err(Error::io("run", path)(command.arg0(&self.file).args(&self.arguments).exec()))
    }

    fn run_loop(&self) -> Result<ExitStatus, Error> {
        let module = polygpu::read_loop(&self.file)?;
        let no_main = || Error::Unsupported(format!("'{}' exports no function `main`", self.file.display()));
        let main = module.function("main").filter(|main| main.linkage == Linkage::Export).ok_or_else(no_main)?;
        let (params, results) = (main.types(main.params()), main.result_types.clone());
        if !matches!((&params[..], &results[..]), ([] | [Type::I32, Type::PTR], [] | [Type::I32])) {
            let message = "`main` must take nothing or (i32, ptr), and give nothing or i32";
            return Err(Error::Input { diagnostic: Diagnostic::new(main.loc, message), files: module.files.clone() });
        }
        let (jit, messages) = polygpu::load(module, &self.shared.pipeline())?;
        self.shared.report(&messages)?;
        let main = jit.function("main").ok_or_else(no_main)?;

        // The strings live until the process ends, as C promises. None holds a zero byte, for they were its arguments.
        let words = [self.file.clone().into()].into_iter().chain(self.arguments.clone());
        let words = words.filter_map(|word: OsString| CString::new(word.into_vec()).ok()).map(CString::into_raw);
        let argv = words.chain([std::ptr::null_mut()]).collect::<Vec<_>>().leak();
        // SAFETY: the signature was checked above. In both supported ABIs a callee may ignore its arguments, and the
        // result of one that gives none is not used. What the code does is up to its author, as for any program.
        let code = unsafe {
            // Rust ignores this signal, and a C program would not.
            libc::signal(libc::SIGPIPE, libc::SIG_DFL);
            let main = std::mem::transmute::<*const u8, extern "C" fn(c_int, *mut *mut c_char) -> c_int>(main);
            main(argv.len() as c_int - 1, argv.as_mut_ptr())
        };
        Ok(ExitStatus::from_raw(if results.is_empty() { 0 } else { (code & 0xff) << 8 }))
    }
}
