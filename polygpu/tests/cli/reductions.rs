//! What the programs in `tests/programs/reductions` cannot show: the cost model, the remarks, and that results repeat.

use crate::assert_says;
use crate::support::{Finish, Folder};

const PROGRAM: &str = r#"#include <math.h>
#include <stdio.h>
#include <stdlib.h>

long count_and_top(int n, const int *x) {
    long count = 0;
    int top = -1;
    for (int i = 0; i < n; i++) { count += x[i] > 500; if (x[i] > top) top = x[i]; }
    return count + top;
}

unsigned bytes(int n, const unsigned char *x) {
    unsigned sum = 0;
    for (int i = 0; i < n; i++) sum += x[i];
    return sum;
}

double waves(int n, double *bins) {
    double sum = 0;
    for (int i = 0; i < n; i++) {
        double value = sin(i * 0.37);
        sum += value;
        bins[(int)(value * 4 + 4)] += value;
    }
    return sum;
}

int main(int argc, char **argv) {
    int n = atoi(argv[argc - 1]), *x = calloc(n, sizeof *x);
    double bins[9] = {0}, sum = waves(n, bins);
    printf("%ld %u %a %a %a\n", count_and_top(n, x), bytes(n, (void *)x), sum, bins[0], bins[7]);
}
"#;

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("prog.c", PROGRAM);
    folder
}

#[test]
fn sums_that_the_bus_bounds_stay_on_the_host() {
    let folder = folder();
    folder.quietly("cc -O2 -ffast-math prog.c -o prog -lm");
    folder.program("prog").arg("4000000").env("POLYGPU_DEVICE", "sim-dry").env("POLYGPU_OFFLOAD", "auto").succeed();
    let stats = folder.take_stats();
    let chosen = ["count_and_top", "bytes", "waves"].map(|name| stats.counts(name, "dry_runs").sum::<u64>());
    assert_eq!(chosen, [0, 0, 1], "{stats:?}");
}

#[test]
fn reordered_sums_have_the_same_bits_in_any_order_of_threads() {
    let folder = folder();
    folder.quietly("cc -O2 -ffast-math prog.c -o prog -lm");
    let run = |seed| folder.program("prog").arg("5000").env("POLYGPU_SIM_SEED", seed).succeed().stdout;
    assert_eq!([run("1"), run("2")], [run("3"), run("4")]);
    assert_eq!(folder.take_stats().offloaded("waves"), 1);
}

#[test]
fn remarks_and_schedules_say_what_is_reduced_and_which_flag_is_missing() {
    let folder = folder();
    let compiled =
        folder.polygpu("compile -Rpass=reduction -Rpass-missed=offload --emit=schedule prog.c -o -").succeed();
    assert_says(&compiled.stderr, &["for the sum `count`, the maximum `top` [-Rpass=reduction]", "-fassociative-math"]);
    assert_says(&compiled.stdout, &["threads share t0 = 0 ..= n - 1", "combines the blocks' partial results"]);
    let disabled = folder.polygpu("compile --disable-pass=reduction --emit=schedule prog.c -o -").succeed();
    assert_eq!(disabled.stdout, "");
}
