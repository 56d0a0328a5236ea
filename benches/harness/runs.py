"""One run of a built program, with what it measured of itself."""

import json
import shlex
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .outputs import labelled_numbers
from .process import Failure, run

Json = dict[str, Any]


@dataclass(frozen=True)
class Run:
    stdout: str
    seconds: float
    numbers: dict[str, list[float]]
    # What it wrote to its statistics file, if it did.
    stats: Json

    def regions(self) -> list[Json]:
        return sorted(self.stats.get("regions", []), key=lambda region: region["line"])

    def offloaded(self) -> list[Json]:
        return [region for region in self.regions() if region["offloaded"]]

    def declines(self) -> str:
        """Why regions ran on the host, if any did."""
        return "; ".join(f"line {it['line']}: {it['last_decline']}" for it in self.regions() if it["declined"])

    def require_offloading(self) -> None:
        if not self.offloaded():
            raise Failure(f"nothing was offloaded ({self.declines() or 'no region was reached'})")


def run_program(
    executable: Path, arguments: str, environment: Mapping[str, str], limit: float = 300, counted: bool = True
) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "stats.json")
        wanted = {"POLYGPU_STATS": str(path)} if counted else {}
        finished = run([executable, *shlex.split(arguments)], {**environment, **wanted}, limit)
        stats = json.loads(path.read_text()) if path.exists() else {}
    return Run(finished.stdout, finished.seconds, labelled_numbers(finished.stderr), stats)
