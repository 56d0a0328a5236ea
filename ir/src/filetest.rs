//! Tests that are files: an input, followed by the expected output on lines that start with `//>`.
//!
//! The expectation is a comment in both `.loop` and C, so the file stays a valid input. `POLYGPU_BLESS=1` rewrites it.

use std::fs;
use std::path::Path;

const MARKER: &str = "//>";

/// Calls `produce` with the input and the name of each file in `folder`, and panics if an output is not as expected.
pub fn run(folder: impl AsRef<Path>, mut produce: impl FnMut(&str, &str) -> String) {
    let folder = folder.as_ref();
    let entries = fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut paths: Vec<_> = entries.map(|entry| entry.expect("a listed entry").path()).collect();
    paths.retain(|path| path.is_file());
    paths.sort();
    assert!(!paths.is_empty(), "{} has no test files", folder.display());

    let bless = std::env::var_os("POLYGPU_BLESS").is_some_and(|value| value == "1");
    let mut failures = String::new();
    for path in paths {
        let text = fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        let (expected, input): (Vec<&str>, Vec<&str>) = text.lines().partition(|line| line.starts_with(MARKER));
        let input = input.join("\n").trim_end().to_owned() + "\n";
        let output = produce(&input, &path.file_name().unwrap_or_default().to_string_lossy());
        let found: Vec<String> = output.lines().map(|line| format!("{MARKER} {line}").trim_end().to_owned()).collect();
        if found == expected {
            continue;
        }
        let (same, found) = (found.iter().zip(&expected).take_while(|(a, b)| a == b).count(), found.join("\n"));
        if bless {
            fs::write(&path, format!("{input}\n{found}\n")).expect("a writable test file");
        } else {
            let wanted = expected.get(same).unwrap_or(&"(no more lines)");
            failures += &format!("{}: expected as line {}\n{wanted}\nbut found\n{found}\n\n", path.display(), same + 1);
        }
    }
    assert!(failures.is_empty(), "{failures}Run with POLYGPU_BLESS=1 to accept the new output.");
}

/// The rest of the first line that starts with `// KEY:`, by which a test file chooses what is run on it.
pub fn directive<'t>(input: &'t str, key: &str) -> Option<&'t str> {
    input.lines().find_map(|line| line.strip_prefix("// ")?.strip_prefix(key)?.strip_prefix(':')).map(str::trim)
}
