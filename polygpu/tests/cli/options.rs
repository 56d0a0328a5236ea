//! The options that all commands share.

use crate::support::{Finish, Folder, repository};

#[test]
fn bad_values_are_errors_in_every_command() {
    let folder = Folder::with_sources();
    for command in ["cc", "compile", "run"] {
        for (option, message) in [
            ("--offload-arch=sm_35", "choose from sm_70"),
            ("--offload-arch=gfx803", "gfx90a, gfx942, gfx1100, gfx1201 and native"),
            ("--disable-pass=everything", "licm"),
            ("--print-after=lunch", "lunch"),
            ("-Rpass=(", "bad regular expression"),
            ("--tile=64x64", "128x64x16/8x4"),
            ("--tile=64x64x0/4x4", "from 1 to 1024"),
            ("--tile=64x64x8/5x4", "must divide"),
            ("--tile=64x64x8/16x16", "256 results"),
            ("--tile=64x64x8/1x1", "4096 threads"),
        ] {
            folder.refuses(&format!("{command} whole.c {option}"), message);
        }
    }
}

#[test]
fn native_needs_a_gpu() {
    let mut folder = Folder::with_sources();
    folder.use_stand_in("none");
    let finished = folder.polygpu("cc --offload-arch=native whole.c").env("CUDA_VISIBLE_DEVICES", "").finish();
    assert!(finished.code != 0 && finished.stderr.contains("name an architecture"), "{finished:?}");
}

#[test]
fn each_architecture_is_embedded_once() {
    let folder = Folder::with_sources().for_nvidia();
    folder.quietly("cc --offload-arch=sm_90 --offload-arch sm_70 --offload-arch=sm_90 whole.c");
    assert_eq!([".target sm_70", ".target sm_90"].map(|target| folder.read("a.out").matches(target).count()), [1, 1]);
    assert_eq!(folder.offloads_of("a.out"), 1);
}

#[test]
fn remarks_are_filtered_ordered_and_unique() {
    let folder = Folder::new();
    std::fs::copy(repository("examples/remarks.c"), folder.path("r.c")).unwrap();
    let remarks = |options: &str| folder.polygpu(&format!("cc -c r.c {options}")).succeed().stderr;
    let form = regex_lite::Regex::new(r"^r\.c:(\d+):\d+: remark: .+ \[-Rpass(-missed)?=[a-z-]+\]$").unwrap();
    let lines =
        |text: &str| -> Vec<u32> { text.lines().map(|it| form.captures(it).expect(it)[1].parse().unwrap()).collect() };

    let all = remarks("-Rpass=.* -Rpass-missed=.* --offload-arch=sm_70 --offload-arch=sm_90");
    assert!(lines(&all).is_sorted(), "{all}");
    assert_eq!(all.lines().collect::<std::collections::HashSet<_>>().len(), all.lines().count(), "{all}");
    let done = remarks("-Rpass=^offload$");
    assert!(lines(&done).contains(&11) && done.lines().all(|line| line.ends_with("[-Rpass=offload]")), "{done}");
    let missed = lines(&remarks("-Rpass-missed=offload|scop"));
    assert!([16, 21, 24].iter().all(|line| missed.contains(line)), "{missed:?}");
    assert_eq!(remarks("-Rpass=no-such-pass"), "");
}

#[test]
fn a_pass_can_be_shown_and_disabled() {
    let folder = Folder::with_sources();
    let printed = folder.polygpu("cc --print-after=licm whole.c").succeed().stderr;
    assert!(printed.contains("licm") && printed.contains("func @"), "{printed}");
    folder.quietly("cc --disable-pass=offload whole.c");
    assert_eq!(folder.offloads_of("a.out"), 0);
}

/// The simulator is the newest device, so the other programs' tests run only the newest code.
#[test]
fn code_for_older_devices_gives_the_same_results() {
    let folder = Folder::new().for_nvidia();
    let [fused, sweeps] =
        ["fused_products", "sweeps"].map(|name| repository(&format!("tests/programs/tuned/{name}.c")));
    for flags in ["--offload-arch=sm_70", "--offload-arch=sm_80", "--tile=24x20x6/3x4"] {
        folder.polygpu(&format!("cc -O2 -ffp-contract=fast {flags} -o ours")).arg(&fused).arg("-lm").succeed();
        assert_eq!(folder.program("ours").succeed().stdout, "ok\n", "{flags}");
    }
    folder.gcc("-O2 -ffp-contract=off -o theirs").arg(&sweeps).succeed();
    folder.polygpu("cc -O2 -ffp-contract=off --offload-arch=sm_70 -o ours").arg(&sweeps).succeed();
    assert_eq!(folder.program("ours").succeed(), folder.program("theirs").succeed());
}

#[test]
fn the_tile_sets_the_block_and_not_the_result() {
    let folder = Folder::new();
    let source = repository("examples/matmul.c");
    folder.gcc("-ffp-contract=off -o theirs").arg(&source).succeed();
    folder.polygpu("cc -ffp-contract=off --tile=32x16x4/2x4 -o ours").arg(&source).succeed();
    assert_eq!(folder.program("ours").arg("50").succeed(), folder.program("theirs").arg("50").succeed());
    // Two by four blocks of 64 threads, of which the simulator counts those that touch memory.
    let threads = folder.take_stats().counts("multiply", "max_threads").max().unwrap();
    assert!((13 * 25..=512).contains(&threads), "{threads}");
}

#[test]
fn the_remark_names_the_tensor_cores_that_a_tile_suits() {
    let folder = Folder::new().for_nvidia();
    folder.write(
        "product.c",
        "void multiply(int n, double a[n][n], double b[n][n], double c[n][n]) {
             for (int i = 0; i < n; i++)
                 for (int j = 0; j < n; j++)
                     for (int k = 0; k < n; k++) c[i][j] += a[i][k] * b[k][j];
         }",
    );
    for (tile, named, used) in [
        ("16x8x8/2x2", Some("sm_80 and later"), [true, true]),
        ("8x8x8/1x2", Some("sm_80 to sm_89"), [true, false]),
        ("16x8x4/2x2", Some("sm_80 to sm_89"), [true, false]),
        ("16x8x6/2x2", None, [false, false]),
        ("24x20x8/3x4", None, [false, false]),
    ] {
        for (arch, is_used) in ["sm_80", "sm_90"].into_iter().zip(used) {
            let flags = format!("-ffp-contract=fast --tile={tile} --offload-arch={arch} -Rpass=tensor-cores");
            let output = folder.polygpu(&format!("compile product.c --emit=ptx -o - {flags}")).succeed();
            assert_eq!(output.stdout.contains("mma."), is_used, "{flags}");
            let remark = output.stderr.split_once("tensor cores of ").and_then(|(_, rest)| rest.split_once(" ["));
            assert_eq!(remark.map(|(architectures, _)| architectures), named, "{flags}");
        }
    }
}
