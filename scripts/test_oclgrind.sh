#!/bin/sh
# Runs the opencl tests on Oclgrind's simulated device. It reports to a log and exits with 0.
set -eu
cd "$(dirname "$0")/.."

# simulate CASES TEST FLAG...
simulate() {
  cases=$1 test=$2 log=build/oclgrind-$2.log
  shift 2
  : > "$log"
  PLAIT_TEST_CASES=$cases PLAIT_TEST_BACKENDS=opencl \
    oclgrind --data-races --uniform-writes --check-api --log "$log" "build/tests/$test" --gtest_brief=1 "$@"
  [ ! -s "$log" ] || { head -n 40 "$log"; return 1; }
}

simulate "${PLAIT_TEST_CASES:-2}" backends_test --gtest_filter='*RandomOperation.*:*RandomGraph.*' &
conformance=$!
# One of those left out makes a wrong call on purpose, and the others run for minutes.
simulate "${PLAIT_TEST_CASES:-2}" opencl_test --gtest_filter='-*AFailedCall*:*SeveralThreads:*LargeAttention*'
wait $conformance
