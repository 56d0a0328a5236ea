"""Builds a benchmark every way, and runs it on the simulator."""

from pathlib import Path

from . import tools
from .process import Command, Failure, run
from .programs import BENCHES, Program
from .runs import Run, run_program


class Workshop:
    """Its methods may run in parallel for different programs."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.support = tools.compile_support(folder)

    def on_host(self, program: Program, arguments: str) -> Run:
        return run_program(self._link([tools.host_compiler()], program, tools.UNFUSED, "host"), arguments, {})

    def offloaded(self, program: Program, arguments: str, flags: list[str]) -> Run:
        executable = self._link([tools.polygpu(), "cc"], program, flags, "polygpu")
        result = run_program(executable, arguments, {"POLYGPU_DEVICE": "sim", "POLYGPU_OFFLOAD": "always"})
        result.require_offloading()
        if result.declines():
            raise Failure(f"a region ran on the host ({result.declines()})")
        return result

    def emit(self, program: Program, flags: list[str], arch: str, stage: str) -> Path:
        output, source = self.folder / f"{program.name}.{stage}", tools.source_arguments(program, flags)
        run([tools.polygpu(), "compile", f"--emit={stage}", f"--offload-arch={arch}", *source, "-o", output])
        return output

    def resources(self, program: Program, flags: list[str], arch: str) -> dict[str, tools.Resources]:
        return tools.kernel_resources(self.emit(program, flags, arch, "ptx"), arch)

    def baseline(self, program: Program, arguments: str) -> tuple[Run, Path]:
        """With the PTX that ran."""
        folder = self.folder / program.name
        tools.install_simulator(folder)
        tools.build_baseline(
            program, folder / "cuda", self.support, ["-DWITH_COUNTS", "-I", BENCHES.parent / "sim/libcuda"]
        )
        ptx = tools.build_baseline_module(program, folder / "cuda", "sm_90", simulated=True)
        return run_program(folder / "cuda", arguments, {"LD_LIBRARY_PATH": str(folder)}), ptx

    def _link(self, compiler: Command, program: Program, flags: list[str], variant: str) -> Path:
        executable = self.folder / f"{program.name}.{variant}"
        run([*compiler, *tools.source_arguments(program, flags), self.support, "-lm", "-o", executable])
        return executable
