#!/bin/sh
# Usage: scripts/test_wheel.sh WHEEL
#
# Installs the wheel, and then the latest commit by `pip install git+file://...`, each into a clean
# environment outside the checkout, and runs a model there from Python and from the command.
set -eu
wheel=$(realpath "$1")
root=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

rm -rf "$root/build-wheel"
cp -r "$root/examples" "$scratch"
cd "$scratch"
unset PYTHONPATH LD_LIBRARY_PATH
demo=examples/demo

fail() { echo "test_wheel: $*" >&2; exit 1; }

# sees_a_star COMMAND...
sees_a_star() {
  output=$(XDG_CACHE_HOME="$scratch/cache" "$@") || fail "$* failed"
  echo "$output" | grep -m 1 '[0-9]\.[0-9]' | grep -qw star || fail "$* printed: $output"
}

# check NAME REQUIREMENT
check() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check --no-compile "$2"
  installed=$("$1/bin/pip" freeze | cut -d ' ' -f 1 | cut -d = -f 1 | xargs)
  [ "$installed" = "numpy plait" ] || fail "$1: expected numpy and plait alone; got $installed"

  package=$(echo "$1"/lib/python*/site-packages/plait)
  [ -f "$package/py.typed" ] && [ -f "$package/_core.pyi" ] || fail "$1: the types are missing"
  [ -f "$package/libplait_cuda.so" ] || fail "$1: the cuda plug-in is missing"
  for binary in "$package/plait" "$package"/*.so; do
    ! readelf --sections --dynamic "$binary" | grep -E '\.symtab|RPATH|RUNPATH' ||
      fail "$binary is not stripped, or looks for libraries elsewhere"
  done

  "$1/bin/pip" install --quiet --disable-pip-version-check --no-compile pillow # for the example
  for backend in cpu opencl; do
    sees_a_star "$1/bin/plait" run $demo/model.tflite --input $demo/star.png \
      --labels $demo/labels.txt --backends $backend
    sees_a_star "$1/bin/python" examples/python/classify.py $demo/model.tflite $demo/star.png \
      $demo/labels.txt $backend
  done
  "$1/bin/python" -c "import plait; plait.quantize('$demo/model.tflite', '$1.tflite', to='float16')" ||
    fail "$1: plait.quantize failed"
  echo "test_wheel: $2 works"
}

check from-wheel "$wheel"
check from-git "git+file://$root@$(git -C "$root" rev-parse HEAD)"
