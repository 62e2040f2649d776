# shellcheck shell=bash
# Installs what this machine lacks, and says so. Sourced from the repository's root.
# Each need_ function does nothing, and uses no network, when its tools are already there.

tools_dir=$PWD/.tools
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

say() { printf '== %s\n' "$*" >&2; }
fail() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

has_command() { command -v "$1" >/dev/null; }
has_header() { "${CXX:-g++}" -E -x c++ - <<<"#include <$1>" &>/dev/null; }
has_module() { python3 -c "import $1" &>/dev/null; }
has_gpu() { [[ $(nvidia-smi --list-gpus 2>/dev/null) == GPU* ]]; }

# Looks for the tool and not for the package, so that a copy from elsewhere counts.
has_package() {
  case $1 in
    g++) has_command "${CXX:-g++}" ;;
    ninja-build) has_command ninja ;;
    libgtest-dev) has_header gtest/gtest.h ;;
    libmpfr-dev) has_header mpfr.h ;;
    libopenmpi-dev) has_command mpicxx ;;
    openmpi-bin) has_command mpiexec ;;
    libboost-context-dev)
      has_header boost/context/detail/fcontext.hpp &&
        [[ $("${CXX:-g++}" -print-file-name=libboost_context.so) == /* ]]
      ;;
    python3-venv) has_module ensurepip ;;
    python3-dev)
      [[ -f $(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h ]]
      ;;
    *) has_command "$1" ;;
  esac
}

need_packages() {
  local package missing=() as_root=()
  for package in "$@"; do has_package "$package" || missing+=("$package"); done
  ((${#missing[@]})) || return 0
  has_command apt-get || fail "this is not Debian or Ubuntu; install the like of: ${missing[*]}"
  if ((EUID != 0)); then
    has_command sudo || fail "there is no sudo; as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "Installing with apt: ${missing[*]}"
  "${as_root[@]}" apt-get -qq update >&2 || say "apt could not refresh its lists; trying the old ones"
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq install --yes --no-install-recommends "${missing[@]}" >&2 ||
    fail "apt could not install: ${missing[*]}"
}

# need_venv NAME REQUIREMENTS makes .tools/NAME, afresh when the requirements have changed.
need_venv() {
  local venv=$tools_dir/$1 requirements=$2
  if cmp --silent "$requirements" "$venv/requirements.txt" && [[ -x $venv/bin/python3 ]]; then
    return 0
  fi
  need_packages python3 python3-venv
  say "Installing from PyPI into .tools/$1: $(grep -v '^#' "$requirements" | paste -sd ' ')"
  python3 -m venv --clear "$venv" &&
    "$venv/bin/python3" -m pip install --quiet --disable-pip-version-check --no-compile --retries 2 \
      --requirement "$requirements" >&2 &&
    cp "$requirements" "$venv/requirements.txt"
}

# from_conda_forge NAME ARGUMENTS... makes .tools/NAME afresh.
from_conda_forge() {
  local conda
  conda=$(command -v micromamba || command -v mamba || command -v conda) || return 1
  say "Installing from conda-forge into .tools/$1: $2"
  rm -rf "${tools_dir:?}/$1"
  "$conda" create --quiet --yes --prefix "$tools_dir/$1" --override-channels \
    --channel conda-forge "${@:2}" >&2
}

# Prints the root of the toolkit that NVIDIA's wheels put in .tools/NAME.
toolkit_in() { echo "$tools_dir/$1"/lib/python3*/site-packages/nvidia/cu13; }

install_nvcc() {
  local driver toolkit
  if has_gpu; then
    driver=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader)
    ((${driver%%.*} >= 580)) || fail "PyPI has nvcc for CUDA 13 only, which needs driver 580." \
      "Update the driver, or install a CUDA toolkit of version 12.4 or later."
  fi
  need_venv cuda tools/requirements/cuda.txt || fail "could not install nvcc"
  toolkit=$(toolkit_in cuda)
  # A wheel cannot hold the links that nvcc and CMake look for.
  ln -sfn lib "$toolkit/lib64"
  ln -sf libcudart.so.13 "$toolkit/lib/libcudart.so"
  CUDACXX=$toolkit/bin/nvcc
}

# Names nvcc in CUDACXX, and puts its folder on the path.
need_nvcc() {
  if [[ -n ${CUDACXX:-} ]]; then
    CUDACXX=$(command -v "$CUDACXX") || fail "CUDACXX does not name a program"
  elif ! CUDACXX=$(PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin command -v nvcc); then
    install_nvcc
  fi
  export CUDACXX PATH=$PATH:${CUDACXX%/*}
}

# The oldest CUDA that warpfold supports. PyPI has no nvcc for it, and it refuses a recent g++, so
# both come from conda-forge.
oldest_cuda=12.4
oldest_toolkit=$tools_dir/cuda-$oldest_cuda

need_oldest_nvcc() {
  [[ -x $oldest_toolkit/bin/nvcc ]] && return 0
  from_conda_forge "cuda-$oldest_cuda" "cuda-nvcc=$oldest_cuda" ||
    fail "could not install CUDA $oldest_cuda, which takes micromamba and conda-forge"
}

# with_oldest_nvcc COMMAND... runs it with CUDACXX naming that nvcc.
with_oldest_nvcc() {
  CUDACXX=$oldest_toolkit/bin/nvcc \
    NVCC_PREPEND_FLAGS=-ccbin=$(echo "$oldest_toolkit"/bin/*-conda-linux-gnu-g++) "$@"
}

need_compute_sanitizer() {
  has_command compute-sanitizer && return 0
  need_venv sanitizer tools/requirements/sanitizer.txt || fail "could not install compute-sanitizer"
  PATH=$PATH:$(toolkit_in sanitizer)/bin
}

# After need_nvcc. CMake looks in NCCL_ROOT.
need_nccl() {
  if [[ -n ${NCCL_ROOT:-} || -f ${CUDACXX%/*}/../include/nccl.h || -f /usr/include/nccl.h ]]; then
    return 0
  fi
  if need_venv nccl tools/requirements/nccl.txt; then
    NCCL_ROOT=$(echo "$tools_dir"/nccl/lib/python3*/site-packages/nvidia/nccl)
    export NCCL_ROOT
  else
    say "NCCL could not be installed, so its tests are left out"
  fi
}

need_nvdisasm() {
  has_command nvdisasm && return 0
  need_venv nvdisasm tools/requirements/nvdisasm.txt || fail "could not install nvdisasm"
  PATH=$PATH:$(toolkit_in nvdisasm)/bin
}

need_actionlint() {
  PATH=$PATH:$tools_dir/actionlint/bin
  has_command actionlint || from_conda_forge actionlint actionlint ||
    fail "could not install actionlint, which takes micromamba and conda-forge"
}

# configure PRESET OPTIONS... makes build/PRESET, as CMakePresets.json says.
configure() { cmake --preset "$1" --log-level=WARNING "${@:2}"; }

# build PRESET OPTIONS...
build() {
  configure "$@"
  cmake --build --preset "$1" --parallel "$jobs"
}

run_ctest() { ctest --preset "$1" --parallel "$jobs"; }
