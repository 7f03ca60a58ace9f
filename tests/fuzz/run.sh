#!/bin/sh
# Usage: tests/fuzz/run.sh SECONDS TARGET...
#
# Fuzzes each target for that long, one on each core, and fails if any has a finding. Corpora, logs
# and findings stay in build-fuzz/TARGET/.
set -eu
script=$(realpath "$0")
cd "$(dirname "$script")/../.."

seconds=$1
shift
if [ $# -gt 1 ]; then
  printf '%s\n' "$@" | xargs --max-args=1 --max-procs="$(nproc)" "$script" "$seconds"
  exit
fi

target=$1
folder=build-fuzz/$target
mkdir -p "$folder/corpus"
export PLAIT_FUZZ_TARGET="$target" UBSAN_OPTIONS=print_stacktrace=1 ASAN_OPTIONS=quarantine_size_mb=16
# With this much code, the entropic schedule's bookkeeping would take two thirds of the time.
if build-fuzz/bin/fuzzer -max_total_time="$seconds" -max_len=16384 \
  -timeout=20 -malloc_limit_mb=512 -entropic=0 -print_funcs=0 -close_fd_mask=3 \
  -artifact_prefix="$folder/" "$folder/corpus" "build-fuzz/seeds/$target" 2> "$folder/log"; then
  echo "$target: $(grep DONE "$folder/log")"
else
  grep -v '^#[0-9]' "$folder/log"
  echo "$target: FAILED; see $folder/log"
  exit 1
fi
