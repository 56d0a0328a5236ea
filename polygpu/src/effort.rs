//! Bounds the work on all the regions of one source function.

use polygpu_ir::{Diagnostic, Function, Inst, Module};
use polygpu_poly::Allowance;

use crate::limits;
use crate::pipeline::Refusal;

/// Each has host code and an image to make, which no allowance covers.
const MAX_REGIONS: usize = 256;

/// The function whose regions came last, what is left for it, and how many of them were accepted.
#[derive(Default)]
pub struct Effort(Option<(String, Allowance, usize)>);

impl Effort {
    /// Runs `compile` on `candidate`, unless it is too large, or its source function has cost too much already.
    pub fn spend<T>(
        &mut self,
        source_function: &str,
        candidate: &Module,
        compile: impl FnOnce() -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let region = &candidate.functions[0];
        let refuse = |cause| Err(Refusal { obstacle: Diagnostic::new(region.loc, cause), try_parts: false });
        self.0.take_if(|(function, ..)| function != source_function);
        let (_, allowance, accepted) = self.0.get_or_insert_with(|| (source_function.to_owned(), Allowance::WHOLE, 0));
        if allowance.is_spent() {
            return refuse(format!("the other loops of `{source_function}` have used up its compile-time budget"));
        }
        if *accepted == MAX_REGIONS {
            return refuse(format!("`{source_function}` has {MAX_REGIONS} regions already"));
        }
        limits::check_region(candidate).map_err(|cause| Refusal::to_halve(region, cause))?;
        // What is left goes furthest on one nest at a time.
        if allowance.is_half_spent() && nest_count(region) > 1 {
            return Err(Refusal::past_budget(region));
        }
        allowance.spend(compile).inspect(|_| *accepted += 1)
    }
}

fn nest_count(region: &Function) -> usize {
    let is_nest = |&inst: &Inst| region[inst].op.is_loop() && !region.is_in_loop(region.parent(inst));
    region.walk(region.body()).into_iter().filter(is_nest).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_that_has_used_its_allowance_gets_no_more_regions() {
        let nests = |count| {
            let text =
                format!("version 1\nfunc @f(%n: i32) {{\n{}return\n}}\n", "for %i = 0 to %n {\n}\n".repeat(count));
            polygpu_ir::parse(&text, "f.loop").unwrap()
        };
        let refusal = |operations, function, count| {
            let mut effort = Effort(Some(("f".to_owned(), Allowance::of(operations), 0)));
            effort.spend(function, &nests(count), || Ok(())).err().map(|refusal| refusal.obstacle.message)
        };
        assert_eq!(refusal(0, "f", 1).unwrap(), "the other loops of `f` have used up its compile-time budget");
        assert_eq!(refusal(0, "g", 2), None);
        assert_eq!(refusal(1000, "f", 1), None);
        assert!(refusal(1000, "f", 2).unwrap().contains("too complex"));
    }
}
