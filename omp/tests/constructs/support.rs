//! Runs a target region on the simulator, in each way in which it may be compiled.

use std::path::PathBuf;
use std::process::Command;

use polygpu_abi::openmp::TargetKernel;
use polygpu_arch::Arch;
use polygpu_codegen::ptx;
use polygpu_ir::{Function, Linkage, Module, Omp, Op, Remarks, Type, parse, verify};
use polygpu_omp::device_runtime::names::Mode;
use polygpu_omp::{link_device_runtime, lower};
use polygpu_opt as opt;
use polygpu_sim::{Counters, Device, Shape};

const PRELUDE: &str = "version 1 openmp
    import func @omp_get_thread_num() -> i32
    import func @omp_get_num_threads() -> i32
    import func @omp_get_team_num() -> i32
    import func @omp_get_level() -> i32

    func @put(%out: ptr, %slot: i32, %value: i32) {
      %place = index %out, %slot, 8
      %wide = sext %value to i64
      store %place, %wide
    }
    func @count(%out: ptr, %slot: i32, %amount: i32) {
      %place = index %out, %slot, 8
      %wide = sext %amount to i64
      %before = atomic_update add %place, %wide
    }";

/// For a region with side effects outside its parallel regions.
pub const WITH_MAIN_THREAD: &[Mode] = &[Mode::Generic, Mode::Specialized];
pub const ALL_MODES: &[Mode] = &[Mode::Generic, Mode::Specialized, Mode::Spmd];

/// A region of one parameter, `%out`, which points to `i64`s that start as zero. `;` ends a line.
pub struct Region {
    builds: Vec<(String, TargetKernel)>,
}

impl Region {
    /// `items` are the other functions and the variables.
    pub fn new(modes: &[Mode], items: &str, body: &str) -> Region {
        let text = format!("{PRELUDE}\n{items}\nkernel func @region(%out: ptr) {{\n{body}\n}}").replace(';', "\n");
        let builds = modes.iter().flat_map(|&mode| [false, true].map(|optimizes| build(&text, mode, optimizes)));
        Region { builds: builds.collect() }
    }

    /// The outcome of each build, plain and optimized, in the order of the modes.
    pub fn try_run(&self, teams: u32, threads: u32, slots: usize) -> Vec<Result<(Vec<i64>, Counters), String>> {
        let run = |(seed, (code, launch)): (usize, &(String, TargetKernel))| {
            let mut device = Device::new();
            device.set_order_seed(seed as u64);
            let module = device.load(code).unwrap_or_else(|error| panic!("{error}\n{code}"));
            let scratch = device.allocate(launch.scratch_bytes(threads.into()) as usize * teams as usize + 1).unwrap();
            let out = device.upload(&vec![0i64; slots]).unwrap();
            let threads = if launch.max_threads == 1 { 1 } else { threads };
            let (kernel, shape) =
                (device.kernel(module, "region").unwrap(), Shape::linear(teams, threads + launch.extra_threads));
            let counters =
                device.launch(kernel, shape, &[scratch.into(), out.into()]).map_err(|error| error.to_string())?;
            Ok((device.download(out, slots).unwrap(), counters))
        };
        self.builds.iter().enumerate().map(run).collect()
    }

    #[track_caller]
    pub fn gives(&self, teams: u32, threads: u32, expected: &[i64]) -> &Region {
        for (build, outcome) in self.try_run(teams, threads, expected.len()).into_iter().enumerate() {
            let found = outcome.map(|(values, _)| values);
            assert_eq!(found.as_deref(), Ok(expected), "build {build}, {teams} teams of {threads} threads");
        }
        self
    }

    /// Checks that ptxas takes every build without a warning.
    pub fn assembles(&self) {
        let ptxas = PathBuf::from(std::env::var_os("POLYGPU_CUDA_BIN").unwrap_or_default()).join("ptxas");
        let folder = tempfile::tempdir().unwrap();
        for (code, _) in &self.builds {
            std::fs::write(folder.path().join("test.ptx"), code).unwrap();
            let output = Command::new(&ptxas).args(["-arch=sm_70", "test.ptx"]).current_dir(&folder).output().unwrap();
            let complaints = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.success() && complaints.is_empty(), "{complaints}\n{code}");
        }
    }
}

fn simplify(f: &mut Function, remarks: &mut Remarks) {
    for _ in 0..3 {
        for pass in [opt::promote_scalars, opt::fold, opt::structure_exits, opt::cse_memory, opt::dce] {
            pass(f, remarks);
        }
    }
    opt::licm(f, opt::LicmMode::Full, remarks);
    for pass in [opt::induction, opt::unroll, opt::fold, opt::dce] {
        pass(f, remarks);
    }
}

/// An optimized build has the general passes at every stage, which shows that they respect the constructs.
fn build(text: &str, mode: Mode, optimizes: bool) -> (String, TargetKernel) {
    let mut module = parse(text, "test.loop").unwrap_or_else(|error| panic!("{error}\n{text}"));
    let optimize = |module: &mut Module| {
        if optimizes {
            opt::inline(module, &|_| true, &mut simplify, &mut Remarks::default());
        }
        opt::remove_unused(module);
        verify(module).unwrap_or_else(|error| panic!("{error}\n{module}"));
    };
    optimize(&mut module);
    lower(&mut module).unwrap();
    for kernel in module.functions.iter_mut().filter(|f| matches!(f.linkage, Linkage::Kernel { .. })) {
        let (_, init) = Mode::of(kernel).unwrap();
        let constant = kernel.create(Op::Const(mode as i64), &[], &[Type::I32], kernel.loc);
        kernel.insert(kernel.body(), 0, constant);
        kernel[init].args[0] = kernel[constant].results[0];
        // A kernel that is just one parallel region needs no barriers around it.
        let rest = kernel.insts(kernel.body()).iter().filter(|&&inst| !matches!(kernel[inst].op, Op::Const(_)));
        if let [_, region, _] = rest.copied().collect::<Vec<_>>()[..]
            && optimizes
            && mode == Mode::Spmd
            && kernel[region].op == Op::Omp(Omp::Parallel)
        {
            kernel[region].op = Op::Omp(Omp::AlignedParallel);
        }
    }
    optimize(&mut module);
    let launch = link_device_runtime(&mut module, Arch::DEFAULT).unwrap().pop().unwrap();
    polygpu_math::lower_math(&mut module);
    optimize(&mut module);
    (ptx::print(&module, Arch::DEFAULT).unwrap(), launch)
}
