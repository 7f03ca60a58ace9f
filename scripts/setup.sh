#!/bin/sh
# Usage: scripts/setup.sh GROUP...
#
# Installs the missing Debian packages of each group; the group `python` also fills .venv,
# `cases` and `peers`, after it, unpack ONNX's test cases from PyTorch and the benchmark's further
# peers, `export` fills $EXPORT_VENV with PyTorch and its ONNX exporters, `arm` unpacks the Arm
# builds of the libraries that are linked in, and `manylinux` fills build-manylinux/.
# With PLAIT_NO_APT=1 the system's packages are left to you.
set -eu
cd "$(dirname "$0")/.."

linked_in="libjson-c-dev libminizip-dev zlib1g-dev libjpeg62-turbo-dev libpng-dev libwebp-dev"

packages_of() {
  case $1 in
    build)
      echo g++ cmake ninja-build ccache libhwy-dev libflatbuffers-dev libfmt-dev libprotozero-dev \
        libxxhash-dev libcli11-dev libstb-dev libsndfile1-dev opencl-c-headers $linked_in ;;
    test) echo libgtest-dev libgmock-dev libsimde-dev ocl-icd-opencl-dev pocl-opencl-icd pkgconf ;;
    arm) echo g++-aarch64-linux-gnu qemu-user ;;
    oclgrind) echo oclgrind ;;
    browser) echo chromium ;;
    package) echo dpkg-dev file ;;
    mca) echo llvm-19 ;;
    sanitize) echo clang libclang-rt-14-dev lld ;;
    lint) echo clang-format clang-tidy-22 ;;
    pip | python) echo python3-venv python3-dev ;;
    cases | peers) ;;
    export) echo python3-venv ;;
    manylinux) echo g++-12 g++-12-aarch64-linux-gnu cmake ninja-build ccache python3-venv ;;
    qemu) echo qemu-user ;;
    *) say "there is no group '$1'"; exit 2 ;;
  esac
}

say() { printf 'setup: %s\n' "$*" >&2; }
have() { command -v "$1" > /dev/null; }

is_installed() {
  dpkg-query --show --showformat '${db:Status-Status}\n' "$1" 2> /dev/null | grep -qx installed
}

apt_get() {
  set -- env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120 "$@"
  if [ "$(id -u)" -eq 0 ]; then "$@"; else have sudo && sudo "$@"; fi
}

install_packages() {
  if ! have apt-get || ! have dpkg-query; then
    say "this system has no apt, so nothing is installed. The next steps need its equivalents"
    say "of these Debian packages (PLAIT_NO_APT=1 hides this note): $*"
    return
  fi
  missing=
  for package; do
    is_installed "$package" || missing="$missing $package"
  done
  [ -n "$missing" ] || return 0

  say "installing Debian packages:$missing"
  # One unreachable source fails the update, yet the install may not need that source.
  apt_get update || true
  if ! apt_get install --yes --no-install-recommends $missing > /dev/null; then
    say "could not install them. Run this as root, or provide them and set PLAIT_NO_APT=1:"
    say "  apt-get update && apt-get install$missing"
    exit 1
  fi
}

# The copy of the requirements is made last, so an interrupted install is taken up again.
fill_venv() {
  venv=$1 requirements=$2
  cmp -s "$requirements" "$venv/requirements.txt" && return
  say "installing $requirements into $venv"
  python3 -m venv "$venv"
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile \
    --requirement "$requirements"
  cp "$requirements" "$venv/requirements.txt"
}

# The `onnx` package that .venv has no longer ships them.
unpack_converted_cases() {
  [ -d build-onnx-cases ] && return
  say "unpacking ONNX's converted PyTorch cases into build-onnx-cases"
  .venv/bin/python -m pip install --quiet --disable-pip-version-check --no-compile --no-deps \
    --target build-onnx-cases onnx==1.19.1
}

# Beside .venv, which the tests use and which they would make much larger.
unpack_peers() {
  cmp -s bench/requirements.txt build-peers/requirements.txt && return
  say "installing bench/requirements.txt into build-peers"
  rm -rf build-peers
  .venv/bin/python -m pip install --quiet --disable-pip-version-check --no-compile --no-deps \
    --only-binary :all: --target build-peers --requirement bench/requirements.txt
  cp bench/requirements.txt build-peers/
}

# Those of Debian 12, since later ones need a later C library than its cross compiler has.
unpack_arm_libraries() {
  PLAIT_DEBIAN_RELEASE=bookworm scripts/sysroot.sh build-sysroot/libraries-arm64 arm64 $linked_in
}

# unpack_manylinux ARCHITECTURE DEBIAN_NAME CONDA_PACKAGE...: see cmake/manylinux/toolchain.cmake.
unpack_manylinux() {
  folder=build-manylinux/$1
  libraries=$(packages_of build | xargs -n 1 | grep -E -e '-(dev|headers)$')
  PLAIT_DEBIAN_RELEASE=bookworm scripts/sysroot.sh "$folder/debian" "$2" $libraries \
    libstdc++-12-dev linux-libc-dev libpython3.11-dev
  shift 2
  build-manylinux/venv/bin/python scripts/manylinux/conda.py "$folder/conda" linux-64 "$@"
}

fill_manylinux() {
  fill_venv build-manylinux/venv scripts/manylinux/requirements.txt
  unpack_manylinux x86_64 amd64 sysroot_linux-64==2.28 libstdcxx-ng==8.5.0
  unpack_manylinux aarch64 arm64 sysroot_linux-aarch64==2.28 libstdcxx-devel_linux-aarch64==8.5.0
}

wanted=
for group; do
  wanted="$wanted $(packages_of "$group")"
done
[ -n "${PLAIT_NO_APT:-}" ] || install_packages $wanted
for group; do
  case $group in
    arm) [ -n "${PLAIT_NO_APT:-}" ] || unpack_arm_libraries ;;
    python) fill_venv .venv scripts/requirements.txt ;;
    cases) unpack_converted_cases ;;
    peers) unpack_peers ;;
    export) fill_venv "${EXPORT_VENV:-build-onnx/venv}" bench/onnx_set/requirements.txt ;;
    manylinux) fill_manylinux ;;
  esac
done
