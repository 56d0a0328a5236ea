//! The `polygpu` command.

mod cli;

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use polygpu::Error;
use polygpu::guard::guarded;

fn main() {
    let run = || {
        polygpu::cleanup::clean_up_on_signals().map_err(Error::io("handle the signals of", "polygpu"))?;
        cli::run(std::env::args_os().collect())
    };
    let code = match guarded(run) {
        Ok(status) => exit_code(status),
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "{error}");
            if let Error::Tool { status, .. } = error { exit_code(status) } else { 1 }
        }
    };
    std::process::exit(code);
}

/// As a shell reports it.
fn exit_code(status: ExitStatus) -> i32 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1)
}
