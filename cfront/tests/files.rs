//! C files with what the front end makes of them.

mod support;

use polygpu_cfront::{Accepted, Candidate, LazyImage, Outcome, Refusal, offload};
use polygpu_ir::{Diagnostic, Loc, Module, Op, filetest, verify};

/// Stands in for the rest of the compiler. It refuses a candidate that holds one of these constants.
fn judge(module: &Module) -> Result<Accepted, Refusal> {
    for function in &module.functions {
        for inst in function.walk(function.body()) {
            let (loc, try_parts) = match function[inst].op {
                Op::Const(7001) => (function[inst].loc, true),
                Op::Const(7002) => (function[inst].loc, false),
                Op::Const(7003) => (Loc::default(), true),
                _ => continue,
            };
            return Err(Refusal { obstacle: Diagnostic::new(loc, "the test refuses it"), try_parts });
        }
    }
    Ok(Accepted {
        code: b"code".to_vec(),
        image: LazyImage::new(Box::new(|| b"image?\"\\\n\xff0".to_vec())),
        size_test: None,
    })
}

/// Expects what `describe` says of each candidate, then the remarks, then what `conclude` says.
fn check(folder: &str, describe: fn(&Candidate, bool) -> String, conclude: fn(&Outcome) -> String) {
    filetest::run(format!("tests/{folder}"), |source, name| {
        let flags = support::flags(source);
        let text = support::preprocess("gcc", folder, name, &flags);
        let mut report = String::new();
        let outcome = offload(&text, &support::dialect(&flags), &mut |candidate| {
            verify(&candidate.module).unwrap_or_else(|error| panic!("{name}: {error}\n{}", candidate.module));
            let verdict = judge(&candidate.module);
            report += &describe(candidate, verdict.is_ok());
            verdict
        })
        .unwrap();
        report.extend(outcome.remarks.0.iter().map(|remark| remark.render(&outcome.files) + "\n"));
        report + &conclude(&outcome)
    });
}

fn lines_of_loops(candidate: &Candidate, is_accepted: bool) -> String {
    let range = &candidate.module.functions[0];
    let loops = range.walk(range.body()).into_iter().filter(|&inst| range[inst].op == Op::Loop);
    let lines: Vec<u32> = loops.map(|inst| range[inst].loc.line).collect();
    format!(
        "{} the loops on lines {lines:?} of {}\n",
        if is_accepted { "accepted" } else { "refused" },
        candidate.function
    )
}

fn inputs_and_outputs(candidate: &Candidate, _: bool) -> String {
    let range = &candidate.module.functions[0];
    let inputs = range.params().iter().map(|input| format!("{}: {}", range.names[input], range.ty(*input)));
    let results = &range[range.terminator(range.body()).unwrap()].args;
    let outputs = results.iter().map(|&result| &*range.names[&range[range.def_inst(result).unwrap()].args[0]]);
    format!(
        "{}({}) -> ({})\n",
        range.name,
        inputs.collect::<Vec<_>>().join(", "),
        outputs.collect::<Vec<_>>().join(", ")
    )
}

#[test]
fn translation() {
    check("ir", |candidate, _| candidate.module.to_string(), |_| String::new());
}

#[test]
fn obstacles() {
    check("obstacles", lines_of_loops, |_| String::new());
}

#[test]
fn liveness() {
    check("liveness", inputs_and_outputs, |_| String::new());
}

#[test]
fn ranges() {
    check("ranges", lines_of_loops, |_| String::new());
}

#[test]
fn rewrite() {
    let without_predefined = |outcome: &Outcome| {
        let text = String::from_utf8_lossy(outcome.text.as_ref().unwrap());
        let is_shown =
            |line: &&str| !["stdc-predef.h", "<built-in>", "<command-line>"].iter().any(|name| line.contains(name));
        text.lines().filter(is_shown).filter(|line| !line.trim().is_empty()).flat_map(|line| [line, "\n"]).collect()
    };
    // The landing pad and the sign of `char` differ on other machines.
    if cfg!(target_arch = "x86_64") {
        check("rewrite", |_, _| String::new(), without_predefined);
    }
}

fn remarks_on(text: &[u8]) -> Vec<String> {
    let outcome = offload(text, &support::dialect(&[]), &mut |candidate| judge(&candidate.module)).unwrap();
    outcome.remarks.0.iter().map(|remark| remark.render(&outcome.files)).collect()
}

#[test]
fn locations_follow_line_markers() {
    let text =
        b"# 1 \"a \\\"b\\\\\\303\\251.c\"\nint f(int);\n# 7 \"\xff.h\" 1\nstatic int g(int i) { return f(i); }\n\
                 # 40 \"a \\\"b\\\\\\303\\251.c\" 2\nvoid h(void) {\n#line 90\n for (;;) g('\xff'); }";
    let expected = "a \"b\\é.c:90:2: remark: loop stays on the host: the call to `f` cannot be made on the device, \
                    in `g` (\u{fffd}.h:7) [-Rpass-missed=scop]";
    assert_eq!(remarks_on(text), [expected]);
}

#[test]
fn loops_in_system_headers_are_left_alone() {
    assert!(remarks_on(b"# 1 \"s.h\" 3\nvoid f(void) { for (;;) g(); }\n").is_empty());
}

#[test]
fn c23_needs_no_flag() {
    assert!(remarks_on(b"void f(bool *p) { while (p != nullptr) *p = true; }").is_empty());
}

#[test]
fn some_flags_keep_a_whole_file_on_the_host() {
    let outcome =
        offload(b"void f(int *p) { for (;;) *p = 0; }", &support::dialect(&["-m32"]), &mut |_| unreachable!());
    assert_eq!(outcome.unwrap().remarks.0[0].message, "loop stays on the host: `-m32` is not supported (line 1)");
}

#[test]
fn deep_nesting_is_an_obstacle() {
    let sum = format!("void f(int *a) {{ for (;;) *a = 1{}; }}", " + *a".repeat(1000));
    let blocks = format!("void f(int *a) {{ for (;;) {} *a = 1; }}", "if (*a)".repeat(100));
    let deep = std::thread::Builder::new()
        .stack_size(64 << 20)
        .spawn(|| [sum, blocks].map(|text| remarks_on(text.as_bytes())));
    for remarks in deep.unwrap().join().unwrap() {
        assert!(remarks.len() == 1 && remarks[0].contains("nested too deeply"), "{remarks:?}");
    }
}

#[test]
fn any_cut_of_a_file_gives_no_panic() {
    let text = "#pragma pack(4)\nstruct s { int a[2]; } v = { .a[1] = 1 }; __attribute__((used)) static int f(int n, \
                double a[n][n]) { int i; l: for (i = 0; i < n; i++) switch (i) { case 1: \
                a[i][0] = ({ struct s t = {1}; \
                t.a[0]; }); } do { goto l; } while (n--); return \"x\\\"\"[0]; } /* c */\n# 3 \"f.h\" 3\n";
    for cut in (0..text.len()).step_by(3) {
        for damaged in [&text[..cut], &text[cut..], &[&text[..cut], &text[cut + 1..]].concat()] {
            assert!(remarks_on(damaged.as_bytes()).len() <= 2, "{damaged}");
        }
    }
}
