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
PLAIT_MANYLINUX=1 pip wheel --verbose --disable-pip-version-check --no-cache-dir \
  --no-build-isolation --no-deps --config-settings build-dir="$folder/build" \
  --config-settings cmake.define.PLAIT_ARCHITECTURE="$architecture" \
  --config-settings wheel.tags="cp310-abi3-manylinux_2_28_$architecture" \
  --wheel-dir "$folder/wheel" .

# The wheel needs no repair. auditwheel names the oldest policy that it keeps to.
auditwheel show --json "$folder"/wheel/*.whl > "$folder/audit.json"
if ! grep -E '"overall_tag": "manylinux_2_(1[0-9]|2[0-8])_' "$folder/audit.json"; then
  echo "wheels: this wheel needs more than manylinux_2_28 offers; see $folder/audit.json" >&2
  exit 1
fi
mkdir -p dist
cp "$folder"/wheel/*.whl dist/
