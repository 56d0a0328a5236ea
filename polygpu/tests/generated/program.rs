//! A program under construction: a function `kernel`, and a `main` that calls it with several sizes.
//!
//! Programs are free of undefined behaviour by construction. Each subscript comes with the extent that it needs, and
//! arrays are as large as their subscripts need and no larger. Signed integers stay small.

use fastrand::Rng;

use crate::arrays::Array;

/// The kernel's size parameters.
pub const SIZES: [&str; 4] = ["n", "m", "p", "steps"];
pub const N: Size = 0;
pub const M: Size = 1;
pub const P: Size = 2;
pub const STEPS: Size = 3;

/// Starts the line of a program that has flags for both compilers.
pub const FLAGS_LINE: &str = "// flags: ";

/// An index into [`SIZES`].
pub type Size = usize;

/// The arguments of one call.
pub struct Call {
    pub sizes: [usize; 4],
    /// Whether the settings that the kernel reads under `mode` exist.
    pub mode: bool,
}

pub struct Program {
    pub rng: Rng,
    /// The type of the data.
    pub element: &'static str,
    pub size_type: &'static str,
    /// The type of all counters, unless each has its own.
    pub counter_type: Option<&'static str>,
    /// How the sizes reach the kernel: as parameters, through a chain of pointers, or as constants.
    size_source: SizeSource,
    pub arrays: Vec<Array>,
    /// Declared at the top of the kernel, and printed at its end if `true`.
    variables: Vec<(String, &'static str, bool)>,
    names: usize,
    body: String,
    depth: usize,
    /// The sizes of the loops that are open.
    pub open_loops: Vec<Size>,
    /// The sizes of each nest and of each array, whose products must stay small.
    pub volumes: Vec<Vec<Size>>,
    pub largest_volume: usize,
    pub largest_size: usize,
    flags: &'static str,
    /// Headers and definitions that the kernel needs.
    pub helpers: &'static str,
    /// Reals are small integers and coefficients powers of two, so that fusing or reordering changes no bit.
    pub is_exact: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum SizeSource {
    Parameters,
    Loads,
    Constants,
}

const PRELUDE: &str = "typedef unsigned long size_t;
void *fenced(size_t count, size_t width, int kind, int at_start, int is_writable);
void show_array(const char *name, const void *data, size_t count, size_t width, int kind);
void show(const char *name, double value);
#define SHOW(x) show(#x, x), show(#x, _Generic(x, float: 0, double: 0, default: (long)(x) & 0xffff))
void *rows(void *data, size_t count, size_t bytes, int order);
void *memcpy(void *, const void *, size_t);
double sqrt(double), fabs(double);
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
";

impl Program {
    pub fn new(seed: u64) -> Program {
        let mut rng = Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let integers =
            ["int", "unsigned", "long", "unsigned long", "short", "unsigned short", "signed char", "unsigned char"];
        let element = rng.choice([&["double"; 5][..], &["float"; 4], &integers].concat()).unwrap();
        let size_type = rng.choice(["int", "int", "int", "int", "long", "size_t", "unsigned"]).unwrap();
        let counter_type = (rng.u8(..4) > 0).then_some(size_type);
        let sources = [[SizeSource::Parameters; 4].as_slice(), &[SizeSource::Loads, SizeSource::Constants]].concat();
        let size_source = rng.choice(sources).unwrap();
        Program {
            rng,
            element,
            size_type,
            counter_type,
            size_source,
            arrays: Vec::new(),
            variables: Vec::new(),
            names: 0,
            body: String::new(),
            depth: 1,
            open_loops: Vec::new(),
            volumes: Vec::new(),
            largest_volume: 300_000,
            largest_size: 200,
            flags: "",
            helpers: "",
            is_exact: false,
        }
    }

    pub fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    pub fn is_real(&self) -> bool {
        matches!(self.element, "float" | "double")
    }

    /// For kernels that divide, or whose values grow.
    pub fn use_reals(&mut self) {
        if !self.is_real() {
            self.element = self.pick(&["float", "double"]);
        }
    }

    /// For kernels whose values grow: unsigned arithmetic wraps.
    pub fn avoid_signed_data(&mut self) {
        if self.may_overflow() {
            self.element = "unsigned";
        }
    }

    /// Whether products of two values of the data's type, and their sums, can overflow a signed type.
    pub fn may_overflow(&self) -> bool {
        matches!(self.element, "int" | "long" | "short" | "unsigned short")
    }

    /// For flags that let results vary.
    pub fn use_exact_reals(&mut self, flags: &'static str) {
        self.use_reals();
        (self.flags, self.is_exact) = (flags, true);
    }

    pub fn use_openmp(&mut self, helpers: &'static str) {
        (self.flags, self.helpers) = ("-fopenmp", helpers);
        // The settings are not mapped.
        if self.size_source == SizeSource::Loads {
            self.size_source = SizeSource::Parameters;
        }
    }

    pub fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    /// A variable that lives as long as the kernel, and may be read after the loops.
    pub fn outer_variable(&mut self, stem: &str, ty: &'static str) -> String {
        let (name, is_shown) = (self.name(stem), self.chance(50));
        self.variables.push((name.clone(), ty, is_shown));
        name
    }

    /// A variable that lives as long as the kernel, and is printed at its end.
    pub fn shown_variable(&mut self, stem: &str, ty: &'static str) -> String {
        let name = self.name(stem);
        self.variables.push((name.clone(), ty, true));
        name
    }

    /// Assigns to a new variable of the data's type, declared here or at the top.
    pub fn scalar(&mut self, value: &str) -> String {
        let is_outer = self.chance(30);
        let name = if is_outer { self.outer_variable("s", self.element) } else { self.name("s") };
        self.line(format!("{}{name} = {value};", if is_outer { "" } else { "T " }));
        name
    }

    /// A value that no loop changes.
    pub fn coefficient(&mut self) -> String {
        let loaded = ["settings->gain", "settings->tuning->gain", "(mode ? settings->optional->gain : 2)"];
        let constant = if self.is_exact {
            "4"
        } else if self.is_real() {
            "(T)0.3"
        } else {
            "3"
        };
        let choices = if self.chance(25) { loaded } else { ["alpha", "alpha", constant] };
        self.pick(&choices).to_owned()
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.body += &format!("{}{}\n", "    ".repeat(self.depth), text.as_ref());
    }

    /// One of OpenMP's that stands alone.
    pub fn directive(&mut self, text: impl AsRef<str>) {
        self.line(format!("#pragma omp {}", text.as_ref()));
    }

    pub fn block(&mut self, head: impl AsRef<str>, inside: impl FnOnce(&mut Program)) {
        self.line(format!("{} {{", head.as_ref()).trim_start());
        self.depth += 1;
        inside(self);
        self.depth -= 1;
        self.line("}");
    }

    fn call(&mut self, is_first: bool) -> Call {
        let ragged = [5, 7, 15, 16, 17, 31, 32, 33, 40, 63, 64, 65, 70, 127, 128, 129, 150];
        let mut sizes = [(); 4].map(|()| match !is_first && self.chance(30) {
            true => self.rng.usize(..4),
            false => self.pick(&ragged).min(self.largest_size),
        });
        if self.largest_size > 200 {
            sizes[self.rng.usize(N..=M)] = self.rng.usize(250..=self.largest_size);
        }
        sizes[STEPS] = if is_first { self.rng.usize(2..20) } else { self.rng.usize(..6) };
        let volume = |sizes: [usize; 4], of: &[Size]| of.iter().map(|&size| sizes[size].max(1)).product::<usize>();
        while let Some(large) = self.volumes.iter().find(|it| volume(sizes, it) > self.largest_volume) {
            let size = large[self.rng.usize(..large.len())];
            sizes[size] = sizes[size].div_ceil(2);
        }
        Call { sizes, mode: self.rng.bool() }
    }

    pub fn finish(mut self) -> String {
        let count = if self.size_source == SizeSource::Constants { 1 } else { 4 };
        let calls: Vec<Call> = (0..count).map(|call| self.call(call == 0)).collect();
        self.arrays.iter_mut().for_each(|array| array.avoid_huge_global(&calls));
        let (element, size_type) = (self.element, self.size_type);
        let mut text = format!("{FLAGS_LINE}{}\n{PRELUDE}", self.flags);
        text += &format!("typedef {element} T;\ntypedef {size_type} S;\n{}", self.helpers);
        text += "struct tuning { T gain; S sizes[4]; };\n";
        text += "struct settings { T gain; const struct tuning *tuning, *optional; };\n";
        let mut parameters = Vec::new();
        for (index, size) in SIZES.iter().enumerate() {
            match self.size_source {
                SizeSource::Parameters => parameters.push(format!("S {size}")),
                SizeSource::Loads => text += &format!("#define {size} (settings->tuning->sizes[{index}])\n"),
                SizeSource::Constants => text += &format!("#define {size} ((S){})\n", calls[0].sizes[index]),
            }
        }
        parameters.extend(["T alpha", "int mode", "const struct settings *settings"].map(str::to_owned));
        let mut locals = String::new();
        for array in &self.arrays {
            let declared = array.declare(&calls);
            text += &declared.at_file_scope;
            parameters.extend(declared.parameters);
            locals += &declared.local;
        }
        text += &format!("\n__attribute__((noinline)) void kernel({}) {{\n{locals}", parameters.join(", "));
        text.extend(self.variables.iter().map(|(name, ty, _)| format!("    {ty} {name} = 7;\n")));
        text += &self.body;
        let shown = self.variables.iter().filter(|(.., is_shown)| *is_shown);
        text.extend(shown.map(|(name, ..)| format!("    SHOW({name});\n")));
        text += "}\n\nint main(void) {\n";
        text.extend(calls.iter().enumerate().map(|(index, call)| self.call_text(call, &calls, index == 3)));
        text + "}\n"
    }

    fn call_text(&mut self, call: &Call, calls: &[Call], may_overlap: bool) -> String {
        let (sizes, mode) = (call.sizes.map(|size| size.to_string()).join(", "), u8::from(call.mode));
        let gain = if self.is_real() && !self.is_exact { "0.7" } else { "2" };
        let optional = if call.mode { "&tuning" } else { "0" };
        let mut lines = vec![
            format!("struct tuning tuning = {{{gain}, {{{sizes}}}}};"),
            format!("struct settings settings = {{{gain}, &tuning, {optional}}};"),
        ];
        let mut arguments = Vec::from_iter((self.size_source == SizeSource::Parameters).then_some(sizes));
        arguments.push(format!("{gain}, {mode}, &settings"));
        let may_overlap = may_overlap && self.flags.is_empty();
        let passed = crate::arrays::pass(&self.arrays, call, calls, may_overlap, &mut self.rng);
        lines.extend(passed.before);
        arguments.extend(passed.arguments);
        lines.push(format!("kernel({});", arguments.join(", ")));
        lines.extend(passed.after);
        format!("    {{\n        {}\n    }}\n", lines.join("\n        "))
    }
}
