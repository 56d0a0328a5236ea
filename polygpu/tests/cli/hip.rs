//! Programs on HIP: the choice of a GPU, and what goes wrong. They run on the stand-in.

use std::fs;
use std::os::unix::fs::symlink;

use crate::PRINTED;
use crate::support::{Finish, Finished, Folder};

/// Its data construct opens the device before any kernel is named.
const TARGET: &str = r#"#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
static int depth(int n) { return n ? depth(n - 1) % 1000 * 3 + 1 : 0; }
int main(int count, char **arguments) {
    int a[200], lines = atoi(arguments[1]), limit = atoi(arguments[2]);
#pragma omp target data map(from: a)
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 200; i++) {
        a[i] = depth(i);
        for (int line = 0; i == 7 && line < lines; line++) printf("%s %900d\n", "line", line);
        assert(i < limit);
    }
    printf("%d\n", a[199]);
}
"#;

/// Steps of a time loop on a window of a matrix, whose rows are long enough for the driver's copy of rectangles.
const STEPS: &str = r#"#include <stdio.h>
#include <stdlib.h>
static unsigned a[4][300], b[4][300];
void steps(int count, int n) {
    for (int step = 0; step < count; step++) {
        for (int i = 1; i < 3; i++)
            for (int j = 0; j < n; j++) b[i][j] = a[3 - i][n - 1 - j] * 3 + j;
        for (int i = 1; i < 3; i++)
            for (int j = 0; j < n; j++) a[i][j] += b[i][j] >> 1;
    }
}
int main(int count, char **arguments) {
    steps(atoi(arguments[1]), 280);
    printf("%u %u %u\n", a[1][3], a[2][279], b[2][280]);
}
"#;

impl Folder {
    /// With `a.out`, built from this text.
    fn for_hip(source: &str, options: &str) -> Folder {
        let mut folder = Folder::with_sources();
        folder.use_stand_in("none");
        folder.write("program.c", source);
        folder.quietly(&format!("cc -O1 {options} program.c"));
        folder
    }

    /// Runs `a.out` where there are these GPUs of AMD's, and none of NVIDIA's.
    fn run_on(&mut self, gpus: &str, device: &str, arguments: &str) -> Finished {
        self.use_stand_in(gpus);
        self.command("./a.out", arguments).env("POLYGPU_DEVICE", device).env("CUDA_VISIBLE_DEVICES", "-1").finish()
    }
}

fn whole() -> String {
    [crate::SCALE, crate::MAIN].concat()
}

#[track_caller]
fn expect(finished: &Finished, code: i32, stdout: &str, stderr: &str) {
    let is_expected = finished.stderr.contains(stderr) && finished.stderr.is_empty() == stderr.is_empty();
    assert!(finished.code == code && finished.stdout == stdout && is_expected, "{finished:?}");
}

#[test]
fn one_binary_takes_the_first_gpu_that_it_has_code_for() {
    let mut folder = Folder::for_hip(&whole(), "--offload-arch=gfx942 --offload-arch=sm_90 --offload-arch=gfx1100");
    for (gpus, device, offloaded) in [
        ("gfx942", "auto", 1),
        ("gfx1036,gfx1100", "auto", 1),
        ("gfx90a,gfx942", "hip", 1),
        ("gfx942", "sim", 1),
        ("none", "auto", 0),
    ] {
        expect(&folder.run_on(gpus, device, ""), 0, PRINTED, "");
        assert_eq!(folder.take_stats().offloaded("scale"), offloaded, "{gpus} {device}");
    }
    expect(&folder.run_on("none", "hip", ""), 1, "", "hipErrorNoDevice");
}

#[test]
fn a_gpu_without_code_gets_advice() {
    let mut folder = Folder::for_hip(&whole(), "--offload-arch=gfx942");
    let advice = "the GPU is a gfx1201, and the code is for gfx942: add --offload-arch=gfx1201\n";
    expect(&folder.run_on("gfx1201", "hip", ""), 1, "", &format!("program.c:2: in `scale`: {advice}"));
    expect(&folder.run_on("gfx1201", "auto", ""), 0, PRINTED, &format!("warning: running on the host, since {advice}"));
    expect(&folder.run_on("gfx906", "hip", ""), 1, "", "gfx906, for which there is no --offload-arch");
    expect(&folder.run_on("gfx942", "sim", ""), 1, "", "add --offload-arch=sm_90");
}

#[test]
fn a_program_without_code_for_amd_leaves_hip_alone() {
    let mut folder = Folder::for_hip(TARGET, "-fopenmp");
    folder.use_stand_in("gfx942");
    let mut automatic = folder.command("./a.out", "0 200");
    // The first call would be reported.
    automatic.env("POLYGPU_DEVICE", "auto").env("CUDA_VISIBLE_DEVICES", "-1").env("POLYGPU_HIP_FAIL", "1");
    expect(&automatic.finish(), 0, "1333\n", "");
    expect(&folder.run_on("gfx942", "hip", "0 200"), 1, "", "add --offload-arch=gfx942");
}

