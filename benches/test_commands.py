"""The commands, as a user runs them: a short rehearsal of the hardware check, the counts and the compile cost."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import scaling
from harness import report, tools
from harness.programs import BENCHES, SUPPORT

# Each misbehaves only where polygpu's settings force offloading, so that the host's build stays a reference.
MISBEHAVIOUR = {
    "crashes": "abort();",
    "hangs": "pause();",
    "is_wrong": "a[7] = 0;",
    "is_right": "",
    "does_not_compile": "?",
}
EXTRA_PROGRAM = """
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int a[999];
void fill(int n) { for (int i = 0; i < n; i++) a[i] = 3 * i; }
int main(void) {
    fill(999);
    if (getenv("POLYGPU_OFFLOAD")) { MISBEHAVE }
    printf("%d\\n", a[7]);
}
"""


def python(*arguments: str | Path, environment: dict[str, str] | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, env=environment, check=False)


class Commands(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def succeed(self, script: str, *arguments: str | Path) -> str:
        done = python(BENCHES / script, *arguments)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def test_rehearsal_from_the_archive_survives_bad_programs(self) -> None:
        extra, archive, output = self.folder / "extra", self.folder / "check.tar.gz", self.folder / "results"
        extra.mkdir()
        for name, statement in MISBEHAVIOUR.items():
            (extra / f"{name}.c").write_text(EXTRA_PROGRAM.replace("MISBEHAVE", statement))
        chosen = "^extra/|^product_f64$|^omp_jacobi$|^tests/loops/time_loop$"
        self.succeed("pack_hardware_check.py", "-o", archive, "--extra", extra, "--match", chosen)
        subprocess.run(["tar", "-xf", archive, "-C", self.folder], check=True)

        bare = {"PATH": os.pathsep.join([str(tools.cuda_tool("nvcc").parent), "/usr/bin", "/bin"])}
        check = self.folder / "hardware-check/hardware_check.py"
        done = python(check, "--rehearse", "--limit=5", "--skip=full", "-o", output, environment=bare)
        self.assertEqual((done.returncode, done.stderr), (1, ""), done.stdout)
        results = json.loads((output / "results.json").read_text())
        self.assertTrue(results["finished"])

        forced = {it["program"]: it["status"] for it in results["records"] if it["variant"] == "forced"}
        wanted = dict.fromkeys(["product_f64", "omp_jacobi", "tests/loops/time_loop", "extra/is_right"], "ok")
        wanted |= dict.fromkeys(["extra/crashes", "extra/does_not_compile"], "failed")
        self.assertEqual(forced, wanted | {"extra/hangs": "timeout", "extra/is_wrong": "wrong"})
        self.assertEqual([it for it in report.problems(results) if not it["program"].startswith("extra/")], [])
        stages = {it["stage"] for it in results["records"] if it["status"] == "ok"}
        self.assertEqual(
            stages, {"set-up", "tests", "costs", "baselines", "kernels", "small", "tiles", "passes", "medium"}
        )
        self.assertIn(report.REHEARSAL, (output / "results.md").read_text())
        self.assertNotRegex(json.dumps(results), r'seconds\w*": [^n]')

    def test_counts_have_a_row_for_each_build(self) -> None:
        text = self.succeed("record_counts.py", "blend")
        self.assertRegex(text, r"\| polygpu \| kernel_0, line \d+ \| 1 \| 250,112 \| [\d,]+ \| 8,000,000 \|")
        self.assertRegex(text, r"\| CUDA \| blend \| 1 \| 500,000 \| [\d,]+ \| 8,000,000 \|")

    def test_counts_show_what_the_device_passes_do(self) -> None:
        text = self.succeed("record_counts.py", "omp_team_locals")
        self.assertRegex(text, r"\| default \| [\d,]+ \| [\d,]+ \| [\d,]+ \| 2,0\d\d \|")
        self.assertRegex(text, r"\| and without `heap-to-shared` \| [\d,]+ \| [\d,]+ \| [\d,]+ \| 0 \|")

    def test_scaling_has_a_row_for_each_command(self) -> None:
        # The status says whether the times are in proportion, which a test must not depend on.
        done = python(BENCHES / "scaling.py", "--size=1", "--shape=declarations")
        self.assertEqual(done.stderr, "")
        for command in scaling.FLAGS:
            self.assertRegex(done.stdout, rf"\| `{command}` \| declarations( \| [\d.]+){{6}} \|")

    def test_compile_cost_has_a_row_for_each_file(self) -> None:
        support = tools.compile_support(self.folder)
        text = self.succeed(
            "compile_cost.py", "--repeats=1", BENCHES / "programs/blend.c", "--", "-I", SUPPORT, support
        )
        self.assertRegex(text, r"\| blend\.c( \| [\d.]+){5} \|")
