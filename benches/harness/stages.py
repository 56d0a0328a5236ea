"""What the hardware check measures. Nothing else runs while something is timed."""

import json
import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from . import tools
from .device_tests import judge
from .outputs import Wrong, compare, labelled_numbers
from .process import Failure, in_parallel
from .programs import SUPPORT, Program
from .runs import Json, Run
from .session import Session

FORCED = {"POLYGPU_DEVICE": "cuda", "POLYGPU_OFFLOAD": "always"}
# Calls of the hot function when kernels are timed. The first is a warm-up.
ROUNDS = 4
# Each process has a context of its own on the device, of some hundred megabytes.
PARALLEL_TESTS = 8


def set_up(session: Session) -> bool:
    """Builds the probe and has it identify the device, which it is the first to start."""

    def build() -> None:
        tools.compile_support(session.scratch, session.tool)
        tools.build_driver_program(SUPPORT / "probe.cpp", session.scratch / "probe", session.tool)
        session.results["nvcc"] = session.tool([tools.cuda_tool("nvcc"), "--version"]).stdout.splitlines()[-1]

    def first_start() -> Json:
        finished = session.tool([session.scratch / "probe", "start"])
        session.results["device"] = json.loads(finished.stdout)
        if "simulator" in session.results["device"]["name"] and not session.rehearsal:
            raise Failure("the driver is the simulator, whose times mean nothing: use --rehearse")
        numbers = labelled_numbers(finished.stderr)
        return {"costs": {name: {"seconds": values[0]} for name, values in numbers.items()}}

    return session.attempt("probe", "", "build", build) and session.attempt("probe", "", "first start", first_start)


def device_tests(session: Session) -> None:
    def test(program: Program) -> None:
        wanted = "ok\n" if program.lines("reference") == ["none"] else session.run(program, "host", "").stdout
        judge(program, session.run(program, "polygpu", "", FORCED), wanted)

    programs = session.bundle.programs("tests")
    in_parallel(lambda it: session.attempt(it.name, "", "forced", partial(test, it)), programs, PARALLEL_TESTS)


def costs(session: Session) -> None:
    copied, launches = (1 << 16, 10) if session.rehearsal else (1 << 29, 2000)

    def medians(arguments: list[str], processes: int = 1) -> Json:
        stderr = "".join(session.probe(arguments).stderr for _ in range(processes))
        numbers = labelled_numbers(stderr)
        return {"costs": {name: {"seconds": statistics.median(values)} for name, values in numbers.items()}}

    def loading(environment: Mapping[str, str], passes: int) -> Json:
        programs = [program for program in session.timed_programs() if session.bundle.ptx(program).exists()]
        # The first load also starts the driver's compiler, and is left out.
        files = [session.bundle.ptx(program) for program in programs[:1] + programs]
        for _ in range(passes):
            stderr = session.probe(["load", *files], {"CUDA_MODULE_LOADING": "EAGER", **environment}).stderr
        times = labelled_numbers(stderr).get("load", [])
        names = ["first load", *(program.name for program in programs)]
        rows = zip(names, files, times, strict=False)
        return {"modules": {name: {"bytes": file.stat().st_size, "seconds": time} for name, file, time in rows}}

    session.attempt("probe", "", "copy", lambda: medians(["copy", str(copied)]) | {"bytes": copied})
    session.attempt("probe", "", "launch", partial(medians, ["launch", str(launches)]))
    session.attempt("probe", "", "later start", partial(medians, ["start"], 3))
    session.attempt("probe", "", "compile", partial(loading, {"CUDA_CACHE_DISABLE": "1"}, 1))
    session.attempt("probe", "", "load from cache", partial(loading, {}, 2))


def build_baselines(session: Session) -> None:
    support, arch = session.scratch / "bench.o", session.results["device"]["arch"]

    def cuda(program: Program) -> None:
        executable = session.executable(program, "cuda")
        tools.build_baseline_module(program, executable, arch, session.rehearsal, session.tool)
        tools.build_baseline(program, executable, support, runner=session.tool)

    def cublas(program: Program) -> Json:
        failures = []
        for flags in tools.cublas_flags():
            try:
                tools.build_baseline(program, session.executable(program, "cublas"), support, flags, session.tool)
                return {}
            except Failure as failure:
                failures.append(failure)
        if session.rehearsal:
            return {"status": "skipped", "message": f"no cuBLAS here: {failures[0]}"}
        raise failures[0]

    builders: dict[str, Callable[[Program], Json | None]] = {"cuda": cuda, "cublas": cublas}
    jobs = [(it, variant) for variant in builders for it in session.timed_programs() if variant in it.baselines()]
    in_parallel(lambda job: session.attempt(job[0].name, "", job[1], partial(builders[job[1]], job[0])), jobs)


