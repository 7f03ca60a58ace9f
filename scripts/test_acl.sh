#!/bin/sh
# Usage: scripts/test_acl.sh [CASES]
#
# The conformance suite on acl_neon under qemu and on acl_cl over PoCL, side by side. `make test-acl`
# builds what it needs. With CASES, each random test runs on both with so many seeds. Without, acl_cl
# gets one case of each operator, since PoCL compiles for seconds in each.
set -u
cd "$(dirname "$0")/.." || exit

if [ $# -gt 0 ]; then
  neon_cases=$1 neon_tests='*' cl_cases=$1 cl_tests='*'
else
  neon_cases=3 neon_tests='Acl*:RandomGraph*:LongSums*'
  cl_cases=1 cl_tests='Acl*-*uint8'
fi

PLAIT_TEST_BACKENDS=acl_neon PLAIT_TEST_CASES=$neon_cases \
  scripts/emulate.sh build-arm/tests/backends_test --gtest_brief=1 --gtest_filter="$neon_tests" &
neon=$!
PLAIT_TEST_BACKENDS=acl_cl PLAIT_TEST_CASES=$cl_cases LD_LIBRARY_PATH=$PWD/build/tests/pocl_shim \
  build/tests/backends_test --gtest_brief=1 --gtest_filter="$cl_tests"
status=$?
[ $status -eq 0 ] || echo "acl_cl failed"
wait $neon || { echo "acl_neon failed"; status=1; }
exit $status
