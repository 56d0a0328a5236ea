//! What a C text means under the user's compiler and flags.
//!
//! Flags alone do not say: defaults differ between compilers, and `-march=native` between machines. So the
//! preprocessor run also includes a probe, a header that leaves a word in the output for each condition that holds.

use polygpu_cfront::{Dialect, Machine};

use super::arguments::is_listed;

/// Each word with the condition under which the probe prints it.
const CONDITIONS: &[(&str, &str)] = &[
    ("clang", "defined __clang__"),
    ("linux_64", "defined __linux__ && defined __LP64__ && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__"),
    ("x86_64", "defined __x86_64__"),
    ("aarch64", "defined __aarch64__"),
    ("c", "!defined __cplusplus"),
    ("hosted", "__STDC_HOSTED__"),
    ("float_registers", "defined __SSE2_MATH__ || defined __ARM_FP"),
    // 16 widens only _Float16.
    ("exact_float_types", "__FLT_EVAL_METHOD__ == 0 || __FLT_EVAL_METHOD__ == 16"),
    ("fma", "defined __FP_FAST_FMA || defined __FMA__ || defined __ARM_FEATURE_FMA"),
    ("fast_math", "defined __FAST_MATH__"),
    ("no_math_errno", "defined __NO_MATH_ERRNO__"),
    ("strict_iso", "defined __STRICT_ANSI__"),
    ("c23", "defined __STDC_VERSION__ && __STDC_VERSION__ > 201710L"),
    ("unsigned_char", "defined __CHAR_UNSIGNED__"),
    ("shared_library", "defined __PIC__ && !defined __PIE__"),
];

const PREFIX: &str = "polygpu_probe_";

/// Flags under which a device would not do what the host does, and what it would miss.
const UNSUPPORTED_FLAGS: &[(&str, &str)] = &[
    ("-ftrapv -fnon-call-exceptions -fsignaling-nans", "a device does not trap"),
    ("-fsanitize=*", "a device would skip the sanitizer's checks"),
    ("--coverage -fprofile-arcs -ftest-coverage -fcoverage-mapping -finstrument-functions", "a device is not counted"),
    ("-finput-charset=* -fexec-charset=* -fwide-exec-charset=*", "only the default character sets are supported"),
    ("-traditional* -fpreprocessed -fopenacc", "that dialect is not supported"),
    ("-mabi=ms -fsso-struct=big-endian", "that ABI is not supported"),
    ("-nostdlib -nodefaultlibs -nolibc -mcmodel=kernel", "the runtime needs the C library"),
];

pub fn probe_text() -> String {
    CONDITIONS.iter().map(|(word, condition)| format!("#if {condition}\n{PREFIX}{word}\n#endif\n")).collect()
}

/// The conditions that hold.
pub struct Facts(Vec<String>);

impl Facts {
    /// Cuts all trace of the probe, whose file name ends in `name`, out of preprocessed text. Gives nothing if the
    /// text has no line markers.
    pub fn take(text: &mut Vec<u8>, name: &str) -> Option<Facts> {
        let entry = format!("{name}\" 1");
        let (mut words, mut start, mut end) = (Vec::new(), None, 0);
        for line in text.split_inclusive(|&byte| byte == b'\n') {
            let content = String::from_utf8_lossy(line.trim_ascii());
            end += line.len();
            match start {
                None if content.starts_with('#') && content.ends_with(&entry) => start = Some(end - line.len()),
                Some(start) if content.starts_with('#') && content.ends_with("\" 2") => {
                    text.drain(start..end);
                    return Some(Facts(words));
                }
                Some(_) => words.extend(content.strip_prefix(PREFIX).map(str::to_owned)),
                None => {}
            }
        }
        None
    }

    fn has(&self, word: &str) -> bool {
        debug_assert!(CONDITIONS.iter().any(|&(known, _)| known == word));
        self.0.iter().any(|held| held == word)
    }

