//! Builds and runs `reference.c`.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use polygpu_ir::{Math, Type};

pub struct Verdict {
    pub ulps: f64,
    pub glibc_result: f64,
    pub sets_errno: bool,
}

static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
    let program = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("math-reference");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/math/reference.c");
    let status = Command::new("cc").args(["-O1", "-fno-builtin", source, "-lm", "-o"]).arg(&program).status();
    assert!(status.expect("cc runs").success());
    program
});

/// Each case is two operands and our result.
pub fn judge(function: Math, ty: Type, cases: &[[f64; 3]]) -> Vec<Verdict> {
    let mut command = Command::new(&*PROGRAM);
    command.args([function.name(), &ty.bits().to_string()]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let mut input = Vec::new();
    cases.as_flattened().iter().for_each(|number| input.extend_from_slice(&number.to_ne_bytes()));
    let writer = std::thread::spawn(move || stdin.write_all(&input));
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "the reference failed for {}", function.name());
    writer.join().unwrap().unwrap();

    let records = output.stdout.as_chunks::<8>().0.as_chunks::<3>().0;
    assert_eq!(records.len(), cases.len());
    let verdict = |[ulps, glibc_result, errno]: [f64; 3]| Verdict { ulps, glibc_result, sets_errno: errno != 0.0 };
    records.iter().map(|record| verdict(record.map(f64::from_ne_bytes))).collect()
}
