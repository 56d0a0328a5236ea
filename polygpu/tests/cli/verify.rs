//! Programs that are built with `--verify`.

use crate::assert_says;
use crate::support::{Finish, Finished, Folder, repository};

/// Each promise is false if `lag` is 1. The two sweeps become two kernels, so no threads race, which the simulator
/// would report first. The second kernel's results come too late for the first.
const PROMISES: &str = r#"#include <stdio.h>
#include <stdlib.h>
#define SWEEP for (int j = 0; j < 50; j++)
static double grid[41][50], half[40][50];
static int marks[41][50];
static void relax(int lag, double **rows) {
#pragma polygpu independent
    for (int t = 0; t < 40; t++) {
        SWEEP half[t][j] = rows[t][j] + 0.5;
        SWEEP rows[t + lag][j] += half[t][49 - j] + half[t][j];
    }
}
static void spread(int lag) {
#pragma polygpu independent
    for (int t = 0; t < 40; t++) {
        SWEEP half[t][j] = marks[t][j];
        SWEEP if (half[t][49 - j] + half[t][j] > 0) marks[t + lag][j] = 1 + j;
    }
}
int main(int count, char **words) {
    double *rows[41];
    for (int t = 0; t <= 40; t++) rows[t] = t % 2 ? grid[t] : calloc(50, sizeof **rows);
    marks[0][0] = 60;
    relax(atoi(words[1]), rows);
    spread(atoi(words[2]));
    puts("done");
}
"#;

const ROUNDING: &str = r#"#include <math.h>
#include <stdio.h>
static float waves[3000];
static float total(int n) {
    float sum = 0;
    for (int i = 0; i < n; i++) sum += waves[i] * waves[i];
    return sum;
}
int main(void) {
    for (int i = 0; i < 3000; i++) waves[i] = sinf(i);
    fflush(stdout);
    printf("%.0f\n", total(3000));
}
"#;

fn built(source: &str, flags: &str) -> Folder {
    let folder = Folder::new();
    folder.write("prog.c", source);
    folder.quietly(&format!("cc --verify -O2 -Wall -Werror {flags} prog.c -o prog -lm"));
    folder
}

/// Verification needs neither of the variables that the other tests set.
fn run(folder: &Folder, line: &str, variables: &[(&str, &str)]) -> Finished {
    let mut command = folder.command(folder.path("prog"), line);
    command.env_remove("POLYGPU_OFFLOAD").env_remove("POLYGPU_STATS").envs(variables.iter().copied()).finish()
}

#[track_caller]
fn assert_stops(finished: Finished, phrases: &[&str]) {
    assert_eq!((finished.code, &*finished.stdout), (1, ""), "{finished:?}");
    assert_says(&finished.stderr, phrases);
}

#[test]
fn a_false_promise_of_independence_is_caught() {
    let folder = built(PROMISES, "");
    let kept = run(&folder, "0 0", &[]);
    assert_eq!((kept.code, &*kept.stdout), (0, "done\n"), "{kept:?}");
    assert_says(&kept.stderr, &["polygpu: verified: runs on ", ": 2; elements compared: ", "all equal"]);
    assert_stops(
        run(&folder, "1 0", &[]),
        &[
            "polygpu: error: prog.c:8: in `relax`: verification failed: `rows[2][0]` is 1.0 on the device and 3.0 on the \
           host; line 10 writes it\n",
        ],
    );
    // Here the device writes nothing.
    assert_stops(
        run(&folder, "0 1", &[]),
        &["`marks[2][0]` (element 100) is 0 on the device and 1 on the host; line 17"],
    );
}

#[test]
fn a_tolerance_applies_where_flags_or_device_math_allow_one() {
    let folder = built(ROUNDING, "-fassociative-math -fno-signed-zeros -fno-trapping-math");
    let tolerated = run(&folder, "", &[]);
    assert_eq!((tolerated.code, &*tolerated.stdout), (0, "1500\n"), "{tolerated:?}");
    assert_says(&tolerated.stderr, &["equal only within the tolerance"]);
    let finished = run(&folder, "", &[("POLYGPU_VERIFY_TOLERANCE", "0")]);
    assert_stops(finished, &["verification failed: `waves[", "line 10 writes it; the relative tolerance is 0"]);
    // Enough for two units in the last place, but not for a sum in another order.
    let finished = run(&folder, "", &[("POLYGPU_VERIFY_TOLERANCE", "2.5e-7")]);
    assert_stops(finished, &["prog.c:6: in `total`: verification failed: `sum` is "]);
    assert_stops(run(&folder, "", &[("POLYGPU_VERIFY_TOLERANCE", "some")]), &["expected a fraction from 0 to 1"]);
}

#[test]
fn the_padding_of_a_struct_is_not_compared() {
    let source = "struct hit { double value; int at; } hits[100];\n\
        int main(void) {\n\
            struct hit own;\n\
            for (int i = 0; i < 100; i++) own.value = own.at = i, hits[i] = own;\n\
        }\n";
    let finished = run(&built(source, "-O0 -ftrivial-auto-var-init=pattern"), "", &[]);
    assert_eq!(finished.code, 0, "{finished:?}");
    assert_says(&finished.stderr, &["elements compared: 300, all equal"]);
}

#[test]
fn runs_that_were_not_compared_are_counted() {
    let finished = run(&built(PROMISES, ""), "1 1", &[("POLYGPU_DEVICE", "host")]);
    assert_eq!((finished.code, &*finished.stdout), (0, "done\n"));
    assert_says(
        &finished.stderr,
        &["warning: runs that were not verified: 2; the last stayed on the host: offloading"],
    );
}

#[test]
fn a_loop_file_is_verified() {
    let folder = Folder::new();
    folder.write("squares.loop", std::fs::read(repository("examples/squares.loop")).unwrap());
    let finished = folder.polygpu("run --verify squares.loop").env_remove("POLYGPU_OFFLOAD").succeed();
    assert_eq!(finished.stdout, "332833500\n");
    assert_says(&finished.stderr, &[": 1; elements compared: 1000, all equal"]);
}
