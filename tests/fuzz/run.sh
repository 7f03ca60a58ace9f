#!/bin/sh
# Usage: tests/fuzz/run.sh SECONDS TARGET...
#
# Fuzzes each target for that long, and fails if any has a finding. Corpora, logs and findings stay
# in build-fuzz/TARGET/.
set -eu
cd "$(dirname "$0")/../.."

seconds=$1
shift
status=0
export UBSAN_OPTIONS=print_stacktrace=1 ASAN_OPTIONS=quarantine_size_mb=16
for target; do
  folder=build-fuzz/$target
  mkdir -p "$folder/corpus"
  # With this much code, the entropic schedule's bookkeeping would take two thirds of the time.
  if PLAIT_FUZZ_TARGET=$target build-fuzz/bin/fuzzer -max_total_time="$seconds" -max_len=16384 \
    -timeout=20 -malloc_limit_mb=512 -entropic=0 -print_funcs=0 -close_fd_mask=3 \
    -artifact_prefix="$folder/" "$folder/corpus" "build-fuzz/seeds/$target" 2> "$folder/log"; then
    echo "$target: $(grep DONE "$folder/log")"
  else
    grep -v '^#[0-9]' "$folder/log"
    echo "$target: FAILED; see $folder/log"
    status=1
  fi
done
exit $status
