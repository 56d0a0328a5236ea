//! C files with OpenMP's device constructs, and what the front end makes of them.

mod support;

use polygpu_cfront::{CompiledDevice, DeviceSource, Dialect, Outcome, Refusal, TargetCompiler, offload_with_openmp};
use polygpu_ir::{Diagnostic, Function, Module, filetest, verify};

/// Stands in for the rest of the compiler.
#[derive(Default)]
struct Recorder {
    module: Module,
}

impl TargetCompiler for Recorder {
    fn compile_device(&mut self, source: &DeviceSource) -> Result<CompiledDevice, Diagnostic> {
        verify(source.module).unwrap_or_else(|error| panic!("{error}\n{}", source.module));
        self.module = source.module.clone();
        Ok(CompiledDevice::without_code(source))
    }

    fn move_transfers(&mut self, _: &mut Function) {}
}

/// Refuses every automatic candidate, so that a remark shows each that was offered.
fn translate(text: &[u8]) -> (Outcome, Module) {
    let (mut recorder, dialect) = (Recorder::default(), Dialect { openmp: true, ..support::dialect(&["-fopenmp"]) });
    let mut refuse = |candidate: &polygpu_cfront::Candidate| {
        Err(Refusal {
            obstacle: Diagnostic::new(candidate.module.functions[0].loc, "it was offered"),
            try_parts: false,
        })
    };
    let outcome = offload_with_openmp(text, &dialect, &mut refuse, Some(&mut recorder)).unwrap();
    (outcome, recorder.module)
}

/// Expects the errors, the remarks, then what `describe` says.
fn check(folder: &str, describe: fn(&Outcome, &Module) -> String) {
    let folder = format!("openmp/{folder}");
    filetest::run(format!("tests/{folder}"), |source, name| {
        let flags = [&["-fopenmp"][..], &support::flags(source)].concat();
        let (outcome, module) = translate(&support::preprocess("gcc", &folder, name, &flags));
        let errors = outcome.errors.iter().map(|error| error.render(&outcome.files));
        let remarks = outcome.remarks.0.iter().map(|remark| remark.render(&outcome.files));
        errors.chain(remarks).map(|line| line + "\n").collect::<String>() + &describe(&outcome, &module)
    });
}

#[test]
fn translation() {
    check("ir", |_, module| module.to_string());
}

#[test]
fn captures() {
    check("captures", |_, module| {
        let signature = |function: &Function| {
            let name = |value| function.names.get(value).map_or("_", |name| name);
            // A value, or a pointer that is translated, has a copy of its own in the function.
            let is_copied = |value| {
                function
                    .insts(function.body())
                    .iter()
                    .any(|&inst| function[inst].op == polygpu_ir::Op::Store && function[inst].args[1] == value)
            };
            let parameters = function.params().iter().map(|value| {
                let is_address = function.ty(*value).is_ptr() && !is_copied(*value) && name(value) != "_";
                format!("{}{}: {}", if is_address { "&" } else { "" }, name(value), function.ty(*value))
            });
            let linkage = format!("{:?}", function.linkage);
            format!("{} {}({})\n", &linkage[..6], function.name, parameters.collect::<Vec<_>>().join(", "))
        };
        let globals = module.globals.iter().map(|global| format!("{:?} {}\n", global.linkage, global.name));
        module.functions.iter().map(signature).chain(globals).collect()
    });
}

#[test]
fn errors() {
    check("errors", |outcome, _| {
        assert!(outcome.text.is_none());
        String::new()
    });
}

#[test]
fn a_file_with_only_host_directives_is_left_alone() {
    let (outcome, _) = translate(b"void f(void) {\n#pragma omp parallel unknown(\n;\n#pragma omp cancel for\n}\n");
    assert!(outcome.errors.is_empty() && outcome.text.is_none());
}

#[test]
fn any_damage_to_a_directive_gives_no_panic() {
    let text = "#pragma omp declare reduction(r:int:omp_out+=omp_in) initializer(omp_priv={0})\n\
                #pragma omp declare target\nint g;\n#pragma omp end declare target\n\
                struct s { int *p; } v; void f(int n, int a[][4]) {\n\
                #pragma omp target update to(v.p[1:n?2:3],a[:n][:]) if(target update:n)\n\
                #pragma omp target teams loop collapse(1) reduction(r:a[0][1:]) num_teams(2)\n\
                for (int i = 0; i < n; i++) {\n#pragma omp atomic capture\nn = g++;\n#pragma omp flush\n} }\n\
                #pragma omp requires dynamic_allocators";
    assert_eq!(translate(text.as_bytes()).0.errors, []);
    for cut in 0..text.len() {
        for damaged in [&text[..cut], &[&text[..cut], &text[cut + 1..]].concat()] {
            let (outcome, _) = translate(damaged.as_bytes());
            assert!(outcome.errors.iter().all(|error| error.loc.line > 0), "{damaged}");
        }
    }
}
