# shellcheck shell=bash disable=SC2154,SC2034  # it shares variables with setup.sh and its callers
# Builds the Python package, and installs what its tests need. Sourced after setup.sh.

# Quicker than has_module, which imports them.
can_find_modules() {
  python3 -c 'import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1:])))' \
    "$@" 2>/dev/null
}

# Sets `builder` to a Python that has the build's requirements.
need_builder() {
  need_packages g++ cmake ninja-build python3 python3-dev
  builder=python3
  can_find_modules build.env nanobind scikit_build_core && return 0
  need_venv build tools/requirements/build.txt || fail "could not install the package's build tools"
  builder=$tools_dir/build/bin/python3
}

# with_build_tools MODULE ARGUMENTS... runs pip or build with those requirements in reach. They stay
# in one place, unlike an isolated build's, so that ccache serves every build after the first.
with_build_tools() (
  local site
  need_builder
  site=$("$builder" -c 'import nanobind; print(nanobind.__path__[0])')
  TMPDIR=$(mktemp -d)
  trap 'rm -r "$TMPDIR"' EXIT
  export TMPDIR CCACHE_BASEDIR=$TMPDIR CMAKE_BUILD_PARALLEL_LEVEL=$jobs
  if has_command ccache; then export CMAKE_CXX_COMPILER_LAUNCHER=ccache; fi
  env PYTHONPATH="${site%/*}" "$builder" -m "$@"
)

# Leaves the sdist, and the wheel built from it, in build/python/dist.
build_distributions() {
  rm -rf build/python/dist
  with_build_tools build --no-isolation --skip-dependency-check --config-setting=build-dir=build \
    --config-setting=logging.level=ERROR --outdir build/python/dist >&2
}

# need_python_package MODULES... sets `python` to one that has the package, the array libraries and
# those modules.
need_python_package() {
  local name=python modules=(ml_dtypes torch jax numba_cuda "$@")
  if has_gpu; then name=python-gpu modules+=(cupy); else modules+=(cutlass); fi
  python=python3
  if ! can_find_modules "${modules[@]}"; then
    need_venv $name tools/requirements/$name.txt || fail "could not install PyTorch and the others"
    python=$tools_dir/$name/bin/python3
  fi
  build_distributions
  rm -rf build/python/site
  python3 -m zipfile --extract build/python/dist/*.whl build/python/site
  unset PYTHONDONTWRITEBYTECODE # or each process would compile PyTorch's sources again
  export PYTHONPATH=$PWD/build/python/site${PYTHONPATH:+:$PYTHONPATH}
}
