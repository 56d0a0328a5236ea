//! Programs must print the same when the IR of their loops, compiled for the processor, runs in place of the C.
//!
//! The rewritten text calls each region's embedded code as it would for a device. That code calls the candidate
//! through a stand-in for the runtime's table, so the rewrite is tested along with the translation.

mod support;

use std::fs;
use std::mem::offset_of;
use std::path::{Path, PathBuf};
use std::process::Command;

use polygpu_abi::copies::SAVING_CALL_ASSEMBLY;
use polygpu_abi::{HOST_CALL_PREFIX, RUNTIME_SYMBOL, Runtime};
use polygpu_cfront::{Accepted, Candidate, LazyImage, Refusal, offload};
use polygpu_codegen::native::{Target, object, region_code};
use polygpu_ir::{Binary, Builder, Cast, Compare, Diagnostic, Function, Linkage, Op, Type, verify};
use support::output;

const SHARED: usize = offset_of!(Runtime, shared);

/// The table holds `min_work` and the count of runs, and after `shared` the address of each candidate.
fn host_function(range: &Function, number: usize) -> Function {
    let params = [vec![Type::PTR; 3], range.types(range.params())].concat();
    let mut host = Function::new("host", Linkage::Export, &params, &[Type::I64]);
    let params = host.params().to_vec();
    let mut builder = Builder::new(&mut host);
    let runs = builder.field(params[0], 8);
    let count = builder.load(Type::I64, runs);
    let count = builder.binary_int(Binary::Add, count, 1);
    builder.store(runs, count);
    let entry = builder.field(params[0], (SHARED + 8 + 8 * number) as i64);
    let callee = builder.load(Type::PTR, entry);
    builder.inst(Op::CallIndirect, &[&[callee], &params[2..]].concat(), &[]);
    let done = builder.int(Type::I64, 1);
    builder.return_(&[done]);
    host
}

/// Calls the range and stores its results, since C's calling convention has room for few.
fn entry_function(range: &Function, name: &str) -> Function {
    let mut entry = Function::new(name, Linkage::Export, &[vec![Type::PTR], range.types(range.params())].concat(), &[]);
    let params = entry.params().to_vec();
    let mut builder = Builder::new(&mut entry);
    for (position, result) in
        builder.call(range.name.clone(), &params[1..], &range.result_types).into_iter().enumerate()
    {
        let slot = builder.field(params[0], 8 * position as i64);
        builder.store(slot, result);
    }
    builder.return_(&[]);
    entry
}

/// The size is the first `int` input if that is positive, worked out with several kinds of operation.
fn size_test(range: &Function) -> Option<Function> {
    let types = range.types(range.params());
    let mut test = Function::new("size", Linkage::Export, &types, &[Type::I64, Type::F64]);
    let size = test.params()[types.iter().position(|&ty| ty == Type::I32)?];
    let mut builder = Builder::new(&mut test);
    let [signed, unsigned] = [Cast::SExt, Cast::ZExt].map(|extend| builder.cast(extend, size, Type::I64));
    let twice = builder.binary(Binary::Add, signed, unsigned);
    let once = builder.binary_int(Binary::AShr, twice, 1);
    let (is_positive, nothing) = (builder.compare_int(Compare::SGt, signed, 0), builder.int(Type::I64, 0));
    let results = [builder.select(is_positive, once, nothing), builder.float(Type::F64, 1.0)];
    builder.return_(&results);
    Some(test)
}

struct Build<'a> {
    compiler: &'a str,
    flags: &'a [&'a str],
    min_work: &'a str,
}

const USUAL: Build = Build { compiler: "gcc", flags: &[], min_work: "0" };

