//! The compiler flags that change what a C text means.

/// The machine that the host compiler builds for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Machine {
    X86_64,
    Aarch64,
}

#[derive(Clone, Debug)]
pub struct Dialect {
    pub machine: Machine,
    /// The user's flags that change syntax or layout, in order: `-std=`, `-ansi`, `-funsigned-char`, `-fshort-enums`,
    /// `-fpack-struct`, `-fgnu89-inline` and the like. Flags that do neither are ignored, so all may be given.
    pub flags: Vec<String>,
    /// Signed arithmetic wraps (`-fwrapv`, `-fno-strict-overflow`).
    pub wrapv: bool,
    /// Signed overflow traps (`-ftrapv`), so signed arithmetic stays on the host.
    pub trapv: bool,
    /// The host compiler takes a pointer to reach only objects of its type. Otherwise programs get away with punning.
    pub strict_aliasing: bool,
    /// Multiplies and adds may fuse.
    pub may_fuse: bool,
    /// Floating-point sums and products may be regrouped.
    pub may_reorder: bool,
    /// Math functions set `errno`.
    pub math_errno: bool,
    /// `-frounding-math`: floating-point loops stay on the host.
    pub rounding_math: bool,
    /// `-fno-builtin`, `-ffreestanding`: only the `__builtin_` spellings have their library meaning.
    pub no_builtin: bool,
    /// The names in `-fno-builtin-NAME`.
    pub no_builtin_names: Vec<String>,
    /// `-fsingle-precision-constant`
    pub single_precision_constant: bool,
    /// Another module may replace a global function of default visibility (`-fPIC` without
    /// `-fno-semantic-interposition`), so calls to one stay on the host.
    pub interposition: bool,
    /// `-fopenmp`, `-fopenmp-simd` or `-fopenacc`. Without them the host compiler ignores those pragmas, as we do.
    pub parallel_pragmas: bool,
    /// `-fopenmp`: device constructs are ours to compile.
    pub openmp: bool,
    /// Regions are built to be verified, as [`polygpu_abi::verify`] describes.
    pub verifies: bool,
}

impl Default for Dialect {
    /// What the host compiler does with no flags, but for fusing.
    fn default() -> Dialect {
        Dialect {
            machine: if cfg!(target_arch = "aarch64") { Machine::Aarch64 } else { Machine::X86_64 },
            flags: Vec::new(),
            wrapv: false,
            trapv: false,
            strict_aliasing: false,
            may_fuse: false,
            may_reorder: false,
            math_errno: true,
            rounding_math: false,
            no_builtin: false,
            no_builtin_names: Vec::new(),
            single_precision_constant: false,
            interposition: false,
            parallel_pragmas: false,
            openmp: false,
            verifies: false,
        }
    }
}

impl Dialect {
    pub(crate) fn last_flag(&self, matches: impl Fn(&str) -> bool) -> Option<&str> {
        self.flags.iter().map(String::as_str).rfind(|flag| matches(flag))
    }

    /// The last word of the flags on `-fNAME` and `-fno-NAME`.
    fn switch(&self, name: &str) -> Option<bool> {
        self.flags.iter().rev().find_map(|flag| {
            let option = flag.strip_prefix("-f")?;
            (option.strip_prefix("no-").unwrap_or(option) == name).then_some(option == name)
        })
    }

    /// The language standard, in a spelling that libclang 17 knows.
    pub(crate) fn standard(&self) -> Option<String> {
        let names_standard = |flag: &str| flag.trim_start_matches('-').starts_with("std=") && !flag.contains("++");
        let flag = self.last_flag(|flag| flag == "-ansi" || names_standard(flag))?;
        let name = flag.split_once('=').map_or("c89", |(_, name)| name);
        Some(name.replace("iso9899:2024", "c2x").replace("23", "2x").replace("2y", "2x"))
    }

    pub(crate) fn char_is_signed(&self) -> bool {
        match self.last_flag(|flag| flag.starts_with("-f") && flag.ends_with("signed-char")) {
            Some(flag) => matches!(flag, "-fsigned-char" | "-fno-unsigned-char"),
            None => self.machine == Machine::X86_64,
        }
    }

    pub(crate) fn has_short_enums(&self) -> bool {
        self.switch("short-enums") == Some(true)
    }

    /// Whether `extern inline` leaves the real definition to another file.
    pub(crate) fn has_gnu89_inline(&self) -> bool {
        let is_old = |standard: String| ["89", "90", "199409"].iter().any(|year| standard.ends_with(year));
        self.switch("gnu89-inline").unwrap_or_else(|| self.standard().is_some_and(is_old))
    }

    /// A flag under which no region can be called, or none gives the host's results.
    pub(crate) fn unsupported_flag(&self) -> Option<&str> {
        const FLAGS: [&str; 9] = [
            "-m16",
            "-m32",
            "-mx32",
            "-mabi=ms",
            "-mabi=ilp32",
            "-mbig-endian",
            "-mgeneral-regs-only",
            "-mno-sse",
            "-mno-sse2",
        ];
        const PREFIXES: [&str; 2] = ["-fsso-struct=", "-fexec-charset="];
        self.last_flag(|flag| FLAGS.contains(&flag) || PREFIXES.iter().any(|prefix| flag.starts_with(prefix)))
    }

    /// The arguments with which libclang reads the host compiler's preprocessed text as that compiler does.
    pub(crate) fn clang_arguments(&self, standard: &str) -> Vec<String> {
        const FIXED: [&str; 18] = [
            "-xc",
            "-undef",
            "-nostdinc",
            "-fno-trigraphs",
            "-fno-spell-checking",
            "-ferror-limit=0",
            "-Wno-everything",
            "-Werror=implicit-function-declaration",
            // `_Generic` on a type, under its old and its new name: its cursors look like those of one on a value.
            "-Werror=generic-type-extension",
            "-Werror=c2y-extensions",
            "-D_Float32=float",
            "-D_Float64=double",
            "-D_Float32x=double",
            "-D_Float64x=long double",
            "-D__malloc__(...)=__malloc__",
            "-D__builtin_va_arg_pack()=0",
            "-D__builtin_va_arg_pack_len()=0",
            // Otherwise the driver spends time on looking for an installed gcc.
            "--gcc-toolchain=/nonexistent",
        ];
        const PASSED_ON: [&str; 12] = [
            "long-double-64",
            "long-double-128",
            "visibility",
            "short-enums",
            "short-wchar",
            "pack-struct",
            "gnu89-inline",
            "ms-extensions",
            "ms-bitfields",
            "asm",
            "gnu-keywords",
            "dollars-in-identifiers",
        ];
        let machine = match self.machine {
            Machine::X86_64 => ["--target=x86_64-linux-gnu", "-D_Float128=__float128"],
            Machine::Aarch64 => ["--target=aarch64-linux-gnu", "-D_Float128=long double"],
        };
        let sign = if self.char_is_signed() { "-fsigned-char" } else { "-funsigned-char" };
        let is_passed_on = |flag: &&str| {
            let option = flag.strip_prefix("-f").or(flag.strip_prefix("-m")).unwrap_or_default();
            let option = option.strip_prefix("no-").unwrap_or(option);
            PASSED_ON.contains(&option.split_once('=').map_or(option, |(name, _)| name)) && !flag.starts_with("-masm")
        };
        let passed_on = self.flags.iter().map(String::as_str).filter(is_passed_on);
        let standard = format!("-std={standard}");
        FIXED
            .into_iter()
            .chain(crate::openmp::MARKER_MACROS)
            .chain(machine)
            .chain([sign, &standard])
            .chain(passed_on)
            .map(String::from)
            .collect()
    }
}
