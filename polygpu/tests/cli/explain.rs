//! `polygpu explain`, and remarks as JSON.

use serde_json::{Value, json};

use crate::assert_says;
use crate::support::{Finish, Folder, repository};

const PRODUCT: &str = "\
void multiply(int n, float a[n][n], float b[n][n], float c[n][n]) {
    for (int row = 0; row < n; row++)
        for (int column = 0; column < n; column++)
            for (int k = 0; k < n; k++) c[row][column] += a[row][k] * b[k][column];
}
";

/// The preprocessor expands its macro and drops its blanks.
const FILTER: &str = "\
#define LAG(i) ((i) - 2)
struct track { double *signal; };
void filter(int n, struct track *t) {
    for (int i = 2; i < n; i++)
        t->signal[i]    +=    0.5 * t->signal[LAG(i)];
}
";

impl Folder {
    /// The text, with its wrapped lines joined.
    fn explained(&self, line: &str) -> String {
        let text = self.polygpu(&format!("explain {line}")).succeed().stdout;
        text.split_whitespace().filter(|&word| word != "|").collect::<Vec<_>>().join(" ")
    }

    fn explained_as_json(&self, line: &str) -> Value {
        serde_json::from_str(&self.polygpu(&format!("explain --json {line}")).succeed().stdout).unwrap()
    }
}

fn verdicts(document: &Value) -> Vec<(u64, &str)> {
    let loops = document["loops"].as_array().unwrap();
    loops.iter().map(|it| (it["line"].as_u64().unwrap(), it["verdict"].as_str().unwrap())).collect()
}

#[test]
fn a_region_has_its_tiles_memory_copies_and_checks() {
    let folder = Folder::new();
    folder.write("product.c", PRODUCT);
    assert_says(
        &folder.explained("-O2 -c -MD --tile=64x32x8/4x2 product.c"),
        &[
            "product.c: 3 loops offloaded to the GPU, 0 left on the host",
            "2 for (int row = 0; row < n; row++) ^ offloaded, parallel",
            "^ offloaded, in order: each thread runs it, with data fetched for 8 iterations at a time",
            "a block of 256 threads covers 64 x 32 values of `row` x `column`, and each thread 4 x 2 of them",
            "`a`: tiles of 64 x 8 in the block's fast shared memory",
            "`c`: each element stays in a register",
            "Copied back, once: `c[0 .. n - 1][0 .. n - 1]`",
            "`c` does not overlap `a` or `b`",
            "would be one faster instruction with -ffp-contract=fast",
        ],
    );
    assert_eq!(folder.listing(), ["product.c"]);
}

#[test]
fn a_dependence_has_both_accesses_as_they_are_written() {
    let folder = Folder::new();
    folder.write("filter.c", FILTER);
    let sentence = "line 5 reads `t->signal[LAG(i)]`, which line 5 wrote as `t->signal[i]` 2 iterations before";
    assert_says(&folder.explained("filter.c"), &["^ stays on the host: each iteration must wait", sentence]);
    let access = |column, text, writes| json!({ "file": "filter.c", "line": 5, "column": column, "text": text, "writes": writes });
    let (earlier, later) = (access(9, "t->signal[i]", true), access(37, "t->signal[LAG(i)]", false));
    assert_eq!(
        folder.explained_as_json("filter.c")["loops"][0]["dependence"],
        json!({ "earlier": earlier, "later": later, "distance": 2, "text": sentence })
    );
}

#[test]
fn every_loop_has_a_verdict() {
    let folder = Folder::new();
    folder.write(
        "kinds.c",
        "int puts(const char *);
         static double power(double x, int n) { double p = 1; for (int k = 0; k < n; k++) p *= x; return p; }
         static inline void unused(int n, int *a) { while (n--) a[n] = 0; }
         void raise_all(int n, int m, double *a) {
             do {
                 for (int i = 0; i < n; i++) a[i] = power(a[i], m);
             } while (puts(\"again\") < 0);
             do { a[0] = 0; } while (0);
         }",
    );
    let document = folder.explained_as_json("kinds.c");
    assert_eq!(verdicts(&document), [(2, "sequential"), (3, "unused"), (5, "host"), (6, "parallel")]);
    assert_says(document["loops"][0]["reason"].as_str().unwrap(), &["called from the region at line 6"]);
}

#[test]
fn openmp_constructs_have_their_maps() {
    let folder = Folder::new();
    folder.write(
        "target.c",
        "void shift(int n, float *x, float *y) {
             float table[4] = {1, 2, 3, 4};
             #pragma omp target enter data map(to: x[:n])
             #pragma omp target teams distribute parallel for map(from: y[:n])
             for (int i = 0; i < n; i++)
                 for (int k = 0; k < 4; k++) y[i] = table[k] * x[i];
         }",
    );
    assert_says(
        &folder.explained("-fopenmp target.c"),
        &[
            "OpenMP `target enter data`, line 3 Copied to the GPU: `x[:n]`",
            "^ offloaded, parallel: `target teams distribute parallel for` shares out its iterations",
            "^ offloaded, in order: each GPU thread that reaches it runs it",
            "Copied back: - `y[:n]` - `table`, which no `map` clause names",
            "Must be on the GPU already: what `x` points to",
        ],
    );
}

#[test]
fn irregular_loops_and_each_vendors_plan_are_told() {
    let folder = Folder::new();
    folder.write(
        "irregular.c",
        "long total(int n, int *a) { long sum = 0; for (int i = 0; i < n; i++) sum += a[i]; return sum; }
         void gather(int n, int *at, float *x, float *y) { for (int i = 0; i < n; i++) y[i] = x[at[i]]; }
         void clear(int n, float **rows) { for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) rows[i][j] = 0; }",
    );
    assert_says(
        &folder.explained("--offload-arch=sm_90 --offload-arch=gfx942 irregular.c"),
        &[
            "threads share its iterations, and then combine their results",
            "`sum`: each thread keeps a partial result",
            "`x[…]`, as far as its subscripts turn out to reach",
            "`rows[0 .. n - 1][0 .. n - 1]`, row by row through its pointers",
            "Region, line 2",
            "Region for AMD GPUs, line 2",
        ],
    );
}

