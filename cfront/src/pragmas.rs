//! What pragmas and attributes mean for the code near them.

use polygpu_ir::Diagnostic;

use crate::Dialect;
use crate::source::{Offset, Pragma, Source, Span};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// `scop` or `endscop`.
    Boundary,
    /// An OpenMP or OpenACC construct, which governs the next statement.
    Construct,
    /// An OpenMP or OpenACC directive that acts where it stands.
    Standalone,
    /// Changes how the rest of the block is compiled.
    Setting,
    /// Anything else. It may be about the next loop, so it stays with it.
    Hint,
}

pub fn role(pragma: &Pragma, dialect: &Dialect) -> Role {
    let word = |index: usize| pragma.words.get(index).map_or("", String::as_str);
    match (word(0), word(1), word(2)) {
        ("scop" | "endscop", ..) => Role::Boundary,
        ("STDC" | "float_control", ..) | ("clang", "fp", _) => Role::Setting,
        ("omp" | "acc", ..) if !dialect.parallel_pragmas => Role::Hint,
        ("omp", "barrier" | "taskwait" | "taskyield" | "flush" | "cancel" | "cancellation" | "threadprivate", _)
        | ("omp", "target", "update" | "enter" | "exit")
        | ("acc", "update" | "enter" | "exit" | "wait", _) => Role::Standalone,
        ("omp" | "acc", ..) => Role::Construct,
        _ => Role::Hint,
    }
}

/// The pragmas in a span that need the host's threads or devices.
pub fn parallel_pragmas<'s>(pragmas: &'s [Pragma], dialect: &Dialect) -> impl Iterator<Item = &'s Pragma> {
    pragmas.iter().filter(|pragma| matches!(role(pragma, dialect), Role::Construct | Role::Standalone))
}

/// The construct that governs the statement that starts at `start`.
pub fn governing<'s>(source: &'s Source, dialect: &Dialect, start: Offset) -> Option<&'s Pragma> {
    source.pragmas_before(start).iter().find(|pragma| role(pragma, dialect) == Role::Construct)
}

/// `#pragma polygpu host` or `independent`, if it stands before the loop that starts at `start`.
pub fn on_loop<'s>(source: &'s Source, start: Offset, word: &str) -> Option<&'s Pragma> {
    source.pragmas_before(start).iter().find(|pragma| is_own(source, pragma, word))
}

/// Whether this is `#pragma polygpu` with just this word, and a loop follows.
pub fn is_own(source: &Source, pragma: &Pragma, word: &str) -> bool {
    pragma.words == ["polygpu", word] && matches!(source.spelling_from(pragma.span.end), b"for" | b"while" | b"do")
}

/// Says why each of our pragmas that has no effect has none.
pub fn faults(source: &Source) -> Vec<Diagnostic> {
    let fault = |pragma: &Pragma| {
        let message = match pragma.words[1..].join(" ").as_str() {
            word @ ("host" | "independent") if is_own(source, pragma, word) => return None,
            word @ ("host" | "independent") => format!("`#pragma polygpu {word}` is ignored: a loop must follow it"),
            "" => "`#pragma polygpu` is ignored: it takes `host` or `independent`".into(),
            words => format!("`#pragma polygpu {words}` is ignored: only `host` and `independent` are known"),
        };
        Some(Diagnostic::new(source.loc(pragma.span.start), message))
    };
    source.pragmas.iter().filter(|pragma| pragma.starts_with(&["polygpu"])).filter_map(fault).collect()
}

/// How one function is compiled, beyond what the flags say.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub forbids_fusing: bool,
    pub may_reorder: bool,
    /// It is compiled at a level without strict aliasing.
    pub allows_punning: bool,
    /// Why floating point must stay on the host.
    pub pins_floats: Option<&'static str>,
    /// An option whose effect we do not know.
    pub unknown_option: Option<String>,
}

