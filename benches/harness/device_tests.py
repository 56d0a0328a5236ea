"""Judges a program of tests/programs on a real device, by the lines of its header that apply there."""

import operator

from .outputs import compare
from .process import Failure
from .programs import Program
from .runs import Run

DEFAULT_MIN_THREADS = 64
LIMITED = ["offloaded", "launches", "bytes_to_device", "bytes_to_host", "shared_bytes"]


def judge(program: Program, ours: Run, wanted: str) -> None:
    compare(ours.stdout, wanted, exact_results=True, tolerance=program.tolerance())
    offloads = program.words("offloads")
    least = int(next(iter(program.lines("min-threads")), DEFAULT_MIN_THREADS))
    for function in offloads:
        threads = max((it["max_threads"] for it in ours.offloaded() if it["function"] == function), default=0)
        if threads < least:
            raise Failure(f"{function}: its widest launch had {threads} threads, expected at least {least}")
    for region in ours.offloaded():
        if region["function"] in program.words("stays-on-host"):
            raise Failure(f"{region['function']} was offloaded")
    for field in LIMITED:
        total = sum(region[field] for region in ours.regions() if region["function"] in offloads)
        for bound, holds in (("max", operator.le), ("min", operator.ge)):
            for limit in program.lines(f"{bound}-{field.replace('_', '-')}"):
                if not holds(total, int(limit)):
                    raise Failure(f"{field} is {total}, expected a {bound} of {limit}")
