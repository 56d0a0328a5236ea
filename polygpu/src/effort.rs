//! Bounds the work on all the regions of one source function.

use polygpu_ir::{Diagnostic, Function, Inst};
use polygpu_poly::Allowance;

use crate::pipeline::Refusal;

/// The function whose regions came last, and what is left for it.
#[derive(Default)]
pub struct Effort(Option<(String, Allowance)>);

impl Effort {
    /// Runs `compile` on `region`, unless its source function has cost too much already.
    pub fn spend<T>(
        &mut self,
        source_function: &str,
        region: &Function,
        compile: impl FnOnce() -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        self.0.take_if(|(function, _)| function != source_function);
        let (_, allowance) = self.0.get_or_insert_with(|| (source_function.to_owned(), Allowance::WHOLE));
        if allowance.is_spent() {
            let cause = format!("the other loops of `{source_function}` have used up its compile-time budget");
            return Err(Refusal { obstacle: Diagnostic::new(region.loc, cause), try_parts: false });
        }
        // What is left goes furthest on one nest at a time.
        if allowance.is_half_spent() && nest_count(region) > 1 {
            return Err(Refusal::past_budget(region));
        }
        allowance.spend(compile)
    }
}

fn nest_count(region: &Function) -> usize {
    let is_nest = |&inst: &Inst| region[inst].op.is_loop() && !region.is_in_loop(region.parent(inst));
    region.walk(region.body()).into_iter().filter(is_nest).count()
}
