#!/bin/sh
# Usage: scripts/deb.sh amd64|arm64
#
# Builds the Debian package into dist/. On a PC, the one for arm64 is cross-built.
set -eu
cd "$(dirname "$0")/.."

architecture=${1:?expected amd64 or arm64}
build=build-deb-$architecture

if [ "$architecture" = "$(dpkg --print-architecture)" ]; then
  set -- --preset release
elif [ "$architecture" = arm64 ]; then
  set -- --preset arm -DCMAKE_INSTALL_LIBDIR:PATH=lib/aarch64-linux-gnu -DPLAIT_OPENCL=ON
else
  echo "deb: this machine cannot build for $architecture" >&2
  exit 2
fi

cmake "$@" -B "$build" -DCMAKE_INSTALL_PREFIX=/usr -DPLAIT_BUILD_TESTS=OFF -DPLAIT_ACL=OFF
cmake --build "$build" --target plait_all
(cd "$build" && rm -f ./*.deb && cpack)
mkdir -p dist
cp "$build"/*.deb dist/
