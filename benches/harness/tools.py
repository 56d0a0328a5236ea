"""Where the compilers and the simulator are, and how programs are built with them."""

import importlib.util
import os
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .process import Command, Failure, Finished, run
from .programs import BENCHES, SUPPORT, Program

UNFUSED = ["-O2", "-ffp-contract=off"]
FUSED = ["-O2", "-ffp-contract=fast"]

Runner = Callable[[Command], Finished]


def host_compiler() -> str:
    return os.environ.get("POLYGPU_CC") or "gcc"


def polygpu() -> Path:
    path = Path(os.environ.get("POLYGPU") or BENCHES.parent / "target/debug/polygpu").resolve()
    if not path.is_file():
        raise Failure(f"{path} is missing: run `cargo build --workspace`, or name the binary in POLYGPU")
    return path


def simulator_library() -> Path:
    path = polygpu().with_name("libcuda.so")
    if not path.is_file():
        raise Failure(f"{path} is missing: build the whole workspace")
    return path


def install_simulator(folder: Path) -> None:
    """With `folder` on LD_LIBRARY_PATH, the simulator then stands in for the driver."""
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(simulator_library(), folder / "libcuda.so.1")


def cuda_tool(name: str) -> Path:
    folders = os.environ.get("POLYGPU_CUDA_BIN") or f"{os.environ.get('PATH', '')}:/usr/local/cuda/bin"
    found = shutil.which(name, path=folders)
    if not found:
        raise Failure(f"{name} is missing: put the CUDA toolkit on the PATH, or name its programs in POLYGPU_CUDA_BIN")
    return Path(found)


def compile_support(folder: Path, runner: Runner = run) -> Path:
    runner([host_compiler(), "-O2", "-c", SUPPORT / "bench.c", "-o", folder / "bench.o"])
    return folder / "bench.o"


def source_arguments(program: Program, flags: list[str]) -> Command:
    return [*flags, *program.flags(), "-I", SUPPORT, program.source]


def link_flags(program: Program) -> list[str]:
    """Those of the program's flags that matter to a link. The others may name files that did not travel."""
    return [flag for flag in program.flags() if flag.startswith(("-f", "-l", "-m", "-O", "-pthread", "-W"))]


def nvcc(*arguments: str | Path) -> Command:
    return [cuda_tool("nvcc"), "-std=c++17", "-O3", "-I", SUPPORT, *arguments]


def build_driver_program(
    source: Path, executable: Path, runner: Runner = run, flags: Command = (), objects: Command = ()
) -> None:
    """Builds plain C++ that uses driver.h. nvcc only supplies the toolkit's folders."""
    compiled = f"{executable}.driver.o"
    runner(nvcc("-x", "c++", "-c", source, *flags, "-o", compiled))
    runner(nvcc("-cudart=none", compiled, *objects, *flags, "-ldl", "-lm", "-o", executable))


def build_baseline(
    program: Program, executable: Path, support: Path, flags: Command = (), runner: Runner = run
) -> None:
    """The host side: the C program, with the call of its hot function replaced."""
    caller = f"{executable}.caller.o"
    source = source_arguments(program, UNFUSED)
    runner([host_compiler(), "-DWITH_BASELINE", "-c", *source, "-fno-openmp", "-o", caller])
    build_driver_program(program.cuda_source(), executable, runner, flags, [caller, support])


def build_baseline_module(program: Program, executable: Path, arch: str, simulated: bool, runner: Runner = run) -> Path:
    """The kernels, where baseline.h looks for them: PTX for the simulator, else a cubin. Gives the PTX."""
    ptx, cubin = Path(f"{executable}.ptx"), Path(f"{executable}.cubin")
    runner(nvcc(f"-arch={arch}", "-ptx", program.cuda_source(), "-o", ptx))
    runner(nvcc(f"-arch={arch}", "-cubin", ptx, "-o", cubin))
    shutil.copy(ptx if simulated else cubin, f"{executable}.module")
    return ptx


def cublas_flags() -> list[list[str]]:
    """The ways to reach cuBLAS: in the toolkit, and in NVIDIA's Python packages, which a small toolkit leaves it to."""
    toolkit = cuda_tool("nvcc").resolve().parent.parent
    ways = [["-lcublas", f"-Xlinker=-rpath={toolkit}/lib64:{toolkit}/lib"]]
    package = importlib.util.find_spec("nvidia")
    for folder in (package and package.submodule_search_locations) or []:
        for library in sorted(Path(folder).glob("*/lib/libcublas.so.*")):
            lib = library.parent
            ways.append([f"-Xcompiler=-idirafter{lib.parent}/include", f"-Xlinker={library},-rpath={lib}"])
    return [["-DWITH_CUBLAS", *way] for way in ways]


@dataclass(frozen=True)
class Resources:
    registers: int
    spill_bytes: int


def kernel_resources(ptx: Path, arch: str) -> dict[str, Resources]:
    """What ptxas reports for each kernel, in the file's order. Spills of the functions that it calls count too."""
    report = run([cuda_tool("ptxas"), "-v", f"-arch={arch}", ptx, "-o", ptx.with_suffix(f".{arch}.cubin")]).stderr
    resources = {}
    for section in report.split("Compiling entry function '")[1:]:
        registers = re.findall(r"Used (\d+) registers", section)[0]
        spills = re.findall(r"(\d+) bytes spill stores", section)
        resources[section.partition("'")[0]] = Resources(int(registers), sum(map(int, spills)))
    return {name: resources[name] for name in re.findall(r"\.entry\s+([\w$]+)", ptx.read_text())}
