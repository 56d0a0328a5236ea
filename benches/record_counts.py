#!/usr/bin/env python3
"""Counts each benchmark's kernels on the simulator, beside its CUDA baseline's, for docs/benchmarks.md."""

import argparse
import re
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from harness import tools
from harness.outputs import compare
from harness.process import Failure, in_parallel, run_command
from harness.programs import BENCHES, Program, benchmarks
from harness.runs import Json, Run
from harness.simulated import Workshop
from harness.tables import table

ARCH = "sm_90"
PAGE = BENCHES.parent / "docs/benchmarks.md"
COLUMNS = {
    "launches": "Launches",
    "max_threads": "Threads",
    "thread_instructions": "Thread instructions",
    "global_load_bytes": "Global load bytes",
    "shared_bank_conflicts": "Bank conflicts",
    "shared_bytes": "Shared bytes",
    "registers": "Registers",
    "spill_bytes": "Spill bytes",
}
PASS_COLUMNS = {
    "thread_instructions": "Thread instructions",
    "barriers": "Barriers passed",
    "global_load_bytes": "Global load bytes",
    "shared_bytes": "Shared bytes",
    "registers": "Registers",
}
SCHEDULER = "schedule-target"
DEVICE_PASSES = [
    "internalize",
    "inline",
    "heap-to-stack",
    "heap-to-shared",
    "spmd",
    "state-machine",
    "fold-runtime",
    "fold-control-variables",
    "deduplicate-calls",
    "barrier-elim",
    "address-space",
]
UNSCHEDULED = f"without `{SCHEDULER}`"
# The passes that each build disables. The scheduler's kernels would hide what the others do.
PASS_BUILDS = {
    UNSCHEDULED: [SCHEDULER],
    **{f"and without `{name}`": [SCHEDULER, name] for name in DEVICE_PASSES},
    "and without all of them": [SCHEDULER, *DEVICE_PASSES],
}
COMPARED = ["launches", "thread_instructions", "global_load_bytes"]


@dataclass
class Counts:
    program: Program
    ours: list[Json] = field(default_factory=list)
    baseline: list[Json] = field(default_factory=list)
    # Our kernels in each of PASS_BUILDS.
    passes: dict[str, list[Json]] = field(default_factory=dict)
    failure: str = ""


def our_kernels(workshop: Workshop, program: Program, flags: list[str], run: Run) -> Iterator[Json]:
    """`--emit=ptx` lists the target regions' own kernels by name. Then come those of each scheduled region, which are
    numbered from 0 and renamed where they clash."""
    by_name = workshop.resources(program, flags, ARCH)
    by_region: list[list[tools.Resources]] = []
    for name, resources in by_name.items():
        if re.fullmatch(r"kernel_0(_\d+)?", name):
            by_region.append([])
        if by_region:
            by_region[-1].append(resources)
    schedules = workshop.emit(program, flags, ARCH, "schedule").read_text()
    lines = map(int, re.findall(r"^// .*:(\d+) in \w+$", schedules, re.MULTILINE))
    by_line = dict(zip(lines, by_region, strict=True))
    for region in run.regions():
        for kernel in filter(lambda kernel: kernel["launches"], region["kernels"]):
            number = re.fullmatch(r"kernel_(\d+)", kernel["name"])
            resources = by_line[region["line"]][int(number[1])] if number else by_name[kernel["name"]]
            name = kernel["name"] if number else "target"
            yield kernel | vars(resources) | {"name": f"{name}, line {kernel['line']}"}


def count_build(workshop: Workshop, program: Program, wanted: str, disabled: list[str]) -> list[Json]:
    flags = [*tools.FUSED, *(f"--disable-pass={name}" for name in disabled)]
    run = workshop.offloaded(program, program.sizes("small")[0], [*flags, f"--offload-arch={ARCH}"])
    compare(run.stdout, wanted, exact_results=False)
    return list(our_kernels(workshop, program, flags, run))


