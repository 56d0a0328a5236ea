//! The files under `lower` go through the lowering, and those under `link` through the link with the runtime too.

use polygpu_arch::Arch;
use polygpu_ir::{Diagnostic, Linkage, Module, Remarks, filetest, parse, verify};
use polygpu_omp::{device_runtime, link_device_runtime, lower};

fn check_folder(folder: &str, step: impl Fn(&mut Module) -> Result<String, Diagnostic>) {
    filetest::run(format!("tests/{folder}"), |input, name| {
        let mut module = parse(input, name).unwrap_or_else(|error| panic!("{name}:{error}"));
        let notes = match lower(&mut module).and_then(|()| step(&mut module)) {
            Ok(notes) => notes,
            Err(error) => return error.render(&module.files),
        };
        verify(&module).unwrap_or_else(|error| panic!("{name}:{error}\n{module}"));
        module.functions.retain(|f| f.linkage != Linkage::Import && !device_runtime::defines(&f.name));
        module.functions.iter_mut().for_each(|f| _ = polygpu_opt::dce(f, &mut Remarks::default()));
        format!("{module}{notes}")
    });
}

#[test]
fn lowered() {
    check_folder("lower", |_| Ok(String::new()));
}

#[test]
fn linked() {
    check_folder("link", |module| Ok(format!("\n{:#?}", link_device_runtime(module, Arch::DEFAULT)?)));
}
