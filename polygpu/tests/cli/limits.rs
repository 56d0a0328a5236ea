//! Past each limit on nesting, size and effort, a loop stays on the host with a remark, or the input is refused.

use crate::assert_says;
use crate::support::{Finish, Finished, Folder, POLYGPU, repository};

const TARGET: &str = "\n#pragma omp target teams distribute parallel for map(a[:n], b[:n])\n";
const LOOP: &str = "for (int i = 0; i < n; i++)";
const LARGEST_SOURCE: usize = 32 << 20;

fn repeat(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(piece).collect()
}

fn c_function(body: &str) -> String {
    format!("void g(void);\nvoid f(int n, int m, int *p, int *a, int *b) {{\n{body}\n}}\n")
}

fn loop_function(body: &str) -> String {
    format!("version 1\nexport func @f(%n: i32, %a: ptr) {{\n{body}\nreturn\n}}\n")
}

/// A loop of a little more than so many instructions.
fn long_loop(instructions: usize) -> String {
    let chain = repeat(instructions, |k| format!("%x{} = mul %x{k}, %x{k}\n", k + 1));
    format!("for %i = 0 to %n {{\n%p = index %a, %i, 4\n%x0 = load i32, %p\n{chain}store %p, %x{instructions}\n}}")
}

/// Compiles to PTX with all remarks on offloading, in 1 GB beside the 512 MB that are reserved for the stack.
fn compile(name: &str, text: impl AsRef<[u8]>) -> Finished {
    let folder = Folder::new();
    folder.write(name, text);
    let flags = if name.ends_with(".c") { "-fopenmp" } else { "" };
    let mut command = folder.command("prlimit", "--data=1536000000");
    command.args([POLYGPU, "compile", "--emit=ptx", "-Rpass=offload", "-Rpass-missed=scop|offload", name]);
    command.args(flags.split_whitespace()).finish()
}

#[track_caller]
fn remarks(name: &str, text: impl AsRef<[u8]>) -> String {
    let finished = compile(name, text);
    assert!(finished.code == 0 && !finished.stderr.contains("a bug in polygpu"), "{}", finished.stderr);
    finished.stderr
}

#[track_caller]
fn assert_refused(name: &str, text: &str, phrases: &[&str]) {
    let finished = compile(name, text);
    assert_eq!(finished.code, 1, "{}", finished.stderr);
    assert_says(&finished.stderr, phrases);
}

#[test]
fn past_a_limit_a_c_loop_stays_on_the_host() {
    let nest = |depth| repeat(depth, |k| format!("for (int i{k} = 0; i{k} < n; i{k}++)\n"));
    let subscripts = repeat(9, |k| format!("[i{k}]"));
    for (body, remark) in [
        (nest(13) + "a[i0] += i12;", "loops are nested more than 12 deep"),
        (format!("{LOOP} {} a[i] = 1;", "if (b[i])".repeat(65)), "the code is nested too deeply"),
        (format!("{LOOP} a[i] = 1{};", " + b[i]".repeat(400)), "the function is nested too deeply"),
        (format!("{LOOP} {{ {} }}", "a[i] += b[i] * 3;\n".repeat(5000)), "the code is too large"),
        (format!("{LOOP} {{ {} }}", "for (int j = 0; j < m; j++) a[j] += i;\n".repeat(129)), "than 128 statements"),
        (format!("{LOOP} {{ {} }}", repeat(49, |k| format!("a[i] += b[i + p[{k}]];\n"))), "than 48 different values"),
        (format!("{LOOP} {{ int t[4097]; t[p[i]] = i; a[i] = t[b[i]]; }}"), "larger than 16384 bytes"),
        (format!("int (*c){} = (void *)a; g(); {} c{subscripts} = 1;", "[n]".repeat(8), nest(9)), "than 8 dimensions"),
    ] {
        assert_says(&remarks("f.c", c_function(&body)), &["remark: loop stays on the host: ", remark]);
    }
}

#[test]
fn calls_that_double_at_each_level_are_not_unfolded() {
    let helpers = repeat(40, |k| format!("static int h{}(int x) {{ return h{k}(x) + h{k}(x + 1); }}\n", k + 1));
    let with = |directive| {
        format!("static int h0(int x) {{ return x * x; }}\n{helpers}")
            + &c_function(&format!("{directive} {LOOP} a[i] = h40(b[i]);"))
    };
    assert_says(&remarks("f.c", with("")), &["the call to `h32` is nested too deeply"]);
    assert_says(&compile("f.c", with(TARGET)).stdout, &[".entry", "call"]);
}

#[test]
fn values_that_feed_each_other_are_not_followed_along_every_path() {
    let choices = repeat(40, |k| format!("best = a[i] > {k} ? best : other; other = a[i] < {k} ? best : other;\n"));
    let conditions = repeat(40, |k| format!("takes |= other; other |= takes | (a[i] == {k});\n"));
    let search = |step: String| format!("int best = -1; {LOOP} {{ {step} }} *p = best;");
    let swaps = format!("for (int t = 0; t < n; t++) {{ {LOOP} b[i] = a[i] + 1; int *old = a; a = b; b = old; }}");
    for body in [
        search(format!("if (best < 0 || a[i] > a[best]) best = i; int other = i; {choices}")),
        search(format!("int other = a[i] > a[best] ? i : best; best = a[i] > 7 ? other : best; {choices}")),
        search(format!("int takes = best < 0, other = a[i] > 3; {conditions} if (takes || a[i] > a[best]) best = i;")),
        format!("int k = n; {swaps} {} {LOOP} ((int **)p)[k][i]++;", "k = m - k * 3; m = k - m;".repeat(80)),
    ] {
        assert_says(&remarks("f.c", c_function(&body)), &["remark: "]);
    }
}

