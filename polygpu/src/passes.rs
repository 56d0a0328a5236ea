//! Runs passes as `--disable-pass` and `--print-after` ask, and collects their remarks.

use std::fmt::Display;

use polygpu_ir::{Diagnostic, Function, Linkage, Loc, Module, Remarks};
use polygpu_opt as opt;

use crate::pipeline::{Options, Refusal};

pub struct Passes<'a> {
    pub options: &'a Options,
    pub remarks: Remarks,
    printed: &'a mut String,
}

impl<'a> Passes<'a> {
    pub fn new(options: &'a Options, printed: &'a mut String) -> Passes<'a> {
        Passes { options, remarks: Remarks::default(), printed }
    }

    pub fn is_enabled(&self, name: &str) -> bool {
        // The original code would read other times from a clock than the region has.
        let spoils_verification = self.options.verify && name == "host-calls";
        !spoils_verification && !self.options.disables(name)
    }

    /// For a pass without which nothing is offloaded.
    pub fn require(&self, name: &str, loc: Loc) -> Result<(), Refusal> {
        let refusal =
            || Refusal { obstacle: Diagnostic::new(loc, format!("the pass `{name}` is disabled")), try_parts: false };
        if self.is_enabled(name) { Ok(()) } else { Err(refusal()) }
    }

    pub fn print(&mut self, name: &str, result: &dyn Display) {
        if self.options.print_after.iter().any(|wanted| wanted == name) {
            *self.printed += &format!("// after {name}\n{result}\n");
        }
    }

    /// Gives whether the pass ran and changed something.
    pub fn run<Unit: Display>(
        &mut self,
        name: &str,
        unit: &mut Unit,
        pass: impl FnOnce(&mut Unit, &mut Remarks) -> bool,
    ) -> bool {
        // A pass that looks for repeats among the remarks then does not search those of all other functions.
        let mut remarks = Remarks::default();
        let changed = self.is_enabled(name) && pass(unit, &mut remarks);
        self.remarks.0.extend(remarks.0);
        self.print(name, unit);
        changed
    }

    pub fn each_function(&mut self, module: &mut Module, run: impl Fn(&mut Function, &mut Passes)) {
        let defined = module.functions.iter_mut().filter(|function| function.linkage != Linkage::Import);
        defined.for_each(|function| run(function, self));
    }

    /// Cleans up after other passes.
    pub fn tidy(&mut self, function: &mut Function) {
        self.run("fold", function, opt::fold);
        self.run("cse", function, opt::cse);
        self.run("dce", function, opt::dce);
    }

    /// Simplifies every function, callees first, inlines the `wanted` ones, and removes what is then unused.
    pub fn inline(
        &mut self,
        module: &mut Module,
        wanted: &dyn Fn(&Function) -> bool,
        simplify: impl Fn(&mut Function, &mut Passes),
    ) {
        let (is_enabled, mut remarks) = (self.is_enabled("inline"), Remarks::default());
        opt::inline(
            module,
            &|callee| is_enabled && wanted(callee),
            &mut |function, _| simplify(function, self),
            &mut remarks,
        );
        opt::remove_unused(module);
        self.remarks.0.extend(remarks.0);
        self.print("inline", module);
    }
}
