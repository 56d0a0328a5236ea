//! What follows the host's link where files share device functions or variables.

use std::ffi::OsStr;
use std::path::Path;
use std::process::ExitStatus;

use polygpu::cleanup::{Provisional, Scratch};
use polygpu::host_compiler::{Argument, Arguments};
use polygpu::{Error, LinkedDevice, Messages, Options, link_device_code};

use super::host_build::HostBuild;

fn link_from(program: &Path, options: &Options) -> Result<Option<LinkedDevice>, Error> {
    if !program.is_file() {
        return Ok(None);
    }
    link_device_code(&std::fs::read(program).map_err(Error::io("read", program))?, options)
}

/// Completes the program that a link has made with this status. Gives what the device's passes have to say.
pub fn link_devices(
    build: &HostBuild,
    arguments: &Arguments,
    status: ExitStatus,
    options: &Options,
    scratch: &Scratch,
) -> Result<Option<Messages>, Error> {
    if !status.success() {
        // The linker names no line for a missing function. If a kernel calls it, a link that overlooks it tells which.
        if arguments.flags().any(|flag| flag.starts_with("-fopenmp")) {
            let program = scratch.path("incomplete");
            build.link_again(
                arguments,
                &["-Wl,--unresolved-symbols=ignore-all".as_ref(), "-o".as_ref(), program.as_ref()],
            )?;
            link_from(&program, options)?;
        }
        return Ok(None);
    }
    let program = arguments.output_of(&Argument::input(Path::new("")));
    let incomplete = Provisional::new(program.clone());
    let Some(LinkedDevice { text, messages }) = link_from(&program, options)? else {
        incomplete.keep();
        return Ok(None);
    };
    let tables = scratch.write("device.i", text.as_bytes())?;
    Error::unless_successful(
        build.link_again(arguments, &[OsStr::new("-x"), "cpp-output".as_ref(), tables.as_ref()])?,
    )?;
    incomplete.keep();
    Ok(Some(messages))
}
