#!/usr/bin/env python3
"""Measures what polygpu's build costs on the host, with no GPU, against the host compiler's. It needs valgrind.

The programs are the hot loops of support/small_loops.c, and the benchmarks: counted at their small size, and timed at
their medium one.
"""

import argparse
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import tools
from harness.process import Command, run, run_command
from harness.programs import SUPPORT, benchmarks
from harness.tables import table

SMALL_LOOPS = SUPPORT / "small_loops.c"
COUNTED_REPEATS = 2_000_000
TIMED_REPEATS = 20_000_000
NO_GPU = {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": "-1"}


def instructions(command: Command) -> int:
    valgrind = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"]
    return int(re.findall(r"I +refs: +([\d,]+)", run([*valgrind, *command], NO_GPU).stderr)[0].replace(",", ""))


def cases(support: Path) -> Iterator[tuple[str, Command, list[str], list[str]]]:
    """The name, the compiler's arguments, and the program's for counting and for timing."""
    for name in re.findall(r"^CASE\((\w+)", SMALL_LOOPS.read_text(), re.MULTILINE):
        yield name, ["-O2", SMALL_LOOPS], [name, str(COUNTED_REPEATS)], [name, str(TIMED_REPEATS)]
    for program in benchmarks():
        small, medium = (program.sizes(size)[0].split() for size in ["small", "medium"])
        yield program.name, [*tools.source_arguments(program, ["-O2"]), support], small, medium


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="only these rows")
    parser.add_argument("--runs", type=int, default=7, metavar="N", help="the least time of N runs counts (default 7)")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")

    rows = []
    with tempfile.TemporaryDirectory() as folder:
        builds = [Path(folder, "theirs"), Path(folder, "ours")]
        compilers: list[Command] = [[tools.host_compiler()], [tools.polygpu(), "cc"]]
        for name, arguments, counted, timed in cases(tools.compile_support(Path(folder))):
            if options.names and name not in options.names:
                continue
            for compiler, build in zip(compilers, builds, strict=True):
                run([*compiler, *arguments, "-lm", "-o", build])
            theirs, ours = (instructions([build, *counted]) for build in builds)
            times = [[run([build, *timed], NO_GPU).cpu_seconds for build in builds] for _ in range(options.runs)]
            their_time, our_time = map(min, zip(*times, strict=True))
            rows.append([name, f"{ours / theirs:.3f}", f"{our_time / their_time:.2f}"])
    print(table(["Program", "Ratio of instructions", "Ratio of CPU time"], rows))
    return not rows


if __name__ == "__main__":
    run_command(main)