const FENV_ACCESS: &str = "floating point under `FENV_ACCESS` depends on the host's environment";
const X87: &str = "x87 floating point has excess precision";

impl Settings {
    /// The settings that the flags and the pragmas give to the function at `span`. A pragma in any of its blocks holds
    /// for all of it. `in_function` tells which other pragmas have gone out of scope.
    pub fn at(pragmas: &[&Pragma], dialect: &Dialect, span: &Span, in_function: impl Fn(Offset) -> bool) -> Settings {
        let (mut fenv_access, mut fenv_round, mut contract_off) = (false, false, false);
        let by_flags = Settings { may_reorder: dialect.may_reorder, ..Settings::default() };
        let (mut options, mut keeps_order) = (by_flags.clone(), false);
        let mut pushed = Vec::new();
        for pragma in pragmas.iter().take_while(|pragma| pragma.span.start < span.end) {
            let is_inside = span.contains(&pragma.span.start);
            if !is_inside && in_function(pragma.span.start) {
                continue;
            }
            let set = |state: &mut bool, on: bool| *state = on || is_inside && *state;
            match pragma.words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                ["STDC", "FENV_ACCESS", state] => set(&mut fenv_access, state == "ON"),
                ["STDC", "FENV_ROUND", mode] => set(&mut fenv_round, mode != "FE_DYNAMIC"),
                ["STDC", "FP_CONTRACT", state] => set(&mut contract_off, state == "OFF"),
                ["clang", "fp", "exceptions", ..] | ["float_control", "except", ..] => fenv_round = true,
                ["clang", "fp", "eval_method", ..] => options.unknown_option = Some("eval_method".into()),
                ["clang", "fp", ..] | ["float_control", ..] => (contract_off, keeps_order) = (true, true),
                ["GCC", "optimize", ..] => options.optimize(&pragma.words[2..]),
                ["GCC", "target", ..] => options.target(&pragma.words[2..]),
                ["GCC", "push_options"] => pushed.push(options.clone()),
                ["GCC", "pop_options"] => options = pushed.pop().unwrap_or_default(),
                ["GCC", "reset_options"] => options = by_flags.clone(),
                _ => {}
            }
        }
        options.forbids_fusing |= contract_off || !dialect.may_fuse;
        options.may_reorder &= !keeps_order;
        if fenv_access || fenv_round {
            options.pins_floats = Some(FENV_ACCESS);
        } else if dialect.rounding_math {
            options.pins_floats = Some("floating point under `-frounding-math` depends on the host's rounding mode");
        } else if dialect.last_flag(|flag| flag.starts_with("-mfpmath=")).is_some_and(|flag| flag != "-mfpmath=sse") {
            options.pins_floats = Some(X87);
        }
        options
    }

    /// Applies the arguments of `optimize`. Those that only let results vary more need nothing from us.
    pub fn optimize(&mut self, options: &[String]) {
        const HARMLESS: [&str; 9] =
            ["unroll", "inline", "vector", "tree-", "align-", "peel", "frame-pointer", "stack-protector", "fast"];
        (self.forbids_fusing, self.may_reorder) = (true, false);
        for option in options {
            let level = option.trim_start_matches(['-', 'O']);
            self.allows_punning |= matches!(level, "" | "0" | "1" | "g");
            let is_harmless = HARMLESS.iter().any(|part| option.contains(part)) || option.contains("fp-contract");
            if level.len() > 1 && !is_harmless || option.contains("no-fast") {
                self.unknown_option = Some(option.clone());
            }
        }
    }

    /// Applies the arguments of `target`.
    pub fn target(&mut self, options: &[String]) {
        self.forbids_fusing = true;
        if options.iter().any(|option| option.contains("387") || option.contains("no-sse") || option.contains("both")) {
            self.pins_floats = Some(X87);
        }
        if let Some(option) = options.iter().find(|option| option.contains("general-regs-only")) {
            self.unknown_option = Some(option.clone());
        }
    }
}
