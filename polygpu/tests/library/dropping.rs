//! Dropped code leaves nothing behind, and takes nothing from code that lives on.

use std::{env, fs, thread};

use polygpu::{Buffer, Executable, Grid, Kernel, args};

use crate::support::{Finish, Folder};
use crate::{SAXPY, device, jit};

/// Set in the process that a test starts for itself.
const ALONE: &str = "POLYGPU_TEST_ALONE";

/// Counts are the whole process's, so the test runs again in one of its own. Gives whether this is that one.
fn is_alone(folder: impl FnOnce() -> Folder) -> bool {
    if env::var_os(ALONE).is_some() {
        return true;
    }
    let (folder, line) = (folder(), format!("--exact --nocapture {}", thread::current().name().unwrap()));
    let mut command = folder.command(env::current_exe().unwrap(), &line);
    // What a thread's cache holds would count as in use.
    let finished = command.env(ALONE, "1").env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0").succeed();
    assert!(finished.stdout.contains(" 1 passed") && finished.stderr.is_empty(), "{finished:?}");
    false
}

fn heap_bytes() -> usize {
    // SAFETY: it has no preconditions.
    let heap = unsafe { libc::mallinfo2() };
    heap.uordblks + heap.hblkhd
}

fn executable_mappings() -> Vec<String> {
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    maps.lines().filter(|line| line.contains("xp ")).map(str::to_owned).collect()
}

/// `y[i] += factor * x[i]`, where the factor is part of the code.
fn scaling(factor: u8) -> Executable {
    jit(&SAXPY.replace("fmul %a, %xi", &format!("fmul %xi, {factor}.0")), device())
}

#[track_caller]
fn run(scaling: &Executable, factor: u8) {
    let mut y = [1f32; 8];
    assert!(scaling.call("saxpy", args![y.len(), 0f32, &[1f32; 8], &mut y]).unwrap().ran_on_device());
    assert_eq!(y, [1.0 + f32::from(factor); 8]);
}

fn launch_by_hand(name: &str) {
    let code = format!(".version 6.0\n.target sm_70\n.address_size 64\n.visible .entry {name}() {{ ret; }}");
    assert!(Kernel::load(device(), &code, "missing").is_err());
    // SAFETY: it takes nothing, and does nothing.
    unsafe { Kernel::load(device(), &code, name).unwrap().launch(Grid::covering(1, 32), []) }.unwrap();
}

#[test]
fn many_programs_leave_nothing_on_the_host_or_the_simulator() {
    if !is_alone(|| Folder::new().on_simulator()) {
        return;
    }
    let round = |factor| {
        run(&scaling(factor), factor);
        launch_by_hand(&format!("idle{factor}"));
    };
    // This fills the simulator's list of freed addresses, and makes what all programs share.
    (0..1100).for_each(|_| drop(Buffer::<u8>::zeroed(device(), 1).unwrap()));
    (2..4).for_each(round);
    let held = || (polygpu_sim::driver::live_objects(), executable_mappings());
    let (before, heap_before) = (held(), heap_bytes());

    let living = scaling(4);
    run(&living, 4);
    assert!(held().0 == before.0 + 1 && held().1 != before.1, "the counts see a module and machine code");
    drop(living);
    (5..55).for_each(round);
    assert_eq!(held(), before);
    // A region's record alone has several hundred bytes. A thread of the compiler's may still be ending.
    let growth = heap_bytes().saturating_sub(heap_before);
    assert!(growth < 50 * 64, "the heap has grown by {growth} bytes");
}

#[test]
fn hip_unloads_too() {
    let on_stand_in = || {
        let mut folder = Folder::new();
        folder.use_stand_in("gfx942");
        folder
    };
    if !is_alone(on_stand_in) {
        return;
    }
    let living = scaling(2);
    run(&living, 2);
    // SAFETY: the stand-in, which stays loaded, has this function.
    let live_objects: extern "C" fn() -> usize = unsafe {
        let library = libc::dlopen(c"libamdhip64.so".as_ptr(), libc::RTLD_LAZY);
        std::mem::transmute(libc::dlsym(library, c"polygpu_sim_live_objects".as_ptr()))
    };
    let before = live_objects();
    run(&scaling(2), 2);
    assert_eq!(live_objects(), before);
    run(&living, 2);
    drop(living);
    assert_eq!(live_objects(), before - 1);
}

#[test]
fn identical_code_is_dropped_while_other_threads_call() {
    let shared = scaling(2);
    thread::scope(|scope| {
        let dropper = scope.spawn(|| (0..4).for_each(|_| run(&scaling(2), 2)));
        scope.spawn(|| (0..20).for_each(|_| run(&shared, 2)));
        while !dropper.is_finished() {
            run(&shared, 2);
        }
    });
    run(&shared, 2);
}
