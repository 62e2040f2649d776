#!/usr/bin/env bash
# check_symbols.sh LIBRARY: all that a shared library exports of warpfold's has the version in its
# name, and none of it launches a kernel or reads a table.
set -euo pipefail
exported=$(nm --dynamic --defined-only --demangle "$1")
grep --quiet ' T scan_for_' <<<"$exported"
ours=$(grep 'warpfold::' <<<"$exported" || true)
wrong=$(
  grep --invert-match --extended-regexp '^$|v[0-9]+_[0-9]+_[0-9]+' <<<"$ours" || true
  grep --extended-regexp 'gpu|kernel_entry|_tables\b' <<<"$ours" || true
)
[[ -z $wrong ]] || { echo "$wrong"; exit 1; }
