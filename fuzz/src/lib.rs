//! What must hold for any input of each parser. Each function panics if it does not, and tells whether the input was
//! accepted.

use polygpu_cfront::{Candidate, CompiledDevice, DeviceSource, Dialect, Refusal, TargetCompiler, offload_with_openmp};
use polygpu_ir::{Diagnostic, Function, Level, Linkage, Module, Remarks, parse, verify};
use polygpu_opt as opt;

/// An accepted module prints as text that reads back the same, and the general passes keep it valid.
pub fn loop_file(text: &str) -> bool {
    let Ok(mut module) = parse(text, "input.loop") else { return false };
    let printed = module.to_string();
    let again = parse(&printed, "printed.loop").unwrap_or_else(|error| panic!("{error}\n{printed}"));
    assert_eq!(again.to_string(), printed);
    if module.level == Level::Source {
        let passes = [opt::promote_scalars, opt::fold, opt::structure_exits, opt::cse, opt::induction, opt::dce];
        for pass in passes {
            for function in module.functions.iter_mut().filter(|function| function.linkage != Linkage::Import) {
                pass(function, &mut Remarks::default());
            }
            assert_valid(&module);
        }
    }
    true
}

/// Each line is what follows a `#pragma`, unless it is `{`, `}`, `for`, or empty for a statement. Only the clauses'
/// expressions are left to libclang, so the time goes to our own code. Accepted pragmas give a valid module.
pub fn pragmas(lines: &str) -> bool {
    let mut text = String::from(
        "struct s { double *p, v[4]; int n; } s, *t; int global[8]; double f(double x) { return x; }\n\
         void g(int n, int m, int i, int j, double x, double sum, double *a, double *b, double c[n][m]) {\n",
    );
    let mut counters = ["i", "j"].iter().cycle();
    for line in lines.lines() {
        text += &match line {
            "{" | "}" => format!("{line}\n"),
            "for" => format!("for ({0} = 0; {0} < n; {0}++)\n", counters.next().expect("a cycle has no end")),
            "" => "sum += a[i] * f(c[i][j]);\n".to_owned(),
            _ => format!("#pragma {line}\n"),
        };
    }
    text += "sum += b[i];\n}\n";
    let mut refuse = |Candidate { module, .. }: &Candidate| {
        assert_valid(module);
        Err(Refusal { obstacle: Diagnostic::new(module.functions[0].loc, "refused"), try_parts: true })
    };
    let dialect = Dialect { openmp: true, parallel_pragmas: true, ..Dialect::default() };
    let outcome = offload_with_openmp(text.as_bytes(), &dialect, &mut refuse, Some(&mut Verifier));
    outcome.is_ok_and(|outcome| outcome.errors.is_empty())
}

pub fn ptx(text: &str) -> bool {
    let mut device = polygpu_sim::Device::new();
    device.set_memory_limit(1 << 20);
    device.load(text).is_ok()
}

fn assert_valid(module: &Module) {
    verify(module).unwrap_or_else(|error| panic!("{error}\n{module}"));
}

struct Verifier;

impl TargetCompiler for Verifier {
    fn compile_device(&mut self, source: &DeviceSource) -> Result<CompiledDevice, Diagnostic> {
        assert_valid(source.module);
        Ok(CompiledDevice::without_code(source))
    }

    fn move_transfers(&mut self, _: &mut Function) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_inputs_are_accepted_and_cut_ones_refused() {
        let cases = [
            (loop_file as fn(&str) -> bool, include_str!("../../examples/squares.loop")),
            (pragmas, "omp target teams distribute parallel for map(to: a[:n]) reduction(+: sum)\nfor\n"),
            (ptx, ".version 6.0 .target sm_70 .address_size 64 .entry nothing() { ret; }"),
        ];
        for (check, text) in cases {
            assert!(check(text), "{text}");
            assert!(!check(&text[..text.len() - 8]), "{text}");
        }
    }
}
