//! The log, the summary and the trace of a running program.

use serde_json::Value;

use crate::support::{Finish, Folder};
use crate::{PRINTED, assert_says};

const DECISIONS: &str = r#"
void add(int n, float *to, float *from) {
    for (int i = 0; i < n; i++) to[i] += from[i];
}
void wrap(unsigned n, unsigned count, float *a) {
    for (unsigned i = 0; i < n; i++) if (i < count) a[i] = 1;
}
int main(int count, char **words) {
    static float a[1 << 20], b[1 << 20];
    if (count > 1) return add(1000, a + 1, a), wrap(200, -1, a), 0;
    add(1 << 20, a, b);
    _Pragma("polygpu host") for (int round = 0; round < 1000; round++) add(40, a, b);
}
"#;

const TARGET: &str = "\
int main(void) {
    static float x[500];
#pragma omp target data map(tofrom: x)
#pragma omp target teams distribute parallel for num_teams(4) thread_limit(64)
    for (int i = 0; i < 500; i++) x[i] += 1;
}
";

fn built(source: &str, flags: &str) -> Folder {
    let folder = Folder::new();
    folder.write("prog.c", source);
    folder.quietly(&format!("cc {flags} prog.c -o prog"));
    folder
}

impl Folder {
    /// What a program prints on stderr when it runs on the simulator with these variables.
    fn observed(&self, line: &str, variables: &[(&str, &str)]) -> String {
        let mut command = self.command(self.path("prog"), line);
        command
            .env_remove("POLYGPU_STATS")
            .env("POLYGPU_DEVICE", "sim")
            .envs(variables.iter().copied())
            .succeed()
            .stderr
    }
}

#[test]
fn a_run_is_logged_summed_up_and_traced() {
    let folder = Folder::with_sources();
    folder.quietly("cc whole.c -o prog");
    assert_eq!(folder.observed("", &[("POLYGPU_LOG", "0"), ("POLYGPU_SUMMARY", "")]), "");
    let files = [("POLYGPU_LOG", "log"), ("POLYGPU_SUMMARY", "summary"), ("POLYGPU_TRACE", "trace.json")];
    assert_eq!(folder.observed("", &files), "");

    let log = folder.read("log");
    let steps = [
        "runs on the device: polygpu simulator",
        "set-up",
        "copy of `a`: 2000 bytes to the device",
        "launch of kernel_0 (line 2): 1x1x1 blocks of 256x1x1 threads",
        "copy of `a`: 2000 bytes to the host",
        "run, in",
    ];
    assert_eq!(log.lines().count(), steps.len(), "{log}");
    log.lines().zip(steps).for_each(|(line, step)| assert_says(line, &[&format!("whole.c:2: in `scale`: {step}")]));
    assert!(log.lines().skip(1).all(|line| line.ends_with(" of simulator time")), "{log}");

    let summary = folder.read("summary");
    assert_says(&summary, &["summary: simulator time, which says nothing about a GPU's"]);
    let row: Vec<&str> = summary.lines().nth(2).unwrap().split_whitespace().collect();
    assert_eq!([&row[..2], &row[10..]].concat(), ["1", "0", "1", "2000", "2000", "whole.c:2:", "in", "`scale`"]);

    let trace: Value = serde_json::from_str(&folder.read("trace.json")).unwrap();
    let spans: Vec<&Value> = trace["traceEvents"].as_array().unwrap().iter().filter(|it| it["ph"] == "X").collect();
    assert_eq!(
        spans.iter().map(|it| &it["cat"]).collect::<Vec<_>>(),
        ["set-up", "copy", "launch", "kernels", "copy", "run"]
    );
    let ends = |span: &Value| [0.0, span["dur"].as_f64().unwrap()].map(|after| span["ts"].as_f64().unwrap() + after);
    let [first, last] = ends(spans[5]);
    assert!(spans.iter().all(|span| ends(span).iter().all(|time| (first..=last).contains(time))), "{trace}");
    assert!(spans.iter().all(|span| span["name"].as_str().unwrap().contains("simulated ")), "{trace}");
}

#[test]
fn a_decision_for_the_host_has_its_grounds() {
    let folder = built(DECISIONS, "");
    let log = folder.observed("", &[("POLYGPU_LOG", "1"), ("POLYGPU_OFFLOAD", "auto")]);
    assert_says(&log, &["the device would be slower; the cost model estimates ", "too little work; the cost model"]);
    // The first, nine repeats, and the hundredth and thousandth.
    assert_eq!(log.matches("too little work").count(), 12, "{log}");
    assert_says(log.lines().last().unwrap(), &["(1000 times in a row"]);

    let log = folder.observed("checks", &[("POLYGPU_LOG", "1"), ("POLYGPU_SUMMARY", "1")]);
    assert_says(&log, &["another array; `from` (4000 bytes at 0x", ") overlaps `to` (4000 bytes at 0x"]);
    assert_says(&log, &["the integer arithmetic of line 6 might leave its range", "summary: no device was used"]);
}

#[test]
fn openmp_constructs_are_followed() {
    let log = built(TARGET, "-fopenmp").observed("", &[("POLYGPU_LOG", "1"), ("POLYGPU_SUMMARY", "1")]);
    assert_says(
        &log,
        &[
            "prog.c:3: in `main`: copy of `x`: 2000 bytes to the device",
            "prog.c:4: in `main`: launch of main_line4 (line 4): 4x1x1 blocks of 64x1x1 threads",
            "prog.c:3: in `main`: copy of `x`: 2000 bytes to the host",
            "2000       2000  prog.c:3: in `main`\n",
        ],
    );
    assert_eq!(log.matches("set-up of the driver").count(), 1, "{log}");
}

#[test]
fn a_file_that_cannot_be_written_stops_the_program() {
    let folder = Folder::with_sources();
    folder.quietly("cc whole.c -o prog");
    for name in ["POLYGPU_LOG", "POLYGPU_SUMMARY", "POLYGPU_TRACE"] {
        let finished = folder.program("prog").env(name, "nowhere/file").finish();
        assert!(finished.code == 1 && finished.stdout != PRINTED, "{finished:?}");
        assert_says(&finished.stderr, &[&format!("polygpu: error: {name}: cannot write "), "nowhere/file"]);
    }
}