def kernels(session: Session) -> None:
    for program in session.timed_programs():
        for size in program.sizes("full"):
            for variant in [*program.baselines(), "polygpu"]:
                session.attempt(program.name, size, variant, partial(_time_kernels, session, program, variant, size))


def sweep(key: str, session: Session) -> None:
    for program in session.timed_programs():
        for size in program.sizes("full")[:1]:
            for variant in program.sweep(key):
                session.attempt(program.name, size, variant, partial(_time_kernels, session, program, variant, size))


def end_to_end(size_name: str, repeats: int, session: Session) -> None:
    """At full size the host's build may take hours, so it runs after all the others."""
    jobs = [
        (program, size, variant)
        for program in session.timed_programs()
        for size in program.sizes(size_name)
        for variant in ["host", *program.baselines(), "default", "forced"]
        # At the small size, starting the device is all that these would show.
        if size_name != "small" or variant in ("host", "default")
    ]
    if size_name == "full":
        jobs.sort(key=lambda job: job[2] == "host")
    for program, size, variant in jobs:
        measure = partial(_time_whole_runs, session, program, variant, size, repeats)
        session.attempt(program.name, size, variant, measure)


def _time_kernels(session: Session, program: Program, variant: str, size: str) -> Json:
    if skipped := _unrehearsable(session, variant):
        return skipped
    run = session.run(program, variant, size, {**FORCED, "BENCH_ROUNDS": str(ROUNDS)})
    record = _check(session, program, variant, size, ROUNDS, run)
    record |= {name: run.numbers[name][0] for name in ("operations", "bytes") if name in run.numbers}
    if variant in program.baselines():
        return record | {"kernel_seconds": _warm_median(run.numbers["kernel_seconds"])}
    run.require_offloading()
    # A region that runs more than once in a round may differ from run to run, so it gets its mean.
    calls = run.numbers.get("call_seconds", [])
    rounds = len(calls) or 1
    seconds = sum(
        _warm_median(region["kernel_seconds_by_run"])
        if region["offloaded"] == rounds
        else region["kernel_seconds"] / rounds
        for region in run.offloaded()
        if region["launches"]
    )
    record |= {"kernel_seconds": seconds, "call_seconds": _warm_median(calls) if calls else None}
    return record | {"rounds": rounds, "regions": run.regions()}


def _warm_median(seconds: list[float]) -> float:
    return statistics.median(seconds[1:] or seconds)


def _time_whole_runs(session: Session, program: Program, variant: str, size: str, repeats: int) -> Json:
    if skipped := _unrehearsable(session, variant):
        return skipped
    build, settings = {"default": ("polygpu", {}), "forced": ("polygpu", FORCED)}.get(variant, (variant, {}))
    # Counting turns off the size test in the C text, which is what the small size is there to time.
    counted = session.stage != "small"
    runs = [session.run(program, build, size, settings, counted) for _ in range(repeats)]
    record: Json = {}
    for run in runs:
        record = _check(session, program, variant, size, 1, run)
        if variant == "forced":
            run.require_offloading()
    calls = [seconds for run in runs for seconds in run.numbers.get("call_seconds", [])]
    record |= {"process_seconds": min(run.seconds for run in runs), "call_seconds": min(calls, default=None)}
    return record | {"all_process_seconds": [run.seconds for run in runs], "stats": runs[-1].stats}


def _check(session: Session, program: Program, variant: str, size: str, rounds: int, run: Run) -> Json:
    """Compares with the first build that finished the same work: the host's, or else the CUDA baseline."""
    first, wanted = session.references.setdefault((program.name, size, rounds), (variant, run.stdout))
    try:
        compare(run.stdout, wanted, exact_results=False, tolerance=program.tolerance())
    except Wrong as wrong:
        raise Wrong(f"against {first}: {wrong}") from None
    return {"checked_against": None if first == variant else first}


def _unrehearsable(session: Session, variant: str) -> Json | None:
    if session.rehearsal and variant == "cublas":
        return {"status": "skipped", "message": "cuBLAS does not run on the simulator"}
    return None


@dataclass(frozen=True)
class Stage:
    name: str
    # The most that it may take of the whole budget, so that hanging programs cannot starve the later stages.
    share: float
    run: Callable[[Session], None]


# The most valuable first. The last one takes the time that is left.
STAGES = [
    Stage("tests", 0.25, device_tests),
    Stage("costs", 0.12, costs),
    Stage("baselines", 0.2, build_baselines),
    Stage("kernels", 0.45, kernels),
    Stage("small", 0.05, partial(end_to_end, "small", 9)),
    Stage("tiles", 0.15, partial(sweep, "tiles")),
    Stage("passes", 0.1, partial(sweep, "passes")),
    Stage("medium", 0.45, partial(end_to_end, "medium", 2)),
    Stage("full", 1, partial(end_to_end, "full", 1)),
]
