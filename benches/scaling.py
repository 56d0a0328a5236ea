#!/usr/bin/env python3
"""Measures how the CPU time and the peak memory of each command grow when its input is ten times the size.

The figures include the tools that polygpu runs. The status is 1 if either grows more than twelve times.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import tools
from harness.process import run, run_command
from harness.tables import table

GROWTH = 10
ALLOWED_RATIO = 12
DECLARATIONS_FOR_A_NEST = 100
SIGNATURE = "(int n, int m, double *a, double *b)"
TARGET = "#pragma omp target teams distribute parallel for map(a[:n * m], b[:n * m])\n"
FLAGS = {
    "cc": "cc -O2 -c -o OUT",
    "compile": "compile -O2 --emit=ptx -o OUT",
    "compile-loop": "compile --emit=obj -o OUT",
    "explain": "explain -O2 -o OUT",
    "explain-html": "explain -O2 --html -o OUT",
    "run": "run -O2",
    "openmp": "cc -O2 -fopenmp -c -o OUT",
    "amd": "cc -O2 --offload-arch=gfx942 -c -o OUT",
}


def c_nest(k: int, directive: str) -> str:
    written, read = ("a", "b") if k % 2 else ("b", "a")
    loops = "for (int i = 0; i < n; i++) for (int j = 0; j < m; j++)"
    return f"{directive}    {loops} {written}[i * m + j] += {read}[i * m + j] * {k + 2};\n"


def loop_nest(k: int) -> str:
    written, read = ("a", "b") if k % 2 else ("b", "a")
    return f"""  for.nowrap %i = 0 to %n {{
    %from = index %{read}, %i, 4
    %to = index %{written}, %i, 4
    %old = load i32, %from
    %new = mul %old, {k + 2}
    store %to, %new
  }}
"""


def source(command: str, functions: int, nests: int, declarations: int) -> Iterator[str]:
    if command == "compile-loop":
        yield "version 1\n"
        yield from (f"import func @g{k}(i32)\ndata @d{k} = i32 [{k}]\n" for k in range(declarations))
        for f in range(functions):
            yield f"export func @f{f}(%n: i32, %a: ptr, %b: ptr) {{\n"
            yield from (loop_nest(f + k) for k in range(nests))
            yield "  return\n}\n"
        return
    for k in range(declarations):
        yield f"typedef struct s{k} {{ int n; double *a; }} t{k}; extern t{k} v{k}; int g{k}(t{k} *);\n"
    for f in range(functions):
        yield f"void f{f}{SIGNATURE} {{\n"
        yield from (c_nest(f + k, TARGET if command == "openmp" else "") for k in range(nests))
        yield "}\n"
    yield "int main(void) { static double a[4], b[4]; f0(2, 2, a, b); return 0; }\n"


# The numbers of functions, of nests in each, and of declarations.
SHAPES: dict[str, Callable[[int], tuple[int, int, int]]] = {
    "functions": lambda size: (size, 1, 0),
    "nests": lambda size: (1, size, 0),
    "declarations": lambda size: (1, 1, size * DECLARATIONS_FOR_A_NEST),
}


def cost(command: str, shape: str, size: int) -> tuple[float, int]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "input.loop" if command == "compile-loop" else "input.c")
        file.write_text("".join(source(command, *SHAPES[shape](size))))
        words = [Path(folder, "output") if word == "OUT" else word for word in FLAGS[command].split()]
        finished = run([tools.polygpu(), *words, file], limit=1200)
    return finished.cpu_seconds, finished.peak_bytes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=10, metavar="N", help="nests in the small input (default 10)")
    parser.add_argument("--command", action="append", choices=FLAGS, help="only this one; may be repeated")
    parser.add_argument("--shape", action="append", choices=SHAPES, help="only this one; may be repeated")
    options = parser.parse_args()
    if options.size < 1:
        parser.error("--size must be at least 1")

    rows, worst = [], 0.0
    for command in options.command or FLAGS:
        for shape in options.shape or SHAPES:
            (time, peak), (large_time, large_peak) = (cost(command, shape, options.size * k) for k in (1, GROWTH))
            worst = max(worst, large_time / time, large_peak / peak)
            times = [f"{time:.2f}", f"{large_time:.2f}", f"{large_time / time:.1f}"]
            peaks = [f"{peak / 1e6:.0f}", f"{large_peak / 1e6:.0f}", f"{large_peak / peak:.1f}"]
            rows.append([f"`{command}`", shape, *times, *peaks])
    print(table(["Command", "More of", "CPU s at N", "At 10 N", "Ratio", "Peak MB at N", "At 10 N", "Ratio"], rows))
    print(f"N is {options.size}. The worst ratio is {worst:.1f}.")
    return worst > ALLOWED_RATIO


if __name__ == "__main__":
    run_command(main)
