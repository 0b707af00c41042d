#!/usr/bin/env bash
# usage: packaging/binary.sh ARCH
# Builds the static binary at build/package/ARCH/tonnage/tonnage. The linker warns of dlopen and getaddrinfo,
# which self_contained.cpp keeps from loading anything.
# shellcheck source=packaging/target.sh
source "$(dirname "$0")/target.sh"

packaging/sysroot.sh "$arch"
"${static_cmake[@]}" --preset release -B "$work/tonnage" -DTONNAGE_TESTS=OFF >/dev/null
cmake --build "$work/tonnage" --target tonnage