    pub fn is_clang(&self) -> bool {
        self.has("clang")
    }

    pub fn allows_flush_to_zero(&self, flags: &[String]) -> bool {
        self.has("fast_math") || last(flags, "-ffast-math -Ofast -funsafe-math-optimizations -mdaz-ftz").is_some()
    }

    /// Why no loop can leave the host without a change of meaning, if that is so.
    pub fn obstacle(&self, flags: &[String]) -> Option<String> {
        for (list, reason) in UNSUPPORTED_FLAGS {
            let in_force = |flag: &&String| is_listed(flag, list) && !flag.to_lowercase().ends_with("=utf-8");
            if let Some(flag) = flags.iter().find(in_force) {
                return Some(format!("{flag} is given, and {reason}"));
            }
        }
        let reason = if !self.has("linux_64") || !(self.has("x86_64") || self.has("aarch64")) {
            "the target is not 64-bit Linux on x86-64 or aarch64"
        } else if !self.has("float_registers") || !self.has("exact_float_types") {
            "the host does not round each floating-point operation to its type, as a device does"
        } else if !self.has("c") {
            "the host compiler takes the file as C++"
        } else if !self.has("hosted") {
            "the program is freestanding, and the runtime needs the C library"
        } else {
            return None;
        };
        Some(reason.to_owned())
    }

    pub fn dialect(&self, flags: &[String]) -> Dialect {
        let is_on = |on: &str, off: &str| last(flags, &format!("{on} {off}")).is_some_and(|flag| is_listed(flag, on));
        let mut all_flags = flags.to_vec();
        all_flags.push(if self.has("unsigned_char") { "-funsigned-char" } else { "-fsigned-char" }.to_owned());
        if self.has("c23") && last(flags, "-std=*").is_none() {
            all_flags.push("-std=gnu2x".to_owned());
        }
        Dialect {
            machine: if self.has("aarch64") { Machine::Aarch64 } else { Machine::X86_64 },
            flags: all_flags,
            wrapv: is_on("-fwrapv -fno-strict-overflow", "-fno-wrapv -fstrict-overflow"),
            trapv: is_on("-ftrapv", "-fno-trapv"),
            // The flag holds wherever it stands among the levels.
            strict_aliasing: last(flags, "-fstrict-aliasing -fno-strict-aliasing")
                .map_or(optimizes_fully(flags), |flag| flag == "-fstrict-aliasing"),
            may_fuse: self.may_fuse(flags),
            may_reorder: self.may_reorder(flags),
            math_errno: !self.has("no_math_errno"),
            rounding_math: is_on("-frounding-math -ffp-model=strict", "-fno-rounding-math"),
            no_builtin: is_on("-fno-builtin", "-fbuiltin") || !self.has("hosted"),
            no_builtin_names: flags.iter().filter_map(|it| Some(it.strip_prefix("-fno-builtin-")?.into())).collect(),
            single_precision_constant: is_on("-fsingle-precision-constant", "-fno-single-precision-constant"),
            interposition: self.has("shared_library")
                && !is_on("-fno-semantic-interposition", "-fsemantic-interposition"),
            parallel_pragmas: last(flags, "-fopenmp -fopenmp=* -fopenmp-simd -fopenacc").is_some(),
            verifies: false,
            openmp: is_on("-fopenmp -fopenmp=*", "-fno-openmp"),
        }
    }

    /// The probe answers for `-Ofast`, and for a compiler whose default is fast math.
    fn may_reorder(&self, flags: &[String]) -> bool {
        const ON: &str = "-fassociative-math -funsafe-math-optimizations -ffast-math -ffp-model=fast";
        const OFF: &str = "-fno-associative-math -fno-unsafe-math-optimizations -fno-fast-math -ffp-model=*";
        last(flags, &format!("{ON} {OFF}")).map_or(self.has("fast_math"), |flag| is_listed(flag, ON))
    }

