//! The cost model, the settings that overrule it, and what the stats say.

use polygpu_abi::{Decline, Estimate};
use polygpu_runtime::RUNTIME;
use serde_json::json;

use crate::process::{FORCED, in_process, in_processes};
use crate::region::{Operand, Region, matrix, min_work, small_region_is_offloaded};

fn estimated(launches: f64, threads: f64, work: f64) -> bool {
    small_region_is_offloaded(|region| region.estimate = Estimate { launches, threads, work })
}

#[test]
fn a_region_is_offloaded_only_when_that_is_faster() {
    let outcome = in_process("POLYGPU_DEVICE=sim", || {
        assert!(estimated(1.0, 1e6, 1e7));
        assert!(!estimated(1.0, 1e6, 1e4), "too little work");
        assert!(!estimated(1e4, 1e6, 1e7), "too many launches");
        assert!(!estimated(1.0, 32.0, 1e7), "too few threads");
        assert!(!estimated(1.0, 1e6, f64::NAN));
        let mut elements = vec![0; 3_000_000];
        let mut streaming = Region::in_place(&mut elements);
        streaming.estimate.work = 1e7;
        assert!(!streaming.increment(), "too much to copy");
    });
    outcome.expect(json!({ "offloaded": 1, "declined": 5, "last_decline": "the device would be slower" }));
}

#[test]
fn a_mostly_sequential_region_must_be_forced() {
    let [automatic, forced] = in_processes(["POLYGPU_DEVICE=sim", FORCED], |_| {
        small_region_is_offloaded(|region| (region.estimate.work, region.image.mostly_sequential) = (1e12, true));
    });
    automatic.expect(json!({ "offloaded": 0, "last_decline": "its deepest loop nest is sequential" }));
    forced.expect(json!({ "offloaded": 1, "last_decline": null }));
}

#[test]
fn min_work_spares_calls_unless_all_are_counted_or_forced() {
    let settings = [
        "POLYGPU_STATS= POLYGPU_DEVICE=host",
        "POLYGPU_STATS= POLYGPU_OFFLOAD=never",
        "POLYGPU_STATS=",
        "POLYGPU_STATS= POLYGPU_OFFLOAD=always",
        "POLYGPU_DEVICE=host",
    ];
    let outcomes = in_processes(settings, |case| {
        assert_eq!(min_work(), 0.0);
        let image = Region::in_place(&mut [0]).image.encode();
        // SAFETY: see the crate's comment.
        unsafe { (RUNTIME.decline)(image.as_ptr(), Decline::TooSmall as i64) };
        let infinite = f64::INFINITY..=f64::INFINITY;
        assert!([infinite.clone(), infinite, 1e4..=1e6, 0.0..=0.0, 0.0..=0.0][case].contains(&min_work()));
    });
    assert!(outcomes[..4].iter().all(|outcome| outcome.stats().is_null()));
    outcomes[4].expect(json!({ "declined": 1, "last_decline": "offloading is turned off" }));
}

#[test]
fn without_a_gpu_the_first_worthwhile_run_ends_all_calls() {
    let outcome = in_process("POLYGPU_STATS= CUDA_VISIBLE_DEVICES=-1", || {
        // Each run would gain a tenth of a second.
        let runs = (1..100).find(|_| !estimated(1.0, 1e6, 6e8) && min_work().is_infinite());
        assert_eq!(runs, Some(6));
    });
    assert!(outcome.stats().is_null());
}

#[test]
fn a_dry_run_counts_at_full_size_and_leaves_the_work_to_the_host() {
    let outcome = in_process("POLYGPU_DEVICE=sim-dry POLYGPU_OFFLOAD=always", || {
        let mut element = 5;
        assert!(!Region::new(&[Operand::output(&mut element, &matrix(100_000, 32, 32))]).run(|run| {
            run.increment(100_000, 32);
            run.increment(0, 32);
            run.written(0, &[(0, 99_999, 1), (0, 31, 2)]);
        }));
        assert_eq!(element, 5);
    });
    // The hull of what is written lacks the last element, and the status has two words.
    outcome.expect(json!({ "offloaded": 0, "dry_runs": 1, "launches": 1, "bytes_to_host": 100_000 * 32 * 4 - 4 + 8 }));
    // The grid was lowered to the device's limit.
    outcome.expect(json!({ "max_threads": 65_535 * 32 }));
}

#[test]
fn stats_describe_regions_and_kernels() {
    const FILE: &str = "a \"b\"\\\n\u{1}é.c";
    let outcome = in_process(FORCED, || {
        assert!((0..2).all(|_| small_region_is_offloaded(|region| region.image.file = FILE.into())));
        // The file goes where the program was when the runtime read its settings.
        std::fs::create_dir("elsewhere").and_then(|()| std::env::set_current_dir("elsewhere")).unwrap();
    });
    outcome.expect(json!({ "file": FILE, "line": 12, "function": "work", "offloaded": 2, "declined": 0 }));
    outcome.expect(json!({ "bytes_to_device": 800, "bytes_to_host": 816, "max_threads": 100, "shared_bytes": 0 }));
    outcome.expect(json!({ "global_load_bytes": 2 * 416, "mma_instructions": 0, "kernel_seconds": null }));
    let kernel = &outcome.stats()["regions"][0]["kernels"][0];
    assert_eq!([&kernel["name"], &kernel["launches"]], [&json!("increment"), &json!(2)]);
}
