# Sourced by the other scripts. Each function installs only what is missing.
# shellcheck shell=bash

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
target=$(realpath --canonicalize-missing "${CARGO_TARGET_DIR:-target}")
tools=$target/tools

say() { printf '== %s\n' "$*"; }
have() { command -v "$1" >/dev/null; }

# rustup's installer changes the PATH only of new shells.
have cargo || PATH=${CARGO_HOME:-$HOME/.cargo}/bin:$PATH
have cargo || { echo "Rust 1.95 or later is needed, and cargo is not on the PATH." >&2; exit 1; }

apt_install() {
    [ $# -gt 0 ] || return 0
    have apt-get || { echo "Install what Debian calls: $*" >&2; exit 1; }
    local as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    say "Installing $*"
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "$@"
}

have_libclang() {
    [ -n "${LIBCLANG_PATH:-}" ] || PATH=$PATH:/sbin ldconfig -p | grep -E 'libclang(-|\.so\.)(1[7-9]|[2-9][0-9])' >/dev/null
}

# isl is built from source with the autotools, and the runtime is packed with binutils.
install_build_tools() {
    local missing=() pair
    for pair in autoconf:autoconf automake:automake libtoolize:libtool make:make gcc:gcc g++:g++ objcopy:binutils; do
        have "${pair%:*}" || missing+=("${pair#*:}")
    done
    have_libclang || missing+=(libclang1-19)
    apt_install "${missing[@]}"
}

# Clang and lld make AMD's code objects. Tests compare the runtime with HIP's real headers and library, which need no GPU.
install_amd_tools() {
    local missing=()
    have clang-19 || missing+=(clang-19)
    have ld.lld-19 || missing+=(lld-19)
    [ -e "${ROCM_PATH:-/opt/rocm}/include/hip" ] || [ -e /usr/include/hip ] || missing+=(libamdhip64-dev)
    apt_install "${missing[@]}"
}

# Tests build a project with each of these, over gcc and clang, and run an MPI program.
install_build_systems() {
    local missing=() pair
    for pair in cmake:cmake meson:meson ninja:ninja-build mpirun.mpich:mpich; do
        have "${pair%:*}" || missing+=("${pair#*:}")
    done
    compgen -G '/usr/include/*/mpich/mpi.h' >/dev/null || missing+=(libmpich-dev)
    [ -e /usr/lib/llvm-19/lib/libomp.so ] || missing+=(libomp-19-dev)
    apt_install "${missing[@]}"
}

install_rust_linters() {
    { cargo fmt --version && cargo clippy --version; } >/dev/null 2>&1 || rustup component add rustfmt clippy
}

# Puts a Python with the packages of requirements.txt first on the PATH.
install_python_tools() {
    if ! cmp --silent scripts/requirements.txt "$tools/python/requirements.txt"; then
        python3 -c 'import ensurepip' 2>/dev/null || apt_install python3 python3-venv
        say "Installing the Python tools in $tools/python"
        python3 -m venv --clear "$tools/python"
        "$tools/python/bin/pip" install --quiet --requirement scripts/requirements.txt
        cp scripts/requirements.txt "$tools/python"
    fi
    PATH=$tools/python/bin:$PATH
}

# CUDA 13 and later cannot assemble for sm_70, which the tests do.
has_cuda_tools() { [ -x "$1/nvcc" ] && "$1/ptxas" --help 2>/dev/null | grep sm_70 >/dev/null; }

# Exports POLYGPU_CUDA_BIN. Needs the Python tools.
install_cuda_tools() {
    [ -z "${POLYGPU_CUDA_BIN:-}" ] || return 0
    POLYGPU_CUDA_BIN=$(dirname "$(command -v nvcc)")
    if ! has_cuda_tools "$POLYGPU_CUDA_BIN"; then
        POLYGPU_CUDA_BIN=$tools/cuda/bin
        if ! has_cuda_tools "$POLYGPU_CUDA_BIN"; then
            say "Installing NVIDIA's compiler tools in $tools/cuda"
            python3 scripts/install_cuda_tools.py "$tools/cuda"
        fi
    fi
    export POLYGPU_CUDA_BIN
}
