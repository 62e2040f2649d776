# shellcheck shell=bash
# Installs what the Rust crates need, and runs their checks. Sourced after tools/setup.sh.
# shellcheck disable=SC2154  # tools_dir and jobs are that file's

rust_version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' rust/Cargo.toml)
gpu_target=nvptx64-nvidia-cuda

rustc_version() { rustc --version 2>/dev/null | cut -d ' ' -f 2; }

has_cargo() {
  has_command cargo || PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
  cargo --version &>/dev/null
}

has_rust() {
  has_cargo &&
    printf '%s\n' "$rust_version" "$(rustc_version)" | sort --version-sort --check=quiet
}

# with_rustup ARGUMENTS...
with_rustup() {
  has_command rustup || return 1
  say "Installing with rustup: $*"
  RUST_BACKTRACE=0 RUSTUP_MAX_RETRIES=1 rustup "$@" >&2
}

# Switches to the oldest Rust that the crates support, with clippy and rustfmt. A toolchain that is
# already there stays the machine's default.
use_own_rust() {
  if [[ ! -x $tools_dir/rust/bin/cargo ]]; then
    if with_rustup toolchain install "$rust_version" --no-self-update --profile minimal \
      --component clippy,rustfmt; then
      export RUSTUP_TOOLCHAIN=$rust_version
      PATH=$(dirname "$(rustup which cargo)"):$PATH
      return
    fi
    from_conda_forge rust "rust=$rust_version" ||
      fail "Rust $rust_version or later is missing; install rustup or micromamba, which can get it"
  fi
  # Only Rust's own programs, since the package also brings a C compiler.
  mkdir -p "$tools_dir/rust/own"
  ln -sf "$tools_dir"/rust/bin/{cargo*,clippy-driver,rustc,rustdoc,rustfmt} "$tools_dir/rust/own"
  PATH=$tools_dir/rust/own:$PATH
}

# The GPU's target, or else the source from which the builder makes it.
need_gpu_target() {
  local libraries version
  libraries=$(rustc --print sysroot)/lib/rustlib
  version=$(rustc_version)
  export RUST_SRC_PATH=${RUST_SRC_PATH:-$tools_dir/rust-src/lib/rustlib/src/rust/library}
  [[ -d $libraries/$gpu_target || -d $libraries/src/rust/library ]] && return
  [[ $RUST_SRC_PATH != "$tools_dir"/* ]] && return
  compgen -G "$tools_dir/rust-src/conda-meta/rust-src-$version-*" >/dev/null && return
  [[ -f $libraries/multirust-config.toml ]] && with_rustup target add "$gpu_target" && return
  from_conda_forge rust-src "rust-src=$version" --no-deps
}

need_rust() {
  need_packages g++
  need_nvcc
  has_rust || use_own_rust
  need_gpu_target || { use_own_rust && need_gpu_target; } ||
    fail "neither rustup nor conda-forge could give the $gpu_target target or rust-src"
}

need_rust_linters() {
  need_rust
  cargo clippy --version &>/dev/null && cargo fmt --version &>/dev/null && return
  with_rustup component add clippy rustfmt || { use_own_rust && need_rust; }
}

# in_rust COMMAND ARGUMENTS... runs a command of Cargo's on the workspace.
in_rust() {
  (
    export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/build/rust} CARGO_BUILD_JOBS=$jobs
    cd rust && cargo "$@"
  )
}

test_rust_on_gpu() {
  need_rust
  in_rust test --locked --package gpu-tests --test gpu --features gpu -- --test-threads=1
  in_rust run --locked
}

test_rust() {
  need_rust
  in_rust test --locked --quiet
  if has_gpu; then
    test_rust_on_gpu
  else
    in_rust test --locked --package gpu-tests --test gpu --no-run
  fi
}

lint_rust() {
  need_rust_linters
  in_rust fmt --all --check
  in_rust clippy --locked --workspace --all-targets -- --deny warnings
  in_rust clippy --locked --package gpu-tests --test gpu -- --deny warnings
}
