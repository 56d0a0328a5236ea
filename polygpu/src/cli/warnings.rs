//! Decides whether a check of the original's syntax gives all that compiling it would print.
//!
//! The check has every warning of the front end. The rewrite holds the original statements, so compiling it shows
//! whether the optimizer has anything to add.

use std::collections::BTreeMap;

use polygpu::host_compiler::{Arguments, Role, Step, is_listed};
use regex_lite::Regex;

/// Flags whose output only a whole compilation of the original gives.
const NEED_THE_ORIGINAL: &str = "-save-temps* --save-temps* -fanalyzer -MJ* -v -Q -R* -fopt-info* -ftime-report* \
    -fmem-report -fdiagnostics-format=* --serialize-diagnostics";

/// Warnings of gcc's front end that preprocessed text or our own would set off.
const QUIET_GCC: &str = "-Wno-tautological-compare -Wno-address -Wno-logical-op -Wno-duplicated-branches \
    -Wno-duplicated-cond -Wno-cast-qual -Wno-conversion -Wno-sign-conversion -Wno-shadow -Wno-overlength-strings \
    -Wno-pedantic -Wno-float-equal -Wno-type-limits -Wno-bad-function-cast";

/// All of clang's warnings but these come from its front end.
const QUIET_CLANG: &str = "-Wno-everything -Wframe-larger-than -Wpass-failed -Wattribute-warning -Winline-asm";

pub fn needs_the_original(arguments: &Arguments) -> bool {
    // In a link, the names of dependency files depend on the whole command.
    arguments.last_step() == Step::Link && arguments.has(Role::Dependencies)
        || arguments.flags().any(|flag| is_listed(&flag, NEED_THE_ORIGINAL))
}

/// The flags that leave to the check what it can find.
pub fn without_front_end(is_clang: bool) -> impl Iterator<Item = &'static str> {
    if is_clang { QUIET_CLANG } else { QUIET_GCC }.split(' ')
}

/// The flags of ever longer compilations, of which the last is whole. For link-time optimization, gcc stops early, but
/// not before it has found unused definitions and missing returns.
pub fn later_steps(is_clang: bool) -> &'static [&'static str] {
    if is_clang { &["-c"] } else { &["-S -flto -fno-fat-lto-objects", "-c"] }
}

/// How many warnings there are, and how many of each option. Their places differ where a macro has been expanded.
fn count(messages: &[u8]) -> BTreeMap<String, usize> {
    let kind = Regex::new(r"(?i:warning:)|-W[\w+-]+").expect("the pattern is valid");
    let mut counts = BTreeMap::new();
    for found in kind.find_iter(&String::from_utf8_lossy(messages)) {
        *counts.entry(found.as_str().to_owned()).or_default() += 1;
    }
    counts
}

/// Whether all that the compiler has said of the rewrite is warnings that it gives in the check too.
pub fn adds_nothing(of_rewrite: &[u8], of_check: &[u8]) -> bool {
    let (later, known) = (count(of_rewrite), count(of_check));
    of_rewrite.is_empty() || !later.is_empty() && later.iter().all(|(kind, count)| known.get(kind) >= Some(count))
}
