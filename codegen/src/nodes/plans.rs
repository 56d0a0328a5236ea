//! Joins the host code of a region's plans, of which each is for one family of GPUs.

use std::mem::offset_of;

use polygpu_abi::Runtime;
use polygpu_ir::{Builder, Compare, Function, Type};

use super::runtime::{Link, slots};

/// Host code that runs the plan for the process's GPU. The first plan runs while none is open, so that a region which is
/// not worth a GPU starts no driver. If it then opens one of another family, it declines, and that family's plan runs.
pub fn join_plans(mut plans: Vec<Function>) -> Function {
    if plans.len() == 1 {
        return plans.remove(0);
    }
    let first = &plans[0];
    let mut joined = Function::new(first.name.clone(), first.linkage, &first.types(first.params()), &[Type::I64]);
    joined.loc = first.loc;
    let (params, builder) = (joined.params().to_vec(), &mut Builder::new(&mut joined));
    let (link, none) = (Link { table: params[0], image: params[1] }, builder.int(Type::I64, -1));
    let declined = builder.int(Type::I64, 0);
    let outcome = builder.loop_(&[none], &[Type::I64], |builder, exit, tried| {
        let image = slots(builder, &[link.image]);
        let chosen = link.ask(builder, offset_of!(Runtime, choose_plan), &[image], Type::I64);
        let was_tried = builder.compare(Compare::Eq, chosen, tried[0]);
        builder.if_then(was_tried, |builder| builder.break_(exit, &[declined]));
        let arguments = [&[link.table, builder.load(Type::PTR, image)], &params[2..]].concat();
        for (number, plan) in plans.iter().enumerate() {
            let is_chosen = builder.compare_int(Compare::Eq, chosen, number as i64);
            builder.if_then(is_chosen, |builder| {
                // A call would need a relocation.
                let copy = builder.inline(plan, &arguments);
                let outcome = builder.function[copy].results[0];
                let has_run = builder.compare(Compare::Ne, outcome, declined);
                builder.if_then(has_run, |builder| builder.break_(exit, &[outcome]));
            });
        }
        vec![chosen]
    });
    builder.return_(&outcome);
    joined
}
