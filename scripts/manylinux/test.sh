#!/bin/sh
# Usage: scripts/manylinux/test.sh x86_64|aarch64
#
# Runs the wheel in dist/ on the oldest Python and a recent one. Each is in a root that has nothing
# else but glibc 2.28 and the libstdc++ of GCC 8. Another architecture's runs under qemu.
set -eu
cd "$(dirname "$0")/../.."

architecture=${1:?expected x86_64 or aarch64}
checkout=$PWD
folder=$checkout/build-manylinux/$architecture
tools=$checkout/build-manylinux/venv/bin
tag=manylinux_2_28_$architecture
wheel=$(echo "$checkout"/dist/plait-*-"$tag".whl)
demo=examples/demo
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() { echo "test_wheels: $*" >&2; exit 1; }

# make_root PYTHON_VERSION
make_root() {
  python=$folder/python-$1
  "$tools/python" scripts/manylinux/conda.py "$python" "linux-${architecture#x86_}" "python=$1"
  mkdir -p "$root/bin" "$root/proc" "$root/tmp"
  cp -a "$folder"/conda/*/sysroot/lib64 "$python/lib" examples tests/install/check_wheel.py "$root"
  cp "$python/bin/python" "$root/bin"
  # Python's own copy is a later one.
  rm -f "$root"/lib/libstdc++*
  find "$folder/conda" -name libstdc++.so.6 -exec cp {} "$root/lib64" \;
  mv "$root"/lib/libgcc_s.so.1 "$root/lib64"
  cp -a "$root"/lib64/ld-* "$root/lib"
  "$tools/pip" install --quiet --disable-pip-version-check --no-compile --only-binary :all: \
    --python-version "$1" --platform "$tag" --platform "manylinux2014_$architecture" \
    --target "$root/lib/python$1/site-packages" "$wheel" pillow
}

# in_root PROGRAM [ARGUMENT...], with paths that are relative to it.
in_root() {
  if [ "$architecture" = "$(uname -m)" ]; then
    set -- unshare --map-root-user --pid --fork --mount-proc --root . "$@"
  else
    set -- "qemu-$architecture" -L "$root" "$@"
  fi
  (cd "$root" && env -i PATH="$PATH" HOME=tmp PYTHONHOME=./ OPENBLAS_NUM_THREADS=1 "$@")
}

sees_a_star() {
  output=$(in_root "$@") || fail "$* failed"
  echo "$output" | grep -m 1 '[0-9]\.[0-9]' | grep -qw star || fail "$* printed: $output"
}

for version in 3.10 3.14; do
  root=$scratch/$version
  make_root $version
  sees_a_star "lib/python$version/site-packages/plait/plait" run $demo/model.tflite \
    --input $demo/star.png --labels $demo/labels.txt
  sees_a_star bin/python examples/python/classify.py $demo/model.tflite $demo/star.png \
    $demo/labels.txt
  in_root bin/python check_wheel.py
  echo "test_wheels: $(basename "$wheel") works on Python $version"
done
