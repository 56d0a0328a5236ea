#!/usr/bin/env python3
"""Measures the CPU time and peak memory of compiling and linking C files with `polygpu cc`, against the host compiler.

Each FILE is built alone, as `COMPILER -O2 FILE FLAGS -lm`. FLAGS may name more sources.
"""

import argparse
import shlex
import statistics
import sys
import tempfile
from pathlib import Path

from harness import tools
from harness.process import Command, Failure, run, run_command
from harness.tables import table


def cost(compiler: Command, arguments: Command, repeats: int) -> tuple[float, int]:
    """The median CPU time and the largest memory."""
    with tempfile.TemporaryDirectory() as folder:
        runs = [run([*compiler, "-O2", *arguments, "-lm", "-o", Path(folder, "program")]) for _ in range(repeats)]
    return statistics.median(each.cpu_seconds for each in runs), max(each.peak_bytes for each in runs)


def main() -> int:
    usage = "%(prog)s [--repeats N] FILE... [-- FLAGS...]"
    parser = argparse.ArgumentParser(description=__doc__, usage=usage)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="builds of each kind (default 3)")
    words = [*sys.argv[1:], "--"]
    options, flags = parser.parse_args(words[: words.index("--")]), words[words.index("--") + 1 : -1]
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")

    polygpu, rows, times, ratios, peaks = tools.polygpu(), [], [], [], []
    for file in options.files:
        try:
            plain, plain_peak = cost([tools.host_compiler()], [file, *flags], options.repeats)
            ours, peak = cost([polygpu, "cc"], [file, *flags], options.repeats)
        except Failure as failure:
            print(f"{file}: {failure}", file=sys.stderr)
            continue
        times.append(ours)
        ratios.append(ours / plain)
        peaks.append(peak)
        megabytes = (f"{bytes_used / 1e6:.0f}" for bytes_used in (peak, plain_peak))
        rows.append([file.name, f"{ours:.3f}", f"{plain:.3f}", f"{ours / plain:.2f}", *megabytes])

    if rows:
        print(f"{polygpu} cc against {shlex.join([tools.host_compiler(), '-O2', *flags])}\n")
        print(table(["File", "CPU s", "Host compiler's", "Ratio", "Peak MB", "Host compiler's"], rows))
        print(f"Geometric mean of the ratios: {statistics.geometric_mean(ratios):.2f}.", end=" ")
        print(f"Median {statistics.median(times):.3f} s, longest {max(times):.3f} s, peak {max(peaks) / 1e6:.0f} MB.")
    return len(rows) < len(options.files)


if __name__ == "__main__":
    run_command(main)
