//! Finds C loops that are too short ever to be worth a kernel, before any time is spent on them.
//!
//! Without a region, the host compiler unrolls and inlines them exactly as it would have.

use polygpu_ir::{Block, Diagnostic, Function};
use polygpu_opt::constant_trips;

pub const PASS: &str = "tiny-loops";

/// Fewer iterations than this would not fill a warp.
const FEWEST_ITERATIONS: usize = 32;

/// The iterations of the longest nest, which is 0 if there is no loop. None if they are not few and constant.
fn iterations(function: &Function, block: Block) -> Option<usize> {
    function.insts(block).iter().try_fold(0, |most, &inst| {
        let mut inner = function[inst].blocks.iter().map(|&block| iterations(function, block));
        let inner = inner.try_fold(0, |most, iterations| Some(most.max(iterations?)))?;
        let own = match function[inst].op.is_loop() {
            true => constant_trips(function, inst, FEWEST_ITERATIONS)? * inner.max(1),
            false => inner,
        };
        (own < FEWEST_ITERATIONS).then_some(most.max(own))
    })
}

pub fn obstacle(region: &Function) -> Option<Diagnostic> {
    let iterations = iterations(region, region.body()).filter(|&iterations| iterations > 0)?;
    Some(Diagnostic::new(region.loc, format!("it never has more than {iterations} iterations, too few for a device")))
}