#[test]
fn the_library_is_found_under_each_name_and_in_rocms_folder() {
    let mut folder = Folder::for_hip(&whole(), "--offload-arch=gfx942");
    folder.use_stand_in("gfx942");
    let library = std::env::current_exe().unwrap().with_file_name("libhip_stand_in.so");
    fs::create_dir_all(folder.path("rocm/lib")).unwrap();
    // Files that are no libraries hide whatever this machine has installed.
    let names = ["libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"];
    names.iter().for_each(|name| folder.write(name, "no library"));
    let run = || folder.program("a.out").env("LD_LIBRARY_PATH", ".").env("ROCM_PATH", "rocm").finish();
    expect(&run(), 1, "", "POLYGPU_DEVICE=hip: cannot load the HIP runtime");
    for path in names.iter().flat_map(|name| [name.to_string(), format!("rocm/lib/{name}")]) {
        _ = fs::remove_file(folder.path(&path));
        symlink(&library, folder.path(&path)).unwrap();
        expect(&run(), 0, PRINTED, "");
        fs::remove_file(folder.path(&path)).unwrap();
        folder.write(&path, "no library");
    }
}

#[test]
fn target_regions_recurse_print_and_fail() {
    let mut folder = Folder::for_hip(TARGET, "-fopenmp --offload-arch=gfx1100,gfx942");
    let lines = |count| (0..count).map(|line| format!("line {line:900}\n")).collect::<String>();
    for gpus in ["gfx942", "gfx90a,gfx1100"] {
        expect(&folder.run_on(gpus, "auto", "2 200"), 0, &(lines(2) + "1333\n"), "");
        assert!(folder.take_stats().counts("main", "launches").sum::<u64>() > 0);
        let failed = folder.run_on(gpus, "auto", "0 199");
        assert!(failed.stdout.contains("program.c:12") && failed.stdout.contains("i < limit"), "{failed:?}");
        expect(&failed, 1, &failed.stdout, "program.c:8: in `main`: its kernel stopped at a trap");
    }
    expect(&folder.run_on("gfx90a", "auto", "1 200"), 0, &(lines(1) + "1333\n"), "add --offload-arch=gfx90a");
}

#[test]
fn output_beyond_the_console_is_lost_with_a_warning() {
    let source = TARGET.replace(r#""%s %900d\n", "line""#, &format!(r#""%s %d\n", "{}""#, "x".repeat(4000)));
    let finished = Folder::for_hip(&source, "-fopenmp --offload-arch=gfx942").run_on("gfx942", "hip", "2200 200");
    let numbers: Vec<usize> =
        finished.stdout.lines().map(|line| line.rsplit(' ').next().unwrap().parse().unwrap()).collect();
    let (last, printed) = numbers.split_last().unwrap();
    assert!((2000..2200).contains(&printed.len()) && printed.iter().copied().eq(0..printed.len()) && *last == 1333);
    expect(&finished, 0, &finished.stdout, "a kernel printed more than 8 MiB");
}

#[test]
fn a_long_time_loop_is_replayed_from_a_graph() {
    let mut folder = Folder::for_hip(STEPS, "--offload-arch=gfx942 --disable-pass=fold-launches,time-tile");
    let on_host = folder.run_on("gfx942", "host", "300");
    assert_eq!(folder.command("./a.out", "300").env("POLYGPU_HIP_LOG", "launches").finish(), on_host);
    let launches: u64 = folder.take_stats().counts("steps", "launches").sum();
    assert!(launches == 600 && folder.read("launches").lines().count() < 300, "{launches}");
}

#[test]
fn whichever_call_fails_the_results_are_right_or_the_program_stops() {
    let mut folder = Folder::for_hip(STEPS, "--offload-arch=gfx942");
    let on_host = folder.run_on("gfx942", "host", "2");
    for code in [2, 999] {
        for call in 1.. {
            let mut program = folder.command("./a.out", "2");
            program.env("POLYGPU_DEVICE", "auto").env("POLYGPU_HIP_FAIL", format!("{call}:{code}"));
            let finished = program.finish();
            if finished.code != 0 {
                expect(&finished, 1, "", "its results could not be copied back");
                continue;
            }
            assert_eq!(finished.stdout, on_host.stdout, "{finished:?}");
            if finished.stderr.is_empty() {
                assert!(call > 20 && folder.take_stats().offloaded("steps") == 1);
                break;
            }
        }
    }
}
