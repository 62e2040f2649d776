#!/bin/sh
# expect_refusal.sh PHRASE BYTES COMPILER ARGUMENTS...
# The compiler's first error must be a sentence of the library's that holds PHRASE, and no other
# assertion may fail after it. All that it prints must be under BYTES.
phrase=$1
bytes=$2
shift 2
if output=$(LC_ALL=C "$@" 2>&1); then
  echo "The code compiled."
  exit 1
fi
errors=$(printf '%s\n' "$output" | grep 'error: ')
printf '%s\n%s bytes in all\n' "$errors" "${#output}"
printf '%s\n' "$errors" | head -n 1 | grep 'warpfold: ' | grep -q -F "$phrase" &&
  [ "$(printf '%s\n' "$errors" | grep -c 'static.assert')" -eq 1 ] &&
  [ "${#output}" -lt "$bytes" ]
