"""The parts of the harness that a rehearsal cannot reach: wrong results, spills, and tables with times in them."""

import tempfile
import unittest
from pathlib import Path

from harness import report, tools
from harness.outputs import Wrong, compare
from harness.process import run
from harness.runs import Json


class Comparison(unittest.TestCase):
    WANTED = "result c f64 00ff 100 3 -4\n"

    def test_rounding_is_accepted_unless_bits_must_match(self) -> None:
        rounded = "result c f64 1234 100 3.00000000001 -4\n"
        compare(rounded, self.WANTED, exact_results=False)
        with self.assertRaises(Wrong):
            compare(rounded, self.WANTED, exact_results=True)

    def test_errors_are_refused(self) -> None:
        for got in ["result c f64 00ff 100 3.000001 -4", "result c f64 00ff 100 nan -4", "", self.WANTED * 2]:
            with self.subTest(got), self.assertRaises(Wrong):
                compare(got, self.WANTED, exact_results=False)

    def test_other_numbers_need_a_tolerance_to_differ(self) -> None:
        compare("x 1.0001", "x 1", exact_results=True, tolerance=1e-3)
        with self.assertRaises(Wrong):
            compare("x 1.0001", "x 1", exact_results=True)


class Spills(unittest.TestCase):
    def test_a_kernel_that_is_short_of_registers_is_seen_to_spill(self) -> None:
        source = """
            extern "C" __global__ void __launch_bounds__(1024, 2) crowded(volatile double *p) {
                double held[40];
                for (int i = 0; i < 40; i++) held[i] = p[i];
                for (int i = 0; i < 40; i++) p[i] = held[39 - i];
            }
            extern "C" __global__ void roomy(double *p) { *p = 1; }
        """
        with tempfile.TemporaryDirectory() as folder:
            cuda, ptx = Path(folder, "kernels.cu"), Path(folder, "kernels.ptx")
            cuda.write_text(source)
            run(tools.nvcc("-arch=sm_90", "-ptx", cuda, "-o", ptx))
            kernels = tools.kernel_resources(ptx, "sm_90")
        self.assertEqual(kernels["crowded"].registers, 32)
        self.assertGreater(kernels["crowded"].spill_bytes, 0)
        self.assertEqual(kernels["roomy"].spill_bytes, 0)


def record(stage: str, variant: str, **fields: object) -> Json:
    return {"stage": stage, "program": "p", "size": "9", "variant": variant, "status": "ok", **fields}


class Tables(unittest.TestCase):
    def test_rates_and_ratios(self) -> None:
        region = {"bytes_to_device": 3e9, "bytes_to_host": 1e9, "total_seconds": 0.508, "kernel_seconds": 0.008}
        ours = {"kernel_seconds": 0.002, "operations": 8e9, "bytes": 1e9, "checked_against": "cuda"}
        records = [
            record("costs", "copy", bytes=10**9, costs={"device_to_device": {"seconds": 0.001}}),
            record("costs", "compile", modules={"p": {"bytes": 700, "seconds": 0.04}}),
            record("kernels", "cuda", kernel_seconds=0.01),
            record("kernels", "cublas", kernel_seconds=0.001),
            record("kernels", "polygpu", regions=[region], **ours),
            record("tiles", "64x64x16/4x4", kernel_seconds=0.004),
            record("medium", "host", process_seconds=2, call_seconds=1.5),
            record("medium", "default", process_seconds=1, call_seconds=None),
            record("medium", "forced", status="wrong", message="a|b"),
            record("full", "host", status="timeout", message="stopped"),
        ]
        packed = {"revision": "r", "host_compiler": "gcc", "flags": []}
        lines = report.render({"rehearsal": False, "finished": True, "packed": packed, "records": records}).splitlines()
        self.assertIn("| copy | device to device | 1,000 | 2,000 |", lines)
        self.assertIn("| p | 700 | 40 | - |", lines)
        self.assertIn("| p | 9 | cuda | 2 | 10 | 1 | 5 | 50 | 4,000 | 25 | 8 | - |", lines)
        self.assertIn("| p | 9 | 64x64x16/4x4 | 4 | 0.5 |", lines)
        self.assertIn("| p | 9 | 2,000 / 1,500 | 1,000 | wrong |  |  | 0.5 |", lines)
        problems = [line for line in lines if line.startswith(("| medium", "| full"))]
        self.assertEqual(problems, ["| medium | p | 9 | forced | wrong | a\\|b |"])
