#!/bin/sh
# Usage: scripts/emulate.sh PROGRAM [ARGUMENT...]
#
# Runs a program of the Arm build under qemu. QEMU_CPU names the processor, such as cortex-a53;
# the default has every extension.
export QEMU_LD_PREFIX="${QEMU_LD_PREFIX:-/usr/aarch64-linux-gnu}"
exec qemu-aarch64 "$@"
