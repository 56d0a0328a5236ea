"""C programs, and what they say about themselves in `// key: value` lines."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

BENCHES = Path(__file__).resolve().parent.parent
SUPPORT = BENCHES / "support"
SIZES = ["tiny", "small", "medium", "full"]
CLASSES = ["product", "memory", "solver", "stencil", "sweep", "arithmetic", "openmp"]

SWEEPS = {"tiles": ("", "--tile="), "passes": ("without-", "--disable-pass=")}


@dataclass(frozen=True)
class Program:
    name: str
    source: Path

    def lines(self, key: str) -> list[str]:
        found: list[str] = re.findall(rf"^// {key}: *(.*?)\s*$", self._text(), re.MULTILINE)
        return found

    def words(self, key: str) -> list[str]:
        return " ".join(self.lines(key)).replace(",", " ").split()

    def flags(self) -> list[str]:
        return shlex.split(" ".join(self.lines("flags")))

    def sizes(self, size: str) -> list[str]:
        """The command lines of that size. A program that names no size at all runs without arguments."""
        return self.lines(size) if any(map(self.lines, SIZES)) else [""]

    def tolerance(self) -> float:
        return float(next(iter(self.lines("tolerance")), 0))

    def sweep(self, key: str) -> dict[str, str]:
        """The further builds that its `tiles` or `passes` lines ask for: the name of each, and its compiler option."""
        name, option = SWEEPS[key]
        return {name + word: option + word for word in self.words(key)}

    def uses_support(self) -> bool:
        return '"bench.h"' in self._text()

    def cuda_source(self) -> Path:
        return self.source.with_suffix(".cu")

    def baselines(self) -> list[str]:
        if not self.cuda_source().exists():
            return []
        return ["cuda", "cublas"] if b"WITH_CUBLAS" in self.cuda_source().read_bytes() else ["cuda"]

    def _text(self) -> str:
        return self.source.read_text(errors="replace")


def programs_in(folder: Path, pattern: str = "*.c", prefix: str = "") -> list[Program]:
    """By class, the most telling first, and then by name. A name is the path from `folder`, without its suffix."""
    programs = [Program(prefix + str(path.relative_to(folder).with_suffix("")), path) for path in folder.glob(pattern)]
    return sorted(programs, key=lambda program: (_rank(program), program.name))


def benchmarks() -> list[Program]:
    return programs_in(BENCHES / "programs")


def _rank(program: Program) -> int:
    return next((rank for rank, name in enumerate(CLASSES) if name in program.words("class")), len(CLASSES))
