//! What the cost model and the remarks make of work and footprints that depend on data.

use crate::assert_says;
use crate::support::{Finish, Folder, Stats};

const PROGRAM: &str = r#"
#include <stdlib.h>
#include <string.h>

void products(int steps, int n, const int *start, const int *column, const float *value, float *x, float *y) {
    for (int t = 0; t < steps; t++) {
        for (int r = 0; r < n; r++)
            for (int e = start[r]; e < start[r + 1]; e++) y[r] += value[e] * x[column[e]];
        for (int r = 0; r < n; r++) x[r] = y[r];
    }
}

void far_apart(int steps, int n, const int *at, const float *x, float *y) {
    for (int i = 0; i < n; i++)
        for (int t = 0; t < steps; t++) y[i] = y[i] / 3 + x[at[i]];
}

int main(int count, char **words) {
    int steps = atoi(words[2]), n = atoi(words[3]), length = atoi(words[4]), longest = atoi(words[5]);
    int *start = calloc(n + 1, sizeof *start), *column = calloc(n * length + longest + n, sizeof *column);
    float *zeros = calloc(n * length + longest, sizeof *zeros), *x = calloc(n, sizeof *x), *y = calloc(n, sizeof *y);
    _Pragma("polygpu host") for (int r = 0; r < n; r++) start[r + 1] = start[r] + (r == 7 ? longest : length);
    if (!strcmp(words[1], "products")) return products(steps, n, start, column, zeros, x, y), 0;
    column[1] = longest - 1;
    far_apart(steps, n, column, zeros, y);
    far_apart(steps, n, column, zeros, y);
}
"#;

fn total(stats: &Stats, function: &str, field: &str) -> u64 {
    stats.counts(function, field).sum()
}

#[test]
fn the_cost_model_counts_what_depends_on_data() {
    let folder = Folder::new();
    folder.write("prog.c", PROGRAM);
    folder.quietly("cc -O2 prog.c -o prog");
    // The arguments are a function, steps, rows, the length of most rows, and that of the longest.
    let run = |device: &str, arguments: &str| {
        let mut program = folder.program("prog");
        program.args(arguments.split(' ')).env("POLYGPU_DEVICE", device).env("POLYGPU_OFFLOAD", "auto").succeed();
        folder.take_stats()
    };
    let is_chosen = |arguments| total(&run("sim-dry", arguments), "products", "dry_runs") == 1;
    assert!(is_chosen("products 300 4000 60 60"));
    assert!(!is_chosen("products 1 100000 60 60"), "the matrix takes longer to copy than to use once");
    assert!(!is_chosen("products 300 4000 0 0"), "these rows are empty");

    let uneven = run("sim", "products 1000 3000 12 5000");
    assert_eq!(uneven.offloaded("products"), 0);
    assert!((1..10).contains(&total(&uneven, "products", "launches")), "one long row ends the run early");

    let scattered = run("sim", "far_apart 200 2000 0 20000000");
    assert_eq!(scattered.offloaded("far_apart"), 0);
    assert_eq!(total(&scattered, "far_apart", "launches"), 1, "the second run starts from what the first has found");
    assert!(total(&scattered, "far_apart", "bytes_to_device") < 100_000);
}

#[test]
fn a_remark_blames_data_only_for_a_subscript_that_loads_some() {
    let remarks = |subscript: &str| {
        let folder = Folder::new();
        let nest = format!("for (int i = 0; i < n; i++) for (int j = 0; j <= i; j++) b[{subscript}] = i;");
        folder.write("a.c", format!("void pack(int n, const int *p, double *b) {{ {nest} }}\n"));
        folder.polygpu("cc -O2 -Rpass-missed=offload -c a.c").succeed().stderr
    };
    for computed in ["i * (i + 1) / 2 + j", "i % *p + j"] {
        assert_says(&remarks(computed), &["the same `b`, since a subscript of it is not affine; "]);
    }
    assert_says(&remarks("p[i] + j"), &["the same `b`, since a subscript of it depends on data; "]);
}
