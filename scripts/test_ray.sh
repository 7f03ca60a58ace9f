#!/bin/sh
# Usage: scripts/test_ray.sh WHEEL
#
# Runs the Ray Data example on two local workers, in an environment that is thrown away.
set -eu
wheel=$(realpath "$1")
root=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

python3 -m venv "$scratch/venv"
"$scratch/venv/bin/pip" install --quiet --disable-pip-version-check \
  'ray[data]==2.61.0' "$wheel"

# Ray is to stay on loopback, and to report nothing. Even so it asks the clouds' metadata services
# where it is, unless it finds a cluster's configuration in the home folder.
echo '{}' > "$scratch/ray_bootstrap_config.yaml"
cd "$scratch"
env -u PYTHONPATH HOME="$scratch" RAY_TMPDIR="$scratch" RAY_ADDRESS=local RAY_USAGE_STATS_ENABLED=0 \
  RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 \
  venv/bin/python "$root/examples/python/score_with_ray.py" "$root/examples/demo/model.tflite" |
  tee output
grep -q '^scored 1000 rows' output
