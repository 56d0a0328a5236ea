//! What `lower_math` adds to a module.

use polygpu_ir::Module;
use polygpu_math::{lower_math, sets_status, worth_inlining};

use crate::subject::{Native, lowered};

fn kernel(body: &str) -> Module {
    lowered(&format!("kernel [32, 1, 1] func @k(%status: ptr.global, %x: f64, %s: f32) {{\n{body}\n}}"))
}

fn added(module: &Module) -> Vec<&str> {
    let names = module.functions[1..].iter().map(|function| function.name.trim_start_matches("__polygpu_"));
    let mut names: Vec<&str> = names.collect();
    names.sort();
    names
}

#[test]
fn adds_each_needed_function_once() {
    let module = kernel("exp %x\nfor %i = i32 0 to 4 {\nexp %x\nexp %s\n}");
    assert_eq!(added(&module), ["exp_f32", "exp_f64"]);
    assert!(module.data.is_empty());
}

#[test]
fn slow_paths_share_one_table() {
    let module = kernel("sin %x\nsin %s\ncos %s");
    assert_eq!(added(&module), ["cos_f32", "cos_slow_f64", "sin_f32", "sin_f64", "sin_slow_f64"]);
    assert_eq!(module.data.len(), 1);
}

#[test]
fn simple_functions_need_no_call() {
    let module = kernel("sqrt %x\nfmin %x, 1\nfmax %s, 1\nfdim %x, 1\ncopysign %x, 1\nround %s\npow %s, 2\npow %x, -1");
    assert!(added(&module).is_empty());
}

#[test]
fn constant_exponents_keep_their_meaning() {
    let square = Native::of("%result = pow.errno %x, 2");
    assert_eq!(square.call(-0.1, 0.0), (0.1 * 0.1, false));
    assert_eq!(square.call(1e200, 0.0), (f64::INFINITY, true));
    let reciprocal = Native::of("%result = pow.errno %x, -1");
    assert_eq!(reciprocal.call(3.0, 0.0), (1.0 / 3.0, false));
    assert_eq!(reciprocal.call(-0.0, 0.0), (f64::NEG_INFINITY, true));
}

#[test]
fn results_reach_other_math_and_nested_blocks() {
    let native = Native::of(
        "%root = sqrt %x
         %positive = fgt %y, 0
         %result = if %positive -> f64 {
           %log = log2.errno %root
           yield %log
         } else {
           yield %root
         }",
    );
    assert_eq!(native.call(64.0, 1.0), (3.0, false));
    assert_eq!(native.call(0.0, 1.0), (f64::NEG_INFINITY, true));
    assert_eq!(native.call(0.0, -1.0), (0.0, false));
}

#[test]
fn only_flagged_functions_that_can_fail_set_the_status() {
    assert!(sets_status(&kernel("log.errno %x").functions[0]));
    assert!(!sets_status(&kernel("log %x").functions[0]));
    assert!(!sets_status(&kernel("tanh.errno %x").functions[0]));
}

#[test]
fn large_functions_and_slow_paths_stay_out_of_line() {
    let module = kernel("exp %x\nsin %x\npow %x, %x\nfmod %s, %s");
    let inlined = module.functions.iter().filter(|function| worth_inlining(function));
    let mut names: Vec<&str> = inlined.map(|function| &*function.name).collect();
    names.sort();
    assert_eq!(names, ["__polygpu_exp_f64", "__polygpu_fmod_f32", "__polygpu_sin_f64"]);
}

#[test]
fn lowering_again_changes_nothing() {
    let mut module = kernel("tan.errno %x");
    let before = module.to_string();
    lower_math(&mut module);
    assert_eq!(module.to_string(), before);
}
