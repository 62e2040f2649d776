#!/usr/bin/env bash
# run_program.sh host|gpu LINES COMMAND... passes if the command does, and prints each line of the
# file LINES.
set -euo pipefail
needs=$1 lines=$2
shift 2

if [[ $needs == gpu && ${WARPFOLD_REQUIRE_GPU:-} != 1 ]] && ! nvidia-smi --list-gpus &>/dev/null; then
  echo "There is no GPU."
  exit 77 # skipped
fi

status=0
output=$("$@") || status=$?
printf '%s\n' "$output"
if ((status != 0)); then
  echo "The program exited with $status."
  exit 1
fi
while IFS= read -r line; do
  if ! grep --quiet --line-regexp --fixed-strings -- "$line" <<<"$output"; then
    echo "The program did not print: $line"
    exit 1
  fi
done <"$lines"
