//! Each folder under `tests/` is named after a pass, which runs on every function of its files.
//!
//! A function whose name starts with `keeps_` must come out as it went in, and is not printed. Every other must change.
//! `// before:` and `// after:` name passes that run around the one under test.

use polygpu_ir::{Linkage, Module, Remarks, filetest, parse, verify};

use crate::{run_pass, run_passes};

/// Runs the files of a folder through `transform`, and prints the module with the remarks.
fn check_folder(folder: &str, transform: impl Fn(&str, &mut Module, &mut Remarks)) {
    filetest::run(format!("tests/{folder}"), |input, name| {
        let mut module = parse(input, name).unwrap_or_else(|error| panic!("{folder}/{name}:{error}"));
        let mut remarks = Remarks::default();
        transform(input, &mut module, &mut remarks);
        verify(&module).unwrap_or_else(|error| panic!("{folder}/{name}:{error}\n{module}"));
        module.functions.retain(|f| !f.name.starts_with("keeps_") && f.linkage != Linkage::Import);
        remarks.0.iter().fold(module.to_string(), |text, remark| text + &remark.render(&module.files) + "\n")
    });
}

fn check_pass(pass: &str) {
    check_folder(pass, |input, module, remarks| {
        let passes = |key| filetest::directive(input, key).unwrap_or_default();
        for f in module.functions.iter_mut().filter(|f| f.linkage != Linkage::Import) {
            run_passes(passes("before"), f, remarks);
            let before = f.to_string();
            let changed = run_pass(pass, f, remarks);
            let must_change = !f.name.starts_with("keeps_");
            assert_eq!(f.to_string() != before, must_change, "{pass} turned\n{before}\ninto\n{f}");
            assert_eq!(changed, must_change, "{pass} misreports what it did to {}", f.name);
            run_passes(passes("after"), f, remarks);
        }
    });
}

macro_rules! pass_tests {
    ($($pass:ident)*) => {
        $(#[test] fn $pass() { check_pass(stringify!($pass)); })*
    };
}

pass_tests!(cse cse_memory dce flag_early_exits fold fuse_multiply_add induction induction_with_variable_steps);
pass_tests!(licm_full licm_source promote_scalars reduce_strength rotate_buffers structure_exits unroll);

#[test]
fn inline() {
    check_folder("inline", |_, module, remarks| {
        let simplify =
            &mut |f: &mut _, remarks: &mut _| run_passes("promote_scalars fold structure_exits fold dce", f, remarks);
        polygpu_opt::inline(module, &|callee| !callee.name.starts_with("unwanted"), simplify, remarks);
        polygpu_opt::remove_unused(module);
    });
}

#[test]
fn remove_unused() {
    check_folder("remove_unused", |_, module, _| {
        assert!(polygpu_opt::remove_unused(module));
        assert!(!polygpu_opt::remove_unused(module));
    });
}
