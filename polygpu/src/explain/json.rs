//! The explanation for programs.

use serde_json::{Value, json};

use super::{Access, Explanation, Fact, Loop, Nest, Region};

impl Explanation {
    /// One JSON object with the file's `loops`, `regions` and `remarks`.
    pub fn json(&self) -> String {
        let loops = self.nests.iter().flat_map(|nest| nest.loops.iter().map(|judged| of_loop(nest, judged)));
        let regions = self.nests.iter().flat_map(|nest| nest.regions.iter().map(|region| of_region(nest, region)));
        let remarks = self.messages.remarks.iter().map(|remark| self.messages.remark_as_json(remark));
        let [loops, regions, remarks]: [Value; 3] = [loops.collect(), regions.collect(), remarks.collect()];
        format!("{:#}\n", json!({ "file": self.file(), "loops": loops, "regions": regions, "remarks": remarks }))
    }
}

fn of_access(Access { place, text, is_write }: &Access) -> Value {
    json!({ "file": place.file, "line": place.line, "column": place.column, "text": text, "writes": is_write })
}

fn of_loop(nest: &Nest, judged: &Loop) -> Value {
    let dependence = judged.dependence.as_ref().map(|it| {
        json!({ "earlier": of_access(&it.earlier), "later": of_access(&it.later), "distance": it.distance, "text": it.sentence })
    });
    json!({
        "file": judged.place.file,
        "line": judged.place.line,
        "column": judged.place.column,
        "function": nest.function,
        "counter": judged.counter,
        "offloaded": judged.verdict.is_offloaded(),
        "verdict": judged.verdict.name(),
        "reason": judged.reason,
        "dependence": dependence,
    })
}

fn of_region(nest: &Nest, region: &Region) -> Value {
    let facts = |facts: &[Fact]| -> Value { facts.iter().map(|fact| (fact.topic, fact.items.clone())).collect() };
    let kernels = region
        .kernels
        .iter()
        .map(|kernel| json!({ "numbers": kernel.numbers, "line": kernel.line, "facts": facts(&kernel.facts) }));
    let schedule = region.schedule.iter().map(|branch| "  ".repeat(branch.depth) + &branch.text);
    json!({
        "file": nest.file,
        "line": region.line,
        "function": nest.function,
        "title": region.title,
        "facts": facts(&region.facts),
        "kernels": kernels.collect::<Value>(),
        "schedule": schedule.collect::<Value>(),
    })
}
