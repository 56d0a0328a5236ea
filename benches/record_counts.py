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
GENERATED = re.compile(r"(?<=<!-- counts -->\n).*(?=<!-- end of counts -->)", re.DOTALL)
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
COMPARED = ["launches", "thread_instructions", "global_load_bytes"]


@dataclass
class Counts:
    program: Program
    ours: list[Json] = field(default_factory=list)
    baseline: list[Json] = field(default_factory=list)
    failure: str = ""


def our_kernels(workshop: Workshop, program: Program, run: Run) -> Iterator[Json]:
    """Every region numbers its kernels from 0. `--emit=ptx` lists them region by region, renaming those that clash."""
    by_region: list[list[tools.Resources]] = []
    for name, resources in workshop.resources(program, tools.FUSED, ARCH).items():
        if re.fullmatch(r"kernel_0(_\d+)?", name):
            by_region.append([])
        by_region[-1].append(resources)
    schedules = workshop.emit(program, tools.FUSED, ARCH, "schedule").read_text()
    lines = map(int, re.findall(r"^// .*:(\d+) in \w+$", schedules, re.MULTILINE))
    by_line = dict(zip(lines, by_region, strict=True))
    for region in run.regions():
        for kernel, resources in zip(region["kernels"], by_line[region["line"]], strict=True):
            if kernel["launches"]:
                yield kernel | vars(resources) | {"name": f"{kernel['name']}, line {kernel['line']}"}


def count(workshop: Workshop, program: Program) -> Counts:
    counts, [arguments] = Counts(program), program.sizes("small")
    try:
        wanted = workshop.on_host(program, arguments).stdout
        baseline, ptx = workshop.baseline(program, arguments)
        compare(baseline.stdout, wanted, exact_results=False)
        resources = tools.kernel_resources(ptx, ARCH)
        counts.baseline = [kernel | vars(resources[kernel["name"]]) for kernel in baseline.stats["kernels"]]
        ours = workshop.offloaded(program, arguments, [*tools.FUSED, f"--offload-arch={ARCH}"])
        compare(ours.stdout, wanted, exact_results=False)
        counts.ours = list(our_kernels(workshop, program, ours))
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
    if chosen:
        print(text)
    else:
        PAGE.write_text(GENERATED.sub(lambda _: text, PAGE.read_text()))
    head = ["Benchmark", *(f"{COLUMNS[column]} / CUDA's" for column in COMPARED), "Bank conflicts", "Spill bytes"]
    print(table(head, (ratios(counts) for counts in counted if not counts.failure)), end="")
    failures = [f"{counts.program.name}: {counts.failure}" for counts in counted if counts.failure]
    print(*failures, sep="\n", file=sys.stderr)
    return bool(failures)


if __name__ == "__main__":
    run_command(main)
