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
  # The plug-in is linked against OpenCL's loader, whose headers suit every architecture.
  loader=$PWD/build-sysroot/opencl-arm64
  scripts/sysroot.sh "$loader" arm64 ocl-icd-libopencl1
  libraries=lib/aarch64-linux-gnu
  set -- --preset arm -DCMAKE_INSTALL_LIBDIR:PATH=$libraries \
    -DOpenCL_LIBRARY="$loader/usr/$libraries/libOpenCL.so.1"
else
  echo "deb: this machine cannot build for $architecture" >&2
  exit 2
fi

cmake "$@" -B "$build" -DCMAKE_INSTALL_PREFIX=/usr -DPLAIT_BUILD_TESTS=OFF -DPLAIT_ACL=OFF
cmake --build "$build" --target plait_all
(cd "$build" && rm -f ./*.deb && cpack)
mkdir -p dist
cp "$build"/*.deb dist/
