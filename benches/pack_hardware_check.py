#!/usr/bin/env python3
"""Packs the hardware check for a machine that has only a GPU, a CUDA toolkit and Python.

What needs polygpu is compiled here, to objects, which link against any C library there.
"""

import argparse
import json
import platform
import re
import shutil
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import tools
from harness.bundle import KINDS, Bundle
from harness.process import Command, Failure, in_parallel, run, run_command
from harness.programs import BENCHES, SWEEPS, Program

MAX_BYTES = 50_000_000
TESTS = BENCHES.parent / "tests"
# The host compiler's best ordinary effort, with the fused multiply-adds that the GPU builds are allowed too.
TIMED = ["-O3", "-ffp-contract=fast", *(["-march=x86-64-v3"] if platform.machine() == "x86_64" else [])]


def copy_sources(bundle: Bundle, extra: Path | None, match: re.Pattern[str]) -> None:
    junk = shutil.ignore_patterns("__pycache__")
    for name in ("harness", "support", "programs"):
        shutil.copytree(BENCHES / name, bundle.root / name, ignore=junk)
    shutil.copy(BENCHES / "hardware_check.py", bundle.root)
    shutil.copytree(TESTS / "programs", bundle.root / "tests")
    if extra:
        shutil.copytree(extra, bundle.root / "extra", copy_function=shutil.copyfile)
    for kind in KINDS:
        for program in bundle.programs(kind):
            if not match.search(program.name):
                program.source.unlink()


def compilations(bundle: Bundle, program: Program, flags: list[str]) -> Iterator[tuple[Path, Command]]:
    source, polygpu = tools.source_arguments(program, flags), tools.polygpu()
    if program.lines("reference") != ["none"]:
        yield bundle.object(program, "host"), [tools.host_compiler(), "-c", *source]
    yield bundle.object(program, "polygpu"), [polygpu, "cc", "-c", *source]
    for key in SWEEPS:
        for variant, option in program.sweep(key).items():
            yield bundle.object(program, variant), [polygpu, "cc", "-c", option, *source]
    if flags == TIMED:
        yield bundle.ptx(program), [polygpu, "compile", "--emit=ptx", *source]


def compile_all(bundle: Bundle, originals: dict[str, Path]) -> dict[str, str]:
    """Gives the message for each output that could not be made. Sources compile in place, for their includes."""
    failures = {}

    def attempt(job: tuple[Path, Command]) -> None:
        output, command = job
        try:
            run([*command, "-o", output])
        except Failure as failure:
            failures[output.name] = str(failure)

    jobs: list[tuple[Path, Command]] = []
    for kind, original in originals.items():
        for copy in bundle.programs(kind):
            program = Program(copy.name, original / copy.source.relative_to(bundle.root / kind))
            jobs += compilations(bundle, program, tools.UNFUSED if kind == "tests" else TIMED)
    in_parallel(attempt, jobs)
    return failures


def revision() -> str:
    try:
        return run(["git", "-C", BENCHES, "describe", "--always", "--dirty"]).stdout.strip()
    except Failure:
        return "unknown"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("hardware-check.tar.gz"), metavar="ARCHIVE")
    parser.add_argument("--extra", type=Path, metavar="FOLDER", help="time the C programs of this folder as well")
    parser.add_argument("--match", type=re.compile, default="", metavar="RE", help="only programs whose names match")
    options = parser.parse_args()
    originals = {"programs": BENCHES / "programs", "tests": TESTS / "programs"}
    if options.extra:
        originals["extra"] = options.extra

    with tempfile.TemporaryDirectory() as folder:
        bundle = Bundle(Path(folder, "hardware-check"))
        copy_sources(bundle, options.extra, options.match)
        bundle.objects.mkdir()
        tools.install_simulator(bundle.simulator)
        link_flags = run([tools.polygpu(), "runtime-library", "-o", bundle.runtime]).stdout.split()
        failures = compile_all(bundle, originals)
        manifest = {
            "revision": revision(),
            "host_compiler": run([tools.host_compiler(), "--version"]).stdout.partition("\n")[0],
            "flags": TIMED,
            "link_flags": link_flags,
            "failures": failures,
        }
        bundle.manifest.write_text(json.dumps(manifest, indent=1))
        packed = Path(folder, "archive")
        with tarfile.open(packed, "w:gz", compresslevel=6) as archive:
            archive.add(bundle.root, bundle.root.name)
        if (size := packed.stat().st_size) >= MAX_BYTES:
            raise Failure(f"the archive would have {size / 1e6:.0f} MB, and must stay under {MAX_BYTES / 1e6:.0f}")
        shutil.move(packed, options.output)

    for name, message in sorted(failures.items()):
        print(f"warning: {name} is left out: {message}", file=sys.stderr)
    print(f"{options.output}: {size / 1e6:.1f} MB. Unpack it, and run `python3 hardware-check/hardware_check.py`.")
    return 0


if __name__ == "__main__":
    run_command(main)
