//! What the programs in `tests/programs/loops` cannot show of time loops and pragmas: messages, and the cost model.

use crate::assert_says;
use crate::support::{Finish, Folder};

const PRAGMAS: &str = "\
void scale(int n, double *a) {
#pragma polygpu independent
    for (int i = 0; i < n; i++) a[i] *= 2;
    _Pragma(\"polygpu host\") while (n--) a[n] += 1;
}
";

const SOLVER: &str = "\
#include <math.h>
#include <stdlib.h>

void solve(int n, int limit, double *now, double *next) {
    for (int round = 0; round < limit; round++) {
        double change = 0;
        for (int i = 1; i < n - 1; i++) {
            next[i] = 0.5 * (now[i - 1] + now[i + 1]);
            change = fmax(change, fabs(next[i] - now[i]));
        }
        double *old = now;
        now = next;
        next = old;
        if (change < 1e-6) break;
    }
}

int main(int argc, char **argv) {
    int n = atoi(argv[1]);
    solve(n, atoi(argv[argc - 1]), calloc(n, sizeof(double)), calloc(n, sizeof(double)));
}
";

fn compile(source: &str, flags: &str) -> String {
    let folder = Folder::new();
    folder.write("a.c", source);
    folder.polygpu(&format!("cc -O2 -Wall -Wextra -Werror -c a.c {flags}")).succeed().stderr
}

#[test]
fn our_pragmas_draw_no_warning_from_the_host_compiler() {
    assert_eq!(compile(PRAGMAS, ""), "");
}

#[test]
fn a_pragma_that_means_nothing_gets_a_located_warning() {
    let misspelt = compile(&PRAGMAS.replace("independent", "indepedent"), "");
    assert_says(&misspelt, &["a.c:2:1: warning: `#pragma polygpu indepedent` is ignored: only `host` and"]);
    let misplaced = compile("#pragma polygpu host\nint global;\n", "");
    assert_says(&misplaced, &["a.c:1:1: warning: `#pragma polygpu host` is ignored: a loop must follow it"]);
}

#[test]
fn a_clock_may_not_decide_what_is_printed() {
    let source = "#include <stdio.h>\n#include <time.h>\n\
        void run(int steps, int n, double *a) {\n\
            for (int t = 0; t < steps; t++) {\n\
                for (int i = 0; i < n; i++) a[i] *= 2;\n\
                if (clock() > 1000) puts(\"slow\");\n\
            }\n\
        }\n";
    let remarks = compile(source, "-Rpass-missed=offload");
    assert_says(&remarks, &["a.c:4:1: remark: loop stays on the host: the time of day decides what runs"]);
}

#[test]
fn a_clock_that_only_a_block_declares_splits_the_region() {
    let source = "void run(int steps, int n, double *a, double *times) {\n\
            double omp_get_wtime(void);\n\
            for (int t = 0; t < steps; t++) {\n\
                for (int i = 0; i < n; i++) a[i] *= 2;\n\
                times[t] = omp_get_wtime();\n\
            }\n\
        }\n";
    let remarks = compile(source, "-Rpass-missed=.");
    assert_says(&remarks, &["a.c:3:1: remark: loop stays on the host: the call to `omp_get_wtime`"]);
    assert_eq!(remarks.lines().count(), 1, "{remarks}");
}

#[test]
fn a_loop_of_unknown_length_needs_large_rounds_and_leave_to_run_many() {
    let folder = Folder::new();
    folder.write("prog.c", SOLVER);
    folder.quietly("cc -O2 prog.c -o prog -lm");
    for (arguments, tries) in [(["1000000", "5000"], 1), (["1000000", "1"], 0), (["2000", "5000"], 0)] {
        folder
            .program("prog")
            .args(arguments)
            .env("POLYGPU_DEVICE", "sim-dry")
            .env("POLYGPU_OFFLOAD", "auto")
            .succeed();
        assert_eq!(folder.take_stats().counts("solve", "dry_runs").sum::<u64>(), tries, "{arguments:?}");
    }
}
