"""The state of one hardware check: its clock, the programs that it has built, and its results so far."""

import json
import os
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from . import report, tools
from .bundle import Bundle, file_name
from .process import Command, Failure, Finished, Timeout, run
from .programs import Program
from .runs import Json, Run, run_program


class OutOfTime(Failure):
    status = "skipped"


class Session:
    def __init__(self, bundle: Bundle, scratch: Path, output: Path, rehearsal: bool, limit: float) -> None:
        self.bundle = bundle
        self.scratch = scratch
        self.output = output
        self.rehearsal = rehearsal
        self.limit = limit
        self.manifest: Json = json.loads(bundle.manifest.read_text())
        self.results: Json = {"rehearsal": rehearsal, "finished": False, "packed": self.manifest, "records": []}
        self.stage = "set-up"
        self.deadline = 0.0
        # The first variant that finished and what it printed, by program, size and rounds.
        self.references: dict[tuple[str, str, int], tuple[str, str]] = {}
        self.environment = {"CUDA_CACHE_PATH": str(scratch / "cache")}
        if rehearsal:
            folders = [str(bundle.simulator), os.environ.get("LD_LIBRARY_PATH", "")]
            self.environment["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))
        self._lock = threading.Lock()

    def timed_programs(self) -> list[Program]:
        return self.bundle.programs("programs") + self.bundle.programs("extra")

    def executable(self, program: Program, variant: str) -> Path:
        return self.scratch / file_name(program, variant)

    def tool(self, command: Command) -> Finished:
        """Runs what may be slow to start on a cold machine, such as a compiler, so only the stage limits it."""
        return run(command, self.environment, self._time_left())

    def probe(self, arguments: Command, environment: Mapping[str, str] = {}) -> Finished:
        limit = min(self.limit, self._time_left())
        return run([self.scratch / "probe", *arguments], {**self.environment, **environment}, limit)

    def link(self, program: Program, variant: str) -> None:
        compiled, executable = self.bundle.object(program, variant), self.executable(program, variant)
        if executable.exists():
            return
        if not compiled.exists():
            raise Failure(f"it did not compile: {self.manifest['failures'][compiled.name]}")
        support = [self.scratch / "bench.o"] if program.uses_support() else []
        runtime = [] if variant == "host" else [self.bundle.runtime, *self.manifest["link_flags"]]
        flags = tools.link_flags(program)
        self.tool([tools.host_compiler(), compiled, *support, *flags, *runtime, "-lm", "-o", executable])

    def run(
        self, program: Program, variant: str, size: str, settings: Mapping[str, str] = {}, counted: bool = True
    ) -> Run:
        if variant not in program.baselines():
            self.link(program, variant)
        left, executable = self._time_left(), self.executable(program, variant)
        if not executable.exists():
            raise Failure("it was not built")
        arguments = next(iter(program.sizes("tiny")), size) if self.rehearsal else size
        try:
            return run_program(executable, arguments, {**self.environment, **settings}, min(self.limit, left), counted)
        except Timeout:
            if left < self.limit:
                raise OutOfTime("its stage ran out of time") from None
            raise

    def attempt(self, program: str, size: str, variant: str, measure: Callable[[], Json | None]) -> bool:
        """Records what `measure` gives, or how it failed. Tells whether it succeeded."""
        record: Json = {"stage": self.stage, "program": program, "size": size, "variant": variant, "status": "ok"}
        try:
            record |= measure() or {}
        except Failure as failure:
            record |= {"status": failure.status, "message": str(failure)}
        # A slip of ours, or output of an unforeseen shape, must not cost the rest of the machine's time.
        except Exception as error:  # noqa: BLE001
            record |= {"status": "failed", "message": repr(error)}
        if record["status"] not in ("ok", "skipped"):
            print(f"  {program} {size} {variant}: {record['status']}: {record['message']}", flush=True)
        with self._lock:
            self.results["records"].append(_without_times(record) if self.rehearsal else record)
            self._replace("results.json", json.dumps(self.results))
        return bool(record["status"] == "ok")

    def save(self) -> None:
        self._replace("results.json", json.dumps(self.results, indent=1))
        self._replace("results.md", report.render(self.results))

    def _time_left(self) -> float:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise OutOfTime("its stage ran out of time")
        return left

    def _replace(self, name: str, text: str) -> None:
        """Whenever the check is killed, it leaves whole files."""
        (self.output / f"{name}.new").write_text(text)
        (self.output / f"{name}.new").replace(self.output / name)


def _without_times(value: Any) -> Any:
    """The simulator's times say nothing about a GPU. Every key of a time has `seconds` in it."""
    if isinstance(value, dict):
        return {key: None if "seconds" in key else _without_times(item) for key, item in value.items()}
    return [_without_times(item) for item in value] if isinstance(value, list) else value
