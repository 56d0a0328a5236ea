"""The layout of the hardware check's archive."""

from pathlib import Path

from .programs import Program, programs_in

KINDS = ["programs", "extra", "tests"]


class Bundle:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.manifest = root / "manifest.json"
        self.objects = root / "objects"
        self.runtime = root / "libpolygpu_runtime.a"
        self.simulator = root / "simulator"

    def programs(self, kind: str) -> list[Program]:
        prefix = "" if kind == "programs" else f"{kind}/"
        return programs_in(self.root / kind, "*/*.c" if kind == "tests" else "*.c", prefix)

    def object(self, program: Program, variant: str) -> Path:
        """The variant is `host`, `polygpu` or one of a sweep."""
        return self.objects / f"{file_name(program, variant)}.o"

    def ptx(self, program: Program) -> Path:
        return self.objects / file_name(program, "ptx")


def file_name(program: Program, variant: str) -> str:
    return f"{program.name}.{variant}".replace("/", "-")
