//! The C that holds a file's device code, and registers it with the runtime.

use polygpu_abi::openmp::{C_INTERFACE, DeviceVariable};

use super::{CompiledDevice, DeviceSource, Host, KernelSource};
use crate::openmp::{self, TargetRegion};
use crate::rewrite::{code_and_image, string_literal};

/// The constructs use functions and no variables of the file, which `default(none)` would want to see listed.
const HELPERS: &str = r#"extern int __polygpu_default_device(void) __asm__("omp_get_default_device");
static __inline__ void *__polygpu_snapshot(const void *__value, long __bytes) {
  void *__copy = __builtin_malloc(__bytes + 1);
  if (!__copy) __builtin_abort();
  return __builtin_memcpy(__copy, __value, __bytes);
}
"#;

impl<'a> Host<'a> {
    fn defined_variables(&self) -> impl Iterator<Item = &'a openmp::DeviceVariable> {
        self.program.variables.iter().filter(|variable| variable.is_defined)
    }

    /// The numbers of the `target` constructs, with their regions.
    fn regions(&self) -> impl Iterator<Item = (usize, &'a TargetRegion)> {
        self.program.constructs.iter().enumerate().filter_map(|(number, host)| Some((number, host.region.as_ref()?)))
    }

    pub(super) fn device_source(&self) -> DeviceSource<'a> {
        let (unit, constructs) = (self.program.unit, &self.program.constructs);
        let kernel = |(number, TargetRegion { kernel, launch, .. }): (usize, &TargetRegion)| KernelSource {
            name: kernel.clone(),
            function: &unit.functions[constructs[number].function].name,
            has_fixed_shape: launch.num_teams.is_some()
                || launch.thread_limit.is_some()
                || launch.num_threads.is_some(),
        };
        let variables = self.defined_variables().map(|defined| {
            let variable = &unit.variables[defined.variable];
            let global = self.program.module.globals.iter().find(|global| global.name == defined.symbol);
            let bytes = global.map_or(0, |global| global.size);
            DeviceVariable {
                symbol: defined.symbol.to_string(),
                name: variable.name.clone(),
                bytes,
                is_link: defined.is_link,
            }
        });
        DeviceSource {
            module: &self.program.module,
            kernels: self.regions().map(kernel).collect(),
            variables: variables.collect(),
            external_variables: self
                .defined_variables()
                .filter(|it| it.is_external)
                .map(|it| it.symbol.clone())
                .collect(),
        }
    }

    /// Defines `__polygpu_table()`, and for each `target` construct a function that names its code in a launch.
    pub(super) fn prelude(&self, compiled: &CompiledDevice) -> String {
        let symbols: String = compiled.symbols.iter().map(|symbol| string_literal(symbol.as_bytes()) + ", ").collect();
        let mut text = format!(
            "{C_INTERFACE}{HELPERS}static const char __polygpu_module[] __attribute__((__aligned__(16))) = {};
static const char *const __polygpu_own_table[] = {{ __polygpu_module, {symbols}0 }};\n",
            string_literal(&compiled.image)
        );
        let mut table = String::from("__polygpu_own_table");
        if let Some(linkable) = &compiled.linkable {
            let (linked, record) = (&linkable.table, string_literal(&linkable.record));
            text += &format!(
                "extern const char *const {linked}[] __attribute__((__weak__, __visibility__(\"hidden\")));
static const char __polygpu_record[] = {record};\n"
            );
            table = format!("{linked} ? {linked} : {table}");
        }
        text += &format!("static __inline__ const char *const *__polygpu_table(void) {{ return {table}; }}\n");
        for (index, ((number, _), scheduled)) in self.regions().zip(&compiled.scheduled).enumerate() {
            let mut body =
                format!("__launch->image = __polygpu_table()[0]; __launch->kernel = __polygpu_table()[{}];", index + 1);
            if let Some(scheduled) = scheduled {
                let suffix = format!("target_{number}");
                text += &code_and_image(&suffix, scheduled, self.dialect.machine);
                body += &format!(
                    " __launch->scheduled_code = __polygpu_code_{suffix}; __launch->scheduled_image = __polygpu_image_{suffix};"
                );
            }
            text += &format!(
                "static __inline__ void __polygpu_kernel_{number}(struct __polygpu_launch *__launch) {{ {body} }}\n"
            );
        }
        text
    }

    /// A constructor that runs before the user's own.
    pub(super) fn epilogue(&self, compiled: &CompiledDevice) -> String {
        let names = self.defined_variables().map(|defined| &self.program.unit.variables[defined.variable].name);
        let addresses: String = names.map(|name| format!("(void *)&{name}, ")).collect();
        // Whatever the optimizer and the linker drop, they keep what a constructor uses.
        let keep =
            if compiled.linkable.is_some() { "__asm__ __volatile__(\"\" : : \"r\"(__polygpu_record));" } else { "" };
        format!(
            "static void __attribute__((__constructor__(101))) __polygpu_register(void) {{
  void *const __addresses[] = {{ {addresses}0 }};
  {keep}
  __polygpu_omp_register(__polygpu_table()[0], {}, __polygpu_table() + {}, __addresses);
}}\n",
            self.defined_variables().count(),
            self.regions().count() + 1
        )
    }
}