#[test]
fn a_loop_file_is_explained() {
    let folder = Folder::new();
    folder.write("squares.loop", std::fs::read(repository("examples/squares.loop")).unwrap());
    let document = folder.explained_as_json("squares.loop");
    assert_eq!(verdicts(&document), [(19, "parallel"), (26, "host")]);
    assert_eq!(document["regions"][0]["facts"]["Copied back, once"], json!(["`squares[0 .. 999]`"]));
}

#[test]
fn the_page_has_the_tree_and_a_picture_and_needs_nothing_else() {
    let folder = Folder::new();
    folder.write("product.c", PRODUCT);
    folder.quietly("explain --html product.c -o product.html");
    let page = folder.read("product.html");
    assert_says(
        &page,
        &["<svg", "axis x: column = 0 ..= n - 1", "line 4: c[row][column] += a[row][k] * b[k][column]<"],
    );
    assert_says(&page, &["<mark>c[row][column]</mark>", "prefers-color-scheme: dark"]);
    assert!(["<script", "<link", "src=", "url(", "http:", "https:"].iter().all(|outside| !page.contains(outside)));
}

#[test]
fn sources_and_their_names_stay_text() {
    let (folder, name) = (Folder::new(), "<i>&\"größe.c");
    let text = FILTER.replace("i++)", "i++) /* </code><script> \x1b[2J ~ */").replace('\n', "\r\n");
    let latin1 = text.bytes().map(|byte| if byte == b'~' { 0xe9 } else { byte });
    folder.write(name, "\u{feff}".bytes().chain(latin1).collect::<Vec<_>>());
    let explain = |format: &str| folder.polygpu(&format!("explain {format}")).arg(name).succeed().stdout;
    let page = explain("--html");
    assert_says(
        &page,
        &["<h1>&lt;i&gt;&amp;&quot;größe.c</h1>", "&lt;/code&gt;&lt;script&gt; \u{fffd}[2J é */</code>"],
    );
    assert_says(&page, &["<mark>t-&gt;signal[LAG(i)]</mark>"]);
    assert_says(&explain(""), &["/* </code><script> \u{fffd}[2J é */\n"]);
    assert_eq!(serde_json::from_str::<Value>(&explain("--json")).unwrap()["file"], name);
}

#[test]
fn a_file_that_only_a_line_directive_names_is_shown_as_it_was_compiled() {
    let folder = Folder::new();
    folder.write("made.c", FILTER.replace("    for", "#line 70 \"grammar.y\"\n    for"));
    assert_says(
        &folder.explained("made.c"),
        &["grammar.y:70: in `filter` 70 for (int i = 2;", "reads `t->signal[((i) - 2)]`"],
    );
}

#[test]
fn bad_requests_are_refused() {
    let folder = Folder::with_sources();
    folder.write("broken.c", "void f(void) { for (;;) }");
    folder.refuses("explain broken.c --html -o broken.html", "broken.c:1:25: error");
    folder.refuses("explain scale.c -o scale.c", "both the input and the output");
    folder.refuses("explain --html --json scale.c", "cannot be used with");
    assert_eq!(folder.explained("main.c"), "main.c: no loops");
}

#[test]
fn the_commands_of_a_build_add_their_remarks_to_one_file() {
    let folder = Folder::with_sources();
    folder.write("filter.c", FILTER);
    folder.quietly("cc -c scale.c --remarks-json=remarks.jsonl");
    folder.quietly("compile filter.c --remarks-json=remarks.jsonl");
    let remarks: Vec<Value> =
        folder.read("remarks.jsonl").lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    let of_offload = remarks.iter().filter(|remark| remark["pass"] == "offload");
    let found: Vec<_> = of_offload.map(|it| json!([it["file"], it["line"], it["column"], it["kind"]])).collect();
    assert_eq!(found, [json!(["scale.c", 2, 5, "done"]), json!(["filter.c", 4, 5, "missed"])]);
    assert_eq!(folder.explained_as_json("filter.c")["remarks"].as_array().unwrap().last(), remarks.last());
    folder.refuses("compile --emit=ptx scale.c --remarks-json=nowhere/remarks", "cannot write 'nowhere/remarks'");
}
