#!/usr/bin/env python3
"""Tests and times polygpu on this machine's GPU, and writes results.md and results.json.

It runs from the archive that pack_hardware_check.py makes. The status is 1 if anything failed or was wrong.
"""

import argparse
import os
import resource
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from harness import report, stages
from harness.bundle import Bundle
from harness.process import Failure, run_command
from harness.programs import BENCHES
from harness.session import Session

# After the budget, for a process that even SIGKILL does not end, as happens when a driver hangs.
GRACE_SECONDS = 15


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("results"), metavar="FOLDER")
    parser.add_argument("--budget", type=int, default=450, metavar="SECONDS", help="for everything (default 450)")
    parser.add_argument("--limit", type=int, default=20, metavar="SECONDS", help="for one run (default 20)")
    names = [stage.name for stage in stages.STAGES]
    parser.add_argument("--skip", action="append", default=[], choices=names, help="leave out a stage; repeatable")
    parser.add_argument("--rehearse", action="store_true", help="use the simulator and tiny sizes, and keep no times")
    options = parser.parse_args()
    if min(options.budget, options.limit) < 1:
        parser.error("--budget and --limit must be at least 1")
    return options


def run_stages(session: Session, options: argparse.Namespace, end: float) -> None:
    # Without a client, the driver shuts the device down, and each program would pay for bringing it up again.
    hold = [str(session.scratch / "probe"), "hold"]
    with subprocess.Popen(hold, stdin=subprocess.PIPE, env=os.environ | session.environment):
        for stage in stages.STAGES:
            if stage.name not in options.skip:
                print(f"{stage.name} ({max(0, end - time.monotonic()):.0f} s of the budget left)", flush=True)
                session.stage = stage.name
                session.deadline = min(end, time.monotonic() + stage.share * options.budget)
                stage.run(session)
                session.save()


def main() -> int:
    options, bundle = parse_options(), Bundle(BENCHES)
    if not bundle.manifest.exists():
        raise Failure("this runs from the archive that pack_hardware_check.py makes")
    end = time.monotonic() + options.budget
    signal.alarm(options.budget + GRACE_SECONDS)
    # A crash with gigabytes mapped would otherwise spend its time on a core file.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    options.output.mkdir(parents=True, exist_ok=True)
    if options.rehearse:
        print(report.REHEARSAL, flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        session = Session(bundle, Path(scratch), options.output, options.rehearse, options.limit)
        session.deadline = end
        if stages.set_up(session):
            run_stages(session, options, end)
            session.results["finished"] = True
        session.save()
    print(f"\n{report.summary(session.results)}\nThe tables are in {options.output / 'results.md'}.")
    return bool(report.problems(session.results))


if __name__ == "__main__":
    run_command(main)
