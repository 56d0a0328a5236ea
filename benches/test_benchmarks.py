"""Every benchmark is right at its tiny size on the simulator, with the device used, and no kernel spills."""

import tempfile
import unittest
from collections.abc import Callable
from pathlib import Path

from harness import tools
from harness.outputs import compare
from harness.process import Failure, in_parallel
from harness.programs import Program, benchmarks
from harness.simulated import Workshop


class Benchmarks(unittest.TestCase):
    maxDiff = None

    def check_each(self, check: Callable[[Workshop, Program, str], None]) -> None:
        def problem(program: Program) -> str:
            try:
                check(workshop, program, program.sizes("tiny")[0])
            except Failure as failure:
                return f"{program.name}: {failure}"
            return ""

        self.assertTrue(benchmarks())
        with tempfile.TemporaryDirectory() as folder:
            workshop = Workshop(Path(folder))
            self.assertEqual("\n".join(filter(None, in_parallel(problem, benchmarks()))), "")

    def test_offloaded_builds_agree_with_the_host(self) -> None:
        def check(workshop: Workshop, program: Program, arguments: str) -> None:
            wanted = workshop.on_host(program, arguments).stdout
            exact = program.lines("math") != ["inexact"]
            compare(workshop.offloaded(program, arguments, tools.UNFUSED).stdout, wanted, exact_results=exact)
            compare(workshop.offloaded(program, arguments, tools.FUSED).stdout, wanted, exact_results=False)

        self.check_each(check)

    def test_cuda_baselines_agree_with_the_host(self) -> None:
        def check(workshop: Workshop, program: Program, arguments: str) -> None:
            baseline, _ = workshop.baseline(program, arguments)
            compare(baseline.stdout, workshop.on_host(program, arguments).stdout, exact_results=False)
            if not any(kernel["launches"] for kernel in baseline.stats["kernels"]):
                raise Failure("no kernel was launched")

        self.check_each(check)

    def test_no_kernel_spills(self) -> None:
        def check(workshop: Workshop, program: Program, _: str) -> None:
            for arch in ("sm_70", "sm_90"):
                for flags in (tools.UNFUSED, tools.FUSED):
                    kernels = workshop.resources(program, flags, arch)
                    if not kernels or any(resources.spill_bytes for resources in kernels.values()):
                        raise Failure(f"for {arch} with {flags}: {kernels or 'no kernels'}")

        self.check_each(check)
