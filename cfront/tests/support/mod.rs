//! Runs the host compiler's preprocessor, and reads a test file's flags.

use std::process::Command;

use polygpu_cfront::Dialect;
use polygpu_ir::filetest::directive;

/// The flags on the file's `// flags:` line.
pub fn flags(source: &str) -> Vec<&str> {
    directive(source, "flags").unwrap_or_default().split_whitespace().collect()
}

pub fn dialect(flags: &[&str]) -> Dialect {
    let has = |flag| flags.contains(&flag);
    Dialect {
        flags: flags.iter().map(|&flag| flag.into()).collect(),
        wrapv: has("-fwrapv"),
        trapv: has("-ftrapv"),
        strict_aliasing: !has("-fno-strict-aliasing"),
        may_fuse: has("-ffp-contract=fast"),
        math_errno: !has("-fno-math-errno"),
        rounding_math: has("-frounding-math"),
        no_builtin: has("-fno-builtin"),
        single_precision_constant: has("-fsingle-precision-constant"),
        interposition: has("-fsemantic-interposition"),
        parallel_pragmas: has("-fopenmp"),
        ..Dialect::default()
    }
}

/// Runs a command that must succeed and print no error. Gives what it has printed.
pub fn output(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && errors.is_empty(), "{command:?}: {}\n{errors}", output.status);
    output.stdout
}

/// Preprocesses the file `name` of a folder under `tests`, so that locations hold only that name.
pub fn preprocess(compiler: &str, folder: &str, name: &str, flags: &[&str]) -> Vec<u8> {
    output(Command::new(compiler).current_dir(format!("tests/{folder}")).args(["-E", "-w", name]).args(flags))
}
