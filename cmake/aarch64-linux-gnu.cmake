# A toolchain for 64-bit Arm Linux, with Debian's g++-aarch64-linux-gnu. Libraries that are only
# headers come from this machine. `scripts/setup.sh arm` unpacks the Arm builds of the others.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR ${CMAKE_CURRENT_LIST_DIR}/../scripts/emulate.sh)
list(APPEND CMAKE_PREFIX_PATH ${CMAKE_CURRENT_LIST_DIR}/../build-sysroot/libraries-arm64/usr)
