name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - name: Make room for PyTorch and two CUDA toolkits
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # one check installs the package from a clone of this one
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # .ci/run installs all else that it needs, with apt, pip, rustup and this.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
      - run: PATH=$PATH:$RUNNER_TEMP/bin .ci/run
      - uses: actions/upload-artifact@v4
        with:
          name: docs
          path: build/docs/html
