//! File tests of each pass, and random programs that must behave the same before and after every pass.

mod differential;
mod files;
mod generator;
mod interpreter;
mod queries;

use polygpu_ir::{Function, Remarks};
use polygpu_opt::LicmMode;

fn run_pass(name: &str, f: &mut Function, remarks: &mut Remarks) -> bool {
    match name {
        "cse" => polygpu_opt::cse(f, remarks),
        "cse_memory" => polygpu_opt::cse_memory(f, remarks),
        "dce" => polygpu_opt::dce(f, remarks),
        "flag_early_exits" => polygpu_opt::flag_early_exits(f, remarks),
        "fold" => polygpu_opt::fold(f, remarks),
        "fuse_multiply_add" => polygpu_opt::fuse_multiply_add(f, remarks),
        "induction" => polygpu_opt::induction(f, remarks),
        "induction_with_variable_steps" => polygpu_opt::induction_with_variable_steps(f, remarks),
        "licm_full" => polygpu_opt::licm(f, LicmMode::Full, remarks),
        "licm_source" => polygpu_opt::licm(f, LicmMode::Source, remarks),
        "promote_scalars" => polygpu_opt::promote_scalars(f, remarks),
        "quadratic_induction" => polygpu_opt::quadratic_induction(f, remarks),
        "reduce_strength" => polygpu_opt::reduce_strength(f, remarks),
        "rotate_buffers" => polygpu_opt::rotate_buffers(f, remarks),
        "structure_exits" => polygpu_opt::structure_exits(f, remarks),
        "unroll" => polygpu_opt::unroll(f, remarks),
        _ => panic!("no pass is called {name}"),
    }
}

fn run_passes(names: &str, f: &mut Function, remarks: &mut Remarks) {
    for name in names.split_whitespace() {
        run_pass(name, f, remarks);
    }
}
