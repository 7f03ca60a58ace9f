#!/bin/sh
# Unpacks each package in dist/ and classifies the bundled picture with it, under qemu if need be.
set -eu
cd "$(dirname "$0")/.."

root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT

for package in dist/*.deb; do
  architecture=$(dpkg-deb --field "$package" Architecture)
  echo "$package needs $(dpkg-deb --field "$package" Depends)"
  dpkg-deb --extract "$package" "$root/$architecture"
  emulator=
  [ "$architecture" = "$(dpkg --print-architecture)" ] || emulator=scripts/emulate.sh
  test -f "$root/$architecture"/usr/lib/*/libplait_opencl.so
  test -f "$root/$architecture"/usr/lib/*/libplait_cuda.so
  $emulator "$root/$architecture/usr/bin/plait" run examples/demo/model.tflite \
    --input examples/demo/star.png --labels examples/demo/labels.txt | grep -m 1 '[0-9]\.[0-9]' | grep -w star
done
