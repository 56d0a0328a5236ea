"""Runs other programs, with a time limit."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NoReturn, TypeVar

MAX_OUTPUT_BYTES = 64 << 20

Command = Sequence[str | Path]
Item = TypeVar("Item")
Result = TypeVar("Result")


class Failure(Exception):
    """A program could not be built, did not finish, or gave a wrong result."""

    status = "failed"


class Timeout(Failure):
    status = "timeout"


@dataclass(frozen=True)
class Finished:
    """The CPU time is the sum over the process and its children. The memory is that of the largest among them."""

    stdout: str
    stderr: str
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def run(command: Command, environment: Mapping[str, str] = {}, limit: float = 300) -> Finished:
    """Runs to a successful end. Settings of polygpu's runtime come only from `environment`."""
    name = Path(command[0]).name
    inherited = {key: value for key, value in os.environ.items() if not _is_setting(key)}
    # Files cannot fill up as pipes do, nor keep us waiting for a child that the program left behind.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        start = time.perf_counter()
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env={**inherited, **environment},
                start_new_session=True,
            )
        except OSError as error:
            raise Failure(f"cannot run {name}: {error.strerror}") from None
        timer = threading.Timer(limit, _kill_group, [process.pid])
        timer.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
        finally:
            timer.cancel()
            _kill_group(process.pid)
        process.returncode = os.waitstatus_to_exitcode(status)
        cpu_seconds = usage.ru_utime + usage.ru_stime
        finished = Finished(_text(stdout), _text(stderr), seconds, cpu_seconds, usage.ru_maxrss * 1024)
    if process.returncode == 0:
        return finished
    if seconds >= limit:
        raise Timeout(f"{name} was stopped after {limit:.3g} s")
    ending = f"status {process.returncode}" if process.returncode > 0 else f"signal {-process.returncode}"
    last_lines = " / ".join(finished.stderr.strip().splitlines()[-4:])[-500:]
    raise Failure(f"{name} ended with {ending}" + (last_lines and f": {last_lines}"))


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item], most: int = 64) -> list[Result]:
    with ThreadPoolExecutor(min(most, len(os.sched_getaffinity(0)))) as pool:
        return list(pool.map(work, items))


def run_command(main: Callable[[], int]) -> NoReturn:
    """Ends with the status that `main` gives, or with a failure's message."""
    try:
        sys.exit(main())
    except (Failure, OSError) as error:
        sys.exit(f"error: {error}")


def _is_setting(variable: str) -> bool:
    return variable.startswith(("POLYGPU_", "BENCH_")) and variable != "POLYGPU_CC"


def _kill_group(leader: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(MAX_OUTPUT_BYTES).decode(errors="replace")
