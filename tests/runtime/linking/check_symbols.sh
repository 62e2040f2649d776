#!/usr/bin/env bash
# check_symbols.sh LIBRARY: every function that a shared library exports of warpfold's has the version
# in its name, and nothing that it exports launches a kernel or is a table.
set -euo pipefail
exported=$(nm --dynamic --defined-only --demangle "$1")
grep --quiet ' T scan_for_' <<<"$exported"
ours=$(grep 'warpfold::' <<<"$exported" || true)
wrong=$(
  grep ' [TW] ' <<<"$ours" | grep --invert-match --extended-regexp 'v[0-9]+_[0-9]+_[0-9]+' || true
  grep --extended-regexp 'gpu|kernel_entry|(own|shipped)_(tables|entries)' <<<"$ours" || true
)
[[ -z $wrong ]] || { echo "$wrong"; exit 1; }
