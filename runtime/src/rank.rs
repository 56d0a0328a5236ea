//! This process's place in an MPI job, from the variables that its launcher sets. MPI itself need not have started.

use std::env;
use std::path::PathBuf;

/// For each launcher: the rank on this machine, the rank in the job, and the size of the job. Slurm is last, since
/// `mpirun` inside a Slurm job passes Slurm's variables on.
const LAUNCHERS: [[&str; 3]; 4] = [
    ["OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"],
    ["MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"],
    ["MPI_LOCALRANKID", "PMI_RANK", "PMI_SIZE"],
    ["SLURM_LOCALID", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"],
];

#[derive(Clone, Copy)]
pub struct Rank {
    pub local: usize,
    pub global: usize,
}

impl Rank {
    /// None unless the job has several ranks.
    pub fn of_this_process() -> Option<Rank> {
        let number = |name: &str| env::var(name).ok()?.parse::<usize>().ok();
        let read = |[local, global, size]: [&str; 3]| Some((number(local)?, number(global)?, number(size)?));
        let (local, global, size) = LAUNCHERS.into_iter().find_map(read)?;
        (size > 1).then_some(Rank { local, global })
    }

    /// `stats.3.json` for `stats.json`. A device or a pipe serves all ranks.
    pub fn own_file(self, path: PathBuf) -> PathBuf {
        if path.starts_with("/dev") && !path.starts_with("/dev/shm") || path.exists() && !path.is_file() {
            return path;
        }
        let mut name = path.file_stem().unwrap_or_default().to_owned();
        name.push(format!(".{}", self.global));
        path.with_file_name(name).with_added_extension(path.extension().unwrap_or_default())
    }
}
