//! Each rank of an MPI job has a device and a statistics file of its own.

use std::process::Command;

use serde_json::Value;

use crate::support::{Finish, Folder, repository};

fn with_devices(command: &mut Command, count: u32) -> &mut Command {
    command
        .env("POLYGPU_DEVICE", "sim")
        .env("POLYGPU_SIM_DEVICES", count.to_string())
        .env("POLYGPU_STATS", "stats.json")
}

fn stats(folder: &Folder, name: &str) -> Value {
    serde_json::from_str(&folder.read(name)).unwrap()
}

#[test]
fn two_ranks_under_mpirun() {
    let (folder, source) = (Folder::new(), repository("examples/mpi_heat.c"));
    folder.polygpu("cc -O2 -Wall -Werror -o ours").arg(&source).env("POLYGPU_CC", "mpicc.mpich").succeed();
    folder.command("mpicc.mpich", "-O2 -o theirs").arg(&source).succeed();
    let [theirs, ours] = ["./theirs", "./ours"].map(|program| {
        let mut mpirun = folder.command("mpirun.mpich", "-launcher fork -hosts localhost -n 2");
        // The ranks talk through shared memory only.
        with_devices(mpirun.arg(program).env("UCX_TLS", "self,sm"), 2).succeed().stdout
    });
    assert!(ours == theirs && ours.starts_with("heat: "), "{ours} {theirs}");
    for rank in 0..2 {
        let stats = stats(&folder, &format!("stats.{rank}.json"));
        assert_eq!([&stats["rank"], &stats["device_index"]], [rank, rank]);
        let regions = stats["regions"].as_array().unwrap();
        assert!(regions.iter().any(|region| region["function"] == "sweep" && region["offloaded"] == 4), "{stats}");
    }
}

#[test]
fn the_variables_of_other_launchers_and_a_choice_by_hand() {
    const SLURM: &str = "SLURM_LOCALID=1 SLURM_PROCID=9 SLURM_STEP_NUM_TASKS=16";
    const OPEN_MPI: &str = "OMPI_COMM_WORLD_LOCAL_RANK=5 OMPI_COMM_WORLD_RANK=13 OMPI_COMM_WORLD_SIZE=16";
    let folder = Folder::with_sources();
    folder.quietly("cc whole.c");
    for (variables, file, device) in [
        (SLURM.to_owned(), "stats.9.json", 1),
        (format!("{SLURM} {OPEN_MPI}"), "stats.13.json", 2),
        (format!("{OPEN_MPI} POLYGPU_DEVICE_INDEX=0"), "stats.13.json", 0),
        ("SLURM_LOCALID=0 SLURM_PROCID=0 POLYGPU_DEVICE_INDEX=2".to_owned(), "stats.json", 2),
    ] {
        with_devices(&mut folder.command("env", &format!("{variables} ./a.out")), 3).succeed();
        let stats = stats(&folder, file);
        assert_eq!([&stats["device_index"], &stats["regions"][0]["offloaded"]], [device, 1], "{variables}");
    }
    let finished = with_devices(folder.program("a.out").env("POLYGPU_DEVICE_INDEX", "3"), 3).finish();
    assert!(finished.code == 1 && finished.stderr.contains("POLYGPU_DEVICE_INDEX is 3"), "{finished:?}");
}
