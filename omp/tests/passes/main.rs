//! Each folder here is named after a pass, which runs on its files.
//!
//! A function whose name starts with `keeps_` must come out as it went in, and is not printed. Every other must change.

use polygpu_ir::{Linkage, Module, Remarks, filetest, parse, verify};
use polygpu_omp::passes::{self, Run};

/// Small, so that the files can exceed it.
const SHARED_BUDGET: u32 = 1024;

/// What every file may call.
const RUNTIME: &str = "
import func @__omp_kernel_init(i32)
import func @__omp_alloc_shared(i64, i64) -> ptr
import func @__omp_free_shared(ptr, i64)
import func @omp_get_thread_num() -> i32
import func @omp_get_num_threads() -> i32
import func @omp_get_team_num() -> i32
import func @omp_get_level() -> i32
import func @omp_in_parallel() -> i32
import func @omp_get_max_threads() -> i32
import func @omp_set_num_threads(i32)
";

fn check(folder: &str, pass: impl Fn(&mut Module, &mut Remarks) -> bool) {
    filetest::run(format!("tests/passes/{folder}"), |input, name| {
        let before =
            parse(&format!("{input}{RUNTIME}"), name).unwrap_or_else(|error| panic!("{folder}/{name}:{error}"));
        let (mut module, mut remarks) = (before.clone(), Remarks::default());
        let changed = pass(&mut module, &mut remarks);
        verify(&module).unwrap_or_else(|error| panic!("{folder}/{name}:{error}\n{module}"));
        let mut any_changes = false;
        for old in before.functions.iter().filter(|f| f.linkage != Linkage::Import) {
            let new = module.function(&old.name).map(ToString::to_string).unwrap_or_default();
            let must_change = !old.name.starts_with("keeps_");
            assert_eq!(new != old.to_string(), must_change, "{folder}/{name} turned\n{old}\ninto\n{new}");
            any_changes |= must_change;
        }
        assert_eq!(changed, any_changes, "{folder} misreports what it did to {name}");
        module.functions.retain(|f| !f.name.starts_with("keeps_") && f.linkage != Linkage::Import);
        remarks.0.iter().fold(module.to_string(), |text, remark| text + &remark.render(&module.files) + "\n")
    });
}

#[test]
fn internalize() {
    check("internalize", passes::internalize);
}

#[test]
fn early_inlining() {
    let arithmetic = |count| (0..count).map(|step| format!("%v{} = mul %v{step}, 3\n", step + 1)).collect::<String>();
    let is_inlined = |params: &str, body: &str| {
        let module = parse(&format!("version 1 kernel\nfunc @f(%v0: i32{params}) {{\n{body}}}{RUNTIME}"), "f").unwrap();
        passes::inlines_early(&module.functions[0])
    };
    assert!(is_inlined("", &arithmetic(10)));
    assert!(!is_inlined("", &arithmetic(1000)));
    assert!(is_inlined(", %p: ptr", &arithmetic(1000)));
    assert!(is_inlined("", &(arithmetic(1000) + "omp_parallel 0 {\n}\n")));
    assert!(is_inlined("", &(arithmetic(1000) + "call @omp_get_level()\n")));
}

#[test]
fn execution_domains() {
    check("execution_domains", passes::report_execution_domains);
}

#[test]
fn heap_to_stack() {
    check("heap_to_stack", |module, remarks| passes::heap_to_stack(module, Run::Last, remarks));
}

#[test]
fn heap_to_shared() {
    check("heap_to_shared", |module, remarks| passes::heap_to_shared(module, SHARED_BUDGET, remarks));
}

#[test]
fn spmd() {
    check("spmd", passes::convert_to_spmd);
}

#[test]
fn state_machine() {
    check("state_machine", passes::specialize_state_machines);
}

#[test]
fn fold_runtime() {
    check("fold_runtime", |module, remarks| passes::fold_runtime(module, Run::Last, remarks));
}

#[test]
fn control_variables() {
    check("control_variables", passes::track_control_variables);
}

#[test]
fn deduplicate_calls() {
    check("deduplicate_calls", passes::deduplicate_calls);
}

#[test]
fn barrier_elim() {
    check("barrier_elim", |module, remarks| {
        module.functions.iter_mut().fold(false, |changed, f| passes::eliminate_barriers(f, remarks) | changed)
    });
}

#[test]
fn address_spaces() {
    check("address_spaces", passes::infer_address_spaces);
}