    /// Only where the flags already let results vary so.
    fn may_fuse(&self, flags: &[String]) -> bool {
        if let Some(flag) = last(flags, "-ffp-contract=* -ffp-model=strict") {
            return is_listed(flag, "-ffp-contract=fast* -ffp-contract=on");
        }
        // gcc fuses in a pass that starts at -O2, and not in ISO mode. clang always does.
        self.has("fma")
            && (self.is_clang() || optimizes_fully(flags) && (!self.has("strict_iso") || self.has("fast_math")))
    }
}

/// Whether gcc does what it starts to do at `-O2`.
fn optimizes_fully(flags: &[String]) -> bool {
    last(flags, "-O*").is_some_and(|level| !is_listed(level, "-O -O0 -O1 -Og"))
}

fn last<'f>(flags: &'f [String], list: &str) -> Option<&'f str> {
    flags.iter().map(String::as_str).rfind(|flag| is_listed(flag, list))
}

#[cfg(test)]
mod tests {
    use super::*;

    const USUAL: &str = "linux_64 x86_64 c hosted float_registers exact_float_types";

    fn words(text: &str) -> Vec<String> {
        text.split_whitespace().map(str::to_owned).collect()
    }

    #[test]
    fn fusing_follows_the_host_compiler() {
        for (facts, flags, fuses) in [
            ("", "-O3", false),
            ("", "-ffp-contract=fast", true),
            ("", "-ffp-contract=off -ffp-contract=on", true),
            ("fma", "-O2", true),
            ("fma", "-O2 -O1", false),
            ("fma", "-O2 -ffp-contract=off", false),
            ("fma strict_iso", "-O2 -std=c99", false),
            ("fma strict_iso fast_math", "-Ofast -std=c99", true),
            ("fma strict_iso clang", "-std=c99", true),
        ] {
            assert_eq!(Facts(words(facts)).dialect(&words(flags)).may_fuse, fuses, "{facts} / {flags}");
        }
    }

    #[test]
    fn the_last_flag_decides_on_reordering() {
        for (facts, flags, reorders) in [
            ("", "-O3 -ffp-contract=fast", false),
            ("", "-fassociative-math", true),
            ("fast_math", "-Ofast", true),
            ("", "-ffast-math -fmath-errno", true),
            ("fast_math", "-ffast-math -fno-associative-math", false),
            ("", "-ffast-math -fno-fast-math", false),
        ] {
            assert_eq!(Facts(words(facts)).dialect(&words(flags)).may_reorder, reorders, "{facts} / {flags}");
        }
    }

    #[test]
    fn strict_aliasing_follows_the_level_unless_a_flag_says() {
        for (flags, is_strict) in [
            ("", false),
            ("-O2 -O1", false),
            ("-Os", true),
            ("-fno-strict-aliasing -O3", false),
            ("-fstrict-aliasing -O1", true),
        ] {
            assert_eq!(Facts(Vec::new()).dialect(&words(flags)).strict_aliasing, is_strict, "{flags}");
        }
    }

    #[test]
    fn each_usual_fact_is_needed() {
        assert_eq!(Facts(words(USUAL)).obstacle(&words("-O2 -finput-charset=UTF-8")), None);
        for missing in USUAL.split(' ') {
            assert!(Facts(words(&USUAL.replace(missing, ""))).obstacle(&[]).is_some(), "{missing}");
        }
    }

    #[test]
    fn the_probe_leaves_no_trace() {
        let mut text = b"# 0 \"a.c\"\n# 1 \"/t/probe.h\" 1\n\npolygpu_probe_fma\n# 9 \"/t/probe.h\"\n".to_vec();
        text.extend(b"# 0 \"<command-line>\" 2\n# 1 \"a.c\"\nint x;\n");
        assert_eq!(Facts::take(&mut text, "probe.h").map(|facts| facts.0), Some(words("fma")));
        assert_eq!(text, b"# 0 \"a.c\"\n# 1 \"a.c\"\nint x;\n");
    }
}