/// Builds a program of `tests/programs` both ways and compares what it prints. Gives how many times a region ran.
fn check(name: &str, build: &Build) -> u64 {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let source = fs::read_to_string(Path::new("tests/programs").join(name)).unwrap();
    let flags = [&["-O2", "-ffp-contract=off"], &support::flags(&source)[..], build.flags].concat();
    let text = support::preprocess(build.compiler, "programs", name, &flags);

    let mut objects: Vec<PathBuf> = Vec::new();
    let outcome = offload(&text, &support::dialect(&flags), &mut |Candidate { module, .. }| {
        verify(module).unwrap_or_else(|error| panic!("{name}: {error}\n{module}"));
        let (range, number) = (&module.functions[0], objects.len());
        // Only the real runtime calls back into the program.
        if let Some(call) = module.functions.iter().find(|function| function.name.starts_with(HOST_CALL_PREFIX)) {
            return Err(Refusal { obstacle: Diagnostic::new(call.loc, "it prints"), try_parts: true });
        }
        let mut module = module.clone();
        module.functions[0].linkage = Linkage::Internal;
        module.functions.push(entry_function(range, &format!("candidate_{number}")));
        objects.push(path(&format!("{number}.o")));
        fs::write(&objects[number], object(&module, Target::HOST).unwrap()).unwrap();
        let code = region_code(&host_function(range, number), Target::HOST).unwrap();
        Ok(Accepted { code, image: LazyImage::new(Box::new(Vec::new)), size_test: size_test(range) })
    })
    .unwrap();
    for remark in &outcome.remarks.0 {
        let is_expected =
            remark.loc.file != 0 || source.lines().nth(remark.loc.line as usize - 1).unwrap().contains("host */");
        assert!(is_expected, "{}", remark.render(&outcome.files));
    }

    let candidates: Vec<String> = (0..objects.len()).map(|number| format!("candidate_{number}")).collect();
    let table = format!(
        "#include <stdio.h>\nextern char {}[];\nstatic void *shared(void);\n\
         struct {{ double min_work; long runs; char rest[{SHARED} - 16]; void *shared, *candidates[{}]; }}\n\
         {RUNTIME_SYMBOL} = {{ {}, 0, {{ 0 }}, shared, {{ {} }} }};\n\
         static void *shared(void) {{ return &{RUNTIME_SYMBOL}; }}\n\
         __attribute__((destructor)) static void report(void) {{ printf(\"%ld\", {RUNTIME_SYMBOL}.runs); }}\n",
        candidates.join("[], "),
        candidates.len(),
        build.min_work,
        candidates.join(", "),
    );
    fs::write(path("table.c"), table).unwrap();
    fs::write(path("original.i"), &text).unwrap();
    fs::write(path("rewritten.i"), outcome.text.unwrap()).unwrap();
    let compiler = || {
        let mut command = Command::new(build.compiler);
        command.current_dir(folder.path());
        command
    };
    fs::write(path("call.s"), if cfg!(target_arch = "x86_64") { SAVING_CALL_ASSEMBLY } else { "" }).unwrap();
    output(compiler().args(["-r", "-fPIC", "-Wa,--noexecstack", "table.c", "call.s", "-o", "table.o"]));
    output(compiler().args(&flags).args(["original.i", "-lm", "-o", "original"]));
    output(compiler().args(&flags).args(["rewritten.i", "table.o"]).args(&objects).args(["-lm", "-o", "rewritten"]));
    let [expected, found] =
        ["original", "rewritten"].map(|name| String::from_utf8(output(&mut Command::new(path(name)))).unwrap());
    let (found, runs) = found.rsplit_once('\n').unwrap();
    for (expected, found) in expected.lines().zip(found.lines()) {
        assert_eq!(found, expected, "{name} with {flags:?}");
    }
    assert_eq!(found.lines().count(), expected.lines().count(), "{name} with {flags:?}");
    runs.parse().unwrap()
}

#[test]
fn every_program_prints_the_same() {
    for entry in fs::read_dir("tests/programs").unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        assert!(!name.ends_with(".c") || check(&name, &USUAL) > 0, "no region of {name} has run");
    }
}

#[test]
fn flags_that_change_layout_are_followed() {
    for flag in ["-funsigned-char", "-fshort-enums", "-fwrapv"] {
        assert!(check("integers.c", &Build { flags: &[flag], ..USUAL }) > 0);
    }
    assert!(check("records.c", &Build { flags: &["-fshort-enums"], ..USUAL }) > 0);
}

#[test]
fn the_rewrite_suits_any_build() {
    let builds: [&[&str]; 8] = [
        &["-std=c89", "-pedantic-errors", "-Wall", "-Wextra"],
        &["-O0", "-g3"],
        if cfg!(target_arch = "x86_64") { &["-masm=intel"] } else { &[] },
        &["-flto", "-w"],
        &["-fPIC", "-fstack-protector-all"],
        &["-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections,--fatal-warnings"],
        &["-fuse-ld=gold", "-no-pie", "-fno-pie"],
        &["-static", "-Os"],
    ];
    for flags in builds {
        assert!(check("old_style.c", &Build { flags, ..USUAL }) > 0);
    }
    assert!(check("variables.c", &Build { flags: &["-std=gnu2x"], ..USUAL }) > 0);
}

#[test]
fn small_work_stays_on_the_host() {
    let runs = ["0", "100", "__builtin_inf()"].map(|min_work| check("sizes.c", &Build { min_work, ..USUAL }));
    // Each region's first run learns its limit.
    assert_eq!(runs, [4, 3, 2]);
}
