"""Installs NVIDIA's compiler tools from conda-forge. They need no GPU.

usage: install_cuda_tools.py FOLDER

NVIDIA's PyPI packages have nvcc only from CUDA 13 on, which no longer targets sm_70.
"""

import asyncio
import sys
import tempfile
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve

PACKAGES = [
    "cuda-version=12.9",
    "cuda-nvcc-tools",
    "cuda-nvcc-impl",
    "cuda-cudart-dev",
    "cuda-cuobjdump",
    "cuda-nvdisasm",
]


async def install_into(folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder.parent) as cache:
        gateway = Gateway(cache_dir=Path(cache))
        records = await solve(["conda-forge"], PACKAGES, gateway=gateway, virtual_packages=VirtualPackage.detect())
        await install(records, folder, cache_dir=Path(cache), show_progress=False)


if __name__ == "__main__":
    asyncio.run(install_into(Path(sys.argv[1]).resolve()))
