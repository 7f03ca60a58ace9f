#!/bin/sh
# Usage: scripts/manylinux/build.sh x86_64|aarch64
#
# Builds the wheel for every Python from 3.10 into dist/, after `scripts/setup.sh manylinux`.
set -eu
cd "$(dirname "$0")/../.."

architecture=${1:?expected x86_64 or aarch64}
folder=$PWD/build-manylinux/$architecture
PATH=$PWD/build-manylinux/venv/bin:$PATH

"$architecture-linux-gnu-gcc-12" -c -fPIC cmake/manylinux/older_glibc.c -o "$folder/older_glibc.o"

rm -rf "$folder/wheel" dist/plait-*_"$architecture".whl
PLAIT_MANYLINUX=1 _PYTHON_HOST_PLATFORM=linux-$architecture \
  pip wheel --verbose --disable-pip-version-check --no-cache-dir --no-build-isolation --no-deps \
  --config-settings build-dir="$folder/build" \
  --config-settings cmake.define.PLAIT_ARCHITECTURE="$architecture" --wheel-dir "$folder/wheel" .

# It has nothing to repair, but gives the tag only to a wheel that keeps to the policy.
auditwheel repair --plat "manylinux_2_28_$architecture" --only-plat --wheel-dir dist \
  "$folder"/wheel/*.whl