#[test]
fn thirty_aliasing_arrays_in_thirty_nests_with_modulo_guards_are_offloaded() {
    let nests = repeat(30, |k| {
        let (guard, [up, left]) =
            (format!("(i + {} * j) % {} == 1", k % 4 + 1, k % 5 + 2), [(k + 1) % 30, (k + 7) % 30]);
        let statement = format!("a{k}[i * m + j] += a{up}[(i - 1) * m + j] * a{left}[i * m + j - 1];");
        format!("for (int i = 1; i < n; i++) for (int j = 1; j < m; j++) if ({guard}) {statement}\n")
    });
    let text = format!("void f(int n, int m{}) {{\n{nests}}}\n", repeat(30, |k| format!(", double *a{k}")));
    let remarks = remarks("f.c", text);
    assert!(remarks.contains("runs as a kernel") && !remarks.contains("stays on the host"), "{remarks}");
}

/// isl's count of operations does not end this one, and without a limit on time it would run for hours.
#[test]
fn an_analysis_whose_integers_grow_huge_ends() {
    let text = std::fs::read(repository("tests/limits/huge_integers.c")).unwrap();
    assert_says(&remarks("f.c", text), &["remark: "]);
}

#[test]
fn a_few_accesses_get_a_part_of_the_budget() {
    let text = std::fs::read(repository("tests/limits/many_cases.c")).unwrap();
    assert_says(&remarks("f.c", text), &["f.c:6:5: remark: loop stays on the host: it is too complex to analyse"]);
}

/// Passes that repeat until nothing changes must not count on another to finish their work.
#[test]
fn a_time_loop_compiles_with_its_exits_unstructured() {
    let (folder, step) = (Folder::new(), format!("{LOOP} {{ if (b[i] < 0) continue; a[i] = b[i] + 1; }}"));
    folder.write("f.c", c_function(&format!("for (;;) {{ {step} if (a[0] > m) break; int *t = a; a = b; b = t; }}")));
    let finished = folder.polygpu("compile --emit=ptx --disable-pass=structure-exits -Rpass-missed=.* f.c").succeed();
    assert_says(&finished.stderr, &["f.c:3:1: remark: loop stays on the host"]);
}

#[test]
fn a_function_has_a_limited_number_of_regions() {
    let text = c_function(&format!("{LOOP} a[i] = 1;\ng();\n").repeat(257));
    let remarks = remarks("f.c", text);
    assert_eq!(remarks.matches("stays on the host").count(), 1, "{remarks}");
    assert_says(&remarks, &["f.c:515:1: remark: loop stays on the host: `f` has 256 regions already"]);
}

#[test]
fn a_huge_c_source_stays_on_the_host_unless_it_needs_the_device() {
    let padding = format!("#pragma padding {}\n", "x".repeat(1 << 20)).repeat(LARGEST_SOURCE >> 20);
    let with = |directive| c_function(&format!("{directive} {LOOP} a[i] = 1;")) + &padding;
    assert_says(&remarks("f.c", with("")), &["warning: the loops of 'f.c' stay on the host", "larger than 32 MiB"]);
    assert_refused("f.c", &with(TARGET), &["the OpenMP constructs of 'f.c' cannot be compiled", "larger than 32 MiB"]);
}

#[test]
fn a_target_region_past_a_limit_is_refused() {
    for (body, error) in [
        ("a[i] += b[i] * 3;\n".repeat(20_000), "more than 200000 instructions"),
        ("if (b[i])".repeat(65) + "a[i] = 1;", "nested too deeply"),
    ] {
        assert_refused("f.c", &c_function(&format!("{TARGET} {LOOP} {{ {body} }}")), &["f.c:", ": error: ", error]);
    }
}

#[test]
fn past_a_limit_a_loop_of_the_ir_stays_on_the_host() {
    let nest = repeat(13, |k| format!("for %i{k} = 0 to %n {{\n")) + "%p = index %a, %i0, 4\nstore %p, %i12\n";
    for (body, remark) in [
        (nest + &"}\n".repeat(13), "loops are nested more than 12 deep"),
        (long_loop(50_000), "it has more than 50000 instructions"),
    ] {
        assert_says(&remarks("f.loop", loop_function(&body)), &["f.loop:3:1: remark: loop stays on the host", remark]);
    }
}

#[test]
fn a_loop_file_past_a_limit_is_refused() {
    for (body, error) in [
        ("loop {\n".repeat(100_000) + &"}\n".repeat(100_000), "nested more than 128 deep"),
        (long_loop(200_000), "more than 200000 instructions"),
        (" ".repeat(LARGEST_SOURCE), "larger than 32 MiB"),
    ] {
        assert_refused("f.loop", &loop_function(&body), &["f.loop:", ": error: ", error]);
    }
    let folder = Folder::new();
    std::os::unix::fs::symlink("/dev/zero", folder.path("endless.loop")).unwrap();
    folder.refuses("compile endless.loop", "endless.loop:1:1: error: the source is larger than 32 MiB");
}