def count(workshop: Workshop, program: Program) -> Counts:
    counts, [arguments] = Counts(program), program.sizes("small")
    try:
        wanted = workshop.on_host(program, arguments).stdout
        baseline, ptx = workshop.baseline(program, arguments)
        compare(baseline.stdout, wanted, exact_results=False)
        resources = tools.kernel_resources(ptx, ARCH)
        counts.baseline = [kernel | vars(resources[kernel["name"]]) for kernel in baseline.stats["kernels"]]
        counts.ours = count_build(workshop, program, wanted, [])
        if "openmp" in program.words("class"):
            counts.passes = {
                build: count_build(workshop, program, wanted, disabled) for build, disabled in PASS_BUILDS.items()
            }
    except Failure as failure:
        counts.failure = f"{failure.status}: {failure}"
    return counts


def rows(counts: Counts) -> Iterator[list[str]]:
    title = f"**{counts.program.name}** {counts.program.sizes('small')[0]}"
    for build, kernels in (("polygpu", counts.ours), ("CUDA", counts.baseline)):
        if not kernels:
            yield [title, build, "none ran", *("" for _ in COLUMNS)]
            title = ""
        for kernel in kernels:
            yield [title, build, kernel["name"], *(f"{kernel[column]:,}" for column in COLUMNS)]
            title = ""


def pass_rows(counts: Counts) -> Iterator[list[str]]:
    def cells(kernels: list[Json]) -> list[str]:
        combine = {"shared_bytes": max, "registers": max}
        return [f"{combine.get(column, sum)([kernel[column] for kernel in kernels]):,}" for column in PASS_COLUMNS]

    if not counts.passes:
        return
    yield [f"**{counts.program.name}**", "default", *cells(counts.ours)]
    for build, kernels in counts.passes.items():
        if build == UNSCHEDULED or cells(kernels) != cells(counts.passes[UNSCHEDULED]):
            yield ["", build, *cells(kernels)]


def rewrite(page: str, section: str, text: str) -> str:
    return re.sub(rf"(?s)(?<=<!-- {section} -->\n).*(?=<!-- end of {section} -->)", lambda _: text, page)


def ratios(counts: Counts) -> list[str]:
    def total(kernels: list[Json], column: str) -> int:
        return sum(kernel[column] for kernel in kernels)

    cells = [f"{total(counts.ours, column) / total(counts.baseline, column):.3g}" for column in COMPARED]
    return [
        counts.program.name,
        *cells,
        *(str(total(counts.ours, it)) for it in ("shared_bank_conflicts", "spill_bytes")),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [program.name for program in benchmarks()]
    parser.add_argument("names", nargs="*", metavar="NAME", help="print the rows of these, and leave the page alone")
    chosen = parser.parse_args().names
    if unknown := set(chosen) - set(names):
        parser.error(f"no benchmark is called {', '.join(sorted(unknown))}; choose from {', '.join(names)}")
    # A missing tool must not empty the table.
    tools.simulator_library(), tools.cuda_tool("nvcc"), tools.cuda_tool("ptxas")
    with tempfile.TemporaryDirectory() as folder:
        workshop = Workshop(Path(folder))
        programs = [program for program in benchmarks() if program.name in (chosen or names)]
        counted = in_parallel(lambda program: count(workshop, program), programs)

    head = ["Benchmark and size", "Build", "Kernel", *COLUMNS.values()]
    text = table(head, (row for counts in counted for row in rows(counts)), text_columns=3)
    effects = [row for counts in counted for row in pass_rows(counts)]
    passes = table(["Benchmark", "Build", *PASS_COLUMNS.values()], effects, text_columns=2)
    if chosen:
        print(text, *([passes] if effects else []), sep="\n")
    else:
        PAGE.write_text(rewrite(rewrite(PAGE.read_text(), "counts", text), "passes", passes))
    head = ["Benchmark", *(f"{COLUMNS[column]} / CUDA's" for column in COMPARED), "Bank conflicts", "Spill bytes"]
    print(table(head, (ratios(counts) for counts in counted if not counts.failure)), end="")
    failures = [f"{counts.program.name}: {counts.failure}" for counts in counted if counts.failure]
    print(*failures, sep="\n", file=sys.stderr)
    return bool(failures)


if __name__ == "__main__":
    run_command(main)
