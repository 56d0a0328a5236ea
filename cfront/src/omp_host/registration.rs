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

/// Fills the offload arrays of a `target` construct from its arguments: a base, a pointer and a size for each item. If
/// each construct stored to arrays of its own, gcc would take longer over it.
const RUN_TARGET: &str = r#"static long __attribute__((__noinline__, __unused__)) __polygpu_target(
    const struct __polygpu_site *__site, long __device, long __kernel, long __count, const long *__types,
    const char *const *__names, long __teams, long __thread_limit, long __threads, long __iterations, ...) {
  struct __polygpu_launch __launch = __polygpu_launches[__kernel];
  void *__bases[__count + 1], *__pointers[__count + 1];
  long __sizes[__count + 1], __item;
  __builtin_va_list __values;
  __builtin_va_start(__values, __iterations);
  for (__item = 0; __item < __count; __item++) {
    __bases[__item] = __builtin_va_arg(__values, void *);
    __pointers[__item] = __builtin_va_arg(__values, void *);
    __sizes[__item] = __builtin_va_arg(__values, long);
  }
  __builtin_va_end(__values);
  __launch.image = __polygpu_table()[0];
  __launch.kernel = __polygpu_table()[__kernel + 1];
  __launch.teams = __teams;
  __launch.thread_limit = __thread_limit;
  __launch.threads = __threads;
  __launch.iterations = __iterations;
  return __polygpu_omp_target(__site, __device, __count, __bases, __pointers, __sizes, __types, __names, &__launch);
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

    /// The place of a `target` construct among the file's kernels.
    pub(super) fn kernel_index(&self, number: usize) -> usize {
        self.regions().take_while(|&(earlier, _)| earlier < number).count()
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

    /// Defines `__polygpu_table()`, and `__polygpu_target()` with the constant part of each kernel's launch.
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
        let mut launches = String::new();
        for ((number, region), scheduled) in self.regions().zip(&compiled.scheduled) {
            launches += &format!("{{ .threads_share_iterations = {}", u8::from(region.launch.threads_share_trips));
            if let Some(scheduled) = scheduled {
                let suffix = format!("target_{number}");
                text += &code_and_image(&suffix, scheduled, self.dialect.machine);
                launches += &format!(
                    ", .scheduled_code = __polygpu_code_{suffix}, .scheduled_image = __polygpu_image_{suffix}"
                );
            }
            launches += " },\n";
        }
        if !launches.is_empty() {
            text += &format!("static const struct __polygpu_launch __polygpu_launches[] = {{\n{launches}}};\n");
            text += RUN_TARGET;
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
