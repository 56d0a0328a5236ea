//! Code as text and as objects, from modules and from C.

use std::process::Command;

use polygpu::ir::{Binary, Flags, Function, Math, Type};
use polygpu::{Error, Input, Options, Program, Stage};

use crate::support::{Finish, Folder, repository};
use crate::{SAXPY, device, program};

#[test]
fn kernels_come_for_both_vendors() {
    let saxpy = program(SAXPY);
    assert!(saxpy.ptx("sm_80").unwrap().contains(".target sm_80"));
    assert!(saxpy.amdgcn("gfx942").unwrap().contains("s_endpgm"));
    for refused in [saxpy.ptx("sm_1"), saxpy.ptx("gfx942"), saxpy.amdgcn("sm_80")] {
        assert!(matches!(refused, Err(Error::Unsupported(_))), "{refused:?}");
    }
}

#[test]
fn an_object_links_into_a_c_program() {
    let folder = Folder::new().for_nvidia();
    let main = "void saxpy(long, float, float *, float *);
        int main(void) { float x[] = {1, 2}, y[] = {3, 4}; saxpy(2, 10, x, y); return y[1] != 24; }";
    std::fs::write(folder.path("main.c"), main).unwrap();
    std::fs::write(folder.path("saxpy.o"), program(SAXPY).object().unwrap()).unwrap();
    folder.polygpu("cc main.c saxpy.o -o main").succeed();
    folder.program("main").succeed();
    assert_eq!(folder.take_stats().offloaded("saxpy"), 1);
}

#[test]
fn a_c_file_is_inspected_and_scheduled_too() {
    let mut program = Program::c_file(repository("examples/matmul.c"), &["-O2"]).unwrap();
    let scops = program.scops().unwrap();
    let scop = scops.iter().find(|scop| scop.plan.is_ok()).unwrap();
    assert!(scop.location.file.ends_with("matmul.c"), "{}", scop.location);
    assert!(matches!(program.set_schedule(scop, scop.source_order.clone()), Err(Error::Schedule(_))));
    program.set_schedule(scop, scop.plan.as_ref().unwrap().schedule.clone()).unwrap();
    assert!(matches!(program.jit(device()), Err(Error::Unsupported(_))));
    assert!(matches!(Program::c_file("missing.c", &[]).unwrap().scops(), Err(Error::Tool { .. })));
}

#[test]
fn options_and_remarks() {
    let without =
        |pass: &str| program(SAXPY).with_options(Options { disabled_passes: vec![pass.into()], ..Options::default() });
    let messages = without("offload").unwrap().messages().unwrap();
    assert!(messages.remarks[0].render(&messages.files).starts_with("<text>:3:3: remark: loop stays on the host"));
    assert_eq!(without("nonsense").unwrap_err().to_string(), "polygpu: error: there is no pass `nonsense`");
}

#[test]
fn bad_modules_are_errors() {
    assert!(Program::parse("version 1\nfunc").unwrap_err().to_string().starts_with("<text>:2:5: error:"));
    assert!(matches!(Program::parse("version 1 kernel\n"), Err(Error::Input { .. })));
    let foreign = Function::new("other", polygpu::ir::Linkage::Export, &[Type::F32; 99], &[]).params()[98];
    let mistakes: [&dyn Fn(&mut polygpu::ir::Builder, _); 4] = [
        &|builder, own| _ = builder.binary(Binary::FAdd, own, own),
        &|builder, own| _ = builder.binary(Binary::Add, foreign, own),
        &|builder, _| _ = builder.math(Math::Sin, &[]),
        &|builder, own| {
            builder.flagged(own, Flags::NO_WRAP);
            builder.return_(&[foreign]);
        },
    ];
    for mistake in mistakes {
        let function = Function::export("f", [("n", Type::I32)], |builder, [n]| mistake(builder, n));
        assert!(matches!(Program::new(function.into()), Err(Error::Input { .. })));
    }
}

#[test]
fn the_one_call_forms_work() {
    let module = polygpu::read_loop(&repository("examples/squares.loop")).unwrap();
    let output = polygpu::compile(Input::Module(module.clone()), Stage::Ptx, &Options::default(), None).unwrap();
    assert!(String::from_utf8_lossy(&output.bytes).contains(".entry"));
    assert!(polygpu::load(module, &Options::default()).unwrap().0.function("main").is_some());
}

/// Runs some of the other tests in a process where C cannot be compiled, and where a program's runtime would stop.
#[test]
fn modules_need_no_c_tools_and_no_variables_and_print_nothing() {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--nocapture", "calls::the_policy", "safety::traps"]).env("LD_DEBUG", "files");
    // Code for AMD needs clang.
    command.env_remove("POLYGPU_DEVICE");
    let finished = command
        .envs(["PATH", "POLYGPU_CC", "POLYGPU_OFFLOAD", "POLYGPU_STATS"].map(|name| (name, "/nowhere/x")))
        .succeed();
    assert!(finished.stdout.contains("2 passed"), "{}", finished.stdout);
    assert!(!finished.stderr.contains("libclang") && !finished.stderr.contains("polygpu:"), "{}", finished.stderr);
}

#[test]
fn calls_and_buffers_work_on_the_stand_in_for_hip() {
    let mut folder = Folder::new();
    folder.use_stand_in("gfx942");
    let finished = folder.command(std::env::current_exe().unwrap(), "buffers::buffers_cross calls::results").succeed();
    assert!(finished.stdout.contains("2 passed"), "{}", finished.stdout);
}
